//! Uploading a configuration, and starting a run of it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde_json::json;
use terrane_diag::Diagnostic;
use terrane_net::Method;
use terrane_plan::PlanMode;

use super::{Console, Pace, Run, Runner, archive};
use crate::backends::hosted::api::{document, link};

/// How long the server may take to accept an upload that it has received.
const UNPACKING: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// A plan that can never be applied.
    Plan,
    SavedPlan,
    Apply,
    /// An apply that nobody is asked about.
    AutoApply,
}

pub struct Order {
    pub goal: Goal,
    /// The root module's folder.
    pub folder: PathBuf,
    pub mode: PlanMode,
    pub refreshes: bool,
    /// Whether the console may refuse the plan, so that the server must not apply it by itself.
    pub is_guarded: bool,
    pub targets: Vec<String>,
    pub replacements: Vec<String>,
    pub invocations: Vec<String>,
    /// Values as HCL.
    pub variables: BTreeMap<String, String>,
    /// How long the run may wait for the workspace, if not for ever.
    pub patience: Option<Duration>,
}

impl Goal {
    pub fn applies(self) -> bool {
        matches!(self, Self::Apply | Self::AutoApply)
    }
}

impl Runner {
    fn check(&self, order: &Order) -> Result<(), Diagnostic> {
        let workspace = &self.workspace;
        let (summary, detail) = if order.goal.applies() && workspace.get("vcs-repo").is_object() {
            (
                "Apply not allowed for workspaces with a VCS connection",
                "This workspace applies only what is in its repository. Commit the change there.",
            )
        } else if order.goal.applies()
            && workspace.forbids("can-queue-apply")
            && workspace.forbids("can-update")
        {
            ("Insufficient rights to apply changes", "The token may not apply in this workspace.")
        } else if workspace.forbids("can-queue-run") {
            ("Insufficient rights to generate a plan", "The token may not plan in this workspace.")
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(summary, detail))
    }

    /// A workspace may expect the root module in a folder of the upload, beside the modules it uses.
    fn upload_root(&self, folder: &Path, console: &dyn Console) -> PathBuf {
        let parts = Path::new(self.workspace.text("working-directory")).components();
        let inner: PathBuf = parts.filter(|part| matches!(part, Component::Normal(_))).collect();
        let depth = if folder.ends_with(&inner) { inner.iter().count() } else { 0 };
        let root = folder.ancestors().nth(depth).unwrap_or(folder);
        if !inner.as_os_str().is_empty() {
            console.say(&format!(
                "The workspace runs in the folder {}, so all of this is uploaded, but for what its\n\
                 .terraformignore names:\n    {}\n",
                inner.display(),
                root.display()
            ));
        }
        root.to_owned()
    }

    /// Returns the ID of the configuration version.
    pub async fn upload(&self, order: &Order, console: &dyn Console) -> Result<String, Diagnostic> {
        self.check(order)?;
        let failure = |detail| Diagnostic::error("Failed to upload configuration files", detail);
        let root = self.upload_root(&order.folder, console);
        let packed = archive::pack(&root)
            .map_err(|error| failure(format!("Cannot pack {}: {error}.", root.display())))?;

        let api = &self.hosted.api;
        let mut attributes =
            json!({ "auto-queue-runs": false, "speculative": order.goal == Goal::Plan });
        if order.goal == Goal::SavedPlan {
            attributes["provisional"] = true.into();
        }
        let body = document("configuration-versions", attributes, json!({}));
        let version =
            api.post(&["workspaces", self.workspace.id(), "configuration-versions"], &body).await?;
        let request = api.follow(Method::PUT, version.text("upload-url"))?;
        api.fetch(request.header("content-type", "application/octet-stream").body(packed)).await?;

        let accepted = async {
            let mut pace = Pace::default();
            loop {
                let version = api.get(&["configuration-versions", version.id()]).await?;
                match version.status() {
                    "uploaded" => return Ok(version.id().to_owned()),
                    "errored" => {
                        return Err(failure(format!(
                            "The server says: {}",
                            version.text("error-message")
                        )));
                    }
                    _ => pace.wait().await,
                }
            }
        };
        let accepted = tokio::time::timeout(UNPACKING, accepted).await;
        accepted.map_err(|_| failure("The server has not accepted them in time.".into()))?
    }

    pub async fn start(&self, order: &Order, configuration: &str) -> Result<Run<'_>, Diagnostic> {
        let only_refreshes = order.mode == PlanMode::RefreshOnly && order.invocations.is_empty();
        let variables =
            order.variables.iter().map(|(key, value)| json!({ "key": key, "value": value }));
        let mut attributes = json!({
            "auto-apply": order.goal == Goal::AutoApply && !order.is_guarded,
            "save-plan": order.goal == Goal::SavedPlan,
            "is-destroy": order.mode == PlanMode::Destroy,
            "refresh": order.refreshes,
            "refresh-only": only_refreshes,
            "variables": variables.collect::<Vec<_>>(),
        });
        let addresses = [
            ("target-addrs", &order.targets),
            ("replace-addrs", &order.replacements),
            ("invoke-action-addrs", &order.invocations),
        ];
        for (name, list) in addresses.into_iter().filter(|(_, list)| !list.is_empty()) {
            attributes[name] = json!(list);
        }
        let relationships = json!({
            "workspace": link("workspaces", self.workspace.id()),
            "configuration-version": link("configuration-versions", configuration),
        });
        let body = document("runs", attributes, relationships);
        let created = self.hosted.api.post(&["runs"], &body).await?;
        let run = Run { runner: self, id: created.id().to_owned() };

        // An older server drops the options that it does not know, and would then do too much.
        let asked = addresses.map(|(name, list)| (name, !list.is_empty()));
        let asked = asked.into_iter().chain([("refresh-only", only_refreshes)]);
        if let Some((name, _)) =
            asked.into_iter().find(|(name, is_set)| *is_set && created.get(name).is_null())
        {
            run.abandon().await?;
            let detail = format!("The server ignored {name}, so the run was cancelled.");
            return Err(Diagnostic::error("Unsupported run option", detail));
        }
        Ok(run)
    }
}
