//! From a source to an archive in the store, and from there to a project's own copy.

use std::path::{Path, PathBuf};

use futures_util::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use terrane_addr::{Constraints, Version, fits_wildcards};
use terrane_hosts::Memo;

use super::lock::{ModuleLock, Pin, content_hash};
use super::source::{Getter, Listed, Origin, Remote, Source, decode, join_subdirs};
use crate::archive::{self, Format, Rules};
use crate::error::{Error, Result, refuse};
use crate::files::{self, blocking, names_in};
use crate::oci::Repository;
use crate::{Event, Installer};

const OCI_PACKAGE: &str = "application/vnd.opentofu.modulepkg";

/// An archive in the store.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Package {
    pub sha256: String,
    pub format: Format,
    /// The folder in it that is installed, where a server has chosen one.
    pub root: String,
    /// The folder within that which a registry's module is in.
    pub subdir: String,
    /// What the server calls this version of the archive.
    pub etag: Option<String>,
    pub commit: Option<String>,
}

/// Which of a source's packages will do.
#[derive(Clone, Default)]
pub(super) struct Wish {
    pub allowed: Constraints,
    /// Taken in place of the newest, where there is no pin.
    pub version: Option<Version>,
    pub pin: Option<Pin>,
    pub is_hashed: bool,
}

#[derive(Default)]
pub(super) struct Installed {
    /// The module's folder.
    pub dir: PathBuf,
    pub version: Option<Version>,
    pub commit: Option<String>,
    pub hash: Option<String>,
}

/// Several calls of one package share one download.
pub(super) struct Fetcher<'a> {
    pub installer: &'a Installer<'a>,
    /// Whether to doubt that a registry's version still holds what it did.
    pub upgrade: bool,
    pub listings: Memo<Listed, Result<Vec<Version>>>,
    pub first_contacts: Memo<String, ()>,
    releases: Memo<(Listed, Version), Result<Package>>,
    remotes: Memo<Remote, Result<Package>>,
}

impl<'a> Fetcher<'a> {
    pub fn new(installer: &'a Installer<'a>, upgrade: bool) -> Self {
        let (listings, first_contacts, releases, remotes) = Default::default();
        Self { installer, upgrade, listings, first_contacts, releases, remotes }
    }

    /// Puts the package at `home`.
    pub async fn install(
        &self,
        key: &str,
        source: &Source,
        wish: &Wish,
        home: &Path,
    ) -> Result<Installed> {
        let shown = Source { subdir: String::new(), ..source.clone() }.shown();
        let announce = |version: Option<&Version>| {
            let event = Event::ModuleDownloading { key, source: &shown, version };
            self.installer.observer.observe(event);
        };
        let pin = wish.pin.as_ref();
        let commit = pin.and_then(|pin| pin.commit.as_deref());
        match &source.origin {
            Origin::Registry(listed) => {
                let version = match pin.map_or(&wish.version, |pin| &pin.version) {
                    Some(version) => version.clone(),
                    None => self.choose(listed, &wish.allowed).await?,
                };
                announce(Some(&version));
                let release = Box::pin(self.in_turn(self.release(listed, &version)));
                let installed = async {
                    let package =
                        self.releases.get(&(listed.clone(), version.clone()), release).await?;
                    self.place(package, source, wish, home).await
                };
                let installed = match installed.await {
                    // The version's tag may have moved, or the store may have its earlier content.
                    Err(_) if pin.is_some() => {
                        let package =
                            Box::pin(self.in_turn(self.release_at(listed, &version, commit)));
                        self.place(package.await?, source, wish, home).await
                    }
                    installed => installed,
                };
                Ok(Installed { version: Some(version), ..installed? })
            }
            Origin::Remote(remote) => {
                announce(None);
                if let Some(folder) = source.folder() {
                    let subdir = find_folder(&folder, &source.subdir)?;
                    files::link(&folder, home)?;
                    return Ok(Installed { dir: home.join(subdir), ..Installed::default() });
                }
                let remote = remote.at_commit(commit);
                let package =
                    self.remotes.get(&remote, self.in_turn(self.package(&remote))).await?;
                self.place(package, source, wish, home).await
            }
        }
    }

    async fn place(
        &self,
        package: Package,
        source: &Source,
        wish: &Wish,
        home: &Path,
    ) -> Result<Installed> {
        let subdir = join_subdirs(&package.subdir, &source.subdir)?;
        let archive = self.installer.store()?.archive_path(&package.sha256);
        let (wish, home) = (wish.clone(), home.to_owned());
        self.in_turn(blocking(move || unpack(&archive, package, &subdir, &wish, &home))).await
    }

    pub async fn in_turn<T>(&self, work: impl Future<Output = T>) -> T {
        let _turn = self.installer.turn().await;
        work.await
    }

    /// Boxed, since a source can point to another, and the futures that hold this would be huge.
    pub fn package<'s>(&'s self, remote: &'s Remote) -> LocalBoxFuture<'s, Result<Package>> {
        match remote.getter {
            Getter::File => Box::pin(self.local_archive(remote)),
            Getter::Gcs | Getter::S3 => Box::pin(self.bucket(remote)),
            Getter::Git => Box::pin(self.git(remote)),
            Getter::Http => Box::pin(self.web(remote)),
            Getter::Mercurial => Box::pin(self.mercurial(remote)),
            Getter::Oci => Box::pin(self.oci(remote)),
        }
    }

    /// What an earlier run noted under `key`, if its archive is still whole.
    pub async fn recall(&self, key: &str) -> Result<Option<Package>> {
        let (store, key) = (self.installer.store()?, key.to_owned());
        Ok(blocking(move || {
            store.recall::<Package>(&key).filter(|it| store.has_archive(&it.sha256))
        })
        .await)
    }

