//! What a server must do to keep states. Each method makes one attempt, and never waits for a lock.

pub(crate) mod gzip;
pub(crate) mod objects;

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use terrane_backend::LockInfo;
use terrane_backend::workspace::{DEFAULT, Naming};

/// The largest state that is read from a server.
pub const MAX_STATE_BYTES: u64 = 1 << 30;

/// Why a step failed. No text holds a credential.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// Worth another attempt, and the step may have taken effect: a dropped connection, a timeout,
    /// a 5xx or 429, or an expired credential that the next attempt will renew.
    #[error("{reason}")]
    Transient {
        reason: String,
        /// The least wait before that attempt, which a server may ask for.
        pause: Duration,
    },

    /// Somebody has the lock, described if the server says who.
    #[error("The state is locked.")]
    Locked(Option<Box<LockInfo>>),

    /// The stored state is not the [`Expected`] one.
    #[error("The state has changed on the server.")]
    Conflict,

    /// Another attempt would do no better: a wrong argument, no permission, no such bucket.
    #[error("{0}")]
    Refused(String),
}

/// The server's name for one revision of a state: an ETag, a generation, an index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version(pub String);

pub struct Stored {
    /// With the backend's own compression or chunking undone. See [`Slot::may_be_empty`].
    pub bytes: Bytes,
    /// Given only if [`Slot::put`] can be made to depend on it. Without it, the state is read again
    /// and compared before each write.
    pub version: Option<Version>,
}

/// What a write should find in its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expected {
    Nothing,
    Version(Version),
    /// There is a state, and it has no version.
    Anything,
}

/// How a [`Fault::Transient`] is retried. The pause doubles each time.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    pub retries: u32,
    pub first_pause: Duration,
    pub longest_pause: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        let (first_pause, longest_pause) = (Duration::from_millis(250), Duration::from_secs(10));
        Self { retries: 5, first_pause, longest_pause }
    }
}

/// A configured backend.
#[async_trait]
pub trait Service: Send + Sync {
    /// Makes no request. Each run has a slot of its own.
    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>, Fault>;

    /// All pages, in any order, with or without `default`.
    async fn workspaces(&self) -> Result<Vec<String>, Fault>;

    /// For a server that must know a workspace before it can lock it. An empty state is then put.
    async fn create_workspace(&self, _name: &str) -> Result<(), Fault> {
        Ok(())
    }

    /// Whether the peers write an empty state on their first look at this workspace.
    fn starts_empty(&self, workspace: &str) -> bool {
        workspace != DEFAULT && self.hosted().is_none()
    }

    fn naming(&self) -> Naming {
        Naming::Any
    }

    fn patience(&self) -> Patience {
        Patience::default()
    }

    /// For a server that can also carry out plans and applies.
    fn hosted(&self) -> Option<&crate::backends::hosted::Hosted> {
        None
    }
}

/// The place of one workspace's state and lock. It remembers the lock that it has taken.
#[async_trait]
pub trait Slot: Send {
    /// Such as `s3://bucket/key`. It is shown to people and ties a journal to this state, so it has
    /// no credential, and is the same from run to run.
    fn location(&self) -> String;

    /// What else tells this state from others, where the location cannot show it. Only a digest of
    /// it is kept.
    fn distinction(&self) -> String {
        String::new()
    }

    /// Whether a state of no bytes is a usual way to have none. If not, it is refused as damaged.
    fn may_be_empty(&self) -> bool {
        true
    }

    /// Whether its states have versions, and so [`Self::put`] also honours [`Expected::Nothing`].
    fn has_versions(&self) -> bool {
        false
    }

    async fn get(&mut self) -> Result<Option<Stored>, Fault>;

    /// Fails with [`Fault::Conflict`] if the server can tell that something else is stored.
    /// Returns the new version, as [`Self::get`] would.
    async fn put(&mut self, bytes: Bytes, expected: &Expected) -> Result<Option<Version>, Fault>;

    /// Removes the state, and so the workspace. [`Self::unlock`] follows, if it was locked.
    async fn delete(&mut self) -> Result<(), Fault>;

    /// Whether the settings ask for locks. If not, none of the methods below is called.
    fn locks(&self) -> bool {
        true
    }

    /// Takes the lock, or fails with [`Fault::Locked`]. The state need not exist. `ID` and `Path`
    /// may be changed in what is stored; `Who` and `Created` tell us our own lock, which is
    /// released with [`Self::force_unlock`] if an attempt took effect unanswered.
    async fn lock(&mut self, info: &LockInfo) -> Result<(), Fault>;

    /// Whether the lock that this slot took is still its own. True if the server cannot say, or
    /// refuses by itself a write without the lock ([`Fault::Locked`]).
    async fn holds_lock(&mut self) -> Result<bool, Fault>;

    /// The same, asked just before [`Self::put`], which may share the round trip.
    async fn holds_lock_for_write(&mut self) -> Result<bool, Fault> {
        self.holds_lock().await
    }

    /// Releases this slot's lock and never another's. It is no fault if the lock is gone.
    async fn unlock(&mut self) -> Result<(), Fault>;

    /// Releases the lock that [`Fault::Locked`] showed with this ID. Fails with that fault if the
    /// lock has another ID, and is [`Fault::Refused`] if there is none.
    async fn force_unlock(&mut self, id: &str) -> Result<(), Fault>;
}
