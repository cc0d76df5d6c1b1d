//! The temporary folder in which parsers that take a path find the input.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

/// It is also the working folder, so that a relative path in an input leads nowhere else.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap().keep();
    env::set_current_dir(&folder).unwrap();
    folder
});

pub fn folder() -> &'static Path {
    &FOLDER
}

pub fn file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = FOLDER.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    // Some file systems flush a file that is written over.
    let _ = fs::remove_file(&path);
    fs::write(&path, bytes).unwrap();
    path
}
