//! `.terraform/terraform.tfstate`, in which `init` records the backend for later commands.
//!
//! A block that has changed since then would silently point at another state, so it is refused.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use terrane_backend::Local;
use terrane_config::Module;
use terrane_diag::{Diagnostic, Diagnostics, Reported};

use super::settings::{LOCAL, Settings, unsupported};
use crate::args::Flag;
use crate::context::{Context, OrReport};
use crate::environment;

#[derive(Serialize, Deserialize)]
struct File<Backend> {
    version: u32,
    #[serde(default)]
    terraform_version: String,
    backend: Option<Backend>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    #[serde(rename = "type")]
    kind: String,
    /// With what `-backend-config` added.
    config: Option<Settings>,
    /// Of the block alone.
    #[serde(default)]
    hash: u64,
}

fn path() -> PathBuf {
    environment::data_dir().join("terraform.tfstate")
}

impl Record {
    pub fn read() -> Result<Option<Self>, Diagnostic> {
        let Some(bytes) = super::read_if_exists(&path())? else { return Ok(None) };
        // The parser's message could quote a remote backend's credentials.
        let file: File<Self> = serde_json::from_slice(&bytes).map_err(|_| {
            let detail = format!("{:?} is damaged. Run \"terrane init -reconfigure\".", path());
            Diagnostic::error("Unreadable backend record", detail)
        })?;
        Ok(file.backend.filter(|record| !record.kind.is_empty()))
    }

    pub fn settings(record: &Option<Self>) -> Settings {
        record.as_ref().and_then(|record| record.config.clone()).unwrap_or_default()
    }

    /// Fails unless the root module's backend is the recorded one.
    pub fn check(
        record: &Option<Self>,
        context: &Context,
        root: &Module,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let reason = match (Settings::declared(context, root, diags)?, record) {
            (None, None) => return Ok(()),
            (Some(declared), Some(record)) if record.stands_for(&declared) => return Ok(()),
            (Some(_), None) => "This folder has not been initialized for its backend block",
            (None, Some(_)) => {
                "The backend block has been removed since this folder was initialized"
            }
            (Some(_), Some(_)) => "The backend block has changed since this folder was initialized",
        };
        let detail = format!("{reason}. Run \"terrane init\".");
        let span = root.backend.as_ref().map(|backend| backend.span);
        Err(diags.fail(Diagnostic::error("Backend initialization required", detail).at(span)))
    }

    fn stands_for(&self, declared: &Settings) -> bool {
        self.kind == LOCAL
            && (self.hash == declared.hash() || self.config.as_ref() == Some(declared))
    }
}

/// Records the root module's backend, as `init` does, and returns its settings.
pub fn configure(
    context: &Context,
    root: &Module,
    diags: &mut Diagnostics,
) -> Result<Settings, Reported> {
    let declared = Settings::declared(context, root, diags)?;
    let overridden = context.args.has(Flag::BackendConfig);
    let reconfigure = context.args.is_on(Flag::Reconfigure);
    let old = if reconfigure { None } else { Record::read().or_report(diags)? };
    let new = match declared {
        Some(declared)
            if !overridden && old.as_ref().is_some_and(|old| old.stands_for(&declared)) =>
        {
            return Ok(Record::settings(&old));
        }
        Some(declared) => {
            let hash = declared.hash();
            Some(Record {
                kind: LOCAL.into(),
                config: Some(declared.with_flags(context, diags)?),
                hash,
            })
        }
        None if overridden => {
            let detail = "-backend-config has no effect without a backend block. Add `backend \"local\" {}` to use it.";
            diags.push(Diagnostic::warning("Missing backend configuration", detail));
            None
        }
        None => None,
    };
    let settings = Record::settings(&new);
    if !reconfigure {
        refuse_to_leave_a_state(context, &old, &settings, diags)?;
    }
    if new.is_some() || path().exists() {
        let terraform_version = context.dialect().version().to_owned();
        let text =
            serde_json::to_string_pretty(&File { version: 3, terraform_version, backend: new });
        super::write_data_file(&path(), &text.expect("a record is plain data")).or_report(diags)?;
    }
    Ok(settings)
}

fn refuse_to_leave_a_state(
    context: &Context,
    old: &Option<Record>,
    new: &Settings,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    if let Some(old) = old.as_ref().filter(|old| old.kind != LOCAL) {
        return Err(
            diags.fail(unsupported(&format!("moving a state from the {:?} backend", old.kind)))
        );
    }
    let (from, to) = (Record::settings(old).layout(), new.layout());
    if from == to {
        return Ok(());
    }
    if old.is_none() {
        let stored = super::store(context, Local::new(&from.path)).read(diags)?;
        let leaves_default = from.path != to.path && stored.is_some_and(|it| !it.state.is_empty());
        let leaves_others = from.workspace_dir != to.workspace_dir && from.workspace_dir.exists();
        if !leaves_default && !leaves_others {
            return Ok(());
        }
    }
    let detail = format!(
        "States were kept in {:?} and {:?}, and would now be looked for in {:?} and {:?}. Move \
         the ones that you want to keep, then run \"terrane init -reconfigure\".",
        from.path, from.workspace_dir, to.path, to.workspace_dir
    );
    Err(diags.fail(Diagnostic::error("Backend configuration changed", detail)))
}
