//! Runs a command beside a new fake Rancher server, which `RANCHER_URL` and `RANCHER_CA_CERTS` name.

use std::process::{Command, ExitCode};

use terrane_testkit::Result;
use terrane_testkit::rancher::Rancher;

fn main() -> Result<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    let program = words.next().ok_or("usage: fake-rancher COMMAND [ARGUMENT...]")?;
    let rancher = Rancher::start();
    let status = Command::new(program)
        .args(words)
        .env("RANCHER_URL", rancher.server.url(""))
        .env("RANCHER_CA_CERTS", rancher.server.certificate())
        .status()?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, From::from))
}
