//! A plan, as a resource's own hook sees it.

use std::sync::Arc;

use terrane_value::{Path, Value};

use crate::access::path_in;
use crate::call::{is_changed, value_for};
use crate::{Access, Context, Json, Result};

/// A replacement is planned twice: once against the stored object, then again as a create.
pub struct Plan<A> {
    /// Null for a create.
    pub prior: Value,
    /// As written. Any part may be unknown.
    pub config: Value,
    /// Only what is computed may be changed.
    pub planned: Value,
    /// The changes that need a new object.
    pub replace_paths: Vec<Path>,
    pub(super) context: Arc<Context<A>>,
}

impl<A> Plan<A> {
    /// `None` while the provider's own configuration is unknown.
    pub fn api(&self) -> Option<&Arc<A>> {
        self.context.api().ok()
    }

    pub fn is_create(&self) -> bool {
        self.prior.is_null()
    }

    /// Whether an existing object changes at a path, or may. Null and zero values count as equal.
    pub fn changed(&self, path: &str) -> bool {
        !self.is_create() && is_changed(&self.prior, &self.planned, path)
    }

    pub fn set(&mut self, path: &str, value: impl Into<Json>) -> Result<()> {
        let value = value_for(&self.context.schema, &self.planned, path, &value.into())?;
        self.planned = self.planned.with(path, value)?;
        Ok(())
    }

    /// Says that an attribute is known only after apply.
    pub fn unknown(&mut self, path: &str) -> Result<()> {
        let ty = value_for(&self.context.schema, &self.planned, path, &Json::Null)?.ty();
        self.planned = self.planned.with(path, Value::unknown(ty))?;
        Ok(())
    }

    /// Says that the change at a path needs a new object.
    pub fn replace(&mut self, path: &str) {
        self.replace_paths.push(path_in(self.context.schema.table.ty(), path));
    }

    /// Says that the changes at or below a path need no new object after all.
    pub fn in_place(&mut self, path: &str) {
        let path = path_in(self.context.schema.table.ty(), path);
        self.replace_paths.retain(|replaced| !replaced.0.starts_with(&path.0));
    }

    pub fn warn(&self, title: impl Into<String>, detail: impl Into<String>) {
        self.context.warn(title, detail);
    }
}
