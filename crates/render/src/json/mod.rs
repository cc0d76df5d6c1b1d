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

use serde::Serialize;
use terrane_value::json::safe_for_terminals;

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

fn finish(json: serde_json::Result<String>) -> String {
    let json = json.expect("the wire types have only string keys and cannot fail to serialize");
    safe_for_terminals(json) + "\n"
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
