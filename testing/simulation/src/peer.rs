//! Plays a scenario on `terraform_data` with Terraform and with terrane, and compares each run.
//!
//! Both start every run from Terraform's state, so one difference does not cause others.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value as Json, json};
use terrane_plan::PlanMode;
use terrane_state::Operation;

use crate::scenario::{Flavor, Round, Step, rounds};

const STATE: &str = "terraform.tfstate";

pub struct Programs {
    pub terraform: PathBuf,
    pub terrane: PathBuf,
}

#[derive(Debug, Default)]
pub struct Agreement {
    pub scenarios: usize,
    pub plans: usize,
    pub changes: usize,
    pub states: usize,
    pub both_refused: usize,
    /// The plans and states that differ on purpose, by reason.
    pub intended: BTreeMap<&'static str, usize>,
    /// The runs that Terraform could not do and terrane could, by Terraform's error.
    pub only_terrane: BTreeMap<String, usize>,
}

struct Outcome {
    changes: BTreeSet<String>,
    errors: BTreeSet<String>,
    state: Option<String>,
}

pub fn compare(
    steps: &[Step],
    programs: &Programs,
    agreement: &mut Agreement,
) -> Result<(), String> {
    let mut state = None;
    agreement.scenarios += 1;
    for round in rounds(steps, Flavor::BuiltIn) {
        let outcome = compare_round(&round, state.as_deref(), programs, agreement);
        state = outcome.map_err(|fault| format!("{}{fault}", round.describe(&flags(&round))))?;
    }
    Ok(())
}

/// Returns the state that Terraform leaves.
fn compare_round(
    round: &Round,
    state: Option<&str>,
    programs: &Programs,
    agreement: &mut Agreement,
) -> Result<Option<String>, String> {
    let run =
        |program| apply(program, round, state).map_err(|error| format!("{program:?}: {error}"));
    let (theirs, ours) = (run(&programs.terraform)?, run(&programs.terrane)?);
    match (theirs.refusal(), ours.refusal()) {
        (None, Some(error)) => return Err(format!("only terrane failed: {error}")),
        (Some(error), None) => {
            let kind = error.split(':').next().unwrap_or_default().to_owned();
            *agreement.only_terrane.entry(kind).or_default() += 1;
        }
        (Some(_), Some(_)) => agreement.both_refused += 1,
        (None, None) => {
            require_equal("plans", &theirs.changes, &ours.changes, round, agreement)?;
            agreement.plans += 1;
            agreement.changes += theirs.changes.len();
            // How far an apply gets after a failure is not part of the contract.
            if theirs.errors.is_empty() {
                let [mut expected, found] =
                    [&theirs, &ours].map(|it| facts(it.state.as_deref(), state));
                let all = expected.len();
                expected.retain(|fact| round.target.is_none() || !theirs.planned_to_delete(fact));
                if expected.len() < all {
                    let reason = "a targeted apply makes the deletes that it showed";
                    *agreement.intended.entry(reason).or_default() += 1;
                }
                require_equal("states", &expected, &found, round, agreement)?;
                agreement.states += 1;
            }
        }
    }
    Ok(theirs.state)
}

impl Outcome {
    /// Whether a fact is about an object that the plan deleted without a successor.
    fn planned_to_delete(&self, fact: &str) -> bool {
        let letters = |addr: &str| {
            addr.replace("terraform_data", "").replace(|c: char| !c.is_alphanumeric(), "")
        };
        let object = fact.split_once(": ").map(|(addr, _)| letters(addr));
        let deletes = self.changes.iter().filter_map(|it| it.split_once(" \"delete\" because \""));
        deletes.map(|(addr, _)| letters(addr)).any(|addr| object.as_ref() == Some(&addr))
    }

    /// An error that the scenario did not ask for.
    fn refusal(&self) -> Option<&String> {
        self.errors.iter().find(|summary| *summary != "local-exec provisioner error")
    }
}

fn require_equal(
    what: &str,
    theirs: &BTreeSet<String>,
    ours: &BTreeSet<String>,
    round: &Round,
    agreement: &mut Agreement,
) -> Result<(), String> {
    let only_theirs = theirs.difference(ours).map(|line| format!("\n  Terraform: {line}"));
    let only_ours = ours.difference(theirs).map(|line| format!("\n  terrane:   {line}"));
    let mut reasons = BTreeSet::new();
    let mut differences: Vec<_> = only_theirs.chain(only_ours).collect();
    differences.retain(|line| intended(line, round).map(|reason| reasons.insert(reason)).is_none());
    reasons.into_iter().for_each(|reason| *agreement.intended.entry(reason).or_default() += 1);
    if differences.is_empty() {
        return Ok(());
    }
    Err(format!("the {what} differ:{}", differences.concat()))
}

/// Why terrane means to differ in this line, if it does.
fn intended(line: &str, round: &Round) -> Option<&'static str> {
    let leaves_objects_alone = round.is_partial() || round.mode == PlanMode::RefreshOnly;
    if line.contains("Terraform: ") && line.contains("(deposed)") && round.target.is_some() {
        Some("a targeted apply finishes the replacements that it showed")
    } else if line.contains("terrane: ") && line.contains("depends on") {
        (leaves_objects_alone && round.model.remembers("moved {"))
            .then_some("dependencies follow a move")
    } else if let Some((_, other)) = line.split_once("depends on ") {
        // Terraform counts a module's removed resources among what its dependents depend on.
        let path = |id| {
            let names: Vec<_> =
                round.model.outwards(id).map(|at| round.model.local_name(at)).collect();
            names.into_iter().rev().collect::<Vec<_>>().join(".")
        };
        let declared = round.model.ids().any(|id| path(id) == other.trim_matches('"'));
        (!declared && other.contains("module."))
            .then_some("no dependency on what is no longer declared")
    } else if line.contains("\"delete\"") || line.contains("\"remove\"") {
        (round.mode == PlanMode::Destroy && round.model.forgets())
            .then_some("a destroy spares what a removed block forgets")
    } else {
        (round.mode == PlanMode::RefreshOnly && line.contains(" output ids"))
            .then_some("a refresh keeps an output whose objects do not all exist")
    }
}

