//! Gives stored objects their new addresses before anything is planned.

pub mod statements;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use terrane_addr::{Mode, ProviderConfig, ResourceInstance};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_state::{Entry, InstanceState, State};

use self::statements::Statements;
use crate::blueprint::Blueprint;
use crate::object::merged;

/// Where each object that moved was before, by its new address.
pub type Origins = BTreeMap<ResourceInstance, Origin>;

pub struct Origin {
    pub addr: ResourceInstance,
    pub provider: ProviderConfig,
}

impl Origin {
    /// Puts the instance that is now at `moved` back, as `stored` has it.
    pub fn restore(&self, moved: &ResourceInstance, stored: &State, state: &mut State) {
        if let Some(instance) = stored.instance(moved) {
            transfer(state, instance, moved, (&self.addr, &self.provider));
        }
    }
}

pub fn apply(
    blueprint: &Blueprint,
    state: &mut State,
    diags: &mut Diagnostics,
) -> Result<Origins, Reported> {
    let statements = Statements::new(blueprint, diags);
    diags.check()?;
    let mut moves = Vec::new();
    for (resource, stored) in &state.resources {
        for addr in stored.instances.keys().map(|key| resource.instance(key.clone())) {
            let (mut moved, hops) = statements.destination(&addr);
            moved.module = statements.implied_module(blueprint.project.config, &moved.module);
            let to = statements.implied(blueprint, &moved).unwrap_or(moved);
            if to != addr {
                let provider = stored.provider.clone();
                moves.push((hops, to, Origin { addr, provider }));
            }
        }
    }
    // Of two objects on one chain of moves, the one further along is the one in use.
    moves.sort_by_key(|(hops, ..)| *hops);
    let mut origins = Origins::new();
    let mut blocked = String::new();
    for (_, to, origin) in moves {
        if relocate(blueprint, state, &origin.addr, &to) {
            origins.insert(to, origin);
        } else if origin.addr.resource.mode == Mode::Managed {
            blocked += &format!("\n  {} could not move to {to}", origin.addr);
        }
    }
    if !blocked.is_empty() {
        let detail = format!(
            "The state already has objects where these were to go, so they stay where they are, and \
             this plan may destroy them:{blocked}\n\nTo keep one, first free its destination with \
             \"terrane state rm\" or \"terrane state mv\"."
        );
        diags.push(Diagnostic::warning("Unresolved resource instance address changes", detail));
    }
    redirect_dependents(state, &origins);
    Ok(origins)
}

/// What depended on a moved object must still be deleted first, even if its own block is gone.
/// The old name stays, because other instances may not have moved.
fn redirect_dependents(state: &mut State, origins: &Origins) {
    let mut renamed: FxHashMap<_, BTreeSet<_>> = FxHashMap::default();
    for (to, origin) in origins.iter().filter(|(to, origin)| to.config() != origin.addr.config()) {
        renamed.entry(origin.addr.config()).or_default().insert(to.config());
    }
    if renamed.is_empty() {
        return;
    }
    for (resource, stored) in &mut state.resources {
        let own = resource.config();
        let objects = stored
            .instances
            .values_mut()
            .flat_map(|instance| instance.current.iter_mut().chain(instance.deposed.values_mut()));
        for object in objects {
            let new = object.dependencies.iter().filter_map(|old| renamed.get(old)).flatten();
            let new: Vec<_> = new.filter(|&addr| *addr != own).cloned().collect();
            if !new.is_empty() {
                Arc::make_mut(object).dependencies = merged(&object.dependencies, &new);
            }
        }
    }
}

/// Moves an instance's objects, deposed ones too, unless the destination is taken.
fn relocate(
    blueprint: &Blueprint,
    state: &mut State,
    from: &ResourceInstance,
    to: &ResourceInstance,
) -> bool {
    let find = |addr: &ResourceInstance| {
        let resource = state.resources.get(&addr.abs_resource())?;
        Some((resource.provider.clone(), resource.instances.get(&addr.key)?.clone()))
    };
    let (Some((old_provider, instance)), None) = (find(from), find(to)) else { return false };
    let changes_type = from.resource.type_name != to.resource.type_name;
    let declared = blueprint.find_resource(&to.config()).filter(|_| changes_type);
    let provider = declared.map_or(&old_provider, |(_, node)| &node.provider);
    transfer(state, &instance, from, (to, provider));
    true
}

fn transfer(
    state: &mut State,
    instance: &InstanceState,
    from: &ResourceInstance,
    (to, provider): (&ResourceInstance, &ProviderConfig),
) {
    let source = state.resources.get(&from.abs_resource());
    let old_provider = source.map_or(provider, |resource| &resource.provider).clone();
    for (deposed, object) in instance.objects() {
        for (addr, provider, object) in
            [(from, &old_provider, None), (to, provider, Some(object.clone()))]
        {
            state.apply(Entry::Put {
                addr: addr.clone(),
                deposed,
                provider: provider.clone(),
                object,
            });
        }
    }
}
