//! Running a program that hands out credentials or keys.

use std::process::{Output, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use terrane_net::printable;
use tokio::io::AsyncWriteExt;
pub use tokio::process::Command;

use crate::{Error, Result};

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// What a program prints if it succeeds. Without `input` it shares our terminal, where it may ask
/// for a one-time code; with it, its standard error explains a failure.
pub async fn run(mut command: Command, input: Option<&[u8]>) -> Result<Vec<u8>> {
    let name = command.as_std().get_program().to_owned();
    if input.is_some() {
        command.stdin(Stdio::piped()).stderr(Stdio::piped());
    }
    let work = async {
        let mut child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let pipe = child.stdin.take();
        let feed = async {
            if let Some((mut pipe, input)) = pipe.zip(input) {
                // A program may answer without reading.
                let _ = pipe.write_all(input).await;
            }
        };
        tokio::join!(feed, child.wait_with_output()).1
    };
    let fault = match tokio::time::timeout(TIME_LIMIT, work).await {
        Ok(Ok(output)) if output.status.success() => return Ok(output.stdout),
        Ok(Ok(Output { status, stderr, .. })) => {
            let said = printable(String::from_utf8_lossy(&stderr).trim());
            format!("failed ({status}){}{said}", if said.is_empty() { "" } else { ": " })
        }
        Ok(Err(error)) => format!("cannot be run: {error}"),
        Err(_) => format!("did not finish in {} seconds", TIME_LIMIT.as_secs()),
    };
    Err(Error::refused(format!("the program {name:?} {fault}")))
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
