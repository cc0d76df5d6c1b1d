//! Private files, locks and mappings.

use std::fs::{DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use bytes::Bytes;
use memmap2::Mmap;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};

const PRIVATE_FOLDER: u32 = 0o700;

/// Options for writing a file that, if it has to be created, only its owner can read.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600);
    options
}

/// Makes a file that was there before private too, unless it is shared on purpose: its group may
/// write to it, or it is another user's.
pub fn make_private(file: &File) {
    const GROUP_WRITES: u32 = 0o020;
    let Ok(found) = file.metadata() else { return };
    let mode = found.permissions().mode();
    if found.is_file() && mode & !PRIVATE_FOLDER & 0o777 != 0 && mode & GROUP_WRITES == 0 {
        let _ = file.set_permissions(Permissions::from_mode(mode & PRIVATE_FOLDER));
    }
}

/// Makes a folder, and any that lead to it, for its owner alone.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE_FOLDER).create(path)
}

pub fn private_folder_permissions() -> Permissions {
    Permissions::from_mode(PRIVATE_FOLDER)
}

/// Only for files that are replaced by a rename, and never written in place.
pub fn map(path: &Path) -> io::Result<Bytes> {
    // SAFETY: see above.
    Ok(Bytes::from_owner(unsafe { Mmap::map(&File::open(path)?) }?))
}

/// Takes the record lock that Terraform and OpenTofu take, which `flock` does not exclude.
pub fn try_lock_records(file: &File) -> Result<(), TryLockError> {
    set_record_lock(file, libc::F_WRLCK).map_err(|error| match error {
        Errno::EAGAIN | Errno::EACCES => TryLockError::WouldBlock,
        _ => TryLockError::Error(error.into()),
    })
}

pub fn unlock_records(file: &File) -> io::Result<()> {
    Ok(set_record_lock(file, libc::F_UNLCK)?)
}

/// A process loses a POSIX lock when it closes any descriptor of the file, as `file("terraform.tfstate")` would.
/// Linux's per-descriptor lock excludes a POSIX lock without that flaw.
fn set_record_lock(file: &File, kind: impl Into<i32>) -> nix::Result<()> {
    let whole_file = libc::flock {
        l_type: kind.into() as libc::c_short,
        l_whence: libc::SEEK_SET as libc::c_short,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    #[cfg(target_os = "linux")]
    let request = FcntlArg::F_OFD_SETLK(&whole_file);
    #[cfg(not(target_os = "linux"))]
    let request = FcntlArg::F_SETLK(&whole_file);
    fcntl(file, request).map(drop)
}
