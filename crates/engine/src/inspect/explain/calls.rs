//! Functions that only rearrange their arguments, so that a part can be followed through them.

use terrane_plan::explanation::{Directory, Fact};
use terrane_syntax::{Call, Expr, ExprKind};
use terrane_value::{Marks, Step, Value};

use super::aim::{Aim, Aspect, Exposure, Sides, spelt_for, step_for};
use super::site::Site;
use super::{Explainer, Links};
use crate::inspect::likeness::{document, is_blank};

pub fn name_of(call: &Call) -> &str {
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
                    let is_secret = aim.conceals(path, &["path"]);
                    let marks = if is_secret { Marks::SENSITIVE } else { Marks::empty() };
                    let file = self.sides(site, path).now.map(|file| file.with_marks(marks));
                    let fact = Fact::Function(name.into(), file);
                    self.root(&site.owner, fact, Some(expr.span()), links);
                } else {
                    self.trace(site, path, &aim.whole(), links);
                }
                rest.iter().for_each(|argument| self.trace(site, argument, &aim.whole(), links));
            }
            ("abspath" | "pathexpand", [path]) => {
                self.trace(site, path, &aim.whole(), links);
                let which = if name == "abspath" { Directory::Working } else { Directory::Home };
                self.directory(site, which, aim, links);
            }
            ("md5" | "sha1" | "sha256" | "sha512" | "base64sha256" | "base64sha512", [input])
            | ("uuidv5", [_, input]) => {
                let exposure = aim.exposure.max(Exposure::Hashed);
                self.trace(site, input, &Aim { exposure, ..aim.whole() }, links);
                let namespace = call.arguments.iter().rev().skip(1);
                namespace.for_each(|it| self.trace_choice(site, it, aim, links));
            }
            ("sensitive" | "nonsensitive", [inner]) if !call.expands_last => {
                let exposure = Exposure::Hidden;
                self.trace(site, inner, &Aim { exposure, ..aim.clone() }, links);
            }
            // Many functions give one type to all their arguments, or to all elements.
            _ if aim.aspect == Aspect::Type => return false,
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
            ("try" | "coalesce" | "coalescelist", options) => {
                return self.first_of(site, (name, sides), options, aim, links);
            }
            ("lookup", [map, key, default @ ..]) => {
                let aim = &self.in_place_of(site, default, (aim, sides));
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
                self.trace(site, list, &aim.selected_by(&[Step::Index(position % length)]), links);
                if position >= length {
                    self.trace(site, list, &aim.size(), links);
                }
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
        for (position, option) in options.iter().enumerate() {
            let sides = self.sides(site, option);
            let is_void = |value: &Value| match function {
                "try" => false,
                "coalesce" => value.is_null() || value.as_str().is_some_and(|text| text.is_empty()),
                _ => is_blank(value),
            };
            let is_taken = aim.view(&sides).is_some_and(|value| !is_void(value));
            if is_taken {
                let aim = self.in_place_of(site, &options[position + 1..], (aim, result));
                self.trace(site, option, &aim, links);
                return true;
            }
            self.trace_passed_over(site, option, (aim, aim), result, links);
        }
        false
    }

    /// If a fallback may have given the old value, the source that now takes its place may have had none.
    fn in_place_of(
        &mut self,
        site: &Site,
        fallbacks: &[Expr],
        (aim, result): (&Aim, &Sides),
    ) -> Aim {
        let Some(was) = aim.was().filter(|was| !was.is_null()) else { return aim.clone() };
        let may_have_changed = aim.may_be_handed_over(result);
        let may_have_given = |fallback: &Expr| {
            may_have_changed && !fallback.is_literal()
                || aim.gives(&self.sides(site, fallback), was)
        };
        match fallbacks.iter().any(may_have_given) {
            true => aim.formerly(None),
            false => aim.clone(),
        }
    }

    /// For a source that has nothing now, and would win if it had. `search` is the aim within it.
    fn trace_passed_over(
        &mut self,
        site: &Site,
        source: &Expr,
        (aim, search): (&Aim, &Aim),
        result: &Sides,
        links: &mut Links,
    ) {
        let is_switched = matches!(source.kind(), ExprKind::Conditional { .. });
        if !source.is_literal() && (is_switched || aim.may_be_handed_over(result)) {
            self.trace(site, source, search, links);
        }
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
        let (name, layout) = (name_of(call), self.layout(site, expr, aim));
        let Some((operand, path)) = layout.get(&spelt_for(value, &aim.path[0])) else {
            // Any of the maps may have had the key.
            let is_merge = name == "merge" && !call.expands_last;
            let maps = call.arguments.iter().take_while(|_| is_merge);
            maps.for_each(|map| self.trace(site, map, aim, links));
            return is_merge;
        };
        let (earlier, [source, later @ ..]) = call.arguments.split_at(*operand) else {
            return false;
        };
        let aim = &match name {
            "merge" => self.in_place_of(site, earlier, (aim, sides)),
            // The list may have grown into a position that a later one had.
            "concat" if aim.is_pinned && !later.is_empty() && aim.may_be_handed_over(sides) => {
                aim.formerly(None)
            }
            _ => aim.clone(),
        };
        let is_in_set = path.iter().any(|step| matches!(step, Step::Element(_)));
        let inner = if is_in_set { aim.whole() } else { aim.along(&aim.path[1..]).behind(path) };
        self.trace(site, source, &inner, links);
        // What decides that the part comes from there.
        match name {
            "merge" if aim.seeks_presence() || aim.was().is_some_and(Value::is_null) => {}
            "merge" => {
                let key = aim.presence_of(aim.path[0].clone());
                later
                    .iter()
                    .for_each(|map| self.trace_passed_over(site, map, (aim, &key), sides, links));
            }
            "zipmap" if aim.may_be_new() => {
                earlier
                    .iter()
                    .for_each(|keys| self.trace(site, keys, &aim.whole().along(&path[..]), links));
            }
            "slice" => later.iter().for_each(|bound| self.trace_choice(site, bound, aim, links)),
            "concat" if aim.is_pinned => {
                earlier.iter().for_each(|list| self.trace(site, list, &aim.size(), links));
            }
            "flatten" | "values" | "compact" | "distinct" | "reverse" | "sort"
                if aim.is_pinned || name == "sort" && !aim.may_be_new() =>
            {
                self.trace(site, source, &aim.whole(), links);
            }
            _ => {}
        }
        true
    }
}
