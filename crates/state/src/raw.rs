//! JSON that is carried along without being decoded.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

/// Valid JSON text that is cheap to clone. White space plays no part in equality.
#[derive(Clone, Serialize, Deserialize)]
pub struct RawJson(Arc<Box<RawValue>>);

impl RawJson {
    pub fn as_str(&self) -> &str {
        self.0.get()
    }
}

/// Text that is not JSON is kept as a JSON string, so that it cannot corrupt a state file.
impl From<String> for RawJson {
    fn from(text: String) -> Self {
        let raw = serde_json::from_str(&text).or_else(|_| to_raw_value(&text));
        Self(Arc::new(raw.expect("any string can be written as JSON")))
    }
}

impl PartialEq for RawJson {
    fn eq(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.as_str(), other.as_str());
        std::ptr::eq(ours, theirs) || ours == theirs || tokens(ours).eq(tokens(theirs))
    }
}

impl Eq for RawJson {}

/// Stored values may be secret.
impl fmt::Debug for RawJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RawJson({} bytes)", self.as_str().len())
    }
}

/// Fields of a state file that this version does not know, to be written back as they came.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extra(pub(crate) Vec<(String, RawJson)>);

/// The strings, other scalars and punctuation of valid JSON.
pub(crate) fn tokens(json: &str) -> impl Iterator<Item = &str> {
    let mut rest = json;
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let bytes = rest.as_bytes();
        let length = match bytes.first()? {
            b'{' | b'}' | b'[' | b']' | b',' | b':' => 1,
            b'"' => string_length(bytes),
            _ => {
                let ends =
                    |byte: &u8| matches!(byte, b',' | b'}' | b']') || byte.is_ascii_whitespace();
                bytes.iter().position(ends).unwrap_or(bytes.len())
            }
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

fn string_length(bytes: &[u8]) -> usize {
    let mut end = 1;
    while bytes[end] != b'"' {
        end += if bytes[end] == b'\\' { 2 } else { 1 };
    }
    end + 1
}
