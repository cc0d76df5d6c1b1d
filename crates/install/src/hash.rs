//! The lock file's hashes, and the cache that saves reading a large file again to check one.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::{entry, files};

/// A file that changed this recently could change again within the same tick of a coarse clock.
const SETTLING_TIME: Duration = Duration::from_secs(2);
/// A smaller file is hashed as quickly as its hash is looked up.
const WORTH_REMEMBERING: u64 = 1 << 18;

/// The SHA-256 of each file of a package, by its path within it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Listing(pub BTreeMap<String, String>);

impl Listing {
    pub fn h1(&self) -> String {
        let mut summary = Sha256::new();
        for (name, sha256) in &self.0 {
            summary.update(format!("{sha256}  {name}\n"));
        }
        format!("h1:{}", BASE64_STANDARD.encode(summary.finalize()))
    }
}

/// The lock file's name for a zip file with this SHA-256.
pub(crate) fn zh(sha256: &str) -> String {
    format!("zh:{sha256}")
}

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A SHA-256 in lower-case hexadecimal, which is safe as a file's name.
pub(crate) fn parse_sha256(text: &str) -> Option<String> {
    hex::decode(text).ok().filter(|bytes| bytes.len() == 32).map(hex::encode)
}

/// Each SHA-256 in a `SHA256SUMS`, with its file's name.
pub(crate) fn parse_sums(text: &str) -> impl Iterator<Item = (String, &str)> {
    text.lines().filter_map(|line| {
        let (sha256, name) = line.trim().split_once(char::is_whitespace)?;
        // `sha256sum --binary` puts a star before each name.
        Some((parse_sha256(sha256)?, name.trim_start().trim_start_matches('*')))
    })
}

pub(crate) fn digest_file<D: Digest>(path: &Path) -> io::Result<String> {
    digest::<D>(File::open(path)?)
}

fn digest<D: Digest>(file: File) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 18, file);
    let mut hasher = D::new();
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(hex::encode(hasher.finalize()))
}

/// Differs once a file has been written to, replaced or linked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stamp(Identity, String);

/// The device, the inode, the size, and the time of modification.
type Identity = (u64, u64, u64, i64, i64);

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self(identity(file), change_time(file))
    }
}

/// Hashes files, and remembers the results for as long as the files are untouched.
#[derive(Clone, Debug)]
pub(crate) struct Hashes {
    folder: Option<PathBuf>,
}

impl Hashes {
    pub fn new(cache_dir: Option<&Path>) -> Self {
        Self { folder: cache_dir.map(|cache| cache.join("hashes-v2")) }
    }

    pub fn of_folder(&self, folder: &Path) -> io::Result<Listing> {
        let mut listing = Listing::default();
        for (name, _) in files::walk(folder, |_| true)?.iter().filter(|(_, kind)| !kind.is_dir()) {
            let path = folder.join(name);
            // A line break in a name could make two packages hash alike.
            match name.to_str().filter(|name| path.is_file() && !name.contains('\n')) {
                Some(name) => listing.0.insert(name.to_owned(), self.of_file(&path)?),
                None => return Err(io::Error::other(format!("{name:?} is not an ordinary file"))),
            };
        }
        Ok(listing)
    }

    pub fn of_file(&self, path: &Path) -> io::Result<String> {
        self.of_file_at(path, SystemTime::now())
    }

    fn of_file_at(&self, path: &Path, now: SystemTime) -> io::Result<String> {
        // The path could lead to another file by the time that it is read.
        let opened = File::open(path)?;
        let file = opened.metadata()?;
        if let Some(sha256) = self.recall(&file) {
            return Ok(sha256);
        }
        let sha256 = digest::<Sha256>(opened)?;
        let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(file.ctime().unsigned_abs());
        if is_sealed(&file, &sha256) || changed + SETTLING_TIME < now {
            self.remember(&file, &sha256);
        }
        Ok(sha256)
    }

    /// Marks a file that we have just written, so that its hash can be remembered at once.
    pub fn seal(&self, path: &Path, sha256: &str) -> io::Result<()> {
        File::open(path)?.set_modified(seal_time(sha256))?;
        self.vouch(path, sha256)
    }

