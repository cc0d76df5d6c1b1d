//! The lock file's hashes: `h1:` of a package's files, and `zh:` of its zip file.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::files;

/// A file that changed this recently could change again within the same tick of a coarse clock.
const SETTLING_TIME: Duration = Duration::from_secs(2);

pub(crate) fn of_archive(path: &Path) -> io::Result<String> {
    Ok(format!("zh:{}", of_file(path)?))
}

/// The `h1:` hash, from the user's cache if no file has been touched since it was computed.
pub(crate) fn of_folder(folder: &Path, cache_dir: Option<&Path>) -> io::Result<String> {
    of_folder_at(folder, cache_dir, SystemTime::now())
}

fn of_folder_at(folder: &Path, cache_dir: Option<&Path>, now: SystemTime) -> io::Result<String> {
    let listing = Listing::of(folder)?;
    let stamp = listing.stamp();
    let memo = cache_dir.map(|cache| cache.join("hashes-v1").join(&stamp));
    let remembered = memo.as_ref().and_then(|memo| fs::read_to_string(memo).ok());
    if let Some(hash) = remembered.filter(|hash| hash.starts_with("h1:") && hash.ends_with('=')) {
        return Ok(hash);
    }
    let mut summary = Sha256::new();
    for (name, _) in &listing.0 {
        summary.update(format!("{}  {name}\n", of_file(&folder.join(name))?));
    }
    let hash = format!("h1:{}", BASE64_STANDARD.encode(summary.finalize()));
    if let Some(memo) = memo.filter(|_| listing.is_settled(now)) {
        // Without a cache the hash is only computed again.
        let _ = files::write(&memo, hash.as_bytes());
    }
    Ok(hash)
}

fn of_file(path: &Path) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 18, File::open(path)?);
    let mut hasher = Sha256::new();
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(hex::encode(hasher.finalize()))
}

/// Every file of a package, sorted by its path within it.
struct Listing(Vec<(String, Metadata)>);

impl Listing {
    fn of(folder: &Path) -> io::Result<Self> {
        let mut found = Vec::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(inner) = pending.pop() {
            for entry in fs::read_dir(folder.join(&inner))? {
                let entry = entry?;
                let name = inner.join(entry.file_name());
                if entry.file_type()?.is_dir() {
                    pending.push(name);
                    continue;
                }
                let metadata = fs::metadata(entry.path())?;
                // A line break in a name could make two packages hash alike.
                match name.to_str().filter(|name| metadata.is_file() && !name.contains('\n')) {
                    Some(name) => found.push((name.to_owned(), metadata)),
                    None => {
                        return Err(io::Error::other(format!("{name:?} is not an ordinary file")));
                    }
                }
            }
        }
        found.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Self(found))
    }

    /// Changes whenever a file does: unlike the time of modification, ctime cannot be set back.
    fn stamp(&self) -> String {
        let mut hasher = Sha256::new();
        for (name, file) in &self.0 {
            let identity = (name, file.dev(), file.ino(), file.len());
            let times = (file.ctime(), file.ctime_nsec(), file.mtime(), file.mtime_nsec());
            hasher.update(format!("{identity:?}{times:?}"));
        }
        hex::encode(hasher.finalize())
    }

    fn is_settled(&self, now: SystemTime) -> bool {
        let changed = |file: &Metadata| {
            SystemTime::UNIX_EPOCH + Duration::from_secs(file.ctime().unsigned_abs())
        };
        self.0.iter().all(|(_, file)| changed(file) + SETTLING_TIME < now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_is_remembered_only_for_settled_and_untouched_files() {
        let (package, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let memos = cache.path().join("hashes-v1");
        let hash_at = |now| of_folder_at(package.path(), Some(cache.path()), now).unwrap();
        let later = SystemTime::now() + Duration::from_secs(3600);
        fs::write(package.path().join("program"), "one").unwrap();

        let first = hash_at(SystemTime::UNIX_EPOCH);
        assert!(!memos.exists());
        assert_eq!(hash_at(later), first);
        fs::write(memos.join(&files::names_in(&memos)[0]), "h1:remembered=").unwrap();
        assert_eq!(hash_at(later), "h1:remembered=");

        fs::write(package.path().join("program"), "other").unwrap();
        assert_eq!(hash_at(later), of_folder(package.path(), None).unwrap());
        assert_ne!(hash_at(later), first);
    }
}
