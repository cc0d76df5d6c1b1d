//! Places actions around the changes that trigger them.
//!
//! Those of one change run one after another. What depends on the changed object does not wait for them.

use terrane_plan::{Action, Graph, Item, Operation, Timing, Vertex};

use super::Builder;
use super::relations::Steps;

/// The actions before a replacement end with `action`, and its old object goes with `delete`.
pub struct Prelude {
    action: Vertex,
    delete: Vertex,
}

impl Builder<'_> {
    pub(super) fn add_invocations(&mut self, steps: &[Steps]) -> Vec<Prelude> {
        let plan = self.inputs.plan;
        let requested = plan.invocations.iter().take_while(|it| it.trigger.is_none());
        (0..requested.count()).for_each(|position| _ = self.add_invocation(position, None));
        let mut preludes = Vec::new();
        for (change, steps) in plan.changes.iter().zip(steps) {
            let triggered = plan.triggered_by(&change.addr);
            let Some(write) = steps.write.filter(|_| !triggered.is_empty()) else { continue };
            let timed = |timing| {
                triggered.clone().filter(move |&at| plan.invocations[at].timing() == Some(timing))
            };
            // What the change itself needs comes first, so that its actions run just ahead of it.
            let expanded = self
                .graph
                .waits(write)
                .iter()
                .copied()
                .find(|&it| matches!(self.graph[it], Operation::Expand { .. }));
            let before =
                timed(Timing::Before).fold(expanded, |last, at| self.add_invocation(at, last));
            timed(Timing::After).try_fold(write, |last, at| self.add_invocation(at, Some(last)));
            if let Some(action) = before.filter(|_| before != expanded) {
                self.graph.wait(write, action);
                let delete = steps.delete.filter(|_| change.action == Action::DeleteThenCreate);
                preludes.extend(delete.map(|delete| Prelude { action, delete }));
            }
        }
        preludes
    }

    fn add_invocation(&mut self, invocation: usize, after: Option<Vertex>) -> Option<Vertex> {
        let addr = &self.inputs.plan.invocations[invocation].addr;
        let module = *self.by_addr.get(&addr.module)?;
        let node =
            self.blueprint.find(self.modules[module].id, &Item::Resource(addr.resource.clone()))?;
        let step = self.graph.add(Operation::Invoke { module, invocation });
        for earlier in after.into_iter().chain([self.evaluation(module, node)]) {
            self.graph.wait(step, earlier);
        }
        self.goals.push(step);
        Some(step)
    }
}

/// The old object stays until the actions have run, unless they need something that replaces it first.
pub fn precede_deletes(graph: &mut Graph<Operation>, preludes: Vec<Prelude>) {
    for Prelude { action, delete } in preludes {
        if graph.chain(action, delete).is_none() {
            graph.wait(delete, action);
        }
    }
}
