//! Runs a command beside a new, empty notes API on loopback, which `NOTES_URL` and `NOTES_TOKEN` name.

#[path = "../tests/notes/api.rs"]
mod api;

use std::error::Error;
use std::process::{Command, ExitCode};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut words = std::env::args_os().skip(1);
    let program = words.next().ok_or("usage: notes-api COMMAND [ARGUMENT...]")?;
    let server = api::start();
    let settings = [("NOTES_URL", &*server.url("")), ("NOTES_TOKEN", api::TOKEN)];
    let status = Command::new(program).args(words).envs(settings).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
