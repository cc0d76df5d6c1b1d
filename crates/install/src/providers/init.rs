//! Installing a project's providers, and recording what was chosen.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use terrane_diag::{Diagnostic, Diagnostics, Reported};

use super::choose::{Choice, Wanted, failed};
use super::package::{Identity, Location};
use super::{Build, Method, Place, folder};
use crate::error::{Error, Result, all_or_report};
use crate::files::{self, blocking};
use crate::project::executable;
use crate::store::StoredProvider;
use crate::{Event, Installer, LockFile, News, Requirements, platform};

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

impl Installer<'_> {
    /// Installs what is required and writes the lock file.
    pub async fn install_providers(
        &self,
        required: &Requirements,
        lock: &LockFile,
        options: &InitOptions,
        diags: &mut Diagnostics,
    ) -> Result<LockChange, Reported> {
        let mut next = LockFile::default();
        let mut providers = Vec::new();
        for (addr, allowed) in required {
            if addr.is_builtin() {
                self.observer.observe(Event::BuiltIn(addr));
            } else if self.project.cli.replaces(addr) {
                if self.project.cli.native.contains(addr) {
                    self.observer.observe(Event::Native(addr));
                }
                next.providers
                    .extend(lock.providers.get(addr).map(|it| (addr.clone(), it.clone())));
            } else {
                providers.push((addr, allowed));
            }
        }
        if options.readonly {
            let unchanged = providers.iter().all(|(addr, _)| lock.providers.contains_key(addr))
                && lock.providers.keys().all(|addr| required.contains_key(addr));
            check_readonly(options, unchanged).map_err(|error| diags.fail(error))?;
        }

        let methods: Vec<_> =
            options.plugin_dirs.iter().cloned().map(Place::Folder).map(Method::for_all).collect();
        let wanted = Wanted { providers, methods: &methods, lock, upgrade: options.upgrade };
        let installs = self.choose(&wanted, diags).await?.into_iter().map(|mut choice| async {
            let (addr, version) = (choice.addr.clone(), choice.entry.version.clone());
            let build = Build { addr, version, platform: platform() };
            let hashes = self.install(&build, &choice).await;
            let hashes = hashes.and_then(|hashes| self.make_runnable(&build).map(|()| hashes));
            choice.entry.hashes.extend(hashes.map_err(|error| failed("install", &build, &error))?);
            Ok((build.addr, choice.entry))
        });
        next.providers.extend(all_or_report(join_all(installs).await, diags)?);

        if options.readonly && next != *lock {
            diags.push(Diagnostic::warning(
                "Provider lock file not updated",
                "The lock file lacks some hashes of the installed providers, which other commands \
                 may need. Run init without -lockfile=readonly to add them.",
            ));
            return Ok(LockChange::None);
        }
        diags.extend(one_platform_warning(lock, &next));
        self.record(lock, &next, diags)
    }

    pub(super) fn record(
        &self,
        old: &LockFile,
        new: &LockFile,
        diags: &mut Diagnostics,
    ) -> Result<LockChange, Reported> {
        if old == new {
            return Ok(LockChange::None);
        }
        files::write(&self.project.lock_path, new.text(self.project.dialect).as_bytes())
            .map_err(|error| diags.fail(error))?;
        Ok(if old.providers.is_empty() { LockChange::Created } else { LockChange::Updated })
    }

    /// Returns the hashes to add to the lock file.
    async fn install(&self, build: &Build, choice: &Choice<'_>) -> Result<BTreeSet<String>> {
        let Build { addr, version, .. } = build;
        let (cli, locked) = (&self.project.cli, &choice.entry.hashes);
        let target = self.project.installed_dir(build);
        let _turn = self.turn().await;
        if let Some(h1) = self.reusable(build, &target, locked, false).await {
            self.tell(addr, News::AlreadyInstalled(version));
            return Ok([h1].into());
        }
        let cached = cli.plugin_cache_dir.as_ref().map(|cache| build.folder_in(cache));
        if let Some(cached) = &cached
            && let Some(h1) = self.reusable(build, cached, locked, cli.trust_plugin_cache).await
        {
            self.tell(addr, News::Cached(version));
            files::link(cached, &target)?;
            return Ok([h1].into());
        }

        let home = cached.as_ref().unwrap_or(&target);
        let _lock = self.store()?.lock(&build.shelf()).await;
        let hashes = if would_download(build, &choice.methods)
            && let Some((identity, provider)) = self.stored(build, locked, |_| true).await?
        {
            self.tell(addr, News::Cached(version));
            self.place(provider, home).await?;
            [identity.h1].into()
        } else {
            self.fetch(build, choice, home).await?
        };
        files::link(home, &target)?;
        Ok(hashes)
    }

    /// No hash covers a program's mode, and a CI system's artifacts lose it. A folder that the project
    /// only links to is not ours to change.
    fn make_runnable(&self, build: &Build) -> Result<()> {
        let folder = self.project.installed_dir(build);
        if folder.is_symlink() {
            return Ok(());
        }
        let program = executable(&folder, &build.addr).map_err(Error::new)?;
        let mode = program.metadata()?.permissions().mode();
        if mode & 0o111 == 0 {
            fs::set_permissions(program, Permissions::from_mode(mode | 0o111))?;
        }
        Ok(())
    }

    /// Checks a package before anything of it reaches `home`.
    async fn fetch(
        &self,
        build: &Build,
        choice: &Choice<'_>,
        home: &Path,
    ) -> Result<BTreeSet<String>> {
        let Build { addr, version, .. } = build;
        self.tell(addr, News::Installing(version));
        let offer = self.offer(&choice.methods, build).await?;
        let identity = if let Location::Folder(folder) = &offer.location {
            let identity = Identity::of_files(&self.listing(folder).await?);
            identity.check_locked(build, &choice.entry.hashes)?;
            executable(folder, addr).map_err(Error::new)?;
            files::link(folder, home)?;
            identity
        } else {
            let (identity, provider) = self.unpack(build, &offer, &choice.entry.hashes).await?;
            self.place(provider, home).await?;
            identity
        };
        self.tell(addr, News::Installed(version, &offer.trust));
        Ok(offer.into_hashes(identity, self.project.dialect))
    }

    async fn place(&self, provider: StoredProvider, home: &Path) -> Result<()> {
        let (store, home) = (self.store()?, home.to_owned());
        Ok(blocking(move || {
            // Another project may be running the same package from a shared plugin cache.
            let is_there = home.symlink_metadata().is_ok_and(|it| it.is_dir())
                && store.hashes.of_folder(&home).is_ok_and(|it| it.0 == provider.files.0);
            if is_there { Ok(()) } else { store.place(&provider, &home) }
        })
        .await?)
    }

    /// The hash of a package that is already unpacked, if the lock file vouches for it.
    pub(super) async fn reusable(
        &self,
        build: &Build,
        folder: &Path,
        locked: &BTreeSet<String>,
        is_trusted: bool,
    ) -> Option<String> {
        if locked.is_empty() && !is_trusted {
            return None;
        }
        executable(folder, &build.addr).ok()?;
        let identity = Identity::of_files(&self.listing(folder).await.ok()?);
        identity.is_among(locked).then_some(identity.h1)
    }
}

/// The store stands in for downloads only: a folder that the user named is always looked at.
fn would_download(build: &Build, methods: &[&Method]) -> bool {
    let first = methods.iter().find_map(|method| match &method.place {
        Place::Folder(root) => folder::offer(root, build).map(|_| false),
        _ => Some(true),
    });
    first.unwrap_or(false)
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

fn one_platform_warning(old: &LockFile, new: &LockFile) -> Option<Diagnostic> {
    let changed = new.providers.iter().filter(|(addr, it)| old.providers.get(addr) != Some(it));
    let lonely = changed.filter(|(_, entry)| entry.hashes.len() == 1);
    let list: String = lonely.map(|(addr, _)| format!("\n  - {}", addr.short())).collect();
    let detail = format!(
        "The lock file has the checksum for {} only, so init will refuse these providers on other \
         systems:{list}\n\nAdd the others with \"terrane providers lock -platform=OS_ARCH\".",
        platform()
    );
    (!list.is_empty())
        .then(|| Diagnostic::warning("Incomplete lock file information for providers", detail))
}
