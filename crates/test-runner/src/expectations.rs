//! `expect_failures`: which reports of conditions a run was waiting for.

use rustc_hash::FxHashMap;
use terrane_config::suite::ExpectedFailure;
use terrane_diag::{Diagnostic, Diagnostics, Severity};
use terrane_engine::Console;

/// What one plan or apply reported.
pub struct Reports {
    all: Diagnostics,
    /// The objects whose conditions made a report.
    objects: FxHashMap<Diagnostic, Vec<String>>,
}

impl Reports {
    pub fn new(all: Diagnostics, console: Option<&Console>) -> Self {
        let mut objects = FxHashMap::<_, Vec<_>>::default();
        for (report, object) in console.into_iter().flat_map(Console::take_breaches) {
            objects.entry(report).or_default().push(object);
        }
        Self { all, objects }
    }

    pub fn has_errors(&self) -> bool {
        self.all.has_errors()
    }

    /// Leaves out what was expected, and adds an error for what did not happen. In a test, a
    /// condition that would only warn is an error too.
    pub fn against(self, expected: &[ExpectedFailure]) -> Diagnostics {
        let missing = expected.iter().filter(|it| !self.has(it)).map(|it| {
            let detail =
                format!("A condition of {} was expected to fail, but none did.", it.object);
            Diagnostic::error("Missing expected failure", detail).at(it.span)
        });
        let is_expected = |object: &String| expected.iter().any(|it| covers(it, object));
        let unexpected = self.all.iter().filter_map(|report| match self.objects.get(report) {
            Some(objects) if objects.iter().all(is_expected) => None,
            Some(_) => Some(Diagnostic { severity: Severity::Error, ..report.clone() }),
            None => Some(report.clone()),
        });
        unexpected.chain(missing).collect()
    }

    /// For a failed plan that was to be applied.
    pub fn preventing_apply(self, expected: &[ExpectedFailure]) -> Diagnostics {
        let early = expected.iter().filter(|it| self.has(it)).map(|it| {
            let detail = format!(
                "{} failed as expected, but while planning, so nothing could be applied. Give this \
                 run command = plan.",
                it.object
            );
            Diagnostic::warning("Expected failure while planning", detail).at(it.span)
        });
        early.chain(self.all.iter().cloned()).collect()
    }

    /// Without the warnings of conditions, which are checked again or no longer matter.
    pub fn without_advice(self) -> Diagnostics {
        let is_kept = |report: &Diagnostic| report.is_error() || !self.objects.contains_key(report);
        self.all.into_iter().filter(is_kept).collect()
    }

    fn has(&self, expected: &ExpectedFailure) -> bool {
        let mut objects = self.all.iter().filter_map(|report| self.objects.get(report)).flatten();
        objects.any(|object| covers(expected, object))
    }
}

/// A resource stands for all its instances.
fn covers(expected: &ExpectedFailure, object: &str) -> bool {
    object
        .strip_prefix(&expected.object)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
}
