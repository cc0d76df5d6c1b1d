//! Answers recorded from Terraform 1.15.5's saved plans, which keep types, refinements and marks.
//!
//! Each row is an expression, a tab, and its value or `error`. `⏎`, `␍` and `␉` stand for control
//! characters. `TERRANE_EXPR_TABLES` names another folder, for longer recordings than are kept here.

use terrane_diag::Diagnostics;
use terrane_expr::TypeConstraint;
use terrane_testkit::describe;
use terrane_value::Value;

use crate::Locals;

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
