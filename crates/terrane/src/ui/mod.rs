//! What a person or a program sees of a run, and what it is asked.

pub mod logging;
pub mod prompt;
pub mod terminal;
pub mod view;
pub mod watch;
