//! Answers questions about a finished run or a plan. Nothing here changes an object.

pub mod console;
pub mod explain;
pub mod likeness;
pub mod outline;
pub mod replay;
pub mod twins;
