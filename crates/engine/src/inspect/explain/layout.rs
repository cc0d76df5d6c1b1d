//! Where each element of a collection comes from. Worked out once, it serves every instance.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use terrane_syntax::{Expr, ExprKind};
use terrane_value::{Data, Step, Value};

use super::Explainer;
use super::aim::{Aim, step_for};
use super::calls::name_of;
use super::site::Site;
use crate::inspect::likeness::text_of;

/// For each element of a result, the operand that it comes from and its path there.
#[derive(Default)]
pub struct Layout {
    origins: FxHashMap<Step, (usize, Vec<Step>)>,
    /// The items of an object whose keys are not constants.
    pub computed_keys: Vec<usize>,
}

impl Layout {
    pub fn get(&self, step: &Step) -> Option<&(usize, Vec<Step>)> {
        self.origins.get(&plain(step))
    }

    fn put(&mut self, step: &Step, operand: usize, path: Vec<Step>) {
        self.origins.insert(plain(step), (operand, path));
    }

    fn push(&mut self, operand: usize, path: Vec<Step>) {
        self.put(&Step::Index(self.origins.len()), operand, path);
    }

    fn flatten(&mut self, value: &Value, path: &mut Vec<Step>) {
        if value.as_seq().is_none() {
            return self.push(0, path.clone());
        }
        for (step, element) in value.steps() {
            path.push(step);
            self.flatten(element, path);
            path.pop();
        }
    }
}

fn plain(step: &Step) -> Step {
    match step {
        Step::Attribute(name) => Step::Key(name.clone()),
        other => other.clone(),
    }
}

impl Explainer<'_> {
    pub(super) fn layout(&mut self, site: &Site, expr: &Expr, aim: &Aim) -> Rc<Layout> {
        let key = self.fixed(site, expr).map(|fixed| (fixed, aim.is_edit()));
        if let Some(known) = key.and_then(|key| self.memos.layouts.get(&key)) {
            return known.clone();
        }
        let layout = Rc::new(self.lay_out(site, expr, aim).unwrap_or_default());
        self.memos.layouts.extend(key.map(|key| (key, layout.clone())));
        layout
    }

    fn lay_out(&mut self, site: &Site, expr: &Expr, aim: &Aim) -> Option<Layout> {
        let mut layout = Layout::default();
        match expr.kind() {
            ExprKind::Tuple(items) => (0..items.len()).for_each(|at| layout.push(at, Vec::new())),
            ExprKind::Object { items, .. } => {
                for (at, item) in items.iter().enumerate() {
                    layout.put(&self.key(site, &item.key, aim)?, at, Vec::new());
                    layout.computed_keys.extend((!item.key.is_literal()).then_some(at));
                }
            }
            ExprKind::For(each) => {
                let collection = self.open_value(site, &each.head.collection, aim)?;
                for (step, _) in collection.steps() {
                    let inside = self.iteration(site, each, Some(&step));
                    if let Some(condition) = &each.condition
                        && !self.open_value(&inside, condition, aim)?.as_bool()?
                    {
                        continue;
                    }
                    match &each.key {
                        Some(key) => layout.put(&self.key(&inside, key, aim)?, 0, vec![step]),
                        None => layout.push(0, vec![step]),
                    }
                }
            }
            ExprKind::Call(call) => {
                let mut operands = Vec::new();
                for (at, argument) in call.arguments.iter().enumerate() {
                    let value = self.open_value(site, argument, aim)?;
                    match call.expands_last && at + 1 == call.arguments.len() {
                        true => {
                            operands.extend(value.steps().map(|(s, v)| (at, vec![s], v.clone())))
                        }
                        false => operands.push((at, Vec::new(), value)),
                    }
                }
                let result = self.open_value(site, expr, aim)?;
                return of_call(name_of(call), &operands, &result);
            }
            _ => return None,
        }
        Some(layout)
    }

    /// A value whose keys are known and no secret.
    fn open_value(&mut self, site: &Site, expr: &Expr, aim: &Aim) -> Option<Value> {
        let sides = self.sides(site, expr);
        aim.view(&sides).filter(|value| value.is_known() && value.marks().is_empty()).cloned()
    }

    fn key(&mut self, site: &Site, expr: &Expr, aim: &Aim) -> Option<Step> {
        let key = self.open_value(site, expr, aim)?;
        Some(Step::Key(text_of(&key)?.as_ref().into()))
    }
}

/// Each operand comes with its argument's position, and its path within that argument.
fn of_call(name: &str, operands: &[(usize, Vec<Step>, Value)], result: &Value) -> Option<Layout> {
    let mut layout = Layout::default();
    let elements = operands.iter().flat_map(|(at, path, value)| {
        value.steps().map(move |(step, _)| (*at, step.clone(), [&path[..], &[step]].concat()))
    });
    let (_, first_path, first) = operands.first()?;
    match name {
        "merge" => elements.for_each(|(at, step, path)| layout.put(&step, at, path)),
        "concat" | "values" => elements.for_each(|(at, _, path)| layout.push(at, path)),
        _ if !first_path.is_empty() => return None,
        "flatten" => layout.flatten(first, &mut Vec::new()),
        "zipmap" => {
            let at = operands.get(1).filter(|(_, path, _)| path.is_empty())?.0;
            for (position, key) in first.children().iter().enumerate() {
                layout.put(&step_for(key)?, at, vec![Step::Index(position)]);
            }
        }
        _ if matches!(first.data(), Data::Set(_)) => return None,
        // The others pick from one list, and an element is told by its value.
        _ => {
            let steps: FxHashMap<_, _> = first.steps().rev().map(|(step, it)| (it, step)).collect();
            for element in result.children() {
                layout.push(0, vec![steps.get(element)?.clone()]);
            }
        }
    }
    Some(layout)
}
