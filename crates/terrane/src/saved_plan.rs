//! A plan in a file, with everything that must still hold when it is applied.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use terrane_addr::Pattern;
use terrane_config::{Config, LoadOptions, Loader, Purpose};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_encryption::{Sealed, Seals};
use terrane_install::LockFile;
use terrane_plan::{Plan, file};
use terrane_state::Snapshot;

use crate::backend::Settings;
use crate::context::{Context, OrReport, ROOT};
use crate::dialect::{self, Evidence};
use crate::providers::native::Native;
use crate::{encryption, io_error};

/// The peers save their plans as zip files.
pub const PEER_SIGNATURE: &[u8] = b"PK";

/// What a plan was made from.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    dialect: String,
    pub workspace: String,
    pub backend: Settings,
    state: Option<Revision>,
    /// What `-allow-destroy` named. It was reviewed with the plan, and so holds for the apply.
    pub allow_destroy: Vec<Pattern>,
    locks: Locks,
    natives: Vec<String>,
    files: BTreeMap<String, Vec<u8>>,
    module_dirs: BTreeMap<String, String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Revision {
    lineage: String,
    serial: u64,
}

/// The version and hashes of each provider.
type Locks = BTreeMap<String, (String, BTreeSet<String>)>;

pub struct SavedPlan {
    pub plan: Plan,
    pub origin: Origin,
}

impl Revision {
    pub fn of(snapshot: &Snapshot) -> Self {
        Self { lineage: snapshot.lineage.clone(), serial: snapshot.serial }
    }
}

impl Origin {
    pub fn new(
        context: &Context,
        config: &Config,
        backend: Settings,
        state: Option<Revision>,
        allow_destroy: Vec<Pattern>,
        lock_file: &LockFile,
    ) -> Self {
        let terrane_config::Snapshot { files, module_dirs } = config.snapshot();
        let (dialect, workspace) = (context.dialect().name().to_owned(), context.workspace.clone());
        let natives = context.natives.get().into_iter().flatten().flatten();
        let natives = natives.map(|it| it.name.to_owned()).collect();
        Self {
            dialect,
            workspace,
            backend,
            state,
            allow_destroy,
            locks: locks(lock_file),
            natives,
            files,
            module_dirs,
        }
    }

    /// The file is private, because it holds variables and the state, secrets included.
    pub fn save_with(&self, plan: &Plan, path: &Path, seals: &Seals) -> Result<(), Diagnostic> {
        let unsaved = |detail| Diagnostic::error("Cannot save the plan", detail);
        let mut bytes = file::encode(plan, self).map_err(|error| unsaved(format!("{error}.")))?;
        if let Some(seal) = seals.plan() {
            bytes = seal.seal(&bytes).map_err(|error| unsaved(error.to_string()))?;
        }
        terrane_backend::write_private(path, &bytes)
            .map(drop)
            .map_err(|error| io_error("write", path, error))
    }
}

fn locks(file: &LockFile) -> Locks {
    let entries = file.providers.iter();
    entries
        .map(|(addr, it)| (addr.to_string(), (it.version.to_string(), it.hashes.clone())))
        .collect()
}

impl SavedPlan {
    /// Decrypts a plan as the working folder says, decodes it, and makes its dialect the run's.
    pub fn open(
        context: &mut Context,
        path: &Path,
        bytes: &[u8],
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let opened = match encryption::seals_here(context, diags)?.plan() {
            Some(seal) => seal.open(bytes).map(|it| it.plain.into()).map_err(|it| it.to_string()),
            None if Sealed::of(bytes).is_some() => {
                Err("It is encrypted, and there are no encryption settings for plans.".to_owned())
            }
            None => Ok(Cow::Borrowed(bytes)),
        };
        let plain = opened.map_err(|reason| {
            let detail = format!("{path:?} cannot be used. {reason}");
            diags.fail(Diagnostic::error("Unreadable plan file", detail))
        })?;
        Self::decode(context, path, &plain).or_report(diags)
    }

    fn decode(context: &mut Context, path: &Path, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let (plan, origin): (_, Origin) = file::decode(bytes).map_err(|error| {
            let from_peer = if bytes.starts_with(PEER_SIGNATURE) { " Each tool reads only its own plans." } else { "" };
            let detail = format!("{path:?} cannot be used: {error}.{from_peer} Make a new one with \"terrane plan -out\".");
            Diagnostic::error("Unreadable plan file", detail)
        })?;
        context.view.style.dialect = dialect::stated(&origin.dialect)?;
        context.evidence = Evidence::Stated(context.dialect());
        let natives =
            origin.natives.iter().map(|name| Native::named(name)).collect::<Result<_, _>>();
        context.natives =
            Ok(natives.map_err(|it| Diagnostic::error("Unreadable plan file", it))?).into();
        Ok(Self { plan, origin })
    }

    /// The configuration as it was when the plan was made.
    pub fn load_config(
        &mut self,
        context: &Context,
        diags: &mut Diagnostics,
    ) -> Result<Config, Reported> {
        let frozen = terrane_config::Snapshot {
            files: std::mem::take(&mut self.origin.files),
            module_dirs: std::mem::take(&mut self.origin.module_dirs),
        };
        let loader = Loader {
            sources: context.sources,
            dialect: context.dialect(),
            files: &frozen,
            modules: &frozen,
        };
        let options = LoadOptions {
            purpose: Purpose::Evaluate,
            queries: false,
            workspace: &self.origin.workspace,
            values: &|_, _| self.plan.variables.clone(),
        };
        // Its warnings were shown with the plan.
        let mut found = Diagnostics::default();
        let config = loader.load_with(Path::new(ROOT), options, &mut found);
        diags.extend(found.into_iter().filter(Diagnostic::is_error));
        diags.check().map(|()| config)
    }

    /// Fails unless the plan is complete, and the workspace and providers are those it was made with.
    pub fn check_surroundings(
        &self,
        context: &Context,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let (planned, current) = (&self.origin.workspace, &context.workspace);
        let fault = if self.plan.errored {
            Some((
                "Cannot apply incomplete plan",
                "Planning failed, or a guard refused the plan.".to_owned(),
            ))
        } else if planned != current {
            let detail = format!(
                "The plan is for the workspace {planned:?}, but {current:?} is selected. Nothing \
                 was applied. If that is the plan you mean, select its workspace with \"terrane \
                 workspace select\" or TF_WORKSPACE."
            );
            return Err(
                diags.fail(Diagnostic::error("Saved plan is for another workspace", detail))
            );
        } else if self.origin.locks != locks(context.lock_file(diags)?) {
            let detail = "The locked providers are not those that made the plan.".to_owned();
            Some(("Inconsistent dependency lock file", detail))
        } else {
            None
        };
        fault.map_or(Ok(()), |(summary, detail)| Err(refusal(summary, &detail))).or_report(diags)
    }

    /// Fails unless the state is the one that the plan was made from.
    pub fn check_state(&self, current: Option<&Snapshot>) -> Result<(), Diagnostic> {
        match (&self.origin.state, &current.map(Revision::of)) {
            (planned, current) if planned == current => Ok(()),
            (Some(planned), Some(current)) if planned.lineage != current.lineage => Err(refusal(
                "Saved plan does not match the given state",
                "The plan was made from a state of another lineage.",
            )),
            _ => Err(refusal(
                "Saved plan is stale",
                "The state has changed since the plan was made.",
            )),
        }
    }
}

fn refusal(summary: &str, reason: &str) -> Diagnostic {
    Diagnostic::error(summary, format!("{reason} Nothing was applied. Make a new plan."))
}
