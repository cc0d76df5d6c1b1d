//! Getting a tool's answers to many expressions from a few runs of `plan`.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::path::Path;

use serde::Deserialize;
use terrane_testkit::{Result, Sandbox, describe};

use crate::saved::planned_objects;

/// Terraform parses a file again for each error in it, so files are short.
const PER_FILE: usize = 40;
const PER_RUN: usize = 2000;

const LOCALS: &str = include_str!("../../../crates/expr/tests/expr/data/prelude.hcl");
const SETTINGS: &str = r#"
terraform {
  required_providers {
    terraform = { source = "terraform.io/builtin/terraform" }
  }
}
variable "ephemeral" {
  type      = bool
  default   = true
  ephemeral = true
}
locals { ephemeral = var.ephemeral }
"#;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Value(String),
    Error,
    /// A panic, whether or not the tool caught it, or a failure with no place in the expression.
    Crash,
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Value(text) => text,
            Self::Error => "error",
            Self::Crash => "crash",
        })
    }
}

#[derive(Deserialize)]
struct Message {
    diagnostic: Diagnostic,
}

#[derive(Deserialize)]
struct Diagnostic {
    severity: String,
    #[serde(default)]
    detail: String,
    range: Range,
}

#[derive(Deserialize)]
struct Range {
    filename: String,
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: usize,
}

impl Diagnostic {
    /// The place in the batch of the expression that failed.
    fn culprit(&self) -> Option<usize> {
        let file: usize =
            self.range.filename.strip_prefix('q')?.strip_suffix(".tf")?.parse().ok()?;
        let row = self.range.start.line.checked_sub(3).filter(|row| *row < PER_FILE)?;
        (self.severity == "error").then_some(file * PER_FILE + row)
    }
}

pub type Answers<'a> = BTreeMap<&'a str, Answer>;

/// One folder for both tools, so that absolute paths agree.
pub struct Bench(Sandbox);

impl Bench {
    pub fn new() -> Result<Self> {
        let sandbox = Sandbox::new(Path::new(""))?;
        sandbox.write("main.tf", format!("locals {{\n{LOCALS}}}\n{SETTINGS}"))?;
        sandbox.write("plain.txt", "é\r\n")?;
        sandbox.write("whole.tpl", "${v}")?;
        sandbox.write("list.tpl", "${a}:%{ for item in b } ${item}%{ endfor }\n")?;
        Ok(Self(sandbox))
    }

    pub fn ask<'a>(&self, tool: &str, expressions: &[&'a str]) -> Result<Answers<'a>> {
        // With no expressions, a failure is the tool's or the bench's.
        let mut answers = self.plan(tool, &[])?;
        let mut batches: Vec<_> = expressions.chunks(PER_RUN).map(<[_]>::to_vec).collect();
        while let Some(mut batch) = batches.pop() {
            let found = self.plan(tool, &batch)?;
            match (found.is_empty(), &batch[..]) {
                (true, [only]) => _ = answers.insert(only, Answer::Crash),
                (true, _) => batches.push(batch.split_off(batch.len() / 2)),
                (false, _) => answers.extend(found),
            }
            batch.retain(|expression| !answers.contains_key(expression));
            batches.extend((!batch.is_empty()).then_some(batch));
        }
        Ok(answers)
    }

    /// Every value if the plan succeeds, and otherwise the errors that can be placed.
    fn plan<'a>(&self, tool: &str, batch: &[&'a str]) -> Result<Answers<'a>> {
        self.0.run("rm -f q*.tf")?;
        for (number, expressions) in batch.chunks(PER_FILE).enumerate() {
            self.0.write(&format!("q{number}.tf"), resource(number, expressions)?)?;
        }
        let env = [("TF".to_owned(), tool.to_owned())];
        let run = self.0.start(r#""$TF" plan -json -out=saved"#, &env)?.finish()?;
        match run.status {
            // A plan that cannot be read back counts as a crash, once its cause is isolated.
            Some(0) if !batch.is_empty() => Ok(self.values(batch).unwrap_or_default()),
            Some(0) => self.values(batch),
            _ if batch.is_empty() => Err(format!("{tool}: {}{}", run.stdout, run.stderr).into()),
            _ => Ok(errors(&run.stdout, batch)),
        }
    }

    fn values<'a>(&self, batch: &[&'a str]) -> Result<Answers<'a>> {
        let objects = planned_objects(&std::fs::read(self.0.folder().join("saved"))?)?;
        let mut answers = Answers::new();
        for (number, expressions) in batch.chunks(PER_FILE).enumerate() {
            let object = objects.get(&format!("terraform_data.q{number}"));
            let values = object.and_then(|object| object.get("triggers_replace"));
            let values = values.ok_or("the plan lacks a resource")?.children();
            let described = values.iter().map(|value| Answer::Value(describe(value)));
            answers.extend(expressions.iter().copied().zip(described));
        }
        Ok(answers)
    }
}

fn resource(number: usize, expressions: &[&str]) -> Result<String> {
    let mut text = format!("resource \"terraform_data\" \"q{number}\" {{\ntriggers_replace = [\n");
    for expression in expressions {
        // A plan cannot hold an ephemeral value, but the nulls show where the marks were.
        let wrapper = if expression.contains("local.ephemeral") { "ephemeralasnull" } else { "" };
        writeln!(text, "{wrapper}({expression}),")?;
    }
    Ok(text + "]\n}\n")
}

fn errors<'a>(output: &str, batch: &[&'a str]) -> Answers<'a> {
    let mut answers = Answers::new();
    for Message { diagnostic } in output.lines().filter_map(|line| serde_json::from_str(line).ok())
    {
        if let Some(expression) = diagnostic.culprit().and_then(|place| batch.get(place)) {
            let answer = answers.entry(expression).or_insert(Answer::Error);
            if diagnostic.detail.contains("panic in function") {
                *answer = Answer::Crash;
            }
        }
    }
    answers
}
