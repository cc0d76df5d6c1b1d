//! A workspace's state versions, and its lock.

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use md5::{Digest, Md5};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, json};
use terrane_addr::Constraints;
use terrane_backend::LockInfo;
use terrane_net::{Method, StatusCode};

use super::api::{Resource, checked, complaint, document, link, resource};
use super::{Hosted, runs_locally};
use crate::access::retry::patiently;
use crate::{Expected, Fault, Intent, MAX_STATE_BYTES, Patience, Slot, Stored, Version};

pub(super) struct Versions {
    hosted: Hosted,
    name: String,
    /// The workspace as it was when we locked it.
    locked: Option<Resource>,
    /// The lineage and serial of the state that was last read or written.
    latest: Option<(String, u64)>,
}

/// What the server is told about a state. An encrypted one shows no outputs.
#[derive(Deserialize)]
struct Head<'a> {
    lineage: String,
    serial: u64,
    #[serde(borrow)]
    outputs: Option<&'a RawValue>,
}

/// The server keeps no lock info, only a reason, in which we can recognise a lock of our own.
fn reason(info: &LockInfo) -> String {
    format!("{} by {} at {}", info.operation, info.who, info.created)
}

/// Whether the version that a workspace runs can read the states that `ours` writes.
fn is_compatible(theirs: &str, ours: &str) -> bool {
    // The state's format changes only between minor versions.
    let constraint = match theirs.split('.').collect::<Vec<_>>()[..] {
        ["latest"] => return true,
        [major, minor, _] if major.parse::<u32>().is_ok() => format!("~> {major}.{minor}.0"),
        _ => theirs.to_owned(),
    };
    let both = constraint.parse::<Constraints>().ok().zip(ours.parse().ok());
    both.is_some_and(|(constraint, ours)| constraint.allows(&ours))
}

impl Versions {
    pub fn new(hosted: Hosted, name: String) -> Self {
        Self { hosted, name, locked: None, latest: None }
    }

    /// What the peers take for the lock's ID.
    fn lock_id(&self) -> String {
        format!("{}/{}", self.hosted.organization, self.name)
    }

    fn locked_by(&self, workspace: &Resource) -> Fault {
        let reason = workspace.text("locked-reason");
        let parts = reason
            .split_once(" by ")
            .and_then(|(what, rest)| Some((what, rest.split_once(" at ")?)));
        let (operation, (who, created)) =
            parts.unwrap_or(("", (workspace.related("locked-by").unwrap_or(""), "")));
        Fault::Locked(Some(Box::new(LockInfo {
            id: self.lock_id(),
            path: self.location(),
            operation: operation.into(),
            who: who.into(),
            created: created.into(),
            info: if parts.is_some() { "" } else { reason }.into(),
            version: String::new(),
        })))
    }

    async fn writable_workspace(&self) -> Result<Resource, Fault> {
        let workspace = self.hosted.workspace(&self.name).await?;
        let surroundings = &self.hosted.surroundings;
        let (theirs, ours) = (workspace.text("terraform-version"), surroundings.dialect.version());
        if surroundings.intent == Intent::EditState
            && !runs_locally(&workspace)
            && !is_compatible(theirs, ours)
        {
            return Err(Fault::Refused(format!(
                "The workspace runs version {theirs:?}, which may not read the state of version \
                 {ours} that would be written. To write it anyway, add -ignore-remote-version."
            )));
        }
        Ok(workspace)
    }

    async fn current(&self, workspace: &Resource) -> Result<Option<Resource>, Fault> {
        self.hosted.api.find(&["workspaces", workspace.id(), "current-state-version"]).await
    }

