//! The progress and results of tests.

use terrane_diag::{Diagnostic, ValueNote};
use terrane_plan::report::{Evidence, Finding, Leftovers, Status, Tally};
use terrane_value::{Marks, Value};

use super::echo::Echoes;
use crate::Style;
use crate::diff::{Edit, Layout, Pair, Printer, compare_output};
use crate::text::{Ink, Text};

/// The word for a status in the lines that people and scripts read.
pub(crate) fn verdict(status: Status) -> &'static str {
    match status {
        Status::Skip => "skip",
        Status::Pass => "pass",
        Status::Fail | Status::Error => "fail",
    }
}

fn ink(status: Status) -> Ink {
    match status {
        Status::Skip => Ink::Gray,
        Status::Pass => Ink::Green,
        Status::Fail | Status::Error => Ink::Red,
    }
}

fn line(subject: impl std::fmt::Display, word: &str, ink: Ink, style: Style) -> String {
    let mut out = Text::new(style.color);
    out.foreign(subject).push("... ").inked(&[ink], word).push("\n");
    out.finish()
}

/// Such as `in progress`.
pub fn file_stage(file: &str, stage: &str, style: Style) -> String {
    line(file, stage, Ink::Gray, style)
}

pub fn file_status(file: &str, status: Status, style: Style) -> String {
    line(file, verdict(status), ink(status), style)
}

pub fn run_status(run: &str, status: Status, style: Style) -> String {
    line(format_args!("  run \"{run}\""), verdict(status), ink(status), style)
}

pub(crate) fn tally_parts(tally: Tally) -> (&'static str, String) {
    let word = if tally.status > Status::Pass { "Failure!" } else { "Success!" };
    let skipped = (tally.skipped > 0).then(|| format!(", {} skipped", tally.skipped));
    let failed = tally.failed + tally.errored;
    (word, format!(" {} passed, {failed} failed{}.", tally.passed, skipped.unwrap_or_default()))
}

pub fn tally(tally: Tally, style: Style) -> String {
    let (word, counts) = tally_parts(tally);
    let mut out = Text::new(style.color);
    out.push("\n").inked(&[ink(tally.status)], word).push(&counts).push("\n");
    out.finish()
}

/// Nothing, if nothing is left.
pub fn leftovers(file: &str, left: &Leftovers, style: Style) -> String {
    let mut out = Text::new(style.color);
    let Some([heading, advice]) = leftovers_prose(file, left) else { return String::new() };
    out.push("\n").wrapped(&format!("{heading}:"), style.width).push("\n");
    for (addr, deposed) in &left.objects {
        out.foreign(format_args!("  - {addr}"));
        deposed.iter().for_each(|key| _ = out.foreign(format_args!(" ({key})")));
        out.push("\n");
    }
    out.wrapped(&advice, style.width).push("\n");
    out.finish()
}

/// What happened, and what to do.
pub(crate) fn leftovers_prose(file: &str, left: &Leftovers) -> Option<[String; 2]> {
    let advice = match (&left.saved, left.objects.is_empty()) {
        (None, true) => return None,
        (None, false) => "None of them is real, so there is nothing to clean up.".to_owned(),
        (Some(path), _) => format!(
            "To clean them up, run this with the run's module and variables:\n    terrane destroy -state={path}"
        ),
    };
    Some([format!("Terrane left resources in state after executing {file}/{}", left.run), advice])
}

/// Marks as sensitive all that findings must not show, and cuts out of their text the secrets that
/// have lost their marks.
pub fn conceal(findings: &mut [Finding], evidence: Option<Evidence>) {
    let echoes = match evidence.filter(|_| !findings.is_empty()) {
        Some(Evidence::Plan(plan)) => Echoes::of_state(&plan.prior_state),
        Some(Evidence::State(state)) => Echoes::of_state(state),
        None => Echoes::default(),
    };
    let is_echo = |text: &str| !echoes.hide(&Value::string(text)).marks().is_empty();
    for Finding { diagnostic, sides } in findings {
        for side in sides.iter_mut().flatten() {
            *side = echoes.hide(
                &side.with_marked_paths(&side.marked_paths(Marks::EPHEMERAL), Marks::SENSITIVE),
            );
        }
        for note in &mut diagnostic.values {
            if is_echo(note.statement.trim_start_matches("is ").trim_matches('"')) {
                note.statement = "has a sensitive value".to_owned();
            }
        }
        if is_echo(&diagnostic.detail) {
            diagnostic.detail =
                "The message is not shown, because it holds a sensitive value.".to_owned();
        }
    }
}

/// The diagnostic, with the difference between the sides of a comparison among its notes.
pub fn explained(finding: &Finding, style: Style) -> Diagnostic {
    let Some([left, right]) = &finding.sides else { return finding.diagnostic.clone() };
    let diff = compare_output(Pair::new(left, right, style.dialect));
    let mut out = Text::new(false);
    if diff.edit != Edit::Keep {
        Printer { out: &mut out, dialect: style.dialect, margin: true }
            .print(&diff, Layout::default());
    }
    let note = |title: &str, text: &str| ValueNote {
        traversal: title.to_owned(),
        statement: text.to_owned(),
    };
    let mut notes = finding.diagnostic.values.to_vec();
    match &out.finish().lines().collect::<Vec<_>>()[..] {
        [] => notes.push(note("Diff:", &type_difference(left, right))),
        [only] => notes.push(note("Diff:", only)),
        lines => notes.extend(
            [note("Diff:", "from the left side to the right")]
                .into_iter()
                .chain(lines.iter().map(|it| note("", it.strip_prefix("    ").unwrap_or(it)))),
        ),
    }
    finding.diagnostic.clone().with_values(notes)
}

/// Why two values that look alike are not equal.
fn type_difference(left: &Value, right: &Value) -> String {
    match left.deep_marks().is_empty() && right.deep_marks().is_empty() {
        true => format!("only the types differ: {} and {}", left.ty(), right.ty()),
        false => "only the types differ".to_owned(),
    }
}
