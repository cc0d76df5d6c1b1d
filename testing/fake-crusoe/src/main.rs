//! `fake-crusoe COMMAND...` runs a command against a new, empty fake, which ends with it.

use std::process::{Command, ExitCode};

use terrane_fake_crusoe::Fake;

fn main() -> terrane_testkit::Result<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    let program = words.next().ok_or("usage: fake-crusoe COMMAND...")?;
    let fake = Fake::start();
    let status = Command::new(program).args(words).envs(fake.environment()).status()?;
    Ok(ExitCode::from(status.code().map_or(1, |code| code as u8)))
}
