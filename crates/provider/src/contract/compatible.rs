//! Checks that a later value keeps the promise of an earlier plan.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;
use terrane_value::{Data, PathError, Type, Value};

use super::findings::{Findings, quote};
use super::sieve::{Fact, Sieve};
use super::{part, place_of};
use crate::{Block, Member, NestedBlock, Nesting};

/// Every way in which `actual` differs from `planned`, other than by making unknown values known.
pub fn check_compatible(block: &Block, planned: &Value, actual: &Value) -> Vec<PathError> {
    Findings::collect(&[planned, actual], |findings| check_object(block, planned, actual, findings))
}

/// Compares a planned and an actual element.
type Check<'a> = &'a dyn Fn(&Value, &Value, &mut Findings);

fn check_object(block: &Block, planned: &Value, actual: &Value, findings: &mut Findings) {
    match (planned.is_null(), actual.is_null()) {
        (true, true) => return,
        (true, false) => {
            return findings
                .report(|| "the object was planned to be absent, but is present".into());
        }
        (false, true) => {
            return findings
                .report(|| "the object was planned to be present, but is absent".into());
        }
        (false, false) => {}
    }
    for (name, member) in block.members() {
        let (planned, actual) = (&part(planned, name, member), &part(actual, name, member));
        if planned != actual {
            findings.in_member(name, member, &[planned, actual], |findings| match member {
                Member::Attribute(_) => {
                    check_value(&planned.unmarked_deep(), &actual.unmarked_deep(), findings)
                }
                Member::Block(nested) => check_blocks(nested, planned, actual, findings),
            });
        }
    }
}

fn check_blocks(nested: &NestedBlock, planned: &Value, actual: &Value, findings: &mut Findings) {
    let check: Check =
        &|planned, actual, findings| check_object(&nested.block, planned, actual, findings);
    match nested.nesting {
        // An unknown `dynamic` block may come to any number of blocks, none included.
        _ if !planned.is_known() => {}
        Nesting::Single | Nesting::Group => check(planned, actual, findings),
        _ if planned.is_null() || actual.is_null() || !actual.is_known() => {}
        Nesting::Set => check_sets(Some(&nested.block), planned, actual, check, findings),
        Nesting::List | Nesting::Map => check_keyed(planned, actual, check, findings),
    }
}

fn check_value(planned: &Value, actual: &Value, findings: &mut Findings) {
    let ty = planned.ty();
    if ty == Type::Dynamic {
        return;
    }
    if actual.conforms_to(&ty).is_err() {
        return findings
            .report(|| format!("was planned with type {ty}, but has type {}", actual.ty()));
    }
    match planned.data() {
        Data::Unknown(_) => {
            if actual.is_known() && planned.equals(actual).as_bool() == Some(false) {
                findings.report(|| format!("is {}, which the plan had ruled out", quote(actual)));
            }
        }
        Data::Set(_) if actual.as_seq().is_some() => {
            check_sets(None, planned, actual, &check_value, findings)
        }
        _ if is_container(planned) && is_container(actual) => {
            check_keyed(planned, actual, &check_value, findings)
        }
        _ if planned.same(actual) => {}
        _ => findings
            .report(|| format!("was planned as {}, but is {}", quote(planned), quote(actual))),
    }
}

fn is_container(value: &Value) -> bool {
    value.as_seq().is_some() || value.as_fields().is_some()
}

fn check_keyed(planned: &Value, actual: &Value, check: Check, findings: &mut Findings) {
    for (step, planned) in planned.steps() {
        match actual.child(&step) {
            Some(actual) => findings
                .in_element(step, &[planned, actual], |findings| check(planned, actual, findings)),
            None => findings.in_element(step, &[], |findings| {
                findings.report(|| "was planned, but is gone".into())
            }),
        }
    }
    for (step, _) in actual.steps().filter(|(step, _)| planned.child(step).is_none()) {
        findings.in_element(step, &[], |findings| {
            findings.report(|| "has appeared, but was not planned".into())
        });
    }
}

