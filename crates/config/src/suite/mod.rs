//! What test files declare. Each `span` is a block's header.

mod load;
mod overrides;
mod providers;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use terrane_addr::{Constraints, Mode, ModulePath, ProviderAddr, ResourceInstance, Target};
use terrane_diag::{Diagnostics, Span};
use terrane_syntax::{Attribute, Expr};
use terrane_value::Str;

pub(crate) use self::load::is_for_tofu;
pub use self::providers::Wired;
use crate::{Condition, Config, ModuleCall, PassedProvider, ProviderBlock, ProviderRef, Variable};

/// The test files of a module, in name order.
#[derive(Clone, Debug, Default)]
pub struct Suite {
    pub files: Vec<TestFile>,
}

#[derive(Clone, Debug, Default)]
pub struct TestFile {
    /// Its path from the root module's folder.
    pub name: Str,
    /// Where the modules of its runs are among the installed ones, as `test.tests.main`.
    pub path: ModulePath,
    pub is_in_test_folder: bool,
    /// The `variable` blocks, which describe values that come from outside.
    pub declared: BTreeMap<Str, Variable>,
    pub variables: BTreeMap<Str, Attribute>,
    pub providers: BTreeMap<ProviderRef, TestProvider>,
    pub overrides: Vec<Override>,
    pub runs: Vec<TestRun>,
    /// The runs that anything outside the `run` blocks names.
    pub named_runs: BTreeSet<Str>,
}

#[derive(Clone, Debug)]
pub struct TestProvider {
    pub block: ProviderBlock,
    pub mock: Option<Mock>,
}

/// The contents of a `mock_provider` block, with those of its source.
#[derive(Clone, Debug, Default)]
pub struct Mock {
    pub defaults: BTreeMap<(Mode, Str), Canned>,
    pub overrides: Vec<Override>,
    pub(crate) during: Option<Step>,
    pub(crate) source: Option<(Str, Span)>,
}

/// Values that take the place of computed ones.
#[derive(Clone, Debug)]
pub struct Canned {
    pub values: Option<Expr>,
    /// When they become known, if the block or the provider around it says.
    pub during: Option<Step>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Override {
    pub target: Target,
    pub target_span: Span,
    pub canned: Canned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Plan,
    Apply,
}

#[derive(Clone, Debug)]
pub struct TestRun {
    pub name: Str,
    pub command: Step,
    pub options: RunOptions,
    pub variables: BTreeMap<Str, Attribute>,
    pub module: Option<RunModule>,
    /// Empty if the run takes all the file's providers.
    pub providers: BTreeMap<ProviderRef, PassedProvider>,
    pub overrides: Vec<Override>,
    pub asserts: Vec<Condition>,
    pub expected_failures: Vec<ExpectedFailure>,
    pub state_key: Option<Str>,
    pub parallel: bool,
    /// The other runs, and the variables, that the block names.
    pub named_runs: BTreeSet<Str>,
    pub named_variables: BTreeSet<Str>,
    /// What fails this run alone, and does not prevent installing.
    pub faults: Diagnostics,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub refresh_only: bool,
    pub skip_refresh: bool,
    pub replace: Vec<ResourceInstance>,
    pub targets: Vec<Target>,
}

/// The module that a run uses in place of the root module.
#[derive(Clone, Debug)]
pub struct RunModule {
    pub call: ModuleCall,
    /// Where it is among the installed modules. The modules that it calls are below that.
    pub path: ModulePath,
    /// Absent only after an error.
    pub config: Option<Arc<Config>>,
}

#[derive(Clone, Debug)]
pub struct ExpectedFailure {
    /// A variable, output, check, resource or resource instance of the root module.
    pub object: String,
    pub span: Span,
}

impl Suite {
    /// The configuration of each module that runs use in place of the root module, once.
    pub fn configs(&self) -> Vec<&Config> {
        let runs = self.files.iter().flat_map(|file| &file.runs);
        let configs = runs.filter_map(|run| run.module.as_ref()?.config.as_ref());
        let mut seen = BTreeSet::new();
        configs.filter(|config| seen.insert(Arc::as_ptr(config))).map(|it| &**it).collect()
    }

    /// What shows without running anything, but did not prevent loading.
    pub fn faults(&self, main: &Config) -> Diagnostics {
        let of_runs =
            self.files.iter().flat_map(|file| &file.runs).flat_map(|run| run.faults.iter());
        self.files
            .iter()
            .flat_map(|file| file.idle_overrides(main))
            .chain(of_runs.cloned())
            .collect()
    }

    /// What the root module and the modules of runs require together.
    pub fn requirements(&self, main: &Config) -> BTreeMap<ProviderAddr, Constraints> {
        let mut all = main.requirements();
        for (provider, versions) in self.configs().into_iter().flat_map(Config::requirements) {
            let allowed = all.entry(provider).or_default();
            *allowed = allowed.clone().and(&versions);
        }
        for provider in self.files.iter().flat_map(|file| file.own_requirements(main)) {
            all.entry(provider).or_default();
        }
        all
    }
}

impl TestRun {
    pub fn config<'c>(&'c self, main: &'c Config) -> &'c Config {
        self.module.as_ref().and_then(|module| module.config.as_deref()).unwrap_or(main)
    }
}
