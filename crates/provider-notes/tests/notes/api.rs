//! The notes API, in memory. It trims texts, pages its lists and builds sites slowly.

use std::collections::BTreeMap;

use terrane_sdk::{Json, json};
use terrane_testkit::http::{Received, Reply, Server};

pub const TOKEN: &str = "letmein";

pub fn start() -> Server {
    let mut api = Api::default();
    Server::start(move |request| {
        let (status, body) = api.answer(request);
        Reply::json(status, &body)
    })
}

#[derive(Default)]
struct Api {
    /// By path.
    objects: BTreeMap<String, Json>,
    count: u64,
}

impl Api {
    fn answer(&mut self, request: &Received) -> (u16, Json) {
        if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) {
            return (401, json!({ "message": "The token is not valid." }));
        }
        let path = request.path();
        match (request.method.as_str(), self.objects.get_mut(path)) {
            ("POST", _) => self.create(path, request.json()),
            ("GET", _) if path == "/notes" => (200, self.search(request)),
            ("GET", Some(object)) => (200, build(object)),
            ("PATCH", Some(note)) => {
                let revision = note["revision"].as_u64().unwrap_or_default() + 1;
                merge(note, json!({ "revision": revision }));
                merge(note, request.json());
                (200, note.clone())
            }
            ("DELETE", Some(_)) => (200, self.objects.remove(path).unwrap_or_default()),
            _ => (404, json!({ "message": "There is no such object." })),
        }
    }

    fn create(&mut self, path: &str, body: Json) -> (u16, Json) {
        self.count += 1;
        let id = body["name"].as_str().map_or_else(|| format!("n{:03}", self.count), str::to_owned);
        let mut object = match path {
            "/notes" => json!({ "id": id, "revision": 1, "tags": [] }),
            "/sites" => json!({ "status": "queued" }),
            _ => json!({ "id": id, "secret": format!("secret-{id}") }),
        };
        let pages = body["pages"].as_array().into_iter().flatten();
        let mut notes = pages.map(|page| format!("/notes/{}", page["note"].as_str().unwrap_or("")));
        if let Some(index) = notes.position(|note| !self.objects.contains_key(&note)) {
            let field = format!("pages[{index}].note");
            return (422, json!({ "message": "There is no such note.", "field": field }));
        }
        merge(&mut object, body);
        merge(&mut object, json!({ "password": null }));
        self.objects.insert(format!("{path}/{id}"), object.clone());
        (201, object)
    }

    fn search(&self, request: &Received) -> Json {
        let (tag, after) = (json!(request.query("tag")), request.query("after"));
        let notes = self.objects.values().filter(|note| {
            note["tags"].as_array().is_some_and(|tags| tags.contains(&tag))
                && note["id"].as_str() > after.as_deref()
        });
        let items: Vec<_> = notes.take(2).collect();
        json!({ "items": items, "next": items.get(1).map(|last| &last["id"]) })
    }
}

/// Takes a site one step further. One that is named `broken` fails, and `slow` never ends.
fn build(object: &mut Json) -> Json {
    let name = object["name"].as_str().unwrap_or_default();
    let step = match (object["status"].as_str(), name) {
        (Some("queued"), _) => json!({ "status": "building" }),
        (Some("building"), "slow") => json!({}),
        (Some("building"), "broken") => json!({ "status": "failed", "log": "out of ink" }),
        (Some("building"), _) => {
            json!({ "status": "published", "url": format!("https://{name}.example") })
        }
        _ => json!({}),
    };
    merge(object, step);
    object.clone()
}

fn merge(object: &mut Json, patch: Json) {
    match (object, patch) {
        (object, Json::Object(patch)) => {
            for (key, json) in patch {
                match json {
                    Json::Null => drop(object.as_object_mut().map(|it| it.remove(&key))),
                    json => merge(&mut object[key], json),
                }
            }
        }
        (object, Json::String(text)) => *object = text.trim().into(),
        (object, patch) => *object = patch,
    }
}
