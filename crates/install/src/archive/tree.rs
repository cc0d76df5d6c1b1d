//! Writing an archive's entries so that none leaves its folder or outgrows the limits.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::sync::mpsc;

use sha2::{Digest, Sha256};

use crate::error::{Error, Result, refuse};
use crate::hash::Listing;

pub(super) const MAX_LINK_BYTES: u64 = 4096;
const MAX_ENTRIES: usize = 100_000;
const CHUNK_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Links {
    Refused,
    WithinPackage,
    Anywhere,
}

#[derive(Clone, Copy)]
pub(crate) struct Rules {
    /// Of the archive, and of what it unpacks to.
    pub max_bytes: u64,
    pub links: Links,
}

impl Rules {
    /// The largest providers unpack to between one and two GiB.
    pub const PROVIDER: Self = Self { max_bytes: 16 << 30, links: Links::Refused };
    pub const MODULE: Self = Self { max_bytes: 2 << 30, links: Links::WithinPackage };
}

pub(super) struct Tree<'a> {
    /// Without one, nothing is written.
    root: Option<&'a Path>,
    rules: Rules,
    entries: usize,
    bytes: u128,
    files: Listing,
    folders: BTreeSet<PathBuf>,
    /// Made last, so that nothing is written through one.
    links: Vec<(PathBuf, PathBuf)>,
}

impl<'a> Tree<'a> {
    pub fn new(root: Option<&'a Path>, rules: Rules) -> Self {
        let (files, folders, links) = Default::default();
        Self { root, rules, entries: 0, bytes: 0, files, folders, links }
    }

    pub fn folder(&mut self, name: &str) -> Result<()> {
        let inner = self.admit(name, 0)?;
        self.make_folder(&inner)
    }

    /// Returns the file's SHA-256.
    pub fn file(
        &mut self,
        name: &str,
        size: u64,
        mode: u32,
        content: &mut dyn Read,
    ) -> Result<String> {
        let inner = self.admit(name, size)?;
        // An archive made on Windows has no modes, and its program must still run.
        let is_program = name.starts_with("terraform-provider-") || mode & 0o111 != 0;
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true);
        options.mode(if is_program { 0o755 } else { 0o644 });
        let mut file = self.root.map(|root| options.open(root.join(&inner))).transpose()?;
        let (mut hasher, mut written) = (Sha256::new(), 0);
        // Reading past the declared size makes a zip check its CRC, and exposes a false size.
        pump(&mut content.take(size + 1), size, |chunk| {
            hasher.update(chunk);
            written += chunk.len() as u64;
            file.as_mut().map_or(Ok(()), |file| file.write_all(chunk))
        })?;
        if written != size {
            refuse!("its entry {name:?} is not the size that it declares");
        }
        let sha256 = hex::encode(hasher.finalize());
        self.files.0.insert(inner.to_string_lossy().into_owned(), sha256.clone());
        Ok(sha256)
    }

    /// A hard link to an earlier entry becomes a file of its own.
    pub fn copy(&mut self, name: &str, original: &str) -> Result<()> {
        let original = within(original)?;
        let is_known = self.files.0.contains_key(&*original.to_string_lossy());
        let Some(root) = self.root.filter(|_| is_known) else {
            refuse!("its entry {name:?} is a link to a file that it does not hold")
        };
        let mut file = File::open(root.join(original))?;
        let metadata = file.metadata()?;
        self.file(name, metadata.len(), metadata.mode(), &mut file).map(drop)
    }

    pub fn link(&mut self, name: &str, target: PathBuf) -> Result<()> {
        let inner = self.admit(name, 0)?;
        // A link's own folders are real ones, so its leading `..`s can be counted. A later `..`
        // could follow another link.
        let mut parts = target.components().filter(|part| *part != Component::CurDir).peekable();
        let climbs = std::iter::from_fn(|| parts.next_if_eq(&Component::ParentDir)).count();
        let stays = climbs < inner.components().count()
            && parts.all(|part| matches!(part, Component::Normal(_)));
        match self.rules.links {
            Links::Refused => refuse!("its entry {name:?} is a link"),
            Links::WithinPackage if !stays => {
                refuse!("its entry {name:?} is a link that leaves the package's folder")
            }
            _ => self.links.push((inner, target)),
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Listing> {
        for (root, (inner, target)) in self.root.iter().cycle().zip(&self.links) {
            symlink(target, root.join(inner)).map_err(|error| {
                Error::new(format!("its entry {inner:?} cannot be made a link: {error}"))
            })?;
        }
        Ok(self.files)
    }

    /// Counts an entry, makes the folder that holds it, and gives its path within the tree.
    fn admit(&mut self, name: &str, size: u64) -> Result<PathBuf> {
        self.entries += 1;
        self.bytes += u128::from(size);
        check_totals(self.entries, self.bytes, self.rules)?;
        let inner = within(name)?;
        self.make_folder(inner.parent().unwrap_or(&inner))?;
        Ok(inner)
    }

    fn make_folder(&mut self, inner: &Path) -> Result<()> {
        if let Some(root) = self.root.filter(|_| self.folders.insert(inner.to_owned())) {
            fs::create_dir_all(root.join(inner))?;
        }
        Ok(())
    }
}

pub(crate) fn check_totals(entries: usize, bytes: u128, rules: Rules) -> Result<()> {
    if entries > MAX_ENTRIES {
        refuse!("it has more than {MAX_ENTRIES} entries");
    }
    if bytes > rules.max_bytes.into() {
        refuse!("it unpacks to more than {} GiB", rules.max_bytes >> 30);
    }
    Ok(())
}

/// An entry's path, if that stays within its package.
pub(crate) fn within(name: &str) -> Result<PathBuf> {
    if name.contains('\n') {
        refuse!("its entry {name:?} has a line break in its name");
    }
    let parts = Path::new(name).components().filter(|part| *part != Component::CurDir);
    let part = |part| match part {
        Component::Normal(part) => Ok(part),
        _ => refuse!("its entry {name:?} leaves the package's folder"),
    };
    parts.map(part).collect()
}

/// Passes what `source` gives to `sink`. For a large file the two run on a thread each, since
/// inflating takes about as long as hashing and writing together.
fn pump(
    source: &mut dyn Read,
    size: u64,
    mut sink: impl FnMut(&[u8]) -> io::Result<()> + Send,
) -> io::Result<()> {
    let mut next = || -> io::Result<Option<Vec<u8>>> {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES.min(size + 1) as usize);
        Ok((source.take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0).then_some(chunk))
    };
    if size < CHUNK_BYTES {
        return next()?.map_or(Ok(()), |chunk| sink(&chunk));
    }
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel::<Vec<u8>>(4);
        let writer = scope.spawn(move || receiver.into_iter().try_for_each(|chunk| sink(&chunk)));
        while next()?.is_some_and(|chunk| sender.send(chunk).is_ok()) {}
        drop(sender);
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
