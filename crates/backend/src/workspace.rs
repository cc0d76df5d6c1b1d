//! The workspaces of a backend, and where the local one keeps them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::Context;
use crate::{Backend, Local, StoreError};

pub const DEFAULT: &str = "default";
const STATE_FILE: &str = "terraform.tfstate";

/// Which workspaces a backend has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Naming {
    /// `default` alone.
    OnlyDefault,
    /// This one alone.
    Only(String),
    /// `default`, and any that are created.
    Any,
    /// Only those that are created.
    NoDefault,
}

impl Naming {
    /// The one workspace, if there can be no other.
    pub fn sole(&self) -> Option<&str> {
        match self {
            Self::OnlyDefault => Some(DEFAULT),
            Self::Only(name) => Some(name),
            Self::Any | Self::NoDefault => None,
        }
    }

    /// Fails unless a workspace can have this name.
    pub fn check(&self, name: &str) -> Result<(), StoreError> {
        check_name(name)?;
        Err(StoreError::NoSuchWorkspace(match self.sole() {
            Some(sole) if sole != name => {
                format!("This backend has only the workspace {sole:?}, and cannot have {name:?}.")
            }
            None if *self == Self::NoDefault && name == DEFAULT => {
                "This backend has no default workspace. Choose one with \"terrane workspace \
                 select\", or make one with \"terrane workspace new\"."
                    .to_owned()
            }
            _ => return Ok(()),
        }))
    }

    /// All the workspaces, in order, given those that are found in the backend.
    pub fn complete(&self, mut found: Vec<String>) -> Vec<String> {
        if let Some(sole) = self.sole() {
            return vec![sole.to_owned()];
        }
        found.retain(|name| name != DEFAULT);
        found.sort();
        found.dedup();
        (*self == Self::Any).then(|| DEFAULT.to_owned()).into_iter().chain(found).collect()
    }
}

/// Refuses a name that the peers refuse, or that would lead out of the workspaces' folder.
pub fn check_name(name: &str) -> Result<(), StoreError> {
    let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~$&+=:@".contains(c));
    match plain && Path::new(name).file_name().is_some() {
        true => Ok(()),
        false => Err(StoreError::WorkspaceName(name.to_owned())),
    }
}

/// A backend as a whole.
pub trait Workspaces: Send + Sync {
    fn naming(&self) -> Naming;

    /// In order, with `default` first.
    fn names(&self) -> Result<Vec<String>, StoreError>;

    /// The place of a workspace's state, whether or not it exists.
    fn backend(&self, name: &str) -> Result<Arc<dyn Backend>, StoreError>;

    /// Makes room for a new workspace. On a server, it is listed once it has a state.
    fn prepare(&self, name: &str) -> Result<(), StoreError>;

    /// Removes what is left of a workspace whose state has been deleted.
    fn clear_away(&self, _name: &str) -> Result<(), StoreError> {
        Ok(())
    }
}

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
    pub fn state_path(&self, name: &str) -> Result<PathBuf, StoreError> {
        match name {
            DEFAULT => Ok(self.path.clone()),
            _ => Ok(self.folder(name)?.join(STATE_FILE)),
        }
    }

    fn folder(&self, name: &str) -> Result<PathBuf, StoreError> {
        check_name(name).map(|()| self.workspace_dir.join(name))
    }
}

impl Workspaces for Layout {
    fn naming(&self) -> Naming {
        Naming::Any
    }

    fn names(&self) -> Result<Vec<String>, StoreError> {
        let entries = self.workspace_dir.read_dir().if_exists("read", &self.workspace_dir)?;
        let folders = entries.into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
        let names = folders.map(|entry| entry.file_name().to_string_lossy().into_owned());
        Ok(Naming::Any.complete(names.collect()))
    }

    fn backend(&self, name: &str) -> Result<Arc<dyn Backend>, StoreError> {
        Ok(Arc::new(Local::new(self.state_path(name)?)))
    }

    fn prepare(&self, name: &str) -> Result<(), StoreError> {
        let folder = self.folder(name)?;
        fs::create_dir_all(&folder).doing("create", &folder)
    }

    fn clear_away(&self, name: &str) -> Result<(), StoreError> {
        let folder = self.folder(name)?;
        fs::remove_dir_all(&folder).doing("delete", &folder)
    }
}
