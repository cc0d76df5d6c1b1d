//! `.terraform/terraform.tfstate`, in which `init` records the backend for later commands.
//!
//! A block that has changed since then would silently point at another state, so it is refused.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use terrane_config::Module;
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_syntax::Dialect;

use super::settings::{Settings, Written};
use crate::context::Context;
use crate::environment;

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    #[serde(default)]
    terraform_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    backend: Option<Record>,
    /// Of `backend`, where one wrong letter could name another state. The peers ignore it.
    #[serde(skip_serializing_if = "Option::is_none")]
    terrane_checksum: Option<u32>,
}

fn checksum(backend: &Option<Record>) -> u32 {
    crc32fast::hash(&serde_json::to_vec(backend).expect("a record is plain data"))
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(rename = "type")]
    kind: String,
    /// With what `-backend-config` added.
    config: Option<Map<String, Value>>,
    /// Of the block alone.
    #[serde(default)]
    hash: u64,
}

fn path() -> PathBuf {
    environment::data_dir().join("terraform.tfstate")
}

/// A parser's message could quote a remote backend's credentials.
pub(super) fn damaged() -> Diagnostic {
    let detail = format!(
        "{:?} is damaged, or has an argument that terrane does not know. Run \"terrane init \
         -reconfigure\".",
        path()
    );
    Diagnostic::error("Unreadable backend record", detail)
}

impl Record {
    pub(super) fn new(declared: &Written, complete: &Written) -> Self {
        let Settings { kind, config } = complete.settings();
        Self { kind, config: serde_json::from_str(&config).ok(), hash: declared.hash() }
    }

    pub fn read() -> Result<Option<Self>, Diagnostic> {
        let Some(bytes) = super::read_data_file(&path())? else { return Ok(None) };
        let file: File = serde_json::from_slice(&bytes).map_err(|_| damaged())?;
        if file.terrane_checksum.is_some_and(|written| written != checksum(&file.backend)) {
            return Err(damaged());
        }
        Ok(file.backend.filter(|record| !record.kind.is_empty()))
    }

    pub(super) fn write(backend: Option<Self>, dialect: Dialect) -> Result<(), Diagnostic> {
        if backend.is_none() && !path().exists() {
            return Ok(());
        }
        let (terraform_version, terrane_checksum) =
            (dialect.version().into(), Some(checksum(&backend)));
        let file = File { version: 3, terraform_version, backend, terrane_checksum };
        let text = serde_json::to_string_pretty(&file).expect("a record is plain data");
        super::write_data_file(&path(), &text)
    }

    pub fn settings(record: &Option<Self>) -> Settings {
        let Some(record) = record else { return Settings::default() };
        let mut config = record.config.clone().unwrap_or_default();
        // Other versions of the peers list arguments that have since come or gone.
        config.retain(|_, value| !value.is_null());
        Settings { kind: record.kind.clone(), config: Value::Object(config).to_string() }
    }

    /// Fails unless the root module's backend is the recorded one.
    pub fn check(
        record: &Option<Self>,
        context: &Context,
        root: &Module,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let declared = Written::declared(context, root, context.dialect(), diags)?;
        let reason = match (&declared, record) {
            (None, None) => return Ok(()),
            (Some(declared), Some(record)) if record.stands_for(declared, context, root) => {
                return Ok(());
            }
            (Some(_), None) => "This folder has not been initialized for its backend block",
            (None, Some(_)) => {
                "The backend block has been removed since this folder was initialized"
            }
            (Some(_), Some(_)) => "The backend block has changed since this folder was initialized",
        };
        let detail = format!("{reason}. Run \"terrane init\".");
        let span = declared.and_then(|declared| declared.span);
        Err(diags.fail(Diagnostic::error("Backend initialization required", detail).at(span)))
    }

    /// Either peer may have made the record.
    pub(super) fn stands_for(&self, declared: &Written, context: &Context, root: &Module) -> bool {
        let matches =
            |it: &Written| (self.kind == it.kind && self.hash == it.hash()) || self.holds(it);
        let theirs = || {
            Written::declared(context, root, declared.dialect.other(), &mut Diagnostics::default())
        };
        matches(declared) || matches!(theirs(), Ok(Some(theirs)) if matches(&theirs))
    }

    pub(super) fn holds(&self, written: &Written) -> bool {
        let recorded = Self::settings(&Some(self.clone())).decode(written.dialect);
        recorded.is_ok_and(|recorded| recorded.is_same(written))
    }
}
