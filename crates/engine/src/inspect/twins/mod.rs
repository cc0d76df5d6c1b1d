//! Finds the objects that a plan destroys only to create them again at other addresses.
//!
//! A new object's arguments are often unknown just because they name another twin. So the
//! configuration is evaluated again in order, with each twin found so far as the object that it would be.

mod blocks;
mod outline;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_addr::{InstanceKey, ProviderConfig, ResourceInstance};
use terrane_plan::explanation::Twins;
use terrane_plan::{Action, Change, Plan, PlanMode, Reason};
use terrane_value::{Str, Value};

pub use self::blocks::MovedBlocks;
use self::outline::{Gaps, expectation, fits};
use crate::Engine;
use crate::inspect::likeness::fills;
use crate::inspect::replay::{Replay, arguments, planned_value};
use crate::object::{Instance, stored_value};

/// Objects can be twins only if one provider configuration manages them as one type.
type Kind = (Str, ProviderConfig);
/// Positions among the plan's changes, of objects that cannot be told apart.
type Equals = Rc<[usize]>;

#[derive(Default)]
struct Pool {
    doomed: Vec<usize>,
    /// A type's new objects differ little in what they leave to the provider, so there are few of these.
    indexes: FxHashMap<Gaps, FxHashMap<(InstanceKey, Option<Value>), Equals>>,
}

struct Search<'s> {
    plan: &'s Plan,
    pools: FxHashMap<Kind, Pool>,
    /// These are still in the state when moves are made, so nothing can move to their addresses.
    vanished: FxHashSet<&'s ResourceInstance>,
    /// Old objects that match more than one new one, or have an equal.
    contested: FxHashSet<usize>,
    /// The new objects that match each set of old ones, by the identity of that set.
    claims: BTreeMap<*const usize, (Equals, Vec<usize>)>,
}

impl Engine<'_> {
    /// There are none in a partial plan, which could lack an equal candidate.
    pub fn twins(&self, plan: &Plan) -> Twins {
        let pools = self.pools(plan);
        if pools.is_empty() {
            return Twins::default();
        }
        let gone = plan.drift.iter().filter(|drift| drift.action == Action::Delete);
        let vanished = gone.map(|drift| &drift.addr).collect();
        let (contested, claims) = Default::default();
        let mut search = Search { plan, pools, vanished, contested, claims };
        // A match that turns out to be a tie may have led to others, so those are sought again.
        loop {
            search.claims.clear();
            Replay::new(self, plan, |batch| {
                batch.expansion.gather(batch.instances().map(|it| search.value_of(&it)))
            });
            if !search.note_ties() {
                return search.result();
            }
        }
    }

    fn pools(&self, plan: &Plan) -> FxHashMap<Kind, Pool> {
        let mut pools = FxHashMap::<_, Pool>::default();
        if !plan.is_complete() || plan.mode != PlanMode::Normal {
            return pools;
        }
        let having = |action| {
            plan.changes.iter().enumerate().filter(move |(_, change)| change.action == action)
        };
        for (position, change) in having(Action::Delete).filter(|(_, it)| it.deposed.is_none()) {
            let is_tainted =
                plan.prior_state.object(&change.addr, None).is_some_and(|it| it.tainted);
            if !is_tainted && self.blueprint.removal(&change.addr.config()).is_none() {
                pools.entry(kind_of(change)).or_default().doomed.push(position);
            }
        }
        if !pools.is_empty() {
            let created: FxHashSet<_> = having(Action::Create).map(|(_, it)| kind_of(it)).collect();
            pools.retain(|kind, _| created.contains(kind));
        }
        pools
    }
}

fn kind_of(change: &Change) -> Kind {
    (change.addr.resource.type_name.clone(), change.provider.clone())
}

