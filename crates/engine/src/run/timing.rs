//! Finds the critical path of a run: the chain of waits that decided how long it took.

use std::cell::Cell;
use std::time::{Duration, Instant};

use terrane_addr::Mode;
use terrane_diag::Reported;
use terrane_plan::{Action, Graph, Item, Leg, Milestone, Operation, Plan, Vertex, Work};

use crate::Host;
use crate::blueprint::item_address;
use crate::run::schedule::schedule;

/// [`schedule`], which also tells the critical path to an observer that keeps time.
pub async fn schedule_timed<T>(
    graph: &Graph<T>,
    host: &Host<'_>,
    describe: impl Fn(&T) -> Option<(Work, String)>,
    task: impl AsyncFn(Vertex) -> Result<(), Reported>,
) -> Result<(), Reported> {
    let keeps_time = host.observer.keeps_time();
    let ends = vec![Cell::new(None); if keeps_time { graph.len() } else { 0 }];
    let began = Instant::now();
    let outcome = schedule(graph, &host.stop, async |vertex| {
        let outcome = task(vertex).await;
        if keeps_time {
            ends[vertex.index()].set(Some(began.elapsed()));
        }
        outcome
    })
    .await;
    if keeps_time {
        let path = critical_path(graph, |vertex| ends[vertex.index()].get(), describe);
        host.observer.pass(Milestone::CriticalPath(&path));
    }
    outcome
}

/// The time of a vertex that has no description goes to the next one that has.
fn critical_path<T>(
    graph: &Graph<T>,
    end: impl Fn(Vertex) -> Option<Duration>,
    describe: impl Fn(&T) -> Option<(Work, String)>,
) -> Vec<Leg> {
    let last = graph.vertices().max_by_key(|&vertex| end(vertex));
    let held_up_by =
        |vertex: &Vertex| graph.waits(*vertex).iter().copied().max_by_key(|&wait| end(wait));
    let chain: Vec<Vertex> = std::iter::successors(last, held_up_by).collect();
    let mut reached = Duration::ZERO;
    let leg = |vertex| {
        let (ended, (work, subject)) = end(vertex).zip(describe(&graph[vertex]))?;
        let took = ended.saturating_sub(std::mem::replace(&mut reached, ended));
        Some(Leg { work, subject, took })
    };
    chain.into_iter().rev().filter_map(leg).collect()
}

pub fn describe_item(item: &Item, module: &impl ToString) -> (Work, String) {
    let work = match item {
        Item::Provider { .. } => Work::Configure,
        Item::Resource(resource) if resource.mode == Mode::Ephemeral => Work::Open,
        _ => Work::Evaluate,
    };
    (work, item_address(item, module))
}

/// While planning, a resource's block is one task for all its instances.
pub fn describe_planning(item: &Item, module: &impl ToString) -> (Work, String) {
    let (work, subject) = describe_item(item, module);
    match item {
        Item::Resource(resource) if resource.mode == Mode::Managed => (Work::Plan, subject),
        Item::Resource(resource) if resource.mode == Mode::Data => (Work::Read, subject),
        _ => (work, subject),
    }
}

pub fn describe_operation(plan: &Plan, operation: &Operation) -> Option<(Work, String)> {
    let (work, addr) = match *operation {
        Operation::Barrier | Operation::Expand { .. } => return None,
        Operation::Evaluate { module, ref item } => {
            return Some(describe_item(item, &plan.operations.modules[module]));
        }
        Operation::Invoke { invocation, .. } => (Work::Invoke, &plan.invocations[invocation].addr),
        Operation::Write { change, .. } | Operation::Delete { change } => {
            let change = &plan.changes[change];
            let work = match (operation, change.action) {
                (_, Action::Forget) => Work::Forget,
                (Operation::Delete { .. }, _) => Work::Delete,
                (_, Action::NoOp) => Work::Evaluate,
                (_, Action::Read) => Work::Read,
                (_, Action::Update) => Work::Update,
                _ => Work::Create,
            };
            (work, &change.addr)
        }
    };
    Some((work, addr.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_follows_the_wait_that_ended_last() {
        let mut graph = Graph::default();
        let ends = [("quick", 1), ("slow", 5), ("", 6), ("last", 9), ("aside", 8), ("unrun", 0)];
        let [quick, slow, joint, last, _, unrun] = ends.map(|it| graph.add(it));
        for (later, earlier) in [(joint, quick), (joint, slow), (last, joint), (unrun, last)] {
            graph.wait(later, earlier);
        }
        let path = critical_path(
            &graph,
            |vertex| (vertex != unrun).then(|| Duration::from_secs(graph[vertex].1)),
            |(name, _)| (!name.is_empty()).then(|| (Work::Create, name.to_string())),
        );
        let legs: Vec<_> = path.iter().map(|leg| (&*leg.subject, leg.took.as_secs())).collect();
        assert_eq!(legs, [("slow", 5), ("last", 4)]);
    }
}
