//! Explanations and twins for a terminal.

use terrane_addr::ResourceInstance;
use terrane_plan::explanation::{Fact, Twins};

use super::{Line, Story};
use crate::Style;
use crate::text::{Ink, Text, one_line};

const MAX_LINES: usize = 200;
/// How many pairs, ties, or addresses in a tie are named.
const MAX_NAMED: usize = 10;

const CAVEAT: &str = "The state keeps no old configuration. A chain that ends at a variable, a file \
    or what is written shows where the new value comes from: the edit may also be on another of its \
    lines, or to something that it no longer reads.";

/// A tree of causes for each topic, and where its branches end.
pub fn explanations(story: &Story, style: Style) -> String {
    let mut out = Text::new(style.color);
    for topic in story.explanations.topics.keys() {
        if !out.is_empty() {
            out.push("\n");
        }
        let lines = story.lines(topic, MAX_LINES);
        tree(&mut out, &lines);
        let roots = story.roots(topic);
        match &roots[..] {
            // The tree says it all at a glance.
            _ if lines.iter().take_while(|line| line.text != "Also:").all(|it| it.depth < 2) => {}
            [only] => write(out.push("\n").inked(&[Ink::Bold], "Root cause:").push(" "), only),
            _ => {
                out.push("\n").inked(&[Ink::Bold], "Root causes:").push("\n");
                roots.iter().for_each(|line| write(out.spaces(2 + 2 * line.depth), line));
            }
        }
    }
    let is_inferred = |fact: &Fact| {
        matches!(
            fact,
            Fact::Variable(..) | Fact::Written | Fact::Function(_, Some(_)) | Fact::Directory(_)
        )
    };
    if story.explanations.causes.iter().any(|cause| is_inferred(&cause.fact)) {
        out.push("\n").ink(&[Ink::Gray]).wrapped(CAVEAT, style.width).reset().push("\n");
    }
    out.finish()
}

fn tree(out: &mut Text, lines: &[Line]) {
    // For each depth, whether a later line continues the branch there.
    let mut open: Vec<bool> = Vec::new();
    for (position, line) in lines.iter().enumerate() {
        if line.depth == 0 {
            write(out.ink(&[Ink::Bold]), line);
            continue;
        }
        let next = lines[position + 1..].iter().find(|later| later.depth <= line.depth);
        let continues = next.is_some_and(|next| next.depth == line.depth);
        open.resize(line.depth - 1, false);
        for &is_open in &open {
            out.push(if is_open { "│  " } else { "   " });
        }
        write(out.push(if continues { "├─ " } else { "└─ " }), line);
        open.push(continues);
    }
}

fn write(out: &mut Text, line: &Line) {
    out.foreign(&line.text).reset();
    if let Some(place) = line.place {
        out.push("  ").inked(&[Ink::Cyan], format_args!("({})", one_line(place)));
    }
    out.push("\n");
}

/// The objects that a plan destroys only to create them again. Nothing if there are none.
pub fn twins(twins: &Twins, style: Style) -> String {
    let mut out = Text::new(style.color);
    let mut section = |heading: &str, count: usize, rows: &mut dyn Iterator<Item = String>| {
        if count == 0 {
            return;
        }
        out.push("\n").ink(&[Ink::Bold, Ink::Yellow]).wrapped(heading, style.width).reset();
        rows.take(MAX_NAMED).for_each(|row| _ = out.push("\n  ").foreign(row));
        if count > MAX_NAMED {
            out.foreign(format_args!("\n  and {} more", count - MAX_NAMED));
        }
        out.push("\n");
    };
    section(
        "This plan destroys objects and creates their twins at other addresses:",
        twins.pairs.len(),
        &mut twins.pairs.iter().map(|(old, new)| format!("{old} -> {new}")),
    );
    section(
        "These look like moves, but their arguments do not say which object becomes which:",
        twins.ties.len(),
        &mut twins.ties.iter().map(|(old, new)| format!("{} -> {}", list(old), list(new))),
    );
    out.finish()
}

fn list(addrs: &[ResourceInstance]) -> String {
    let mut names: Vec<_> = addrs.iter().take(MAX_NAMED).map(ToString::to_string).collect();
    names.extend((addrs.len() > MAX_NAMED).then(|| format!("{} more", addrs.len() - MAX_NAMED)));
    names.join(", ")
}
