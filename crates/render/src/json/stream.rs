//! The `-json` output of plan, apply and destroy: one message on each line.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Serialize;
use terrane_addr::ResourceInstance;
use terrane_diag::{Diagnostic, Sources};
use terrane_plan::{Action, Activity, Change, Event, Importing, Plan, Reason, Stage, Totals};
use terrane_state::OutputValue;
use terrane_syntax::Dialect;
use terrane_value::{Str, Value};

use super::actions;
use super::diagnostic::Entry;
use super::state::Output;
use super::value::{self, Known};
use crate::excerpt::{Excerpts, in_source_order};
use crate::progress::{Elapsed, InFlight, Label, Task};
use crate::{Completed, summary};

#[derive(Debug)]
pub struct Stream {
    pub(super) dialect: Dialect,
    in_flight: InFlight,
}

impl Stream {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, in_flight: InFlight::default() }
    }

    /// The first line of every stream.
    pub fn version(&self) -> String {
        let (tool, ui) = match self.dialect {
            Dialect::Terraform => ("terraform", "1.3"),
            Dialect::OpenTofu => ("tofu", "1.2"),
        };
        let message = format!("Terrane {}", env!("CARGO_PKG_VERSION"));
        let body = Body::Fields(BTreeMap::from([(tool, self.dialect.version()), ("ui", ui)]));
        info(self.dialect, "version", &message, body)
    }

    pub fn log(&self, message: &str) -> String {
        info(self.dialect, "log", message, Body::Fields(BTreeMap::new()))
    }

    pub fn diagnostics(&self, diagnostics: &[Diagnostic], sources: &Sources) -> String {
        let mut excerpts = Excerpts::new(sources);
        let one = |diagnostic: &Diagnostic| {
            diagnostic_line(
                self.dialect,
                diagnostic,
                Body::Diagnostic(Entry::new(diagnostic, &mut excerpts)),
            )
        };
        in_source_order(diagnostics, sources).into_iter().map(one).collect()
    }

    /// Drift, planned changes, their summary, and what will happen to the outputs.
    pub fn plan(&self, plan: &Plan) -> String {
        let mut out = String::new();
        for change in plan.drift.iter().filter(|change| change.is_effective()) {
            let body = PlannedChange::new(change);
            let message = format!("{}: Drift detected ({})", change.addr, body.action);
            out += &info(self.dialect, "resource_drift", &message, Body::Change(body));
        }
        out += &self.planned_changes(plan);
        out.extend(plan.invocations.iter().map(|it| actions::planned(self.dialect, it)));
        let message = format!("Plan: {}", summary::planned(plan.totals(), self.dialect));
        out += &self.summary("plan", &message, plan.totals());
        if !plan.outputs.is_empty() {
            let outputs = plan.outputs.iter().map(|(name, change)| {
                let sensitive = super::plan::is_sensitive(change);
                (name.as_str(), PlannedOutput { sensitive, action: action(change.action) })
            });
            let message = format!("Outputs: {}", plan.outputs.len());
            out +=
                &info(self.dialect, "outputs", &message, Body::PlannedOutputs(outputs.collect()));
        }
        out
    }

    /// The `planned_change` lines alone, with which applying a saved plan begins.
    pub fn planned_changes(&self, plan: &Plan) -> String {
        let one = |change: &Change| {
            let body = PlannedChange::new(change);
            let message = format!("{}: Plan to {}", change.addr, body.action);
            info(self.dialect, "planned_change", &message, Body::Change(body))
        };
        plan.changes.iter().filter(|change| change.is_effective()).map(one).collect()
    }

    pub fn completed(&self, command: Completed, totals: Totals) -> String {
        let operation = if command == Completed::Destroy { "destroy" } else { "apply" };
        self.summary(operation, &summary::completed(command, totals, self.dialect), totals)
    }

    fn summary(&self, operation: &'static str, message: &str, totals: Totals) -> String {
        let is_terraform = self.dialect == Dialect::Terraform;
        let counts = Counts {
            add: totals.added,
            change: totals.changed,
            import: totals.imported,
            remove: totals.destroyed,
            action_invocation: is_terraform.then_some(totals.invoked),
            forget: (!is_terraform).then_some(totals.forgotten),
            operation,
        };
        info(self.dialect, "change_summary", message, Body::Changes(counts))
    }

    /// The outputs after an apply, without the values of the sensitive ones.
    pub fn outputs(&self, outputs: &BTreeMap<Str, OutputValue>) -> String {
        let mut shown = Output::all(outputs);
        for (entry, output) in shown.values_mut().zip(outputs.values()) {
            entry.value.take_if(|_| output.sensitive);
        }
        info(self.dialect, "outputs", &format!("Outputs: {}", outputs.len()), Body::Outputs(shown))
    }

    /// The line for an event, if it has one.
    pub fn event(&mut self, event: &Event) -> String {
        self.in_flight.observe(event);
        let mut hook = Hook::new(event.addr);
        let news = match (event.activity, Task::of(event.activity)) {
            (Activity::Invoke { trigger, failure }, _) => {
                return actions::progress(self.dialect, event, trigger, failure);
            }
            (Activity::Refresh, _) => refresh_news(event, &mut hook),
            (Activity::Provision { provisioner }, _) => {
                provision_news(provisioner, event.stage, &mut hook)
            }
            (_, task) => task.and_then(|task| task_news(task, event, self.dialect, &mut hook)),
        };
        let Some((kind, news)) = news else { return String::new() };
        info(self.dialect, kind, &format!("{}: {news}", event.addr), Body::Hook(hook))
    }

    /// A line for each task that has run another ten seconds. Call it about once a second.
    pub fn tick(&mut self, now: Instant) -> String {
        let dialect = self.dialect;
        let lines = self.in_flight.due(now).map(|due| {
            let hook =
                Hook { action: Some(verb(due.task)), ..Hook::new(due.name.0).after(due.elapsed) };
            let doing = due.task.doing().to_lowercase();
            let message =
                format!("{}: Still {doing}... [{} elapsed]", due.name.0, Elapsed(due.elapsed));
            let kind =
                if due.task.is_ephemeral() { "ephemeral_op_progress" } else { "apply_progress" };
            info(dialect, kind, &message, Body::Hook(hook))
        });
        lines.collect()
    }
}

