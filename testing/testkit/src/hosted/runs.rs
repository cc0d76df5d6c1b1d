//! Runs. Each look at one moves it a step on, so that clients meet every status.

use serde_json::{Value, json};

use super::worker::Worker;
use super::{Organization, document, link, object, one, page, refusal, text};
use crate::Result;
use crate::http::{Received, Reply};

/// The most of a log that one request gets, so that lines and characters are cut.
const LOG_PIECE: usize = 301;

#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    Passes,
    FailsSoftly,
    FailsHard,
}

pub(super) struct Upload {
    is_speculative: bool,
    archive: Option<Vec<u8>>,
}

/// Its ID is `run-INDEX`, and so are those of its parts.
pub struct Run {
    pub status: &'static str,
    /// The attributes that it was created with.
    pub options: Value,
    /// The files of its upload.
    pub files: Vec<String>,
    workspace: String,
    is_speculative: bool,
    has_changes: bool,
    policy: Option<Policy>,
    is_overridden: bool,
    is_apply_watched: bool,
    /// The log and the success of the plan, and then of the apply.
    steps: Vec<(String, bool)>,
    worker: Worker,
}

impl Run {
    fn is_confirmable(&self) -> bool {
        matches!(self.status, "planned" | "planned_and_saved")
    }

    fn after_checks(&self) -> &'static str {
        match self.policy {
            Some(Policy::FailsHard) => "errored",
            Some(Policy::FailsSoftly) if self.is_speculative => "policy_soft_failed",
            Some(Policy::FailsSoftly) if !self.is_overridden => "policy_override",
            _ if self.is_speculative || !self.has_changes => "planned_and_finished",
            _ if self.options["save-plan"] == true => "planned_and_saved",
            _ if self.options["auto-apply"] == true => "confirmed",
            _ => "planned",
        }
    }

    fn object(&self, id: &str) -> Value {
        let mut attributes = self.options.clone();
        attributes["status"] = self.status.into();
        attributes["has-changes"] = self.has_changes.into();
        attributes["variables"] = json!([]);
        attributes["permissions"] = json!({ "can-apply": true });
        attributes["actions"] = json!({
            "is-confirmable": self.is_confirmable(),
            "is-discardable": self.is_confirmable() || self.status == "policy_override",
            "is-cancelable": matches!(self.status, "pending" | "planning" | "applying"),
        });
        let mut data = object("runs", id, attributes);
        let related = &mut data["relationships"];
        related["workspace"] = link("workspaces", &format!("ws-{}", self.workspace));
        (related["plan"], related["apply"]) = (link("plans", id), link("applies", id));
        if self.policy.is_some() {
            related["cost-estimate"] = link("cost-estimates", id);
            for kind in ["policy-checks", "task-stages"] {
                related[kind] = json!({ "data": [{ "type": kind, "id": id }] });
            }
        }
        data
    }

    /// The plan, the apply, or one of the checks.
    fn part(&self, kind: &str, id: &str, origin: &str) -> Option<Value> {
        let step = |index: usize, running| {
            let status = match self.steps.get(index) {
                Some(_) if self.status == running => "running",
                Some((_, true)) => "finished",
                Some((_, false)) => "errored",
                None if self.status == "canceled" => "canceled",
                None => "pending",
            };
            let log = format!("{origin}/object/log/{id}/{index}");
            json!({ "status": status, "has-changes": self.has_changes, "log-read-url": log })
        };
        let attributes = match kind {
            "plans" => step(0, "planning"),
            "applies" => step(1, "applying"),
            "cost-estimates" => json!({
                "status": "finished", "matched-resources-count": 1, "resources-count": 2,
                "proposed-monthly-cost": "10.50", "delta-monthly-cost": "-2.25",
            }),
            "policy-checks" => json!({
                "scope": "organization",
                "actions": { "is-overridable": true },
                "permissions": { "can-override": true },
                "status": match self.policy? {
                    _ if self.is_overridden => "overridden",
                    Policy::Passes => "passed",
                    Policy::FailsSoftly => "soft_failed",
                    Policy::FailsHard => "hard_failed",
                },
            }),
            "task-stages" => json!({ "stage": "post_plan", "status": "passed" }),
            "task-results" => json!({
                "task-name": "scanner", "status": "passed", "message": "Nothing was found",
                "workspace-task-enforcement-level": "advisory",
            }),
            _ => return None,
        };
        let mut data = object(kind, id, attributes);
        if kind == "task-stages" {
            data["relationships"]["task-results"] =
                json!({ "data": [{ "type": "task-results", "id": id }] });
        }
        Some(data)
    }
}

fn index(id: &str) -> Option<usize> {
    id.split_once('-')?.1.parse().ok()
}

impl Organization {
    fn advance(&mut self, index: usize) -> Result<()> {
        let run = self.runs.get_mut(index).ok_or("no such run")?;
        let workspace = self.workspaces.get_mut(&run.workspace).ok_or("no such workspace")?;
        let has_succeeded = run.steps.last().is_some_and(|step| step.1);
        run.status = match run.status {
            "pending" if workspace.lock.is_none() || run.is_speculative => {
                let finished = run.worker.plan(&run.options)?;
                run.has_changes = finished.status == Some(2);
                run.steps.push((finished.stdout, finished.status != Some(1)));
                "planning"
            }
            "planning" if has_succeeded => run.after_checks(),
            "confirmed" => {
                let finished = run.worker.apply(workspace)?;
                // The service's agent starts a log with three lines of its own.
                run.steps.push((
                    format!("Agent\non linux_amd64\nStarting...\n{}", finished.stdout),
                    finished.status == Some(0),
                ));
                "applying"
            }
            "applying" if !run.is_apply_watched => "applying",
            "applying" if has_succeeded => "applied",
            "planning" | "applying" => "errored",
            status => status,
        };
        Ok(())
    }

