//! Expressions in a configuration: their constant values and what they refer to.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::sync::Arc;

use serde::Serialize;
use terrane_addr::{Reference, Subject};
use terrane_config::{Arguments, Blocks, BoundBlock, BoundBody, Dependency, Item, ItemContent};
use terrane_diag::{Diagnostics, Sources};
use terrane_expr::{Constant, Environment, Phase, evaluate_literal};
use terrane_provider::{Block, Nesting};
use terrane_syntax::{Attribute, Dialect, Expr, Free, StepKey};
use terrane_value::{Str, Value};

use super::value::Known;

#[derive(Default, Serialize)]
pub(super) struct Expression {
    #[serde(skip_serializing_if = "Option::is_none")]
    constant_value: Option<Known<Value>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    references: Vec<String>,
}

impl Expression {
    pub fn new(expr: &Expr) -> Self {
        let mut expression = Self::constant(|diags| evaluate_literal(expr, diags));
        expr.visit_free(&mut |free| expression.refer_to(free));
        expression
    }

    fn constant(evaluate: impl FnOnce(&mut Diagnostics) -> Value) -> Self {
        let mut diags = Diagnostics::default();
        let value = Some(evaluate(&mut diags))
            .filter(|value| !diags.has_errors() && value.is_wholly_known());
        Self { constant_value: value.map(Known), references: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.constant_value.is_none() && self.references.is_empty()
    }

    /// Lists a reference, then each shorter one that it passes through.
    fn refer_to(&mut self, free: Free) {
        let Free::Traversal(traversal) = free else { return };
        let Ok(reference) = Reference::parse(traversal, &mut Diagnostics::default()) else {
            return;
        };
        let first = self.references.len();
        if let Subject::ModuleOutput { call, key, .. } = &reference.subject {
            self.references.push(format!("module.{call}{key}"));
        }
        let mut text = reference.subject.to_string();
        for step in &traversal.steps[reference.consumed..] {
            self.references.push(text.clone());
            let _ = write!(text, "{}", step.key);
        }
        self.references.push(text);
        self.references[first..].reverse();
    }
}

pub(super) fn dependencies(depends_on: &[Dependency]) -> Vec<String> {
    let address = |Dependency { reference, traversal }: &Dependency| {
        let next = traversal.steps.get(reference.consumed).map(|step| &step.key);
        match (&reference.subject, next) {
            (
                subject @ (Subject::Resource(_) | Subject::ModuleCall(_)),
                Some(key @ (StepKey::Number(_) | StepKey::String(_))),
            ) => format!("{subject}{key}"),
            (subject, _) => subject.to_string(),
        }
    };
    depends_on.iter().map(address).collect()
}

pub(super) type Expressions = BTreeMap<Str, Member>;

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Member {
    Argument(Expression),
    Block(Expressions),
    Blocks(Vec<Expressions>),
    Labelled(BTreeMap<Str, Expressions>),
}

pub(super) fn of_attributes(attributes: &BTreeMap<Str, Attribute>) -> Expressions {
    attributes
        .iter()
        .map(|(name, it)| (name.clone(), Member::Argument(Expression::new(&it.expr))))
        .collect()
}

/// As in Terraform, `dynamic` blocks are left out.
pub(super) fn of_arguments(arguments: &Arguments, schema: &Arc<Block>) -> Expressions {
    of_body(&arguments.bind(schema, &mut Diagnostics::default()))
}

fn of_body(body: &BoundBody) -> Expressions {
    let member = |item: &Item| match &item.content {
        ItemContent::Attribute(attribute) => {
            Some(Member::Argument(Expression::new(&attribute.expr)))
        }
        ItemContent::Blocks(group) => of_blocks(group),
    };
    body.items().iter().filter_map(|item| Some((item.name.clone(), member(item)?))).collect()
}

fn of_blocks(group: &Blocks) -> Option<Member> {
    let written: Vec<&BoundBlock> =
        group.blocks.iter().filter(|block| block.dynamic.is_none()).collect();
    let last = written.last()?;
    Some(match group.nesting {
        _ if group.for_attribute => Member::Argument(attribute_as_blocks(&written)),
        Nesting::Single | Nesting::Group => Member::Block(of_body(&last.body)),
        Nesting::List | Nesting::Set => {
            Member::Blocks(written.iter().map(|block| of_body(&block.body)).collect())
        }
        Nesting::Map => Member::Labelled(
            written
                .iter()
                .filter_map(|block| Some((block.label.clone()?, of_body(&block.body))))
                .collect(),
        ),
    })
}

/// Blocks that stand for a list of objects count as one expression.
fn attribute_as_blocks(blocks: &[&BoundBlock]) -> Expression {
    let (mut expression, mut is_constant) = (Expression::default(), true);
    for block in blocks {
        block.body.visit_free(&mut |free| {
            is_constant = false;
            expression.refer_to(free);
        });
    }
    if !is_constant {
        return expression;
    }
    let environment = Environment::new(Dialect::default(), Phase::Validate, Sources::default());
    Expression::constant(|diags| {
        Value::tuple(
            blocks
                .iter()
                .map(|block| block.body.evaluate(&Constant(&environment), diags))
                .collect(),
        )
    })
}
