//! Explanations in words: as lines for any view to lay out, as a tree, and as JSON.

mod human;
mod roots;
mod words;

use std::collections::HashSet;

use terrane_plan::Plan;
use terrane_plan::explanation::{CauseId, Explanations, Place, Topic};

pub use self::human::{explanations, twins};
use self::roots::Roots;
pub(crate) use self::words::kind;
use crate::Style;
use crate::human::Echoes;

/// Built once for a plan. After that, the work for a topic is bounded by the lines asked for.
pub struct Story<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) explanations: &'a Explanations,
    /// Absent where secrets are to be shown.
    echoes: Option<Echoes>,
    roots: Vec<Roots>,
}

/// One step, with secrets hidden. The text is one line, and is yet to be escaped for its medium.
#[derive(Clone, Debug)]
pub struct Line<'a> {
    /// Each line is a cause of the nearest less deep one above it.
    pub depth: usize,
    pub text: String,
    pub place: Option<&'a Place>,
}

impl<'a> Line<'a> {
    fn plain(depth: usize, text: &str) -> Self {
        Line { depth, text: text.to_owned(), place: None }
    }
}

enum Pending {
    Cause { id: CauseId, parent: Option<CauseId> },
    Remark(&'static str),
}

impl<'a> Story<'a> {
    pub fn new(plan: &'a Plan, explanations: &'a Explanations, style: Style) -> Self {
        let echoes = (!style.show_sensitive).then(|| Echoes::of_plan(plan));
        Story { plan, explanations, echoes, roots: roots::of_all(explanations) }
    }

    /// The action at depth 0, and the chains behind it, cut off after `limit` lines.
    pub fn lines(&self, topic: &Topic, limit: usize) -> Vec<Line<'a>> {
        let Some(explanation) = self.explanations.topics.get(topic) else { return Vec::new() };
        let cause = |depth, id, parent| (depth, Pending::Cause { id, parent });
        let also = explanation.also.iter().rev();
        let mut pending: Vec<_> = also.map(|&id| cause(1, id, Some(explanation.cause))).collect();
        if !pending.is_empty() {
            pending.push((0, Pending::Remark("Also:")));
        }
        pending.push(cause(0, explanation.cause, None));
        let (mut lines, mut told) = (Vec::new(), HashSet::new());
        while let Some((depth, next)) = pending.pop() {
            let (id, parent) = match next {
                _ if lines.len() == limit => {
                    lines.push(Line::plain(depth, "(the rest is left out)"));
                    break;
                }
                Pending::Remark(text) => {
                    lines.push(Line::plain(depth, text));
                    continue;
                }
                Pending::Cause { id, parent } => (id, parent),
            };
            let (found, mut line) = (&self.explanations[id], self.line(id, parent, depth));
            if !told.insert(id) && !found.because.is_empty() {
                line.text += ", as above";
                lines.push(line);
                continue;
            }
            lines.push(line);
            let inner = depth + 1 + usize::from(found.one_of);
            pending.extend(found.has_more.then_some((inner, Pending::Remark("and more"))));
            pending.extend(found.because.iter().rev().map(|&next| cause(inner, next, Some(id))));
            pending.extend(found.one_of.then_some((depth + 1, Pending::Remark("one of:"))));
        }
        lines
    }

    /// Where the chains end, at depth 0. Those that are only candidates follow a "one of:".
    pub fn roots(&self, topic: &Topic) -> Vec<Line<'a>> {
        let roots = self.roots_of(topic);
        let mut lines: Vec<_> = roots.certain().map(|id| self.line(id, None, 0)).collect();
        let candidates: Vec<_> = roots.possible().collect();
        match candidates[..] {
            [] => {}
            // Every branch leads to it.
            [only] if lines.is_empty() && !roots.has_more => lines.push(self.line(only, None, 0)),
            _ => {
                let heading = if lines.is_empty() { "one of:" } else { "and perhaps:" };
                lines.push(Line::plain(0, heading));
                lines.extend(candidates.iter().map(|&id| self.line(id, None, 1)));
            }
        }
        lines.extend(roots.has_more.then(|| Line::plain(0, "and more")));
        lines
    }

    pub(crate) fn roots_of(&self, topic: &Topic) -> &Roots {
        let explanation = self.explanations.topics.get(topic);
        explanation.map_or(&roots::NONE, |explanation| &self.roots[explanation.cause.0])
    }

    fn line(&self, id: CauseId, parent: Option<CauseId>, depth: usize) -> Line<'a> {
        let cause = &self.explanations[id];
        let text = self.sentence(cause, parent.map(|parent| &self.explanations[parent]));
        Line { depth, text, place: cause.place.as_ref() }
    }
}
