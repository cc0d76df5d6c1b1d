//! Running a program that hands out credentials or keys.

use std::time::Duration;

use serde::de::DeserializeOwned;
use terrane_net::run_program;
pub use tokio::process::Command;

use crate::{Error, Result};

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// [`run_program`], within a time limit.
pub async fn run(command: Command, input: Option<&[u8]>) -> Result<Vec<u8>> {
    let (name, seconds) = (command.as_std().get_program().to_owned(), TIME_LIMIT.as_secs());
    let late = |_| Err(format!("the program {name:?} did not finish in {seconds} seconds"));
    let outcome = tokio::time::timeout(TIME_LIMIT, run_program(command, input)).await;
    outcome.unwrap_or_else(late).map_err(Error::refused)
}

/// Reads what a program printed, and quotes none of it.
pub fn read_json<T: DeserializeOwned>(output: &[u8]) -> Result<T> {
    serde_json::from_slice(output).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        Error::refused(format!(
            "the program did not print the expected JSON (see its line {line}, column {column})"
        ))
    })
}
