//! A fake of HCP Terraform's API, for the `remote` backend and the `cloud` block.
//!
//! It has one organization, `acme`, and refuses what the real service documents as refused.

mod runs;
mod worker;
mod workspaces;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

pub use self::runs::{Policy, Run};
pub use self::workspaces::Workspace;
use crate::http::{Received, Reply, Server};

pub const TOKEN: &str = "t0ken-of-the-fake";

/// Small, so that every listing has pages.
const PAGE: usize = 2;

pub struct Hosted {
    pub server: Server,
    organization: Arc<Mutex<Organization>>,
}

/// Everything that the service knows. Tests read it, and change it to set the scene.
#[derive(Default)]
pub struct Organization {
    pub workspaces: BTreeMap<String, Workspace>,
    pub projects: Vec<String>,
    pub runs: Vec<Run>,
    /// Whether new workspaces run on the server.
    pub runs_remotely: bool,
    /// Whether logs are JSON events.
    pub has_structured_logs: bool,
    /// Whether runs get a cost estimate, a run task and a policy check with this result.
    pub policy: Option<Policy>,
    /// Whether an apply can end before anybody has looked at its log.
    pub is_hasty: bool,
    /// The token may read outputs, but not states.
    pub hides_states: bool,
    /// The next request whose path ends so takes effect, but gets no answer.
    pub unanswered: Vec<&'static str>,
    uploads: Vec<runs::Upload>,
    /// The program that carries out runs.
    worker: PathBuf,
    origin: String,
}

impl Hosted {
    pub fn start(worker: &Path) -> Self {
        let organization = Organization { worker: worker.to_owned(), ..Organization::default() };
        let organization = Arc::new(Mutex::new(organization));
        let shared = organization.clone();
        let server = Server::start_tls(move |request| shared.lock().serve(request));
        let hosted = Self { server, organization };
        hosted.organization().origin = hosted.server.url("");
        hosted
    }

    pub fn organization(&self) -> MutexGuard<'_, Organization> {
        self.organization.lock()
    }
}

impl Organization {
    fn serve(&mut self, request: &Received) -> Reply {
        let path: Vec<_> = request.path().split('/').skip(1).collect();
        let is_signed_in = request.header("authorization") == Some(&format!("Bearer {TOKEN}"));
        let reply = match &path[..] {
            [".well-known", "terraform.json"] => {
                let services = ["tfe.v2", "tfe.v2.1", "tfe.v2.2", "state.v2"];
                Some(Reply::json(
                    200,
                    &services.map(|name| (name, "/api/v2/")).into_iter().collect(),
                ))
            }
            ["object", rest @ ..] => self
                .serve_state_object(request, rest)
                .or_else(|| self.serve_run_object(request, rest)),
            _ if !is_signed_in => Some(refusal(401, "unauthorized")),
            ["api", "v2", "ping"] => Some(Reply::status(204)),
            ["api", "v2", rest @ ..] => {
                self.serve_workspaces(request, rest).or_else(|| self.serve_runs(request, rest))
            }
            _ => None,
        };
        if let Some(index) = self.unanswered.iter().position(|end| request.path().ends_with(end)) {
            self.unanswered.remove(index);
            return Reply::hang_up();
        }
        let reply = reply.unwrap_or_else(|| refusal(404, "not found"));
        reply.header("TFP-API-Version", "2.6").header("TFP-AppName", "HCP Terraform")
    }
}

fn object(kind: &str, id: &str, attributes: Value) -> Value {
    json!({ "type": kind, "id": id, "attributes": attributes, "relationships": {} })
}

fn link(kind: &str, id: &str) -> Value {
    json!({ "data": { "type": kind, "id": id } })
}

fn document(status: u16, body: &Value) -> Reply {
    Reply::new(status, body.to_string()).header("content-type", "application/vnd.api+json")
}

fn one(data: Value) -> Reply {
    document(200, &json!({ "data": data }))
}

fn page(request: &Received, all: Vec<Value>) -> Reply {
    let number = request.query("page[number]").and_then(|text| text.parse().ok()).unwrap_or(1usize);
    let total = all.len().div_ceil(PAGE).max(1);
    let pagination = json!({
        "current-page": number, "total-pages": total, "total-count": all.len(),
        "next-page": (number < total).then_some(number + 1),
    });
    let data = all.chunks(PAGE).nth(number - 1).unwrap_or_default();
    document(200, &json!({ "data": data, "meta": { "pagination": pagination } }))
}

fn refusal(status: u16, title: &str) -> Reply {
    document(status, &json!({ "errors": [{ "status": status.to_string(), "title": title }] }))
}

fn text(json: &Value) -> String {
    json.as_str().unwrap_or_default().to_owned()
}

fn items(json: &Value) -> impl Iterator<Item = &Value> {
    json.as_array().into_iter().flatten()
}
