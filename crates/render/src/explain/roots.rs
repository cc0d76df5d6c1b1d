//! Where the chains behind each cause end.

use terrane_plan::explanation::{CauseId, Explanations, Fact};

/// With no bound, a chain that gains a root at each step would take quadratic room.
const MAX_ROOTS: usize = 12;

pub(super) static NONE: Roots = Roots { found: Vec::new(), has_more: false };

#[derive(Clone, Default)]
pub(crate) struct Roots {
    /// Each with whether some way to it passes no "one of".
    found: Vec<(CauseId, bool)>,
    pub has_more: bool,
}

impl Roots {
    pub fn certain(&self) -> impl Iterator<Item = CauseId> {
        self.found.iter().filter(|(_, is_certain)| *is_certain).map(|(id, _)| *id)
    }

    pub fn possible(&self) -> impl Iterator<Item = CauseId> {
        self.found.iter().filter(|(_, is_certain)| !is_certain).map(|(id, _)| *id)
    }

    fn add(&mut self, id: CauseId, is_certain: bool) {
        match self.found.iter().position(|(known, _)| *known == id) {
            Some(position) => self.found[position].1 |= is_certain,
            None if self.found.len() == MAX_ROOTS => self.has_more = true,
            None => self.found.push((id, is_certain)),
        }
    }
}

pub(super) fn of_all(explanations: &Explanations) -> Vec<Roots> {
    let count = explanations.causes.len();
    let (mut all, mut entered) = (vec![Roots::default(); count], vec![false; count]);
    let mut stack: Vec<_> = (0..count).map(|position| (CauseId(position), false)).collect();
    while let Some((id, is_leaving)) = stack.pop() {
        let cause = &explanations[id];
        if !is_leaving {
            if !std::mem::replace(&mut entered[id.0], true) {
                stack.push((id, true));
                stack.extend(cause.because.iter().map(|&next| (next, false)));
            }
            continue;
        }
        let mut roots = Roots { found: Vec::new(), has_more: cause.has_more };
        if cause.because.is_empty() {
            roots.add(id, true);
        }
        let is_doubtful = cause.one_of || cause.fact == Fact::Besides;
        for behind in cause.because.iter().map(|next| &all[next.0]) {
            roots.has_more |= behind.has_more;
            behind.found.iter().for_each(|&(root, sure)| roots.add(root, sure && !is_doubtful));
        }
        all[id.0] = roots;
    }
    all
}
