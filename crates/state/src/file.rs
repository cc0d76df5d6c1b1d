//! State files in format 4, written byte for byte as the peers write them.

use serde::Deserialize;
use serde::de::IgnoredAny;
use terrane_syntax::Dialect;

use crate::raw::tokens;
use crate::{Snapshot, wire};

pub(crate) const FORMAT: u64 = 4;

/// Why bytes are not a usable state. No message quotes a stored value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StateError {
    #[error("It ends too early, at line {line}: a write or a copy was cut short.")]
    Truncated { line: usize },
    #[error(
        "It is not valid JSON at line {line}, column {column}. Look there for a bad edit or a merge conflict."
    )]
    Syntax { line: usize, column: usize },
    #[error("It is encoded as UTF-16, as PowerShell's > writes. Save it as UTF-8.")]
    Utf16,
    #[error("It is JSON, but not a state.")]
    Foreign,
    #[error(
        "It is in state format {0}, which a newer tool wrote. This version of terrane reads format 4."
    )]
    Newer(u64),
    #[error(
        "It is in state format {0}, from before Terraform 0.12. Apply once with Terraform or OpenTofu to upgrade it to format 4."
    )]
    Older(u64),
    #[error("It is encrypted by OpenTofu, and this version of terrane cannot decrypt states.")]
    Encrypted,
    #[error(
        "The field that ends at line {line}, column {column} has the wrong type or is repeated."
    )]
    Shape { line: usize, column: usize },
    #[error("{0}")]
    Invalid(String),
}

pub fn decode(bytes: impl AsRef<[u8]>) -> Result<Snapshot, StateError> {
    let bytes = bytes.as_ref();
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = json {
        return Err(StateError::Utf16);
    }
    match serde_json::from_slice::<wire::File>(json) {
        Ok(file) if file.is_current() => file.into_model().map_err(StateError::Invalid),
        Ok(_) => Err(wrong_format(json).unwrap_or(StateError::Foreign)),
        Err(error) => Err(wrong_format(json)
            .unwrap_or(StateError::Shape { line: error.line(), column: error.column() })),
    }
}

/// What is wrong with bytes that do not even claim to be in our format.
fn wrong_format(json: &[u8]) -> Option<StateError> {
    #[derive(Deserialize)]
    struct Claim {
        version: Option<u64>,
        encrypted_data: Option<IgnoredAny>,
    }
    Some(match serde_json::from_slice(json) {
        Ok(Claim { encrypted_data: Some(_), .. }) => StateError::Encrypted,
        Ok(Claim { version: Some(FORMAT), .. }) => return None,
        Ok(Claim { version: Some(version @ 1..FORMAT), .. }) => StateError::Older(version),
        Ok(Claim { version: Some(version @ FORMAT..), .. }) => StateError::Newer(version),
        Err(error) if error.is_eof() => StateError::Truncated { line: error.line() },
        Err(error) if error.is_syntax() => {
            StateError::Syntax { line: error.line(), column: error.column() }
        }
        _ => StateError::Foreign,
    })
}

/// Terraform indents its states; OpenTofu writes one line.
pub fn encode(snapshot: &Snapshot, dialect: Dialect) -> Vec<u8> {
    let json = serde_json::to_string(&wire::File::from_model(snapshot, dialect));
    let json = json.expect("the wire structs have only string keys");
    lay_out(&json, dialect == Dialect::Terraform).into_bytes()
}

/// Rewrites JSON with Go's white space and escapes. Raw attributes rule out a serde formatter.
fn lay_out(json: &str, indented: bool) -> String {
    let mut out = String::with_capacity(json.len() + json.len() / 2);
    let mut depth = 0;
    let mut previous = 0;
    for token in tokens(json) {
        let first = token.as_bytes()[0];
        let (opened, closing) = (matches!(previous, b'{' | b'['), matches!(first, b'}' | b']'));
        depth = depth + usize::from(opened) - usize::from(closing);
        if indented && (previous == b',' || opened != closing) {
            out.push('\n');
            (0..depth).for_each(|_| out.push_str("  "));
        } else if indented && previous == b':' {
            out.push(' ');
        }
        push_escaped(&mut out, token);
        previous = first;
    }
    out.push('\n');
    out
}

fn push_escaped(out: &mut String, token: &str) {
    // 0xe2 starts both of the line separators.
    if !token.bytes().any(|byte| matches!(byte, b'<' | b'>' | b'&' | 0xe2)) {
        return out.push_str(token);
    }
    for c in token.chars() {
        match c {
            '<' => out.push_str("\\u003c"),
            '>' => out.push_str("\\u003e"),
            '&' => out.push_str("\\u0026"),
            '\u{2028}' => out.push_str("\\u2028"),
            '\u{2029}' => out.push_str("\\u2029"),
            _ => out.push(c),
        }
    }
}
