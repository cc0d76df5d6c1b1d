//! Running the programs that stand in for a request: credentials helpers, key programs and Git.

use std::process::{Output, Stdio};

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::printable;

/// What a program prints if it succeeds; otherwise a part of a sentence that says how it failed.
/// Without `input` it shares our terminal, where it may ask for a one-time code; with it, its
/// standard error explains a failure.
pub async fn run_program(mut command: Command, input: Option<&[u8]>) -> Result<Vec<u8>, String> {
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
    let fault = match work.await {
        Ok(output) if output.status.success() => return Ok(output.stdout),
        Ok(Output { status, stderr, .. }) => {
            let said = printable(String::from_utf8_lossy(&stderr).trim().trim_end_matches('.'));
            format!("failed ({status}){}{said}", if said.is_empty() { "" } else { ": " })
        }
        Err(error) => format!("cannot be run: {error}"),
    };
    Err(format!("the program {name:?} {fault}"))
}
