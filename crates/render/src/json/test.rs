//! The events of `test -json`.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;
use terrane_config::suite::Suite;
use terrane_config::{Config, Schemas};
use terrane_diag::{Diagnostic, Sources};
use terrane_plan::report::{Evidence, Finding, Leftovers, RunStage, Status, Tally};
use terrane_syntax::Dialect;
use terrane_value::{Marks, Type, Value};

use super::diagnostic::Entry;
use super::stream::{diagnostic_line, line};
use super::value::{Known, Quality, Shadow};
use crate::excerpt::Excerpts;
use crate::human::test::{leftovers_prose, tally_parts, verdict};

/// Writes the events about a suite, one of its files, or one run of that.
#[derive(Clone, Copy, Serialize)]
pub struct TestEvents<'a> {
    #[serde(skip)]
    pub dialect: Dialect,
    #[serde(rename = "@testfile", skip_serializing_if = "Option::is_none")]
    pub file: Option<&'a str>,
    #[serde(rename = "@testrun", skip_serializing_if = "Option::is_none")]
    pub run: Option<&'a str>,
}

#[derive(Serialize)]
struct About<'a, B> {
    #[serde(flatten)]
    subject: TestEvents<'a>,
    #[serde(flatten)]
    body: BTreeMap<&'static str, B>,
}

/// The members of a document, with their numbers as they were written.
type Members = BTreeMap<String, Box<RawValue>>;

impl TestEvents<'_> {
    fn event(
        self,
        level: &'static str,
        kind: &'static str,
        message: &str,
        body: impl Serialize,
    ) -> String {
        line(
            self.dialect,
            level,
            kind,
            message,
            About { subject: self, body: [(kind, body)].into() },
        )
    }

    pub fn suite(self, suite: &Suite) -> String {
        let files = suite.files.iter().map(|file| {
            let runs: Vec<_> = file.runs.iter().map(|run| &run.name).collect();
            (&file.name, (!runs.is_empty()).then_some(runs))
        });
        let counted =
            |count: usize, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let runs = suite.files.iter().map(|file| file.runs.len()).sum();
        let message = format!(
            "Found {} and {}",
            counted(suite.files.len(), "file"),
            counted(runs, "run block")
        );
        self.event("info", "test_abstract", &message, BTreeMap::from_iter(files))
    }

    fn progress(self, word: &str, mut body: serde_json::Value) -> String {
        let file = self.file.unwrap_or_default();
        body["path"] = file.into();
        let Some(run) = self.run else {
            return self.event("info", "test_file", &format!("{file}... {word}"), body);
        };
        body["run"] = run.into();
        self.event("info", "test_run", &format!("  \"{run}\"... {word}"), body)
    }

    /// Of the run if there is one, and otherwise of the file.
    pub fn stage(self, stage: RunStage) -> String {
        let (word, name, elapsed) = match stage {
            RunStage::Starting => ("in progress", "starting", 0),
            RunStage::Running(elapsed) => ("in progress", "running", elapsed.as_millis() as u64),
            RunStage::CleaningUp => ("tearing down", "teardown", 0),
        };
        let mut body = json!({ "progress": name });
        if self.run.is_some() {
            body["elapsed"] = elapsed.into();
        }
        self.progress(word, body)
    }

    pub fn status(self, status: Status) -> String {
        let mut body = json!({ "status": name_of(status) });
        if self.dialect == Dialect::Terraform {
            body["progress"] = "complete".into();
        }
        self.progress(verdict(status), body)
    }

    pub fn findings(self, findings: &[Finding], sources: &Sources) -> String {
        let mut excerpts = Excerpts::new(sources);
        let one = |Finding { diagnostic, sides }: &Finding| {
            let mut entry = json!(Entry::new(diagnostic, &mut excerpts));
            match (sides, self.dialect) {
                (Some(sides), Dialect::Terraform) if entry["snippet"].is_object() => {
                    entry["snippet"]["test_assertion_expr"] = comparison(sides);
                }
                (Some(sides), Dialect::OpenTofu) => entry["difference"] = difference(sides),
                _ => {}
            }
            diagnostic_line(
                self.dialect,
                diagnostic,
                About { subject: self, body: [("diagnostic", entry)].into() },
            )
        };
        findings.iter().map(one).collect()
    }

    /// For `-verbose`. OpenTofu gives the documents of `show -json`; Terraform, parts of them with the schemas.
    pub fn evidence(
        self,
        evidence: Evidence,
        config: &Config,
        schemas: &Schemas,
    ) -> Result<String, Diagnostic> {
        const OF_PLAN: [&str; 4] =
            ["output_changes", "resource_changes", "resource_drift", "relevant_attributes"];
        let members = |text: &str| serde_json::from_str::<Members>(text).unwrap_or_default();
        let (kind, noun, document) = match evidence {
            Evidence::Plan(plan) => ("test_plan", "plan", super::plan(plan, config, schemas)?),
            Evidence::State(state) => {
                ("test_state", "state", super::state(state, schemas, self.dialect)?)
            }
        };
        let mut body = members(&document);
        if self.dialect == Dialect::Terraform {
            let mut schemas = members(&super::provider_schemas(schemas, self.dialect));
            let versions = [
                (noun, body.remove("format_version")),
                ("provider", schemas.remove("format_version")),
            ];
            match evidence {
                Evidence::Plan(_) => body.retain(|name, _| OF_PLAN.contains(&name.as_str())),
                Evidence::State(_) => {
                    body = body.get("values").map(|it| members(it.get())).unwrap_or_default()
                }
            }
            body.extend(
                versions
                    .into_iter()
                    .filter_map(|(noun, it)| Some((format!("{noun}_format_version"), it?))),
            );
            body.append(&mut schemas);
        }
        Ok(self.event("info", kind, &format!("-verbose flag enabled, printing {noun}"), body))
    }

    pub fn leftovers(self, left: &Leftovers) -> String {
        let Some(prose) = leftovers_prose(self.file.unwrap_or_default(), left) else {
            return String::new();
        };
        let objects = left.objects.iter().map(|(addr, deposed)| {
            let key = deposed.map(|key| ("deposed_key", key.to_string()));
            BTreeMap::from_iter([("instance", addr.to_string())].into_iter().chain(key))
        });
        self.event(
            "error",
            "test_cleanup",
            &prose.join(". "),
            json!({ "failed_resources": Vec::from_iter(objects) }),
        )
    }

    pub fn tally(self, tally: Tally) -> String {
        let (Tally { status, passed, failed, errored, skipped }, (word, counts)) =
            (tally, tally_parts(tally));
        let body = json!({
            "status": name_of(status), "passed": passed, "failed": failed, "errored": errored, "skipped": skipped,
        });
        self.event("info", "test_summary", &format!("{word}{counts}"), body)
    }
}

