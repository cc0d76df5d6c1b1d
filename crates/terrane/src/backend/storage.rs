//! A backend that is ready for use, and the stores of its workspaces.

use std::path::PathBuf;
use std::sync::Arc;

use terrane_backend::workspace::{Layout, Workspaces};
use terrane_backend::{Backend, Backup, Local, Seal, Store};
use terrane_config::Module;
use terrane_diag::{Diagnostic, Diagnostics, Reported, Sources};
use terrane_install::CliConfig;
use terrane_remote::hosted::Hosted;
use terrane_remote::{Arguments, Fault, Folders, Intent, Remote, Surroundings, block_on};

use super::settings::Written;
use super::{Record, Settings, kinds};
use crate::args::{Command, Flag, help};
use crate::context::{Context, OrReport};
use crate::encryption;
use crate::environment;

pub struct Storage {
    pub settings: Settings,
    pub workspaces: Arc<dyn Workspaces>,
    /// Only the local backend has one.
    pub layout: Option<Layout>,
    /// Only the `remote` backend and the `cloud` block have one.
    pub hosted: Option<Hosted>,
    pub seal: Option<Arc<dyn Seal>>,
}

pub fn surroundings(context: &Context) -> Surroundings {
    use Command::*;
    let (dialect, start_dir) = (context.dialect(), PathBuf::from(&context.start_dir));
    let mut surroundings = Surroundings::new(dialect, environment::text);
    surroundings.intent = match context.args.command {
        Output => Intent::ReadOutputs,
        _ if context.args.is_on(Flag::IgnoreRemoteVersion) => Intent::Other,
        Import | Init | StateMove | StatePush | StateRemove | StateReplaceProvider | Taint
        | Untaint => Intent::EditState,
        _ => Intent::Other,
    };
    surroundings.hosts = Arc::new(move || {
        let (sources, mut diags) = (Sources::default(), Diagnostics::default());
        let config = CliConfig::load(dialect, &environment::text, &start_dir, &sources, &mut diags);
        config.map(|config| config.hosts).map_err(|Reported| {
            let fault = diags.iter().find(|it| it.is_error()).map(|it| it.detail.as_str());
            Fault::Refused(format!(
                "The CLI configuration is invalid. {}",
                fault.unwrap_or_default()
            ))
        })
    });
    surroundings
}

impl Storage {
    /// The backend that `init` recorded.
    pub fn current(context: &Context, diags: &mut Diagnostics) -> Result<Self, Reported> {
        Self::of(context, &*context.load_root(diags)?, diags)
    }

    /// The backend that `init` recorded, which must be the one that the root module has.
    pub fn of(context: &Context, root: &Module, diags: &mut Diagnostics) -> Result<Self, Reported> {
        let record = Record::read().or_report(diags)?;
        Record::check(&record, context, root, diags)?;
        Self::open(context, root, &Record::settings(&record), diags)
    }

    /// The root module says only how states are encrypted.
    pub fn open(
        context: &Context,
        root: &Module,
        settings: &Settings,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let seal = encryption::seals(context, root, diags)?.state();
        Ok(Self { seal, ..Self::unsealed(context, settings, diags)? })
    }

    pub fn unsealed(
        context: &Context,
        settings: &Settings,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let written = settings.written(context.dialect()).or_report(diags)?;
        Self::connect(&written, &surroundings(context), diags)
    }

    pub(super) fn connect(
        written: &Written,
        surroundings: &Surroundings,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let arguments = written.resolve(surroundings, diags)?;
        let settings = written.settings();
        let Some(kind) = kinds::remote(&written.kind).or_report(diags)? else {
            let layout = layout(&arguments);
            let workspaces = Arc::new(layout.clone());
            return Ok(Self {
                settings,
                workspaces,
                layout: Some(layout),
                hosted: None,
                seal: None,
            });
        };
        let service = block_on((kind.connect)(&arguments)).map_err(|fault| {
            let detail = format!("{}.", fault.to_string().trim_end_matches('.'));
            diags.fail(Diagnostic::error(format!("Cannot use the {} backend", kind.name), detail))
        })?;
        let hosted = service.hosted().cloned();
        let folders = Folders { project: PathBuf::new(), data: environment::data_dir() };
        let workspaces = Arc::new(Remote { kind: kind.name, service: service.into(), folders });
        Ok(Self { settings, workspaces, layout: None, hosted, seal: None })
    }

    /// A workspace's state, whatever the flags say.
    pub fn store(&self, context: &Context, workspace: &str) -> Result<Store, Diagnostic> {
        Ok(self.store_on(context, self.workspaces.backend(workspace)?))
    }

    pub fn store_on(&self, context: &Context, backend: Arc<dyn Backend>) -> Store {
        let mut store = Store::of(backend, context.dialect());
        store.save_interval = environment::save_interval().unwrap_or(store.save_interval);
        (store.seal, store.late_faults) = (self.seal.clone(), context.late_faults.clone());
        store
    }

    /// The selected workspace's state, or the files that the flags put in its place.
    pub fn selected(&self, context: &Context, diags: &mut Diagnostics) -> Result<Store, Reported> {
        if let Some(files) = self.files(context).or_report(diags)? {
            return Ok(self.store_on(context, Arc::new(files)));
        }
        let destroys =
            context.args.command == Command::Destroy || context.args.is_on(Flag::Destroy);
        if destroys && context.args.path(Flag::State).is_some() {
            let detail = format!(
                "This would destroy what the {} backend tracks, not what that file does. Use a copy \
                 of the module without its backend.",
                self.settings.kind
            );
            return Err(diags.fail(Diagnostic::error("-state is only for local states", detail)));
        }
        let flags = [Flag::State, Flag::StateOut, Flag::Backup];
        for flag in flags.into_iter().filter(|&flag| context.args.path(flag).is_some()) {
            let (flag, kind) = (help::spelling(flag), &self.settings.kind);
            let detail =
                format!("{flag} is for local states, and this one is in the {kind} backend.");
            diags.push(Diagnostic::warning("Option has no effect", detail));
        }
        self.store(context, &context.workspace).or_report(diags)
    }

    /// The local backend's files, as the flags choose them.
    pub fn files(&self, context: &Context) -> Result<Option<Local>, Diagnostic> {
        let Some(layout) = &self.layout else { return Ok(None) };
        let path = layout.state_path(&context.workspace)?;
        Ok(Some(Local {
            path: context.args.path(Flag::State).unwrap_or(path),
            out: context.args.path(Flag::StateOut),
            backup: context.args.text(Flag::Backup).map(Backup::from_flag).unwrap_or_default(),
        }))
    }
}

pub(super) fn layout(arguments: &Arguments) -> Layout {
    let default = Layout::default();
    Layout {
        path: arguments.text("path").map_or(default.path, Into::into),
        workspace_dir: arguments.text("workspace_dir").map_or(default.workspace_dir, Into::into),
    }
}
