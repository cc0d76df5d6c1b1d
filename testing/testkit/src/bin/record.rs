//! `cargo record`: adds cases to the test suite, with the answers of the real tools.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use terrane_testkit::{Case, Result, case_name, check, find_cases, record, suite};

const USAGE: &str = "\
Usage: cargo record [--passing=BINARY] CASE-OR-FOLDER...

Runs each case with its oracle (terraform or tofu, from PATH), and saves the case and the answers
in crates/terrane/tests/cases, under the name of the case's folder. A case that needs a provider
plugin or a program such as jq is left out. With --passing, so is a case that BINARY fails, and
cases that the suite already holds are not run again.";

fn main() -> Result<ExitCode> {
    let mut passing = None;
    let mut cases = Vec::new();
    for argument in std::env::args().skip(1) {
        match argument.strip_prefix("--passing=") {
            Some(binary) => passing = Some(Path::new(binary).canonicalize()?),
            None if argument.starts_with('-') => break,
            None => cases.extend(find_cases(&std::path::absolute(argument)?)?),
        }
    }
    if cases.is_empty() {
        eprintln!("{USAGE}");
        return Ok(ExitCode::FAILURE);
    }
    let mut status = ExitCode::SUCCESS;
    for path in cases {
        let name = case_name(&path);
        match add(&path, suite().join(&name), passing.as_deref()) {
            Ok(()) => println!("recorded {}", name.display()),
            Err(reason) => {
                let reason = reason.to_string().lines().take(30).collect::<Vec<_>>().join("\n    ");
                println!("left out {}: {reason}", name.display());
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}

fn add(path: &Path, destination: PathBuf, passing: Option<&Path>) -> Result<()> {
    let source = std::fs::read(path)?;
    let case = Case::parse(&source)?;
    if let Some(program) = case.outside_program() {
        return Err(format!("it needs {program}").into());
    }
    let held = path != destination && std::fs::read(&destination).is_ok_and(|old| old == source);
    if held && passing.is_some() {
        return Ok(());
    }
    let answers = record(&case).map_err(|fault| format!("the oracle fails at {fault}"))?;
    if let Some(binary) = passing {
        check(&case, answers.as_ref(), binary)?;
    }
    std::fs::create_dir_all(destination.parent().ok_or("a case needs a folder")?)?;
    std::fs::write(&destination, source)?;
    answers.map_or(Ok(()), |answers| answers.write(&case, &destination))
}
