//! The case file format.

pub(crate) mod answers;
mod facts;
mod json;
pub(crate) mod run;

use std::path::Path;

use regex::Regex;
use sha2::{Digest, Sha256};

use crate::{Result, pattern};

/// One text file: steps, one a line, then files, each under a `-- path --` line.
///
/// | Line | Meaning |
/// | --- | --- |
/// | `oracle NAME` | Who is right: `terraform` (the default), `tofu`, or `none` (the case states the result) |
/// | `env KEY=VALUE` | Set for the following steps |
/// | `mask REGEX` | Hide values that differ from run to run |
/// | `tf ARGS` | Run the tool; compare its exit status, output and diagnostics |
/// | `quiet ARGS` | Run the tool; compare its exit status only |
/// | `peer ARGS` | A hand-over to the oracle. Tests have no oracle, so here it is the same as `tf` |
/// | `sh COMMAND` | Run bash (`$TF` is the tool); compare exit status and standard output |
/// | `fake ORDER` | Tell the fake service of a [`crate::Stage`] something; its answer counts as printed |
/// | `status N` | The step above exits with N, not 0 |
/// | `expect TEXT`, `absent TEXT` | The step above prints, or does not print, TEXT in any letter case |
#[derive(Debug, Default)]
pub struct Case {
    pub oracle: Oracle,
    /// Ties recorded answers to the text that they answer.
    pub(crate) digest: String,
    pub(crate) masks: Vec<Regex>,
    pub(crate) steps: Vec<Step>,
    pub(crate) files: Vec<(String, Vec<u8>)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Oracle {
    #[default]
    Terraform,
    Tofu,
    None,
}

impl Oracle {
    pub fn program(self) -> Option<&'static str> {
        match self {
            Self::Terraform => Some("terraform"),
            Self::Tofu => Some("tofu"),
            Self::None => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepKind {
    Tool,
    Quiet,
    Shell,
    Fake,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub kind: StepKind,
    /// The whole line, for messages.
    pub line: String,
    pub text: String,
    pub env: Vec<(String, String)>,
    pub status: i32,
    pub expected: Vec<String>,
    pub absent: Vec<String>,
}

impl Case {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&std::fs::read(path)?)
    }

    pub fn parse(source: &[u8]) -> Result<Self> {
        let digest = hex::encode(&Sha256::digest(source)[..8]);
        let mut case = Self { digest, ..Self::default() };
        let mut env = Vec::new();
        for line in source.split_inclusive(|&byte| byte == b'\n') {
            let header = line.strip_prefix(b"-- ").and_then(|rest| rest.strip_suffix(b" --\n"));
            match (header, case.files.last_mut()) {
                (Some(name), _) => case.files.push((str::from_utf8(name)?.to_owned(), Vec::new())),
                (None, Some((_, content))) => content.extend(line),
                (None, None) => case.add_line(str::from_utf8(line)?.trim(), &mut env)?,
            }
        }
        Ok(case)
    }

    /// A program that the case runs but that a machine with only Rust and a shell may lack.
    pub fn outside_program(&self) -> Option<String> {
        let scripts = self.files.iter().filter(|(name, _)| name.ends_with(".sh"));
        let scripts = scripts.filter_map(|(_, content)| str::from_utf8(content).ok());
        let program = pattern!(r"(?m)(?:^|[\s(|;])(jq|python3?|openssl|git|curl|terraform|tofu)\s");
        let mut texts = self.steps.iter().map(|step| step.text.as_str()).chain(scripts);
        texts.find_map(|text| Some(program.captures(text)?[1].to_owned()))
    }

    fn add_line(&mut self, line: &str, env: &mut Vec<(String, String)>) -> Result<()> {
        let (word, text) = line.split_once(' ').unwrap_or((line, ""));
        let step = |kind| Step {
            kind,
            line: line.to_owned(),
            text: text.to_owned(),
            env: env.clone(),
            status: 0,
            expected: Vec::new(),
            absent: Vec::new(),
        };
        match (word, text) {
            _ if word.is_empty() || word.starts_with('#') => {}
            ("oracle", "terraform") => self.oracle = Oracle::Terraform,
            ("oracle", "tofu") => self.oracle = Oracle::Tofu,
            ("oracle", "none") => self.oracle = Oracle::None,
            ("mask", _) => self.masks.push(Regex::new(text)?),
            ("tf" | "peer", _) => self.steps.push(step(StepKind::Tool)),
            ("quiet", _) => self.steps.push(step(StepKind::Quiet)),
            ("sh", _) => self.steps.push(step(StepKind::Shell)),
            ("fake", _) => self.steps.push(step(StepKind::Fake)),
            ("status", _) => self.last_step()?.status = text.parse()?,
            ("expect", _) => self.last_step()?.expected.push(text.to_owned()),
            ("absent", _) => self.last_step()?.absent.push(text.to_owned()),
            ("env", _) => {
                let (key, value) = text.split_once('=').ok_or("env needs KEY=VALUE")?;
                env.push((key.to_owned(), value.to_owned()));
            }
            _ => return Err(format!("cannot read the line {line:?}").into()),
        }
        Ok(())
    }

    fn last_step(&mut self) -> Result<&mut Step> {
        Ok(self.steps.last_mut().ok_or("a check comes before the first step")?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_steps_then_files() {
        let source = b"# why\ntf plan\nstatus 2\nenv A=b=c\nsh ls | jq .\n-- a/b.tf --\nx\r\n\xff";
        let case = Case::parse(source).unwrap();
        assert_eq!((case.steps[0].status, case.steps[0].env.len()), (2, 0));
        assert_eq!(case.steps[1].env, [("A".to_owned(), "b=c".to_owned())]);
        assert_eq!(case.files, [("a/b.tf".to_owned(), b"x\r\n\xff".to_vec())]);
        assert_eq!(case.outside_program().as_deref(), Some("jq"));
    }

    #[test]
    fn refuses_a_misspelt_check() {
        assert!(Case::parse(b"tf plan\nexpcet this\n").is_err());
    }
}
