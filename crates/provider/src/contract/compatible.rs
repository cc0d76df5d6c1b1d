//! Checks that a later value keeps the promise of an earlier plan.

use rustc_hash::FxHashMap;
use terrane_value::{Data, PathError, Type, Value};

use super::findings::{Findings, quote};
use super::{fingerprint, part};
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
        Nesting::Set => check_sets(planned, actual, check, findings),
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
            check_sets(planned, actual, &check_value, findings)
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
fn check_sets(planned: &Value, actual: &Value, check: Check, findings: &mut Findings) {
    let (planned, actual) = (planned.children(), actual.children());
    let fits =
        |p: usize, a: usize| Findings::passes(|findings| check(&planned[p], &actual[a], findings));
    let (mut lost, mut explained) = (0, vec![false; actual.len()]);
    for_each_group(planned, actual, |planned, actual| {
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
fn for_each_group(planned: &[Value], actual: &[Value], mut visit: impl FnMut(&[usize], &[usize])) {
    let mut by_known_fields: FxHashMap<Vec<usize>, Vec<usize>> = FxHashMap::default();
    for (position, element) in planned.iter().enumerate() {
        let is_settled = |field: &Value| {
            matches!(field.data(), Data::Bool(_) | Data::Number(_) | Data::String(_))
        };
        let known = fields(element).iter().enumerate().filter(|(_, field)| is_settled(field));
        by_known_fields.entry(known.map(|(index, _)| index).collect()).or_default().push(position);
    }
    for (known, positions) in by_known_fields {
        let key =
            |element: &Value| fingerprint(known.iter().map(|&index| fields(element).get(index)));
        let mut groups: FxHashMap<u64, (Vec<usize>, Vec<usize>)> = FxHashMap::default();
        for position in positions {
            groups.entry(key(&planned[position])).or_default().0.push(position);
        }
        for (position, element) in actual.iter().enumerate() {
            groups.entry(key(element)).and_modify(|group| group.1.push(position));
        }
        groups.values().for_each(|(planned, actual)| visit(planned, actual));
    }
}

/// The attributes of an object, or else the element itself.
fn fields(element: &Value) -> &[Value] {
    match element.data() {
        Data::Object(fields) => fields.values(),
        _ => std::slice::from_ref(element),
    }
}
