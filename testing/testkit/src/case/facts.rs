//! Reduces a step's output to what programs and reviewers rely on. Prose is free.

use std::collections::BTreeSet;

use super::{Step, StepKind, json};
use crate::pattern;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Facts {
    pub lines: Vec<String>,
    /// `SEVERITY FILE:LINE` of each diagnostic that has a place.
    pub diagnostics: BTreeSet<String>,
}

/// Removes colour, the tool's name and random IDs.
pub(crate) fn scrub(text: &str) -> String {
    let rules = [
        (pattern!(r"\x1b\[[0-9;]*m"), ""),
        (pattern!(r"(?m)^[╷╵]\n|^│ ?"), ""),
        (pattern!(r"registry\.opentofu\.org"), "registry.terraform.io"),
        (pattern!(r"(?-u:\b)(Terraform|OpenTofu|Terrane)(?-u:\b)"), "<tool>"),
        (pattern!(r"(?-u:\b)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(?-u:\b)"), "<uuid>"),
    ];
    rules.iter().fold(text.to_owned(), |text, (rule, with)| rule.replace_all(&text, *with).into())
}

pub(crate) fn of_step(step: &Step, stdout: &str, stderr: &str) -> Facts {
    match step.kind {
        StepKind::Quiet | StepKind::Fake => Facts::default(),
        StepKind::Shell => {
            Facts { lines: stdout.lines().map(str::to_owned).collect(), ..Facts::default() }
        }
        StepKind::Tool => {
            let command = pattern!(r"^-chdir=\S+ ").replace(&step.text, "");
            let mut facts = of_command(&command, stdout);
            facts.diagnostics.extend(diagnostics(stderr));
            // How far a failing run got before it stopped is not part of the interface.
            let operation = pattern!("^(plan|apply|destroy|refresh|import)").is_match(&command);
            if operation && step.status == 1 {
                facts.lines.clear();
            }
            facts
        }
    }
}

fn of_command(command: &str, stdout: &str) -> Facts {
    if pattern!(r"(^| )-json\b|^state pull").is_match(command)
        && let Some(facts) = json::facts(stdout)
    {
        return facts;
    }
    let verbatim =
        pattern!("^(console|fmt|output|(state|workspace) (list|show))").is_match(command);
    let installs = pattern!("^(init|get)").is_match(command);
    let lines = if installs { Vec::new() } else { lines(stdout, verbatim) };
    Facts { lines, diagnostics: diagnostics(stdout) }
}

/// Plan bodies, summaries and outputs in order, then progress lines sorted, since their order varies.
fn lines(text: &str, mut verbatim: bool) -> Vec<String> {
    let summary = pattern!(concat!(
        r"^(Plan: .*|No changes\.|(Apply|Destroy) complete! .*|Changes to Outputs:|Outputs:",
        r#"|(Success|Failure)! \d+ passed.*|(\S+test\.\S+|  run "\S+")\.\.\. (pass|fail|skip))"#
    ));
    let progress = pattern!(concat!(
        r"^\S.*?: ((Creating|Modifying|Destroying|Reading|Importing|Refreshing state)\.\.\.",
        r"|(Creation|Modifications|Destruction|Read|Import) complete)"
    ));
    let plan_start = pattern!("(will perform|planned|detected) the following");
    let (mut body, mut events) = (Vec::new(), Vec::new());
    let mut in_diagnostic = false;
    for line in text.lines() {
        let (summary, event) = (summary.find(line), progress.find(line));
        let resumes = summary.is_some() || event.is_some() || plan_start.is_match(line);
        in_diagnostic = severity(line).is_some() || (in_diagnostic && !resumes);
        if in_diagnostic || line.trim().is_empty() {
            continue;
        }
        if verbatim || is_plan_body(line) {
            body.push(line.trim_end().to_owned());
        } else if let Some(summary) = summary {
            body.push(summary.as_str().to_owned());
            verbatim = line == "Outputs:";
        } else if let Some(event) = event {
            events.push(event.as_str().to_owned());
        }
    }
    events.sort();
    body.extend(events);
    body
}

fn is_plan_body(line: &str) -> bool {
    pattern!(r"^(  |-/\+|\+/-| <=)").is_match(line)
        && !pattern!(r"^\s+(terraform|tofu|terrane) ").is_match(line)
}

fn severity(line: &str) -> Option<&'static str> {
    match line.split_once(": ")?.0 {
        "Error" => Some("error"),
        "Warning" => Some("warning"),
        _ => None,
    }
}

fn diagnostics(text: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let mut open = None;
    for line in text.lines() {
        open = severity(line).or(open);
        if let Some(place) = pattern!(r"^\s+on (\S+) line (\d+)").captures(line)
            && let Some(severity) = open.take()
        {
            found.insert(format!("{severity} {}:{}", &place[1], &place[2]));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_plans_and_places_but_not_prose() {
        let output = "b.b: Creating... [id=1]\na.a: Creating...\nSome prose.\n  + id = 1\n\
            Warning: Old\n\n  on main.tf line 4, in x:\n   4: old\n\nPlan: 1 to add.\n";
        let facts = of_command("apply", output);
        let kept = ["  + id = 1", "Plan: 1 to add.", "a.a: Creating...", "b.b: Creating..."];
        assert_eq!(facts.lines, kept);
        assert_eq!(Vec::from_iter(facts.diagnostics), ["warning main.tf:4"]);
    }
}
