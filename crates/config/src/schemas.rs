//! The schemas of the providers that a configuration uses.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_addr::{Mode, ProviderAddr, Resource};
use terrane_provider::{ProviderSchema, ResourceKind, ResourceSchema};

#[derive(Clone, Debug, Default)]
pub struct Schemas(pub BTreeMap<ProviderAddr, Arc<ProviderSchema>>);

impl Schemas {
    pub fn resource(
        &self,
        provider: &ProviderAddr,
        addr: &Resource,
    ) -> Option<Arc<ResourceSchema>> {
        self.0.get(provider)?.resource(kind_of(addr.mode), &addr.type_name)
    }
}

pub fn kind_of(mode: Mode) -> ResourceKind {
    match mode {
        Mode::Managed => ResourceKind::Managed,
        Mode::Data => ResourceKind::Data,
        Mode::Ephemeral => ResourceKind::Ephemeral,
        Mode::Action => ResourceKind::Action,
        Mode::List => ResourceKind::List,
    }
}
