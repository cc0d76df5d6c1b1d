//! The lines at the foot of a terminal that say how far a run has come.

use std::time::Instant;

use rustc_hash::FxHashMap;
use terrane_addr::{DeposedKey, ResourceInstance};
use terrane_plan::{Activity, Event, Milestone, Stage, Work};

use crate::Style;
use crate::progress::{Elapsed, ObjectName, work_words};
use crate::text::{Ink, Text};

const BAR_WIDTH: usize = 24;
const MOST_TASKS: usize = 8;
/// The title, the empty line above it, the count of further tasks, and one line of the run's own.
const OTHER_ROWS: usize = 4;

#[derive(Debug)]
pub struct Board {
    began: Instant,
    is_applying: bool,
    total: usize,
    ended: usize,
    failed: usize,
    running: FxHashMap<(ResourceInstance, Option<DeposedKey>, Work), Instant>,
}

impl Board {
    pub fn new(began: Instant) -> Self {
        Self {
            began,
            is_applying: false,
            total: 0,
            ended: 0,
            failed: 0,
            running: FxHashMap::default(),
        }
    }

    pub fn pass(&mut self, milestone: Milestone) {
        match milestone {
            Milestone::Refreshing { objects } => self.total += objects,
            Milestone::Applying(plan) => {
                let operations = plan.operations.graph.iter();
                self.total = operations.filter(|(_, operation)| plan.is_step(operation)).count();
                self.is_applying = true;
            }
            Milestone::Stepped { succeeded } => self.end(succeeded),
            Milestone::Planned(_) | Milestone::CriticalPath(_) => {}
        }
    }

    pub fn observe(&mut self, event: &Event, now: Instant) {
        let key = || (event.addr.clone(), event.deposed, Work::from(event.activity));
        match (event.activity, event.stage) {
            // The task that a provisioner is part of is listed already.
            (Activity::Provision { .. }, _) | (_, Stage::Output(_)) => {}
            (_, Stage::Started) => drop(self.running.insert(key(), now)),
            (activity, stage) => {
                self.running.remove(&key());
                let succeeded = matches!(stage, Stage::Finished(_));
                match activity {
                    Activity::Refresh => self.end(succeeded),
                    // What has been found is refreshed next.
                    Activity::PrepareImport { .. } if succeeded => self.total += 1,
                    _ => {}
                }
            }
        }
    }

    fn end(&mut self, succeeded: bool) {
        self.ended += 1;
        self.failed += usize::from(!succeeded);
    }

    /// Fewer than `height` lines. The tasks that have run longest come first.
    pub fn text(&self, now: Instant, height: usize, style: Style) -> String {
        let mut out = Text::new(style.color);
        self.title(out.push("\n"), now, style);
        let mut running: Vec<_> = self.running.iter().map(|(task, since)| (since, task)).collect();
        running.sort_unstable();
        let shown = running.len().min(MOST_TASKS).min(height.saturating_sub(OTHER_ROWS));
        for (since, (addr, deposed, work)) in &running[..shown] {
            let elapsed = Elapsed(now.saturating_duration_since(**since)).to_string();
            let lead = format!("{elapsed:>8}  {:<10}  ", work_words(*work)[1]);
            let room = style.width.saturating_sub(lead.len() + 1);
            let name = tail(ObjectName(addr, *deposed).to_string(), room);
            out.inked(&[Ink::Gray], lead).foreign(name).push("\n");
        }
        if shown < running.len() {
            let more = format_args!("{:10}and {} more", "", running.len() - shown);
            out.inked(&[Ink::Gray], more).push("\n");
        }
        out.finish()
    }

    fn title(&self, out: &mut Text, now: Instant, style: Style) {
        let elapsed = Elapsed(now.saturating_duration_since(self.began));
        let name = match self.is_applying {
            true => "Applying",
            false if self.ended < self.total => "Refreshing",
            false => {
                out.inked(&[Ink::Bold], "Planning").foreign(format_args!("  {elapsed}\n"));
                return;
            }
        };
        let done = self.ended - self.failed;
        let failed = match self.failed {
            0 => String::new(),
            count => format!(", {count} failed"),
        };
        let count = format!("{done} of {} done", self.total);
        let time = format!("  {elapsed}\n");
        let words = name.len() + count.len() + failed.len() + time.len();
        let width = BAR_WIDTH.min(style.width.saturating_sub(words + 4));
        let filled = (width * self.ended / self.total.max(1)).min(width);
        out.inked(&[Ink::Bold], name).push("  ").inked(&[Ink::Green], "━".repeat(filled));
        out.inked(&[Ink::Gray], "─".repeat(width - filled)).push("  ").push(&count);
        out.inked(&[Ink::Red], failed).push(&time);
    }
}

/// The end of an address tells more than its start.
fn tail(name: String, room: usize) -> String {
    match name.chars().count().saturating_sub(room) {
        0 => name,
        excess => std::iter::once('…').chain(name.chars().skip(excess + 1)).collect(),
    }
}
