//! Finds the element of a set that another one stands for, without trying them all.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use terrane_value::{Data, Value};

use crate::{Access, Field, Table};

/// The positions of the elements, by a digest of some of their parts.
type Index = HashMap<u64, VecDeque<usize>>;

/// So many candidates are tried sooner than their nested values are looked at.
const FEW: usize = 8;

pub(crate) struct Pairing<'a> {
    elements: &'a [Value],
    /// Says which parts may be spelled in more than one way.
    table: Option<&'a Table>,
    is_claimed: Vec<bool>,
    /// One for each choice of parts that has been asked by.
    indices: HashMap<Vec<usize>, Index>,
    /// By each of their [`leaves`], for elements that differ only further in.
    by_leaf: Option<Index>,
}

impl<'a> Pairing<'a> {
    pub fn new(elements: &'a [Value], table: Option<&'a Table>) -> Self {
        Self {
            elements,
            table,
            is_claimed: vec![false; elements.len()],
            indices: HashMap::new(),
            by_leaf: None,
        }
    }

    /// The position of the first element that `fits` and was not claimed before. Only those are
    /// tried that have each string, number and bool that `wanted` sets.
    pub fn claim(&mut self, wanted: &Value, fits: impl Fn(&Value) -> bool) -> Option<usize> {
        let telling = parts(wanted).iter().enumerate().filter(|&(at, part)| {
            is_leaf(part) && is_exact(self.table.and_then(|table| table.fields().get(at)))
        });
        let telling: Vec<_> = telling.map(|(at, _)| at).collect();
        let key = digest(wanted, &telling);
        let index = self.indices.entry(telling).or_insert_with_key(|telling| {
            let mut index = Index::new();
            for (at, element) in self.elements.iter().enumerate() {
                index.entry(digest(element, telling)).or_default().push_back(at);
            }
            index
        });
        let mut candidates = index.get_mut(&key)?;
        if candidates.len() > FEW {
            let by_leaf =
                self.by_leaf.get_or_insert_with(|| index_by_leaf(self.elements, self.table));
            let count = |leaf: &u64| by_leaf.get(leaf).map_or(0, VecDeque::len);
            let rarest = leaves(wanted, self.table).into_iter().min_by_key(count);
            if let Some(leaf) = rarest.filter(|leaf| count(leaf) < candidates.len()) {
                candidates = by_leaf.get_mut(&leaf)?;
            }
        }
        let found =
            candidates.iter().position(|&at| !self.is_claimed[at] && fits(&self.elements[at]))?;
        candidates.remove(found).inspect(|&at| self.is_claimed[at] = true)
    }
}

fn parts(element: &Value) -> &[Value] {
    match element.data() {
        Data::Object(fields) => fields.values(),
        _ => std::slice::from_ref(element),
    }
}

fn digest(element: &Value, positions: &[usize]) -> u64 {
    let mut hasher = DefaultHasher::new();
    positions.iter().for_each(|&at| parts(element).get(at).hash(&mut hasher));
    hasher.finish()
}

/// A string, number or bool that is set.
fn is_leaf(value: &Value) -> bool {
    value.is_known() && !value.is_blank() && value.children().is_empty()
}

/// Whether a value of the field pairs only with its equal.
fn is_exact(field: Option<&Field>) -> bool {
    field.is_none_or(|field| field.same.is_none() && !field.is_write_only)
}

fn index_by_leaf(elements: &[Value], table: Option<&Table>) -> Index {
    let mut index = Index::new();
    for (at, element) in elements.iter().enumerate() {
        for leaf in leaves(element, table) {
            index.entry(leaf).or_default().push_back(at);
        }
    }
    index
}

/// A digest of each exact leaf at any depth, with the names that lead to it. Positions are left
/// out, since a set has none.
fn leaves(element: &Value, table: Option<&Table>) -> HashSet<u64> {
    let mut found = HashSet::new();
    let mut pending = vec![(element, table, DefaultHasher::new())];
    while let Some((value, table, mut way)) = pending.pop() {
        if let Some(fields) = value.as_fields() {
            let is_object = matches!(value.data(), Data::Object(_));
            for (name, child) in fields.iter() {
                let field = table.filter(|_| is_object).and_then(|table| table.field(name));
                let inner = if is_object { field.and_then(Field::table) } else { table };
                let mut way = way.clone();
                name.hash(&mut way);
                pending.extend(is_exact(field).then_some((child, inner, way)));
            }
        } else if is_leaf(value) {
            value.hash(&mut way);
            found.insert(way.finish());
        } else {
            pending.extend(value.children().iter().map(|child| (child, table, way.clone())));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::prelude::*;

    /// Claims 200 elements, the last first, and says how many candidates were tried.
    fn tries(inner: Field, spell: fn(usize) -> String) -> usize {
        let table = Table::new([string("kind"), inner]);
        let element = |name: String| {
            let json = json!({ "kind": "same", "inner": [{ "name": name, "zone": "a" }] });
            table.from_json(&json, &Value::null(table.ty().clone())).unwrap()
        };
        let elements: Vec<_> = (0..200).map(|number| element(format!("n{number}"))).collect();
        let (mut pairing, tries) = (Pairing::new(&elements, Some(&table)), Cell::new(0));
        for number in (0..200).rev() {
            let fits = |candidate: &Value| {
                tries.set(tries.get() + 1);
                *candidate == elements[number]
            };
            assert_eq!(pairing.claim(&element(spell(number)), fits), Some(number));
        }
        tries.get()
    }

    #[test]
    fn elements_that_differ_only_in_nested_blocks_are_tried_once() {
        let inner = || Table::new([string("name"), string("zone")]);
        for field in [blocks("inner", inner()), block_set("inner", inner())] {
            assert_eq!(tries(field, |number| format!("n{number}")), 200);
        }
    }

    #[test]
    fn a_nested_value_with_several_spellings_rules_nothing_out() {
        let inner = [string("name").same(same::ignoring_case()), string("zone")];
        assert_eq!(tries(blocks("inner", inner), |number| format!("N{number}")), 200 * 201 / 2);
    }
}
