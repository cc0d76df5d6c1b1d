//! A whole plan: drift, changes, outputs and totals.

use std::collections::HashMap;

use terrane_addr::ResourceInstance;
use terrane_config::Schemas;
use terrane_diag::Diagnostic;
use terrane_plan::{Action, Change, OutputChange, Plan, PlanMode};
use terrane_syntax::Dialect;
use terrane_value::{Path, Str};

use super::change::{self, Cause};
use super::echo::Echoes;
use super::{actions, rule};
use crate::diff::{Edit, Layout, Pair, Paths, Printer, attribute_name, compare_output};
use crate::text::{Ink, Text};
use crate::{Detail, Style, summary};

/// Tools that post plans to pull requests find the start of one by this sentence.
const LEGEND: &str = "\nTerrane used the selected providers to generate the following execution plan. \
    Resource actions are indicated with the following symbols:\n";

/// Fails only if `schemas` lacks a type that the plan uses.
pub fn plan(plan: &Plan, schemas: &Schemas, style: Style) -> Result<String, Diagnostic> {
    let changes: Vec<&Change> =
        plan.changes.iter().filter(|change| change.is_effective()).collect();
    let echoes = Echoes::of_plan(plan);
    let mut outputs = output_changes(plan, &echoes, style);
    let is_idle = changes.is_empty() && plan.invocations.is_empty();
    if is_idle && outputs.is_empty() {
        outputs = subtle_output_changes(plan);
    }
    let is_empty = is_idle && outputs.is_empty();
    let mut out = Text::new(style.color);
    let drifted = (plan.mode == PlanMode::RefreshOnly || !is_empty)
        && drift(&mut out, plan, schemas, &echoes, style)?;
    if is_empty {
        if plan.errored || !drifted {
            nothing_to_do(&mut out, plan, style);
        }
        return Ok(out.finish());
    }
    if drifted {
        out.push(&rule(style));
    }
    let acts = legend(&mut out, &changes, style) || !plan.invocations.is_empty();
    if !is_idle {
        out.push(match plan.errored {
            true => "\nTerrane planned the following actions, but then encountered a problem:\n",
            false => "\nTerrane will perform the following actions:\n",
        });
        out.push(gap(style));
        for change in changes {
            change::write(&mut out, change, Cause::Plan, schemas, &echoes, style)?;
            if change.deposed.is_none() {
                actions::triggered(&mut out, plan, &change.addr, schemas, &echoes, style.detail)?;
            }
        }
        out.push("\n").inked(&[Ink::Bold], "Plan:").push(" ").reset();
        out.push(&summary::planned(plan.totals(), style.dialect)).push("\n");
        actions::requested(&mut out, plan, schemas, &echoes, style.detail)?;
    }
    if !outputs.is_empty() {
        out.push("\nChanges to Outputs:\n").push(&outputs);
        if !acts && !plan.errored {
            let note = "\nApplying this plan saves these output values in the state. It changes no real infrastructure.\n";
            out.wrapped(note, style.width);
        }
    }
    Ok(out.finish())
}

fn nothing_to_do(out: &mut Text, plan: &Plan, style: Style) {
    let (headline, detail) = match plan.mode {
        _ if plan.errored => (" Terrane encountered an error while generating this plan.", ""),
        PlanMode::Normal if plan.trusts_state => (
            " Your infrastructure matches the configuration.",
            "Terrane compared the state with your configuration and found nothing to do. It did not \
             read the real objects, which may have drifted.\n",
        ),
        PlanMode::Normal => (
            " Your infrastructure matches the configuration.",
            "Terrane compared the real objects with your configuration and found nothing to do.\n",
        ),
        PlanMode::RefreshOnly => (
            " Your infrastructure still matches the configuration.",
            "Terrane read the real objects and found them as the state records them.\n",
        ),
        PlanMode::Destroy => (
            " No objects need to be destroyed.",
            "Nothing has been created yet, or it has all been deleted already.\n",
        ),
    };
    let (ink, verdict) =
        if plan.errored { (Ink::Red, "Planning failed.") } else { (Ink::Green, "No changes.") };
    out.push("\n").inked(&[Ink::Reset, Ink::Bold, ink], verdict).inked(&[Ink::Bold], headline);
    out.push("\n\n").reset().wrapped(detail, style.width);
}

