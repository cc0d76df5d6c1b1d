//! JSON that is carried along without being decoded.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use terrane_value::json::{Reader, write_string};

/// Valid JSON text that is cheap to clone. White space plays no part in equality.
#[derive(Clone)]
pub struct RawJson {
    /// Often a whole state file, which its parts share.
    source: Arc<String>,
    range: Range<usize>,
}

impl RawJson {
    /// `range` must hold one valid value.
    pub(crate) fn within(source: &Arc<String>, range: Range<usize>) -> Self {
        Self { source: source.clone(), range }
    }

    pub fn as_str(&self) -> &str {
        &self.source[self.range.clone()]
    }
}

/// Text that is not JSON is kept as a JSON string, so that it cannot corrupt a state file.
impl From<String> for RawJson {
    fn from(mut text: String) -> Self {
        let range = Reader::whole(&text, Reader::skip).unwrap_or_else(|_| {
            let unquoted = std::mem::take(&mut text);
            write_string(&mut text, &unquoted);
            0..text.len()
        });
        Self { source: Arc::new(text), range }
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
            b'"' => Reader::new(rest).skip().ok()?.end,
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
