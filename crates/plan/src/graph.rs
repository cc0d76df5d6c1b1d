//! A directed graph in which each vertex waits for others. No algorithm here recurses.

use std::collections::VecDeque;
use std::ops::Index;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Vertex(pub u32);

impl Vertex {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Graph<T> {
    items: Vec<T>,
    waits: Vec<Vec<Vertex>>,
}

impl<T> Default for Graph<T> {
    fn default() -> Self {
        Graph { items: Vec::new(), waits: Vec::new() }
    }
}

impl<T> Index<Vertex> for Graph<T> {
    type Output = T;

    fn index(&self, vertex: Vertex) -> &T {
        &self.items[vertex.index()]
    }
}

impl<T> Graph<T> {
    pub fn add(&mut self, item: T) -> Vertex {
        self.items.push(item);
        self.waits.push(Vec::new());
        Vertex(self.items.len() as u32 - 1)
    }

    pub fn wait(&mut self, later: Vertex, earlier: Vertex) {
        self.waits[later.index()].push(earlier);
    }

    /// What a vertex waits for directly.
    pub fn waits(&self, vertex: Vertex) -> &[Vertex] {
        &self.waits[vertex.index()]
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn vertices(&self) -> impl Iterator<Item = Vertex> + use<T> {
        (0..self.len() as u32).map(Vertex)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Vertex, &T)> {
        self.vertices().zip(&self.items)
    }

    /// The same vertices and edges, with other items.
    pub fn map<U>(&self, mut convert: impl FnMut(Vertex, &T) -> U) -> Graph<U> {
        let items = self.iter().map(|(vertex, item)| convert(vertex, item)).collect();
        Graph { items, waits: self.waits.clone() }
    }

    /// The same vertices, with every edge turned around.
    pub fn reversed(&self) -> Graph<()> {
        let mut reversed =
            Graph { items: vec![(); self.len()], waits: vec![Vec::new(); self.len()] };
        for later in self.vertices() {
            self.waits(later).iter().for_each(|&earlier| reversed.wait(earlier, later));
        }
        reversed
    }

    /// For each vertex, whether it is one of `starts` or something that they wait for in the end.
    pub fn reach(&self, starts: impl IntoIterator<Item = Vertex>) -> Vec<bool> {
        let mut reached = vec![false; self.len()];
        let mut pending: Vec<Vertex> = starts.into_iter().collect();
        while let Some(vertex) = pending.pop() {
            if !std::mem::replace(&mut reached[vertex.index()], true) {
                pending.extend(self.waits(vertex));
            }
        }
        reached
    }

    /// Keeps only `starts` and what they wait for, and numbers the vertices afresh.
    #[must_use]
    pub fn pruned(self, starts: impl IntoIterator<Item = Vertex>) -> Graph<T> {
        let kept = self.reach(starts);
        let mut renamed = Vec::with_capacity(self.len());
        let mut pruned = Graph::default();
        for ((item, waits), keep) in self.items.into_iter().zip(self.waits).zip(kept) {
            renamed.push(Vertex(pruned.len() as u32));
            if keep {
                pruned.items.push(item);
                pruned.waits.push(waits);
            }
        }
        pruned.waits.iter_mut().flatten().for_each(|vertex| *vertex = renamed[vertex.index()]);
        pruned
    }

    /// Every vertex, each after those that it waits for, as far as cycles allow.
    pub fn order(&self) -> Vec<Vertex> {
        let mut order = Vec::with_capacity(self.len());
        let mut seen = vec![false; self.len()];
        self.vertices().for_each(|start| self.post_order(start, &mut seen, &mut order));
        order
    }

    fn post_order(&self, start: Vertex, seen: &mut [bool], order: &mut Vec<Vertex>) {
        if std::mem::replace(&mut seen[start.index()], true) {
            return;
        }
        let mut path = vec![(start, self.waits(start).iter())];
        while let Some((vertex, rest)) = path.last_mut() {
            match rest.find(|next| !std::mem::replace(&mut seen[next.index()], true)) {
                Some(&next) => path.push((next, self.waits(next).iter())),
                None => {
                    order.push(*vertex);
                    path.pop();
                }
            }
        }
    }

    /// The groups of vertices that wait for one another: the strongly connected components
    /// that hold a cycle.
    pub fn knots(&self) -> Vec<Vec<Vertex>> {
        let reversed = self.reversed();
        let mut seen = vec![false; self.len()];
        let mut knots = Vec::new();
        let mut group = Vec::new();
        for start in self.order().into_iter().rev() {
            reversed.post_order(start, &mut seen, &mut group);
            if group.len() > 1 || (group.len() == 1 && self.waits(start).contains(&start)) {
                group.sort_unstable();
                knots.push(group.clone());
            }
            group.clear();
        }
        knots.sort_unstable();
        knots
    }

    /// A shortest chain of waits from `from` to `to`, with `from` and without `to`.
    /// With the same vertex twice, that is a cycle.
    pub fn chain(&self, from: Vertex, to: Vertex) -> Option<Vec<Vertex>> {
        let mut came_from = std::collections::HashMap::from([(from, None)]);
        let mut pending = VecDeque::from([from]);
        while let Some(vertex) = pending.pop_front() {
            for &next in self.waits(vertex) {
                if next == to {
                    let mut chain: Vec<_> =
                        std::iter::successors(Some(vertex), |step| came_from[step]).collect();
                    chain.reverse();
                    return Some(chain);
                }
                came_from.entry(next).or_insert_with(|| {
                    pending.push_back(next);
                    Some(vertex)
                });
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(size: u32, edges: &[(u32, u32)]) -> Graph<u32> {
        let mut graph = Graph::default();
        (0..size).for_each(|item| _ = graph.add(item));
        edges.iter().for_each(|&(later, earlier)| graph.wait(Vertex(later), Vertex(earlier)));
        graph
    }

    #[test]
    fn knots_hold_only_the_members_of_cycles() {
        let graph = graph(6, &[(0, 1), (1, 2), (2, 3), (3, 1), (3, 4), (5, 5)]);
        assert_eq!(graph.knots(), [vec![Vertex(1), Vertex(2), Vertex(3)], vec![Vertex(5)]]);
        assert_eq!(graph.chain(Vertex(2), Vertex(2)), Some(vec![Vertex(2), Vertex(3), Vertex(1)]));
        assert_eq!(graph.chain(Vertex(4), Vertex(0)), None);
    }

    #[test]
    fn pruning_keeps_edges_between_the_right_items() {
        let pruned = graph(4, &[(3, 1), (2, 0)]).pruned([Vertex(3)]);
        assert_eq!(pruned.iter().map(|(_, &item)| item).collect::<Vec<_>>(), [1, 3]);
        assert_eq!(pruned.waits(Vertex(1)), [Vertex(0)]);
    }

    #[test]
    fn a_long_chain_needs_no_stack() {
        let edges: Vec<_> = (0..200_000).map(|at| (at, at + 1)).collect();
        let graph = graph(200_001, &edges);
        assert_eq!(graph.order().first(), Some(&Vertex(200_000)));
        assert!(graph.knots().is_empty());
    }
}
