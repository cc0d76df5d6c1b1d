//! Where an address leads: by `moved` blocks, and between no key and index 0 where `count` was
//! added or removed. No state is needed to tell.

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_addr::{
    ConfigResource, InstanceKey, ModuleInstance, ModulePath, ModuleStep, Resource,
    ResourceInstance, Target,
};
use terrane_config::{Config, Moved, Repetition};
use terrane_diag::Diagnostics;
use terrane_syntax::Dialect;

use crate::blueprint::Blueprint;

type Arrival = ((ModulePath, Option<Resource>), Option<InstanceKey>);

/// One end of a `moved` block, relative to the module that has the block.
#[derive(Clone, PartialEq, Eq, Hash)]
struct End {
    steps: Vec<ModuleStep>,
    resource: Option<Resource>,
    /// The last key. Absent when every instance moves and keeps its key.
    key: Option<InstanceKey>,
}

impl End {
    fn of(target: &Target) -> End {
        let mut steps = target.module().steps().to_vec();
        let (resource, key) = match target {
            Target::Module(_) => (
                None,
                steps.last_mut().map(|last| std::mem::replace(&mut last.key, InstanceKey::None)),
            ),
            Target::Resource(named) => (Some(named.resource.clone()), Some(InstanceKey::None)),
            Target::Instance(named) => (Some(named.resource.clone()), Some(named.key.clone())),
        };
        End { steps, resource, key }
    }

    fn pair(moved: &Moved) -> (End, End) {
        End::between(&moved.from, &moved.to)
    }

    /// If either end has a key, both name one instance.
    fn between(from: &Target, to: &Target) -> (End, End) {
        let (from, to) = (End::of(from), End::of(to));
        match (&from.key, &to.key) {
            (Some(InstanceKey::None), Some(InstanceKey::None)) => {
                (End { key: None, ..from }, End { key: None, ..to })
            }
            _ => (from, to),
        }
    }
}

#[derive(Default)]
pub struct Statements<'a> {
    by_source: FxHashMap<(ModulePath, End), (End, &'a Moved)>,
    /// Resources that a block names, and that therefore make no implied move.
    mentioned: FxHashSet<ConfigResource>,
    mentioned_modules: FxHashSet<ModulePath>,
}

