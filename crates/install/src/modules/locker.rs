//! Keeps `terrane.lock` while modules are installed: what it asks for, and what it is to become.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use terrane_config::ModuleCall;
use terrane_diag::Diagnostic;

use super::lock::{ModuleLock, Pin};
use super::manifest::keys_below;
use super::source::Source;
use crate::LockChange;

#[derive(Clone, Copy, Default)]
pub struct ModuleOptions {
    /// Fetches every module again, and obeys no lock.
    pub upgrade: bool,
    /// Starts a lock file if there is none.
    pub lock: bool,
    pub readonly: bool,
}

pub(super) struct Locker {
    path: PathBuf,
    readonly: bool,
    stored: Option<ModuleLock>,
    /// The stored entries that still hold.
    binding: RefCell<ModuleLock>,
    /// An entry for each call that this run has installed or verified.
    met: RefCell<BTreeMap<String, Pin>>,
}

impl Locker {
    /// `None` if the project neither has a lock file nor wants one.
    pub fn open(path: PathBuf, options: ModuleOptions) -> Result<Option<Self>, Diagnostic> {
        let empty = || ModuleLock::new(BTreeMap::new());
        let stored = match ModuleLock::read(&path) {
            Ok(None) if !options.lock => return Ok(None),
            Err(_) if options.upgrade => None,
            read => read?,
        };
        let binding = stored.clone().filter(|_| !options.upgrade).unwrap_or_else(empty).into();
        Ok(Some(Self {
            path,
            readonly: options.readonly,
            stored,
            binding,
            met: RefCell::default(),
        }))
    }

    pub fn has_met(&self, key: &str) -> bool {
        self.met.borrow().contains_key(key)
    }

    pub fn meet(&self, key: &str, pin: Pin) {
        self.met.borrow_mut().insert(key.to_owned(), pin);
    }

    /// What a call must resolve to. Without an entry, it and all that it calls are chosen afresh.
    pub fn pin(
        &self,
        key: &str,
        call: &ModuleCall,
        source: &Source,
    ) -> Result<Option<Pin>, Diagnostic> {
        let mut binding = self.binding.borrow_mut();
        let Some(pin) = binding.pin(key, source).cloned() else {
            binding.modules.extract_if(keys_below(key), |_, _| true).for_each(drop);
            return if self.readonly { Err(forbidden().at(call.span)) } else { Ok(None) };
        };
        match (&call.version, &pin.version) {
            (Some(allowed), Some(version)) if !allowed.allows_module(version) => {
                let detail = format!(
                    "{} has version {version}, which does not meet \"{allowed}\". Run \"terrane \
                     init -upgrade\", or delete the entry {key:?} to upgrade only this module.",
                    ModuleLock::NAME
                );
                Err(Diagnostic::error("The locked module version is not allowed", detail)
                    .at(call.span))
            }
            _ => Ok(Some(pin)),
        }
    }

    /// Call this only once every module has been met: the entries of the others are dropped.
    pub fn save(&self) -> Result<LockChange, Diagnostic> {
        let next = ModuleLock::new(self.met.take());
        let change = match &self.stored {
            Some(stored) if *stored == next => return Ok(LockChange::None),
            _ if self.readonly => return Err(forbidden()),
            Some(_) => LockChange::Updated,
            None => LockChange::Created,
        };
        next.write(&self.path).map(|()| change)
    }
}

fn forbidden() -> Diagnostic {
    let detail = format!(
        "The calls of remote modules are not those that {} lists. Run init without \
         -lockfile=readonly, and commit the file.",
        ModuleLock::NAME
    );
    Diagnostic::error("The module lock file needs a change", detail)
}
