//! The fewest `moved` blocks that turn twins into moves.

use std::collections::BTreeSet;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_addr::{InstanceKey, Mode, ModuleInstance, ResourceInstance, Target};
use terrane_diag::Diagnostics;
use terrane_plan::explanation::Twins;
use terrane_plan::{Plan, Reason};

use crate::Engine;
use crate::plan::Statements;

type Pair = (ResourceInstance, ResourceInstance);

#[derive(Default)]
pub struct MovedBlocks {
    /// The `from` and `to` of each block, for the root module.
    pub blocks: BTreeSet<(Target, Target)>,
    /// Twins whose block would clash with the configuration.
    pub clashing: Vec<Pair>,
}

impl Engine<'_> {
    pub fn moved_blocks(&self, plan: &Plan, twins: &Twins) -> MovedBlocks {
        let declared = Statements::new(&self.blueprint, &mut Diagnostics::default());
        let taken = declared.destinations();
        let narrower = self.project.config.root().moved.iter();
        let crossed: FxHashSet<_> = narrower.flat_map(|it| crossings(&it.from, &it.to)).collect();
        let stored = plan.prior_state.objects().map(|(addr, ..)| addr);
        let stored =
            tally(stored.filter(|it| it.resource.mode == Mode::Managed).flat_map(|it| wholes(&it)));
        let arrivals = tally(twins.pairs.iter().flat_map(|(_, new)| wholes(new)));
        let votes = tally(twins.pairs.iter().flat_map(wider_moves));
        let mut moved = MovedBlocks::default();
        for pair @ (old, new) in &twins.pairs {
            let reason = plan.position_of(old).and_then(|position| plan.changes[position].reason);
            let is_allowed = |block @ (from, to): &(Target, Target)| {
                !self.is_declared(from, to, reason)
                    && !taken.contains(&Statements::arrival(from, to))
                    && !crossed.contains(block)
            };
            let moves_all = |wider @ (from, to): &(Target, Target)| {
                let count = votes.get(wider);
                stored.get(from) == count && arrivals.get(to) == count && !stored.contains_key(to)
            };
            let own = (narrowest(old), narrowest(new));
            match wider_moves(pair).into_iter().filter(moves_all).chain([own]).find(is_allowed) {
                Some(block) => _ = moved.blocks.insert(block),
                None => moved.clashing.push(pair.clone()),
            }
        }
        // Naming a block ends the moves that adding or removing `count` implies for it.
        let ends = moved.blocks.iter().flat_map(|(from, to)| [from, to]);
        let named: FxHashSet<_> = ends.map(Statements::subject).collect();
        for change in plan.changes.iter().filter(|change| change.deposed.is_none()) {
            let Some(from) = &change.moved_from else { continue };
            let (from, to) = (declared.destination(from).0, &change.addr);
            let is_named = |it: Target| named.contains(&Statements::subject(&it));
            if from != *to && wholes(to).into_iter().any(is_named) {
                moved.blocks.insert((narrowest(&from), narrowest(to)));
            }
        }
        moved
    }

    /// Whether the source of a block is still in the configuration, given why an object in it goes.
    fn is_declared(&self, from: &Target, to: &Target, reason: Option<Reason>) -> bool {
        let is_module_gone = reason == Some(Reason::DeleteBecauseNoModule);
        match (from, to) {
            (Target::Module(module), _) => {
                self.project.config.find(&module.path()).is_some()
                    && !(is_module_gone && module.path() == to.module().path())
            }
            (Target::Resource(resource), Target::Resource(_)) => {
                self.blueprint.find_resource(&resource.config()).is_some() && !is_module_gone
            }
            _ => false,
        }
    }
}

fn tally<T: Eq + Hash>(items: impl Iterator<Item = T>) -> FxHashMap<T, usize> {
    let mut counts = FxHashMap::default();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

fn narrowest(addr: &ResourceInstance) -> Target {
    match addr.key {
        InstanceKey::None => Target::Resource(addr.abs_resource()),
        _ => Target::Instance(addr.clone()),
    }
}

/// Each module instance around an object, and its resource.
fn wholes(addr: &ResourceInstance) -> Vec<Target> {
    modules_around(&addr.module).chain([Target::Resource(addr.abs_resource())]).collect()
}

fn modules_around(innermost: &ModuleInstance) -> impl Iterator<Item = Target> + use<> {
    let outwards = std::iter::successors(Some(innermost.clone()), ModuleInstance::parent);
    outwards.filter(|module| !module.is_root()).map(Target::Module)
}

/// The wider moves that have one end of this one inside each of theirs, which the peers take for a cycle.
fn crossings(from: &Target, to: &Target) -> Vec<(Target, Target)> {
    let around = |end: &Target| match end {
        Target::Module(module) => Vec::from_iter(module.parent().iter().flat_map(modules_around)),
        Target::Resource(resource) => modules_around(&resource.module).collect(),
        Target::Instance(addr) => wholes(addr),
    };
    let (sources, destinations) = (around(from), around(to));
    let pairs = sources.iter().flat_map(|one| destinations.iter().map(move |other| (one, other)));
    pairs
        .flat_map(|(one, other)| [(one.clone(), other.clone()), (other.clone(), one.clone())])
        .collect()
}

/// The moves of a whole module or resource that would take the one to the other, the widest first.
fn wider_moves((old, new): &Pair) -> Vec<(Target, Target)> {
    if old.key != new.key {
        return Vec::new();
    }
    let mut moves =
        vec![(Target::Resource(old.abs_resource()), Target::Resource(new.abs_resource()))];
    let (mut from, mut to) = (old.module.clone(), new.module.clone());
    // A module cannot move into or out of itself, and the root does not move at all.
    while old.resource == new.resource && !from.starts_with(&to) && !to.starts_with(&from) {
        moves.push((Target::Module(from.clone()), Target::Module(to.clone())));
        match (from.parent(), to.parent()) {
            (Some(one), Some(other)) if from.steps().last() == to.steps().last() => {
                (from, to) = (one, other);
            }
            _ => break,
        }
    }
    moves.reverse();
    moves
}
