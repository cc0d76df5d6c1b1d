//! One row of a table.

use std::sync::Arc;

use terrane_provider::Nesting;
use terrane_value::{Str, Type, Value};

use super::Table;
use super::link::Link;
use crate::convert::{typed, zero};
use crate::{Json, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Required,
    Optional,
    OptionalComputed,
    Computed,
}

/// How the objects of a nested table are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Block,
    /// An attribute whose own attributes have flags.
    Attribute,
    /// An attribute of an object type, whose attributes must all be given.
    Typed,
}

#[derive(Clone)]
pub(crate) struct Nested {
    pub table: Table,
    pub nesting: Nesting,
    pub syntax: Syntax,
    /// A list of at most one, which the API has as a bare object.
    pub is_one: bool,
}

type Check = dyn Fn(&Value) -> Result<(), String> + Send + Sync;
type Compare = dyn Fn(&Value, &Value) -> bool + Send + Sync;
/// An argument, attribute or nested block. It is optional unless it says otherwise.
#[derive(Clone)]
#[must_use]
pub struct Field {
    pub(crate) name: Str,
    pub(crate) ty: Type,
    pub(crate) nested: Option<Nested>,
    pub(crate) presence: Presence,
    pub(crate) default: Option<Value>,
    pub(crate) environment: Vec<&'static str>,
    pub(crate) doc: Str,
    pub(crate) deprecation: Option<Str>,
    pub(crate) min_items: usize,
    /// Zero for no limit.
    pub(crate) max_items: usize,
    pub(crate) is_whole: bool,
    pub(crate) is_sensitive: bool,
    pub(crate) is_write_only: bool,
    pub(crate) is_volatile: bool,
    pub(crate) is_nullable: bool,
    pub(crate) replaces: bool,
    pub(crate) replaces_if: Option<Arc<Compare>>,
    pub(crate) same: Option<Arc<Compare>>,
    pub(crate) checks: Vec<Arc<Check>>,
    pub(crate) conflicts: Vec<&'static str>,
    pub(crate) needs: Vec<&'static str>,
    pub(crate) link: Link,
}

/// The schema.
impl Field {
    pub fn required(self) -> Self {
        Self { presence: Presence::Required, default: None, ..self }
    }

    pub fn optional(self) -> Self {
        Self { presence: Presence::Optional, ..self }
    }

    /// The API gives the value unless it is configured.
    pub fn optional_computed(self) -> Self {
        Self { presence: Presence::OptionalComputed, ..self }
    }

    /// Only the API gives the value. A block becomes an attribute, since nobody can write it.
    pub fn computed(self) -> Self {
        Self { presence: Presence::Computed, default: None, ..self }
    }

    /// # Panics
    /// If the value is not of the field's type.
    pub fn default(self, value: impl Into<Json>) -> Self {
        let value = typed(&value.into(), &self.ty);
        let value = value.unwrap_or_else(|error| panic!("the default of {}: {error}", self.name));
        Self { default: Some(value), ..self }
    }

    /// In a provider block, a variable that gives the value when the argument is absent. The first
    /// that is set wins.
    pub fn env(mut self, variable: &'static str) -> Self {
        self.environment.push(variable);
        self
    }

    pub fn doc(self, text: impl Into<Str>) -> Self {
        Self { doc: text.into(), ..self }
    }

    /// Using the field gives a warning with this advice.
    pub fn deprecated(self, advice: impl Into<Str>) -> Self {
        Self { deprecation: Some(advice.into()), ..self }
    }

    pub fn sensitive(self) -> Self {
        Self { is_sensitive: true, ..self }
    }

    /// Handlers get the configured value, but no plan or state ever holds it.
    pub fn write_only(self) -> Self {
        Self { is_write_only: true, ..self.not_returned() }
    }

    /// The fewest elements.
    pub fn min(self, items: usize) -> Self {
        Self { min_items: items, ..self }
    }

    /// The most elements.
    pub fn max(self, items: usize) -> Self {
        Self { max_items: items, ..self }
    }

    /// Makes nested objects an attribute of a plain object type.
    pub fn as_attribute(mut self) -> Self {
        self.nested.iter_mut().for_each(|nested| nested.syntax = Syntax::Typed);
        self
    }

    /// A rule for a configured value, which is neither null nor unknown. See [`crate::check`].
    pub fn check(
        mut self,
        rule: impl Fn(&Value) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.checks.push(Arc::new(rule));
        self
    }

