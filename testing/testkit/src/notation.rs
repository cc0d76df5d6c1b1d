//! The notation for values in tables of recorded answers.

use terrane_value::{Bound, Data, Refinement, Type, Value};

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn describe_unknown(ty: &Type, known: &Refinement) -> String {
    let bound = |sign, bound: &Bound| {
        let equals = if bound.inclusive { "=" } else { "" };
        format!("{sign}{equals} {}", describe(&Value::number(bound.value.clone())))
    };
    let facts = [
        Some(ty.to_string()),
        known.not_null.then(|| "not null".to_owned()),
        (!known.prefix.is_empty()).then(|| format!("starts {}", quoted(&known.prefix))),
        known.lower.as_ref().map(|lower| bound('>', lower)),
        known.upper.as_ref().map(|upper| bound('<', upper)),
        (known.min_length > 0).then(|| format!("length >= {}", known.min_length)),
        known.max_length.map(|most| format!("length <= {most}")),
    ];
    format!("unknown({})", facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

/// Shows all that a saved plan keeps of a value: its type, refinements and sensitive parts.
pub fn describe(value: &Value) -> String {
    if !value.marks().is_empty() {
        return format!("sensitive({})", describe(&value.unmarked()));
    }
    let kind = match value.data() {
        Data::Null(Type::Dynamic) => return "null".to_owned(),
        Data::Null(ty) => return format!("null({ty})"),
        Data::Unknown(unknown) => return describe_unknown(unknown.ty(), unknown.refinement()),
        Data::Bool(value) => return value.to_string(),
        Data::Number(number) if number.is_zero() => return "0".to_owned(),
        Data::Number(number) => return number.to_string(),
        Data::String(text) => return quoted(text),
        Data::Tuple(_) | Data::Object(_) => String::new(),
        _ if value.children().is_empty() => value.ty().to_string(),
        Data::List(_) => "list".to_owned(),
        Data::Set(_) => "set".to_owned(),
        Data::Map(_) => "map".to_owned(),
    };
    let children = value.children().iter().map(describe);
    match value.as_fields() {
        Some(fields) => {
            let entries = fields
                .keys()
                .iter()
                .zip(children)
                .map(|(key, child)| format!("{}={child}", quoted(key)));
            format!("{kind}{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        None => format!("{kind}[{}]", children.collect::<Vec<_>>().join(", ")),
    }
}
