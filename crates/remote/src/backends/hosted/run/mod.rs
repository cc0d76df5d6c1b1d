//! Plans and applies that the server carries out. This side uploads, watches, and passes on answers.

pub(crate) mod archive;
mod checks;
mod create;
pub(crate) mod log;
mod watch;

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use terrane_diag::Diagnostic;
use terrane_net::{Method, Retry};
use terrane_plan::PlanMode;

use super::api::Resource;
use super::{Hosted, runs_locally};
use crate::{Fault, MAX_STATE_BYTES};

pub use create::{Goal, Order};

/// A run goes on without us, so it is worth waiting some minutes for the network.
const PERSISTENCE: Retry = Retry::times(12);

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Plan,
    Apply,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    Apply,
    Override,
    Cancel,
}

/// The person who watches a run. All text is the server's, and may hold anything.
#[async_trait(?Send)]
pub trait Console {
    fn say(&self, text: &str);

    /// One line of a log: text, or an event in JSON.
    fn log(&self, phase: Phase, line: &str);

    /// Whether the plan's log has only outlined the changes.
    fn lacks_plan(&self) -> bool;

    /// The plan in JSON with its schemas and without its secrets, if the server has it.
    fn plan(&self, json: Option<&[u8]>);

    /// Whether a finished plan may be applied. If not, the person has been told why.
    async fn admits(&self, run: &Run<'_>) -> bool;

    /// `None` if nobody can be asked.
    async fn ask(&self, question: Question) -> Option<bool>;
}

/// A saved plan, in the peers' own format: it only names a run.
#[derive(Deserialize, Serialize)]
pub struct Bookmark {
    remote_plan_format: u32,
    run_id: String,
    hostname: String,
}

impl Bookmark {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok().filter(|it: &Self| it.remote_plan_format == 1)
    }
}

/// A variable that is stored in a workspace.
pub struct StoredVariable {
    pub name: String,
    /// `None` if it is sensitive.
    pub text: Option<String>,
    pub is_hcl: bool,
}

/// A workspace whose plans and applies happen on the server.
pub struct Runner {
    hosted: Hosted,
    workspace: Resource,
}

pub struct Run<'a> {
    runner: &'a Runner,
    id: String,
}

impl Hosted {
    /// `None` if the workspace's plans and applies happen here.
    pub async fn runner(&self, workspace: &str) -> Result<Option<Runner>, Fault> {
        if !self.may_run_remotely {
            return Ok(None);
        }
        let with =
            |retry| Ok::<_, Fault>(Self { api: self.api.with_retry(retry)?, ..self.clone() });
        let hosted = with(Retry::default())?;
        let workspace = hosted.workspace(&self.full_name(workspace)).await?;
        if runs_locally(&workspace) {
            return Ok(None);
        }
        let rights =
            hosted.api.find(&["organizations", &self.organization, "entitlement-set"]).await?;
        if rights.is_some_and(|rights| rights.get("operations") == false) {
            return Ok(None);
        }
        Ok(Some(Runner { hosted: with(PERSISTENCE)?, workspace }))
    }
}

impl Runner {
    /// The workspace's name on the server.
    pub fn name(&self) -> &str {
        self.workspace.text("name")
    }

    pub fn hosted(&self) -> &Hosted {
        &self.hosted
    }

    pub async fn variables(&self) -> Result<Vec<StoredVariable>, Fault> {
        if self.workspace.forbids("can-read-variable") {
            return Ok(Vec::new());
        }
        let all = self.hosted.api.list(&["workspaces", self.workspace.id(), "vars"], &[]).await?;
        let inputs = all.iter().filter(|variable| variable.text("category") == "terraform");
        let stored = inputs.map(|variable| StoredVariable {
            name: variable.text("key").into(),
            text: (!variable.is("sensitive")).then(|| variable.text("value").into()),
            is_hcl: variable.is("hcl"),
        });
        Ok(stored.collect())
    }

    /// The run that a saved plan names, which must be this workspace's.
    pub async fn open(&self, bookmark: &Bookmark) -> Result<Run<'_>, Diagnostic> {
        let run = Run { runner: self, id: bookmark.run_id.clone() };
        if !bookmark.hostname.eq_ignore_ascii_case(self.hosted.host.as_str())
            || run.read().await?.related("workspace") != Some(self.workspace.id())
        {
            let detail = format!(
                "It was not made in the workspace {:?} on {}.",
                self.name(),
                self.hosted.host
            );
            return Err(Diagnostic::error("Saved plan belongs to another workspace", detail));
        }
        Ok(run)
    }
}

impl Run<'_> {
    pub fn link(&self) -> String {
        let (hosted, name) = (&self.runner.hosted, self.runner.name());
        format!("https://{}/app/{}/{name}/runs/{}", hosted.host, hosted.organization, self.id)
    }

    pub fn bookmark(&self) -> Bookmark {
        let hostname = self.runner.hosted.host.to_string();
        Bookmark { remote_plan_format: 1, run_id: self.id.clone(), hostname }
    }

    async fn read(&self) -> Result<Resource, Fault> {
        let run = self.runner.hosted.api.get(&["runs", &self.id]).await?;
        ::log::debug!("run {:?} is {:?}", self.id, run.status());
        Ok(run)
    }

    pub async fn mode(&self) -> Result<PlanMode, Fault> {
        Ok(match self.read().await? {
            run if run.is("is-destroy") => PlanMode::Destroy,
            run if run.is("refresh-only") => PlanMode::RefreshOnly,
            _ => PlanMode::Normal,
        })
    }

    /// The plan for [`Console::plan`], or with `is_whole` as `show -json` prints it.
    pub async fn plan_json(&self, is_whole: bool) -> Result<Bytes, Fault> {
        let (api, run) = (&self.runner.hosted.api, self.read().await?);
        let form = if is_whole { "json-output" } else { "json-output-redacted" };
        let request =
            api.request(Method::GET, &["plans", run.related("plan").unwrap_or_default(), form])?;
        Ok(api
            .fetch(request.header("accept", "application/json").limit(MAX_STATE_BYTES))
            .await?
            .body)
    }
}

/// Waits between looks at the server: briefly at first, and longer while nothing happens.
#[derive(Default)]
struct Pace(u32);

impl Pace {
    async fn wait(&mut self) {
        let pace = Retry {
            retries: 0,
            min_wait: Duration::from_millis(50),
            max_wait: Duration::from_secs(2),
        };
        tokio::time::sleep(pace.backoff(self.0)).await;
        self.0 += 1;
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        Self::error(
            "The remote operation failed",
            format!("{}.", fault.to_string().trim_end_matches('.')),
        )
    }
}
