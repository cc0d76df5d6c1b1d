//! A lock as Consul's own clients take it: a key that a session holds, while that is renewed.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use terrane_backend::LockInfo;
use terrane_net::Method;
use tokio::task::JoinHandle;

use super::agent::{Agent, Outcome, write};
use crate::Fault;

/// Consul's clients refuse a lock key without this mark.
const LOCK_FLAGS: u64 = 0x2ddc_cbc0_58a5_0c18;

/// A third of the session's life, so that one renewal may fail.
const RENEWAL: Duration = Duration::from_secs(5);

pub(super) struct Lock {
    agent: Arc<Agent>,
    key: String,
    info_key: String,
    /// Kept between attempts, since a session may take again a lock that it has.
    session: Option<Session>,
}

struct Session {
    id: String,
    renewal: JoinHandle<()>,
}

impl Drop for Session {
    fn drop(&mut self) {
        self.renewal.abort();
    }
}

impl Session {
    async fn create(agent: &Arc<Agent>) -> Result<Self, Fault> {
        let settings = json!({ "Name": "Consul API Lock", "TTL": "15s", "LockDelay": "5s" });
        let created =
            agent.send(agent.request(Method::PUT, "session/create")?.json(&settings)).await?;
        let answer = created.json::<Value>()?;
        let id =
            answer["ID"].as_str().ok_or_else(|| created.malformed("no session ID"))?.to_owned();
        let renew = agent.request(Method::PUT, &format!("session/renew/{id}"))?.timeout(RENEWAL);
        let agent = agent.clone();
        let renewal = tokio::spawn(async move {
            tokio::time::sleep(RENEWAL).await;
            // Only a session that is gone ends this. The next write finds out.
            while !matches!(agent.find(renew.clone()).await, Ok(None)) {
                tokio::time::sleep(RENEWAL).await;
            }
        });
        Ok(Self { id, renewal })
    }
}

impl Lock {
    pub fn new(agent: Arc<Agent>, folder: &str) -> Self {
        let (key, info_key) = (format!("{folder}/.lock"), format!("{folder}/.lockinfo"));
        Self { agent, key, info_key, session: None }
    }

    /// The operation that stops a transaction unless the lock is still ours, if we took it.
    pub fn guard(&self) -> Option<Value> {
        self.session.as_ref().map(|session| self.held_by(&session.id))
    }

    fn held_by(&self, session: &str) -> Value {
        json!({ "Verb": "check-session", "Key": self.key, "Session": session })
    }

    pub async fn is_ours(&self) -> Result<bool, Fault> {
        let Some(session) = &self.session else { return Ok(false) };
        Ok(self.holding_session().await?.as_ref() == Some(&session.id))
    }

    async fn holding_session(&self) -> Result<Option<String>, Fault> {
        let entry = self.agent.entry(&self.key).await?;
        Ok(entry.and_then(|entry| entry.session).filter(|session| !session.is_empty()))
    }

    async fn locked_by(&self, session: String) -> Result<Fault, Fault> {
        let entry = self.agent.entry(&self.info_key).await?;
        let info = entry.and_then(|entry| serde_json::from_slice::<LockInfo>(&entry.value).ok());
        // The description may be left from an earlier holder.
        let info = info.filter(|info| info.id == session);
        Ok(Fault::Locked(Some(Box::new(
            info.unwrap_or(LockInfo { id: session, ..LockInfo::default() }),
        ))))
    }

    pub async fn take(&mut self, info: &LockInfo) -> Result<(), Fault> {
        if !self.is_ours().await? {
            self.release().await?;
            if let Some(holder) = self.holding_session().await? {
                return Err(self.locked_by(holder).await?);
            }
        }
        let id = match &self.session {
            Some(session) => session.id.clone(),
            None => self.session.insert(Session::create(&self.agent).await?).id.clone(),
        };
        let acquire = self.agent.key(Method::PUT, &self.key)?.query("acquire", &id);
        if self.agent.send(acquire.query("flags", LOCK_FLAGS.to_string())).await?.json()? {
            // The peers show the session as the lock's ID, and break the lock by it.
            let info = json!(LockInfo { id: id.clone(), ..info.clone() }).to_string();
            let describe = [self.held_by(&id), write("set", &self.info_key, info.as_bytes(), 0)];
            if let Outcome::Done(_) = self.agent.transact(&describe).await? {
                return Ok(());
            }
        }
        self.release().await?;
        Err(match self.holding_session().await? {
            Some(holder) => self.locked_by(holder).await?,
            None => Fault::transient("Consul holds back a lock for a while after it was lost."),
        })
    }

    pub async fn release(&mut self) -> Result<(), Fault> {
        if let Some(session) = &self.session {
            self.end(&session.id).await?;
        }
        self.session = None;
        Ok(())
    }

    pub async fn force(&mut self, id: &str) -> Result<(), Fault> {
        match self.holding_session().await? {
            None => Err(Fault::Refused("The state is not locked.".into())),
            Some(holder) if holder == id => self.end(id).await,
            Some(holder) => Err(self.locked_by(holder).await?),
        }
    }

    /// The keys go first, because ending a session that holds one delays the next holder.
    async fn end(&self, session: &str) -> Result<(), Fault> {
        let delete = |key: &str| json!({ "Verb": "delete", "Key": key });
        self.agent
            .transact(&[self.held_by(session), delete(&self.info_key), delete(&self.key)])
            .await?;
        let destroy = self.agent.request(Method::PUT, &format!("session/destroy/{session}"))?;
        self.agent.send(destroy).await.map(drop)
    }
}
