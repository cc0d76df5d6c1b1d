//! Unpacking a provider's zip file.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path};

/// The largest providers unpack to between one and two GiB.
const MAX_UNPACKED_BYTES: u64 = 16 << 30;
const MAX_ENTRIES: usize = 100_000;

pub(crate) fn unpack(archive: &Path, folder: &Path) -> io::Result<()> {
    let mut zip = zip::ZipArchive::new(BufReader::new(File::open(archive)?))?;
    if zip.len() > MAX_ENTRIES {
        return Err(io::Error::other(format!("it has more than {MAX_ENTRIES} entries")));
    }
    let mut allowance = MAX_UNPACKED_BYTES;
    for index in 0..zip.len() {
        let entry = zip.by_index(index)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if entry.is_symlink() || !Path::new(&name).components().all(stays_inside) {
            return Err(io::Error::other(format!(
                "its entry {name:?} is a link or leaves the package's folder"
            )));
        }
        let path = folder.join(&name);
        if entry.is_dir() {
            fs::create_dir_all(path)?;
            continue;
        }
        let size = entry.size();
        allowance = allowance.checked_sub(size).ok_or_else(|| {
            io::Error::other(format!("it unpacks to more than {} GiB", MAX_UNPACKED_BYTES >> 30))
        })?;
        // An archive made on Windows has no modes, and its program must still run.
        let is_program = name.starts_with("terraform-provider-")
            || entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let mode = if is_program { 0o755 } else { 0o644 };
        let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
        // Reading past the declared size makes the library check the CRC, and exposes a false size.
        if io::copy(&mut entry.take(size + 1), &mut file)? != size {
            return Err(io::Error::other(format!(
                "its entry {name:?} is not the size that it declares"
            )));
        }
    }
    Ok(())
}