    fn create_run(&mut self, data: &Value) -> Option<Reply> {
        let related = |name: &str| text(&data["relationships"][name]["data"]["id"]);
        let upload = self.uploads.get(index(&related("configuration-version"))?)?;
        let (archive, workspace) =
            (upload.archive.as_deref()?, related("workspace").strip_prefix("ws-")?.to_owned());
        let worker = Worker::new(
            &self.worker,
            archive,
            self.workspaces.get(&workspace)?,
            self.has_structured_logs,
        );
        let mut listing = tar::Archive::new(flate2::read::GzDecoder::new(archive));
        let files =
            listing.entries().ok()?.flatten().filter(|entry| !entry.header().entry_type().is_dir());
        let run = Run {
            status: "pending",
            options: data["attributes"].clone(),
            files: files
                .map(|entry| String::from_utf8_lossy(&entry.path_bytes()).into_owned())
                .collect(),
            workspace,
            is_speculative: upload.is_speculative,
            has_changes: false,
            policy: self.policy,
            is_overridden: false,
            is_apply_watched: self.is_hasty,
            steps: Vec::new(),
            worker: match worker {
                Ok(worker) => worker,
                Err(error) => return Some(refusal(422, &error.to_string())),
            },
        };
        let reply = one(run.object(&format!("run-{}", self.runs.len())));
        self.runs.push(run);
        Some(reply)
    }

    fn configuration_version(&self, id: &str) -> Option<Reply> {
        let status =
            if self.uploads.get(index(id)?)?.archive.is_some() { "uploaded" } else { "pending" };
        let url = format!("{}/object/upload/{id}", self.origin);
        Some(one(object(
            "configuration-versions",
            id,
            json!({ "status": status, "upload-url": url }),
        )))
    }

    pub(super) fn serve_run_object(&mut self, request: &Received, path: &[&str]) -> Option<Reply> {
        match path {
            ["upload", id] => {
                self.uploads.get_mut(index(id)?)?.archive = Some(request.body.clone());
                Some(Reply::ok(""))
            }
            ["log", id, step] => {
                self.runs.get_mut(index(id)?)?.is_apply_watched |= *step == "1";
                self.advance(index(id)?).ok()?;
                let step = self.runs[index(id)?].steps.get(step.parse::<usize>().ok()?);
                let log = step.map(|step| format!("\x02{}\x03", step.0)).unwrap_or_default();
                let rest = log.as_bytes().get(request.query("offset")?.parse().ok()?..)?;
                Some(Reply::ok(&rest[..rest.len().min(LOG_PIECE)]))
            }
            _ => None,
        }
    }

    pub(super) fn serve_runs(&mut self, request: &Received, path: &[&str]) -> Option<Reply> {
        let data = &request.json()["data"];
        match (request.method.as_str(), path) {
            ("POST", ["workspaces", _, "configuration-versions"]) => {
                self.uploads.push(Upload {
                    is_speculative: data["attributes"]["speculative"] == true,
                    archive: None,
                });
                self.configuration_version(&format!("cv-{}", self.uploads.len() - 1))
            }
            ("GET", ["configuration-versions", id]) => self.configuration_version(id),
            ("POST", ["runs"]) => self.create_run(data),
            (
                "GET",
                ["runs", _, "run-events"]
                | ["workspaces", _, "runs"]
                | ["organizations", _, "runs", "queue"],
            ) => Some(page(request, Vec::new())),
            ("POST", [_, id, "actions", action]) => {
                let run = self.runs.get_mut(index(id)?)?;
                let actions = run.object(id)["attributes"]["actions"].take();
                run.status = match *action {
                    "apply" if run.is_confirmable() => "confirmed",
                    "discard" if actions["is-discardable"] == true => "discarded",
                    "cancel" if actions["is-cancelable"] == true => "canceled",
                    "override" if run.status == "policy_override" => {
                        run.is_overridden = true;
                        run.status = run.after_checks();
                        return run.part("policy-checks", id, &self.origin).map(one);
                    }
                    _ => return Some(refusal(409, "transition not allowed")),
                };
                Some(Reply::status(202))
            }
            ("GET", ["policy-checks", _, "output"]) => {
                Some(Reply::ok("Sentinel Result: see the status\n"))
            }
            ("GET", ["plans", id, form]) => {
                let worker = &self.runs.get(index(id)?)?.worker;
                let plan = if *form == "json-output" {
                    worker.plan_json()
                } else {
                    worker.plan_with_schemas()
                };
                Some(Reply::json(200, &plan.ok()?))
            }
            ("GET", [kind, id]) => {
                self.advance(index(id)?).ok()?;
                let run = &self.runs[index(id)?];
                let data = if *kind == "runs" {
                    run.object(id)
                } else {
                    run.part(kind, id, &self.origin)?
                };
                let included = request.query("include").unwrap_or_default();
                let included = included.split(',').filter_map(|name| match name {
                    "workspace" => self.workspace_object(&run.workspace),
                    "plan" => run.part("plans", id, &self.origin),
                    _ => run.part(&name.replace('_', "-"), id, &self.origin),
                });
                Some(document(
                    200,
                    &json!({ "data": data, "included": included.collect::<Vec<_>>() }),
                ))
            }
            _ => None,
        }
    }
}
