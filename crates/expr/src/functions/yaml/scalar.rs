//! What a scalar means: a null, a bool, a number or a string.

use terrane_value::{Number, Type, Value, convert};
use terrane_yaml::{Resolved, ScalarStyle, UNKNOWN_TAG, word};

use crate::functions::encoding::from_base64;
use crate::functions::number::parse_integer;
use crate::functions::time::{Moment, Syntax};

/// `tag` is without the standard prefix.
pub(super) fn resolve(text: &str, tag: Option<&str>, style: ScalarStyle) -> Resolved {
    let quoted = matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
    let string = || Ok(Value::string(text));
    let unsuitable = "a scalar in the YAML does not suit its tag";
    let Some(tag) = tag else {
        return match style {
            _ if quoted => string(),
            ScalarStyle::Plain => untagged(text),
            // The peers read a block as they would a plain scalar, then make a string of that.
            _ => convert(&untagged(text)?, &Type::String).map_err(|_| unsuitable),
        };
    };
    let could_be_special =
        text.chars().next().is_none_or(|c| "+-.0123456789yYnNtTfFoO~".contains(c));
    let tagged = match tag {
        "str" => return string(),
        "binary" => return from_base64(text).map_err(|_| unsuitable).and(string()),
        "int" | "float" => loose_number(&text.replace('_', "")).map(Value::number),
        "timestamp" => timestamp(text),
        "null" => Some(Value::null(Type::Dynamic)),
        "bool" => None,
        _ => return Err(UNKNOWN_TAG),
    };
    if quoted && could_be_special {
        return string();
    }
    // A tag helps with text that would be a string, but does not overrule a word or a number.
    word(text).or_else(|| decimal(text).map(Value::number)).or(tagged).ok_or(unsuitable)
}

fn untagged(text: &str) -> Resolved {
    if matches!(text, ".nan" | ".NaN" | ".NAN") {
        return Err("the YAML holds a NaN, which is not a number here");
    }
    if let Some((digits, base)) = [("0x", 16), ("0o", 8)]
        .iter()
        .find_map(|&(prefix, base)| Some((text.strip_prefix(prefix)?, base)))
        .filter(|(digits, base)| !digits.is_empty() && digits.chars().all(|c| c.is_digit(*base)))
    {
        let number = u64::from_str_radix(digits, base);
        return number.map(Value::number).map_err(|_| "a number in the YAML is over 64 bits long");
    }
    let special = word(text).or_else(|| decimal(text).map(Value::number));
    Ok(special.or_else(|| timestamp(text)).unwrap_or_else(|| Value::string(text)))
}

fn decimal(text: &str) -> Option<Number> {
    let plain = text.starts_with('.') || text.bytes().all(|b| b"0123456789+-.eE".contains(&b));
    plain.then(|| Number::parse(text))?
}

fn loose_number(text: &str) -> Option<Number> {
    Number::parse(text).or_else(|| {
        let lower = text.to_ascii_lowercase();
        let (sign, rest) = lower.split_at(usize::from(lower.starts_with(['+', '-'])));
        let (prefix, digits) = rest.split_at_checked(2).filter(|_| rest.len() <= 66)?;
        let (_, base) = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|b| b.0 == prefix)?;
        Number::from_big_integer(parse_integer(&[sign, digits].concat(), base)?)
    })
}

fn timestamp(text: &str) -> Option<Value> {
    Moment::parse(text, Syntax::Yaml).map(|moment| Value::string(moment.to_string()))
}
