//! This process and its children.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::unistd::{Uid, User};
use rustix::process::{getpid, getppid};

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

pub fn at_exit(callback: extern "C" fn()) {
    // SAFETY: the callback is a safe function that lives as long as the program.
    unsafe { libc::atexit(callback) };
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
