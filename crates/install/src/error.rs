//! Why a package could not be had.

use std::collections::BTreeSet;
use std::fmt;

use terrane_addr::Version;
use terrane_diag::{Diagnostic, Diagnostics, Reported};

/// How many of the newest versions an error lists.
const VERSIONS_SHOWN: usize = 8;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A clause that follows a colon. It holds no credential.
#[derive(Clone, Debug)]
pub(crate) struct Error(String);

impl Error {
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }

    /// `attempt` says what failed, as in "Cannot install X".
    pub fn explain(&self, summary: &str, attempt: impl fmt::Display) -> Diagnostic {
        Diagnostic::error(summary, format!("{attempt}: {}.", self.0.trim_end_matches('.')))
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Returns an [`Error`] with a formatted reason.
macro_rules! refuse {
    ($($reason:tt)*) => {
        return Err($crate::error::Error::new(format!($($reason)*)))
    };
}
pub(crate) use refuse;

/// For an error that says that none of these versions will do.
pub(crate) fn newest_of(offered: BTreeSet<&Version>) -> String {
    let older = offered.len().saturating_sub(VERSIONS_SHOWN);
    let shown: Vec<_> = offered.iter().skip(older).map(ToString::to_string).collect();
    format!("The newest versions are {}", shown.join(", "))
}

/// Reports every failure, not only the first.
pub(crate) fn all_or_report<T>(
    results: Vec<Result<T, Diagnostic>>,
    diags: &mut Diagnostics,
) -> Result<Vec<T>, Reported> {
    let reported = results.into_iter().map(|result| result.map_err(|error| diags.fail(error)));
    reported.collect::<Vec<_>>().into_iter().collect()
}
