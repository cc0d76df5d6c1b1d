//! The stored objects, sorted by the blocks that they belong to.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_addr::{
    ConfigResource, DeposedKey, InstanceKey, Mode, ProviderConfig, ResourceInstance,
};
use terrane_diag::{Diagnostic, Diagnostics};
use terrane_plan::Vertex;
use terrane_provider::Remote;
use terrane_state::{Object, State};

use crate::blueprint::{Blueprint, ResourceNode};

/// The stored objects of one resource block, across all module instances.
pub struct Group {
    pub position: usize,
    pub addr: ConfigResource,
    /// The block, if the configuration still has it.
    pub vertex: Option<Vertex>,
    /// The block's provider, or else the one that the state remembers.
    pub provider: ProviderConfig,
    /// Sorted by address and deposed key.
    pub objects: Vec<Prior>,
}

pub struct Prior {
    pub addr: ResourceInstance,
    pub deposed: Option<DeposedKey>,
    pub stored: Arc<Object>,
    /// The provider instance that the configuration picks, if it still has this instance.
    pub chosen_key: OnceCell<InstanceKey>,
    /// Filled by loading, with marks. It stays empty for an object that is gone or not covered.
    pub live: OnceCell<Remote>,
}

impl Prior {
    pub fn provider_key(&self, node: Option<&ResourceNode>) -> InstanceKey {
        match node {
            Some(node) if node.provider_key.is_none() => InstanceKey::None,
            _ => self.chosen_key.get().unwrap_or(&self.stored.provider_key).clone(),
        }
    }
}

impl Group {
    pub fn all(blueprint: &Blueprint, state: &State) -> Vec<Group> {
        let mut groups: BTreeMap<_, Group> = BTreeMap::new();
        for (resource, stored) in &state.resources {
            let addr = resource.config();
            let declared = blueprint.find_resource(&addr);
            let provider = declared.map_or(&stored.provider, |(_, node)| &node.provider).clone();
            let vertex = declared.map(|(vertex, _)| vertex);
            let group = groups.entry((addr.clone(), provider.clone()));
            let group =
                group.or_insert(Group { position: 0, addr, vertex, provider, objects: Vec::new() });
            for (key, instance) in &stored.instances {
                for (deposed, stored) in instance.objects() {
                    let (addr, stored) = (resource.instance(key.clone()), stored.clone());
                    group.objects.push(Prior {
                        addr,
                        deposed,
                        stored,
                        chosen_key: OnceCell::new(),
                        live: OnceCell::new(),
                    });
                }
            }
        }
        let finish = |(position, mut group): (usize, Group)| {
            group.objects.sort_by(|a, b| (&a.addr, a.deposed).cmp(&(&b.addr, b.deposed)));
            Group { position, ..group }
        };
        groups.into_values().enumerate().map(finish).collect()
    }

    pub fn current(&self, addr: &ResourceInstance) -> Option<&Prior> {
        let position =
            self.objects.binary_search_by(|prior| (&prior.addr, prior.deposed).cmp(&(addr, None)));
        Some(&self.objects[position.ok()?])
    }

    /// Only a default configuration in the root module can be implied.
    pub fn check_provider(&self, blueprint: &Blueprint, diags: &mut Diagnostics) {
        let implied = self.provider.module.is_root() && self.provider.alias.is_none();
        if self.addr.resource.mode == Mode::Managed
            && !implied
            && blueprint.find_provider(&self.provider).is_none()
        {
            let detail = format!(
                "The state has {}, which was made with {}, but that provider block is gone. Put it \
                 back, apply to destroy the objects, and then remove it.",
                self.addr, self.provider
            );
            diags.push(Diagnostic::error("Provider configuration not present", detail));
        }
    }
}