/// A message's type, and its prose.
type News = Option<(&'static str, String)>;

fn refresh_news(event: &Event, hook: &mut Hook) -> News {
    let label = hook.label(Label::of(event));
    match event.stage {
        Stage::Started => Some(("refresh_start", format!("Refreshing state...{label}"))),
        Stage::Finished(_) => Some(("refresh_complete", format!("Refresh complete{label}"))),
        Stage::Output(_) | Stage::Failed(_) => None,
    }
}

fn provision_news<'a>(provisioner: &'a str, stage: Stage<'a>, hook: &mut Hook<'a>) -> News {
    hook.provisioner = Some(provisioner);
    Some(match stage {
        Stage::Started => ("provision_start", format!("Provisioning with '{provisioner}'...")),
        Stage::Output(line) => {
            hook.output = Some(line.trim_end()).filter(|line| !line.is_empty());
            ("provision_progress", format!("({provisioner}): {}", hook.output?))
        }
        Stage::Finished(_) => {
            ("provision_complete", format!("({provisioner}) Provisioning complete"))
        }
        Stage::Failed(_) => ("provision_errored", format!("({provisioner}) Provisioning errored")),
    })
}

fn task_news(task: Task, event: &Event, dialect: Dialect, hook: &mut Hook) -> News {
    let [started, finished, failed] = match (task.is_ephemeral(), dialect) {
        (false, _) => ["apply_start", "apply_complete", "apply_errored"],
        (true, Dialect::Terraform) => {
            ["ephemeral_op_start", "ephemeral_op_complete", "ephemeral_op_errored"]
        }
        (true, Dialect::OpenTofu) => {
            ["ephemeral_action_started", "ephemeral_action_complete", "ephemeral_action_errored"]
        }
    };
    let (doing, noun) = if task == Task::Read {
        ("Refreshing", "Refresh")
    } else {
        (task.doing(), task.noun(dialect))
    };
    hook.action = Some(verb(task));
    if let Stage::Finished(took) | Stage::Failed(took) = event.stage {
        hook.elapsed_seconds = Some(took.as_secs());
    }
    Some(match event.stage {
        Stage::Started => (started, format!("{doing}...{}", hook.label(Label::of(event)))),
        Stage::Finished(took) => {
            let label = hook.label(Label::of(event));
            (finished, format!("{noun} complete after {}{label}", Elapsed(took)))
        }
        Stage::Failed(took) => (failed, format!("{noun} errored after {}", Elapsed(took))),
        Stage::Output(_) => return None,
    })
}

fn verb(task: Task) -> &'static str {
    match task {
        Task::Read => "read",
        Task::Create => "create",
        Task::Update => "update",
        Task::Delete => "delete",
        Task::Open => "open",
        Task::Renew => "renew",
        Task::Close => "close",
    }
}

fn action(action: Action) -> &'static str {
    match action {
        Action::NoOp => "noop",
        Action::Create => "create",
        Action::Read => "read",
        Action::Update => "update",
        Action::DeleteThenCreate | Action::CreateThenDelete => "replace",
        Action::Delete => "delete",
        Action::Forget => "remove",
    }
}

pub(super) fn info(
    dialect: Dialect,
    kind: &'static str,
    message: &str,
    body: impl Serialize,
) -> String {
    line(dialect, "info", kind, message, body)
}