    /// A state with only the outputs, for a token that may read nothing else.
    async fn outputs_alone(&self, workspace: &Resource) -> Result<Stored, Fault> {
        let (api, mut outputs) = (&self.hosted.api, Map::new());
        let path = ["workspaces", workspace.id(), "current-state-version-outputs"];
        for mut output in api.list(&path, &[]).await? {
            // A listing leaves sensitive values out.
            if output.is("sensitive") {
                output = api.get(&["state-version-outputs", output.id()]).await?;
            }
            let (value, ty) = (output.get("value"), output.get("detailed-type"));
            let entry = json!({ "value": value, "type": ty, "sensitive": output.is("sensitive") });
            outputs.insert(output.text("name").into(), entry);
        }
        let version = self.hosted.surroundings.dialect.version();
        let state = json!({
            "version": 4, "terraform_version": version, "serial": 1, "lineage": workspace.id(),
            "outputs": outputs, "resources": [],
        });
        Ok(Stored { bytes: state.to_string().into(), version: None })
    }

    async fn upload(&mut self, bytes: &[u8], expected: &Expected) -> Result<Version, Fault> {
        let workspace = self.writable_workspace().await?;
        let current = self.current(&workspace).await?;
        match (expected, current.as_ref().map(Resource::id)) {
            (Expected::Nothing, None) | (Expected::Anything, _) => {}
            (Expected::Version(version), Some(id)) if version.0 == id => {}
            _ => return Err(Fault::Conflict),
        }
        let Head { lineage, serial, outputs } = serde_json::from_slice(bytes)
            .map_err(|_| Fault::Refused("The state has no lineage or serial.".into()))?;
        // Only a migration or `state push -force` comes here with a state that is no successor.
        let force =
            self.latest.as_ref().is_some_and(|latest| latest.0 != lineage || latest.1 >= serial);
        let mut attributes = json!({
            "lineage": lineage, "serial": serial, "force": force,
            "md5": hex::encode(Md5::digest(bytes)), "state": BASE64_STANDARD.encode(bytes),
        });
        if let Some(outputs) = outputs {
            attributes["json-state-outputs"] = BASE64_STANDARD.encode(outputs.get()).into();
        }
        let relationships = match self.hosted.surroundings.variable("TFE_RUN_ID") {
            Some(run) => json!({ "run": link("runs", &run) }),
            None => json!({}),
        };
        let body = document("state-versions", attributes, relationships);
        let created =
            self.hosted.api.post(&["workspaces", workspace.id(), "state-versions"], &body).await?;
        self.latest = Some((lineage, serial));
        Ok(Version(created.id().into()))
    }
}

#[async_trait]
impl Slot for Versions {
    fn location(&self) -> String {
        format!("{}/{}", self.hosted.host, self.lock_id())
    }

    async fn get(&mut self) -> Result<Option<Stored>, Fault> {
        let Some(workspace) = self.hosted.find_workspace(&self.name).await? else {
            return Ok(None);
        };
        let Some(current) = self.current(&workspace).await? else {
            return match (
                workspace.related("current-state-version"),
                self.hosted.surroundings.intent,
            ) {
                (None, _) => Ok(None),
                (Some(_), Intent::ReadOutputs) => self.outputs_alone(&workspace).await.map(Some),
                (Some(_), _) => Err(Fault::Refused("The token may not read this state.".into())),
            };
        };
        let api = &self.hosted.api;
        let request = api.follow(Method::GET, current.text("hosted-state-download-url"))?;
        let request = request.header("accept", "application/json").limit(MAX_STATE_BYTES);
        let bytes = api.fetch(request).await?.body;
        self.latest =
            serde_json::from_slice(&bytes).ok().map(|head: Head| (head.lineage, head.serial));
        Ok(Some(Stored { bytes, version: Some(Version(current.id().into())) }))
    }

    async fn put(&mut self, bytes: Bytes, expected: &Expected) -> Result<Option<Version>, Fault> {
        // The server takes a state only from the lock's holder, whatever `-lock` says. Within a run,
        // that is the run.
        let is_in_run = self.hosted.surroundings.variable("TFE_RUN_ID").is_some();
        let borrows_lock = self.locked.is_none() && !is_in_run;
        if borrows_lock {
            let now = jiff::Timestamp::now().to_string();
            let (operation, who) = ("A state upload".into(), "terrane".into());
            self.lock(&LockInfo { operation, who, created: now, ..LockInfo::default() }).await?;
        }
        let version = self.upload(&bytes, expected).await;
        if borrows_lock {
            patiently!(Patience::default(), self.unlock())?;
        }
        version.map(Some)
    }

