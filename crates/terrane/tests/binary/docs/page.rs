//! Finding and parsing the manual's pages.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser};
use terrane_testkit::Result;

use super::project;

pub struct Page {
    /// The path from the top of the project.
    pub name: String,
    pub path: PathBuf,
    text: String,
}

impl Page {
    /// The Markdown files at the top of the project, and all those under `docs` and `examples`.
    pub fn all() -> Result<Vec<Self>> {
        let top = project().canonicalize()?;
        let mut paths = entries(&top)?;
        let mut folders = vec![top.join("docs"), top.join("examples")];
        while let Some(folder) = folders.pop() {
            for path in entries(&folder)? {
                if path.is_dir() { &mut folders } else { &mut paths }.push(path);
            }
        }
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
        paths.sort();
        paths.iter().map(|path| Self::read(path)).collect()
    }

    pub fn read(path: &Path) -> Result<Self> {
        let name = path.strip_prefix(project().canonicalize()?)?.display().to_string();
        Ok(Self { name, path: path.to_owned(), text: fs::read_to_string(path)? })
    }

    /// Each event, with the offset of its first byte.
    pub fn events(&self) -> impl Iterator<Item = (Event<'_>, usize)> {
        let events = Parser::new_ext(&self.text, Options::ENABLE_TABLES).into_offset_iter();
        events.map(|(event, range)| (event, range.start))
    }

    /// `NAME:LINE`, for messages.
    pub fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.name, self.text[..offset].matches('\n').count() + 1)
    }
}

/// Hidden entries are left out, because an example's `.terraform` may hold other people's pages.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut entries = folder.read_dir()?.collect::<std::io::Result<Vec<_>>>()?;
    entries.retain(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    Ok(entries.iter().map(fs::DirEntry::path).collect())
}
