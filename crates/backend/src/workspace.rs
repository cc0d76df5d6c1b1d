//! Where the local backend keeps the state of each workspace.

use std::path::{Path, PathBuf};

use terrane_diag::{Diagnostic, Diagnostics, Reported};

pub const DEFAULT: &str = "default";
const STATE_FILE: &str = "terraform.tfstate";

/// The arguments of a `backend "local"` block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The state of the default workspace.
    pub path: PathBuf,
    pub workspace_dir: PathBuf,
}

impl Default for Layout {
    fn default() -> Self {
        Self { path: STATE_FILE.into(), workspace_dir: "terraform.tfstate.d".into() }
    }
}

impl Layout {
    /// Refuses a name that the peers refuse, or that would lead out of the workspaces' folder.
    pub fn state_path(&self, name: &str, diags: &mut Diagnostics) -> Result<PathBuf, Reported> {
        if name == DEFAULT {
            return Ok(self.path.clone());
        }
        let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~$&+=:@".contains(c));
        if plain && Path::new(name).file_name().is_some() {
            return Ok(self.workspace_dir.join(name).join(STATE_FILE));
        }
        Err(diags.fail(Diagnostic::error(
            "Invalid workspace name",
            format!(
                "{name:?} cannot name a workspace. Use letters, digits, dashes and underscores."
            ),
        )))
    }
}
