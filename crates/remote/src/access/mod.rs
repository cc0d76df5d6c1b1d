//! How a run uses any backend: its hold on a state, its retries and its waits.

pub(crate) mod bridge;
mod claim;
mod hold;
pub(crate) mod retry;
pub(crate) mod runtime;
