//! The order of a plan's changes, block by block, for the page to draw.

use std::collections::BTreeMap;

use serde::Serialize;
use terrane_plan::explanation::Topic;
use terrane_plan::{Graph, Operation, Plan, Vertex};

use crate::review::{Entry, Kind, Subject};

/// The vertices are the blocks that change, and joints that only pass an order on. The joints stay,
/// because without them the edges could number the square of the blocks.
#[derive(Serialize)]
pub(super) struct Order {
    /// For each vertex, the earlier ones that it waits for.
    waits: Vec<Vec<usize>>,
    /// For each vertex, the address of its block.
    names: Vec<Option<String>>,
    /// For each entry, the vertex of its block.
    vertices: Vec<Option<usize>>,
}

impl Order {
    pub fn of(plan: &Plan, entries: &[Entry]) -> Self {
        let operations = &plan.operations.graph;
        let mut graph = Graph::default();
        operations.vertices().for_each(|_| _ = graph.add(None));
        // Deletes run against the order of writes, so one block may need a vertex for each.
        let mut blocks = BTreeMap::new();
        let mut placed = BTreeMap::new();
        for entry in entries.iter().filter(|entry| entry.kind != Kind::Drift) {
            let Some(block) = entry.addr.map(|addr| addr.config()) else { continue };
            let removes = matches!(entry.kind, Kind::Destroy | Kind::Forget);
            let vertex = *blocks
                .entry((block, removes))
                .or_insert_with_key(|(block, _)| graph.add(Some(block.to_string())));
            placed.insert(&entry.subject, vertex);
        }
        let merged = |vertex: Vertex| {
            let subject = match operations[vertex] {
                Operation::Write { change, .. } => Subject::Topic(Topic::Change(change)),
                Operation::Invoke { invocation, .. } => Subject::Invocation(invocation),
                // A replacement is drawn where its new object is made.
                Operation::Delete { change } if !plan.changes[change].action.is_replace() => {
                    Subject::Topic(Topic::Change(change))
                }
                _ => return vertex,
            };
            placed.get(&subject).copied().unwrap_or(vertex)
        };
        for vertex in operations.vertices() {
            let later = merged(vertex);
            operations.waits(vertex).iter().for_each(|&earlier| graph.wait(later, merged(earlier)));
        }
        Self::numbered(&graph, entries.iter().map(|entry| placed.get(&entry.subject).copied()))
    }

    /// Keeps the blocks and the joints between them. Merging may have closed a cycle, which is cut.
    fn numbered(graph: &Graph<Option<String>>, of: impl Iterator<Item = Option<Vertex>>) -> Self {
        let leads_to_block = graph.reach(graph.vertices().filter(|&at| graph[at].is_some()));
        let mut numbers = vec![None; graph.len()];
        let (mut waits, mut names) = (Vec::new(), Vec::new());
        for vertex in graph.order().into_iter().filter(|at| leads_to_block[at.index()]) {
            let earlier = graph.waits(vertex).iter().filter_map(|at| numbers[at.index()]);
            let mut earlier: Vec<usize> = earlier.collect();
            earlier.sort_unstable();
            earlier.dedup();
            numbers[vertex.index()] = match (&graph[vertex], &*earlier) {
                (None, [] | [_]) => earlier.first().copied(),
                (name, _) => {
                    names.push(name.clone());
                    waits.push(earlier);
                    Some(waits.len() - 1)
                }
            };
        }
        Self { waits, names, vertices: of.map(|vertex| numbers[vertex?.index()]).collect() }
    }
}
