//! Adds wished-for edges to a graph, except where one would close a cycle.

use rustc_hash::FxHashMap;
use terrane_plan::{Graph, Vertex};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Before,
    After,
}

/// That an operation be on one side of a barrier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Preference {
    pub barrier: Vertex,
    pub side: Side,
    pub operation: Vertex,
}

impl Side {
    /// The later vertex and the earlier one, where `own` is on this side of `other`.
    pub fn edge(self, own: Vertex, other: Vertex) -> (Vertex, Vertex) {
        match self {
            Side::Before => (other, own),
            Side::After => (own, other),
        }
    }
}

/// The vertices that would be on cycles if every preference were granted, numbered afresh, with
/// the edges so far in both directions.
#[derive(Default)]
struct Knot {
    waits: Graph<()>,
    waiters: Graph<()>,
}

impl Knot {
    fn link(&mut self, (later, earlier): (Vertex, Vertex)) {
        self.waits.wait(later, earlier);
        self.waiters.wait(earlier, later);
    }

    /// For each vertex, whether it is bound to be on the other side of a barrier.
    fn opposite(&self, barrier: Vertex, side: Side) -> Vec<bool> {
        if side == Side::Before { &self.waiters } else { &self.waits }.reach([barrier])
    }
}

/// Earlier preferences win. Neighbours with the same barrier share one search, within its knot.
pub fn grant<T>(graph: &mut Graph<T>, preferences: &[Preference]) {
    let (mut knots, places) = knots(graph, preferences);
    for alike in preferences.chunk_by(|a, b| (a.barrier, a.side) == (b.barrier, b.side)) {
        let mut opposite = None;
        for &Preference { barrier, side, operation } in alike {
            if let (Some(&(knot, barrier)), Some(&(own_knot, operation))) =
                (places.get(&barrier), places.get(&operation))
                && knot == own_knot
            {
                let knot = &mut knots[knot];
                if opposite.get_or_insert_with(|| knot.opposite(barrier, side))[operation.index()] {
                    continue;
                }
                knot.link(side.edge(operation, barrier));
            }
            let (later, earlier) = side.edge(operation, barrier);
            graph.wait(later, earlier);
        }
    }
}

/// Also gives each member's knot, and its number there.
fn knots<T>(
    graph: &Graph<T>,
    preferences: &[Preference],
) -> (Vec<Knot>, FxHashMap<Vertex, (usize, Vertex)>) {
    let mut trial = graph.map(|_, _| ());
    for (later, earlier) in preferences.iter().map(|it| it.side.edge(it.operation, it.barrier)) {
        trial.wait(later, earlier);
    }
    let (mut knots, mut places) = (Vec::new(), FxHashMap::default());
    for (position, members) in trial.knots().into_iter().enumerate() {
        let mut knot = Knot::default();
        for &member in &members {
            knot.waiters.add(());
            places.insert(member, (position, knot.waits.add(())));
        }
        for member in &members {
            let earlier = graph.waits(*member).iter().filter_map(|earlier| places.get(earlier));
            for &(_, earlier) in earlier.filter(|(other, _)| *other == position) {
                knot.link((places[member].1, earlier));
            }
        }
        knots.push(knot);
    }
    (knots, places)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_closes_a_cycle_is_refused_however_large_the_knot() {
        let mut graph = Graph::default();
        let (barrier, free) = (graph.add(()), graph.add(()));
        let bound: Vec<_> = (0..100_000).map(|_| graph.add(())).collect();
        bound.iter().for_each(|&operation| graph.wait(operation, barrier));
        let before = |operation| Preference { barrier, side: Side::Before, operation };
        let mut preferences: Vec<_> = bound.into_iter().chain([free]).map(before).collect();
        preferences.push(Preference { barrier, side: Side::After, operation: free });
        grant(&mut graph, &preferences);
        assert_eq!(graph.waits(barrier), [free]);
        assert_eq!(graph.waits(free), []);
    }
}
