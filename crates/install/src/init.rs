//! Choosing and installing providers, and recording the choice.

use std::io;
use std::path::{Path, PathBuf};

use terrane_addr::{Constraints, ProviderAddr, Version};
use terrane_diag::{Diagnostic, Diagnostics, Reported};

use crate::mirror::{Method, Place, Source, available, package_dir, platform};
use crate::project::{executable, in_parallel, still_allows};
use crate::{LockFile, Locked, Project, Requirements, archive, files, hash};

#[derive(Clone, Debug, Default)]
pub struct InitOptions {
    /// `-upgrade`
    pub upgrade: bool,
    /// `-lockfile=readonly`
    pub readonly: bool,
    /// `-plugin-dir`, which replaces every other source.
    pub plugin_dirs: Vec<PathBuf>,
}

/// What became of the lock file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockChange {
    None,
    Created,
    Updated,
}

/// The work on one provider.
struct Job<'a> {
    project: &'a Project,
    addr: &'a ProviderAddr,
    allowed: &'a Constraints,
    locked: Option<&'a Locked>,
    methods: &'a [Method],
    upgrade: bool,
    lines: Vec<String>,
}

impl Project {
    /// Installs what is required and writes the lock file. `say` gets each line of progress.
    pub fn install_providers(
        &self,
        required: &Requirements,
        lock: &LockFile,
        options: &InitOptions,
        say: &mut dyn FnMut(&str),
        diags: &mut Diagnostics,
    ) -> Result<LockChange, Reported> {
        let mut next = LockFile::default();
        let mut wanted = Vec::new();
        for (addr, allowed) in required {
            if addr.is_builtin() {
                say(&format!("- {addr} is built in to terrane"));
            } else if self.cli.dev_overrides.contains_key(addr) {
                next.providers
                    .extend(lock.providers.get(addr).map(|locked| (addr.clone(), locked.clone())));
            } else {
                wanted.push((addr, allowed));
            }
        }
        if options.readonly {
            let unchanged = wanted.iter().all(|(addr, _)| lock.providers.contains_key(addr))
                && lock.providers.keys().all(|addr| required.contains_key(addr));
            check_readonly(options, unchanged).map_err(|error| diags.fail(error))?;
        }

        let given: Vec<_> =
            options.plugin_dirs.iter().cloned().map(Place::Folder).map(Method::for_all).collect();
        let methods = if given.is_empty() { &self.cli.methods } else { &given };
        let errors = diags.error_count();
        for (result, job) in in_parallel(wanted, |(addr, allowed)| {
            let (locked, upgrade) = (lock.providers.get(addr), options.upgrade);
            let mut job =
                Job { project: self, addr, allowed, locked, methods, upgrade, lines: Vec::new() };
            (job.run(), job)
        }) {
            job.lines.iter().for_each(|line| say(line));
            match result {
                Ok(locked) => drop(next.providers.insert(job.addr.clone(), locked)),
                Err(error) => diags.push(error),
            }
        }
        if diags.error_count() > errors {
            return Err(Reported);
        }
        self.record(lock, &next, options, diags)
    }

    fn record(
        &self,
        old: &LockFile,
        new: &LockFile,
        options: &InitOptions,
        diags: &mut Diagnostics,
    ) -> Result<LockChange, Reported> {
        if old == new {
            return Ok(LockChange::None);
        }
        if options.readonly {
            diags.push(Diagnostic::warning(
                "Provider lock file not updated",
                "The lock file lacks the hash of an unpacked provider, which other commands need. \
                 Run init without -lockfile=readonly to add it.",
            ));
            return Ok(LockChange::None);
        }
        files::write(&self.lock_path, new.text(self.dialect).as_bytes())
            .map_err(|error| diags.fail(error))?;
        Ok(if old.providers.is_empty() { LockChange::Created } else { LockChange::Updated })
    }
}

fn check_readonly(options: &InitOptions, same_providers: bool) -> Result<(), Diagnostic> {
    if options.upgrade {
        let detail =
            "-upgrade changes the lock file, which -lockfile=readonly forbids. Leave one out.";
        return Err(Diagnostic::error("Conflicting options", detail));
    }
    if !same_providers {
        return Err(Diagnostic::error(
            "Provider dependency changes detected",
            "The providers that are required are not the ones in the lock file. Run init without \
             -lockfile=readonly, and commit the lock file.",
        ));
    }
    Ok(())
}

