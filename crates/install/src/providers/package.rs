//! From a source's offer to a package that has passed every check.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::Sha256;
use tempfile::NamedTempFile;
use terrane_net::Request;
use terrane_syntax::Dialect;

use super::Build;
use crate::archive::{self, Rules, Unpacked};
use crate::error::{Error, Result, refuse};
use crate::files::blocking;
use crate::hash::{self, Listing};
use crate::project::is_program;
use crate::store::{Store, StoredProvider};
use crate::{Installer, Trust};

/// What a source says of a build.
pub(super) struct Offer {
    pub location: Location,
    /// The package must have one of these hashes, if there are any.
    pub promised: BTreeSet<String>,
    /// Hashes, of any platform, that go into the lock file on the source's word.
    pub vouched: BTreeSet<String>,
    pub trust: Trust,
}

pub(super) enum Location {
    Folder(PathBuf),
    Zip(PathBuf),
    Download(Box<Request>),
}

impl Offer {
    pub fn bare(location: Location) -> Self {
        let (promised, vouched) = Default::default();
        Self { location, promised, vouched, trust: Trust::Nothing }
    }

    pub fn download(request: Request) -> Self {
        Self::bare(Location::Download(request.limit(Rules::PROVIDER.max_bytes).into()))
    }

    /// What the lock file gets, once the package has passed its checks.
    pub fn into_hashes(mut self, identity: Identity, dialect: Dialect) -> BTreeSet<String> {
        // The peers check a zip file by its entries. OpenTofu also keeps a `zh:` that it confirmed.
        let is_kept = |zh: &String| dialect == Dialect::OpenTofu && self.promised.contains(zh);
        let zh = identity.zh.filter(is_kept);
        self.vouched.extend(identity.packed_h1.into_iter().chain(zh).chain([identity.h1]));
        self.vouched
    }

    pub fn check(&self, identity: &Identity) -> Result<()> {
        if !identity.is_among(&self.promised) {
            refuse!("{BROKEN_PROMISE}");
        }
        Ok(())
    }
}

const BROKEN_PROMISE: &str = "the package does not match the checksum that its source lists, so it \
                              is damaged or has been altered";

/// Every hash that one package goes by.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Identity {
    /// Of its unpacked files, which is what later commands check.
    pub h1: String,
    /// Of the entries of its zip file. It is usually the same.
    pub packed_h1: Option<String>,
    zh: Option<String>,
}

impl Identity {
    pub fn of_files(files: &Listing) -> Self {
        Self { h1: files.h1(), packed_h1: None, zh: None }
    }

    fn of_zip(unpacked: &Unpacked, zh: &str) -> Self {
        let (h1, packed_h1) = (unpacked.files.h1(), Some(unpacked.entries.h1()));
        Self { h1, packed_h1, zh: Some(zh.to_owned()) }
    }

    /// An empty set rules nothing out.
    pub fn is_among(&self, hashes: &BTreeSet<String>) -> bool {
        let mut names = self.packed_h1.iter().chain(&self.zh).chain([&self.h1]);
        hashes.is_empty() || names.any(|name| hashes.contains(name))
    }

    pub fn check_locked(&self, build: &Build, locked: &BTreeSet<String>) -> Result<()> {
        if !self.is_among(locked) {
            refuse!(
                "the package matches no hash in the lock file. Either it has been altered, or the \
                 lock file was made for other platforms and needs \"terrane providers lock \
                 -platform={}\"",
                build.platform
            );
        }
        Ok(())
    }
}

/// A zip file on this machine.
pub(super) struct Zip {
    pub path: PathBuf,
    zh: String,
    _download: Option<NamedTempFile>,
}

impl Zip {
    fn unzip(&self, folder: Option<&Path>) -> Result<Unpacked> {
        archive::unzip(&self.path, folder, Rules::PROVIDER)
            .map_err(|error| Error::new(format!("its zip file was refused: {error}")))
    }
}

