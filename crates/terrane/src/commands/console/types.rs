//! Types as the console's `type` function shows them.

use terrane_value::{Type, Value};

const INDENT: &str = "    ";

pub fn describe(value: &Value) -> String {
    let mut text = String::new();
    write(&mut text, &value.ty(), &[value], 0);
    text
}

/// `values` are the parts that have this type. What is within a secret is stood for by that secret.
fn write(text: &mut String, ty: &Type, values: &[&Value], depth: usize) {
    let secret = values.iter().copied().find(|value| !value.marks().is_empty());
    let within = |position: usize| -> Vec<&Value> {
        match secret {
            Some(secret) => vec![secret],
            None if ty.element().is_some() => values.iter().flat_map(|it| it.children()).collect(),
            None => values.iter().filter_map(|it| it.children().get(position)).collect(),
        }
    };
    let (open, members, close): (_, Vec<(String, &Type)>, _) = match ty {
        Type::Dynamic => return text.push_str("dynamic"),
        Type::Bool | Type::Number | Type::String => return text.push_str(&ty.friendly_name()),
        Type::List(element) => ("list(", vec![(String::new(), element)], ")"),
        Type::Set(element) => ("set(", vec![(String::new(), element)], ")"),
        Type::Map(element) => ("map(", vec![(String::new(), element)], ")"),
        Type::Tuple(items) => {
            ("tuple([", items.iter().map(|ty| (String::new(), ty)).collect(), "])")
        }
        Type::Object(_) if secret.is_some() => return text.push_str("object(/* hidden */)"),
        Type::Object(object) => {
            ("object({", object.iter().map(|(name, ty)| (format!("{name}: "), ty)).collect(), "})")
        }
    };
    text.push_str(open);
    match ty.element() {
        Some(element) if !matches!(element, Type::Tuple(_) | Type::Object(_)) => {
            write(text, element, &within(0), depth)
        }
        _ if members.is_empty() => {}
        _ => {
            for (position, (label, member)) in members.into_iter().enumerate() {
                text.push_str(&format!("\n{}{label}", INDENT.repeat(depth + 1)));
                write(text, member, &within(position), depth + 1);
                text.push(',');
            }
            text.push_str(&format!("\n{}", INDENT.repeat(depth)));
        }
    }
    text.push_str(close);
}
