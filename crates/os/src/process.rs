//! This process and its children.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::unistd::{Uid, User};
use parking_lot::Mutex;
use rustix::process::{getpid, getppid};

static CLEAN_UPS: Mutex<Vec<fn()>> = Mutex::new(Vec::new());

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
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        // We may have died before the request took effect.
        if getppid() == Some(parent) { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
    };
    // SAFETY: between fork and exec `prepare` makes only system calls; it neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}

/// Has [`exit`] call this.
pub fn at_exit(clean_up: fn()) {
    CLEAN_UPS.lock().push(clean_up);
}

/// Ends a process whose other threads are still at work. `std::process::exit` would first run the C libraries'
/// destructors, and AWS-LC then aborts if one of those threads begins a TLS handshake.
pub fn exit(status: u8) -> ! {
    CLEAN_UPS.lock().iter().for_each(|clean_up| clean_up());
    // There is nowhere left to report a failure.
    let _ = io::stdout().flush();
    // SAFETY: the call ends every thread at once and runs no code of ours.
    unsafe { libc::_exit(status.into()) }
}

/// Under `nohup`, a run is meant to outlive its terminal.
pub fn hangup_is_ignored() -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Who runs this process, as `user@host`.
pub fn owner() -> String {
    let uid = Uid::current();
    let account = || Some(User::from_uid(uid).ok()??.name);
    let user = std::env::var("USER").ok().or_else(account).unwrap_or_else(|| uid.to_string());
    format!("{user}@{}", rustix::system::uname().nodename().to_string_lossy())
}
