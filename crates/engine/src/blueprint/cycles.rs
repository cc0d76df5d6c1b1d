//! Shows each cycle of references as a path.

use std::fmt::Write;

use terrane_diag::{Diagnostic, Diagnostics};
use terrane_plan::{Item, Vertex};

use super::Blueprint;

impl Blueprint<'_> {
    pub fn report_cycles(&self, diags: &mut Diagnostics) {
        for knot in self.graph.knots() {
            let start = knot[0];
            let cycle = self.graph.chain(start, start).unwrap_or(knot);
            let diagnostic = match cycle.as_slice() {
                &[only] => Diagnostic::error(
                    "Self-referential block",
                    format!(
                        "{} refers to itself, so it can never be evaluated.",
                        self.describe(only)
                    ),
                ),
                _ => self.cycle_error(&cycle),
            };
            diags.push(diagnostic.at(self.place_of_cycle(&cycle)));
        }
    }

    fn cycle_error(&self, cycle: &[Vertex]) -> Diagnostic {
        let mut detail = "Each of these needs the next, and the last needs the first:".to_owned();
        for &vertex in cycle {
            let node = &self.graph[vertex];
            let role = match node.item {
                Item::Call(_) => " (its count, for_each or depends_on)",
                Item::CallResult(_) => " (everything in it)",
                _ => "",
            };
            let place = self.project.sources.locate(node.span);
            let _ = write!(detail, "\n  {}{role}, at {place}", self.describe(vertex));
        }
        detail.push_str("\n\nRemove one of these references.");
        const NAMED: usize = 8;
        let names: Vec<_> = cycle.iter().take(NAMED).map(|&vertex| self.describe(vertex)).collect();
        let more = if cycle.len() > NAMED { ", ..." } else { "" };
        Diagnostic::error(format!("Cycle: {}{more}", names.join(", ")), detail)
    }

    /// For a block that names itself, the reference; otherwise the first block.
    fn place_of_cycle(&self, cycle: &[Vertex]) -> terrane_diag::Span {
        let mut span = self.graph[cycle[0]].span;
        if let (&[only], Some(node)) = (cycle, self.resource(cycle[0])) {
            let module = self.graph[only].module;
            super::visit_references(&node.body, |reference, traversal| {
                if self.sources(module, &reference.subject).any(|source| source == only) {
                    span = traversal.span;
                }
            });
        }
        span
    }

    fn describe(&self, vertex: Vertex) -> String {
        let node = &self.graph[vertex];
        node.address(&self.project.config[node.module].path)
    }
}
