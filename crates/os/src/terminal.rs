//! The terminal on standard input and output, if there is one.

use std::io;

use rustix::termios::{
    LocalModes, OptionalActions, Termios, tcgetattr, tcgetpgrp, tcgetwinsize, tcsetattr,
};

pub fn columns() -> Option<usize> {
    Some(tcgetwinsize(io::stdout()).ok()?.ws_col.into()).filter(|&it| it > 0)
}

pub fn rows() -> Option<usize> {
    Some(tcgetwinsize(io::stdout()).ok()?.ws_row.into()).filter(|&it| it > 0)
}

/// Whether a shell has given the terminal to another job.
pub fn is_in_background() -> bool {
    tcgetpgrp(io::stdout()).is_ok_and(|group| group != rustix::process::getpgrp())
}

/// Keeps the terminal from showing typed text, until dropped.
pub struct HiddenEcho(Termios);

impl HiddenEcho {
    /// `None` if standard input is not a terminal.
    pub fn start() -> Option<Self> {
        let original = tcgetattr(io::stdin()).ok()?;
        let mut silent = original.clone();
        silent.local_modes.remove(LocalModes::ECHO);
        silent.local_modes.insert(LocalModes::ECHONL);
        tcsetattr(io::stdin(), OptionalActions::Now, &silent).ok()?;
        Some(Self(original))
    }
}

impl Drop for HiddenEcho {
    fn drop(&mut self) {
        // This fails only if the terminal has gone.
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}
