//! The ways in which a file on disk goes bad.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    Emptied,
    Halved,
    Zeroed,
    /// One bit, this many bytes before the end. The size and the time of modification stay.
    Flipped(usize),
    /// Each file gets the content of the next.
    Swapped,
    Folder,
}

impl Damage {
    pub const ALL: [Self; 7] = [
        Self::Emptied,
        Self::Halved,
        Self::Zeroed,
        Self::Flipped(1),
        Self::Flipped(20),
        Self::Swapped,
        Self::Folder,
    ];

    /// Damages every file at or under `path`. There must be one.
    pub fn strike(self, path: &Path) -> Result<()> {
        let files = files_under(path)?;
        let contents = files.iter().map(fs::read).collect::<std::io::Result<Vec<_>>>()?;
        contents.first().ok_or_else(|| format!("{} has no files", path.display()))?;
        for (position, file) in files.iter().enumerate() {
            let (metadata, mut content) = (file.metadata()?, contents[position].clone());
            match self {
                Self::Emptied => content.clear(),
                Self::Halved => content.truncate(content.len() / 2),
                Self::Zeroed => content.fill(0),
                Self::Flipped(back) => {
                    content.iter_mut().nth_back(back - 1).into_iter().for_each(|byte| *byte ^= 1);
                }
                Self::Swapped => content.clone_from(&contents[(position + 1) % files.len()]),
                Self::Folder => {
                    fs::remove_file(file)?;
                    fs::create_dir_all(file.join("inner"))?;
                    continue;
                }
            }
            // Its owner can write to a read-only file, after asking.
            fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
            fs::write(file, content)?;
            File::open(file)?.set_modified(metadata.modified()?)?;
            fs::set_permissions(file, metadata.permissions())?;
        }
        Ok(())
    }
}

/// The files at or under `path`, in name order.
pub fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in path.read_dir()? {
        files.extend(files_under(&entry?.path())?);
    }
    files.sort();
    Ok(files)
}
