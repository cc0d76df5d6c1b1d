//! A [`Service`] as the rest of the program sees it: blocking, patient, and the same for all kinds.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use terrane_backend::workspace::{Naming, Workspaces};
use terrane_backend::{Action, Backend, Handle, LockInfo, StoreError};

use crate::access::hold::Hold;
use crate::access::retry::patiently;
use crate::{Fault, Service, Slot, block_on};

/// Where a remote backend keeps files on this machine.
#[derive(Clone, Debug)]
pub struct Folders {
    /// For journals, which must outlive the data folder.
    pub project: PathBuf,
    /// For notes of the locks that runs have asked for.
    pub data: PathBuf,
}

#[derive(Clone)]
pub struct Remote {
    pub kind: &'static str,
    pub service: Arc<dyn Service>,
    pub folders: Folders,
}

impl Remote {
    fn failure(&self, action: Action, fault: Fault) -> StoreError {
        fault.about(action, format!("the {} backend", self.kind))
    }

    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>, StoreError> {
        self.naming().check(workspace)?;
        self.service.slot(workspace).map_err(|fault| self.failure(Action::Read, fault))
    }
}

impl Workspaces for Remote {
    fn naming(&self) -> Naming {
        self.service.naming()
    }

    fn names(&self) -> Result<Vec<String>, StoreError> {
        let (naming, service) = (self.naming(), &self.service);
        let found = match naming.sole() {
            Some(_) => Ok(Vec::new()),
            None => block_on(async { patiently!(service.patience(), service.workspaces()) }),
        };
        Ok(naming.complete(found.map_err(|fault| self.failure(Action::List, fault))?))
    }

    fn backend(&self, name: &str) -> Result<Arc<dyn Backend>, StoreError> {
        let slot = self.slot(name)?;
        let location = slot.location();
        let whole = Sha256::digest([name, &location, &slot.distinction()].join("\n"));
        let digest = hex::encode(&whole[..8]);
        Ok(Arc::new(Workspace { remote: self.clone(), name: name.to_owned(), location, digest }))
    }

    fn prepare(&self, name: &str) -> Result<(), StoreError> {
        self.naming().check(name)?;
        let service = &self.service;
        block_on(async { patiently!(service.patience(), service.create_workspace(name)) })
            .map_err(|fault| self.failure(Action::Create, fault))
    }
}

struct Workspace {
    remote: Remote,
    name: String,
    location: String,
    digest: String,
}

impl Workspace {
    fn hold(&self) -> Result<Hold, StoreError> {
        Ok(Hold::new(self.remote.slot(&self.name)?, self.remote.service.patience()))
    }
}

impl Backend for Workspace {
    fn location(&self) -> String {
        self.location.clone()
    }

    fn identity(&self) -> String {
        format!("{}:{}", self.remote.kind, self.digest)
    }

    fn recovery_folder(&self) -> PathBuf {
        self.remote.folders.project.join(format!(".{}-{}.recovery", self.remote.kind, self.digest))
    }

    fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        self.hold()?.read()
    }

    fn starts_empty(&self) -> bool {
        self.remote.service.starts_empty(&self.name)
    }

    fn open(&self, lock: Option<&LockInfo>) -> Result<Box<dyn Handle>, StoreError> {
        let mut hold = self.hold()?;
        if let Some(info) = lock {
            hold.lock(info, &self.remote.folders.data)?;
        }
        Ok(Box::new(hold))
    }

    fn lock_pause(&self) -> Duration {
        Duration::from_secs(2)
    }

    fn force_unlock(&self, id: &str) -> Result<(), StoreError> {
        self.hold()?.force_unlock(id)
    }
}
