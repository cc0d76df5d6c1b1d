//! The conventions of the user's desktop.

/// The program that opens a page in a browser.
pub const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

/// Whether programs keep their data under `Library/Application Support`, and not where XDG says.
pub const HAS_LIBRARY_FOLDER: bool = cfg!(target_os = "macos");
