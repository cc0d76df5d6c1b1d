//! Rancher's own API: flat objects, each with its links and actions.

use serde_json::{Value, json};

use super::auth::Caller;
use super::kinds::{Base, IGNORED_FIELDS, KINDS, Kind, REFERENCES};
use super::store::{Key, Maker, Object};
use super::{Installation, Outcome, Refusal, actions, body_of, page, schemas, text};
use crate::http::{Received, Reply};

/// The objects of one type under one base.
struct Collection<'a> {
    kind: &'static Kind,
    scope: &'a str,
    url: String,
    caller: &'a Caller,
}

impl Installation {
    pub(super) fn serve_norman(
        &mut self,
        base: Base,
        scope: &str,
        path: &[&str],
        caller: &Caller,
        request: &Received,
    ) -> Outcome {
        let url = match base {
            Base::Management => format!("{}/v3", self.origin),
            Base::Cluster => self.url_of_base("cluster", scope)?,
            Base::Project => self.url_of_base("project", scope)?,
        };
        let mut kinds = KINDS.iter().filter(|kind| kind.base == base);
        let mut discovery = format!("{url}/schemas");
        let reply = match path {
            [] => Reply::json(200, &json!({ "type": "apiRoot" })),
            ["schemas"] => schemas(&url, kinds.map(|kind| (kind.id, kind.collection()))),
            [name, rest @ ..] => {
                let kind = kinds.find(|kind| kind.collection() == *name);
                let kind = kind.ok_or_else(|| Refusal::no_route(request))?;
                // A cluster or a project is also the base of an API of its own.
                if let ("cluster" | "project", [id]) = (kind.id, rest) {
                    discovery = format!("{url}/{name}/{id}/schemas");
                }
                let collection = Collection { kind, scope, url: format!("{url}/{name}"), caller };
                self.serve_collection(&collection, rest, request)?
            }
        };
        Ok(reply.header("X-API-Schemas", discovery))
    }

    fn url_of_base(&self, kind: &'static str, id: &str) -> Outcome<String> {
        self.store.get(&Key::global(kind, id))?;
        Ok(format!("{}/v3/{kind}s/{id}", self.origin))
    }

    fn serve_collection(&mut self, of: &Collection, path: &[&str], request: &Received) -> Outcome {
        let key = Key::new(of.scope, of.kind.id, path.first().unwrap_or(&""));
        match (request.method.as_str(), path) {
            ("GET", []) => {
                let filters: Vec<_> =
                    request.queries().filter(|(field, _)| of.kind.has(field)).collect();
                let found = (self.store.list(of.scope, of.kind.id))
                    .filter(|(_, it)| filters.iter().all(|(field, due)| it.body[field] == **due))
                    .map(|(key, object)| of.show(key, object));
                return Ok(page(&self.origin, request, "marker", found.collect()));
            }
            ("POST", []) => return self.create(of, request),
            ("DELETE", [_]) => return self.store.delete(&key).map(|()| Reply::status(204)),
            ("GET", [_]) => {}
            ("PUT", [_]) => self.update(of, &key, request)?,
            ("POST", [_]) => {
                let action = request.query("action").filter(|it| of.kind.actions.contains(&&**it));
                match action.as_deref() {
                    Some("generateKubeconfig") => return self.kubeconfig(&key, of.caller),
                    Some("setpassword") => self.set_password(&key, &request.json())?,
                    Some("move") => {
                        let mut body = self.store.get(&key)?.body.clone();
                        body["projectId"] = request.json()["projectId"].clone();
                        self.store.update(&key, body.clone(), of.needs(&body))?;
                    }
                    _ => return Err(Refusal::no_route(request)),
                }
            }
            _ => return Err(Refusal::no_route(request)),
        }
        let reply = Reply::json(200, &of.show(&key, self.store.get(&key)?));
        self.store.age(&key);
        Ok(reply)
    }

