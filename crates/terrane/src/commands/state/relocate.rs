//! What `state mv` does to a state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use terrane_addr::{
    AbsResource, ConfigResource, InstanceKey, ModuleInstance, ResourceInstance, Target,
};
use terrane_diag::Diagnostic;
use terrane_state::{ResourceState, State};

/// Resources that have left a state, each with its old and new address.
pub struct Cargo {
    resources: Vec<(AbsResource, AbsResource, ResourceState)>,
    /// What must not exist yet where they arrive.
    destination: Target,
    /// Each module, resource or instance that moves, from and to, for the report.
    pub moves: BTreeSet<(String, String)>,
}

impl Cargo {
    /// Takes what `from` names out of the state.
    pub fn take(state: &mut State, from: &Target, to: &Target) -> Result<Self, Diagnostic> {
        let cargo = match (narrowed(state, from), to) {
            (Target::Module(from), Target::Module(to)) => Self::take_module(state, &from, to),
            (Target::Resource(from), Target::Resource(to)) => Self::take_resource(state, &from, to),
            (Target::Instance(from), Target::Instance(to)) => Self::take_instance(state, &from, to),
            (Target::Instance(from), Target::Resource(to)) => {
                Self::take_instance(state, &from, &to.instance(InstanceKey::None))
            }
            (Target::Resource(_), Target::Instance(_)) => {
                return Err(refusal(
                    from,
                    to,
                    "a whole resource cannot become one instance. Give the source an instance key",
                ));
            }
            _ => {
                return Err(refusal(
                    from,
                    to,
                    "a module can only become a module, and a resource a resource",
                ));
            }
        };
        let kind = |addr: &AbsResource| (addr.resource.mode, addr.resource.type_name.clone());
        if cargo.resources.is_empty() {
            return Err(refusal(from, to, "the state has no such object"));
        }
        if cargo.resources.iter().any(|(from, to, _)| kind(from) != kind(to)) {
            return Err(refusal(
                from,
                to,
                "their types differ. A moved block can change a type, if the provider allows it",
            ));
        }
        Ok(cargo)
    }

    fn take_module(state: &mut State, from: &ModuleInstance, to: &ModuleInstance) -> Self {
        let mut moves = BTreeSet::new();
        let inside = state.resources.extract_if(.., |addr, _| addr.module.starts_with(from));
        let resources = inside.map(|(old, resource)| {
            let below = &old.module.steps()[from.steps().len()..];
            let module = ModuleInstance::from_steps(to.steps().iter().chain(below).cloned());
            moves.insert((old.module.to_string(), module.to_string()));
            let new = AbsResource { module, resource: old.resource.clone() };
            (old, new, resource)
        });
        Self { resources: resources.collect(), destination: Target::Module(to.clone()), moves }
    }

    fn take_resource(state: &mut State, from: &AbsResource, to: &AbsResource) -> Self {
        let resource = state.resources.remove(from);
        Self {
            resources: Vec::from_iter(
                resource.map(|resource| (from.clone(), to.clone(), resource)),
            ),
            destination: Target::Resource(to.clone()),
            moves: [(from.to_string(), to.to_string())].into(),
        }
    }

    fn take_instance(state: &mut State, from: &ResourceInstance, to: &ResourceInstance) -> Self {
        let old = from.abs_resource();
        let resource = state.resources.get_mut(&old).and_then(|resource| {
            let instances = [(to.key.clone(), resource.instances.remove(&from.key)?)].into();
            Some(ResourceState {
                instances,
                provider: resource.provider.clone(),
                extra: resource.extra.clone(),
            })
        });
        state.resources.retain(|_, resource| !resource.instances.is_empty());
        Self {
            resources: Vec::from_iter(resource.map(|resource| (old, to.abs_resource(), resource))),
            destination: Target::Instance(to.clone()),
            moves: [(from.to_string(), to.to_string())].into(),
        }
    }

    /// Puts the resources into a state, which may be the one that they came from.
    pub fn put(self, state: &mut State) -> Result<(), Diagnostic> {
        let occupied = match &self.destination {
            Target::Module(module) => {
                state.resources.keys().any(|addr| addr.module.starts_with(module))
            }
            Target::Resource(addr) => state.resources.contains_key(addr),
            Target::Instance(addr) => state.instance(addr).is_some(),
        };
        if occupied {
            let detail =
                format!("The state already has {}. Move or remove that first.", self.destination);
            return Err(Diagnostic::error("Invalid target address", detail));
        }
        let mut renames = BTreeMap::new();
        for (old, new, ResourceState { provider, instances, extra }) in self.resources {
            renames.insert(old.config(), new.config());
            let empty =
                ResourceState { provider: provider.clone(), instances: BTreeMap::new(), extra };
            let resource = state.resources.entry(new.clone()).or_insert(empty);
            if resource.provider != provider {
                let detail = format!(
                    "{old} is managed through {provider}, but the instances of {new} through {}. \
                     The moved object would be looked for in the wrong place.",
                    resource.provider
                );
                return Err(Diagnostic::error("Invalid target address", detail));
            }
            resource.instances.extend(instances);
        }
        renames.retain(|old, new| old != new);
        follow_renames(state, &renames);
        Ok(())
    }
}

