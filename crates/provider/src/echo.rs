//! The types that copy an argument into an attribute. Marks do not pass through a provider, so the
//! copy of a secret is not sensitive, and views must hide it themselves.

use terrane_value::{Type, Value};

use crate::{builtin, remote_state};

/// The names of the argument and of its copy.
pub fn echoed_argument(type_name: &str) -> Option<(&'static str, &'static str)> {
    match type_name {
        builtin::TYPE_NAME => Some(("input", "output")),
        remote_state::TYPE_NAME => Some(("defaults", "outputs")),
        "kubernetes_manifest" => Some(("manifest", "object")),
        _ => None,
    }
}

/// The type of a built-in object that makes such a copy. These copies are also traced to other objects.
pub fn echoing_type(type_name: &str) -> Option<&'static Type> {
    match type_name {
        builtin::TYPE_NAME => Some(builtin::OBJECT.ty()),
        remote_state::TYPE_NAME => Some(remote_state::OBJECT.ty()),
        _ => None,
    }
}

/// The argument that a built-in object copies.
pub fn echo_source<'a>(type_name: &str, object: &'a Value) -> Option<&'a Value> {
    object.get(echoing_type(type_name).and(echoed_argument(type_name))?.0)
}
