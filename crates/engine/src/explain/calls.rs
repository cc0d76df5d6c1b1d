//! Functions that only rearrange their arguments, so that a part can be followed through them.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use terrane_plan::explanation::Fact;
use terrane_syntax::{Call, Expr, ExprKind};
use terrane_value::{Data, Step, Value};

use super::aim::{Aim, Aspect, Exposure, Sides, spelt_for, step_for};
use super::site::Site;
use super::{Explainer, Links};
use crate::likeness::{document, is_blank, text_of};

/// For each element of a result, the operand that it comes from and its path there.
#[derive(Default)]
pub struct Layout(FxHashMap<Step, (usize, Vec<Step>)>);

impl Layout {
    pub fn get(&self, step: &Step) -> Option<&(usize, Vec<Step>)> {
        self.0.get(&plain(step))
    }

    fn put(&mut self, step: &Step, operand: usize, path: Vec<Step>) {
        self.0.insert(plain(step), (operand, path));
    }

    fn push(&mut self, operand: usize, path: Vec<Step>) {
        self.put(&Step::Index(self.0.len()), operand, path);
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

fn name_of(call: &Call) -> &str {
    call.name.strip_prefix("core::").unwrap_or(&call.name)
}

impl Explainer<'_> {
    /// Returns whether it has accounted for the arguments.
    pub(super) fn call(
        &mut self,
        site: &Site,
        (expr, sides): (&Expr, &Sides),
        call: &Call,
        aim: &Aim,
        links: &mut Links,
    ) -> bool {
        let name = name_of(call);
        match (name, &*call.arguments) {
            ("timestamp" | "uuid" | "bcrypt" | "plantimestamp", _) => {
                let fact = Fact::Function(name.into(), None);
                self.root(&site.owner, fact, Some(expr.span()), links);
            }
            (_, [path, rest @ ..]) if name.starts_with("file") || name == "templatefile" => {
                if aim.is_edit() {
                    let fact = Fact::Function(name.into(), self.sides(site, path).now);
                    self.root(&site.owner, fact, Some(expr.span()), links);
                } else {
                    self.trace(site, path, &aim.whole(), links);
                }
                rest.iter().for_each(|argument| self.trace(site, argument, &aim.whole(), links));
            }
            ("merge" | "concat" | "keys" | "values", all)
                if aim.aspect == Aspect::Size && aim.path.is_empty() && !call.expands_last =>
            {
                all.iter().for_each(|argument| self.trace(site, argument, aim, links));
            }
            ("merge" | "concat" | "flatten" | "values" | "zipmap", _)
            | ("compact" | "distinct" | "reverse" | "slice" | "sort", _) => {
                return match aim.path.is_empty() {
                    true => self.by_parts(site, (expr, sides), aim, links),
                    false => self.rearranged(site, (expr, sides), call, aim, links),
                };
            }
            _ if call.expands_last => return false,
            // Equal elements count as one, so their values matter too.
            ("toset", [_]) if aim.aspect == Aspect::Size => return false,
            ("tolist" | "toset" | "tomap" | "tostring" | "tonumber" | "tobool", [inner]) => {
                self.trace(site, inner, aim, links);
            }
            ("sensitive" | "nonsensitive", [inner]) => {
                let exposure = Exposure::Hidden;
                self.trace(site, inner, &Aim { exposure, ..aim.clone() }, links);
            }
            ("try" | "coalesce" | "coalescelist", options) => {
                return self.first_of(site, (name, sides), options, aim, links);
            }
            ("lookup", [map, key, default @ ..]) => {
                let inner = self.indexed(site, key, aim, links);
                self.trace(site, map, &inner, links);
                let entries = self.sides(site, map);
                let entry = entries.at(&inner.path[..inner.path.len().min(1)]);
                if inner.path.is_empty() || aim.view(&entry).is_none() {
                    default.iter().for_each(|default| self.trace(site, default, aim, links));
                }
            }
            ("element", [list, index]) => {
                let length = aim.view(&self.sides(site, list)).map_or(0, |it| it.children().len());
                let position = aim.view(&self.sides(site, index)).and_then(step_for);
                let (Some(Step::Index(position)), 1..) = (position, length) else { return false };
                self.trace_choice(site, index, aim, links);
                self.trace(site, list, &aim.behind(&[Step::Index(position % length)]), links);
                return !links.is_empty() || aim.is_edit();
            }
            ("one", [list]) => {
                self.trace(site, list, &aim.behind(&[Step::Index(0)]), links);
                return !links.is_empty();
            }
            ("length", [collection]) if aim.is_edit() => {
                self.trace(site, collection, &aim.size(), links)
            }
            ("length", [collection]) => {
                let sides = self.sides(site, collection);
                for part in aim.whole().parts(&sides) {
                    let part = Aim { aspect: Aspect::Presence, ..part };
                    if part.concerns(&sides) {
                        self.trace(site, collection, &part, links);
                    }
                }
                return !links.is_empty();
            }
            ("jsonencode", [inner]) => {
                let was = aim.was().and_then(document);
                self.trace(site, inner, &aim.along([]).formerly(was), links);
            }
            ("format", [spec, arguments @ ..]) => {
                return self.format(site, sides, (spec, arguments), aim, links);
            }
            _ => return false,
        }
        true
    }

    /// Follows the option that is taken, and those before it, which may have been taken before.
    fn first_of(
        &mut self,
        site: &Site,
        (function, result): (&str, &Sides),
        options: &[Expr],
        aim: &Aim,
        links: &mut Links,
    ) -> bool {
        for option in options {
            let sides = self.sides(site, option);
            let is_void = |value: &Value| match function {
                "try" => false,
                "coalesce" => value.is_null() || value.as_str().is_some_and(|text| text.is_empty()),
                _ => is_blank(value),
            };
            let is_taken = aim.view(&sides).is_some_and(|value| !is_void(value));
            if is_taken || !aim.is_edit() || aim.may_be_handed_over(result) {
                self.trace(site, option, aim, links);
            }
            if is_taken {
                return !links.is_empty() || aim.is_edit();
            }
        }
        false
    }

    fn rearranged(
        &mut self,
        site: &Site,
        (expr, sides): (&Expr, &Sides),
        call: &Call,
        aim: &Aim,
        links: &mut Links,
    ) -> bool {
        let Some(value) = aim.view(sides).filter(|it| it.is_known() && it.marks().is_empty())
        else {
            return false;
        };
        let layout = self.layout(site, expr, aim);
        match layout.get(&spelt_for(value, &aim.path[0])) {
            Some((operand, path)) => {
                let inner = aim.along(&aim.path[1..]).behind(path);
                let is_in_set = path.iter().any(|step| matches!(step, Step::Element(_)));
                let inner = if is_in_set { aim.whole() } else { inner };
                self.trace(site, &call.arguments[*operand], &inner, links);
                let had_value = aim.was().is_none_or(|was| !was.is_null()) && !aim.seeks_presence();
                if name_of(call) == "merge" && had_value && aim.may_be_handed_over(sides) {
                    // A later map may have had the key, and so have hidden this one's.
                    let later =
                        call.arguments[*operand + 1..].iter().filter(|map| !map.is_literal());
                    later.for_each(|map| {
                        self.trace(site, map, &aim.presence_of(aim.path[0].clone()), links)
                    });
                }
                !links.is_empty() || aim.is_edit()
            }
            // Any of the maps may have had the key.
            None if name_of(call) == "merge" && !call.expands_last => {
                call.arguments.iter().for_each(|map| self.trace(site, map, aim, links));
                true
            }
            None => false,
        }
    }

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
