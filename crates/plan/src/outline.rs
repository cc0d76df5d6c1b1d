//! A run as `graph` draws it: named steps, and what each waits for.

use terrane_addr::ModulePath;

use crate::{Graph, Vertex};

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// Whole, with its module's.
    pub address: String,
    pub module: ModulePath,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A resource's block, for all its instances.
    Resource,
    /// A stored resource whose block is gone.
    Orphan,
    /// An instance that is created, updated or read, or an action that is run.
    Change,
    Deletion,
    Provider,
    RootVariable,
    /// Any other named thing, such as a local, an output or the start of a module.
    Value,
    ModuleEnd,
    ProviderEnd,
    /// Only passes an order on, and is not drawn.
    Joint,
}

impl<T> Graph<T> {
    /// The fewest edges among the `kept` vertices that imply the same order among them.
    /// The graph must be free of cycles.
    pub fn essential_edges(&self, kept: impl Fn(&T) -> bool) -> Vec<(Vertex, Vertex)> {
        let order = self.order();
        let targets: Vec<_> = order.iter().enumerate().filter(|it| kept(&self[*it.1])).collect();
        let mut edges = Vec::new();
        // One bit for each target, and a word of targets at a time, so that memory stays linear.
        for batch in targets.chunks(u128::BITS as usize) {
            // What each vertex is or reaches, and what a path through it makes redundant.
            let mut found = vec![(0u128, 0u128); self.len()];
            for (bit, (_, target)) in batch.iter().enumerate() {
                found[target.index()].0 = 1 << bit;
            }
            for &vertex in &order[batch[0].0..] {
                let waits = self.waits(vertex).iter().map(|earlier| found[earlier.index()]);
                let (reached, mut implied) = waits.fold((0, 0), |a, b| (a.0 | b.0, a.1 | b.1));
                if kept(&self[vertex]) {
                    let mut direct = reached & !implied;
                    while direct != 0 {
                        edges.push((vertex, *batch[direct.trailing_zeros() as usize].1));
                        direct &= direct - 1;
                    }
                    implied = reached;
                }
                found[vertex.index()] = (found[vertex.index()].0 | reached, implied);
            }
        }
        edges
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_links_of_a_chain_are_essential() {
        let mut graph = Graph::default();
        for number in 0..600 {
            let later = graph.add(number);
            (0..number).for_each(|earlier| graph.wait(later, Vertex(earlier)));
        }
        let links = (1..300).map(|half| (Vertex(2 * half), Vertex(2 * half - 2)));
        assert_eq!(graph.essential_edges(|number| number % 2 == 0), Vec::from_iter(links));
    }
}
