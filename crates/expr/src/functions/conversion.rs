//! Changing the type or the marks of a value.

use terrane_value::{Marks, Type, Value, can_convert};

use super::{ANYTHING, Declarations, any, argument_as};
use crate::function::{Accepts, Fault, Function};

pub(super) fn declarations() -> Declarations {
    vec![
        ("tobool", to(Type::Bool)),
        ("tolist", to(Type::list(Type::Dynamic))),
        ("tomap", to(Type::map(Type::Dynamic))),
        ("tonumber", to(Type::Number)),
        ("toset", to(Type::set(Type::Dynamic))),
        ("tostring", to(Type::String)),
        ("ephemeralasnull", on_marks(ephemeral_as_null)),
        ("issensitive", on_marks(is_sensitive)),
        ("nonsensitive", on_marks(|v| v.unmarked().with_marks(v.marks() - Marks::SENSITIVE))),
        ("sensitive", on_marks(|value| value.with_marks(Marks::SENSITIVE))),
    ]
}

fn to(ty: Type) -> Function {
    let parameter = any("v").accepting(ANYTHING | Accepts::MARKED_INSIDE);
    let function = Function::new([parameter], ty.clone(), move |call| {
        let value = &call.args[0];
        if value.is_known() {
            argument_as(call, 0, &ty)
        } else if can_convert(&value.ty(), &ty) {
            Ok(Value::unknown(ty.clone()))
        } else {
            Err(Fault::wrong_type(0, "no value of this type can be converted", value))
        }
    });
    function.nullable()
}

fn on_marks(body: fn(&Value) -> Value) -> Function {
    let parameter = any("value").accepting(ANYTHING | Accepts::MARKED);
    Function::new([parameter], Type::Dynamic, move |call| Ok(body(&call.args[0]))).nullable()
}

/// An unknown value that is not sensitive yet may become so.
fn is_sensitive(value: &Value) -> Value {
    let sensitive = value.marks().contains(Marks::SENSITIVE);
    if sensitive || value.is_known() { Value::bool(sensitive) } else { Value::unknown(Type::Bool) }
}

fn ephemeral_as_null(value: &Value) -> Value {
    if value.marks().contains(Marks::EPHEMERAL) {
        let blank = if value.is_known() { Value::null } else { Value::unknown };
        blank(value.ty()).with_marks(value.marks() - Marks::EPHEMERAL)
    } else if value.deep_marks().contains(Marks::EPHEMERAL) {
        value.map_children(|_, child| ephemeral_as_null(child))
    } else {
        value.clone()
    }
}