/// An address without a key names the instance, unless the resource has keyed instances.
fn narrowed(state: &State, from: &Target) -> Target {
    let is_keyed =
        |resource: &ResourceState| resource.instances.keys().any(|key| *key != InstanceKey::None);
    match from {
        Target::Resource(addr) if !state.resources.get(addr).is_some_and(is_keyed) => {
            Target::Instance(addr.instance(InstanceKey::None))
        }
        _ => from.clone(),
    }
}

fn refusal(from: &Target, to: &Target, reason: &str) -> Diagnostic {
    Diagnostic::error("Invalid state move", format!("Cannot move {from} to {to}: {reason}."))
}

/// Stored dependencies alone order the deletion of objects whose blocks are gone, so they must
/// name the new addresses. An old address stays for as long as an instance has it.
fn follow_renames(state: &mut State, renames: &BTreeMap<ConfigResource, ConfigResource>) {
    let present: BTreeSet<_> = state.resources.keys().map(AbsResource::config).collect();
    let arrivals: BTreeSet<_> = renames.values().collect();
    // Joining a resource that depends on one's own dependent must not make a cycle.
    let needed_by_arrivals: BTreeSet<_> = state
        .objects()
        .filter(|(addr, ..)| arrivals.contains(&addr.config()))
        .flat_map(|(addr, _, _, object)| {
            object.dependencies.iter().map(move |needed| (addr.config(), needed.clone()))
        })
        .collect();
    for (addr, resource) in &mut state.resources {
        let own = addr.config();
        let instances = resource.instances.values_mut();
        for object in instances
            .flat_map(|instance| instance.current.iter_mut().chain(instance.deposed.values_mut()))
        {
            let mut dependencies = BTreeSet::new();
            for old in object.dependencies.iter() {
                let new = renames.get(old);
                dependencies.extend((new.is_none() || present.contains(old)).then(|| old.clone()));
                dependencies.extend(
                    new.filter(|&new| !needed_by_arrivals.contains(&(new.clone(), own.clone())))
                        .cloned(),
                );
            }
            dependencies.remove(&own);
            if !dependencies.iter().eq(object.dependencies.iter()) {
                Arc::make_mut(object).dependencies = dependencies.into_iter().collect();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use terrane_addr::{ProviderAddr, ProviderConfig};
    use terrane_state::{Entry, Object};

    use super::*;

    /// A state is written as `ADDRESS>DEPENDENCY>DEPENDENCY` for each instance.
    fn moved(before: &str, from: &str, to: &str) -> Result<String, String> {
        let mut state = State::default();
        for mut parts in before.split(' ').map(|instance| instance.split('>')) {
            let addr = parts.next().unwrap().parse().unwrap();
            let dependencies = parts.map(|part| part.parse().unwrap()).collect();
            let object = Some(Arc::new(Object { dependencies, ..Object::default() }));
            let provider = ProviderConfig::default_for(ProviderAddr::builtin());
            state.apply(Entry::Put { addr, deposed: None, provider, object });
        }
        Cargo::take(&mut state, &from.parse().unwrap(), &to.parse().unwrap())
            .and_then(|cargo| cargo.put(&mut state))
            .map_err(|error| error.detail)?;
        let instances = state.objects().map(|(addr, _, _, object)| {
            object
                .dependencies
                .iter()
                .fold(addr.to_string(), |text, needed| format!("{text}>{needed}"))
        });
        Ok(instances.collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn dependents_follow_what_moves() {
        for (before, from, to, after) in [
            ("t.a t.z>t.a", "t.a", "t.b", "t.b t.z>t.b"),
            ("t.a t.z>t.a", "t.a", "t.a[0]", "t.a[0] t.z>t.a"),
            ("t.a[0] t.a[1] t.z>t.a", "t.a[1]", "t.b", "t.a[0] t.b t.z>t.a>t.b"),
            ("t.a[0] t.b[0]>t.a", "t.a[0]", "t.b[1]", "t.b[0] t.b[1]"),
            ("t.a t.b[0]>t.m t.m>t.a", "t.a", "t.b[1]", "t.b[0]>t.m t.b[1] t.m"),
            (
                "t.z>module.m.t.a module.m.t.a module.m.module.c.t.b>module.m.t.a",
                "module.m",
                "module.n[0]",
                "t.z>module.n.t.a module.n[0].t.a module.n[0].module.c.t.b>module.n.t.a",
            ),
        ] {
            assert_eq!(moved(before, from, to).as_deref(), Ok(after), "{from} to {to}");
        }
    }

    #[test]
    fn never_overwrites() {
        for (before, from, to) in [
            ("t.a t.b", "t.a", "t.b"),
            ("t.a[0] t.b[1]", "t.a", "t.b"),
            ("module.m.t.a module.n.module.c.t.a", "module.m", "module.n"),
        ] {
            assert!(moved(before, from, to).unwrap_err().contains("already has"));
        }
    }
}
