//! Tables of answers recorded from Terraform 1.15.5. Columns are separated by tabs, and `error` is a refusal.
//!
//! `TERRANE_VALUE_TABLES` names another folder of tables, for longer recordings than are kept here.

use terrane_value::{Number, Type, convert, json};

use crate::ty;

fn check_table<const N: usize>(name: &str, answer: impl Fn([&str; N]) -> Option<String>) {
    let kept = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/value/data");
    let folder = std::env::var("TERRANE_VALUE_TABLES").unwrap_or_else(|_| kept.to_owned());
    let table = std::fs::read_to_string(format!("{folder}/{name}.tsv")).unwrap();
    assert!(!table.is_empty());
    let wrong = table.lines().filter_map(|row| {
        let (question, recorded) = row.rsplit_once('\t').unwrap();
        let columns: Vec<_> = question.split('\t').collect();
        let ours = answer(columns.try_into().unwrap()).unwrap_or_else(|| "error".to_owned());
        (ours != recorded)
            .then(|| format!("{question}\n  recorded {recorded}\n  ours     {ours}\n"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{} rows differ:\n{}", wrong.len(), wrong.concat());
}

/// A literal, or with a suffix a number that came from a float (`f`) or an integer (`i`).
fn operand(text: &str) -> Number {
    match text.split_at(text.len() - 1) {
        (float, "f") => Number::from_f64(float.parse().unwrap()),
        (integer, "i") => Number::from_big_integer(integer.parse().unwrap()),
        _ => Number::parse(text),
    }
    .unwrap()
}

/// Evaluates `a + b * c` strictly from left to right.
fn calculate(formula: &str) -> Option<Number> {
    let words: Vec<_> = formula.split(' ').collect();
    words[1..].chunks(2).try_fold(operand(words[0]), |left, step| {
        let operation = match step[0] {
            "+" => Number::add,
            "-" => Number::sub,
            "*" => Number::mul,
            "/" => Number::div,
            _ => Number::rem,
        };
        operation(&left, &operand(step[1])).ok()
    })
}

#[test]
fn arithmetic() {
    check_table("arithmetic", |[formula]| calculate(formula).map(|number| number.to_string()));
}

#[test]
fn rounding_and_comparison() {
    check_table("comparison", |[a, b]| {
        let (a, b) = (calculate(a)?, calculate(b)?);
        Some(format!("{} {} {} {} {}", a == b, a < b, a >= b, a.floor(), a.ceil()))
    });
}

#[test]
fn parsing() {
    check_table("parsing", |[text]| Number::parse(text).map(|number| number.to_string()));
}

#[test]
fn formatting() {
    check_table("formatting", |[number, format, precision]| {
        Some(operand(number).to_text(format.parse().unwrap(), precision.parse().ok()))
    });
}

/// Values are written with their types, as a value of any type is in state.
#[test]
fn conversion() {
    check_table("conversion", |[value, to]| {
        let converted = convert(&json::decode(value, &Type::Dynamic).unwrap(), &ty(to)).ok()?;
        json::encode(&converted, &Type::Dynamic).ok()
    });
}
