//! The progress and results of tests.

use std::time::Duration;

use jiff::Timestamp;
use terrane_addr::{DeposedKey, ResourceInstance};
use terrane_diag::{Diagnostic, Diagnostics};
use terrane_state::State;
use terrane_value::{Str, Value};

use crate::Plan;

/// From the best to the worst: a file has the worst of its runs, and a suite that of its files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Skip,
    Pass,
    /// An assertion is false.
    Fail,
    Error,
}

#[derive(Clone, Debug, Default)]
pub struct FileReport {
    pub name: Str,
    pub status: Status,
    /// In the order of the file.
    pub runs: Vec<RunReport>,
    /// What is about no single run.
    pub diagnostics: Diagnostics,
    /// One for each state that could not be cleaned up.
    pub leftovers: Vec<Leftovers>,
}

#[derive(Clone, Debug, Default)]
pub struct RunReport {
    pub name: Str,
    pub status: Status,
    pub findings: Vec<Finding>,
    pub assertions: usize,
    /// When it started and how long it took, unless it was skipped.
    pub timing: Option<(Timestamp, Duration)>,
    /// Why it was skipped.
    pub excuse: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub diagnostic: Diagnostic,
    /// The two sides of an `==` that a failed assertion found to differ, with their marks.
    pub sides: Option<[Value; 2]>,
}

/// What the assertions of a run were about.
#[derive(Clone, Copy, Debug)]
pub enum Evidence<'a> {
    Plan(&'a Plan),
    State(&'a State),
}

/// The objects that one state still has after cleaning up.
#[derive(Clone, Debug, Default)]
pub struct Leftovers {
    /// The run that last applied to the state.
    pub run: Str,
    pub objects: Vec<(ResourceInstance, Option<DeposedKey>)>,
    /// Where the state is, unless all its objects are mocked.
    pub saved: Option<String>,
    pub diagnostics: Diagnostics,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunStage {
    Starting,
    Running(Duration),
    CleaningUp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub status: Status,
    pub passed: usize,
    pub failed: usize,
    pub errored: usize,
    pub skipped: usize,
}

impl Tally {
    pub fn of(files: &[FileReport]) -> Self {
        let runs = || files.iter().flat_map(|file| &file.runs);
        let count = |status| runs().filter(|run| run.status == status).count();
        Self {
            status: files.iter().map(|file| file.status).fold(Status::Pass, Ord::max),
            passed: count(Status::Pass),
            failed: count(Status::Fail),
            errored: count(Status::Error),
            skipped: count(Status::Skip),
        }
    }
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, sides: None }
    }
}
