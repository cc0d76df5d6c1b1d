//! Where the chains behind each cause end.

use terrane_plan::explanation::{Cause, CauseId, Explanations, Fact};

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

    /// One variable is several causes if its value may be told on one way to it and not on another.
    fn add(&mut self, all: &Explanations, id: CauseId, is_certain: bool) {
        let variable = |id| {
            let Cause { subject, path, fact, .. } = &all[id];
            matches!(fact, Fact::Variable(..)).then_some((subject, path))
        };
        let is_same = |known: CauseId| {
            known == id || variable(id).is_some_and(|it| variable(known) == Some(it))
        };
        match self.found.iter().position(|(known, _)| is_same(*known)) {
            Some(position) if is_certain && !self.found[position].1 => {
                self.found[position] = (id, true)
            }
            Some(_) => {}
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
            roots.add(explanations, id, true);
        }
        let is_doubtful = cause.one_of || cause.fact == Fact::Besides;
        for behind in cause.because.iter().map(|next| &all[next.0]) {
            roots.has_more |= behind.has_more;
            behind
                .found
                .iter()
                .for_each(|&(root, sure)| roots.add(explanations, root, sure && !is_doubtful));
        }
        all[id.0] = roots;
    }
    all
}
