//! Reads a kubeconfig's YAML as JSON. It has no numbers, so a name such as `1.20` stays text.

use serde_json::{Value as Json, json};
use terrane_value::{Data, Value};
use terrane_yaml::{Reading, Resolved, ScalarStyle, decode_all, word};

/// `None` if the text is neither.
pub(crate) fn to_json(text: &str) -> Option<Json> {
    // JSON is YAML, unless it is indented with tabs.
    let flat = serde_json::from_str::<Json>(text).map(|json| json.to_string());
    let reading = Reading { resolve, merges_sequences: true };
    let documents = decode_all(flat.as_deref().unwrap_or(text), reading).ok()?;
    Some(documents.first().filter(|it| !it.is_null()).map_or(json!({}), convert))
}

/// A name such as `no` stays text too.
fn resolve(text: &str, _tag: Option<&str>, style: ScalarStyle) -> Resolved {
    let is_truth = ["true", "false"].iter().any(|truth| text.eq_ignore_ascii_case(truth));
    let meaning = word(text).filter(|it| style == ScalarStyle::Plain && (is_truth || it.is_null()));
    Ok(meaning.unwrap_or_else(|| Value::string(text)))
}

/// Nulls are left out of mappings.
fn convert(value: &Value) -> Json {
    match value.data() {
        Data::Bool(truth) => (*truth).into(),
        Data::String(text) => text.as_str().into(),
        Data::Tuple(_) => value.children().iter().map(convert).collect(),
        Data::Object(fields) => {
            let given = fields.iter().filter(|(_, field)| !field.is_null());
            given.map(|(name, field)| (name.as_str(), convert(field))).collect()
        }
        _ => Json::Null,
    }
}
