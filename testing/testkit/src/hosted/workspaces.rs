//! Workspaces, their locks and their state versions.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::{Organization, document, items, link, object, one, page, refusal, text};
use crate::http::{Received, Reply};

/// Its ID is `ws-NAME`.
#[derive(Default)]
pub struct Workspace {
    pub runs_remotely: bool,
    pub version: String,
    pub working_directory: String,
    pub project: Option<String>,
    /// A plain tag has an empty value.
    pub tags: BTreeMap<String, String>,
    pub variables: BTreeMap<String, String>,
    /// The reason, while it is locked.
    pub lock: Option<String>,
    pub states: Vec<Vec<u8>>,
    /// The outputs that came with the last state.
    pub outputs: Value,
    /// The checksum of a state version that awaits its content.
    awaited: Option<String>,
}

impl Workspace {
    /// The current state, or null.
    pub fn state(&self) -> Value {
        self.states.last().and_then(|bytes| serde_json::from_slice(bytes).ok()).unwrap_or_default()
    }

    fn add_tags(&mut self, list: &Value) {
        for tag in items(&list["data"]).map(|tag| &tag["attributes"]) {
            self.tags.insert(text(tag.get("name").unwrap_or(&tag["key"])), text(&tag["value"]));
        }
    }

    fn bindings(&self) -> Vec<Value> {
        let binding = |(key, value): (&String, _)| {
            object("tag-bindings", key, json!({ "key": key, "value": value }))
        };
        self.tags.iter().map(binding).collect()
    }

    fn matches(&self, name: &str, request: &Received) -> bool {
        let pair = |index| {
            let [key, value] = ["key", "value"]
                .map(|part| request.query(&format!("filter[tagged][{index}][{part}]")));
            Some((key?, value.unwrap_or_default()))
        };
        request.query("search[name]").is_none_or(|part| name.contains(&part))
            && request
                .query("search[tags]")
                .is_none_or(|tags| tags.split(',').all(|tag| self.tags.contains_key(tag)))
            && request.query("filter[project][id]").is_none_or(|id| self.project == Some(id))
            && (0..).map_while(pair).all(|(key, value)| self.tags.get(&key) == Some(&value))
    }

    fn output(&self, workspace: &str, name: &str, shows_secrets: bool) -> Value {
        let output = &self.outputs[name];
        let is_sensitive = output["sensitive"] == true;
        let value = (shows_secrets || !is_sensitive).then_some(&output["value"]);
        let attributes = json!({ "name": name, "sensitive": is_sensitive, "value": value, "detailed-type": output["type"] });
        object("state-version-outputs", &format!("{workspace}.{name}"), attributes)
    }

    fn add_state(&mut self, attributes: &Value) -> Result<(), Reply> {
        let current = self.state();
        let is_successor = current.is_null()
            || (current["lineage"] == attributes["lineage"]
                && current["serial"].as_u64() < attributes["serial"].as_u64());
        if self.lock.is_none() {
            return Err(refusal(
                409,
                "The workspace must be locked by the user creating a state version",
            ));
        } else if !is_successor && attributes["force"] != true {
            return Err(refusal(409, "The serial or lineage does not follow the current state's"));
        }
        let decode = |name: &str| BASE64_STANDARD.decode(attributes[name].as_str()?).ok();
        self.outputs = decode("json-state-outputs")
            .and_then(|it| serde_json::from_slice(&it).ok())
            .unwrap_or_default();
        self.awaited = Some(text(&attributes["md5"]));
        decode("state").map_or(Ok(()), |state| self.receive_state(state))
    }

    fn receive_state(&mut self, state: Vec<u8>) -> Result<(), Reply> {
        if self.awaited.take() != Some(hex::encode(Md5::digest(&state))) {
            return Err(refusal(422, "The checksum does not match the state"));
        }
        self.states.push(state);
        Ok(())
    }
}

impl Organization {
    pub(super) fn workspace_object(&self, name: &str) -> Option<Value> {
        let workspace = self.workspaces.get(name)?;
        let rights = [
            "can-queue-run",
            "can-queue-apply",
            "can-update",
            "can-force-delete",
            "can-force-unlock",
        ];
        let attributes = json!({
            "name": name,
            "execution-mode": if workspace.runs_remotely { "remote" } else { "local" },
            "operations": workspace.runs_remotely,
            "terraform-version": workspace.version,
            "working-directory": workspace.working_directory,
            "structured-run-output-enabled": self.has_structured_logs,
            "locked": workspace.lock.is_some(),
            "locked-reason": workspace.lock,
            "tag-names": workspace.tags.keys().collect::<Vec<_>>(),
            "permissions": rights.map(|right| (right, true)).into_iter().collect::<Value>(),
        });
        let mut data = object("workspaces", &format!("ws-{name}"), attributes);
        data["relationships"]["organization"] = link("organizations", "acme");
        if !workspace.states.is_empty() {
            data["relationships"]["current-state-version"] =
                link("state-versions", &format!("{name}.{}", workspace.states.len()));
        }
        Some(data)
    }

    /// `id` is `WORKSPACE.NUMBER`.
    fn state_version(&self, id: &str) -> Reply {
        let url = |kind| format!("{}/object/{kind}/{id}", self.origin);
        let attributes = json!({
            "hosted-state-download-url": url("state"),
            "hosted-state-upload-url": url("state"),
            "hosted-json-state-upload-url": url("json-state"),
        });
        one(object("state-versions", id, attributes))
    }

