//! Types as the console's `type` function shows them.

use terrane_value::Type;

const INDENT: &str = "    ";

pub fn describe(ty: &Type) -> String {
    let mut text = String::new();
    write(&mut text, ty, 0);
    text
}

fn write(text: &mut String, ty: &Type, depth: usize) {
    let (open, members, close): (_, Vec<(String, &Type)>, _) = match ty {
        Type::Dynamic => return text.push_str("dynamic"),
        Type::Bool | Type::Number | Type::String => return text.push_str(&ty.friendly_name()),
        Type::List(element) => ("list(", vec![(String::new(), element)], ")"),
        Type::Set(element) => ("set(", vec![(String::new(), element)], ")"),
        Type::Map(element) => ("map(", vec![(String::new(), element)], ")"),
        Type::Tuple(items) => {
            ("tuple([", items.iter().map(|ty| (String::new(), ty)).collect(), "])")
        }
        Type::Object(object) => {
            ("object({", object.iter().map(|(name, ty)| (format!("{name}: "), ty)).collect(), "})")
        }
    };
    text.push_str(open);
    match ty.element() {
        Some(element) if !matches!(element, Type::Tuple(_) | Type::Object(_)) => {
            write(text, element, depth)
        }
        _ if members.is_empty() => {}
        _ => {
            for (label, member) in members {
                text.push_str(&format!("\n{}{label}", INDENT.repeat(depth + 1)));
                write(text, member, depth + 1);
                text.push(',');
            }
            text.push_str(&format!("\n{}", INDENT.repeat(depth)));
        }
    }
    text.push_str(close);
}