impl Search<'_> {
    /// What an instance would be in a plan that moves the twins found so far.
    fn value_of(&mut self, instance: &Instance) -> Value {
        let plan = self.plan;
        let Some(position) = plan.position_of(&instance.addr) else {
            return planned_value(plan, instance);
        };
        let change = &plan.changes[position];
        let kept = match (change.action, change.reason) {
            _ if change.action != Action::Create && change.after.is_wholly_known() => None,
            (Action::Create, _) => self.twin(position, instance),
            (Action::Read, _) => {
                let earlier = stored_value(&plan.earlier_reads, &instance.addr, instance.node);
                Some(earlier).filter(|earlier| fills(&arguments(instance), earlier))
            }
            (Action::Update, _) | (_, Some(Reason::ReplaceBecauseCannotUpdate)) => {
                let expected = expectation(instance, &change.after);
                let stays = expected.is_some_and(|it| fits(instance.block(), &it, &change.before));
                stays.then(|| change.before.clone())
            }
            _ => None,
        };
        kept.unwrap_or_else(|| change.after.clone())
    }

    fn twin(&mut self, position: usize, instance: &Instance) -> Option<Value> {
        let (plan, change) = (self.plan, &self.plan.changes[position]);
        let pool = self.pools.get_mut(&kind_of(change))?;
        let expected = expectation(instance, &change.after)
            .filter(|_| !self.vanished.contains(&change.addr))?;
        let gaps = Gaps::of(&expected);
        let wanted = (instance.provider_key().ok()?, gaps.outline(&expected));
        let index = pool.indexes.entry(gaps).or_insert_with_key(|gaps| {
            let mut index = FxHashMap::<_, Vec<_>>::default();
            for &old in &pool.doomed {
                let Change { addr, before, .. } = &plan.changes[old];
                let stored = plan.prior_state.object(addr, None);
                let provider_key = stored.map(|it| it.provider_key.clone()).unwrap_or_default();
                index.entry((provider_key, gaps.outline(before))).or_default().push(old);
            }
            index.into_iter().map(|(outline, equals)| (outline, equals.into())).collect()
        });
        let equals = index.get(&wanted)?;
        let old = &plan.changes[equals[0]].before;
        if equals.len() == 1 && !fits(instance.block(), &expected, old) {
            return None;
        }
        let claim = self.claims.entry(equals.as_ptr());
        claim.or_insert_with(|| (equals.clone(), Vec::new())).1.push(position);
        (equals.len() == 1 && !self.contested.contains(&equals[0])).then(|| old.clone())
    }

    /// Returns whether an object that was taken for a twin is contested.
    fn note_ties(&mut self) -> bool {
        let mut claimants = FxHashMap::<usize, usize>::default();
        for (equals, new) in self.claims.values() {
            let weight = equals.len().max(new.len());
            equals.iter().for_each(|&old| *claimants.entry(old).or_default() += weight);
        }
        let taken = self.claims.values().filter(|(equals, _)| equals.len() == 1);
        let was_wrong = (taken.map(|(equals, _)| equals[0]))
            .any(|old| claimants[&old] > 1 && !self.contested.contains(&old));
        self.contested
            .extend(claimants.iter().filter(|(_, count)| **count > 1).map(|(old, _)| old));
        was_wrong
    }

    fn result(self) -> Twins {
        let addrs = |positions: &[usize]| -> BTreeSet<_> {
            positions.iter().map(|&position| self.plan.changes[position].addr.clone()).collect()
        };
        let mut twins = Twins::default();
        let mut ties = BTreeMap::<_, BTreeSet<_>>::new();
        for (old, new) in self.claims.values() {
            match self.contested.contains(&old[0]) {
                true => ties.entry(addrs(old)).or_default().extend(addrs(new)),
                false => twins.pairs.extend(addrs(old).into_iter().zip(addrs(new))),
            }
        }
        twins.pairs.sort();
        twins.ties =
            ties.into_iter().map(|(old, new)| (Vec::from_iter(old), Vec::from_iter(new))).collect();
        twins
    }
}
