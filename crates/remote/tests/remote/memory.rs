//! A store in memory, whose requests fail on demand.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use terrane_backend::LockInfo;
use terrane_remote::{Expected, Fault, Naming, Patience, Service, Slot, Stored, Version};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    RequestLost,
    AnswerLost,
    CredentialExpired,
}

#[derive(Default)]
pub struct Contents {
    pub has_versions: bool,
    pub state: Option<Bytes>,
    pub writes: u32,
    pub lock: Option<LockInfo>,
    pub requests: usize,
    /// By the number of the request.
    pub mishaps: BTreeMap<usize, Mishap>,
}

impl Contents {
    fn version(&self) -> Option<Version> {
        self.has_versions.then(|| Version(self.writes.to_string()))
    }

    fn locked(&self) -> Fault {
        Fault::Locked(self.lock.clone().map(Box::new))
    }
}

#[derive(Clone, Default)]
pub struct Memory {
    contents: Arc<Mutex<Contents>>,
    held: Option<LockInfo>,
}

impl Memory {
    pub fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap()
    }

    fn request<T>(&self, act: impl FnOnce(&mut Contents) -> Result<T, Fault>) -> Result<T, Fault> {
        let contents = &mut *self.contents();
        contents.requests += 1;
        let lost = Err(Fault::transient("the connection dropped"));
        match contents.mishaps.get(&contents.requests) {
            None => act(contents),
            Some(Mishap::RequestLost) => lost,
            Some(Mishap::AnswerLost) => {
                let _ = act(contents);
                lost
            }
            Some(Mishap::CredentialExpired) => Err(Fault::Refused("the token has expired".into())),
        }
    }
}

#[async_trait]
impl Service for Memory {
    fn slot(&self, _: &str) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(self.clone()))
    }

    async fn workspaces(&self) -> Result<Vec<String>, Fault> {
        Ok(Vec::new())
    }

    fn naming(&self) -> Naming {
        Naming::OnlyDefault
    }

    fn patience(&self) -> Patience {
        Patience { retries: 2, first_pause: Duration::ZERO, longest_pause: Duration::ZERO }
    }
}

#[async_trait]
impl Slot for Memory {
    fn location(&self) -> String {
        "memory".into()
    }

    fn may_be_empty(&self) -> bool {
        false
    }

    fn has_versions(&self) -> bool {
        self.contents().has_versions
    }

    async fn get(&mut self) -> Result<Option<Stored>, Fault> {
        self.request(|it| Ok(it.state.clone().map(|bytes| Stored { bytes, version: it.version() })))
    }

    async fn put(&mut self, bytes: Bytes, expected: &Expected) -> Result<Option<Version>, Fault> {
        self.request(|it| {
            let found = it.state.as_ref().and(it.version());
            if it.has_versions && *expected != found.map_or(Expected::Nothing, Expected::Version) {
                return Err(Fault::Conflict);
            }
            (it.state, it.writes) = (Some(bytes), it.writes + 1);
            Ok(it.version())
        })
    }

    async fn delete(&mut self) -> Result<(), Fault> {
        self.request(|it| Ok(it.state.take())).map(drop)
    }

    async fn lock(&mut self, info: &LockInfo) -> Result<(), Fault> {
        // As some servers do, this one gives the lock an ID of its own.
        self.held = Some(self.request(|it| match it.lock {
            Some(_) => Err(it.locked()),
            None => {
                let id = format!("lock-{}", it.requests);
                Ok(it.lock.insert(LockInfo { id, ..info.clone() }).clone())
            }
        })?);
        Ok(())
    }

    async fn holds_lock(&mut self) -> Result<bool, Fault> {
        self.request(|it| Ok(it.lock == self.held))
    }

    async fn unlock(&mut self) -> Result<(), Fault> {
        self.request(|it| Ok(it.lock.take_if(|lock| Some(&*lock) == self.held.as_ref()))).map(drop)
    }

    async fn force_unlock(&mut self, id: &str) -> Result<(), Fault> {
        self.request(|it| match it.lock.take_if(|lock| lock.id == id) {
            Some(_) => Ok(()),
            None if it.lock.is_some() => Err(it.locked()),
            None => Err(Fault::Refused("there is no lock".into())),
        })
    }
}