pub(super) fn diagnostic_line(
    dialect: Dialect,
    diagnostic: &Diagnostic,
    body: impl Serialize,
) -> String {
    let (level, title) =
        if diagnostic.is_error() { ("error", "Error") } else { ("warn", "Warning") };
    line(dialect, level, "diagnostic", &format!("{title}: {}", diagnostic.summary), body)
}

pub(super) fn line(
    dialect: Dialect,
    level: &'static str,
    kind: &'static str,
    message: &str,
    body: impl Serialize,
) -> String {
    let module = if dialect == Dialect::Terraform { "terraform.ui" } else { "tofu.ui" };
    let timestamp = format!("{:.6}", Timestamp::now());
    super::compact(&Message { level, message, module, timestamp, body, kind })
}

#[derive(Serialize)]
struct Message<'a, B> {
    #[serde(rename = "@level")]
    level: &'static str,
    #[serde(rename = "@message")]
    message: &'a str,
    #[serde(rename = "@module")]
    module: &'static str,
    #[serde(rename = "@timestamp")]
    timestamp: String,
    #[serde(flatten)]
    body: B,
    #[serde(rename = "type")]
    kind: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Body<'a> {
    Diagnostic(Entry<'a>),
    Change(PlannedChange<'a>),
    Changes(Counts),
    Hook(Hook<'a>),
    Outputs(BTreeMap<&'a str, Output<'a>>),
    #[serde(rename = "outputs")]
    PlannedOutputs(BTreeMap<&'a str, PlannedOutput>),
    #[serde(untagged)]
    Fields(BTreeMap<&'static str, &'static str>),
}

#[derive(Serialize)]
struct Counts {
    add: usize,
    change: usize,
    import: usize,
    remove: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    action_invocation: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    forget: Option<usize>,
    operation: &'static str,
}

#[derive(Serialize)]
struct PlannedOutput {
    sensitive: bool,
    action: &'static str,
}

#[derive(Serialize)]
pub(super) struct Address<'a> {
    addr: String,
    module: String,
    resource: String,
    implied_provider: &'a str,
    resource_type: &'a str,
    resource_name: &'a str,
    resource_key: Option<Known<Value>>,
}

impl<'a> Address<'a> {
    pub fn new(addr: &'a ResourceInstance) -> Self {
        let type_name = addr.resource.type_name.as_str();
        Self {
            addr: addr.to_string(),
            module: addr.module.to_string(),
            resource: format!("{}{}", addr.resource, addr.key),
            implied_provider: type_name.split('_').next().unwrap_or(type_name),
            resource_type: type_name,
            resource_name: &addr.resource.name,
            resource_key: value::key(&addr.key),
        }
    }
}

#[derive(Serialize)]
struct PlannedChange<'a> {
    resource: Address<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_resource: Option<Address<'a>>,
    action: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    importing: Option<Import<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    generated_config: Option<&'a str>,
}

#[derive(Serialize)]
struct Import<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
}

impl<'a> PlannedChange<'a> {
    fn new(change: &'a Change) -> Self {
        Self {
            resource: Address::new(&change.addr),
            previous_resource: change.moved_from.as_ref().map(Address::new),
            action: match change.action {
                Action::NoOp if change.moved_from.is_some() => "move",
                Action::NoOp => "import",
                other => action(other),
            },
            reason: change.reason.map(|reason| match reason {
                Reason::ReplaceBecauseTainted => "tainted",
                Reason::ReplaceBecauseCannotUpdate => "cannot_update",
                Reason::ReplaceByRequest => "requested",
                Reason::ReplaceByTriggers => "replace_triggered_by",
                other => super::plan::reason(other),
            }),
            importing: change.importing.as_ref().map(|importing| match importing {
                Importing::Id(id) => Import { id: Some(id) },
                Importing::Identity(_) => Import { id: None },
            }),
            generated_config: change.generated_config.as_deref(),
        }
    }
}

#[derive(Serialize)]
struct Hook<'a> {
    resource: Address<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provisioner: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id_key: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id_value: Option<Str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    elapsed_seconds: Option<u64>,
}

impl<'a> Hook<'a> {
    fn new(addr: &'a ResourceInstance) -> Self {
        let resource = Address::new(addr);
        Self {
            resource,
            action: None,
            provisioner: None,
            output: None,
            id_key: None,
            id_value: None,
            elapsed_seconds: None,
        }
    }

    fn after(self, elapsed: Duration) -> Self {
        Self { elapsed_seconds: Some(elapsed.as_secs()), ..self }
    }

    /// Records the label, and returns it as prose.
    fn label(&mut self, label: Option<Label>) -> String {
        let prose = Label::suffix(label.as_ref());
        (self.id_key, self.id_value) = label.map(|label| (label.key, label.value)).unzip();
        prose
    }
}
