//! A plan as a comment on a pull request.
//!
//! Whatever comes from a user or a provider stands in a code block, where it can be neither markup
//! nor a mention. It cannot close the block: that takes a line with only backticks after at most three
//! spaces, and the lines of a string are indented further.

use std::fmt::Write as _;

use terrane_config::Schemas;
use terrane_diag::Diagnostic;
use terrane_plan::Plan;
use terrane_plan::explanation::Explanations;

use crate::explain::Story;
use crate::review::{Entry, Kind, Review, losses};
use crate::text::counted;
use crate::{Detail, Style};

/// GitHub takes 65,536 characters. This leaves room for what a bot puts around the plan.
pub const USUAL_LIMIT: usize = 60_000;
/// Holds the totals, every heading and the notes of what was cut.
pub const SMALLEST_LIMIT: usize = 4_000;

/// No less than a section takes besides its entries, and than the notice of a cut takes.
const FRAME_SIZE: usize = 280;
/// A longer list of harmless changes starts folded.
const LONGEST_OPEN_LIST: usize = 20;

/// At most `limit` bytes, which must not be under [`SMALLEST_LIMIT`].
pub fn plan(
    plan: &Plan,
    schemas: &Schemas,
    explanations: &Explanations,
    limit: usize,
    style: Style,
) -> Result<String, Diagnostic> {
    let review = Review::of(plan, schemas, style)?;
    let story = Story::new(plan, explanations, Style { show_sensitive: false, ..style });
    let has_diffs = style.detail != Detail::Headings;
    let mut out = format!("### {}\n", review.headline);
    if let Some(losses) = losses(plan) {
        let _ = write!(out, "\n> [!CAUTION]\n> **{losses}.**\n");
    }
    out.extend(review.caveats.iter().map(|caveat| format!("\n> [!IMPORTANT]\n> {caveat}\n")));

    let groups = review.entries.chunk_by(|a, b| a.kind == b.kind);
    let mut sections: Vec<_> = groups.map(Section::new).collect();
    let mut room = limit.saturating_sub(out.len() + FRAME_SIZE * (sections.len() + 1));
    let grave = sections.partition_point(|section| section.kind().is_destructive());
    let (grave, mild) = sections.split_at_mut(grave);
    for tier in [grave, mild] {
        if !take_names(tier, &mut room) {
            break;
        }
        if has_diffs {
            tier.iter_mut().for_each(|section| section.take_diffs(&story, &mut room));
        }
    }

    if sections.iter().any(|section| section.omission(has_diffs).is_some()) {
        let _ = write!(
            out,
            "\n> [!WARNING]\n> This plan was cut to fit {limit} bytes. The totals are complete, and \
             each section says what it leaves out. `terrane show` has all of it.\n"
        );
    }
    sections.iter().for_each(|section| section.write(&mut out, has_diffs));
    Ok(out)
}

/// The entries of one kind, and as much of them as there is room for.
struct Section<'r> {
    entries: &'r [Entry<'r>],
    names: Vec<String>,
    diffs: Vec<String>,
    lost_diffs: usize,
}

impl<'r> Section<'r> {
    fn new(entries: &'r [Entry<'r>]) -> Self {
        Self { entries, names: Vec::new(), diffs: Vec::new(), lost_diffs: entries.len() }
    }

    fn kind(&self) -> Kind {
        self.entries[0].kind
    }

    /// One that is too long does not keep out those after it.
    fn take_diffs(&mut self, story: &Story, room: &mut usize) {
        self.diffs
            .extend(self.entries.iter().filter_map(|entry| spend(room, diff_lines(entry, story))));
        self.lost_diffs -= self.diffs.len();
    }

    fn omission(&self, has_diffs: bool) -> Option<String> {
        match self.entries.len() - self.names.len() {
            0 if self.lost_diffs == 0 || !has_diffs => None,
            0 => Some(format!("the details of {}", counted(self.lost_diffs, "change"))),
            unlisted if !has_diffs || self.names.is_empty() => Some(counted(unlisted, "change")),
            unlisted => Some(format!("{}, and all details", counted(unlisted, "more change"))),
        }
    }

    fn write(&self, out: &mut String, has_diffs: bool) {
        let _ = writeln!(out, "\n#### {} ({})", self.kind().title(), self.entries.len());
        let is_open = self.kind().is_destructive() || self.names.len() <= LONGEST_OPEN_LIST;
        block(out, (!is_open).then_some("Addresses"), &self.names);
        block(out, Some("Details"), &self.diffs);
        if let Some(omission) = self.omission(has_diffs) {
            let _ = writeln!(out, "\n*Left out: {omission}.*");
        }
    }
}

/// The sections take turns, so that many destroys cannot hide one replacement. Returns whether all fit.
fn take_names(sections: &mut [Section], room: &mut usize) -> bool {
    let turns = sections.iter().map(|section| section.entries.len()).max();
    for turn in 0..turns.unwrap_or_default() {
        for Section { entries, names, .. } in &mut *sections {
            names.extend(entries.get(turn).and_then(|entry| spend(room, name_line(entry))));
        }
    }
    sections.iter().all(|section| section.names.len() == section.entries.len())
}

fn spend(room: &mut usize, text: String) -> Option<String> {
    *room = room.checked_sub(text.len())?;
    Some(text)
}

fn block(out: &mut String, folded_under: Option<&str>, parts: &[String]) {
    if parts.is_empty() {
        return;
    }
    let code = format!("\n```diff\n{}\n```\n", parts.concat().trim_end_matches('\n'));
    let _ = match folded_under {
        Some(title) => write!(out, "\n<details><summary>{title}</summary>\n{code}\n</details>\n"),
        None => out.write_str(&code),
    };
}

fn name_line(entry: &Entry) -> String {
    let mark = match entry.kind {
        Kind::Destroy => "-",
        Kind::Replace => "-/+",
        Kind::Update | Kind::Drift => "!",
        Kind::Create => "+",
        _ => " ",
    };
    let gap = if entry.gist.is_empty() { "" } else { "  # " };
    format!("{mark} {}{gap}{}\n", entry.name, entry.gist)
}

/// Highlighters look only at the first column, and know a changed line by `!`.
fn diff_lines(entry: &Entry, story: &Story) -> String {
    let mut out = format!("# {}\n", entry.name);
    for (depth, text, place) in entry.why(|topic| story.roots(topic)) {
        let lead = if depth == 0 { "why:" } else { "      " };
        let place = if place.is_empty() { place } else { format!(" ({place})") };
        let _ = writeln!(out, "#   {lead} {text}{place}");
    }
    for (mark, line) in entry.diff.lines() {
        let line = line.strip_prefix("  ").unwrap_or(line);
        let _ = match (mark, line.split_once(mark)) {
            ('+' | '-' | '~', Some((indent, rest))) => {
                writeln!(out, "{}{indent}{rest}", if mark == '~' { '!' } else { mark })
            }
            _ => writeln!(out, "{line}"),
        };
    }
    out + "\n"
}
