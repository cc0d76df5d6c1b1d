//! Runs test files: each `run` block is a plan or an apply with assertions about it, and each file
//! ends by destroying what it made.
//!
//! This crate never sees a terminal or a plugin's process: those come through [`Bench`].

mod assertions;
mod cleanup;
mod expectations;
mod file;
mod globals;
mod mock;
mod plugins;
mod rig;
mod run;
mod storage;
mod variables;

use std::num::NonZeroUsize;

use terrane_config::Config;
use terrane_config::suite::{Suite, TestFile, TestRun};
use terrane_diag::{Diagnostics, Reported};
use terrane_engine::{Host, Project};
use terrane_plan::report::{Evidence, FileReport, Leftovers, RunReport, RunStage};
use tokio_util::sync::CancellationToken;

use crate::file::Session;
pub use crate::globals::Globals;
use crate::plugins::Plugins;
pub use crate::storage::Storage;

/// What tests need from the program around them.
pub struct Bench<'a> {
    /// The root module, with the schemas for the whole suite.
    pub project: Project<'a>,
    /// Once its `stop` is cancelled, the runs under way finish, the rest are skipped, and what they
    /// made is destroyed.
    pub host: Host<'a>,
    /// Once this is cancelled, all work is abandoned, and what is left is named.
    pub abort: CancellationToken,
    /// How many parallel runs may be under way at once.
    pub width: NonZeroUsize,
    pub globals: &'a Globals<'a>,
    pub storage: Storage<'a>,
    pub reporter: &'a dyn Reporter,
}

/// Hears of one file at a time, in the order of these methods.
pub trait Reporter {
    fn file_started(&self, file: &TestFile);
    fn run_progressed(&self, file: &TestFile, run: &TestRun, stage: RunStage);
    /// May hide more of what the findings hold, for the final report too.
    fn run_ended(
        &self,
        file: &TestFile,
        run: &mut RunReport,
        evidence: Option<(Evidence, &Config)>,
    );
    /// The report has every run by now.
    fn cleanup_started(&self, file: &FileReport);
    fn cleaned_up(&self, file: &TestFile, leftovers: &Leftovers);
    fn file_ended(&self, file: &FileReport);
}

impl Bench<'_> {
    /// Fails only if no test could be started.
    pub async fn run(
        &self,
        suite: &Suite,
        diags: &mut Diagnostics,
    ) -> Result<Vec<FileReport>, Reported> {
        let plugins = Plugins::start(self.host.launcher, self.project, diags).await?;
        let mut reports = Vec::new();
        for file in &suite.files {
            reports.push(Session::new(self, &plugins, file).run_file().await);
        }
        Ok(reports)
    }

    /// `None` if the work was abandoned.
    async fn unless_aborted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.abort.run_until_cancelled(Box::pin(work)).await
    }
}