impl Job<'_> {
    fn run(&mut self) -> Result<Locked, Diagnostic> {
        let name = self.addr.short();
        let offered = available(&self.folders(), self.addr);
        let version = self.choose(offered.keys())?;
        let mut entry =
            Locked { version, constraints: self.allowed.clone(), hashes: Default::default() };
        if let Some(locked) = self.locked.filter(|locked| locked.version == entry.version) {
            entry.hashes.clone_from(&locked.hashes);
        }
        let version = &entry.version;
        let project = self.project;
        let target = project.installed_dir(self.addr, version);
        let cached = project
            .cli
            .plugin_cache_dir
            .as_ref()
            .map(|cache| package_dir(cache, self.addr, version));
        let failed = |error: io::Error| {
            Diagnostic::error(
                "Failed to install provider",
                format!("Cannot install {name} v{version}: {error}."),
            )
        };

        let hash = if let Some(hash) = self.reusable(&target, &entry, false) {
            self.lines.push(format!("- Using previously-installed {name} v{version}"));
            hash
        } else if let Some(cached) = &cached
            && let Some(hash) = self.reusable(cached, &entry, project.cli.trust_plugin_cache)
        {
            self.lines.push(format!("- Using {name} v{version} from the shared cache directory"));
            files::link(cached, &target).map_err(failed)?;
            hash
        } else {
            let source = offered
                .get(version)
                .ok_or_else(|| self.unavailable(&format!("v{version}"), offered.keys()))?;
            self.lines.push(format!("- Installing {name} v{version}..."));
            let home = cached.as_ref().unwrap_or(&target);
            let hash = self.install(source, home, &entry).map_err(failed)?;
            files::link(home, &target).map_err(failed)?;
            self.lines.push(format!("- Installed {name} v{version} (unauthenticated)"));
            hash
        };
        entry.hashes.insert(hash);
        Ok(entry)
    }

    fn places(&self) -> impl Iterator<Item = &Place> {
        self.methods.iter().filter(|method| method.serves(self.addr)).map(|method| &method.place)
    }

    fn folders(&self) -> Vec<&Path> {
        let folders = self.places().filter_map(|place| match place {
            Place::Folder(folder) => Some(folder.as_path()),
            Place::Network => None,
        });
        folders.collect()
    }

    fn choose<'v>(
        &mut self,
        offered: impl Iterator<Item = &'v Version> + Clone,
    ) -> Result<Version, Diagnostic> {
        let (name, allowed) = (self.addr.short(), self.allowed);
        if let Some(Locked { version, .. }) = self.locked.filter(|_| !self.upgrade) {
            self.lines.push(format!(
                "- Reusing previous version of {name} from the dependency lock file"
            ));
            if still_allows(allowed, version) {
                return Ok(version.clone());
            }
            return Err(query_failed(format!(
                "{name} is locked at {version}, but \"{allowed}\" is now required. Run \
                 \"terrane init -upgrade\" to choose another version."
            )));
        }
        let (line, wanted) = if allowed.is_empty() {
            (format!("- Finding latest version of {name}..."), "in any release".to_owned())
        } else {
            (
                format!("- Finding {name} versions matching \"{allowed}\"..."),
                format!("matching \"{allowed}\""),
            )
        };
        self.lines.push(line);
        let newest = offered.clone().filter(|version| allowed.allows(version)).max();
        newest.cloned().ok_or_else(|| self.unavailable(&wanted, offered))
    }

    fn unavailable<'v>(
        &self,
        wanted: &str,
        offered: impl Iterator<Item = &'v Version>,
    ) -> Diagnostic {
        let mut detail = format!("Cannot find {} {wanted} for {}.", self.addr, platform());
        let folders: String =
            self.folders().iter().map(|folder| format!("\n  - {}", folder.display())).collect();
        if !folders.is_empty() {
            detail += &format!(" These folders were searched:{folders}");
        }
        let versions: Vec<_> = offered.map(ToString::to_string).collect();
        if !versions.is_empty() {
            detail += &format!("\n\nThey have {}.", versions.join(", "));
        }
        if self.places().any(|place| *place == Place::Network) {
            detail += "\n\nThis version of terrane cannot download providers. Run \"terraform init\" or \
                       \"tofu init\" here once, and terrane uses what it installs. Or fill a folder \
                       with \"terraform providers mirror DIR\" and pass -plugin-dir=DIR.";
        } else if folders.is_empty() {
            detail +=
                " No method in the CLI configuration's provider_installation block includes it.";
        }
        query_failed(detail)
    }

    /// The hash of a package that is already unpacked, if the lock file vouches for it.
    fn reusable(&self, folder: &Path, entry: &Locked, trusted: bool) -> Option<String> {
        if entry.hashes.is_empty() && !trusted {
            return None;
        }
        executable(folder, self.addr).ok()?;
        self.project.hash(folder).ok().filter(|hash| entry.accepts(hash))
    }

    /// Checks a package before anything of it reaches `home`.
    fn install(&self, source: &Source, home: &Path, entry: &Locked) -> io::Result<String> {
        let verify = |folder: &Path, archive: Option<&Path>| {
            let hash = self.project.hash(folder)?;
            let vouched = entry.accepts(&hash)
                || archive
                    .map(hash::of_archive)
                    .transpose()?
                    .is_some_and(|hash| entry.accepts(&hash));
            if !vouched {
                return Err(io::Error::other(format!(
                    "{} matches no hash in the lock file. Either the package has been altered, or \
                     the lock file was made on another platform and needs \"terraform providers \
                     lock -platform={}\"",
                    archive.unwrap_or(folder).display(),
                    platform()
                )));
            }
            executable(folder, self.addr).map(|_| hash).map_err(io::Error::other)
        };
        match source {
            Source::Unpacked(folder) => {
                let hash = verify(folder, None)?;
                files::link(folder, home).map(|()| hash)
            }
            Source::Packed(zip) => {
                let staging = files::staging_for(home)?;
                let named =
                    |error| io::Error::other(format!("{} was refused: {error}", zip.display()));
                archive::unpack(zip, staging.path()).map_err(named)?;
                let hash = verify(staging.path(), Some(zip))?;
                // Another project may be running the same package from a shared cache.
                if self.project.hash(home).ok().as_ref() != Some(&hash) {
                    files::put(staging.path(), home)?;
                }
                Ok(hash)
            }
        }
    }
}

fn query_failed(detail: String) -> Diagnostic {
    Diagnostic::error("Failed to query available provider packages", detail)
}
