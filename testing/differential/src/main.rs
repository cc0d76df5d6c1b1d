//! `cargo differential`: plans random expressions with terrane and with Terraform, and lists
//! those whose value, type, refinements, marks or failure differ.

mod ask;
mod grammar;
mod intended;
mod saved;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

use terrane_testkit::Result;

use ask::{Answer, Answers, Bench};
use grammar::{Generator, Sample};

const USAGE: &str = "\
Usage: cargo differential BINARY SEED COUNT
       cargo differential BINARY FILE

Plans COUNT random expressions with BINARY and with terraform (from PATH), and prints the smallest
part of each that gets different answers. With a FILE of expressions, one a line, prints Terraform's
answers as rows for the tables in crates/expr/tests, each followed by BINARY's if that differs.";

const ORACLE: &str = "terraform";

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let agrees = match &arguments[..] {
        [binary, seed, count] => {
            explore(binary, &Generator::new().samples(seed.parse()?, count.parse()?))?
        }
        [binary, file] => tabulate(binary, &std::fs::read_to_string(file)?)?,
        _ => {
            eprintln!("{USAGE}");
            false
        }
    };
    Ok(if agrees { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Comparison<'a> {
    theirs: Answers<'a>,
    ours: Answers<'a>,
}

impl<'a> Comparison<'a> {
    fn new(binary: &str, expressions: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut seen = BTreeSet::new();
        let distinct: Vec<_> = expressions.filter(|expression| seen.insert(*expression)).collect();
        let (bench, binary) = (Bench::new()?, Path::new(binary).canonicalize()?);
        let ours = bench.ask(&binary.to_string_lossy(), &distinct)?;
        Ok(Self { theirs: bench.ask(ORACLE, &distinct)?, ours })
    }

    /// Where Terraform crashes, any answer but a crash will do.
    fn differs(&self, expression: &str) -> bool {
        let (theirs, ours) = (&self.theirs[expression], &self.ours[expression]);
        *ours == Answer::Crash || *theirs != Answer::Crash && theirs != ours
    }

    fn print(&self, expression: &str) {
        println!("{expression}\t{}", self.theirs[expression]);
        if self.differs(expression) {
            println!("  ours\t{}", self.ours[expression]);
        }
    }
}

fn tabulate(binary: &str, expressions: &str) -> Result<bool> {
    let comparison = Comparison::new(binary, expressions.lines())?;
    expressions.lines().for_each(|expression| comparison.print(expression));
    Ok(!expressions.lines().any(|expression| comparison.differs(expression)))
}

/// Terraform compares attributes in random order, so a difference counts only if it is there every time.
fn lasting<'a>(binary: &str, mut expressions: Vec<&'a String>) -> Result<Vec<&'a String>> {
    const TRIES: usize = 30;
    for _ in 0..TRIES {
        let again = Comparison::new(binary, expressions.iter().map(|text| text.as_str()))?;
        expressions.retain(|expression| again.differs(expression));
    }
    Ok(expressions)
}

fn explore(binary: &str, samples: &[Sample]) -> Result<bool> {
    let whole = Comparison::new(binary, samples.iter().map(|sample| &*sample.text))?;
    let differing: Vec<_> = samples.iter().filter(|sample| whole.differs(&sample.text)).collect();
    let parts = differing.iter().flat_map(|sample| &sample.parts).map(String::as_str);
    let parts = Comparison::new(binary, parts)?;

    // A crash inside an expression can show as another answer outside, through `try`.
    let crashes = |part: &String| parts.theirs[part.as_str()] == Answer::Crash;
    let causes = differing
        .iter()
        .filter_map(|sample| sample.parts.iter().find(|part| parts.differs(part) || crashes(part)));
    let causes: BTreeSet<_> = causes.filter(|part| parts.differs(part)).collect();
    let (intended, causes): (Vec<_>, Vec<_>) = causes
        .into_iter()
        .partition(|part| intended::covers(part, &parts.theirs[&***part], &parts.ours[&***part]));
    let causes = lasting(binary, causes)?;
    causes.iter().for_each(|cause| parts.print(cause));

    let count = |answer| whole.theirs.values().filter(|theirs| **theirs == answer).count();
    println!(
        "{} distinct expressions; Terraform refuses {} and crashes on {}; {} differ by intent, and {} otherwise",
        whole.theirs.len(),
        count(Answer::Error),
        count(Answer::Crash),
        intended.len(),
        causes.len()
    );
    Ok(causes.is_empty())
}
