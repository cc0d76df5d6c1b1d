//! One run's access to a remote state, on a network where any request may go unanswered.

use std::path::Path;

use bytes::Bytes;
use sha2::{Digest as _, Sha256};
use terrane_backend::{Action, Handle, LockInfo, StoreError};
use terrane_diag::Diagnostic;

use crate::access::claim::Claim;
use crate::access::retry::patiently;
use crate::{Expected, Fault, Patience, Slot, Version, block_on};

/// Of a state's bytes, if there is a state.
type Digest = Option<[u8; 32]>;

fn digest(bytes: &[u8]) -> Digest {
    (!bytes.is_empty()).then(|| Sha256::digest(bytes).into())
}

pub(crate) struct Hold {
    slot: Box<dyn Slot>,
    patience: Patience,
    lock: Option<LockInfo>,
    claim: Option<Claim>,
    /// Until we have asked for the lock it cannot be ours, though some servers echo our request.
    has_asked: bool,
    /// Whether a dead run's lock was released on the way to ours.
    cleared_dead_lock: bool,
    /// What was last read or written, and the condition for replacing it.
    known: (Digest, Expected),
    /// The writes since then that may have taken effect.
    unanswered: Vec<Digest>,
}

impl Hold {
    pub fn new(slot: Box<dyn Slot>, patience: Patience) -> Self {
        Self {
            slot,
            patience,
            lock: None,
            claim: None,
            has_asked: false,
            cleared_dead_lock: false,
            known: (None, Expected::Nothing),
            unanswered: Vec::new(),
        }
    }

    pub fn lock(&mut self, info: &LockInfo, claims: &Path) -> Result<(), StoreError> {
        if !self.slot.locks() {
            return Ok(());
        }
        let (dead_claims, dead): (Vec<_>, Vec<_>) =
            Claim::abandoned(claims, info).into_iter().unzip();
        let claim = Claim::make(claims, info);
        let result = block_on(async { patiently!(self.patience, self.try_lock(info, &dead)) });
        match &result {
            Ok(()) => {
                (self.lock, self.claim) = (Some(info.clone()), claim);
                dead_claims.into_iter().for_each(Claim::withdraw);
            }
            // The lock may be ours, for the next run to release.
            Err(Fault::Transient { .. }) => {}
            Err(_) => claim.into_iter().for_each(Claim::withdraw),
        }
        result.map_err(|fault| self.failure(Action::Lock, fault))
    }

    pub fn force_unlock(&mut self, id: &str) -> Result<(), StoreError> {
        if !self.slot.locks() {
            return Err(StoreError::NoLock(self.slot.location()));
        }
        block_on(async { patiently!(self.patience, self.slot.force_unlock(id)) })
            .map_err(|fault| self.failure(Action::Unlock, fault))
    }

    /// A lock of our own, from an unanswered attempt or from one of the `dead` runs, is released
    /// and taken afresh.
    async fn try_lock(&mut self, info: &LockInfo, dead: &[LockInfo]) -> Result<(), Fault> {
        let may_be_ours = std::mem::replace(&mut self.has_asked, true);
        let holder = match self.slot.lock(info).await {
            Err(Fault::Locked(Some(holder))) => holder,
            result => return result,
        };
        let is_dead = dead.iter().any(|dead| dead.is_same_lock(&holder));
        let is_ours = may_be_ours && info.is_same_lock(&holder);
        if !is_dead && !is_ours {
            return Err(Fault::Locked(Some(holder)));
        }
        match self.slot.force_unlock(&holder.id).await {
            Ok(()) => self.cleared_dead_lock |= is_dead,
            // It has gone, or the server ends it by itself: the next attempt tells.
            Err(Fault::Refused(_)) => {}
            Err(fault) => return Err(fault),
        }
        self.slot.lock(info).await
    }

    /// A lock that was lost is taken again if it is free. The write's own condition then says
    /// whether anybody made use of the gap.
    async fn retake_lock(&mut self) -> Result<(), Fault> {
        let Some(info) = self.lock.clone() else { return Ok(()) };
        self.try_lock(&info, &[]).await
    }

    async fn fetch(&mut self) -> Result<(Bytes, Expected), Fault> {
        Ok(match self.slot.get().await? {
            Some(stored) => (stored.bytes, expecting(stored.version)),
            None => (Bytes::new(), Expected::Nothing),
        })
    }

    /// Reads the state again, and fails unless it is one that this run has read or written.
    async fn confirm(&mut self) -> Result<(), Fault> {
        let (bytes, expected) = self.fetch().await?;
        let found = digest(&bytes);
        if found != self.known.0 && !self.unanswered.contains(&found) {
            return Err(Fault::Conflict);
        }
        self.known = (found, expected);
        Ok(())
    }

