//! The packages of all of a user's projects, each named by the hash of its content.
//!
//! | Folder | Holds |
//! | --- | --- |
//! | `providers/NAME/VERSION/PLATFORM/HASH` | An unpacked provider, read-only |
//! | `archives/SHA256` | A module's package |
//! | `notes/KEY` | What an address or a zip file turned out to hold |
//! | `locks/KEY` | Held while a package is fetched, so that other runs wait for it |
//! | `tmp` | Unfinished work, which arrives in the other folders by one rename |
//! | `in-use` | A file that each run locks for sharing, and pruning for itself |
//!
//! Content is checked against its name at each use. Projects never point into the store, so it
//! can be deleted between runs.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::Sha256;
use tempfile::{NamedTempFile, TempDir};

use crate::entry;
use crate::files::{self, blocking};
use crate::hash::{self, Hashes, Listing};
use crate::prune::children;

pub(crate) const FOLDER: &str = "store-v1";
const IN_USE: &str = "in-use";
/// A file of this size is shared with projects by a hard link. Smaller ones are copied, which puts
/// them out of reach of any edit.
const WORTH_SHARING: u64 = 32 << 20;
/// What a killed run left in `tmp` is removed after this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone)]
pub(crate) struct Store {
    root: PathBuf,
    pub hashes: Hashes,
    _private: Option<Arc<TempDir>>,
    _in_use: Option<Arc<File>>,
}

impl Store {
    /// Without a cache folder that can be written, the store lasts for one run, in `spare`.
    pub fn open(cache_dir: Option<&Path>, spare: &Path) -> io::Result<Self> {
        let hashes = Hashes::new(cache_dir);
        let shared = cache_dir.map(|cache| cache.join(FOLDER));
        if let Some(root) = shared.filter(|root| prepare(root).is_ok()) {
            // Where this fails, so does pruning.
            let in_use = File::create(root.join(IN_USE)).ok().filter(|it| it.lock_shared().is_ok());
            return Ok(Self { root, hashes, _private: None, _in_use: in_use.map(Arc::new) });
        }
        let private = files::staging_for(&spare.join("store"))?;
        let root = private.path().to_owned();
        prepare(&root).map(|()| Self {
            root,
            hashes,
            _private: Some(private.into()),
            _in_use: None,
        })
    }

    pub fn temp_file(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.root.join("tmp"))
    }

    pub fn temp_dir(&self) -> io::Result<TempDir> {
        TempDir::new_in(self.root.join("tmp"))
    }

    /// Waits for other runs. The lock only saves work, so a file system without locks does without.
    pub async fn lock(&self, key: &str) -> Option<File> {
        let path = self.root.join("locks").join(hash::sha256(key));
        blocking(move || File::create(path).ok().filter(|file| file.lock().is_ok())).await
    }

    pub fn recall<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(&entry::read(&self.note_path(key))?).ok()
    }

    pub fn remember(&self, key: &str, note: &impl Serialize) {
        if let Ok(text) = serde_json::to_string(note) {
            entry::write(&self.note_path(key), &text);
        }
    }

    /// Hashing a key also keeps the credentials in an address off the disk.
    fn note_path(&self, key: &str) -> PathBuf {
        self.root.join("notes").join(hash::sha256(key))
    }

    /// Returns the archive's SHA-256.
    pub fn add_archive(&self, file: NamedTempFile) -> io::Result<String> {
        let sha256 = hash::digest_file::<Sha256>(file.path())?;
        let path = self.archive_path(&sha256);
        files::make_way(&path)?;
        file.persist(&path)?;
        self.hashes.seal(&path, &sha256).map(|()| sha256)
    }

    pub fn archive_path(&self, sha256: &str) -> PathBuf {
        self.root.join("archives").join(sha256)
    }

    pub fn has_archive(&self, sha256: &str) -> bool {
        self.hashes.of_file(&self.archive_path(sha256)).is_ok_and(|found| found == sha256)
    }

    /// `shelf` is `NAME/VERSION/PLATFORM`. A lock file lists the hashes of several platforms.
    pub fn provider(&self, shelf: &str, h1: &str) -> Option<StoredProvider> {
        let folder = self.provider_path(shelf, h1);
        let files = self.hashes.of_folder(&folder).ok().filter(|files| files.h1() == h1)?;
        Some(StoredProvider { folder, files })
    }

    pub fn add_provider(
        &self,
        shelf: &str,
        staged: &Path,
        files: Listing,
    ) -> io::Result<StoredProvider> {
        if let Some(existing) = self.provider(shelf, &files.h1()) {
            return Ok(existing);
        }
        for (name, sha256) in &files.0 {
            let path = staged.join(name);
            let mode = path.metadata()?.permissions().mode();
            fs::set_permissions(&path, Permissions::from_mode(mode & 0o555))?;
            self.hashes.seal(&path, sha256)?;
        }
        let folder = self.provider_path(shelf, &files.h1());
        files::make_parent(&folder)?;
        files::put(staged, &folder).map(|()| StoredProvider { folder, files })
    }

    /// Gives a project or a plugin cache the provider's files, with their hashes already known.
    pub fn place(&self, provider: &StoredProvider, target: &Path) -> io::Result<()> {
        let staging = files::staging_for(target)?;
        for (name, sha256) in &provider.files.0 {
            let (from, to) = (provider.folder.join(name), staging.path().join(name));
            files::make_parent(&to)?;
            let metadata = from.metadata()?;
            // A link cannot cross file systems.
            if metadata.len() < WORTH_SHARING || fs::hard_link(&from, &to).is_err() {
                fs::copy(&from, &to)?;
                let mode = metadata.permissions().mode();
                fs::set_permissions(&to, Permissions::from_mode(mode | 0o200))?;
                self.hashes.seal(&to, sha256)?;
            }
        }
        // This unlinks an earlier installation, so only now are the change times final.
        files::put(staging.path(), target)?;
        let vouch = |(name, sha256): (_, &String)| self.hashes.vouch(&target.join(name), sha256);
        provider.files.0.iter().try_for_each(vouch)
    }

    fn provider_path(&self, shelf: &str, h1: &str) -> PathBuf {
        self.root.join("providers").join(shelf).join(hash::sha256(h1))
    }
}

pub(crate) struct StoredProvider {
    folder: PathBuf,
    pub files: Listing,
}

/// Waits until no run uses the store, and keeps new ones waiting while the file is open.
pub(crate) fn lock_out_users(root: &Path) -> io::Result<File> {
    let file = File::create(root.join(IN_USE))?;
    file.lock().map(|()| file)
}

/// Everything that can be removed by itself.
pub(crate) fn entries(root: &Path) -> Vec<PathBuf> {
    let below = |folders: Vec<PathBuf>| folders.iter().flat_map(|it| children(it)).collect();
    let shelves = below(below(below(vec![root.join("providers")])));
    below([shelves, ["archives", "notes", "locks", "tmp"].map(|it| root.join(it)).into()].concat())
}

fn prepare(root: &Path) -> io::Result<()> {
    // Private modules are kept here.
    for name in ["tmp", "locks", "archives", "providers"] {
        terrane_os::file::create_private_folder(&root.join(name))?;
    }
    for entry in root.join("tmp").read_dir()?.flatten() {
        let age = entry.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED_AFTER) {
            // Another run may be removing it too.
            let _ = files::remove(&entry.path());
        }
    }
    tempfile::tempfile_in(root.join("tmp")).map(drop)
}