impl<'a> Statements<'a> {
    pub fn new(blueprint: &Blueprint<'a>, diags: &mut Diagnostics) -> Statements<'a> {
        let mut statements = Statements::default();
        let mut sources = FxHashMap::default();
        for (_, place) in blueprint.project.config.iter() {
            for moved in &place.module.moved {
                let (from, to) = End::pair(moved);
                for end in [&from, &to] {
                    let names =
                        place.path.names().iter().chain(end.steps.iter().map(|step| &step.name));
                    let module = ModulePath::from_names(names.cloned());
                    statements.mentioned_modules.insert(module.clone());
                    statements.mentioned.extend(
                        end.resource.clone().map(|resource| ConfigResource { module, resource }),
                    );
                }
                let same_source = statements
                    .by_source
                    .insert((place.path.clone(), from.clone()), (to.clone(), moved));
                let same_destination =
                    sources.insert((place.path.clone(), to.clone()), (from.clone(), moved));
                let clash = same_source
                    .filter(|(other, _)| *other != to)
                    .or(same_destination.filter(|(other, _)| *other != from));
                if let Some((_, other)) = clash {
                    let detail = format!(
                        "This block moves {} to {}, but the one at {} moves {} to {}. An object has one source and one destination.",
                        moved.from,
                        moved.to,
                        blueprint.project.sources.locate(other.span),
                        other.from,
                        other.to
                    );
                    diags.error(moved.span, "Ambiguous move statements", detail);
                }
            }
        }
        statements.check_cycles(diags);
        statements
    }

    /// The block or module call that an end of a move is about, whatever its keys.
    pub fn subject(end: &Target) -> (ModulePath, Option<Resource>) {
        (end.module().path(), End::of(end).resource)
    }

    /// Where a block in the root module ends, in the form of [`Self::destinations`].
    pub fn arrival(from: &Target, to: &Target) -> Arrival {
        (Self::subject(to), End::between(from, to).1.key)
    }

    /// Where the blocks end. No two may end at one place.
    pub fn destinations(&self) -> FxHashSet<Arrival> {
        let arrivals = self.by_source.iter().map(|((base, _), (to, _))| {
            let names = base.names().iter().chain(to.steps.iter().map(|step| &step.name));
            ((ModulePath::from_names(names.cloned()), to.resource.clone()), to.key.clone())
        });
        arrivals.collect()
    }

    fn check_cycles(&self, diags: &mut Diagnostics) {
        let mut visited = FxHashMap::default();
        let mut starts: Vec<_> = self.by_source.iter().collect();
        starts.sort_by_key(|(_, (_, moved))| moved.span);
        for (round, ((module, start), _)) in starts.into_iter().enumerate() {
            let mut at = (module.clone(), start.clone());
            while let Some((next, moved)) = self.by_source.get(&at) {
                if let Some(earlier) = visited.insert(at, round) {
                    if earlier == round {
                        let detail = format!(
                            "Following the moves from {} leads back to it, so they have no end.",
                            moved.from
                        );
                        diags.error(moved.span, "Cyclic dependency in move statements", detail);
                    }
                    break;
                }
                at = (module.clone(), next.clone());
            }
        }
    }

    /// Follows every move that applies, the most specific first, and each once.
    /// Also says how many there were.
    pub fn destination(&self, addr: &ResourceInstance) -> (ResourceInstance, usize) {
        let mut addr = addr.clone();
        let mut used = FxHashSet::default();
        while let Some(next) = self.step(&addr, &mut used) {
            addr = next;
        }
        (addr, used.len())
    }

    fn step(
        &self,
        addr: &ResourceInstance,
        used: &mut FxHashSet<(usize, terrane_diag::Span)>,
    ) -> Option<ResourceInstance> {
        if self.by_source.is_empty() {
            return None;
        }
        let steps = addr.module.steps();
        // What moves is the resource, or else the module at `depth`; `base` is where the block is.
        let subjects = std::iter::once((steps.len(), true))
            .chain((1..=steps.len()).rev().map(|depth| (depth, false)));
        for (depth, is_resource) in subjects {
            for base in (0..depth + usize::from(is_resource)).rev() {
                let module =
                    ModulePath::from_names(steps[..base].iter().map(|step| step.name.clone()));
                let mut relative = steps[base..depth].to_vec();
                let key = match relative.last_mut().filter(|_| !is_resource) {
                    Some(last) => std::mem::replace(&mut last.key, InstanceKey::None),
                    None => addr.key.clone(),
                };
                let resource = is_resource.then(|| addr.resource.clone());
                for named_key in [Some(key.clone()), None] {
                    let from =
                        End { steps: relative.clone(), resource: resource.clone(), key: named_key };
                    if let Some((to, moved)) = self.by_source.get(&(module.clone(), from))
                        && used.insert((base, moved.span))
                    {
                        return Some(arrive(addr, base..depth, to, key));
                    }
                }
            }
        }
        None
    }

    pub(in crate::plan) fn implied(
        &self,
        blueprint: &Blueprint,
        addr: &ResourceInstance,
    ) -> Option<ResourceInstance> {
        if !matches!(addr.key, InstanceKey::None | InstanceKey::Int(0)) {
            return None;
        }
        let block = addr.config();
        let key = implied_key(&blueprint.find_resource(&block)?.1.block.repetition, &addr.key)?;
        (!self.mentioned.contains(&block)).then(|| ResourceInstance { key, ..addr.clone() })
    }

    /// OpenTofu implies moves for module calls too.
    pub(in crate::plan) fn implied_module(
        &self,
        config: &Config,
        module: &ModuleInstance,
    ) -> ModuleInstance {
        if config.dialect() != Dialect::OpenTofu || module.is_root() {
            return module.clone();
        }
        let steps = module.steps();
        let moved = steps.iter().enumerate().map(|(depth, step)| {
            let path = ModulePath::from_names(steps[..=depth].iter().map(|step| step.name.clone()));
            let call = config.find(&path).and_then(|module| config.call(module));
            let call = call.filter(|_| !self.mentioned_modules.contains(&path));
            let key = call.and_then(|call| implied_key(&call.repetition, &step.key));
            ModuleStep { name: step.name.clone(), key: key.unwrap_or_else(|| step.key.clone()) }
        });
        ModuleInstance::from_steps(moved.collect::<Vec<_>>())
    }
}

fn implied_key(repetition: &Repetition, stored: &InstanceKey) -> Option<InstanceKey> {
    match (repetition, stored) {
        (Repetition::Count(_), InstanceKey::None) => Some(InstanceKey::Int(0)),
        (Repetition::Single | Repetition::Enabled(_), InstanceKey::Int(0)) => {
            Some(InstanceKey::None)
        }
        _ => None,
    }
}

/// Puts `to` in place of the module steps in `replaced`, and of the resource if it names one.
fn arrive(
    addr: &ResourceInstance,
    replaced: std::ops::Range<usize>,
    to: &End,
    own_key: InstanceKey,
) -> ResourceInstance {
    let key = to.key.clone().unwrap_or(own_key);
    let mut steps = addr.module.steps().to_vec();
    let last = (replaced.start + to.steps.len()).saturating_sub(1);
    steps.splice(replaced, to.steps.iter().cloned());
    match &to.resource {
        Some(resource) => ResourceInstance {
            module: ModuleInstance::from_steps(steps),
            resource: resource.clone(),
            key,
        },
        None => {
            steps[last].key = key;
            ResourceInstance { module: ModuleInstance::from_steps(steps), ..addr.clone() }
        }
    }
}

/// Reports the `moved` blocks whose source the configuration still declares. Keys are looked up
/// in the expansions of a finished walk.
pub fn check_sources_gone(
    run: &crate::run::Run,
    is_planned: impl Fn(&ResourceInstance) -> bool,
    diags: &mut Diagnostics,
) {
    let blueprint = run.blueprint();
    for (id, place) in
        blueprint.project.config.iter().filter(|(_, place)| !place.module.moved.is_empty())
    {
        for (frame, moved) in run
            .frames
            .of(id)
            .iter()
            .flat_map(|frame| place.module.moved.iter().map(move |moved| (frame, moved)))
        {
            let (from, _) = End::pair(moved);
            let module = ModuleInstance::from_steps(
                frame.addr.steps().iter().chain(moved.from.module().steps()).cloned(),
            );
            let exists = match (from.resource, from.key) {
                (None, Some(_)) => run.frames.find(&module).is_some(),
                (None, None) => blueprint.project.config.find(&module.path()).is_some(),
                (Some(resource), Some(key)) => {
                    is_planned(&ResourceInstance { module, resource, key })
                }
                (Some(resource), None) => {
                    let declared = blueprint
                        .find_resource(&ConfigResource { module: module.path(), resource });
                    declared.is_some() && run.frames.find(&module).is_some()
                }
            };
            if exists {
                let detail = format!(
                    "This block moves {} to {}, but {0} is still declared. Rename or remove that declaration.",
                    moved.from, moved.to
                );
                diags.error(moved.span, "Moved object still exists", detail);
            }
        }
    }
}
