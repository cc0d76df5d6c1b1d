//! What a call to a provider or a provisioner gives back.

use terrane_diag::Severity;
use terrane_value::Path;

use crate::ResourceKind;

/// An error or warning from a provider, which knows attribute paths but not source files.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub severity: Severity,
    pub summary: String,
    pub detail: String,
    pub path: Option<Path>,
    /// Set on an error that may pass once other changes are applied. A caller that allows deferral
    /// then puts the object off until a later plan; to any other it is a plain error.
    pub deferral: Option<Deferral>,
}

/// Why a provider cannot read, import, open or plan an object yet. The numbers are the protocol's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deferral {
    ResourceConfigUnknown = 1,
    ProviderConfigUnknown = 2,
    AbsentPrerequisite = 3,
}

impl Problem {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            summary: summary.into(),
            detail: detail.into(),
            path: None,
            deferral: None,
        }
    }

    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(summary, detail) }
    }

    pub fn at(self, path: Path) -> Self {
        Self { path: Some(path), ..self }
    }

    pub fn deferring(self, reason: Deferral) -> Self {
        Self { deferral: Some(reason), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

#[derive(Clone, Debug)]
#[must_use]
pub struct Reply<T> {
    /// `None` when the call gave nothing usable; then `problems` has an error.
    pub value: Option<T>,
    pub problems: Vec<Problem>,
}

impl<T> Reply<T> {
    pub fn ok(value: T) -> Self {
        Self { value: Some(value), problems: Vec::new() }
    }

    pub fn failed(problem: Problem) -> Self {
        Self { value: None, problems: vec![problem] }
    }

    /// The answer of a provider that has no such type.
    pub fn unsupported(kind: ResourceKind, type_name: &str) -> Self {
        let detail = format!("This provider has no {kind} {type_name:?}.");
        Self::failed(Problem::error(format!("Unsupported {kind}"), detail))
    }

    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(Problem::is_error)
    }
}

impl Reply<()> {
    /// The reply of a call that only checks or acts: it succeeded unless a problem is an error.
    pub fn from_problems(problems: Vec<Problem>) -> Self {
        Self { value: (!problems.iter().any(Problem::is_error)).then_some(()), problems }
    }
}

impl<T> From<Result<T, Problem>> for Reply<T> {
    fn from(result: Result<T, Problem>) -> Self {
        result.map_or_else(Self::failed, Self::ok)
    }
}
