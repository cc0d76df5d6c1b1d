//! Rancher's view of a cluster's Kubernetes objects: each has an `id`, links and a `metadata.state`.

use serde_json::{Value, json};

use super::clusters::conditions;
use super::store::{Key, Maker, Object};
use super::{Installation, Outcome, Refusal, actions, body_of, page, schemas, text};
use crate::http::{Received, Reply};

pub(super) const APP: &str = "catalog.cattle.io.app";
pub(super) const OPERATION: &str = "catalog.cattle.io.operation";
const CLUSTER: &str = "provisioning.cattle.io.cluster";
const REPO: &str = "catalog.cattle.io.clusterrepo";
const SETTING: &str = "management.cattle.io.setting";

struct Kind {
    id: &'static str,
    is_namespaced: bool,
    /// Those that the fake's controllers meet.
    conditions: &'static [&'static str],
    actions: &'static [&'static str],
}

const PLAIN: Kind = Kind { id: "", is_namespaced: true, conditions: &[], actions: &[] };

const KINDS: &[Kind] = &[
    Kind { id: APP, actions: &["uninstall"], ..PLAIN },
    Kind { id: CLUSTER, conditions: &["Created", "Ready", "Updated"], ..PLAIN },
    Kind { id: OPERATION, ..PLAIN },
    Kind {
        id: REPO,
        is_namespaced: false,
        conditions: &["Downloaded"],
        actions: &["install", "upgrade"],
    },
    Kind { id: SETTING, is_namespaced: false, ..PLAIN },
    Kind { id: "configmap", ..PLAIN },
    Kind { id: "secret", ..PLAIN },
];

impl Installation {
    pub(super) fn serve_steve(
        &mut self,
        cluster: &str,
        path: &[&str],
        request: &Received,
    ) -> Outcome {
        self.store.get(&Key::global("cluster", cluster))?;
        let base = format!("{}/k8s/clusters/{cluster}/v1", self.origin);
        let mut kinds =
            KINDS.iter().filter(|it| cluster == "local" || ![CLUSTER, SETTING].contains(&it.id));
        let reply = match path {
            [] => Reply::json(200, &json!({ "type": "apiRoot" })),
            ["schemas"] => schemas(&base, kinds.map(|kind| (kind.id, format!("{}s", kind.id)))),
            [name, id @ ..] => {
                let kind = kinds.find(|kind| name.strip_suffix('s') == Some(kind.id));
                let kind = kind.ok_or_else(|| Refusal::no_route(request))?;
                self.serve_kind(&base, kind, Key::new(cluster, kind.id, &id.join("/")), request)?
            }
        };
        Ok(reply.header("X-API-Schemas", format!("{base}/schemas")))
    }

    /// The key's ID is empty for the collection.
    fn serve_kind(&mut self, base: &str, kind: &Kind, mut key: Key, request: &Received) -> Outcome {
        let (action, link) = (request.query("action"), request.query("link"));
        let mut status = 200;
        match (request.method.as_str(), key.id.is_empty(), action.or(link).as_deref()) {
            ("GET", true, None) => {
                let all = self.store.list(&key.scope, kind.id);
                let all = all.map(|(key, object)| kind.show(base, key, object)).collect();
                return Ok(page(&self.origin, request, "continue", all));
            }
            ("GET", false, None) if kind.id == SETTING => {
                let value = &self.store.get(&Key::global("setting", &key.id))?.body["value"];
                let body = json!({ "id": key.id, "metadata": { "name": key.id }, "value": value });
                return Ok(Reply::json(200, &body));
            }
            ("GET", false, None) => {}
            ("GET", false, Some("info")) if kind.id == REPO => return self.chart(&key, request),
            ("GET", false, Some("logs")) if kind.id == OPERATION => {
                return Ok(Reply::ok(text(&self.store.get(&key)?.body["status"]["log"])));
            }
            ("POST", true, None) => (key, status) = (self.admit(kind, &key.scope, request)?, 201),
            ("POST", false, Some(action)) if kind.actions.contains(&action) => {
                return self.run_helm(action, &key, &request.json());
            }
            ("PUT", false, None) => self.replace(kind, &key, request)?,
            ("DELETE", false, None) => return self.store.delete(&key).map(|()| Reply::status(204)),
            _ => return Err(Refusal::no_route(request)),
        }
        let reply = Reply::json(status, &kind.show(base, &key, self.store.get(&key)?));
        if request.method == "GET" {
            self.store.age(&key);
        }
        Ok(reply)
    }