    /// For a `key` that always names the same content. Only one run at a time fetches it.
    pub async fn once(
        &self,
        key: &str,
        fetch: impl Future<Output = Result<Package>>,
    ) -> Result<Package> {
        let store = self.installer.store()?;
        let _lock = store.lock(key).await;
        match self.recall(key).await? {
            Some(package) => Ok(package),
            None => fetch.await.inspect(|package| store.remember(key, package)),
        }
    }

    pub async fn keep(&self, file: NamedTempFile, format: Format) -> Result<Package> {
        let store = self.installer.store()?;
        let sha256 = blocking(move || store.add_archive(file)).await?;
        let (root, subdir, etag, commit) = Default::default();
        Ok(Package { sha256, format, root, subdir, etag, commit })
    }

    pub async fn keep_folder(&self, folder: &Path) -> Result<Package> {
        let (file, folder) = (self.installer.store()?.temp_file()?, folder.to_owned());
        let file = blocking(move || archive::pack(&folder, file.as_file()).map(|()| file)).await?;
        self.keep(file, Format::Checkout).await
    }

    async fn local_archive(&self, remote: &Remote) -> Result<Package> {
        let path = remote.local_path().filter(|path| path.is_file());
        let (Some(path), Some(format)) = (path, remote.format()?) else {
            refuse!("there is no folder or archive there")
        };
        let mut file = self.installer.store()?.temp_file()?;
        std::io::copy(&mut std::fs::File::open(path)?, file.as_file_mut())?;
        self.keep_checked(remote, file, format).await
    }

    async fn oci(&self, remote: &Remote) -> Result<Package> {
        let repository = Repository::parse(remote.url.split_once("://").unwrap_or_default().1)?;
        let has_others = remote.argument_names().any(|name| !matches!(name, "tag" | "digest"));
        let reference = match (remote.argument("tag"), remote.argument("digest"), has_others) {
            (tag, None, false) => tag.unwrap_or_else(|| "latest".into()),
            (None, Some(digest), false) if digest.contains(':') => digest,
            _ => refuse!("an OCI source takes either ?tag=TAG or ?digest=sha256:HEX"),
        };
        let installer = self.installer;
        let manifest = installer.oci_manifest(&repository, &reference, OCI_PACKAGE).await?;
        let Some(manifest) = manifest else { refuse!("{repository} has no {reference}") };
        let (request, sha256) = installer.oci_zip(&repository, &manifest).await?;
        let fetch = async {
            let request = request.limit(Rules::MODULE.max_bytes);
            let (response, file) = installer.download(request, &repository.to_string()).await?;
            response.success()?;
            match self.keep(file, Format::Zip).await? {
                package if package.sha256 == sha256 => Ok(package),
                _ => refuse!("the package does not match the digest in its manifest"),
            }
        };
        self.once(&format!("oci {sha256}"), fetch).await
    }
}

impl Source {
    /// A folder of this machine, which is linked and not fetched.
    pub fn folder(&self) -> Option<PathBuf> {
        let Origin::Remote(remote) = &self.origin else { return None };
        remote.local_path().filter(|path| path.is_dir())
    }
}

impl Remote {
    fn local_path(&self) -> Option<PathBuf> {
        let path = self.url.strip_prefix("file://").filter(|_| self.getter == Getter::File)?;
        Some(decode(path).into())
    }

    /// The kind of archive that the address names, if it names one.
    pub fn format(&self) -> Result<Option<Format>> {
        match self.argument("archive").as_deref() {
            Some("false") => Ok(None),
            Some(name) => Format::named(name).map(Some),
            None => Ok(Format::of_path(&self.url)),
        }
    }
}

/// Nothing reaches `home` unless all of the package is sound.
fn unpack(
    archive: &Path,
    package: Package,
    subdir: &str,
    wish: &Wish,
    home: &Path,
) -> Result<Installed> {
    let staging = files::staging_for(home)?;
    archive::unpack_module(archive, package.format, staging.path())
        .map_err(|error| Error::new(format!("its archive was refused: {error}")))?;
    let root = match find_folder(staging.path(), &package.root)? {
        inner if inner.as_os_str().is_empty() => staging.path().to_owned(),
        inner => staging.path().join(inner).canonicalize()?,
    };
    let subdir = find_folder(&root, subdir)?;
    let hash = wish.is_hashed.then(|| content_hash(&root, false)).transpose()?;
    if let (Some(found), Some(Pin { hash: locked, .. })) = (&hash, &wish.pin)
        && found != locked
    {
        refuse!(
            "its content has the hash {found}, but {} has {locked}. If you trust the new content, \
             run \"terrane init -upgrade\"",
            ModuleLock::NAME
        );
    }
    files::put(&root, home)?;
    Ok(Installed { dir: home.join(subdir), version: None, commit: package.commit, hash })
}

/// The one folder within `root` that a pattern matches, in which `*` stands for any text.
fn find_folder(root: &Path, pattern: &str) -> Result<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let children = |inner: PathBuf| {
            let names = names_in(&root.join(&inner)).into_iter();
            names.filter(|name| fits_wildcards(part, name)).map(move |name| inner.join(name))
        };
        found = found.into_iter().flat_map(children).filter(|it| root.join(it).is_dir()).collect();
    }
    match &found[..] {
        [] => refuse!("the package has no folder {pattern:?}"),
        [one] if one.as_os_str().is_empty() => Ok(PathBuf::new()),
        [one] if root.join(one).canonicalize()?.starts_with(root.canonicalize()?) => {
            Ok(one.clone())
        }
        [_] => refuse!("the folder {pattern:?} is a link that leads out of the package"),
        _ => refuse!("{pattern:?} matches more than one folder of the package"),
    }
}
