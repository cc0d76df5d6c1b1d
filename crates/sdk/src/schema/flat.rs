//! Attributes as states from before Terraform 0.12 have them: one map of strings, with keys such as `rule.0.port`.

use std::collections::BTreeMap;

use crate::Json;

/// The same as nested JSON, in which each scalar is a string.
pub(crate) fn expand(flat: &BTreeMap<String, String>) -> Json {
    nest(flat.iter().map(|(key, text)| (key.as_str(), text.as_str())).collect(), 0)
}

/// `entries` are those under one key, without that key.
fn nest(entries: BTreeMap<&str, &str>, depth: usize) -> Json {
    if let Some(text) = entries.get("") {
        return (*text).into();
    }
    // The keys of a map may hold dots, and its elements are always scalars.
    if (depth > 0 && entries.contains_key("%")) || depth > terrane_value::MAX_DEPTH {
        return entries.into_iter().filter(|(key, _)| *key != "%").collect();
    }
    let mut groups = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (key, text) in entries {
        let (first, rest) = key.split_once('.').unwrap_or((key, ""));
        groups.entry(first).or_default().insert(rest, text);
    }
    let is_list = groups.remove("#").is_some();
    let mut members: Vec<_> =
        groups.into_iter().map(|(key, it)| (key, nest(it, depth + 1))).collect();
    if !is_list {
        return members.into_iter().collect();
    }
    members.sort_by_key(|(key, _)| key.parse::<i64>().ok());
    members.into_iter().map(|(_, element)| element).collect()
}
