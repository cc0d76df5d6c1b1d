//! Runs the engine on files in memory, against the fake cloud.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::LazyLock;

use terrane_addr::ProviderAddr;
use terrane_config::{Loader, Schemas, Snapshot};
use terrane_diag::{Diagnostics, Sources};
use terrane_engine::{Engine, Host, Inputs, Parallelism, PlanOptions, Project};
use terrane_plan::Plan;
use terrane_state::State;
use terrane_syntax::Dialect;
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

use crate::fake::{Journal, Shared, schema};

/// The text of each file, by its path.
pub type Files = BTreeMap<String, String>;

const DIALECT: Dialect = Dialect::Terraform;

/// Two providers for one cloud, so that one can be configured from the objects of the other.
static SCHEMAS: LazyLock<Schemas> = LazyLock::new(|| {
    let provider = |name| (ProviderAddr::implied(name, DIALECT), schema(name));
    Schemas(["fake", "guest"].map(provider).into())
});

pub struct Bench {
    pub world: Shared,
    pub parallelism: Parallelism,
    runtime: Runtime,
}

/// A loaded configuration.
pub struct Session<'s> {
    bench: &'s Bench,
    engine: Engine<'s>,
}

impl Default for Bench {
    fn default() -> Bench {
        let runtime = Builder::new_current_thread().enable_time().build().expect("a runtime");
        Bench {
            world: Shared::default(),
            parallelism: Parallelism::AtMost(NonZeroUsize::MIN),
            runtime,
        }
    }
}

impl Bench {
    pub fn state(&self) -> State {
        self.world.lock().journal.state.clone()
    }

    /// Panics if the files do not load.
    pub fn open<T>(&self, files: &Files, work: impl FnOnce(&Session) -> T) -> T {
        let files = files.iter().map(|(path, text)| (path.clone(), text.clone().into()));
        let files = Snapshot { files: files.collect(), ..Snapshot::default() };
        let (sources, mut diags) = (Sources::default(), Diagnostics::default());
        let loader = Loader { sources: &sources, dialect: DIALECT, files: &files, modules: &files };
        let config = loader.load(Path::new("."), &mut diags);
        assert!(!diags.has_errors(), "the files do not load: {diags:?}");
        let stop = CancellationToken::new();
        self.world.lock().stop = stop.clone();
        let host = Host {
            launcher: &self.world,
            observer: &self.world,
            stop,
            parallelism: self.parallelism,
            workspace: "default",
            original_dir: ".",
        };
        let project = Project { config: &config, schemas: &SCHEMAS, sources: &sources };
        work(&Session { bench: self, engine: Engine::new(project, host) })
    }
}

impl Session<'_> {
    pub fn plan(&self, options: &PlanOptions) -> Result<Plan, Diagnostics> {
        let mut diags = Diagnostics::default();
        let planning = self.engine.plan(self.bench.state(), options, &mut diags);
        let plan = self.bench.runtime.block_on(planning);
        plan.ok().filter(|plan| !plan.errored && !diags.has_errors()).ok_or(diags)
    }

    pub fn apply(&self, plan: &Plan) -> Diagnostics {
        let world = &self.bench.world;
        let fails_after = world.lock().journal.fails_after;
        world.lock().journal = Journal::starting_from(plan.prior_state.clone());
        world.lock().journal.fails_after = fails_after;
        let mut diags = Diagnostics::default();
        self.bench.runtime.block_on(self.engine.apply(plan, &Inputs::new(), world, &mut diags));
        diags
    }
}
