//! What every command knows about its run, and how it loads a configuration.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use terrane_backend::LateFaults;
use terrane_config::inputs::{self, Argument};
use terrane_config::suite::Suite;
use terrane_config::{
    Config, DialectSigns, Disk, LoadOptions, Loader, Module, ModuleLocator, Purpose, Snapshot,
    dialect_signs,
};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Sources};
use terrane_encryption::Seals;
use terrane_engine::Inputs;
use terrane_expr::Scope;
use terrane_install::LockFile;
use terrane_state::State;
use terrane_syntax::Dialect;
use terrane_value::{Str, Value};

use crate::args::{Args, Command, Flag};
use crate::dialect::{self, Evidence};
use crate::project_file::ProjectFile;
use crate::providers::native::{self, Native};
use crate::signals::Interrupts;
use crate::ui::terminal;
use crate::ui::view::View;
use crate::{backend, environment};

pub const ROOT: &str = ".";

pub struct Context<'a> {
    pub args: &'a Args,
    pub sources: &'a Sources,
    pub view: View,
    /// The working folder from before `-chdir`.
    pub start_dir: String,
    pub workspace: String,
    pub evidence: Evidence,
    /// What the working folder's files show before they are loaded.
    pub file_signs: DialectSigns,
    pub interrupts: Interrupts,
    pub late_faults: LateFaults,
    pub seals: OnceCell<Arc<Seals>>,
    /// A damaged lock file stops only the commands that need it.
    lock_file: Result<LockFile, Diagnostics>,
    project_file: OnceCell<Result<ProjectFile, Reported>>,
    /// A saved plan sets these, so that it is shown and applied by the providers that made it.
    pub natives: OnceCell<Result<Vec<Native>, Reported>>,
    inputs: OnceCell<Inputs>,
}

impl<'a> Context<'a> {
    pub fn new(
        args: &'a Args,
        program: &Path,
        start_dir: PathBuf,
        sources: &'a Sources,
    ) -> Result<Self, Diagnostic> {
        let mut faults = Diagnostics::default();
        let lock_file =
            LockFile::read(Path::new(LockFile::NAME), sources, &mut faults).map_err(|_| faults);
        let locked = lock_file.iter().flat_map(|file| file.providers.keys().cloned());
        let file_signs = dialect_signs(&Disk, Path::new(ROOT));
        let evidence = Evidence::gather(program, locked, file_signs)?;
        let workspace = backend::selected_workspace()?;
        let dialect =
            evidence.dialect(|| dialect::of_state_file(&backend::local_path(args, &workspace)?));
        log::info!("dialect {}, workspace {workspace:?}", dialect.name());
        Ok(Self {
            args,
            sources,
            view: View::new(args, dialect, sources),
            start_dir: start_dir.to_string_lossy().into_owned(),
            workspace,
            evidence,
            file_signs,
            interrupts: Interrupts::default(),
            late_faults: LateFaults::default(),
            lock_file,
            seals: OnceCell::new(),
            project_file: OnceCell::new(),
            natives: OnceCell::new(),
            inputs: OnceCell::new(),
        })
    }

    pub fn dialect(&self) -> Dialect {
        self.view.style.dialect
    }

    /// For when the working folder has got its files since the run began.
    pub fn heed_new_files(&mut self) {
        self.file_signs = dialect_signs(&Disk, Path::new(ROOT));
        if let Evidence::Signs(signs) = &mut self.evidence {
            signs.extend(self.file_signs.dialect());
        }
        self.view.style.dialect = self.evidence.dialect(|| Some(self.dialect()));
    }

    /// For a state that could not be found as the run began. Says whether it changes the dialect.
    pub fn heed_state(&mut self, state: &State) -> bool {
        let before = self.dialect();
        self.view.style.dialect =
            self.evidence.dialect(|| dialect::of_state(state).or(Some(before)));
        self.dialect() != before
    }

    /// The folder of the root module. The state and variable files stay in the working folder.
    pub fn root(&self) -> &Path {
        Path::new(self.args.text(Flag::ConfigDir).unwrap_or(ROOT))
    }

    pub fn lock_file(&self, diags: &mut Diagnostics) -> Result<&LockFile, Reported> {
        self.lock_file.as_ref().map_err(|faults| {
            diags.extend(faults.iter().cloned());
            Reported
        })
    }

    /// It is read, and its faults are reported, once.
    pub fn project_file(&self, diags: &mut Diagnostics) -> Result<&ProjectFile, Reported> {
        let read = self.project_file.get_or_init(|| ProjectFile::read(self.sources, diags));
        read.as_ref().map_err(|&reported| reported)
    }

    /// The providers that run in this process, in name order.
    pub fn natives(&self, diags: &mut Diagnostics) -> Result<&[Native], Reported> {
        self.natives.get_or_init(|| native::chosen(self, diags)).as_deref().map_err(|&it| it)
    }

    pub fn allows_input(&self) -> bool {
        self.args.is_on(Flag::Input) && environment::allows_input() && !self.view.is_json()
    }

    /// The variables that the user set. They are read, and their faults reported, once.
    pub fn inputs(&self, root: &Module, diags: &mut Diagnostics) -> &Inputs {
        self.inputs
            .get_or_init(|| inputs::collect(root, &self.variable_arguments(), self.sources, diags))
    }

    pub fn variable_arguments(&self) -> Vec<Argument> {
        let arguments = self.args.all_texts().filter_map(|(flag, text)| match flag {
            Flag::Var => Some(Argument::Var(text.to_owned())),
            Flag::VarFile => Some(Argument::File(text.into())),
            _ => None,
        });
        arguments.collect()
    }

