//! An installed package that matched the lock file, and whether it still does.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::files;
use crate::hash::{Hashes, Stamp};

#[derive(Clone, Debug)]
pub struct Verified {
    /// The `h1:` hash of its files.
    pub hash: String,
    folder: PathBuf,
    hashes: Hashes,
    /// From before the files were read.
    stamps: Vec<(PathBuf, Stamp)>,
}

impl Verified {
    pub(crate) fn read(folder: PathBuf, hashes: Hashes) -> io::Result<Self> {
        let stamps = stamps(&folder)?;
        Ok(Self { hash: hashes.of_folder(&folder)?.h1(), folder, hashes, stamps })
    }

    /// Reads the files again only if one has been touched, as another `init` may do harmlessly.
    pub fn is_intact(&self) -> bool {
        stamps(&self.folder).is_ok_and(|stamps| stamps == self.stamps)
            || self.hashes.of_folder(&self.folder).is_ok_and(|files| files.h1() == self.hash)
    }
}

fn stamps(folder: &Path) -> io::Result<Vec<(PathBuf, Stamp)>> {
    let stamp = |(name, _)| fs::metadata(folder.join(&name)).map(|file| (name, Stamp::of(&file)));
    files::walk(folder, |_| true)?.into_iter().map(stamp).collect()
}
