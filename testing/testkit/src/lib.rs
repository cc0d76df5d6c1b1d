//! Runs case files through a binary, and compares the facts that programs rely on with the
//! answers that Terraform or OpenTofu gave. [`Case`] describes the format.

mod case;
mod damage;
pub mod hosted;
pub mod http;
mod notation;
pub mod rancher;
mod sandbox;

use std::path::{Path, PathBuf};

pub use case::answers::Answers;
pub use case::run::{Stage, check, record};
pub use case::{Case, Oracle};
pub use damage::{Damage, files_under};
pub use notation::describe;
pub use sandbox::{Finished, Running, Sandbox};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The folder of the cases that `cargo test` runs.
pub fn suite() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../crates/terrane/tests/cases")
}

/// The case files at or under `path`, in name order.
pub fn find_cases(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut cases = Vec::new();
    for entry in path.read_dir()? {
        let path = entry?.path();
        if path.is_dir() || path.extension().is_some_and(|extension| extension == "case") {
            cases.extend(find_cases(&path)?);
        }
    }
    cases.sort();
    Ok(cases)
}

/// `GROUP/NAME.case`: the last two parts of a case's path.
pub fn case_name(path: &Path) -> PathBuf {
    path.iter().skip(path.iter().count().saturating_sub(2)).collect()
}

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("a valid pattern"));
        &*PATTERN
    }};
}
pub(crate) use pattern;
