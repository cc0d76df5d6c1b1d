//! Views for programs, in Terraform's JSON formats.

mod actions;
mod checks;
mod config;
mod diagnostic;
mod explanation;
mod expression;
mod init;
mod plan;
mod providers;
mod query;
mod schemas;
mod state;
mod stream;
mod test;
mod value;

pub use config::{configuration, module_outline};
pub use diagnostic::{diagnostic, validation};
pub use explanation::explanations;
pub use init::InitStep;
pub(crate) use plan::actions as action_names;
pub use plan::plan;
pub use schemas::{function_signatures, provider_schemas};
pub use state::{outputs, state};
pub use stream::Stream;
pub use test::TestEvents;
pub use value::value;

use std::fmt::Write as _;

use serde::Serialize;
use terrane_value::json::{find_byte, is_one_of};

/// A document on one line.
fn compact(document: &impl Serialize) -> String {
    compact_with_room(document, 128)
}

/// Room that is never written to costs nothing, whereas growing would copy.
fn compact_with_room(document: &impl Serialize, room: usize) -> String {
    let mut json = Vec::with_capacity(room);
    let written = serde_json::to_writer(&mut json, document);
    finish(written.map(|()| String::from_utf8(json).expect("JSON is text")))
}

fn indented(document: &impl Serialize) -> String {
    finish(serde_json::to_string_pretty(document))
}

/// Escapes what Go escapes, and the controls that JSON would allow. None can stand outside a string.
fn finish(json: serde_json::Result<String>) -> String {
    let json = json.expect("the wire types have only string keys and cannot fail to serialize");
    let may_be_special = |byte| is_one_of(byte, *b"<>&\xc2\xe2");
    if find_byte(json.as_bytes(), may_be_special).is_none() {
        return json + "\n";
    }
    let is_special =
        |c| matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}' | '\u{80}'..='\u{9f}');
    let mut escaped = String::with_capacity(json.len() + 1);
    for piece in json.split_inclusive(is_special) {
        let plain = piece.strip_suffix(is_special).unwrap_or(piece);
        escaped.push_str(plain);
        for special in piece[plain.len()..].chars() {
            let _ = write!(escaped, "\\u{:04x}", u32::from(special));
        }
    }
    escaped + "\n"
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
