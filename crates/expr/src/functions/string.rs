//! Plain operations on strings.

use terrane_value::{Data, Type, Value};

use super::{
    Declarations, MAX_VALUES, check_count, check_size, graphemes, list_of, number, string_list,
    text, text_function,
};
use crate::function::{Accepts, Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let maybe_unknown = text("str").accepting(Accepts::UNKNOWN);
    let cut = [text("str"), number("offset"), number("length")];
    vec![
        ("chomp", text_function("str", |s| Ok(s.trim_end_matches(['\r', '\n']).into()))),
        ("endswith", predicate("suffix", |s, suffix| s.ends_with(suffix))),
        ("indent", Function::new([number("spaces"), text("str")], Type::String, indent)),
        (
            "join",
            Function::new([text("separator")], Type::String, join)
                .with_rest(list_of("lists", Type::String)),
        ),
        ("lower", text_function("str", |s| Ok(s.chars().map(lower).collect()))),
        ("split", Function::new([text("separator"), text("str")], Type::list(Type::String), split)),
        ("startswith", Function::new([maybe_unknown, text("prefix")], Type::Bool, startswith)),
        ("strcontains", predicate("substr", |s, part| s.contains(part)).nullable()),
        ("strrev", text_function("str", strrev)),
        ("substr", Function::new(cut, Type::String, substr)),
        ("title", text_function("str", title)),
        ("trim", trimmer("cutset", |s, cutset| s.trim_matches(|c| cutset.contains(c)))),
        ("trimprefix", trimmer("prefix", |s, prefix| s.strip_prefix(prefix).unwrap_or(s))),
        ("trimspace", text_function("str", |s| Ok(s.trim().into()))),
        ("trimsuffix", trimmer("suffix", |s, suffix| s.strip_suffix(suffix).unwrap_or(s))),
        ("upper", text_function("str", |s| Ok(s.chars().map(upper).collect()))),
    ]
}

fn predicate(second: &str, body: fn(&str, &str) -> bool) -> Function {
    Function::new([text("str"), text(second)], Type::Bool, move |call| {
        Ok(Value::bool(body(call.text(0), call.text(1))))
    })
}

fn trimmer(second: &str, body: for<'a> fn(&'a str, &str) -> &'a str) -> Function {
    Function::new([text("str"), text(second)], Type::String, move |call| {
        Ok(Value::string(body(call.text(0), call.text(1))))
    })
}

// The peers use Unicode's simple case mappings, one character to one; `std` has the full ones.

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn upper(c: char) -> char {
    let shifted = |by| char::from_u32(u32::from(c) + by).unwrap_or(c);
    match c {
        '\u{1f80}'..='\u{1f87}' | '\u{1f90}'..='\u{1f97}' | '\u{1fa0}'..='\u{1fa7}' => shifted(8),
        '\u{1fb3}' | '\u{1fc3}' | '\u{1ff3}' => shifted(9),
        _ if c.to_uppercase().len() > 1 => c,
        _ => c.to_uppercase().next().unwrap_or(c),
    }
}

fn title_case(c: char) -> char {
    match c {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has capitals, but does not start words with them.
        '\u{10d0}'..='\u{10ff}' => c,
        _ => upper(c),
    }
}

fn title(text: &str) -> Outcome<String> {
    let ends_word = |c: char| match c.is_ascii() {
        true => !c.is_ascii_alphanumeric() && c != '_',
        false => c.is_whitespace(),
    };
    let pairs = std::iter::once(' ').chain(text.chars()).zip(text.chars());
    Ok(pairs.map(|(before, c)| if ends_word(before) { title_case(c) } else { c }).collect())
}

fn indent(call: &Call) -> Outcome {
    let (spaces, text) = (call.count(0)?, call.text(1));
    check_size(spaces.saturating_mul(text.matches('\n').count().max(1)))?;
    Ok(Value::string(text.replace('\n', &["\n", &" ".repeat(spaces)].concat())))
}

fn join(call: &Call) -> Outcome {
    if call.args.len() < 2 {
        return Err(Fault::new("at least one list is needed"));
    }
    if !call.args.iter().all(Value::is_wholly_known) {
        return Ok(Value::unknown(Type::String));
    }
    let mut parts: Vec<&str> = Vec::new();
    for index in 1..call.args.len() {
        for (at, item) in call.items(index).iter().enumerate() {
            let null = || Fault::at(index, "a null cannot be joined").with(format!("element {at}"));
            parts.push(item.as_str().ok_or_else(null)?);
        }
    }
    let separators = call.text(0).len().saturating_mul(parts.len());
    check_size(parts.iter().fold(separators, |size, part| size.saturating_add(part.len())))?;
    Ok(Value::string(parts.join(call.text(0))))
}

fn split(call: &Call) -> Outcome {
    if call.text(1).len() >= MAX_VALUES {
        check_count(match call.text(0).as_str() {
            "" => call.text(1).chars().count(),
            separator => call.text(1).split(separator).count(),
        })?;
    }
    Ok(match call.text(0).as_str() {
        "" => string_list(call.text(1).split_inclusive(|_| true)),
        separator => string_list(call.text(1).split(separator)),
    })
}

fn startswith(call: &Call) -> Outcome {
    let wanted = call.text(1).as_str();
    let start: &str = match call.args[0].data() {
        Data::Unknown(unknown) if unknown.refinement().prefix.len() < wanted.len() => {
            return Ok(Value::unknown(Type::Bool));
        }
        Data::Unknown(unknown) => &unknown.refinement().prefix,
        _ => call.text(0),
    };
    Ok(Value::bool(start.starts_with(wanted)))
}

fn strrev(text: &str) -> Outcome<String> {
    Ok(graphemes::split(text).collect::<Vec<_>>().into_iter().rev().collect())
}

fn substr(call: &Call) -> Outcome {
    let (text, offset, length) = (call.text(0), call.integer(1)?, call.integer(2)?);
    let distance = offset.unsigned_abs() as usize;
    let skip = if offset < 0 { graphemes::count(text).saturating_sub(distance) } else { distance };
    let (_, rest) = graphemes::split_at(text, skip);
    // In the peers a length of zero, counted from the end, also means "all the rest".
    let takes_all = length < 0 || (length == 0 && offset < 0);
    Ok(Value::string(if takes_all { rest } else { graphemes::split_at(rest, length as usize).0 }))
}
