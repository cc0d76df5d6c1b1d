//! Paths into an object, as the server's errors and users' `computed_fields` and waits write them.

use serde_json::Value as Json;

/// A field's name, a map's key or a list's index. Only the value at hand can tell which.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldPath(pub Vec<String>);

impl FieldPath {
    /// Reads `a.b[0].c`, `a["x.y/z"]` and the server's `a[x.y/z]` and `.a.b`.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut steps, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() {
            let (step, after) = if let Some(quoted) = rest.strip_prefix("[\"") {
                quoted.split_once("\"]")?
            } else if let Some(bare) = rest.strip_prefix('[') {
                bare.split_once(']')?
            } else {
                let name = rest.strip_prefix('.').or(steps.is_empty().then_some(rest))?;
                name.split_at(name.find(['.', '[']).unwrap_or(name.len()))
            };
            if step.is_empty() {
                return None;
            }
            steps.push(step.to_owned());
            rest = after;
        }
        (!steps.is_empty()).then_some(Self(steps))
    }

    pub fn find<'a>(&self, object: &'a Json) -> Option<&'a Json> {
        self.0.iter().try_fold(object, |json, step| match json {
            Json::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => json.get(step),
        })
    }
}
