//! Credentials helpers: programs that keep tokens somewhere safer than a file.

use std::path::PathBuf;
use std::process::Stdio;

use terrane_net::printable;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::{Error, Host, Result};

/// A `credentials_helper` block.
#[derive(Clone, Debug)]
pub struct Helper {
    pub name: String,
    pub args: Vec<String>,
    /// Where its program may be.
    pub folders: Vec<PathBuf>,
}

impl Helper {
    /// `verb` is `get`, `store` or `forget`. Returns what the program prints.
    pub(crate) async fn run(&self, verb: &str, host: &Host, input: &[u8]) -> Result<Vec<u8>> {
        let mut command = Command::new(self.program()?);
        command.args(&self.args).args([verb, host.as_str()]);
        run_program(command, input).await.map_err(|reason| self.failed(&reason))
    }

    pub(crate) fn failed(&self, reason: &str) -> Error {
        Error::Credentials(format!("the credentials helper {:?} failed: {reason}", self.name))
    }

    /// A file's name may end in a version, and the last in order wins.
    fn program(&self) -> Result<PathBuf> {
        let wanted = format!("terraform-credentials-{}", self.name);
        let is_program = |path: &PathBuf| {
            let rest = path.file_name().and_then(|name| name.to_str()?.strip_prefix(&wanted));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("_v")) && path.is_file()
        };
        let in_folder = |folder: &PathBuf| {
            folder.read_dir().ok()?.flatten().map(|entry| entry.path()).filter(is_program).max()
        };
        self.folders.iter().find_map(in_folder).ok_or_else(|| {
            let folders: Vec<_> = self.folders.iter().map(|it| it.to_string_lossy()).collect();
            self.failed(&format!("there is no {wanted} in {}", folders.join(" or ")))
        })
    }
}

/// Gives a program its input and returns its output. The error is what it said of its failure.
pub async fn run_program(
    mut command: Command,
    input: &[u8],
) -> std::result::Result<Vec<u8>, String> {
    let name = command.as_std().get_program().to_string_lossy().into_owned();
    let unusable = |error: std::io::Error| format!("cannot run {name}: {error}");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn().map_err(unusable)?;
    let mut stdin = child.stdin.take().expect("it is piped");
    // A program that stops reading says why in its status.
    let feed = async move { stdin.write_all(input).await.ok() };
    let output = tokio::join!(feed, child.wait_with_output()).1.map_err(unusable)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    match printable(String::from_utf8_lossy(&output.stderr).trim().trim_end_matches('.')) {
        said if said.is_empty() => Err(format!("{name} ended with {}", output.status)),
        said => Err(said),
    }
}
