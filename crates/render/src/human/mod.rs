//! Views for people.

pub(crate) mod actions;
mod board;
pub(crate) mod change;
mod diagnostic;
pub(crate) mod echo;
pub(crate) mod plan;
mod progress;
mod query;
mod recap;
mod rounds;
mod state;
pub mod test;
mod timings;
mod tree;
mod value;

pub use board::Board;
pub use diagnostic::{Report, Warnings, diagnostic, diagnostics};
pub(crate) use echo::Echoes;
pub use plan::plan;
pub use progress::Progress;
pub use query::listing;
pub use recap::recap;
pub use rounds::{put_off, round};
pub use state::{instance, state};
pub use timings::Timings;
pub use tree::{Branch, tree};
pub use value::{outputs, value};

use terrane_plan::Totals;
use terrane_state::State;

use crate::text::{Ink, Text};
use crate::{Completed, Style, summary};

const SUCCESS: &[Ink] = &[Ink::Reset, Ink::Bold, Ink::Green];

/// The `Apply complete!` or `Destroy complete!` line.
pub fn completed(command: Completed, totals: Totals, style: Style) -> String {
    let mut out = Text::new(style.color);
    let line = summary::completed(command, totals, style.dialect);
    out.inked(SUCCESS, format_args!("\n{line}")).push("\n");
    out.finish()
}

/// The outputs under their heading, as they follow an apply. Nothing if there are none.
pub fn applied_outputs(state: &State, style: Style) -> String {
    let mut out = Text::new(style.color);
    if !state.outputs.is_empty() {
        out.inked(SUCCESS, "\nOutputs:\n\n").push(&outputs(state, style));
    }
    out.finish()
}

/// A line across the terminal, which parts a plan from the advice after it.
pub fn rule(style: Style) -> String {
    let mut out = Text::new(style.color);
    let line = "─".repeat(style.width.saturating_sub(1));
    out.inked(&[Ink::Gray], format_args!("\n{line}")).push("\n");
    out.finish()
}

/// Prose, wrapped to the terminal, with a final line end.
pub fn paragraph(prose: &str, style: Style) -> String {
    let mut out = Text::new(style.color);
    out.wrapped(prose, style.width).push("\n");
    out.finish()
}