    /// Remembers the hash of a sealed file that we have just moved or linked.
    pub fn vouch(&self, path: &Path, sha256: &str) -> io::Result<()> {
        let file = fs::metadata(path)?;
        if is_sealed(&file, sha256) {
            self.remember(&file, sha256);
        }
        Ok(())
    }

    /// Any write moves a file's change time, which cannot be set back. So does adding or removing
    /// a link, as projects do with the store's files; then an unbroken seal shows that nothing was
    /// written.
    fn recall(&self, file: &Metadata) -> Option<String> {
        let memo = entry::read(&self.memo_path(file)?)?;
        let [changed, links, sha256] = memo.split(' ').collect::<Vec<_>>()[..] else { return None };
        let sha256 = parse_sha256(sha256)?;
        if changed == change_time(file) {
            return Some(sha256);
        }
        let only_relinked = links != file.nlink().to_string() && is_sealed(file, &sha256);
        only_relinked.then_some(sha256).inspect(|sha256| self.remember(file, sha256))
    }

    fn remember(&self, file: &Metadata, sha256: &str) {
        if let Some(path) = self.memo_path(file) {
            entry::write(&path, &format!("{} {} {sha256}", change_time(file), file.nlink()));
        }
    }

    fn memo_path(&self, file: &Metadata) -> Option<PathBuf> {
        let folder = self.folder.as_ref().filter(|_| file.len() >= WORTH_REMEMBERING)?;
        Some(folder.join(sha256(format!("{:?}", identity(file)))))
    }
}

fn identity(file: &Metadata) -> Identity {
    (file.dev(), file.ino(), file.len(), file.mtime(), file.mtime_nsec())
}

fn change_time(file: &Metadata) -> String {
    format!("{}.{}", file.ctime(), file.ctime_nsec())
}

/// A seal is a time of modification, between 2001 and 2010, that follows from the file's content.
/// A write sets that time to the present, however coarse the clock.
fn seal_time(sha256: &str) -> SystemTime {
    let offset = sha256.get(..7).and_then(|start| u64::from_str_radix(start, 16).ok());
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000 + offset.unwrap_or_default())
}

fn is_sealed(file: &Metadata, sha256: &str) -> bool {
    file.modified().is_ok_and(|time| time == seal_time(sha256))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: usize = WORTH_REMEMBERING as usize;

    #[test]
    fn a_hash_is_remembered_only_for_a_settled_and_untouched_file() {
        let folder = tempfile::tempdir().unwrap();
        let (hashes, path) = (Hashes::new(Some(folder.path())), folder.path().join("program"));
        let recalled = || hashes.recall(&path.metadata().unwrap());
        fs::write(&path, [1; SIZE]).unwrap();

        let first = hashes.of_file_at(&path, SystemTime::UNIX_EPOCH).unwrap();
        assert_eq!(recalled(), None);
        hashes.of_file_at(&path, SystemTime::now() + Duration::from_secs(3600)).unwrap();
        assert_eq!(recalled(), Some(first));
        fs::write(&path, [1; SIZE + 1]).unwrap();
        assert_eq!(recalled(), None);
    }

    #[test]
    fn a_seal_survives_links_but_no_write() {
        let folder = tempfile::tempdir().unwrap();
        let (hashes, path) = (Hashes::new(Some(folder.path())), folder.path().join("program"));
        let recalled = || hashes.recall(&path.metadata().unwrap());
        let sum = sha256([1; SIZE]);
        fs::write(&path, [1; SIZE]).unwrap();
        hashes.seal(&path, &sum).unwrap();
        fs::hard_link(&path, folder.path().join("link")).unwrap();
        assert_eq!(recalled(), Some(sum.clone()));

        let before = change_time(&path.metadata().unwrap());
        fs::write(&path, [2; SIZE]).unwrap();
        assert_eq!(recalled(), None);
        while {
            File::open(&path).unwrap().set_modified(seal_time(&sum)).unwrap();
            change_time(&path.metadata().unwrap()) == before
        } {}
        assert_eq!(recalled(), None, "setting the time back hid a write");
    }
}
