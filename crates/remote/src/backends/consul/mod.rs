//! The `consul` backend: a key for each workspace, which points to chunks if the state is large.

mod agent;
mod lock;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};
use terrane_backend::LockInfo;
use terrane_net::Method;

use self::agent::{Agent, Outcome, write};
use self::lock::Lock;
use crate::service::gzip;
use crate::settings::argument::{flag, text};
use crate::{Argument, Arguments, Expected, Fault, Kind, Service, Slot, Stored, Version};

pub const KIND: Kind = Kind {
    name: "consul",
    arguments: ARGUMENTS,
    connect: |arguments| Box::pin(async { connect(arguments) }),
};

const ARGUMENTS: &[Argument] = &[
    text("path").required(),
    text("address").env(&["CONSUL_HTTP_ADDR"]).or("127.0.0.1:8500"),
    text("scheme"),
    text("datacenter"),
    text("access_token"),
    text("http_auth").env(&["CONSUL_HTTP_AUTH"]),
    text("ca_file").env(&["CONSUL_CACERT"]),
    text("cert_file").env(&["CONSUL_CLIENT_CERT"]),
    text("key_file").env(&["CONSUL_CLIENT_KEY"]),
    flag("gzip"),
    flag("lock").or("true"),
];

/// Comes between the path and a workspace's name.
const SEPARATOR: &str = "-env:";

/// The most that Consul keeps under one key.
const CHUNK: usize = 512 << 10;

/// The most that fits a transaction, which has the same limit and carries values in base64.
const WHOLE: usize = 360 << 10;

#[derive(Clone)]
struct Consul {
    agent: Arc<Agent>,
    path: String,
    compresses: bool,
    locks: bool,
}

fn connect(arguments: &Arguments) -> Result<Box<dyn Service>, Fault> {
    let path = arguments.string("path");
    if path.starts_with('/') || path.contains("//") {
        return Err(Fault::Refused(
            "path must not start with a slash, or have two in a row.".into(),
        ));
    }
    let agent = Arc::new(Agent::new(arguments)?);
    let (compresses, locks) = (arguments.flag("gzip"), arguments.flag("lock"));
    Ok(Box::new(Consul { agent, path, compresses, locks }))
}

#[async_trait]
impl Service for Consul {
    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>, Fault> {
        let key = match workspace {
            "default" => self.path.clone(),
            _ => format!("{}{SEPARATOR}{workspace}", self.path),
        };
        let lock = Lock::new(self.agent.clone(), key.trim_end_matches('/'));
        Ok(Box::new(Key { consul: self.clone(), key, lock, chunked: Vec::new() }))
    }

    async fn workspaces(&self) -> Result<Vec<String>, Fault> {
        let prefix = format!("{}{SEPARATOR}", self.path);
        let request =
            self.agent.key(Method::GET, &prefix)?.query("keys", "").query("separator", "/");
        let Some(response) = self.agent.find(request).await? else { return Ok(Vec::new()) };
        let keys = response.json::<Vec<String>>()?;
        let names = keys.iter().filter_map(|key| key.strip_prefix(&prefix));
        Ok(names.filter(|name| !name.contains('/')).map(str::to_owned).collect())
    }
}

struct Key {
    consul: Consul,
    key: String,
    lock: Lock,
    /// The hashes of the chunked states that we have seen here, whose chunks go once replaced.
    chunked: Vec<String>,
}

/// What stands in the place of a large state.
#[derive(Deserialize, Serialize)]
struct Chunks {
    /// The MD5 of the state, uncompressed.
    #[serde(rename = "current-hash")]
    hash: String,
    chunks: Vec<String>,
}

fn hash(state: &[u8]) -> String {
    hex::encode(Md5::digest(state))
}

impl Key {
    fn chunk_folder(&self, hash: &str) -> String {
        format!("{}/tfstate.{hash}/", self.key.trim_end_matches('/'))
    }

    async fn read_chunks(&self, list: &Chunks) -> Result<Bytes, Fault> {
        let mut payload = Vec::new();
        for key in &list.chunks {
            // A writer may have replaced the state since its list was read.
            let missing = || Fault::transient(format!("The state's chunk {key:?} is missing."));
            payload.extend(self.consul.agent.entry(key).await?.ok_or_else(missing)?.value);
        }
        let state = gzip::unpack_if_packed(payload.into())?;
        if hash(&state) != list.hash {
            return Err(Fault::Refused("The state's chunks do not match their checksum.".into()));
        }
        Ok(state)
    }

