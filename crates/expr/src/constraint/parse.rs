//! Reads an expression as a type.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_diag::{Diagnostics, Reported, Span, did_you_mean};
use terrane_syntax::{Expr, ExprKind};
use terrane_value::{Type, Value, convert, normalize};

use super::TypeConstraint;
use super::defaults::{Attribute, Defaults};
use crate::evaluate_literal;

const KEYWORDS: [&str; 9] =
    ["any", "bool", "number", "string", "list", "map", "set", "object", "tuple"];

fn invalid(span: Span, detail: impl Into<String>, diags: &mut Diagnostics) -> Reported {
    diags.error(span, "Invalid type specification", detail)
}

/// How the type that `name` begins is written.
fn usage(name: &str) -> String {
    match name {
        "any" | "bool" | "number" | "string" => format!("This type is written {name}, on its own."),
        "list" | "map" | "set" => {
            format!("A {name} takes the type of its elements, as in {name}(string) or {name}(any).")
        }
        "object" => "An object takes its attributes, as in object({ name = string }).".to_owned(),
        "tuple" => "A tuple takes its elements, as in tuple([string, number]).".to_owned(),
        "optional" => {
            "optional(type) or optional(type, default) is for an attribute of an object.".to_owned()
        }
        _ => {
            let suggestion = match name {
                "int" | "integer" | "float" => " Did you mean \"number\"?".to_owned(),
                "boolean" => " Did you mean \"bool\"?".to_owned(),
                _ => did_you_mean(name, KEYWORDS),
            };
            format!("There is no type named {name:?}.{suggestion}")
        }
    }
}

fn describe_non_type(expr: &Expr) -> String {
    match expr.kind() {
        ExprKind::String(text) if text == "list" || text == "map" => {
            format!("Types have no quotes. Today this one is written {text}(string).")
        }
        ExprKind::String(_) => "Types have no quotes: write string, not \"string\".".to_owned(),
        _ => "Expected a type, such as string, number, bool, list(string) or object({ ... })."
            .to_owned(),
    }
}

pub(super) fn constraint(expr: &Expr, diags: &mut Diagnostics) -> Result<TypeConstraint, Reported> {
    if let Some(keyword) = expr.as_keyword() {
        return Ok(TypeConstraint::from(match keyword.as_str() {
            "any" => Type::Dynamic,
            "bool" => Type::Bool,
            "number" => Type::Number,
            "string" => Type::String,
            other => return Err(invalid(expr.span(), usage(other), diags)),
        }));
    }
    if matches!(expr.kind(), ExprKind::Invalid) {
        return Err(Reported);
    }
    let call =
        expr.as_call().ok_or_else(|| invalid(expr.span(), describe_non_type(expr), diags))?;
    let misuse = |span, diags: &mut Diagnostics| invalid(span, usage(&call.name), diags);
    match (call.name.as_str(), &call.arguments[..]) {
        ("list", [element]) => Ok(collection(Type::list, element, diags)),
        ("map", [element]) => Ok(collection(Type::map, element, diags)),
        ("set", [element]) => Ok(collection(Type::set, element, diags)),
        ("tuple", [elements]) => {
            Ok(tuple(&elements.as_list().ok_or_else(|| misuse(elements.span(), diags))?, diags))
        }
        ("object", [attributes]) => {
            Ok(object(&attributes.as_map().ok_or_else(|| misuse(attributes.span(), diags))?, diags))
        }
        _ => Err(misuse(expr.span(), diags)),
    }
}

fn collection(of: fn(Type) -> Type, element: &Expr, diags: &mut Diagnostics) -> TypeConstraint {
    let element = TypeConstraint::parse(element, diags);
    let ty = of(element.ty.clone());
    TypeConstraint {
        ty,
        defaults: element.defaults.is_some().then(|| Arc::new(Defaults::Elements(element))),
    }
}

fn tuple(elements: &[Expr], diags: &mut Diagnostics) -> TypeConstraint {
    let elements: Vec<_> =
        elements.iter().map(|element| TypeConstraint::parse(element, diags)).collect();
    let ty = Type::tuple(elements.iter().map(|element| element.ty.clone()));
    let has_defaults = elements.iter().any(|element| element.defaults.is_some());
    TypeConstraint { ty, defaults: has_defaults.then(|| Arc::new(Defaults::Tuple(elements))) }
}

fn object(items: &[(Expr, Expr)], diags: &mut Diagnostics) -> TypeConstraint {
    let (mut attributes, mut types) = (BTreeMap::new(), Vec::new());
    for (key, value) in items {
        let Some(name) = key.as_keyword().map(normalize) else {
            invalid(key.span(), "An attribute of an object type is named without quotes.", diags);
            continue;
        };
        let (attribute, is_optional) = attribute(value, diags);
        types.push((name.clone(), attribute.constraint.ty.clone(), is_optional));
        if attributes.insert(name.clone(), attribute).is_some() {
            invalid(key.span(), format!("This object already has an attribute {name:?}."), diags);
        }
    }
    attributes.retain(|_, attribute| {
        attribute.default.is_some() || attribute.constraint.defaults.is_some()
    });
    let defaults = (!attributes.is_empty()).then(|| Arc::new(Defaults::Object(attributes)));
    TypeConstraint { ty: Type::object_with_optional(types), defaults }
}

/// An attribute of an object, and whether it is optional.
fn attribute(expr: &Expr, diags: &mut Diagnostics) -> (Attribute, bool) {
    let optional = expr.as_call().filter(|call| call.name == "optional");
    let (ty, default) = match optional.as_ref().map(|call| &call.arguments[..]) {
        Some([ty]) => (ty, None),
        Some([ty, default]) => (ty, Some(default)),
        _ => (expr, None),
    };
    let constraint = TypeConstraint::parse(ty, diags);
    let default = default.and_then(|default| default_value(default, &constraint, diags).ok());
    (Attribute { constraint, default }, optional.is_some())
}

fn default_value(
    expr: &Expr,
    constraint: &TypeConstraint,
    diags: &mut Diagnostics,
) -> Result<Value, Reported> {
    let value = convert(&evaluate_literal(expr, diags), &constraint.ty).map_err(|error| {
        let detail = format!("This default does not suit the attribute's type: {error}.");
        diags.error(expr.span(), "Invalid default value for optional attribute", detail)
    })?;
    Ok(constraint.with_defaults(&value))
}
