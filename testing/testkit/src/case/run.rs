//! Runs a case, to record an oracle's answers or to compare a tool with them.

use std::path::Path;

use super::facts::{self, Facts};
use super::{Step, StepKind, json};
use crate::{Answers, Case, Finished, Oracle, Result, Sandbox};

/// We may find more faults in a file than the oracle does, but not a flood.
const EXTRA_DIAGNOSTICS: usize = 3;

/// Runs the case with its oracle, found on `PATH`. `None` if the case states its own results.
pub fn record(case: &Case) -> Result<Option<Answers>> {
    let Some(oracle) = case.oracle.program() else { return Ok(None) };
    run(case, Path::new(oracle), |_, _| Ok(())).map(Some)
}

/// Runs the case with `tool`, and fails at the first step that differs.
pub fn check(case: &Case, answers: Option<&Answers>, tool: &Path) -> Result<()> {
    run(case, tool, |index, got| answers.map_or(Ok(()), |due| compare(&due.0[index], got)))?;
    Ok(())
}

fn run(case: &Case, tool: &Path, judge: impl Fn(usize, &Facts) -> Result<()>) -> Result<Answers> {
    let fake = &|_: &str| Err("this case has no fake".into());
    Stage { sandbox: Sandbox::new(tool)?, env: Vec::new(), fake }.run(case, judge)
}

/// Where a case runs.
pub struct Stage<'a> {
    pub sandbox: Sandbox,
    /// The case's own `env` lines outrank these.
    pub env: Vec<(String, String)>,
    /// Answers the case's `fake` steps.
    pub fake: &'a dyn Fn(&str) -> Result<String>,
}

impl Stage<'_> {
    /// Runs a case that states its own results.
    pub fn check(&self, case: &Case) -> Result<()> {
        self.run(case, |_, _| Ok(())).map(drop)
    }

    fn run(&self, case: &Case, judge: impl Fn(usize, &Facts) -> Result<()>) -> Result<Answers> {
        for (name, content) in &case.files {
            self.sandbox.write(name, content)?;
        }
        let steps = case.steps.iter().enumerate().map(|(index, step)| {
            run_step(case, step, self)
                .and_then(|facts| judge(index, &facts).map(|()| facts))
                .map_err(|fault| format!("step {}: {}\n{fault}", index + 1, step.line).into())
        });
        steps.collect::<Result<_>>().map(Answers)
    }
}

fn run_step(case: &Case, step: &Step, stage: &Stage) -> Result<Facts> {
    let sandbox = &stage.sandbox;
    let program = if step.kind == StepKind::Shell { "" } else { "\"$TF\" " };
    let mut env = [&stage.env[..], &step.env].concat();
    if case.oracle == Oracle::Tofu {
        env.insert(0, ("TERRANE_DIALECT".into(), "opentofu".into()));
    }
    let finished = if step.kind == StepKind::Fake {
        Finished { status: Some(0), stdout: (stage.fake)(&step.text)?, stderr: String::new() }
    } else {
        sandbox.start(&format!("{program}{}", step.text), &env)?.finish()?
    };
    let folder = sandbox.folder().display().to_string();
    let [stdout, stderr] = [finished.stdout, finished.stderr].map(|text| {
        let text = facts::scrub(&text.replace(&folder, "<dir>"));
        case.masks.iter().fold(text, |text, mask| mask.replace_all(&text, "<masked>").into())
    });
    let printed = format!("{stdout}{stderr}");
    match unmet_check(step, finished.status, &printed) {
        Some(fault) => Err(format!("{fault}\n{printed}").into()),
        None => Ok(facts::of_step(step, &stdout, &stderr)),
    }
}

fn unmet_check(step: &Step, status: Option<i32>, printed: &str) -> Option<String> {
    if status != Some(step.status) {
        return Some(format!("exit status {status:?}, not {}", step.status));
    }
    let printed = printed.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    let prints = |text: &&String| printed.contains(&text.to_lowercase());
    let missing = step.expected.iter().find(|text| !prints(text));
    let unwanted = step.absent.iter().find(prints);
    missing
        .map(|text| format!("does not print {text:?}"))
        .or(unwanted.map(|text| format!("prints {text:?}")))
}

fn compare(due: &Facts, got: &Facts) -> Result<()> {
    if !due.diagnostics.is_subset(&got.diagnostics)
        || got.diagnostics.len() > due.diagnostics.len() + EXTRA_DIAGNOSTICS
    {
        return Err(
            format!("diagnostics at {:?}, not {:?}", got.diagnostics, due.diagnostics).into()
        );
    }
    if due.lines != got.lines {
        let [due, got] = [due, got].map(|facts| {
            facts.lines.iter().map(|line| json::spread(line) + "\n").collect::<String>()
        });
        let diff = similar::TextDiff::from_lines(&due, &got);
        return Err(diff.unified_diff().header("oracle", "tested").to_string().into());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(source: &str, recorded: &str) -> Result<()> {
        let answers = Answers(vec![Facts { lines: vec![recorded.into()], ..Facts::default() }]);
        check(&Case::parse(source.as_bytes())?, Some(&answers), Path::new("echo"))
    }

    #[test]
    fn every_kind_of_difference_fails() {
        assert!(verdict("sh cat f\nexpect HELLO\n-- f --\nhello\n", "hello").is_ok());
        assert!(verdict("sh echo hullo", "hello").is_err());
        assert!(verdict("sh echo hello; exit 3", "hello").is_err());
        assert!(verdict("sh echo hello\nexpect bye", "hello").is_err());
        assert!(verdict("sh echo hello\nabsent hell", "hello").is_err());
    }

    #[test]
    fn a_missing_diagnostic_fails_but_an_extra_one_does_not() {
        let one = Facts { diagnostics: ["error a.tf:1".into()].into(), ..Facts::default() };
        assert!(compare(&one, &Facts::default()).is_err());
        assert!(compare(&Facts::default(), &one).is_ok());
    }
}
