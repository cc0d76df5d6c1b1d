//! Finds the element of a set that another one stands for, without trying them all.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use terrane_value::Value;

use crate::{Access, Table};

/// The positions of the elements, by a digest of some of their parts.
type Index = HashMap<u64, VecDeque<usize>>;

pub(crate) struct Pairing<'a> {
    elements: &'a [Value],
    /// Says which parts may be spelled in more than one way.
    table: Option<&'a Table>,
    is_claimed: Vec<bool>,
    /// One for each choice of parts that has been asked by.
    indices: HashMap<Vec<usize>, Index>,
}

impl<'a> Pairing<'a> {
    pub fn new(elements: &'a [Value], table: Option<&'a Table>) -> Self {
        Self { elements, table, is_claimed: vec![false; elements.len()], indices: HashMap::new() }
    }

    /// The position of the first element that `fits` and was not claimed before. Only those are
    /// tried that have each string, number and bool that `wanted` sets.
    pub fn claim(&mut self, wanted: &Value, fits: impl Fn(&Value) -> bool) -> Option<usize> {
        let is_exact = |at: usize| {
            let field = self.table.and_then(|table| table.fields().get(at));
            field.is_none_or(|field| field.same.is_none() && !field.is_write_only)
        };
        let telling = parts(wanted).iter().enumerate().filter(|&(at, part)| {
            part.is_known() && !part.is_blank() && part.children().is_empty() && is_exact(at)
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
        let candidates = index.get_mut(&key)?;
        let found =
            candidates.iter().position(|&at| !self.is_claimed[at] && fits(&self.elements[at]))?;
        candidates.remove(found).inspect(|&at| self.is_claimed[at] = true)
    }
}

fn parts(element: &Value) -> &[Value] {
    match element.data() {
        terrane_value::Data::Object(fields) => fields.values(),
        _ => std::slice::from_ref(element),
    }
}

fn digest(element: &Value, positions: &[usize]) -> u64 {
    let mut hasher = DefaultHasher::new();
    positions.iter().for_each(|&at| parts(element).get(at).hash(&mut hasher));
    hasher.finish()
}
