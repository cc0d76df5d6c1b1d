//! `providers lock`: recording the hashes of several platforms.

use std::collections::BTreeSet;
use std::path::PathBuf;

use futures_util::future::join_all;
use terrane_diag::{Diagnostic, Diagnostics, Reported};

use super::choose::{Choice, Wanted, failed};
use super::{Build, LockChange, Method, Place};
use crate::error::{Result, all_or_report};
use crate::{Installer, LockFile, News, Platform, Requirements, Trust};

#[derive(Clone, Debug)]
pub struct LockOptions {
    pub platforms: Vec<Platform>,
    pub source: LockSource,
    /// `-enable-plugin-cache`
    pub use_plugin_cache: bool,
}

/// Whose word to take. The CLI configuration's methods play no part.
#[derive(Clone, Debug)]
pub enum LockSource {
    Registry,
    Folder(PathBuf),
    Mirror(String),
}

impl Installer<'_> {
    /// Adds to the hashes of a locked version, and installs nothing.
    pub async fn lock_providers(
        &self,
        required: &Requirements,
        lock: &LockFile,
        options: &LockOptions,
        diags: &mut Diagnostics,
    ) -> Result<LockChange, Reported> {
        let place = match &options.source {
            LockSource::Registry => Place::Registry,
            LockSource::Folder(folder) => Place::Folder(folder.clone()),
            LockSource::Mirror(url) => Place::mirror(url, false)
                .map_err(|why| diags.fail(Diagnostic::error("Invalid network mirror URL", why)))?,
        };
        let methods = [Method::for_all(place)];
        let choices = self.choose(&Wanted::all(required, &methods, lock), diags).await?;
        let work = builds(&choices, &options.platforms).map(|(build, choice)| async move {
            let hashes = self.hashes_of(&build, choice, options).await;
            Ok((choice, hashes.map_err(|error| failed("lock", &build, &error))?))
        });
        let found = all_or_report(join_all(work).await, diags)?;
        let mut next = lock.clone();
        next.providers.extend(choices.iter().map(|it| (it.addr.clone(), it.entry.clone())));
        for (choice, hashes) in found {
            next.providers.entry(choice.addr.clone()).and_modify(|it| it.hashes.extend(hashes));
        }
        self.record(lock, &next, diags)
    }

    async fn hashes_of(
        &self,
        build: &Build,
        choice: &Choice<'_>,
        options: &LockOptions,
    ) -> Result<BTreeSet<String>> {
        let (cli, locked) = (&self.project.cli, &choice.entry.hashes);
        let _turn = self.turn().await;
        let cache = cli.plugin_cache_dir.as_ref().filter(|_| options.use_plugin_cache);
        let (hashes, trust) = if let Some(cached) = cache.map(|cache| build.folder_in(cache))
            && let Some(h1) = self.reusable(build, &cached, locked, cli.trust_plugin_cache).await
        {
            ([h1].into(), Trust::Nothing)
        } else {
            let offer = self.offer(&choice.methods, build).await?;
            let (identity, trust) = (self.identify(build, &offer).await?, offer.trust.clone());
            (offer.into_hashes(identity, self.project.dialect), trust)
        };
        let Build { addr, version, platform } = build;
        self.tell(addr, News::Retrieved(version, platform, &trust));
        Ok(hashes)
    }
}

impl<'a> Wanted<'a> {
    /// Every provider that has packages, at its locked version if it has one.
    pub fn all(required: &'a Requirements, methods: &'a [Method], lock: &'a LockFile) -> Self {
        let providers = required.iter().filter(|(addr, _)| !addr.is_builtin()).collect();
        Self { providers, methods, lock, upgrade: false }
    }
}

pub(super) fn builds<'a>(
    choices: &'a [Choice<'a>],
    platforms: &'a [Platform],
) -> impl Iterator<Item = (Build, &'a Choice<'a>)> {
    choices.iter().flat_map(move |choice| {
        BTreeSet::from_iter(platforms).into_iter().map(move |platform| {
            let (addr, version) = (choice.addr.clone(), choice.entry.version.clone());
            (Build { addr, version, platform: platform.clone() }, choice)
        })
    })
}
