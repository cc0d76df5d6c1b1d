//! Why a plugin could not be started or used.

use terrane_diag::Diagnostic;
use terrane_provider::Problem;

/// A cause, worded to follow a colon in a [`PluginError`].
pub type AnyError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{summary}: {detail}")]
pub struct PluginError {
    pub summary: &'static str,
    pub detail: String,
}

impl From<PluginError> for Problem {
    fn from(error: PluginError) -> Self {
        Self::error(error.summary, error.detail)
    }
}

impl From<PluginError> for Diagnostic {
    fn from(error: PluginError) -> Self {
        Self::error(error.summary, error.detail)
    }
}