/// Explains the symbols that the plan uses. Returns whether there are any.
fn legend(out: &mut Text, changes: &[&Change], style: Style) -> bool {
    let is_tofu = style.dialect == Dialect::OpenTofu;
    let entries = [
        (Action::Create, "create"),
        (
            Action::Update,
            if is_tofu { "update in-place (current -> planned)" } else { "update in-place" },
        ),
        (Action::Delete, "destroy"),
        (Action::DeleteThenCreate, "destroy and then create replacement"),
        (Action::CreateThenDelete, "create replacement and then destroy"),
        (Action::Read, "read (data resources)"),
        (Action::Forget, "forget"),
    ];
    let has_symbols = style.detail != Detail::Headings;
    let is_used = |action| has_symbols && changes.iter().any(|change| change.action == action);
    let used = entries
        .into_iter()
        .filter(|&(action, _)| (action != Action::Forget || is_tofu) && is_used(action));
    for (index, (action, meaning)) in used.enumerate() {
        if index == 0 {
            out.wrapped(LEGEND, style.width);
        }
        change::symbol(out, action, style.dialect).push(" ").push(meaning).reset().push("\n");
    }
    changes.iter().any(|change| change.action != Action::NoOp)
}

/// Reports what changed behind the state's back. Returns whether there is anything worth reporting.
fn drift(
    out: &mut Text,
    plan: &Plan,
    schemas: &Schemas,
    echoes: &Echoes,
    style: Style,
) -> Result<bool, Diagnostic> {
    let mut objects = Text::new(style.color);
    for (_, change, limit) in relevant_drift(plan) {
        change::write(&mut objects, change, Cause::Drift(limit), schemas, echoes, style)?;
    }
    let objects = objects.finish();
    if objects.is_empty() {
        return Ok(false);
    }
    out.push("\n").inked(&[Ink::Bold, Ink::Cyan], "Note:");
    out.inked(&[Ink::Bold], " Objects have changed outside of Terrane\n").push("\n");
    let lead = "Terrane detected the following changes since the last apply, which may have affected this plan:\n";
    let advice = match plan.mode {
        PlanMode::RefreshOnly => {
            "\n\nThis is a refresh-only plan, so nothing will be undone. Applying it records these changes in the state.\n"
        }
        _ => {
            "\n\nThe plan below may undo or respond to these changes. To keep them, make the configuration match, or name them in ignore_changes.\n"
        }
    };
    out.wrapped(lead, style.width).push(gap(style)).push(&objects).wrapped(advice, style.width);
    Ok(true)
}

/// Headings stand in one list, where whole changes each bring an empty line.
fn gap(style: Style) -> &'static str {
    if style.detail == Detail::Headings { "\n" } else { "" }
}

/// The drift that may matter to a plan, each with its position and the paths that it matters at.
pub(crate) fn relevant_drift(
    plan: &Plan,
) -> impl Iterator<Item = (usize, &Change, Option<Paths<'_>>)> {
    let mut relevant: HashMap<&ResourceInstance, Vec<&Path>> = HashMap::new();
    for attribute in &plan.relevant_attributes {
        relevant.entry(&attribute.resource).or_default().push(&attribute.path);
    }
    let drift = plan.drift.iter().enumerate().filter(|(_, change)| change.is_effective());
    drift.filter_map(move |(at, change)| {
        let limit = match plan.mode {
            PlanMode::RefreshOnly => None,
            _ => Some(Paths::new(relevant.get(&change.addr)?.iter().copied())),
        };
        Some((at, change, limit))
    })
}

fn output_changes(plan: &Plan, echoes: &Echoes, style: Style) -> String {
    let width =
        plan.outputs.keys().map(|name| attribute_name(name).len()).max().unwrap_or_default();
    let mut out = Text::new(style.color);
    for output in plan.outputs.iter().filter(|(_, output)| output.action != Action::NoOp) {
        output_change(&mut out, output, width, echoes, style);
    }
    out.finish()
}

/// Nothing, if the values look the same.
pub(crate) fn output_change(
    out: &mut Text,
    (name, output): (&Str, &OutputChange),
    width: usize,
    echoes: &Echoes,
    style: Style,
) {
    let [before, after] = [&output.before, &output.after].map(|value| echoes.hide(value));
    let pair = Pair::new(&before, &after, style.dialect);
    let diff = compare_output(pair.revealed(style.show_sensitive));
    let (name, layout) =
        (attribute_name(name), Layout::showing_unchanged(style.detail == Detail::Everything));
    let mut printer = Printer { out, dialect: style.dialect, margin: true };
    match style.detail {
        _ if diff.edit == Edit::Keep => return,
        Detail::Headings => _ = printer.line(diff.edit, layout).push(&name),
        _ => printer.assignment(&name, width, &diff, layout),
    }
    out.push("\n");
}

/// Changes that a comparison of the values does not show, but that make a plan worth applying.
fn subtle_output_changes(plan: &Plan) -> String {
    let changed = plan.outputs.iter().filter(|(_, output)| output.action != Action::NoOp);
    changed
        .map(|(name, it)| format!("  # {} {}\n", attribute_name(name), subtle_news(it)))
        .collect()
}

pub(crate) fn subtle_news(output: &OutputChange) -> &'static str {
    match output.action {
        Action::Update => "keeps its value, but its type or sensitivity changes",
        _ => "is null, and its entry in the state changes",
    }
}
