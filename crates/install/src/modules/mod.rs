//! Installing the modules that a configuration calls.

mod bucket;
mod fetch;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod lock;
mod locker;
mod login;
mod manifest;
mod registry;
mod source;
mod template;
mod vcs;
mod web;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use terrane_addr::ModulePath;
use terrane_config::{ModuleCall, ModuleLocator, clean_path};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Span};

use self::fetch::{Fetcher, Installed, Wish};
pub use self::lock::ModuleLock;
use self::lock::Pin;
use self::locker::Locker;
pub use self::locker::ModuleOptions;
pub use self::manifest::Modules;
use self::manifest::{Record, key, local_source};
use self::source::{Origin, Source};
use crate::{Event, Installer, LockChange};

/// The summary of the error that holds the place of a module which is still to be fetched.
const PENDING: &str = "Module is being installed";

pub struct ModuleInstaller<'a> {
    fetcher: Fetcher<'a>,
    modules: RefCell<Modules>,
    /// As they were before this run, which forgets what a module calls when it fetches that again.
    earlier: Modules,
    locker: Option<Locker>,
    /// The keys that this run has recorded, and which an upgrade therefore leaves alone.
    fresh: RefCell<BTreeSet<String>>,
    pending: RefCell<Vec<Job>>,
    has_begun: Cell<bool>,
}

struct Job {
    key: String,
    source: Source,
    wish: Wish,
    span: Span,
}

impl<'a> ModuleInstaller<'a> {
    pub fn new(installer: &'a Installer<'a>, options: ModuleOptions) -> Result<Self, Diagnostic> {
        let locker =
            Locker::open(installer.project.lock_path.with_file_name(ModuleLock::NAME), options)?;
        let earlier = Modules::read(&installer.project.data_dir).repaired();
        let modules = earlier.clone().into();
        let (fresh, pending, has_begun) = Default::default();
        let fetcher = Fetcher::new(installer, options.upgrade);
        Ok(Self { fetcher, modules, earlier, locker, fresh, pending, has_begun })
    }

    /// For after a [`Self::load`] that has succeeded.
    pub fn save_lock(self) -> Result<LockChange, Diagnostic> {
        self.locker.map_or(Ok(LockChange::None), |locker| locker.save())
    }

    /// Runs `load` until it meets no module that is missing. Between its runs, all the modules
    /// that it met are fetched at once, so there is one run for each level of remote calls.
    pub async fn load<T>(
        &self,
        load: impl Fn(&dyn ModuleLocator, &mut Diagnostics) -> Result<T, Reported>,
        diags: &mut Diagnostics,
    ) -> Result<T, Reported> {
        let mut has_withdrawn = false;
        let loaded = loop {
            let mut found = Diagnostics::default();
            let loaded = load(self, &mut found);
            let found =
                Diagnostics::from_iter(found.into_iter().filter(|it| it.summary != PENDING));
            let jobs = self.pending.take();
            if jobs.is_empty() || found.has_errors() {
                diags.extend(found);
                break loaded;
            }
            // A run that is killed must not leave a new package under the record of the old one.
            if let Some(rest) = self.modules.borrow().without(jobs.iter().map(|job| &*job.key)) {
                rest.write().map_err(|error| diags.fail(error))?;
                has_withdrawn = true;
            }
            let results = join_all(jobs.iter().map(|job| self.install(job))).await;
            if let Err(reported) = crate::error::all_or_report(results, diags) {
                break Err(reported);
            }
        };
        // What was installed before a failure stays installed.
        if has_withdrawn || !self.fresh.borrow().is_empty() {
            self.modules.borrow().write().map_err(|error| diags.fail(error))?;
        }
        loaded
    }

    async fn install(&self, job: &Job) -> Result<(), Diagnostic> {
        let Job { key, source, wish, span } = job;
        let home = self.modules.borrow().folder.join(key);
        let installed = self.fetcher.install(key, source, wish, &home).await;
        let installed = installed.map_err(|error| {
            let attempt = format_args!("Cannot install the module {key:?} from {}", source.shown());
            error.explain("Failed to download module", attempt).at(*span)
        })?;
        if let (Some(locker), Some(hash)) = (&self.locker, installed.hash.clone()) {
            let (version, commit) = (installed.version.clone(), installed.commit.clone());
            let chosen = Pin { source: source.shown(), version, commit, hash };
            locker.meet(key, wish.pin.clone().unwrap_or(chosen));
        }
        self.record(key.clone(), source.to_string(), installed);
        Ok(())
    }

