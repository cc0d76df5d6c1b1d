//! What a plan destroys, said again where its start has scrolled away.

use terrane_plan::{Action, Plan};

use super::change::symbol;
use crate::Style;
use crate::progress::ObjectName;
use crate::review::{gist, losses};
use crate::text::{Ink, Text};

/// The recap's own lines, and those of the question that follows it.
const OTHER_ROWS: usize = 12;
const FEWEST_NAMES: usize = 5;

/// It fits a terminal of `height` lines together with the prompt. Nothing if nothing is destroyed.
pub fn recap(plan: &Plan, height: usize, style: Style) -> String {
    let mut out = Text::new(style.color);
    let Some(losses) = losses(plan) else { return String::new() };
    out.push("\n").inked(&[Ink::Bold, Ink::Red], format_args!("{losses}:")).push("\n");
    let doomed = plan.changes.iter().filter(|it| it.action.deletes());
    let (destroyed, replaced): (Vec<_>, Vec<_>) =
        doomed.partition(|it| it.action == Action::Delete);
    let count = destroyed.len() + replaced.len();
    let shown = count.min(height.saturating_sub(OTHER_ROWS).max(FEWEST_NAMES));
    // Many destroys must not hide one replacement, so either kind can claim half of the room.
    let room = shown - replaced.len().min(shown / 2);
    for change in destroyed.iter().take(room).chain(&replaced).take(shown) {
        let (name, gist) = (ObjectName(&change.addr, change.deposed).to_string(), gist(change));
        symbol(&mut out, change.action, style.dialect).push(" ").inked(&[Ink::Bold], &name);
        // A line that wraps would push others off the screen.
        if !gist.is_empty() && name.len() + gist.len() + "-/+   ()".len() <= style.width {
            out.inked(&[Ink::Gray], format_args!("  ({gist})"));
        }
        out.push("\n");
    }
    if shown < count {
        out.foreign(format_args!("    and {} more\n", count - shown));
    }
    out.finish()
}
