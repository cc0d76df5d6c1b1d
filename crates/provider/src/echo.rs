//! The types that copy an argument into an attribute. Marks do not pass through a provider, so the
//! copy of a secret is not sensitive, and views must hide it themselves.

use crate::builtin;

/// The names of the argument and of its copy.
pub fn echoed_argument(type_name: &str) -> Option<(&'static str, &'static str)> {
    match type_name {
        builtin::TYPE_NAME => Some(("input", "output")),
        "kubernetes_manifest" => Some(("manifest", "object")),
        _ => None,
    }
}