fn apply(program: &Path, round: &Round, state: Option<&str>) -> std::io::Result<Outcome> {
    let folder = tempfile::tempdir()?;
    let failing = round.faults.iter().filter(|(_, call, _)| *call == Operation::Create);
    let mut files = round.model.files(&failing.map(|&(id, ..)| id).collect::<Vec<_>>());
    files.insert(".terraform/modules/modules.json".into(), manifest(round).to_string());
    files.extend(state.map(|state| (STATE.into(), state.into())));
    for (path, text) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder.path()))?;
        fs::write(path, text)?;
    }
    let mut command = Command::new(program);
    command.current_dir(&folder).env("CHECKPOINT_DISABLE", "1");
    let output = command.args(["apply", "-auto-approve", "-json"]).args(flags(round)).output()?;
    let state = fs::read_to_string(folder.path().join(STATE)).ok();
    let mut outcome = Outcome { changes: BTreeSet::new(), errors: BTreeSet::new(), state };
    for event in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Json>() {
        let event = event?;
        let (change, diagnostic) = (&event["change"], &event["diagnostic"]);
        if event["type"] == "planned_change" {
            let (addr, from) = (&change["resource"]["addr"], &change["previous_resource"]["addr"]);
            let line =
                format!("{addr} {} because {} from {from}", change["action"], change["reason"]);
            // A deposed object has its successor's address.
            let earlier = outcome.changes.iter().filter(|other| other.starts_with(&line)).count();
            outcome.changes.insert(format!("{line} #{earlier}"));
        } else if diagnostic["severity"] == "error" {
            outcome.errors.extend(diagnostic["summary"].as_str().map(String::from));
        }
    }
    if !output.status.success() && outcome.errors.is_empty() {
        outcome.errors.insert(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(outcome)
}

/// Terraform has no `-exclude`.
fn flags(round: &Round) -> Vec<String> {
    let mut flags = Vec::from_iter(round.target.iter().map(|addr| format!("-target={addr}")));
    flags.extend(round.replace.iter().map(|addr| format!("-replace={addr}")));
    flags.extend(round.skip_refresh.then(|| "-refresh=false".into()));
    flags.extend(match round.mode {
        PlanMode::Normal => None,
        PlanMode::Destroy => Some("-destroy".into()),
        PlanMode::RefreshOnly => Some("-refresh-only".into()),
    });
    flags
}

/// What `init` would write.
fn manifest(round: &Round) -> Json {
    let model = &round.model;
    let modules = model.ids().filter(|&id| model.is_module(id)).map(|id| {
        let mut names: Vec<_> = model.outwards(id).map(|call| model[call].name.as_str()).collect();
        names.reverse();
        let up = if names.len() == 1 { "." } else { ".." };
        json!({ "Key": names.join("."), "Source": format!("{up}/m{id}"), "Dir": format!("m{id}") })
    });
    json!({ "Modules": modules.collect::<Vec<_>>() })
}

/// A line for each field of each object and for each output, with addresses for new random IDs.
fn facts(state: Option<&str>, before: Option<&str>) -> BTreeSet<String> {
    let state: Json = serde_json::from_str(state.unwrap_or_default()).unwrap_or_default();
    let list = |json: &Json| json.as_array().cloned().unwrap_or_default();
    let fields = |json: &Json| json.as_object().cloned().unwrap_or_default();
    let mut lines = Vec::new();
    let mut new_ids = Vec::new();
    for resource in list(&state["resources"]) {
        for mut object in list(&resource["instances"]) {
            let parts =
                [&resource["module"], &resource["name"], &object["index_key"], &object["deposed"]];
            let parts = parts.iter().filter(|part| !part.is_null()).map(ToString::to_string);
            let addr = parts.collect::<Vec<_>>().join(" ").replace(['"', '\\'], "");
            let addr = if object["deposed"].is_null() { addr } else { addr + " (deposed)" };
            let dependencies = object.as_object_mut().and_then(|it| it.remove("dependencies"));
            let dependencies = list(&dependencies.unwrap_or_default());
            lines.extend(dependencies.iter().map(|other| format!("{addr}: depends on {other}")));
            let id = object["attributes"]["id"].as_str().unwrap_or_default();
            if !before.is_some_and(|before| before.contains(id)) {
                new_ids.push((id.to_owned(), format!("<{addr}>")));
            }
            lines.extend(
                fields(&object).iter().map(|(name, value)| format!("{addr}: {name} = {value}")),
            );
        }
    }
    lines.extend(
        fields(&state["outputs"]).iter().map(|(name, value)| format!("output {name} = {value}")),
    );
    let rename =
        |line| new_ids.iter().fold(line, |line: String, (id, addr)| line.replace(id, addr));
    lines.into_iter().map(rename).collect()
}
