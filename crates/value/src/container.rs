//! The shared insides of lists, sets, tuples, maps and objects.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use crate::text::position;
use crate::{Marks, Str, Type, Value};

/// Child values, with the facts about them that would otherwise take a walk to learn.
pub(crate) struct Contents {
    pub values: Box<[Value]>,
    pub marks: Marks,
    pub wholly_known: bool,
    /// [`Value::bulk`] and [`Value::depth`]. Both saturate.
    pub bulk: u32,
    pub depth: u16,
    /// The type of the whole container. Always set for an empty collection, which has no other record of it.
    pub ty: OnceLock<Type>,
}

impl Contents {
    fn new(values: Vec<Value>, ty: Option<Type>) -> Contents {
        let (mut marks, mut wholly_known, mut bulk, mut depth) = (Marks::empty(), true, 1, 0);
        for value in &values {
            marks |= value.deep_marks();
            wholly_known &= value.is_wholly_known();
            bulk += value.bulk();
            depth = depth.max(value.depth());
        }
        Contents {
            marks,
            wholly_known,
            bulk: bulk.try_into().unwrap_or(u32::MAX),
            depth: (depth + 1).try_into().unwrap_or(u16::MAX),
            values: values.into(),
            ty: ty.map_or_else(OnceLock::new, OnceLock::from),
        }
    }
}

/// The elements of a list, set or tuple.
#[derive(Clone)]
pub struct Seq(Arc<Contents>);

impl Seq {
    pub(crate) fn new(values: Vec<Value>, ty: Option<Type>) -> Seq {
        Seq(Arc::new(Contents::new(values, ty)))
    }

    pub(crate) fn contents(&self) -> &Contents {
        &self.0
    }
}

impl Deref for Seq {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.values
    }
}

impl<'a> IntoIterator for &'a Seq {
    type Item = &'a Value;
    type IntoIter = std::slice::Iter<'a, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for Seq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}

/// The entries of a map or the attributes of an object, in key order.
#[derive(Clone)]
pub struct Fields(Arc<(Arc<[Str]>, Contents)>);

impl Fields {
    pub(crate) fn new(names: Arc<[Str]>, values: Vec<Value>, ty: Option<Type>) -> Fields {
        assert_eq!(names.len(), values.len(), "each name needs one value");
        Fields(Arc::new((names, Contents::new(values, ty))))
    }

    pub(crate) fn contents(&self) -> &Contents {
        &self.0.1
    }

    pub(crate) fn names(&self) -> &Arc<[Str]> {
        &self.0.0
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|index| &self.values()[index])
    }

    pub fn position(&self, key: &str) -> Option<usize> {
        position(self.keys(), key)
    }

    pub fn iter(&self) -> std::iter::Zip<std::slice::Iter<'_, Str>, std::slice::Iter<'_, Value>> {
        self.keys().iter().zip(self.values())
    }

    pub fn keys(&self) -> &[Str] {
        self.names()
    }

    pub fn values(&self) -> &[Value] {
        &self.contents().values
    }

    pub fn len(&self) -> usize {
        self.keys().len()
    }

    pub fn is_empty(&self) -> bool {
        self.keys().is_empty()
    }
}

impl fmt::Debug for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
