//! Answers recorded from Terraform 1.15.5's saved plans, which keep types, refinements and marks.
//!
//! Each row is an expression, a tab, and its value or `error`. `⏎`, `␍` and `␉` stand for control
//! characters. `TERRANE_EXPR_TABLES` names another folder, for longer recordings than are kept here.

use terrane_diag::Diagnostics;
use terrane_expr::TypeConstraint;
use terrane_value::{Bound, Data, Refinement, Type, Value};

use crate::Locals;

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

fn describe(value: &Value) -> String {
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

fn evaluate(locals: &Locals, question: &str) -> Option<Value> {
    let text = question.replace('⏎', "\n").replace('␍', "\r").replace('␉', "\t");
    locals.evaluate(&locals.parse(&text)).ok()
}

/// `VALUE as TYPE`: what a module's variable of that type receives.
fn assign(locals: &Locals, question: &str) -> Option<Value> {
    let (value, ty) = question.split_once(" as ").unwrap();
    let mut diags = Diagnostics::default();
    let constraint = TypeConstraint::parse(&locals.parse(ty), &mut diags);
    diags.check().ok()?;
    constraint.apply(&evaluate(locals, value)?).ok()
}

fn check_table(name: &str, answer: fn(&Locals, &str) -> Option<Value>) {
    let kept = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/expr/data");
    let folder = std::env::var("TERRANE_EXPR_TABLES").unwrap_or_else(|_| kept.to_owned());
    let table = std::fs::read_to_string(format!("{folder}/{name}.tsv")).unwrap();
    let locals = Locals::new(include_str!("data/prelude.hcl"));
    let differences: Vec<_> = table
        .lines()
        .filter_map(|row| {
            let (question, recorded) = row.split_once('\t').unwrap();
            let ours = answer(&locals, question).as_ref().map_or("error".to_owned(), describe);
            (ours != recorded)
                .then(|| format!("{question}\n  recorded {recorded}\n  ours     {ours}\n"))
        })
        .collect();
    assert!(!table.is_empty());
    assert!(differences.is_empty(), "{} rows differ:\n{}", differences.len(), differences.concat());
}

#[test]
fn edge_cases_and_heredocs() {
    check_table("written", evaluate);
}

#[test]
fn random_expressions_with_nulls_unknowns_and_marks() {
    check_table("generated", evaluate);
}

#[test]
fn the_convert_function() {
    check_table("convert", evaluate);
}

#[test]
fn variable_types_with_defaults() {
    check_table("variables", assign);
}
