//! The oracle's answers to a case, kept beside it as `NAME.answers`.

use std::fmt::Write;
use std::path::Path;

use super::facts::Facts;
use crate::{Case, Result};

/// The facts of each step. In the file, `$` starts a step, `|` is a line of its output, and `!` is
/// the place of a diagnostic.
#[derive(Debug)]
pub struct Answers(pub(crate) Vec<Facts>);

impl Answers {
    pub fn read(case: &Case, case_path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(case_path.with_extension("answers"))
            .map_err(|error| format!("no answers ({error}): run `cargo record` on the case"))?;
        let Some(rest) = text.strip_prefix(&heading(case)) else {
            return Err("the case has changed: run `cargo record` on it".into());
        };
        let mut steps = Vec::<Facts>::new();
        for line in rest.split_terminator('\n') {
            match (line.split_at_checked(1), steps.last_mut()) {
                (Some(("$", _)), _) => steps.push(Facts::default()),
                (Some(("|", line)), Some(step)) => step.lines.push(line.to_owned()),
                (Some(("!", place)), Some(step)) => step.diagnostics.extend([place.to_owned()]),
                _ => return Err(format!("cannot read the answer {line:?}").into()),
            }
        }
        if steps.len() != case.steps.len() {
            return Err("the answers do not cover the steps: run `cargo record`".into());
        }
        Ok(Self(steps))
    }

    pub fn write(&self, case: &Case, case_path: &Path) -> Result<()> {
        let mut text = heading(case);
        for (step, facts) in case.steps.iter().zip(&self.0) {
            writeln!(text, "$ {}", step.line)?;
            facts.lines.iter().try_for_each(|line| writeln!(text, "|{line}"))?;
            facts.diagnostics.iter().try_for_each(|place| writeln!(text, "!{place}"))?;
        }
        Ok(std::fs::write(case_path.with_extension("answers"), text)?)
    }
}

fn heading(case: &Case) -> String {
    let oracle = case.oracle.program().unwrap_or_default();
    format!(
        "# Recorded from {oracle} by `cargo record`, for the case with digest {}.\n",
        case.digest
    )
}
