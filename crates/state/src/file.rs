//! State files in format 4, written byte for byte as the peers write them.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use terrane_syntax::{Dialect, is_utf16};
use terrane_value::json::{Reader, position_after};

use crate::wire::{Field, Layout};
use crate::{Object, Snapshot, wire};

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
    #[error(
        "Line {line} is not UTF-8; it may be saved as Latin-1 or Windows-1252. Save it as UTF-8."
    )]
    Encoding { line: usize },
    #[error("It is JSON, but not a state.")]
    Foreign,
    #[error(
        "It is in state format {0}, which a newer tool wrote. This version of terrane reads formats 3 and 4."
    )]
    Newer(u64),
    #[error(
        "It is in state format {0}, from before Terraform 0.7. Upgrade it with \"terraform state pull\"."
    )]
    Older(u64),
    #[error("It is encrypted, and no encryption block or TF_ENCRYPTION says how to decrypt it.")]
    Encrypted,
    #[error(
        "The field that ends at line {line}, column {column} has the wrong type or is repeated."
    )]
    Shape { line: usize, column: usize },
    #[error("{0}")]
    Invalid(String),
}

/// The snapshot's objects share the bytes.
pub fn decode(bytes: impl Into<Vec<u8>>) -> Result<Snapshot, StateError> {
    decode_text(&as_text(bytes.into())?)
}

/// The first half of [`decode`], which drops a byte-order mark.
pub fn as_text(mut bytes: Vec<u8>) -> Result<Arc<String>, StateError> {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    if bytes.starts_with(BYTE_ORDER_MARK) {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    if is_utf16(&bytes) {
        return Err(StateError::Utf16);
    }
    String::from_utf8(bytes).map(Arc::new).map_err(|error| {
        let valid = String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        let (line, _) = position_after(&valid);
        wrong_format(error.as_bytes()).unwrap_or(StateError::Encoding { line })
    })
}

pub fn decode_text(text: &Arc<String>) -> Result<Snapshot, StateError> {
    let mut reader = Reader::new(text);
    match wire::File::read(&mut reader, text).and_then(|file| reader.end().map(|()| file)) {
        Ok(file) if file.is_current() => file.into_model().map_err(StateError::Invalid),
        Ok(_) => other_format(text, StateError::Foreign),
        Err(_) => {
            let (line, column) = reader.position();
            other_format(text, StateError::Shape { line, column })
        }
    }
}

/// `fault` is what is wrong with the text if it does claim to be in our format.
fn other_format(text: &str, fault: StateError) -> Result<Snapshot, StateError> {
    match wrong_format(text.as_bytes()) {
        Some(StateError::Older(3)) => crate::format3::decode(text),
        other => Err(other.unwrap_or(fault)),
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
    // Room that is never written to costs nothing, whereas growing would copy.
    let room = |(.., object): (_, _, _, &Arc<Object>)| {
        object.attributes.length() * 2 + object.dependencies.len() * 64 + 1024
    };
    let capacity = snapshot.state.objects().map(room).sum();
    let mut out = Layout::new(dialect == Dialect::Terraform, capacity);
    wire::File::from_model(snapshot, dialect).write(&mut out);
    (out.finish() + "\n").into_bytes()
}