    fn record(&self, key: String, source: String, installed: Installed) {
        let Installed { dir, version, hash, .. } = installed;
        let dir = clean_path(&dir);
        self.fetcher.installer.observer.observe(Event::ModuleInstalled { key: &key, dir: &dir });
        self.fresh.borrow_mut().insert(key.clone());
        self.modules.borrow_mut().replace(Record { key, source, version, dir, hash });
    }

    /// Whether a record from an earlier run is to be set aside.
    fn is_stale(&self, key: &str) -> bool {
        if !self.has_begun.replace(true) {
            self.fetcher.installer.observer.observe(Event::ModulesBegin);
        }
        self.fetcher.upgrade && !self.fresh.borrow().contains(key)
    }
}

impl ModuleLocator for ModuleInstaller<'_> {
    fn locate(
        &self,
        path: &ModulePath,
        call: &ModuleCall,
        _: &Path,
        diags: &mut Diagnostics,
    ) -> Result<PathBuf, Reported> {
        let source = parse_source(call, diags)?.with_host(self.fetcher.installer.project.dialect);
        let key = key(path);
        let (is_stale, modules) = (self.is_stale(&key), self.modules.borrow());
        let mut wish =
            Wish { allowed: call.version.clone().unwrap_or_default(), ..Wish::default() };
        let locker =
            self.locker.as_ref().filter(|it| !it.has_met(&key) && source.folder().is_none());
        if let Some(locker) = locker {
            wish.pin = locker.pin(&key, call, &source).map_err(|error| diags.fail(error))?;
            wish.is_hashed = true;
            // Only a fresh copy shows its commit and its untouched files, but locking is no upgrade.
            let installed = self.earlier.find(path, call, &source).ok().filter(|_| !is_stale);
            wish.version = installed.and_then(|record| record.version.clone());
        }
        match (modules.find(path, call, &source), locker.map(|locker| (locker, &wish.pin))) {
            (Ok(record), None) if !is_stale => return Ok(record.dir.clone().into()),
            (Ok(record), Some((locker, Some(pin)))) if modules.has_content(record, pin) => {
                locker.meet(&key, pin.clone());
                return Ok(record.dir.clone().into());
            }
            (Err(error), _) if self.fresh.borrow().contains(&key) => return Err(diags.fail(error)),
            _ => {}
        }
        let mut callers = key.match_indices('.').filter_map(|(end, _)| modules.get(&key[..end]));
        if call.source_expr.is_literal() && callers.any(|it| it.serves(call, &source).is_ok()) {
            let detail = format!(
                "{path} has the source of a module that calls it, so the calls would never end."
            );
            return Err(diags.error(call.source_expr.span(), "Module calls itself", detail));
        }
        self.pending.borrow_mut().push(Job { key, source, wish, span: call.span });
        Err(diags.error(call.span, PENDING, ""))
    }

    fn confirm(
        &self,
        path: &ModulePath,
        call: &ModuleCall,
        parent_dir: &Path,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let (key, source) = (key(path), local_source(&call.source));
        let dir = clean_path(&parent_dir.join(&source));
        let package = self.modules.borrow().package_of(parent_dir);
        if package.is_some_and(|package| !Path::new(&dir).starts_with(package)) {
            let detail = format!(
                "The source of {path} leads out of the package that its caller was installed from. \
                 To install a whole repository but call one folder of it, put // before that \
                 folder in the caller's source."
            );
            let summary = "Local module path escapes module package";
            return Err(diags.error(call.source_expr.span(), summary, detail));
        }
        let is_recorded = |it: &Record| it.source == source && it.dir == dir;
        let is_kept =
            !self.is_stale(&key) && self.modules.borrow().get(&key).is_some_and(is_recorded);
        if !is_kept && Path::new(&dir).is_dir() {
            self.record(key, source, Installed { dir: dir.into(), ..Installed::default() });
        }
        Ok(())
    }
}

fn parse_source(call: &ModuleCall, diags: &mut Diagnostics) -> Result<Source, Reported> {
    let span = call.source_expr.span();
    let source = Source::parse(&call.source).map_err(|error| {
        diags
            .fail(error.explain("Invalid module source address", "Cannot use this source").at(span))
    })?;
    if call.version.is_some() && !matches!(source.origin, Origin::Registry(_)) {
        let detail = "Only modules from a registry have versions. Remove the version argument; in \
                      a Git source, ?ref=TAG chooses one.";
        return Err(diags.error(span, "Invalid registry module source address", detail));
    }
    Ok(source)
}