fn name_of(status: Status) -> &'static str {
    if status == Status::Error { "error" } else { verdict(status) }
}

/// Tuples and objects take the place of collections, so that any part can have the stand-in's type.
fn veiled(value: &Value, stand_in: &Value) -> Value {
    let children = || value.children().iter().map(|child| veiled(child, stand_in));
    match (value.as_seq(), value.as_fields()) {
        _ if value.marks().contains(Marks::SENSITIVE) => stand_in.clone(),
        (Some(_), _) => Value::tuple(children().collect()),
        (_, Some(fields)) => Value::object(fields.keys().iter().cloned().zip(children())),
        _ => value.clone(),
    }
}

fn comparison([left, right]: &[Value; 2]) -> serde_json::Value {
    let text = |side| {
        super::indented(&Known(veiled(side, &Value::string("(sensitive value)"))))
            .trim_end()
            .to_owned()
    };
    let warning =
        if left.ty() == right.ty() { "" } else { "LHS and RHS values are of different types" };
    json!({ "lhs": text(left), "rhs": text(right), "warning": warning, "show_verbose": false })
}

fn difference([left, right]: &[Value; 2]) -> serde_json::Value {
    let shown = |side| Known(veiled(side, &Value::null(Type::Dynamic)));
    json!({
        "before": shown(left),
        "after": shown(right),
        "after_unknown": false,
        "before_sensitive": Shadow(left.clone(), Quality::Sensitive),
        "after_sensitive": Shadow(right.clone(), Quality::Sensitive),
    })
}
