//! `terrane.lock`: the exact package behind each call of a remote module.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use terrane_addr::Version;
use terrane_diag::Diagnostic;

use super::source::Source;
use super::vcs::is_commit;
use crate::files;
use crate::hash::{self, Listing};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModuleLock {
    version: u32,
    /// By the names of the calls that lead to a module, joined by dots.
    pub(super) modules: BTreeMap<String, Pin>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pin {
    /// Without credentials, since the file is committed.
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    pub hash: String,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

impl ModuleLock {
    pub const NAME: &str = "terrane.lock";

    pub(super) fn new(modules: BTreeMap<String, Pin>) -> Self {
        Self { version: FORMAT, modules }
    }

    pub(super) fn read(path: &Path) -> Result<Option<Self>, Diagnostic> {
        let parsed = match files::read_if_exists(path)? {
            Some(bytes) => Self::parse(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)),
            None if path.is_symlink() => Err("it is a link that leads nowhere".into()),
            None => return Ok(None),
        };
        parsed.map(Some).map_err(|reason| {
            let detail = format!(
                "{} cannot be used: {reason}. To write it afresh, run \"terrane init -upgrade\".",
                Self::NAME
            );
            Diagnostic::error("Invalid module lock file", detail)
        })
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let Header { version } = serde_json::from_slice(bytes).map_err(|it| it.to_string())?;
        if version != FORMAT {
            return Err(format!("its format is {version}, and this terrane reads {FORMAT}"));
        }
        let lock: Self = serde_json::from_slice(bytes).map_err(|it| it.to_string())?;
        // A commit becomes an argument of Git.
        match lock.modules.iter().find(|(_, pin)| !pin.commit.as_deref().is_none_or(is_commit)) {
            Some((key, _)) => Err(format!("the commit of {key:?} is not a whole commit ID")),
            None => Ok(lock),
        }
    }

    pub(super) fn write(&self, path: &Path) -> Result<(), Diagnostic> {
        let text = serde_json::to_string_pretty(self).expect("a lock is only strings") + "\n";
        files::write(path, text.as_bytes())
    }

    /// An entry says nothing about a call whose source has been edited since.
    pub(super) fn pin(&self, key: &str, source: &Source) -> Option<&Pin> {
        let shown = source.shown();
        self.modules.get(key).filter(|pin| {
            let both = Source::parse(&pin.source).ok().zip(Source::parse(&shown).ok());
            pin.source == shown || both.is_some_and(|(locked, called)| locked.is_same(&called))
        })
    }
}

/// Covers the names and bytes of a package's files, and where its links point. How the package
/// was packed makes no difference, nor does the `.git` that the peers keep in a package from Git.
pub(super) fn content_hash(folder: &Path, is_from_git: bool) -> std::io::Result<String> {
    let entries = files::walk(folder, |name| !is_from_git || name != ".git")?;
    let mut listing = Listing::default();
    for (name, kind) in entries.iter().filter(|(_, kind)| !kind.is_dir()) {
        let path = folder.join(name);
        let digest = match kind.is_symlink() {
            true => {
                format!("link:{}", hash::sha256(path.read_link()?.as_os_str().as_encoded_bytes()))
            }
            false => hash::sha256(with_plain_line_ends(std::fs::read(&path)?)),
        };
        // A line break in a name could otherwise make two packages hash alike.
        listing.0.insert(name.as_os_str().as_encoded_bytes().escape_ascii().to_string(), digest);
    }
    Ok(listing.h1())
}

/// Git's `core.autocrlf` gives one commit other line ends on another machine. As for Git, a file
/// with a zero byte is not text.
fn with_plain_line_ends(bytes: Vec<u8>) -> Vec<u8> {
    if bytes.contains(&0) || !bytes.contains(&b'\r') {
        return bytes;
    }
    let kept = bytes.iter().enumerate().filter(|(at, _)| !bytes[*at..].starts_with(b"\r\n"));
    kept.map(|(_, byte)| *byte).collect()
}
