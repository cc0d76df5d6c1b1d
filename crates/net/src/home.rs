//! Where users keep their credentials.

use std::path::PathBuf;

/// Expands a leading `~/`, if there is a home.
pub fn under_home(path: &str, home: Option<String>) -> PathBuf {
    match path.strip_prefix("~/").zip(home) {
        Some((rest, home)) => PathBuf::from(home).join(rest),
        None => path.into(),
    }
}
