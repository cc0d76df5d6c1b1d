//! Human, JSON, Markdown and HTML views of plans, states, progress and diagnostics.
//!
//! Data goes in and text comes out; nothing here touches a terminal or calls a provider. Text is
//! empty or ends in a line end, unless its function says otherwise.

mod credentials;
mod defaults;
mod diff;
pub mod dot;
mod excerpt;
pub mod explain;
pub mod hosted;
pub mod html;
pub mod human;
pub mod json;
mod junit;
pub mod markdown;
mod progress;
mod review;
mod stored;
mod summary;
mod text;

pub use junit::junit;
pub use summary::Completed;

use terrane_syntax::Dialect;

/// How much of each change a plan shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Headings,
    Differences,
    /// Also the attributes and blocks that stay as they are.
    Everything,
}

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub color: bool,
    /// The terminal's columns. Prose wraps; plans and values do not.
    pub width: usize,
    pub dialect: Dialect,
    /// Plans and states show their sensitive values.
    pub show_sensitive: bool,
    pub detail: Detail,
    /// Whether warnings, or errors, with one summary are shown once.
    pub merge_warnings: bool,
    pub merge_errors: bool,
}

impl Default for Style {
    /// The style for output that goes to a file or a pipe.
    fn default() -> Self {
        Self {
            color: false,
            width: 78,
            dialect: Dialect::Terraform,
            show_sensitive: false,
            detail: Detail::Differences,
            merge_warnings: true,
            merge_errors: false,
        }
    }
}
