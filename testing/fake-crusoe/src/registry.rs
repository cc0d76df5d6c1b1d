//! The container registry, and its tokens. Every repository holds the same few images.

use serde_json::{Value as Json, json};

use crate::cloud::{
    Answer, Call, Cloud, Result, empty, items, ok, or, page, refusal, require, shuffled, text,
    unsupported,
};

fn numbered_page(call: &Call, all: Vec<Json>) -> Result {
    let number = call.query("page").parse::<usize>().unwrap_or(1).saturating_sub(1);
    ok(json!({"items": page(all, number).0}))
}

pub fn repositories(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    let Some((name, rest)) = rest.split_first() else {
        return match call.method() {
            "GET" => numbered_page(call, cloud.views(call)),
            _ => create(cloud, call),
        };
    };
    // A name needs its location, and an ID does not.
    let location = call.query("location");
    let is_meant =
        |it: &&Json| it["id"] == *name || it["name"] == *name && it["location"] == location;
    let found = cloud.all(call.collection, call.owner).find(is_meant).cloned();
    let repository = found.ok_or_else(|| refusal(404, "no such repository"))?;
    let id = text(&repository["id"]);
    match (call.method(), rest) {
        ("GET", []) => cloud.read(call, &[id]),
        ("DELETE", []) => cloud.remove(call, id).and(empty(200)),
        ("PATCH", []) => {
            require(repository["mode"] != "standard", "the repository has no upstream")?;
            empty(204)
        }
        ("GET", ["images"]) => {
            let image = |name| {
                json!({
                    "name": name, "manifest_count": 3, "pull_count": 7,
                    "url": format!("{}/{name}", text(&repository["url"])),
                })
            };
            numbered_page(call, ["train", "serve", "tools/eval"].map(image).into())
        }
        ("GET", ["manifests"]) => {
            require(!call.query("image_id").is_empty(), "image_id is required")?;
            let manifest = |(digest, tags): (&str, &[&str])| json!({"digest": format!("sha256:{digest}"), "size_bytes": "1024", "tags": tags});
            let all = [("cc", &["v3", "latest"][..]), ("aa", &["v1"]), ("bb", &[])].map(manifest);
            let part = call.query("tag_contains");
            let matches = |manifest: &Json| {
                part.is_empty()
                    || items(&manifest["tags"]).iter().any(|it| text(it).contains(&part))
            };
            numbered_page(call, all.into_iter().filter(matches).collect())
        }
        _ => unsupported(),
    }
}

fn create(cloud: &mut Cloud, call: &Call) -> Result {
    let (name, location) = (call.required("name")?, call.required("location")?);
    let mut repository = json!({
        "name": name, "location": location, "mode": call.required("mode")?, "state": "ready",
        "url": format!("registry.{location}.example.com/{name}"), "created_at": cloud.now(),
    });
    let upstream = &call.body["upstream_registry"];
    require(
        upstream.is_null() == (repository["mode"] == "standard"),
        "only a cache has an upstream",
    )?;
    if !upstream.is_null() {
        repository["upstream_registry"] =
            json!({"provider": upstream["provider"], "url": upstream["url"]});
    }
    Ok(Answer { status: 201, body: cloud.create(call, repository)? })
}

pub fn tokens(cloud: &mut Cloud, call: &Call) -> Result {
    match call.method() {
        "GET" => {
            let foreign = json!({
                "key_id": "inference", "usage": "inference", "alias": "", "last_used": "",
                "created_at": "2023-01-01T00:00:00Z", "expires_at": "",
            });
            ok(json!({"items": shuffled([cloud.views(call), vec![foreign]].concat())}))
        }
        "POST" => {
            // As in the service, the ID needs escaping in a query, and the answer lacks it.
            let id = format!("k+{}/", &cloud.new_id()[24..]);
            let key = json!({
                "key_id": id, "usage": "registry", "alias": or(&call.body["alias"], ""), "last_used": "",
                "created_at": cloud.now(), "expires_at": or(&call.body["expires_at"], "2099-01-01T00:00:00Z"),
            });
            cloud.put(call.collection, call.owner, &id, key);
            ok(json!({"token": format!("token-of-{id}")}))
        }
        _ => cloud.remove(call, &call.query("key_id")).and(empty(200)),
    }
}
