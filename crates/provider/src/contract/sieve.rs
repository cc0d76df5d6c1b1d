//! Narrows down which elements of two sets could be partners, without trying every pair.
//!
//! Each element of one set demands some facts, and can only pair with an element that has them all.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

/// A hash of a place within an element, or of a place and what is there.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fact(u64);

impl Fact {
    pub fn and(self, detail: impl Hash) -> Self {
        Self(FxBuildHasher.hash_one((self, detail)))
    }
}

pub struct Sieve {
    /// In order, as are the facts of each, so those with a common start are neighbours.
    demands: Vec<Vec<Fact>>,
}

impl Sieve {
    /// Also returns the groups: the positions of the elements that demand the same, in order.
    pub fn new(demands: impl Iterator<Item = Vec<Fact>>) -> (Self, Vec<Vec<usize>>) {
        let mut elements: Vec<_> = demands.map(sorted).zip(0..).collect();
        elements.sort_unstable();
        let (demands, groups) = elements
            .chunk_by_mut(|a, b| a.0 == b.0)
            .map(|same| (std::mem::take(&mut same[0].0), same.iter().map(|it| it.1).collect()))
            .unzip();
        (Self { demands }, groups)
    }

    pub fn demanded(&self) -> impl Iterator<Item = Fact> {
        self.demands.iter().flatten().copied()
    }

    /// The groups that demand nothing beyond these facts.
    pub fn satisfied_by(&self, facts: Vec<Fact>) -> Vec<usize> {
        let (facts, mut found) = (sorted(facts), Vec::new());
        // The groups of a range have their first `met` demands in common, and those are met.
        let mut pending = vec![(0..self.demands.len(), 0)];
        while let Some((mut range, met)) = pending.pop() {
            while !range.is_empty() {
                let demands = &self.demands[range.clone()];
                let Some(next) = demands[0].get(met) else {
                    found.extend(range.next());
                    continue;
                };
                let Some(fact) = facts.get(facts.partition_point(|it| it < next)) else { break };
                let start = range.start + demands.partition_point(|it| it[met] < *fact);
                range.start += demands.partition_point(|it| it[met] <= *fact);
                pending.push((start..range.start, met + 1));
            }
        }
        found
    }
}

fn sorted(mut facts: Vec<Fact>) -> Vec<Fact> {
    facts.sort_unstable();
    facts.dedup();
    facts
}
