//! Charts and their releases. Every repository offers every chart, in the same versions.

use serde_json::{Value, json};

use super::steve::{APP, OPERATION, next_version};
use super::store::{Key, Maker, Object};
use super::{Installation, Outcome, Refusal, text};
use crate::http::{Received, Reply};

/// Oldest first.
const VERSIONS: &[&str] = &["1.0.0", "1.1.0"];

impl Installation {
    pub(super) fn chart(&self, repo: &Key, request: &Received) -> Outcome {
        self.store.get(repo)?;
        let name = request.query("chartName").unwrap_or_default();
        let chart = chart(&name, request.query("version").as_deref())?;
        Ok(Reply::json(200, &json!({ "chart": chart, "values": {} })))
    }

    /// Like Helm, it reports a failure through the operation, and not in the reply.
    pub(super) fn run_helm(&mut self, action: &str, subject: &Key, input: &Value) -> Outcome {
        self.store.get(subject)?;
        let cluster = &subject.scope;
        let result = match action {
            "uninstall" => self.store.delete(subject),
            _ => (input["charts"].as_array().into_iter().flatten()).try_for_each(|release| {
                self.release(subject, text(&input["namespace"]), release, action == "upgrade")
            }),
        };
        let name = format!("helm-operation-{}", self.store.suffix(format!("{subject}{input}")));
        let log = result.as_ref().map_or_else(|refusal| refusal.message.as_str(), |()| "done");
        let body = json!({
            "metadata": { "name": name, "namespace": "cattle-system" },
            "status": { "action": action, "failed": result.is_err(), "log": log },
        });
        let key = Key::new(cluster, OPERATION, &format!("cattle-system/{name}"));
        self.store.provide(key, body, &[Key::global("cluster", cluster)]).lag = self.lag;
        let output = json!({ "operationName": name, "operationNamespace": "cattle-system" });
        Ok(Reply::json(201, &output))
    }

    fn release(
        &mut self,
        repo: &Key,
        namespace: &str,
        release: &Value,
        is_upgrade: bool,
    ) -> Outcome<()> {
        let cluster = &repo.scope;
        let name = text(&release["releaseName"]);
        let key = Key::new(cluster, APP, &format!("{namespace}/{name}"));
        let chart = chart(text(&release["chartName"]), release["version"].as_str())?;
        let old = self.store.get(&key).map(|app| app.body.clone()).unwrap_or_default();
        let body = json!({
            "metadata": { "name": name, "namespace": namespace, "resourceVersion": next_version(&old) },
            "spec": { "name": name, "chart": { "metadata": chart }, "values": release["values"] },
            "status": { "summary": { "state": "deployed" } },
        });
        let home = Key::new(cluster, "namespace", namespace);
        if self.store.get(&home).is_err() {
            let body = json!({ "name": namespace });
            self.store.provide(home.clone(), body, &[Key::global("cluster", cluster)]);
        }
        let needs = vec![repo.clone(), home];
        if is_upgrade {
            self.store.update(&key, body, needs)
        } else {
            self.store.create(key, Object::new(Maker::Client, body, needs))
        }
    }
}

/// Any name is a chart. With no version, the latest is meant.
fn chart(name: &str, version: Option<&str>) -> Outcome<Value> {
    match VERSIONS.iter().rfind(|offered| version.is_none_or(|wanted| wanted == **offered)) {
        Some(version) if !name.is_empty() => Ok(json!({ "name": name, "version": version })),
        _ => Err(Refusal::new(404, "NotFound", format!("no such version of the chart {name:?}"))),
    }
}
