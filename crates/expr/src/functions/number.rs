//! Arithmetic beyond the operators.

use dashu_int::{IBig, UBig};
use terrane_value::{Number, Type, Value, convert};

use super::{Declarations, any, float, number};
use crate::function::{Accepts, Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let signum = |call: &Call| Ok(Value::number(call.integer(0)?.signum()));
    vec![
        ("abs", exact(Accepts::MARKED_INSIDE, Number::abs)),
        ("ceil", exact(Accepts::empty(), Number::ceil)),
        ("floor", exact(Accepts::empty(), Number::floor)),
        ("log", approximate("base", |x, base| float::ln(x) / float::ln(base))),
        ("max", extreme(|best, next| next > best)),
        ("min", extreme(|best, next| next < best)),
        ("parseint", Function::generic([any("number"), number("base")], parseint_type, parseint)),
        ("pow", approximate("power", float::pow)),
        ("signum", Function::new([number("num")], Type::Number, signum)),
        ("sum", Function::new([any("list")], Type::Number, sum)),
    ]
}

fn exact(accepts: Accepts, body: fn(&Number) -> Number) -> Function {
    Function::new([number("num").accepting(accepts)], Type::Number, move |c| {
        Ok(Value::number(body(c.number(0))))
    })
}

fn approximate(second: &str, body: fn(f64, f64) -> f64) -> Function {
    Function::new([number("num"), number(second)], Type::Number, move |call| {
        let double = |index| match call.number(index).to_f64() {
            x if x.is_infinite() && !call.number(index).is_infinite() => {
                Err(Fault::at(index, "is too large for double precision"))
            }
            x => Ok(x),
        };
        let result = Number::from_f64(body(double(0)?, double(1)?));
        result.map(Value::number).ok_or_else(|| Fault::new("the result is not a real number"))
    })
}

fn extreme(beats: fn(&Number, &Number) -> bool) -> Function {
    let function = Function::new([], Type::Number, move |call| {
        let numbers = call.args.iter().filter_map(Value::as_number);
        let best = numbers.reduce(|best, next| if beats(best, next) { next } else { best });
        best.cloned().map(Value::number).ok_or_else(|| Fault::new("at least one number is needed"))
    });
    function.with_rest(number("numbers"))
}

fn sum(call: &Call) -> Outcome {
    let list = &call.args[0];
    let not_numbers = || Fault::at(0, "must be a list, a set or a tuple of numbers");
    let items = list.as_seq().ok_or_else(not_numbers)?;
    if !list.is_wholly_known() {
        return Ok(Value::unknown(Type::Number));
    }
    let mut numbers = items.iter().map(|item| {
        let number = convert(item, &Type::Number).ok().and_then(|n| n.as_number().cloned());
        number.ok_or_else(not_numbers)
    });
    let first = numbers.next().ok_or_else(|| Fault::at(0, "the list is empty"))??;
    let total = numbers.try_fold(first, |total, next| {
        total.add(&next?).map_err(|error| Fault::at(0, "the numbers have no sum").with(error))
    });
    total.map(Value::number)
}

fn parseint_type(call: &Call) -> Outcome<Type> {
    match call.args[0].ty() {
        Type::String => Ok(Type::Number),
        _ => Err(Fault::wrong_type(0, "must be a string", &call.args[0])),
    }
}

const MAX_DIGITS: usize = 10_000;

fn parseint(call: &Call) -> Outcome {
    parseint_type(call)?;
    let base = match call.integer(1)? {
        base @ 2..=62 => base as u32,
        _ => return Err(Fault::at(1, "must be from 2 to 62")),
    };
    let text = call.text(0);
    if text.len() > MAX_DIGITS {
        return Err(Fault::at(0, "is over the limit of 10,000 digits"));
    }
    let integer = parse_integer(text, base)
        .ok_or_else(|| Fault::at(0, "is not a whole number in this base").quoting(text))?;
    let number = Number::from_big_integer(integer).ok_or_else(|| Fault::at(0, "is too large"))?;
    Ok(Value::number(number))
}

/// Above base 36, the capital letters are digits of their own, after the small ones.
pub(super) fn parse_integer(text: &str, base: u32) -> Option<IBig> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let magnitude = digits.chars().try_fold(UBig::ZERO, |total, c| {
        let digit = c.to_digit(36)? + if base > 36 && c.is_ascii_uppercase() { 26 } else { 0 };
        (digit < base).then(|| total * base + digit)
    });
    let magnitude = IBig::from(magnitude.filter(|_| !digits.is_empty())?);
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}