    fn create(&mut self, of: &Collection, request: &Received) -> Outcome {
        let mut body = json!({});
        of.merge(&mut body, request)?;
        if of.kind.id == "token" {
            return Ok(Reply::json(201, &self.mint(&of.caller.user, body)));
        }
        let mut id = match of.kind.prefix {
            Some(prefix) => format!("{prefix}-{}", self.store.suffix(format!("{prefix}{body}"))),
            None => text(&body["name"]).to_owned(),
        };
        if let Some(parent) = of.kind.parent {
            id = format!("{}:{id}", text(&body[parent]).rsplit(':').next().unwrap_or_default());
        }
        body["annotations"]["field.cattle.io/creatorId"] = of.caller.user.as_str().into();
        body["labels"]["cattle.io/creator"] = "norman".into();
        let mut object = Object::new(Maker::Client, body.clone(), of.needs(&body));
        object.lag = self.lag;
        match of.kind.id {
            "user" => self.admit_user(&id, &mut object)?,
            "globalRoleBinding" => object.body["name"] = id.as_str().into(),
            "clusterRegistrationToken" => self.fill_registration(&mut object.body),
            _ => {}
        }
        let key = Key::new(of.scope, of.kind.id, &id);
        let reply = Reply::json(201, &of.show(&key, &object));
        self.store.create(key, object)?;
        if of.kind.id == "cluster" {
            self.furnish_cluster(&id);
        }
        Ok(reply)
    }

    fn update(&mut self, of: &Collection, key: &Key, request: &Received) -> Outcome<()> {
        let mut body = self.store.get(key)?.body.clone();
        if request.query("_replace").is_some()
            && let Some(fields) = body.as_object_mut()
        {
            fields.retain(|field, _| !of.kind.has(field));
        }
        of.merge(&mut body, request)?;
        // Only `setpassword` changes one.
        body.as_object_mut().and_then(|fields| fields.remove("password"));
        self.store.update(key, body.clone(), of.needs(&body))
    }
}

impl Collection<'_> {
    fn merge(&self, body: &mut Value, request: &Received) -> Outcome<()> {
        for (field, value) in body_of(request)?.as_object().into_iter().flatten() {
            if self.kind.has(field) {
                body[field] = value.clone();
            } else if !IGNORED_FIELDS.contains(&field.as_str()) {
                return Err(Refusal::invalid(format!("{} has no field {field}", self.kind.id)));
            }
        }
        match self.kind.required.iter().find(|field| text(&body[field]).is_empty()) {
            Some(field) => {
                Err(Refusal::new(422, "MissingRequired", format!("{field} is required")))
            }
            None => Ok(()),
        }
    }

    fn needs(&self, body: &Value) -> Vec<Key> {
        let cluster = self.scope.split(':').next().unwrap_or_default();
        let mut needs = Vec::new();
        for &(field, kind) in REFERENCES {
            let ids = body[field].as_array().map_or(std::slice::from_ref(&body[field]), |ids| ids);
            let scope = if kind == "namespace" { cluster } else { "" };
            let ids = ids.iter().map(text).filter(|id| !id.is_empty());
            needs.extend(ids.map(|id| Key::new(scope, kind, id)));
        }
        needs.extend((!cluster.is_empty()).then(|| Key::global("cluster", cluster)));
        needs
    }

    fn show(&self, key: &Key, object: &Object) -> Value {
        let url = format!("{}/{}", self.url, key.id);
        let mut shown = object.body.clone();
        shown["id"] = key.id.as_str().into();
        shown["type"] = key.kind.into();
        shown["state"] = if object.lag > 0 { self.kind.early_state } else { "active" }.into();
        shown["transitioning"] = if object.lag > 0 { "yes" } else { "no" }.into();
        shown["links"] = json!({ "self": url, "update": url, "remove": url });
        shown["actions"] = actions(&url, self.kind.actions);
        if key.kind == "token" {
            shown["current"] = (key.id == self.caller.token).into();
        }
        shown
    }
}