    /// Refuses this field together with another of the same table.
    pub fn conflicts_with(mut self, other: &'static str) -> Self {
        self.conflicts.push(other);
        self
    }

    /// Refuses this field without another of the same table.
    pub fn needs(mut self, other: &'static str) -> Self {
        self.needs.push(other);
        self
    }
}

/// Planning.
impl Field {
    /// A change replaces the resource. On a block of a [legacy](crate::Schema::legacy) schema, only
    /// a change in the number of blocks does.
    pub fn replaces(self) -> Self {
        Self { replaces: true, replaces_if: None, ..self }
    }

    /// A change replaces the resource if this holds of the old and the new value, or if the new one
    /// is unknown. Either may be null.
    pub fn replaces_if(
        self,
        holds: impl Fn(&Value, &Value) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { replaces: true, replaces_if: Some(Arc::new(holds)), ..self }
    }

    /// Undoes [`Self::replaces`], in a table that is being reused.
    pub fn in_place(self) -> Self {
        Self { replaces: false, replaces_if: None, ..self }
    }

    /// A computed value that any update may change. Others are planned to stay as they are.
    pub fn volatile(self) -> Self {
        Self { is_volatile: true, ..self }
    }

    /// When an old and a new value mean the same, so that there is no change. See [`crate::same`].
    /// Both are known, and only in a legacy schema can one be null.
    pub fn same(self, holds: impl Fn(&Value, &Value) -> bool + Send + Sync + 'static) -> Self {
        Self { same: Some(Arc::new(holds)), ..self }
    }

    /// In a legacy schema, stores null and not a zero value when the API leaves the field out.
    pub fn nullable(self) -> Self {
        Self { is_nullable: true, ..self }
    }
}

/// Looking at a field.
impl Field {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn ty(&self) -> &Type {
        &self.ty
    }

    pub fn description(&self) -> &str {
        &self.doc
    }

    /// Empty for a field that is inlined, local or not yet in a table.
    pub fn api_name(&self) -> String {
        let is_linked = self.link.is_sent || self.link.is_returned;
        if is_linked { self.link.path().join(".") } else { String::new() }
    }

    /// The table of a nested block or attribute.
    pub fn table(&self) -> Option<&Table> {
        self.nested.as_ref().map(|nested| &nested.table)
    }

    /// Changes the nested table, if there is one.
    pub fn map_table(mut self, change: impl FnOnce(Table) -> Table) -> Self {
        if let Some(nested) = self.nested.take() {
            let nested = Nested { table: change(nested.table), ..nested };
            (self.ty, self.nested) = (nested.ty(), Some(nested));
        }
        self
    }

    pub fn is_computed(&self) -> bool {
        matches!(self.presence, Presence::Computed | Presence::OptionalComputed)
    }

    pub fn is_configurable(&self) -> bool {
        self.presence != Presence::Computed
    }

    pub fn is_block(&self) -> bool {
        self.is_configurable() && self.nested.as_ref().is_some_and(|it| it.syntax == Syntax::Block)
    }

    pub(crate) fn is_one(&self) -> bool {
        self.nested.as_ref().is_some_and(|nested| nested.is_one)
    }

    /// The value when the field is not written.
    pub(crate) fn empty(&self) -> Value {
        if self.is_block() { zero(&self.ty) } else { Value::null(self.ty.clone()) }
    }

    /// Whether a configured value is that of a field that is not written.
    pub(crate) fn is_unset(&self, value: &Value) -> bool {
        value.is_null() || (self.is_block() && value.as_seq().is_some_and(<[_]>::is_empty))
    }
}

impl Nested {
    pub fn ty(&self) -> Type {
        self.nesting.wrap(self.table.ty().clone())
    }

    /// The objects in a value of the field.
    pub fn objects<'a>(&self, value: &'a Value) -> &'a [Value] {
        match self.nesting.is_single() && value.as_fields().is_some() {
            true => std::slice::from_ref(value),
            false => value.children(),
        }
    }

    /// Rebuilds each object of `value`, beside the one at the same place in `other`, if any.
    pub fn map_objects(
        &self,
        value: &Value,
        other: Option<&Value>,
        mut change: impl FnMut(&Value, Option<&Value>) -> Value,
    ) -> Value {
        if self.nesting.is_single() {
            return change(value, other);
        }
        value.map_children(|step, object| change(object, other.and_then(|it| it.child(&step))))
    }
}