/// Elements that were unknown may turn out equal, so a set may shrink. Each element must still fit one on the other side.
fn check_sets(
    block: Option<&Block>,
    planned: &Value,
    actual: &Value,
    check: Check,
    findings: &mut Findings,
) {
    let (planned, actual) = (planned.children(), actual.children());
    let fits =
        |p: usize, a: usize| Findings::passes(|findings| check(&planned[p], &actual[a], findings));
    let (mut lost, mut explained) = (0, vec![false; actual.len()]);
    for_each_group(block, planned, actual, |planned, actual| {
        for (position, &p) in planned.iter().enumerate() {
            // Both sides are in set order, so the partner is most often at the same position.
            let (before, from) = actual.split_at(position.min(actual.len()));
            match from.iter().chain(before).find(|&&a| fits(p, a)) {
                Some(&a) => explained[a] = true,
                None => lost += 1,
            }
        }
        for &a in actual {
            explained[a] = explained[a] || planned.iter().any(|&p| fits(p, a));
        }
    });
    let new = explained.iter().filter(|explained| !**explained).count();
    if lost > 0 {
        findings
            .report(|| format!("the set lacks {lost} of its {} planned elements", planned.len()));
    } else if new > 0 {
        findings.report(|| {
            format!("the plan did not have {new} of the set's {} elements", actual.len())
        });
    } else if actual.len() > planned.len() {
        findings
            .report(|| format!("the set grew from {} elements to {}", planned.len(), actual.len()));
    }
}

/// Gives `visit` the positions of planned elements, with those of the actual elements that could fit them: the ones that
/// agree in every string, number and bool that the plan already knew.
fn for_each_group(
    block: Option<&Block>,
    planned: &[Value],
    actual: &[Value],
    mut visit: impl FnMut(&[usize], &[usize]),
) {
    if planned.len() == 1 && actual.len() == 1 {
        return visit(&[0], &[0]);
    }
    let (sieve, groups) = Sieve::new(planned.iter().map(|it| Outline::of(block, it).facts));
    let demanded = LazyCell::new(|| sieve.demanded().collect::<FxHashSet<_>>());
    let mut candidates = vec![Vec::new(); groups.len()];
    for (position, element) in actual.iter().enumerate() {
        let Outline { facts, gaps } = Outline::of(block, element);
        let satisfied = match gaps.iter().any(|gap| demanded.contains(gap)) {
            true => (0..groups.len()).collect(),
            false => sieve.satisfied_by(facts),
        };
        satisfied.into_iter().for_each(|group| candidates[group].push(position));
    }
    groups.iter().zip(&candidates).for_each(|(planned, actual)| visit(planned, actual));
}

/// What is known of an element of a set, at any depth.
#[derive(Default)]
struct Outline {
    facts: Vec<Fact>,
    /// The collections of blocks that are null or unknown, and so fit whatever was planned there.
    gaps: Vec<Fact>,
}

impl Outline {
    fn of(block: Option<&Block>, element: &Value) -> Self {
        let mut outline = Self::default();
        match block {
            Some(block) => outline.add_object(block, element, Fact::default()),
            None => outline.add_value(element, Fact::default()),
        }
        outline
    }

    fn add_object(&mut self, block: &Block, object: &Value, place: Fact) {
        if object.is_null() {
            return;
        }
        for (name, member) in block.members() {
            let (value, place) = (&part(object, name, member), place.and(name));
            match member {
                Member::Attribute(_) => self.add_value(value, place),
                Member::Block(nested) => self.add_blocks(nested, value, place),
            }
        }
    }

    fn add_blocks(&mut self, nested: &NestedBlock, blocks: &Value, place: Fact) {
        if nested.nesting.is_single() {
            return self.add_object(&nested.block, blocks, place);
        }
        if blocks.is_null() || !blocks.is_known() {
            self.gaps.push(place);
        } else if !blocks.children().is_empty() {
            self.facts.push(place);
        }
        for (step, object) in blocks.steps() {
            self.add_object(&nested.block, object, place_of(place, &step));
        }
    }

    fn add_value(&mut self, value: &Value, place: Fact) {
        match value.data() {
            Data::Bool(_) | Data::Number(_) | Data::String(_) => self.facts.push(place.and(value)),
            _ => value.steps().for_each(|(step, it)| self.add_value(it, place_of(place, &step))),
        }
    }
}