    pub fn load_config(&self, diags: &mut Diagnostics) -> Result<Config, Reported> {
        self.load_config_with(&environment::modules(), Purpose::Evaluate, diags)
    }

    /// For commands that describe a configuration, where none is a sign of the wrong folder.
    pub fn load_nonempty_config(&self, diags: &mut Diagnostics) -> Result<Config, Reported> {
        let config = self.load_config(diags)?;
        if config.is_empty() {
            let detail = format!("The folder {:?} has no .tf files.", self.root());
            return Err(diags.fail(Diagnostic::error("No configuration files", detail)));
        }
        Ok(config)
    }

    /// The module in any folder, without those that it calls.
    pub fn load_alone(&self, dir: &Path, diags: &mut Diagnostics) -> Result<Config, Reported> {
        let config = self.loader(&Snapshot::default()).load_alone(dir, diags);
        diags.check().map(|()| config)
    }

    pub fn load_config_with(
        &self,
        modules: &dyn ModuleLocator,
        purpose: Purpose,
        diags: &mut Diagnostics,
    ) -> Result<Config, Reported> {
        let values = |root: &Module, diags: &mut Diagnostics| self.early_values(root, diags);
        let queries = self.args.command == Command::Query || self.args.is_on(Flag::Query);
        let options = LoadOptions { purpose, queries, workspace: &self.workspace, values: &values };
        let config = self.loader(modules).load_with(self.root(), options, diags);
        log::debug!("loaded {} module(s) from {:?}", config.iter().len(), self.root());
        diags.check().map(|()| config)
    }

    /// The test files, with the modules of their runs. There are none with `-no-tests`.
    pub fn load_suite(
        &self,
        config: &Config,
        modules: &dyn ModuleLocator,
        purpose: Purpose,
        diags: &mut Diagnostics,
    ) -> Result<Suite, Reported> {
        if self.args.is_on(Flag::NoTests) || self.root() != Path::new(ROOT) {
            return Ok(Suite::default());
        }
        let folder = Suite::folder(self.args.text(Flag::TestDirectory)).or_report(diags)?;
        let values = |_: &Module, diags: &mut Diagnostics| self.early_values(config.root(), diags);
        let options =
            LoadOptions { purpose, queries: false, workspace: &self.workspace, values: &values };
        let suite = self.loader(modules).load_suite(config, &folder, options, diags);
        diags.check().map(|()| suite)
    }

    /// Loads copies of a configuration's files. Its warnings are known already.
    pub fn reload(&self, files: &Snapshot, diags: &mut Diagnostics) -> Result<Config, Reported> {
        let values = |root: &Module, diags: &mut Diagnostics| self.early_values(root, diags);
        let options =
            LoadOptions { workspace: &self.workspace, values: &values, ..LoadOptions::default() };
        let mut found = Diagnostics::default();
        let config =
            Loader { files, ..self.loader(files) }.load_with(self.root(), options, &mut found);
        diags.extend(found.into_iter().filter(Diagnostic::is_error));
        diags.check().map(|()| config)
    }

    /// The root module alone, which is enough to find the state.
    pub fn load_root(&self, diags: &mut Diagnostics) -> Result<Arc<Module>, Reported> {
        let root = self.loader(&Snapshot::default()).load_root(self.root(), diags);
        diags.check().map(|()| root)
    }

    /// Evaluates with only the root module's variables and locals, as a backend block needs.
    pub fn with_early_scope<T>(&self, root: &Module, evaluate: impl FnOnce(&dyn Scope) -> T) -> T {
        let values = |root: &Module, diags: &mut Diagnostics| self.early_values(root, diags);
        let options =
            LoadOptions { workspace: &self.workspace, values: &values, ..LoadOptions::default() };
        self.loader(&Snapshot::default()).with_early_scope((self.root(), root), options, evaluate)
    }

    fn early_values(&self, root: &Module, diags: &mut Diagnostics) -> BTreeMap<Str, Value> {
        let inputs = self.inputs(root, diags).iter();
        inputs.map(|(name, input)| (name.clone(), input.value.clone())).collect()
    }

    pub fn loader<'b>(&'b self, modules: &'b dyn ModuleLocator) -> Loader<'b> {
        Loader { sources: self.sources, dialect: self.dialect(), files: &Disk, modules }
    }

    /// Prepares for work that takes time and must not be cut short: output shows promptly, and
    /// signals go to [`Self::interrupts`].
    pub fn begin_operation(&self, diags: &mut Diagnostics) -> Result<(), Reported> {
        let say = self.view.announcer();
        terminal::keep_flushing();
        let announce = move || {
            say("\nInterrupt received. Stopping gracefully; a second interrupt stops at once.");
        };
        self.interrupts.watch(announce).map_err(|error| {
            diags.fail(Diagnostic::error("Cannot handle signals", format!("{error}.")))
        })
    }

    /// Runs the engine's work with reminders of slow tasks. `None` if a second interrupt ended it.
    pub async fn supervise<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let _phase = self.view.watch.begin_phase(self.view.style);
        let remind = async {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                self.view.tick();
            }
        };
        tokio::select! {
            biased;
            result = work => Some(result),
            () = self.interrupts.abort.cancelled() => None,
            () = remind => None,
        }
    }
}

/// Turns an error that is one diagnostic into a reported one.
pub trait OrReport<T> {
    fn or_report(self, diags: &mut Diagnostics) -> Result<T, Reported>;
}

impl<T, E: Into<Diagnostic>> OrReport<T> for Result<T, E> {
    fn or_report(self, diags: &mut Diagnostics) -> Result<T, Reported> {
        self.map_err(|error| diags.fail(error.into()))
    }
}
