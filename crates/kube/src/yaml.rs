//! Reads a kubeconfig's YAML as JSON. It has no numbers, so a name such as `1.20` stays text.

use libyaml_safer::{Document, NodeData, Parser, ScalarStyle};
use serde_json::{Map, Value};

/// Aliases can make a small document endless.
const MAX_DEPTH: usize = 32;
const MAX_NODES: usize = 1_000_000;

/// `None` if the text is neither. Nulls are left out of mappings.
pub(crate) fn to_json(text: &str) -> Option<Value> {
    let mut parser = Parser::new();
    // JSON is YAML, unless it is indented with tabs.
    let flat = serde_json::from_str::<Value>(text).map(|json| json.to_string());
    parser.set_input(flat.as_deref().unwrap_or(text).as_bytes());
    let document = Document::load(&mut parser).ok()?;
    if document.nodes.is_empty() {
        return Some(Map::new().into());
    }
    let mut budget = MAX_NODES;
    convert(&document, 1, MAX_DEPTH, &mut budget)
}

fn convert(document: &Document, index: i32, depth: usize, budget: &mut usize) -> Option<Value> {
    *budget = budget.checked_sub(1)?;
    let mut child = |index| convert(document, index, depth.checked_sub(1)?, budget);
    Some(match &document.get_node(index)?.data {
        NodeData::NoNode => Value::Null,
        NodeData::Scalar { value, style } => match (style, value.as_str()) {
            (ScalarStyle::Plain, "" | "~" | "null") => Value::Null,
            (ScalarStyle::Plain, "true" | "True" | "TRUE") => true.into(),
            (ScalarStyle::Plain, "false" | "False" | "FALSE") => false.into(),
            (_, text) => text.into(),
        },
        NodeData::Sequence { items, .. } => {
            items.iter().map(|&item| child(item)).collect::<Option<_>>()?
        }
        NodeData::Mapping { pairs, .. } => {
            let (mut merged, mut own) = (Map::new(), Map::new());
            for pair in pairs {
                match (child(pair.key)?.as_str()?, child(pair.value)?) {
                    ("<<", Value::Object(fields)) => merged.extend(fields),
                    (_, Value::Null) => {}
                    (key, value) => drop(own.insert(key.to_owned(), value)),
                }
            }
            merged.extend(own);
            merged.into()
        }
    })
}
