//! Unpacking archives that nobody has vouched for yet.

mod tree;

use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tar::EntryType;

pub(crate) use self::tree::{Links, Rules, check_totals, within};
use self::tree::{MAX_LINK_BYTES, Tree};
use crate::error::{Result, refuse};
use crate::files;
use crate::hash::{self, Listing};

/// A smaller zip file is read at once, since each entry costs several seeks.
const READ_WHOLE: u64 = 16 << 20;
/// The memory that an xz stream may ask for, in KiB. `xz -9` needs 65 MiB.
const XZ_MEMORY: u32 = 512 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Format {
    Zip,
    Tar,
    TarGz,
    TarBz2,
    TarXz,
    /// A tar file that [`pack`] made of a repository's files.
    Checkout,
}

const EXTENSIONS: [(&str, Format); 9] = [
    ("zip", Format::Zip),
    ("tar", Format::Tar),
    ("tar.gz", Format::TarGz),
    ("tgz", Format::TarGz),
    ("tar.bz2", Format::TarBz2),
    ("tar.tbz2", Format::TarBz2),
    ("tbz2", Format::TarBz2),
    ("tar.xz", Format::TarXz),
    ("txz", Format::TarXz),
];

impl Format {
    pub fn named(name: &str) -> Result<Self> {
        match EXTENSIONS.iter().find(|(known, _)| *known == name) {
            Some((_, format)) => Ok(*format),
            None => {
                refuse!("{name:?} is not a kind of archive: use zip, tar.gz, tar.bz2 or tar.xz")
            }
        }
    }

    pub fn of_path(path: &str) -> Option<Self> {
        let ends_with = |name| path.strip_suffix(name).is_some_and(|rest| rest.ends_with('.'));
        EXTENSIONS.iter().find(|(name, _)| ends_with(name)).map(|(_, format)| *format)
    }
}

pub(crate) struct Unpacked {
    pub files: Listing,
    /// The peers hash a zip by its entries as they are named, folders included. That can differ
    /// from the hash of its unpacked files, and mirrors list it.
    pub entries: Listing,
}

/// Without a folder, the files are only hashed.
pub(crate) fn unzip(archive: &Path, folder: Option<&Path>, rules: Rules) -> Result<Unpacked> {
    let file = File::open(archive)?;
    if file.metadata()?.len() < READ_WHOLE {
        return unzip_from(Cursor::new(fs::read(archive)?), folder, rules);
    }
    unzip_from(BufReader::with_capacity(1 << 16, file), folder, rules)
}

fn unzip_from(source: impl Read + Seek, folder: Option<&Path>, rules: Rules) -> Result<Unpacked> {
    let mut zip = zip::ZipArchive::new(source)?;
    let mut tree = Tree::new(folder, rules);
    check_totals(zip.len(), zip.decompressed_size().unwrap_or_default(), rules)?;
    let mut entries = Listing::default();
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let sha256 = if entry.is_dir() {
            tree.folder(&name)?;
            hash::sha256("")
        } else if entry.is_symlink() {
            let mut target = String::new();
            entry.take(MAX_LINK_BYTES).read_to_string(&mut target)?;
            tree.link(&name, target.into())?;
            continue;
        } else {
            let (size, mode) = (entry.size(), entry.unix_mode().unwrap_or_default());
            tree.file(&name, size, mode, &mut entry)?
        };
        entries.0.insert(name, sha256);
    }
    Ok(Unpacked { files: tree.finish()?, entries })
}

pub(crate) fn unpack_module(archive: &Path, format: Format, folder: &Path) -> Result<()> {
    let file = BufReader::with_capacity(1 << 16, File::open(archive)?);
    let mut rules = Rules::MODULE;
    let stream: Box<dyn Read> = match format {
        Format::Zip => return unzip(archive, Some(folder), rules).map(drop),
        Format::Tar => Box::new(file),
        Format::TarGz => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        Format::TarBz2 => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
        Format::TarXz => Box::new(lzma_rust2::XzReader::new_mem_limit(file, true, XZ_MEMORY)),
        Format::Checkout => {
            rules.links = Links::Anywhere;
            Box::new(file)
        }
    };
    // Headers and padding can swell too, and no entry's size counts them.
    let mut tar = tar::Archive::new(stream.take(rules.max_bytes * 2));
    let mut tree = Tree::new(Some(folder), rules);
    for entry in tar.entries()? {
        let mut entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        match entry.header().entry_type() {
            EntryType::Directory => tree.folder(&name)?,
            EntryType::Symlink => tree.link(&name, target)?,
            EntryType::Link => tree.copy(&name, &target.to_string_lossy())?,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let (size, mode) = (entry.size(), entry.header().mode().unwrap_or_default());
                tree.file(&name, size, mode, &mut entry)?;
            }
            EntryType::XGlobalHeader => {}
            _ => refuse!("its entry {name:?} is not a file, a folder or a link"),
        }
    }
    // The stream's checksum comes after the last entry.
    io::copy(&mut tar.into_inner(), &mut io::sink())?;
    tree.finish().map(drop)
}

/// Writes a checkout as a tar file, without the records of its version control.
pub(crate) fn pack(folder: &Path, output: &File) -> io::Result<()> {
    let mut tar = tar::Builder::new(io::BufWriter::new(output));
    tar.follow_symlinks(false);
    tar.mode(tar::HeaderMode::Deterministic);
    for (name, _) in files::walk(folder, |name| name != ".git" && name != ".hg")? {
        tar.append_path_with_name(folder.join(&name), name)?;
    }
    io::Write::flush(&mut tar.into_inner()?)
}