    /// The caller has made sure that nothing is managed, or that the user does not mind.
    async fn delete(&mut self) -> Result<(), Fault> {
        let Some(workspace) = self.hosted.find_workspace(&self.name).await? else { return Ok(()) };
        let api = &self.hosted.api;
        let request = if workspace.forbids("can-force-delete") {
            self.unlock().await?;
            let api = &self.hosted.api;
            api.request(Method::POST, &["workspaces", workspace.id(), "actions", "safe-delete"])?
        } else {
            api.request(Method::DELETE, &["workspaces", workspace.id()])?
        };
        self.hosted.api.fetch(request).await?;
        self.locked = None;
        Ok(())
    }

    async fn lock(&mut self, info: &LockInfo) -> Result<(), Fault> {
        let workspace = self.writable_workspace().await?;
        // The documented form, and the one that the peers send.
        let mut body = document("workspaces", json!({ "reason": reason(info) }), json!({}));
        body["reason"] = reason(info).into();
        let path = ["workspaces", workspace.id(), "actions", "lock"];
        let response = self.hosted.api.send(Method::POST, &path, &body).await?;
        self.locked = Some(match response.status {
            StatusCode::CONFLICT => match self.hosted.workspace(&self.name).await? {
                // An earlier attempt took effect unanswered.
                now if now.text("locked-reason") == reason(info) => now,
                now => return Err(self.locked_by(&now)),
            },
            _ => resource(response)?,
        });
        Ok(())
    }

    async fn holds_lock(&mut self) -> Result<bool, Fault> {
        let Some(then) = &self.locked else { return Ok(false) };
        let Some(now) = self.hosted.find_workspace(&self.name).await? else { return Ok(false) };
        let holders = then.related("locked-by").zip(now.related("locked-by"));
        let reasons = then.get("locked-reason").as_str().zip(now.get("locked-reason").as_str());
        Ok(now.is("locked")
            && [holders, reasons].into_iter().flatten().all(|(then, now)| then == now))
    }

    async fn unlock(&mut self) -> Result<(), Fault> {
        if let (true, Some(workspace)) = (self.holds_lock().await?, &self.locked) {
            let api = &self.hosted.api;
            let request =
                api.request(Method::POST, &["workspaces", workspace.id(), "actions", "unlock"])?;
            let response = api.client.send(request).await?;
            if complaint(&response).contains("still pending") {
                return Err(Fault::transient("The server is still storing the state."));
            } else if response.status != StatusCode::CONFLICT {
                checked(response)?;
            }
        }
        self.locked = None;
        Ok(())
    }

    async fn force_unlock(&mut self, id: &str) -> Result<(), Fault> {
        let workspace = self.hosted.workspace(&self.name).await?;
        if workspace.is("locked") && id != self.lock_id() {
            return Err(self.locked_by(&workspace));
        }
        // A token that may not force can still release a lock of its own.
        let action = if workspace.forbids("can-force-unlock") { "unlock" } else { "force-unlock" };
        match self.hosted.api.act("workspaces", workspace.id(), action).await? {
            true => Ok(()),
            false if workspace.is("locked") => {
                Err(Fault::Refused("The token may not break this lock.".into()))
            }
            false => Err(Fault::Refused("The state is not locked.".into())),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn workspace_versions() {
        for theirs in ["latest", "1.15.0", "1.15.9", "~> 1.15.0", ">= 1.3", "~>1.14"] {
            assert!(super::is_compatible(theirs, "1.15.5"), "{theirs}");
        }
        for theirs in ["1.14.5", "1.16.0", "0.13.7", "~> 1.14.0", "unknown"] {
            assert!(!super::is_compatible(theirs, "1.15.5"), "{theirs}");
        }
    }
}
