//! Credentials helpers: programs that keep tokens somewhere safer than a file.

use std::path::PathBuf;

use terrane_net::run_program;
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
        run_program(command, Some(input)).await.map_err(|reason| self.failed(&reason))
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
