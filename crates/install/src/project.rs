//! The providers that a project has installed, and the check that every command makes of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use terrane_addr::{Constraints, ProviderAddr, Version};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_syntax::Dialect;

use crate::files::names_in;
use crate::hash::Hashes;
use crate::providers::Build;
use crate::{CliConfig, LockFile, Verified, platform};

/// What the configuration needs, and with no constraints what only the state needs. The built-in
/// provider may be among them.
pub type Requirements = BTreeMap<ProviderAddr, Constraints>;

#[derive(Clone, Debug)]
pub struct Project {
    pub dialect: Dialect,
    pub cli: CliConfig,
    /// `.terraform`, or `TF_DATA_DIR`.
    pub data_dir: PathBuf,
    /// Usually [`LockFile::NAME`].
    pub lock_path: PathBuf,
    /// The user's cache folder, which holds the store and remembers hashes.
    pub cache_dir: Option<PathBuf>,
}

/// A provider that is ready to start. A development override has no version, and is not verified.
#[derive(Clone, Debug)]
pub struct Package {
    pub executable: PathBuf,
    pub version: Option<Version>,
    pub verified: Option<Verified>,
}

impl Project {
    /// Finds each required plugin, and checks that it is the one that the lock file names.
    pub fn packages(
        &self,
        required: &Requirements,
        lock: &LockFile,
        diags: &mut Diagnostics,
    ) -> Result<BTreeMap<ProviderAddr, Package>, Reported> {
        let mut packages = BTreeMap::new();
        let mut faults = BTreeMap::<_, String>::new();
        let plugins = required
            .iter()
            .filter(|(addr, _)| !addr.is_builtin() && !self.cli.needs_no_program(addr));
        for (addr, result) in
            in_parallel(plugins, |(addr, allowed)| (addr, self.package(addr, allowed, lock)))
        {
            match result {
                Ok(package) => drop(packages.insert(addr.clone(), package)),
                Err((fault, why)) => {
                    *faults.entry(fault).or_default() += &format!("\n  - {addr}: {why}")
                }
            }
        }
        diags.extend(faults.iter().map(|(fault, list)| fault.explain(list)));
        if faults.is_empty() { Ok(packages) } else { Err(Reported) }
    }

    fn package(
        &self,
        addr: &ProviderAddr,
        allowed: &Constraints,
        lock: &LockFile,
    ) -> Result<Package, (Fault, String)> {
        if let Some(folder) = self.cli.dev_overrides.get(addr) {
            let executable = executable(folder, addr).map_err(|why| (Fault::Override, why))?;
            return Ok(Package { executable, version: None, verified: None });
        }
        let locked =
            lock.providers.get(addr).ok_or((Fault::Unlocked, "no version is selected".into()))?;
        let version = &locked.version;
        if !still_allows(allowed, version) {
            return Err((
                Fault::Outdated,
                format!("{version} is locked, but \"{allowed}\" is required"),
            ));
        }
        let build = Build { addr: addr.clone(), version: version.clone(), platform: platform() };
        let folder = self.installed_dir(&build);
        if !folder.is_dir() {
            return Err((
                Fault::Missing,
                format!("{version} is not in {}", self.data_dir.display()),
            ));
        }
        let verified = Verified::read(folder.clone(), self.hashes())
            .map_err(|error| (Fault::Missing, format!("cannot be read: {error}")))?;
        if !locked.accepts(&verified.hash) {
            return Err((
                Fault::Missing,
                format!("the installed {version} matches no hash in the lock file"),
            ));
        }
        let executable = executable(&folder, addr).map_err(|why| (Fault::Missing, why))?;
        Ok(Package { executable, version: Some(version.clone()), verified: Some(verified) })
    }

    pub(crate) fn installed_dir(&self, build: &Build) -> PathBuf {
        build.folder_in(&self.data_dir.join("providers"))
    }

    pub(crate) fn hashes(&self) -> Hashes {
        Hashes::new(self.cache_dir.as_deref())
    }
}

/// A provider that only the state needs has no constraints, and keeps even a prerelease.
pub(crate) fn still_allows(allowed: &Constraints, locked: &Version) -> bool {
    allowed.is_empty() || allowed.allows(locked)
}

/// A project has a handful of providers, and hashing one can take a second.
fn in_parallel<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results
            .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

pub(crate) fn is_program(name: &str, addr: &ProviderAddr) -> bool {
    let rest = name.strip_prefix("terraform-provider-").and_then(|it| it.strip_prefix(&*addr.name));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.']) && !rest.contains('/'))
}

pub(crate) fn executable(folder: &Path, addr: &ProviderAddr) -> Result<PathBuf, String> {
    let programs = names_in(folder).into_iter().filter(|name| is_program(name, addr));
    programs.map(|name| folder.join(name)).find(|path| path.is_file()).ok_or_else(|| {
        format!("{} has no program named terraform-provider-{}", folder.display(), addr.name)
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Unlocked,
    Outdated,
    Missing,
    Override,
}

impl Fault {
    fn explain(self, list: &str) -> Diagnostic {
        let (summary, advice) = match self {
            Self::Unlocked => (
                "Inconsistent dependency lock file",
                "Run \"terrane init\" to choose and install them.",
            ),
            Self::Outdated => (
                "Inconsistent dependency lock file",
                "Run \"terrane init -upgrade\" to choose again.",
            ),
            Self::Missing => {
                ("Required plugins are not installed", "Run \"terrane init\" to install them.")
            }
            Self::Override => {
                ("Invalid development override", "Build them, or remove them from dev_overrides.")
            }
        };
        Diagnostic::error(summary, format!("These providers cannot be used:{list}\n\n{advice}"))
    }
}
