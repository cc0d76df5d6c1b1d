//! Everything that depends on the operating system, and all of the crate's unsafe code.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use bytes::Bytes;
use memmap2::Mmap;
use rustix::process::{getpid, getppid};

/// The longest path of a socket is 103 bytes on some systems, and a plugin adds up to 32 to the temporary folder.
pub const LONGEST_SOCKET_DIR: usize = 70;
pub const SHORT_TEMP_DIR: &str = "/tmp";

/// Makes the child die with the calling **thread**, and keeps from it the signals that ask us to stop gracefully: it
/// must live to finish the calls in flight.
pub fn bind_to_this_thread(command: &mut Command) {
    // A group of its own shields it from every signal sent to ours. But at a terminal it would then be stopped as soon
    // as a credential helper asked for a password, so there it stays in our group and ignores what a terminal sends.
    let at_terminal = File::open("/dev/tty").is_ok();
    if !at_terminal {
        command.process_group(0);
    }
    let parent = getpid();
    let prepare = move || {
        if at_terminal {
            for signal in [libc::SIGINT, libc::SIGHUP] {
                // SAFETY: ignoring a signal installs no code.
                unsafe { libc::signal(signal, libc::SIG_IGN) };
            }
        }
        #[cfg(any(target_os = "linux", target_os = "freebsd"))]
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        // We may have died before the request took effect.
        if getppid() == Some(parent) { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
    };
    // SAFETY: between fork and exec `prepare` makes only system calls; it neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}

/// Removes a socket's name. Connections that are open go on working.
pub fn unlink_socket(path: &Path) {
    if path.symlink_metadata().is_ok_and(|it| it.file_type().is_socket()) {
        fs::remove_file(path).ok();
    }
}

pub fn at_exit(callback: extern "C" fn()) {
    // SAFETY: the callback is a safe function that lives as long as the program.
    unsafe { libc::atexit(callback) };
}

pub fn map_file(path: &Path) -> io::Result<Bytes> {
    // SAFETY: the files mapped are only ever replaced by a rename, never written in place.
    Ok(Bytes::from_owner(unsafe { Mmap::map(&File::open(path)?) }?))
}

/// The permissions of a folder that only its owner may enter.
pub fn private() -> fs::Permissions {
    fs::Permissions::from_mode(0o700)
}
