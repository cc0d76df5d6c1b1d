//! What a plan tells of the world before it and after it.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_addr::{
    AbsResource, ConfigResource, InstanceKey, Mode, ModuleInstance, ResourceInstance,
};
use terrane_plan::{Action, Change, Plan};
use terrane_value::{Str, Value};

use crate::Engine;
use crate::blueprint::Blueprint;
use crate::eval::Shape;
use crate::inspect::replay::{Batch, Replay, planned_value};
use crate::object::stored_value;

pub struct Evidence<'e> {
    engine: &'e Engine<'e>,
    pub blueprint: &'e Blueprint<'e>,
    pub plan: &'e Plan,
    /// With objects as they were stored. Those yet to be created are unknown.
    pub then: Replay<'e>,
    /// With objects as the plan leaves them.
    pub now: Replay<'e>,
    pub drift: FxHashMap<&'e ResourceInstance, &'e Change>,
    /// The changes that do something, by block.
    pub acting: FxHashMap<ConfigResource, Vec<usize>>,
    /// The blocks that have objects in the state.
    pub stored_blocks: FxHashSet<ConfigResource>,
    /// The module instances that have managed objects in the state, at any depth.
    pub occupied: FxHashSet<ModuleInstance>,
    /// How many instances of each call are occupied.
    pub occupied_of_call: FxHashMap<(ModuleInstance, Str), usize>,
    /// The module instances whose key is new to an object that moves into them, with the first such move.
    pub rekeyed: FxHashMap<ModuleInstance, &'e Change>,
    twins: OnceCell<FxHashMap<ResourceInstance, ResourceInstance>>,
}

impl<'e> Evidence<'e> {
    pub fn new(engine: &'e Engine<'e>, plan: &'e Plan) -> Self {
        let drift = plan.drift.iter().map(|change| (&change.addr, change)).collect();
        let now = Replay::new(engine, plan, |batch| {
            batch.expansion.gather(batch.instances().map(|it| planned_value(plan, &it)))
        });
        let then = Replay::new(engine, plan, |batch| former_value(plan, &drift, batch));
        let mut evidence = Evidence {
            engine,
            blueprint: &engine.blueprint,
            plan,
            then,
            now,
            drift,
            acting: FxHashMap::default(),
            stored_blocks: FxHashSet::default(),
            occupied: FxHashSet::default(),
            occupied_of_call: FxHashMap::default(),
            rekeyed: FxHashMap::default(),
            twins: OnceCell::new(),
        };
        for (position, change) in plan.changes.iter().enumerate() {
            if change.action != Action::NoOp {
                evidence.acting.entry(change.addr.config()).or_default().push(position);
            }
            let Some(from) = &change.moved_from else { continue };
            let mut module = ModuleInstance::root();
            for (depth, step) in change.addr.module.steps().iter().enumerate() {
                module = module.child(step.name.clone(), step.key.clone());
                if from.module.steps().get(depth).is_none_or(|old| old.key != step.key) {
                    evidence.rekeyed.entry(module.clone()).or_insert(change);
                }
            }
        }
        let drifted = plan.drift.iter().map(|change| change.addr.abs_resource());
        let stored = plan.prior_state.resources.keys().cloned().chain(drifted);
        stored.filter(|it| it.resource.mode == Mode::Managed).for_each(|it| evidence.occupy(&it));
        evidence
    }

    fn occupy(&mut self, resource: &AbsResource) {
        self.stored_blocks.insert(resource.config());
        let mut module = resource.module.clone();
        while self.occupied.insert(module.clone())
            && let Some((parent, step)) = module.parent().zip(module.steps().last())
        {
            *self.occupied_of_call.entry((parent.clone(), step.name.clone())).or_default() += 1;
            module = parent;
        }
    }

    pub fn stored_count(&self, resource: &AbsResource) -> usize {
        self.plan.prior_state.resources.get(resource).map_or(0, |stored| stored.instances.len())
    }

    pub fn twin(&self, addr: &ResourceInstance) -> Option<&ResourceInstance> {
        let both_ways = self.twins.get_or_init(|| {
            let pairs = self.engine.twins(self.plan).pairs.into_iter();
            pairs.flat_map(|(old, new)| [(old.clone(), new.clone()), (new, old)]).collect()
        });
        both_ways.get(addr)
    }
}

/// A block's value with its objects as they were stored, those that are to be destroyed among them.
fn former_value(
    plan: &Plan,
    drift: &FxHashMap<&ResourceInstance, &Change>,
    batch: &Batch,
) -> Value {
    let (node, ty) = (batch.node, batch.node.schema.block.ty());
    let state = if node.mode() == Mode::Data { &plan.earlier_reads } else { &plan.prior_state };
    let resource =
        AbsResource { module: batch.frame.addr.clone(), resource: node.addr.resource.clone() };
    let stored = state.resources.get(&resource).into_iter().flat_map(|it| it.instances.keys());
    let declared = batch.expansion.instances.iter().map(|each| &each.key);
    let keys: BTreeSet<_> = declared.chain(stored).collect();
    let former = |key: &InstanceKey| {
        let addr = resource.instance(key.clone());
        let change = plan.position_of(&addr).map(|position| &plan.changes[position]);
        match drift.get(&addr).copied().or(change).filter(|_| node.mode() == Mode::Managed) {
            Some(change) if change.before.is_null() => Value::unknown(ty.clone()),
            Some(change) => change.before.clone(),
            None => stored_value(state, &addr, node),
        }
    };
    match batch.expansion.shape {
        Shape::Single => batch
            .expansion
            .gather(keys.contains(&InstanceKey::None).then(|| former(&InstanceKey::None))),
        Shape::Count => {
            let indexes = (0..).map(InstanceKey::Int).take_while(|key| keys.contains(key));
            Value::tuple(indexes.map(|key| former(&key)).collect())
        }
        Shape::ForEach => Value::object(keys.into_iter().filter_map(|key| match key {
            InstanceKey::String(name) => Some((name.clone(), former(key))),
            _ => None,
        })),
        Shape::Unknown => Value::dynamic(),
    }
}
