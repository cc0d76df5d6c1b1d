//! What a manifest's `wait` block waits for.

use regex::Regex;
use terrane_sdk::prelude::*;

use super::shape::Shape;
use crate::api::FieldPath;
use crate::typed::progress::{self, Unready};

const ANY_VALUE: &str = "*";

pub fn fields() -> Field {
    let path = check::text("a path such as status.phase", |it| FieldPath::parse(it).is_some());
    let pattern =
        check::text("* or a regular expression", |it| it == ANY_VALUE || Regex::new(it).is_ok());
    string_map("fields")
        .check(check::keys(path))
        .check(check::each(pattern))
        .doc("Paths of fields, each with a regular expression to match, or `*` for any value.")
}

pub fn table() -> Table {
    let condition = [
        string("type").doc("The condition's name, such as `Ready`."),
        string("status").doc("Its status, such as `True`."),
    ];
    Table::new([
        fields().conflicts_with("rollout").conflicts_with("condition"),
        boolean("rollout")
            .conflicts_with("condition")
            .doc("Waits until a deployment, daemon set or stateful set runs only its new pods."),
        blocks("condition", condition).doc("A condition that the object must report."),
    ])
}

pub enum Goal {
    Rollout(fn(&Json) -> progress::Progress),
    /// Types and statuses.
    Conditions(Vec<(String, String)>),
    /// With no pattern, any value will do.
    Fields(Vec<(FieldPath, Option<Regex>)>),
}

impl Goal {
    pub fn of(resource: &Value, kind: &str) -> Result<Option<Self>> {
        let fields =
            ["wait_for.fields", "wait.fields"].map(|path| resource.find(path)?.as_fields());
        Ok(Some(if let Some(fields) = fields.into_iter().flatten().next() {
            let field = |(path, pattern): (&str, &Value)| {
                let pattern = pattern.text("").filter(|pattern| *pattern != ANY_VALUE);
                Some((FieldPath::parse(path)?, pattern.map(Regex::new).transpose().ok()?))
            };
            Self::Fields(fields.iter().filter_map(|(path, it)| field((path, it))).collect())
        } else if resource.flag("wait.rollout") {
            Self::Rollout(match kind {
                "Deployment" => progress::deployment,
                "DaemonSet" => progress::daemon_set,
                "StatefulSet" => progress::stateful_set,
                _ => {
                    let reason =
                        format!("A {kind} has no rollout. Wait for a condition or for fields.");
                    return Err(Error::new(reason).at("wait.rollout"));
                }
            })
        } else if let conditions @ [_, ..] = resource.items("wait.condition") {
            let text = |block: &Value, name| block.text(name).unwrap_or_default().to_owned();
            Self::Conditions(
                conditions.iter().map(|it| (text(it, "type"), text(it, "status"))).collect(),
            )
        } else {
            return Ok(None);
        }))
    }

    pub fn judge(&self, shape: &Shape, object: &Json) -> progress::Progress {
        let unmet = match self {
            Self::Rollout(judge) => return judge(object),
            Self::Conditions(all) => all.iter().find_map(|(name, status)| {
                (!reports(object, name, status)).then(|| format!("{name} is not {status}"))
            }),
            Self::Fields(all) => all.iter().find_map(|(path, pattern)| {
                let is_met = matches(shape, object, path, pattern.as_ref());
                (!is_met).then(|| format!("{} does not match", path.0.join(".")))
            }),
        };
        unmet.map_or(Ok(()), |words| Err(Unready::Pending(words)))
    }
}

/// A condition that says it is about an earlier version of the object does not count.
fn reports(object: &Json, name: &str, status: &str) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|it| {
        let generations =
            it["observedGeneration"].as_i64().zip(object["metadata"]["generation"].as_i64());
        it["type"] == name
            && it["status"] == status
            && generations.is_none_or(|(seen, now)| seen >= now)
    })
}

fn matches(shape: &Shape, object: &Json, path: &FieldPath, pattern: Option<&Regex>) -> bool {
    let found = path.find(object).filter(|json| !json.is_null());
    let Some(pattern) = pattern else { return found.is_some() };
    // The server leaves out zeros, such as a count of unavailable replicas.
    match (found, shape.at(path).map(|shape| &shape.ty)) {
        (Some(Json::String(text)), _) => pattern.is_match(text),
        (Some(json), _) => pattern.is_match(&json.to_string()),
        (None, Some(Type::Number)) => pattern.is_match("0"),
        (None, Some(Type::Bool)) => pattern.is_match("false"),
        (None, _) => false,
    }
}