impl Installer<'_> {
    /// Nothing is unpacked that is already known to be the wrong file.
    pub(super) async fn zip(&self, build: &Build, offer: &Offer) -> Result<Zip> {
        let zip = match &offer.location {
            Location::Folder(_) => refuse!("its source has no zip file"),
            Location::Zip(path) => {
                let (hashes, file) = (self.project.hashes(), path.clone());
                let sha256 = blocking(move || hashes.of_file(&file)).await?;
                Zip { path: path.clone(), zh: hash::zh(&sha256), _download: None }
            }
            Location::Download(request) => {
                let label = format!("{} v{}", build.addr.short(), build.version);
                let (response, file) = self.download(Request::clone(request), &label).await?;
                response.success()?;
                let path = file.path().to_owned();
                let sha256 = blocking(move || hash::digest_file::<Sha256>(&path)).await?;
                Zip { path: file.path().to_owned(), zh: hash::zh(&sha256), _download: Some(file) }
            }
        };
        let promises_zip = offer.promised.iter().any(|hash| hash.starts_with("zh:"));
        if promises_zip && !offer.promised.contains(&zip.zh) {
            refuse!("{BROKEN_PROMISE}");
        }
        Ok(zip)
    }

    /// A package in the store that one of `hashes` names, and that `accept` passes.
    pub(super) async fn stored(
        &self,
        build: &Build,
        hashes: &BTreeSet<String>,
        accept: impl Fn(&Identity) -> bool,
    ) -> Result<Option<(Identity, StoredProvider)>> {
        let store = self.store()?;
        for name in hashes {
            let plain = || Identity { h1: name.clone(), packed_h1: None, zh: None };
            let identity = store.recall(name).or_else(|| name.starts_with("h1:").then(plain));
            let Some(identity) = identity.filter(&accept) else { continue };
            let (store, shelf, h1) = (store.clone(), build.shelf(), identity.h1.clone());
            if let Some(provider) = blocking(move || store.provider(&shelf, &h1)).await {
                return Ok(Some((identity, provider)));
            }
        }
        Ok(None)
    }

    /// Brings a zipped package into the store, unless it is there or fails a check.
    pub(super) async fn unpack(
        &self,
        build: &Build,
        offer: &Offer,
        locked: &BTreeSet<String>,
    ) -> Result<(Identity, StoredProvider)> {
        let check = |it: &Identity| offer.check(it).and_then(|()| it.check_locked(build, locked));
        let accept = |identity: &Identity| check(identity).is_ok();
        if let Some(found) = self.stored(build, &offer.promised, accept).await? {
            return Ok(found);
        }
        let zip = self.zip(build, offer).await?;
        if let Some(found) = self.stored(build, &[zip.zh.clone()].into(), accept).await? {
            return Ok(found);
        }
        let store = self.store()?;
        let staging = store.temp_dir()?;
        let folder = staging.path().to_owned();
        let (identity, files) = blocking(move || {
            zip.unzip(Some(&folder)).map(|it| (Identity::of_zip(&it, &zip.zh), it.files))
        })
        .await?;
        check(&identity)?;
        if !files.0.keys().any(|name| is_program(name, &build.addr)) {
            refuse!("the package has no program named terraform-provider-{}", build.addr.name);
        }
        note(&store, &identity);
        let shelf = build.shelf();
        let provider = blocking(move || store.add_provider(&shelf, staging.path(), files)).await?;
        Ok((identity, provider))
    }

    /// The hashes of a zip file, which need not be unpacked to get them.
    pub(super) async fn identify_zip(&self, zip: Zip) -> Result<(Identity, Zip)> {
        let store = self.store()?;
        if let Some(identity) = store.recall(&zip.zh) {
            return Ok((identity, zip));
        }
        blocking(move || {
            let identity = Identity::of_zip(&zip.unzip(None)?, &zip.zh);
            note(&store, &identity);
            Ok((identity, zip))
        })
        .await
    }

    /// The hashes of what is offered. A zip file that has been seen before is not fetched again.
    pub(super) async fn identify(&self, build: &Build, offer: &Offer) -> Result<Identity> {
        if let Location::Folder(folder) = &offer.location {
            return Ok(Identity::of_files(&self.listing(folder).await?));
        }
        let store = self.store()?;
        let mut zips = offer.promised.iter().filter(|hash| hash.starts_with("zh:"));
        let identity = match zips.find_map(|zh| store.recall(zh)) {
            Some(identity) => identity,
            None => self.identify_zip(self.zip(build, offer).await?).await?.0,
        };
        offer.check(&identity).map(|()| identity)
    }

    pub(super) async fn listing(&self, folder: &Path) -> Result<Listing> {
        let (hashes, folder) = (self.project.hashes(), folder.to_owned());
        Ok(blocking(move || hashes.of_folder(&folder)).await?)
    }
}

fn note(store: &Store, identity: &Identity) {
    let packed = identity.packed_h1.iter().filter(|&packed| *packed != identity.h1);
    identity.zh.iter().chain(packed).for_each(|name| store.remember(name, identity));
}