    pub(super) fn serve_state_object(
        &mut self,
        request: &Received,
        path: &[&str],
    ) -> Option<Reply> {
        let (name, number) = path.get(1)?.split_once('.')?;
        let workspace = self.workspaces.get_mut(name)?;
        match (request.method.as_str(), path[0]) {
            ("GET", "state") => {
                Some(Reply::ok(workspace.states.get(number.parse::<usize>().ok()? - 1)?.clone()))
            }
            ("PUT", "state") => {
                Some(workspace.receive_state(request.body.clone()).err().unwrap_or(Reply::ok("")))
            }
            ("PUT", "json-state") => Some(Reply::ok("")),
            _ => None,
        }
    }

    pub(super) fn serve_workspaces(&mut self, request: &Received, path: &[&str]) -> Option<Reply> {
        let data = &request.json()["data"];
        let project = |name: &String| object("projects", name, json!({ "name": name }));
        match (request.method.as_str(), path) {
            ("GET", ["organizations", "acme", "entitlement-set"]) => {
                Some(one(object("entitlement-sets", "acme", json!({ "operations": true }))))
            }
            ("GET", ["organizations", "acme", "projects"]) => {
                Some(page(request, self.projects.iter().map(project).collect()))
            }
            ("POST", ["organizations", "acme", "projects"]) => {
                self.projects.push(text(&data["attributes"]["name"]));
                self.projects.last().map(project).map(one)
            }
            ("GET", ["organizations", "acme", "workspaces"]) => {
                let found = self.workspaces.iter().filter(|(name, it)| it.matches(name, request));
                Some(page(
                    request,
                    found.filter_map(|(name, _)| self.workspace_object(name)).collect(),
                ))
            }
            ("POST", ["organizations", "acme", "workspaces"]) => self.create_workspace(data),
            (_, ["organizations", "acme", "workspaces", name, rest @ ..]) => {
                self.serve_workspace(request, name, rest)
            }
            (_, ["workspaces", id, rest @ ..]) => {
                self.serve_workspace(request, id.strip_prefix("ws-")?, rest)
            }
            ("GET", ["state-versions", id]) => Some(self.state_version(id)),
            ("GET", ["state-version-outputs", id]) => {
                let (workspace, name) = id.split_once('.')?;
                Some(one(self.workspaces.get(workspace)?.output(workspace, name, true)))
            }
            _ => None,
        }
    }

    fn create_workspace(&mut self, data: &Value) -> Option<Reply> {
        let (name, related) = (text(&data["attributes"]["name"]), &data["relationships"]);
        if self.workspaces.contains_key(&name) {
            return Some(refusal(422, "Name has already been taken"));
        }
        let mut workspace = Workspace {
            runs_remotely: self.runs_remotely,
            version: data["attributes"]["terraform-version"].as_str().unwrap_or("1.0.0").into(),
            project: related["project"]["data"]["id"].as_str().map(Into::into),
            ..Workspace::default()
        };
        workspace.add_tags(&related["tags"]);
        workspace.add_tags(&related["tag-bindings"]);
        self.workspaces.insert(name.clone(), workspace);
        Some(document(201, &json!({ "data": self.workspace_object(&name)? })))
    }

    fn serve_workspace(&mut self, request: &Received, name: &str, path: &[&str]) -> Option<Reply> {
        let (workspace, body) = (self.workspaces.get_mut(name)?, request.json());
        let attributes = &body["data"]["attributes"];
        match (request.method.as_str(), path) {
            ("GET", []) => {}
            ("PATCH", []) => workspace.version = attributes["terraform-version"].as_str()?.into(),
            ("POST", ["actions", "lock"]) if workspace.lock.is_none() => {
                workspace.lock = Some(text(&attributes["reason"]))
            }
            ("POST", ["actions", "unlock" | "force-unlock"]) if workspace.lock.is_some() => {
                workspace.lock = None
            }
            ("DELETE", []) | ("POST", ["actions", "safe-delete"]) => {
                return self.workspaces.remove(name).map(|_| Reply::status(204));
            }
            ("POST", ["actions", _]) => return Some(refusal(409, "conflict")),
            ("POST", ["relationships", "tags"]) | ("PATCH" | "GET", ["tag-bindings"]) => {
                workspace.add_tags(&body);
                return Some(document(200, &json!({ "data": workspace.bindings() })));
            }
            ("GET", ["vars" | "all-vars"]) => {
                let variable = |(key, value): (&String, _)| {
                    object(
                        "vars",
                        key,
                        json!({ "key": key, "value": value, "category": "terraform" }),
                    )
                };
                return Some(page(request, workspace.variables.iter().map(variable).collect()));
            }
            ("GET", ["current-state-version"])
                if !workspace.states.is_empty() && !self.hides_states =>
            {
                let id = format!("{name}.{}", workspace.states.len());
                return Some(self.state_version(&id));
            }
            ("GET", ["current-state-version-outputs"]) => {
                let names = workspace.outputs.as_object()?.keys();
                // The peers read only the first page of these.
                return Some(one(names.map(|it| workspace.output(name, it, false)).collect()));
            }
            ("POST", ["state-versions"]) => {
                let id = format!("{name}.{}", workspace.states.len() + 1);
                return Some(
                    workspace
                        .add_state(attributes)
                        .err()
                        .unwrap_or_else(|| self.state_version(&id)),
                );
            }
            _ => return None,
        }
        self.workspace_object(name).map(one)
    }
}
