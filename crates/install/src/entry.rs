//! Small cache files that show their own damage.
//!
//! The first line is a digest of the file's name and of the rest, so another entry's content fails too.

use std::fs;
use std::path::Path;

use crate::{files, hash};

/// `None` if the entry is missing or damaged.
pub(crate) fn read(path: &Path) -> Option<String> {
    let content = fs::read_to_string(path).ok()?;
    let (digest, text) = content.split_once('\n')?;
    (digest == digest_of(path, text)).then(|| text.to_owned())
}

/// An entry that cannot be written only costs the work that it would have saved.
pub(crate) fn write(path: &Path, text: &str) {
    let _ = files::make_way(path);
    let _ = files::write(path, format!("{}\n{text}", digest_of(path, text)).as_bytes());
}

fn digest_of(path: &Path, text: &str) -> String {
    hash::sha256(format!("{}\n{text}", path.file_name().unwrap_or_default().display()))
}
