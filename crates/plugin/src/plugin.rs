//! A provider package, its schema, and the processes started ahead of need.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use terrane_provider::{Provider, ProviderSchema};
use tokio::sync::OnceCell;

use crate::cache::Entry;
use crate::client::Client;
use crate::process::{Failure, Process, START_LIMIT};
use crate::schema::RawSchema;
use crate::verdicts::Verdicts;
use crate::{Oversight, PluginError, wire};

#[derive(Clone, Debug)]
pub struct Package {
    /// What messages call the provider.
    pub name: String,
    pub program: Program,
    /// A verified hash of the package, which keys the schema cache. `None` bypasses the cache.
    pub content_hash: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Program {
    Executable(PathBuf),
    /// One that somebody else has started and will end. It takes connections without TLS.
    Running {
        version: u32,
        network: String,
        address: String,
    },
}

/// Dropping it ends the processes that nobody has taken.
pub struct Plugin {
    package: Package,
    cache_dir: Option<PathBuf>,
    oversight: Oversight,
    schema: OnceCell<Result<Arc<ProviderSchema>, PluginError>>,
    verdicts: Arc<Verdicts>,
    /// Oldest first.
    spares: Mutex<VecDeque<Spare>>,
}

struct Spare {
    process: Process,
    gave_schema: bool,
}

impl Plugin {
    /// Starts nothing.
    pub fn new(package: Package, cache_dir: Option<PathBuf>) -> Arc<Self> {
        Self::overseen(package, cache_dir, Oversight::default())
    }

    pub fn overseen(
        package: Package,
        cache_dir: Option<PathBuf>,
        oversight: Oversight,
    ) -> Arc<Self> {
        let verdicts = Verdicts::new(cache_dir.as_deref(), package.content_hash.as_deref()).into();
        Arc::new(Self {
            package,
            cache_dir,
            oversight,
            schema: OnceCell::new(),
            verdicts,
            spares: Mutex::default(),
        })
    }

    /// Launches one more spare process, and returns at once.
    pub fn warm(&self) {
        let spare = self.launch();
        self.spares.lock().push_back(spare);
    }

    /// From the cache, or else from a process, which stays as a spare.
    pub async fn schema(&self) -> Result<Arc<ProviderSchema>, PluginError> {
        self.schema.get_or_init(|| self.load_schema()).await.clone()
    }

    /// A process that nobody has configured: a spare if there is one.
    pub async fn start(&self) -> Result<Arc<dyn Provider>, PluginError> {
        if self.spares.lock().is_empty() {
            self.warm();
        }
        let schema = self.schema().await?;
        let Spare { process, gave_schema } = self.take_spare();
        process.protocol().await?;
        if !gave_schema && !schema.capabilities().schema_optional {
            // Such a provider may set itself up inside this call.
            process.call_raw(wire::GET_SCHEMA, &()).await?;
        }
        Ok(Arc::new(Client::new(process, schema, self.verdicts.clone())))
    }

    async fn load_schema(&self) -> Result<Arc<ProviderSchema>, PluginError> {
        let entry = self
            .cache_dir
            .as_deref()
            .zip(self.package.content_hash.as_deref())
            .map(|(dir, hash)| Entry::new(dir, hash));
        if let Some(schema) = entry.as_ref().and_then(Entry::read) {
            return Ok(Arc::new(schema));
        }
        let process = self.take_spare().process;
        let raw = fetch_schema(&process).await?;
        self.spares.lock().push_front(Spare { process, gave_schema: true });
        let schema = raw.check().and_then(|()| raw.index()).map_err(|cause| PluginError {
            summary: "Failed to load provider schema",
            detail: format!("The provider {} gave no usable schema: {cause}", self.package.name),
        })?;
        if let Some(entry) = entry {
            // A cache that cannot be written costs only time.
            entry.write(&raw).ok();
        }
        Ok(Arc::new(schema))
    }

    fn launch(&self) -> Spare {
        let process = Process::launch(&self.package, self.oversight.clone(), START_LIMIT);
        Spare { process, gave_schema: false }
    }

    fn take_spare(&self) -> Spare {
        // One may have been killed while a plan waited for approval.
        self.spares.lock().retain(|spare| !spare.process.has_died());
        let spare = self.spares.lock().pop_front();
        spare.unwrap_or_else(|| self.launch())
    }
}

async fn fetch_schema(process: &Process) -> Result<RawSchema, PluginError> {
    let schemas = process.call_raw(wire::GET_SCHEMA, &()).await?;
    let identities = match process.call_raw(wire::GET_IDENTITIES, &()).await {
        Err(Failure::Unimplemented(_)) => Bytes::new(),
        reply => reply?,
    };
    Ok(RawSchema { protocol: process.protocol().await?, schemas, identities })
}