    fn admit(&mut self, kind: &Kind, cluster: &str, request: &Received) -> Outcome<Key> {
        let (key, mut body) = kind.read(cluster, request)?;
        body["metadata"]["resourceVersion"] = "1".into();
        let name = text(&body["metadata"]["name"]).to_owned();
        let object = Object::new(Maker::Client, body.clone(), needs(cluster, &body));
        self.store.create(key.clone(), Object { lag: self.lag, ..object })?;
        if kind.id == CLUSTER {
            let twin = self.provision(&key, &name);
            self.store.get_mut(&key)?.body["status"] = json!({ "clusterName": twin });
        }
        Ok(key)
    }

    fn replace(&mut self, kind: &Kind, key: &Key, request: &Received) -> Outcome<()> {
        let old = &self.store.get(key)?.body;
        let (named, mut body) = kind.read(&key.scope, request)?;
        if named != *key {
            return Err(Refusal::invalid(format!("the body is of {named}, not {key}")));
        }
        if body["metadata"]["resourceVersion"] != old["metadata"]["resourceVersion"] {
            return Err(Refusal::new(409, "Conflict", format!("{key} has been modified")));
        }
        body["metadata"]["resourceVersion"] = next_version(old);
        body["status"] = old["status"].clone();
        self.store.update(key, body.clone(), needs(&key.scope, &body))
    }
}

impl Kind {
    /// The object in a request, without what only the server sets.
    fn read(&self, cluster: &str, request: &Received) -> Outcome<(Key, Value)> {
        let mut body = body_of(request)?;
        body["status"] = Value::Null;
        // Steve needs `type` for itself, so a secret's own goes by another name.
        if self.id == "secret" {
            let given = Some(text(&body["type"])).filter(|it| !it.is_empty());
            body["_type"] = given.unwrap_or("Opaque").into();
        }
        let [namespace, name] = ["namespace", "name"].map(|field| text(&body["metadata"][field]));
        if name.is_empty() || namespace.is_empty() == self.is_namespaced {
            return Err(Refusal::invalid(format!("{namespace}/{name} cannot name a {}", self.id)));
        }
        let id = if self.is_namespaced { format!("{namespace}/{name}") } else { name.into() };
        Ok((Key::new(cluster, self.id, &id), body))
    }

    fn show(&self, base: &str, key: &Key, object: &Object) -> Value {
        let url = format!("{base}/{}s/{}", self.id, key.id);
        let is_settled = object.lag == 0;
        let mut shown = object.body.clone();
        shown["id"] = key.id.as_str().into();
        shown["type"] = self.id.into();
        shown["actions"] = actions(&url, self.actions);
        shown["links"] = json!({ "self": url, "update": url, "remove": url });
        match self.id {
            REPO => shown["links"]["info"] = format!("{url}?link=info").into(),
            OPERATION => shown["links"]["logs"] = format!("{url}?link=logs").into(),
            _ => {}
        }
        shown["metadata"]["state"] = json!({
            "name": if is_settled { "active" } else { "in-progress" },
            "transitioning": !is_settled,
            "error": object.body["status"]["failed"] == true,
        });
        if !self.conditions.is_empty() {
            shown["status"]["conditions"] = conditions(self.conditions, is_settled);
        }
        shown
    }
}

pub(super) fn next_version(old: &Value) -> Value {
    let version = text(&old["metadata"]["resourceVersion"]).parse().unwrap_or(0u64);
    (version + 1).to_string().into()
}

fn needs(cluster: &str, body: &Value) -> Vec<Key> {
    let mut needs = vec![Key::global("cluster", cluster)];
    if let Some(namespace) = body["metadata"]["namespace"].as_str() {
        needs.push(Key::new(cluster, "namespace", namespace));
    }
    let secret = &body["spec"]["clientSecret"];
    if let (Some(namespace), Some(name)) = (secret["namespace"].as_str(), secret["name"].as_str()) {
        needs.push(Key::new(cluster, "secret", &format!("{namespace}/{name}")));
    }
    needs
}
