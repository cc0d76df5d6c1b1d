//! Tests of the whole program: the cases in `tests/cases`, and scenarios that need live processes.

mod crusoe;
mod docs;
mod explaining;
mod hosted;
mod installing;
mod login;
mod plugins;
mod processes;
mod remote;
mod reviews;
mod secrets;
mod terminals;

use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use terrane_testkit::{Answers, Case, Result, case_name, check, find_cases, suite};

const TERRANE: &str = env!("CARGO_BIN_EXE_terrane");

fn main() -> Result<ExitCode> {
    if terrane_plugin::Server::is_wanted() {
        return plugins::serve();
    }
    let cases = find_cases(&suite())?.into_iter().map(|path| {
        let name = case_name(&path).with_extension("").display().to_string();
        Trial::test(name, move || Ok(run_case(&path)?))
    });
    let groups = [
        ("explaining", explaining::SCENARIOS),
        ("installing", installing::SCENARIOS),
        ("login", login::SCENARIOS),
        ("plugins", plugins::failures::SCENARIOS),
        ("plugins", plugins::on_disk::SCENARIOS),
        ("processes", processes::SCENARIOS),
        ("remote", remote::SCENARIOS),
        ("reviews", reviews::SCENARIOS),
        ("secrets", secrets::SCENARIOS),
        ("terminals", terminals::SCENARIOS),
    ];
    let scenarios = groups.into_iter().flat_map(|(group, scenarios)| {
        let named = scenarios.iter().map(move |(name, run)| (format!("{group}/{name}"), run));
        named.map(|(name, scenario)| Trial::test(name, || Ok(scenario()?)))
    });
    let trials = cases
        .chain(scenarios)
        .chain(hosted::trials())
        .chain(crusoe::trials()?)
        .chain(plugins::trials()?)
        .chain(docs::trials()?)
        .collect();
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn run_case(path: &Path) -> Result<()> {
    let case = Case::read(path)?;
    let answers = case.oracle.program().map(|_| Answers::read(&case, path)).transpose()?;
    check(&case, answers.as_ref(), Path::new(TERRANE))
}
