//! The facts of a JSON document or event stream: one line for each document, in a normal form.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::facts::Facts;

const VOLATILE_FIELDS: [&str; 5] =
    ["lineage", "serial", "terraform_version", "timestamp", "@timestamp"];
const EVENT_PROSE: [&str; 3] = ["@message", "@module", "@level"];
const PROSE_EVENTS: [&str; 5] =
    ["version", "log", "apply_progress", "init_output", "provision_progress"];
/// Lists whose order the oracles leave to chance.
const UNORDERED: [&str; 4] = ["relevant_attributes", "check_results", "checks", "child_modules"];

/// `None` if the text is not a series of JSON documents.
pub(crate) fn facts(text: &str) -> Option<Facts> {
    let mut facts = Facts::default();
    let mut diagnostics = Vec::new();
    for raw in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let mut document = exact(raw.ok()?).ok()?;
        if let Value::Object(fields) = &mut document
            && !reduce(fields, &mut diagnostics)
        {
            continue;
        }
        sort_unordered(&mut document);
        facts.lines.push(document.to_string());
    }
    facts.lines.sort();
    facts.diagnostics = diagnostics.iter().filter_map(place).collect();
    Some(facts)
}

/// Spreads a line that holds a JSON document over many, so that a difference is easy to see.
pub(crate) fn spread(line: &str) -> String {
    match serde_json::from_str(line) {
        Ok(document @ Value::Object(_)) => format!("{document:#}"),
        _ => line.to_owned(),
    }
}

/// Reads JSON without rounding: a number that is not a small integer becomes its own text.
fn exact(raw: &RawValue) -> serde_json::Result<Value> {
    let text = raw.get();
    match text.as_bytes()[0] {
        b'{' => serde_json::from_str::<BTreeMap<String, &RawValue>>(text)?
            .into_iter()
            .map(|(key, raw)| Ok((key, exact(raw)?)))
            .collect(),
        b'[' => serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter().map(exact).collect(),
        b'-' | b'0'..=b'9' if text.parse::<i64>().is_err() => Ok(format!("<number {text}>").into()),
        _ => serde_json::from_str(text),
    }
}

/// Takes out prose, diagnostics and what varies by run. Returns whether the document is a fact.
fn reduce(document: &mut Map<String, Value>, diagnostics: &mut Vec<Value>) -> bool {
    if document.contains_key("@level") {
        if let Some(diagnostic) = document.remove("diagnostic") {
            diagnostics.push(diagnostic);
            return false;
        }
        if document.get("type").is_some_and(|kind| PROSE_EVENTS.iter().any(|prose| kind == prose)) {
            return false;
        }
        document.retain(|key, _| !EVENT_PROSE.contains(&key.as_str()));
        for part in document.values_mut().filter_map(Value::as_object_mut) {
            part.retain(|key, _| key != "elapsed" && key != "elapsed_seconds");
        }
    }
    if let (Some(_), Some(Value::Array(found))) =
        (document.get("valid"), document.get("diagnostics"))
    {
        diagnostics.extend_from_slice(found);
        document.retain(|key, _| key == "valid");
    }
    // An output may be named like a volatile field; it is then an object.
    document.retain(|key, value| value.is_object() || !VOLATILE_FIELDS.contains(&key.as_str()));
    if let Some(Value::Object(state)) = document.get_mut("prior_state") {
        state.remove("terraform_version");
    }
    true
}

fn sort_unordered(node: &mut Value) {
    match node {
        Value::Array(items) => items.iter_mut().for_each(sort_unordered),
        Value::Object(fields) => {
            let is_check = fields.contains_key("status");
            for (key, child) in fields {
                sort_unordered(child);
                let of_check = is_check && (key == "objects" || key == "instances");
                if let Value::Array(items) = child
                    && (of_check || UNORDERED.contains(&key.as_str()))
                {
                    items.sort_by_cached_key(Value::to_string);
                }
            }
        }
        _ => {}
    }
}

fn place(diagnostic: &Value) -> Option<String> {
    let range = diagnostic.get("range")?;
    let (severity, file) = (diagnostic["severity"].as_str()?, range["filename"].as_str()?);
    Some(format!("{severity} {file}:{}", range["start"]["line"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_not_rounded() {
        assert_ne!(facts("[0.10000000000000000001]"), facts("[0.1]"));
    }

    #[test]
    fn events_lose_their_prose_and_order() {
        let stream = r#"{"@level":"info","type":"version"}
            {"@level":"info","@message":"x","type":"b","hook":{"elapsed_seconds":3}}
            {"@level":"error","diagnostic":{"severity":"error","range":{"filename":"a.tf","start":{"line":2}}}}
            {"type":"a","@level":"info","@timestamp":"now"}"#;
        let facts = facts(stream).unwrap();
        assert_eq!(facts.lines, [r#"{"hook":{},"type":"b"}"#, r#"{"type":"a"}"#]);
        assert_eq!(Vec::from_iter(facts.diagnostics), ["error a.tf:2"]);
    }
}
