//! The recorded results of conditions and `check` blocks.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CheckKind {
    Resource,
    Output,
    Check,
    Variable,
}

impl CheckKind {
    pub(crate) const ALL: [Self; 4] = [Self::Resource, Self::Output, Self::Check, Self::Variable];

    /// As a state file spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Resource => "resource",
            Self::Output => "output",
            Self::Check => "check",
            Self::Variable => "var",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CheckStatus {
    Unknown,
    Pass,
    Fail,
    Error,
}

impl CheckStatus {
    pub(crate) const ALL: [Self; 4] = [Self::Unknown, Self::Pass, Self::Fail, Self::Error];

    /// As states and plans spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Error => "error",
        }
    }
}

/// The results for every instance of one block.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CheckResult {
    pub kind: CheckKind,
    pub config_addr: String,
    pub status: CheckStatus,
    pub objects: Vec<CheckObject>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CheckObject {
    pub addr: String,
    pub status: CheckStatus,
    pub messages: Vec<String>,
}

/// The peers write results in a random order, which therefore means nothing.
pub(crate) fn same_results(a: &Option<Vec<CheckResult>>, b: &Option<Vec<CheckResult>>) -> bool {
    let sorted = |results: &Option<Vec<CheckResult>>| {
        let mut results = results.clone().unwrap_or_default();
        results.iter_mut().for_each(|result| result.objects.sort());
        results.sort();
        results
    };
    a == b || sorted(a) == sorted(b)
}