    /// Whether the server itself refuses a write over anything but what this run knows.
    fn is_versioned(&self) -> bool {
        match self.known.1 {
            Expected::Version(_) => true,
            Expected::Nothing => self.slot.has_versions(),
            Expected::Anything => false,
        }
    }

    /// A store without versions may be one that cannot tell whether a lock is still held.
    async fn try_verify(&mut self) -> Result<(), Fault> {
        let is_held = self.lock.is_some() && self.slot.holds_lock().await?;
        if !is_held {
            self.retake_lock().await?;
        } else if self.is_versioned() {
            return Ok(());
        }
        self.confirm().await
    }

    async fn try_write(&mut self, bytes: &Bytes) -> Result<(), Fault> {
        if self.lock.is_some() && !self.slot.holds_lock_for_write().await? {
            self.retake_lock().await?;
        }
        if self.unanswered.is_empty() && self.is_versioned() {
            // A version can change with the content the same, as when a lock is kept in metadata.
            match self.put(bytes).await {
                Err(Fault::Conflict) => {}
                result => return result,
            }
        }
        self.confirm().await?;
        if self.known.0 == digest(bytes) {
            return Ok(());
        }
        match self.put(bytes).await {
            Err(Fault::Conflict) if !self.unanswered.is_empty() => {
                Err(Fault::transient("an earlier attempt arrived late"))
            }
            result => result,
        }
    }

    async fn put(&mut self, bytes: &Bytes) -> Result<(), Fault> {
        match self.slot.put(bytes.clone(), &self.known.1).await {
            Ok(version) => {
                self.known = (digest(bytes), expecting(version));
                self.unanswered.clear();
                Ok(())
            }
            Err(fault @ (Fault::Conflict | Fault::Locked(_))) => Err(fault),
            Err(fault) => {
                self.unanswered.push(digest(bytes));
                Err(fault)
            }
        }
    }

    fn failure(&self, action: Action, fault: Fault) -> StoreError {
        fault.about(action, self.slot.location())
    }
}

fn expecting(version: Option<Version>) -> Expected {
    version.map_or(Expected::Anything, Expected::Version)
}

impl Handle for Hold {
    fn read(&mut self) -> Result<Option<Vec<u8>>, StoreError> {
        let (bytes, expected) = block_on(async { patiently!(self.patience, self.fetch()) })
            .map_err(|fault| self.failure(Action::Read, fault))?;
        self.known = (digest(&bytes), expected);
        if bytes.is_empty() && self.known.1 != Expected::Nothing && !self.slot.may_be_empty() {
            return Err(StoreError::Blank(self.slot.location()));
        }
        Ok((!bytes.is_empty()).then(|| bytes.into()))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        let bytes = Bytes::copy_from_slice(bytes);
        block_on(async {
            let result = patiently!(self.patience, self.try_write(&bytes));
            // Even the last attempt may have taken effect.
            let landed = matches!(result, Err(Fault::Transient { .. }))
                && self.confirm().await.is_ok()
                && self.known.0 == digest(&bytes);
            if landed { Ok(()) } else { result }
        })
        .map_err(|fault| self.failure(Action::Write, fault))
    }

    fn verify(&mut self) -> Result<(), StoreError> {
        block_on(async { patiently!(self.patience, self.try_verify()) })
            .map_err(|fault| self.failure(Action::Write, fault))
    }

    fn delete(&mut self) -> Result<(), StoreError> {
        self.verify()?;
        block_on(async { patiently!(self.patience, self.slot.delete()) })
            .map_err(|fault| self.failure(Action::Delete, fault))
    }

    fn warning(&self) -> Option<Diagnostic> {
        let detail = "A run in this folder was killed while it held the lock on the state.";
        self.cleared_dead_lock
            .then(|| Diagnostic::warning("Released the lock of an interrupted run", detail))
    }

    fn close(&mut self) -> Result<(), StoreError> {
        let Some(info) = self.lock.take() else { return Ok(()) };
        match block_on(async { patiently!(self.patience, self.slot.unlock()) }) {
            Ok(()) | Err(Fault::Locked(_)) => {
                self.claim.take().into_iter().for_each(Claim::withdraw);
                Ok(())
            }
            Err(fault) => {
                let advice = format!(
                    "{}.\n\nThe lock {} may still be held. The next run in this folder releases \
                     it; elsewhere, use \"terrane force-unlock\"",
                    fault.to_string().trim_end_matches('.'),
                    info.id
                );
                Err(self.failure(Action::Unlock, Fault::Refused(advice)))
            }
        }
    }
}
