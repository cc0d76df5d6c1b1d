//! What a state holds, and how an entry changes it.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use terrane_addr::{
    AbsResource, DeposedKey, InstanceKey, ProviderAddr, ProviderConfig, ResourceInstance,
};
use terrane_value::{Str, Value};

use crate::checks::same_results;
use crate::{CheckResult, Entry, Extra, Object};

/// A state and its place in history.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    /// Given when the state is first written, and never changed.
    pub lineage: String,
    /// Rises whenever the content changes.
    pub serial: u64,
    pub tool_version: String,
    pub state: State,
}

/// Clones share their objects. Two states are equal when their content means the same.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub resources: BTreeMap<AbsResource, ResourceState>,
    pub outputs: BTreeMap<Str, OutputValue>,
    pub checks: Option<Vec<CheckResult>>,
    pub extra: Extra,
    /// The unknown fields of outputs, by name.
    pub output_extra: BTreeMap<Str, Extra>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceState {
    pub provider: ProviderConfig,
    pub instances: BTreeMap<InstanceKey, InstanceState>,
    pub extra: Extra,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InstanceState {
    pub current: Option<Arc<Object>>,
    pub deposed: BTreeMap<DeposedKey, Arc<Object>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OutputValue {
    pub value: Value,
    pub sensitive: bool,
}

impl ResourceState {
    pub fn new(provider: ProviderConfig) -> Self {
        Self { provider, instances: BTreeMap::new(), extra: Extra::default() }
    }
}

impl InstanceState {
    pub fn object(&self, deposed: Option<DeposedKey>) -> Option<&Arc<Object>> {
        deposed.map_or(self.current.as_ref(), |key| self.deposed.get(&key))
    }

    /// The current object, then the deposed ones.
    pub fn objects(&self) -> impl Iterator<Item = (Option<DeposedKey>, &Arc<Object>)> {
        let deposed = self.deposed.iter().map(|(key, object)| (Some(*key), object));
        self.current.iter().map(|object| (None, object)).chain(deposed)
    }

    /// Sets or removes one object, and returns what was there.
    pub fn replace(
        &mut self,
        deposed: Option<DeposedKey>,
        object: Option<Arc<Object>>,
    ) -> Option<Arc<Object>> {
        match (deposed, object) {
            (None, object) => std::mem::replace(&mut self.current, object),
            (Some(key), Some(object)) => self.deposed.insert(key, object),
            (Some(key), None) => self.deposed.remove(&key),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.current.is_none() && self.deposed.is_empty()
    }
}

impl State {
    /// Whether there is neither a resource nor an output.
    pub fn is_empty(&self) -> bool {
        self.resources.is_empty() && self.outputs.is_empty()
    }

    pub fn instance(&self, addr: &ResourceInstance) -> Option<&InstanceState> {
        self.resources.get(&addr.abs_resource())?.instances.get(&addr.key)
    }

    pub fn object(
        &self,
        addr: &ResourceInstance,
        deposed: Option<DeposedKey>,
    ) -> Option<&Arc<Object>> {
        self.instance(addr)?.object(deposed)
    }

    /// Every object, in the order of their addresses.
    pub fn objects(
        &self,
    ) -> impl Iterator<Item = (ResourceInstance, Option<DeposedKey>, &ResourceState, &Arc<Object>)>
    {
        self.resources.iter().flat_map(|(addr, resource)| {
            resource.instances.iter().flat_map(move |(key, instance)| {
                instance.objects().map(move |(deposed, object)| {
                    (addr.instance(key.clone()), deposed, resource, object)
                })
            })
        })
    }

    pub fn providers(&self) -> BTreeSet<ProviderAddr> {
        self.resources.values().map(|resource| resource.provider.provider.clone()).collect()
    }

    /// Makes one change, and removes any instance or resource that it leaves empty.
    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Intent { .. } => {}
            Entry::Put { addr, deposed, provider, object: Some(object) } => {
                let slot = self.resources.entry(addr.abs_resource());
                let resource = slot.or_insert_with(|| ResourceState::new(provider.clone()));
                resource.provider = provider;
                resource.instances.entry(addr.key).or_default().replace(deposed, Some(object));
            }
            Entry::Put { addr, deposed, object: None, .. } => self.remove(addr, deposed),
            Entry::Output { name, value: Some(output) } => {
                self.outputs
                    .insert(name, OutputValue { value: output.value.unmarked_deep(), ..output });
            }
            Entry::Output { name, value: None } => {
                self.outputs.remove(&name);
                self.output_extra.remove(&name);
            }
            Entry::Checks(checks) => self.checks = checks,
        }
    }

    fn remove(&mut self, addr: ResourceInstance, deposed: Option<DeposedKey>) {
        let Slot::Occupied(mut resource) = self.resources.entry(addr.abs_resource()) else {
            return;
        };
        if let Slot::Occupied(mut instance) = resource.get_mut().instances.entry(addr.key) {
            instance.get_mut().replace(deposed, None);
            if instance.get().is_empty() {
                instance.remove();
            }
        }
        if resource.get().instances.is_empty() {
            resource.remove();
        }
    }

    /// The entries that give this state the objects, outputs and checks of another.
    pub fn entries_to(&self, other: &State) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (addr, deposed, resource, _) in self.objects() {
            if other.object(&addr, deposed).is_none() {
                let provider = resource.provider.clone();
                entries.push(Entry::Put { addr, deposed, provider, object: None });
            }
        }
        for (addr, deposed, resource, object) in other.objects() {
            let ours = self.resources.get(&addr.abs_resource());
            let same_provider = ours.is_some_and(|ours| ours.provider == resource.provider);
            if !same_provider || self.object(&addr, deposed) != Some(object) {
                let provider = resource.provider.clone();
                entries.push(Entry::Put { addr, deposed, provider, object: Some(object.clone()) });
            }
        }
        let names: BTreeSet<_> = self.outputs.keys().chain(other.outputs.keys()).collect();
        for name in
            names.into_iter().filter(|name| self.outputs.get(*name) != other.outputs.get(*name))
        {
            entries.push(Entry::Output {
                name: name.clone(),
                value: other.outputs.get(name).cloned(),
            });
        }
        if !same_results(&self.checks, &other.checks) {
            entries.push(Entry::Checks(other.checks.clone()));
        }
        entries
    }
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.resources == other.resources
            && self.outputs == other.outputs
            && same_results(&self.checks, &other.checks)
            && self.extra == other.extra
            && self.output_extra == other.output_extra
    }
}
