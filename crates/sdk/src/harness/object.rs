//! One resource under test, with its state.

use std::sync::Arc;

use terrane_provider::contract::{check_compatible, check_plan, normalize_legacy, proposed_new};
use terrane_provider::{
    ApplyRequest, ImportTarget, PlanRequest, Planned, Problem, Remote, ResourceKind,
    ResourceSchema, Stored,
};
use terrane_value::{Path, Value, json};

use super::{Failure, Harness, Outcome, check_stored, configuration, differences};
use crate::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    None,
    Create,
    Update,
    Replace,
}

#[derive(Debug)]
pub struct Change {
    pub action: Action,
    pub prior: Value,
    pub planned: Value,
    /// The changes that make it a replacement.
    pub replace_paths: Vec<Path>,
    config: Value,
    object: Planned,
}

impl Change {
    /// Each as `.PATH: OLD -> NEW`.
    pub fn differences(&self) -> Vec<String> {
        differences(&self.prior, &self.planned, Value::eq)
    }
}

#[derive(Clone)]
pub struct Object<'a> {
    harness: &'a Harness,
    type_name: String,
    schema: Arc<ResourceSchema>,
    /// With the private data and the identity.
    pub stored: Remote,
}

impl<'a> Object<'a> {
    pub(super) fn new(harness: &'a Harness, type_name: &str, schema: Arc<ResourceSchema>) -> Self {
        let stored = Remote::new(Value::null(schema.block.ty().clone()));
        Self { harness, type_name: type_name.to_owned(), schema, stored }
    }

    /// Null if there is no object. After a failed apply, what the provider asked to keep.
    pub fn state(&self) -> &Value {
        &self.stored.value
    }

    /// Starts from a state that was written at a schema version.
    pub async fn load(&mut self, version: u64, attributes: &Json) -> Outcome<()> {
        self.upgrade(version, &attributes.to_string()).await
    }

    /// Returns whether the object still exists.
    pub async fn refresh(&mut self) -> Outcome<bool> {
        if !self.state().is_null() {
            let text = json::encode(self.state(), self.schema.block.ty()).expect("a state");
            self.upgrade(self.schema.version, &text).await?;
            self.read().await?;
        }
        Ok(!self.state().is_null())
    }

    /// Validates, refreshes and plans.
    pub async fn plan(&mut self, config: &Json) -> Outcome<Change> {
        let config = self.harness.validate(ResourceKind::Managed, &self.type_name, config).await?;
        self.refresh().await?;
        let (prior, mut object) =
            (self.state().clone(), self.propose(&self.stored, &config).await?);
        let (planned, mut replace_paths) =
            (object.object.value.clone(), object.requires_replace.clone());
        replace_paths.retain(|path| prior.at(path) != planned.at(path));
        let action = if prior.is_null() {
            Action::Create
        } else if !replace_paths.is_empty() {
            object = self.propose(&self.nothing(), &config).await?;
            Action::Replace
        } else if planned == prior {
            Action::None
        } else {
            Action::Update
        };
        Ok(Change { action, prior, planned, replace_paths, config, object })
    }

    /// Plans, and carries the plan out.
    pub async fn apply(&mut self, config: &Json) -> Outcome<Action> {
        let Change { action, config, object, .. } = self.plan(config).await?;
        match action {
            Action::None => return Ok(action),
            Action::Replace => self.destroy().await?,
            Action::Create | Action::Update => {}
        }
        self.carry_out(&object.object, &config).await?;
        let faults = check_compatible(&self.schema.block, &object.object.value, self.state());
        assert!(
            object.legacy || faults.is_empty(),
            "the result is not what was planned: {faults:?}"
        );
        assert!(!self.state().is_null(), "the apply gave no object");
        Ok(action)
    }

    pub async fn destroy(&mut self) -> Outcome<()> {
        let none = self.nothing().value;
        self.carry_out(&Remote { value: none.clone(), ..self.stored.clone() }, &none).await?;
        assert!(self.state().is_null(), "the object is still stored after it was destroyed");
        Ok(())
    }

    /// Imports and reads.
    pub async fn import(&mut self, id: &str) -> Outcome<()> {
        self.adopt(ImportTarget::Id(id)).await
    }

    pub async fn import_identity(&mut self, identity: &Json) -> Outcome<()> {
        let schema = self.schema.identity.as_ref().expect("a type with an identity");
        self.adopt(ImportTarget::Identity(&configuration(&schema.block, identity))).await
    }

    async fn adopt(&mut self, target: ImportTarget<'_>) -> Outcome<()> {
        let found =
            self.harness.accept(self.harness.provider.import(&self.type_name, target).await)?;
        self.stored = found.into_iter().next().expect("an imported object").object;
        self.read().await?;
        match self.state().is_null() {
            true => Err(Failure(vec![Problem::error("Cannot import", "There is no such object.")])),
            false => Ok(()),
        }
    }

    async fn upgrade(&mut self, version: u64, text: &str) -> Outcome<()> {
        let reply =
            self.harness.provider.upgrade_state(&self.type_name, version, Stored::Json(text));
        self.stored.value = self.harness.accept(reply.await)?;
        Ok(())
    }

    async fn read(&mut self) -> Outcome<()> {
        let reply = self.harness.provider.read(&self.type_name, &self.stored, None).await;
        self.store(self.harness.accept(reply)?);
        Ok(())
    }

    async fn propose(&self, prior: &Remote, config: &Value) -> Outcome<Planned> {
        let (block, type_name) = (&self.schema.block, &self.type_name);
        let proposed = &proposed_new(block, &prior.value, config);
        let request = PlanRequest { type_name, prior, proposed, config, meta: None };
        let planned = self.harness.accept(self.harness.provider.plan(request).await)?;
        let value = &planned.object.value;
        value
            .conforms_to(block.ty())
            .unwrap_or_else(|it| panic!("the plan has the wrong type: {it}"));
        let faults = check_plan(block, &prior.value, config, value);
        assert!(planned.legacy || faults.is_empty(), "the plan breaks the contract: {faults:?}");
        Ok(planned)
    }

    async fn carry_out(&mut self, planned: &Remote, config: &Value) -> Outcome<()> {
        let (type_name, prior) = (&self.type_name, self.state());
        let request = ApplyRequest { type_name, prior, planned, config, meta: None };
        let reply = self.harness.provider.apply(request).await;
        let kept =
            reply.value.as_ref().filter(|it| !(reply.has_errors() && it.object.value.is_null()));
        kept.into_iter().for_each(|applied| self.store(applied.object.clone()));
        self.harness.accept(reply).map(drop)
    }

    fn store(&mut self, object: Remote) {
        let block = &self.schema.block;
        check_stored(block, &object.value);
        assert!(
            block.without_write_only(&object.value) == object.value,
            "a write-only value is stored"
        );
        self.stored = Remote { value: normalize_legacy(block, &object.value), ..object };
    }

    fn nothing(&self) -> Remote {
        Remote::new(Value::null(self.schema.block.ty().clone()))
    }
}