    /// The keys are named by content, so the stored state stays whole until its list is replaced.
    async fn write_chunks(&self, payload: &Bytes, hash: String) -> Result<Chunks, Fault> {
        let (agent, folder) = (&self.consul.agent, self.chunk_folder(&hash));
        let mut chunks = Vec::new();
        for (number, chunk) in payload.chunks(CHUNK).enumerate() {
            let key = format!("{folder}{number}");
            agent.send(agent.key(Method::PUT, &key)?.body(payload.slice_ref(chunk))).await?;
            chunks.push(key);
        }
        Ok(Chunks { hash, chunks })
    }

    async fn drop_chunks(&mut self, current: Option<String>) {
        let agent = &self.consul.agent;
        for hash in self.chunked.iter().filter(|hash| Some(*hash) != current.as_ref()) {
            // Chunks that stay behind only take room.
            if let Ok(request) = agent.key(Method::DELETE, &self.chunk_folder(hash)) {
                let _ = agent.send(request.query("recurse", "")).await;
            }
        }
        self.chunked = Vec::from_iter(current);
    }
}

#[async_trait]
impl Slot for Key {
    fn location(&self) -> String {
        self.consul.agent.location(&self.key)
    }

    fn has_versions(&self) -> bool {
        true
    }

    async fn get(&mut self) -> Result<Option<Stored>, Fault> {
        let Some(entry) = self.consul.agent.entry(&self.key).await? else { return Ok(None) };
        let bytes = match serde_json::from_slice::<Chunks>(&entry.value) {
            Ok(list) => {
                let state = self.read_chunks(&list).await?;
                if !self.chunked.contains(&list.hash) {
                    self.chunked.push(list.hash);
                }
                state
            }
            Err(_) => gzip::unpack_if_packed(entry.value.into())?,
        };
        Ok(Some(Stored { bytes, version: Some(Version(entry.modify_index.to_string())) }))
    }

    async fn put(&mut self, bytes: Bytes, expected: &Expected) -> Result<Option<Version>, Fault> {
        let mut value = if self.consul.compresses { gzip::pack(&bytes) } else { bytes.clone() };
        let mut current = None;
        if value.len() > WHOLE {
            let list = self.write_chunks(&value, hash(&bytes)).await?;
            value = serde_json::json!(list).to_string().into();
            current = Some(list.hash);
        }
        let (verb, index) = match expected {
            Expected::Nothing => ("cas", 0),
            Expected::Version(version) => ("cas", version.0.parse().map_err(|_| Fault::Conflict)?),
            Expected::Anything => ("set", 0),
        };
        let mut operations = Vec::from_iter(self.lock.guard());
        operations.push(write(verb, &self.key, &value, index));
        match self.consul.agent.transact(&operations).await? {
            Outcome::Stopped(position) if position + 1 < operations.len() => {
                Err(Fault::Locked(None))
            }
            Outcome::Stopped(_) => Err(Fault::Conflict),
            Outcome::Done(index) => {
                self.drop_chunks(current).await;
                Ok(Some(Version(index.to_string())))
            }
        }
    }

    async fn delete(&mut self) -> Result<(), Fault> {
        let agent = &self.consul.agent;
        agent.send(agent.key(Method::DELETE, &self.key)?).await?;
        self.drop_chunks(None).await;
        Ok(())
    }

    fn locks(&self) -> bool {
        self.consul.locks
    }

    async fn lock(&mut self, info: &LockInfo) -> Result<(), Fault> {
        self.lock.take(&LockInfo { path: self.key.clone(), ..info.clone() }).await
    }

    async fn holds_lock(&mut self) -> Result<bool, Fault> {
        self.lock.is_ours().await
    }

    async fn unlock(&mut self) -> Result<(), Fault> {
        self.lock.release().await
    }

    async fn force_unlock(&mut self, id: &str) -> Result<(), Fault> {
        self.lock.force(id).await
    }
}
