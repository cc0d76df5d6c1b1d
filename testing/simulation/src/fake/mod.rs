//! Everything outside the engine: a cloud, its provider and a journal, which watch one another.

mod cloud;
mod journal;
mod provider;

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use terrane_addr::ProviderAddr;
use terrane_diag::Diagnostic;
use terrane_plan::{Activity, Event, Stage};
use terrane_provider::{Provider, Provisioner};
use terrane_state::Operation;
use tokio_util::sync::CancellationToken;

pub use self::cloud::{Cloud, Thing, ids, text, with};
pub use self::journal::Journal;
pub use self::provider::{INJECTED, Quirks, THING, schema};

/// How a call fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An error and no object. Nothing has happened.
    Empty,
    /// An error and an object: the one that was made or changed, or that could not be deleted.
    Partial,
    /// No reply, as from a provider that crashed before it did anything.
    Silent,
}

#[derive(Default)]
pub struct World {
    pub cloud: Cloud,
    pub journal: Journal,
    pub quirks: Quirks,
    /// By the tag of the objects that they strike.
    pub faults: Vec<(String, Operation, Fault)>,
    /// How many more calls with side effects start before the run is stopped.
    pub interrupt_after: Option<usize>,
    pub stop: CancellationToken,
    /// Decides how long each call takes. Without it, calls return at once.
    pub delays: Option<fastrand::Rng>,
    /// The calls that changed something or tried to, in order.
    pub calls: Vec<String>,
    /// Every rule that the engine has broken.
    pub violations: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Shared(Arc<Mutex<World>>);

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock()
    }

    /// Lets other calls overtake this one. Now and then it is slow enough for a whole chain to.
    async fn delay(&self) {
        let turns = self.lock().delays.as_mut().map_or(0, |random| match random.u8(..8) {
            0 => random.u8(..40),
            _ => random.u8(..2),
        });
        for _ in 0..turns {
            tokio::task::yield_now().await;
        }
    }
}

#[async_trait::async_trait(?Send)]
impl terrane_engine::Launcher for Shared {
    async fn start(&self, _: &ProviderAddr) -> Result<Arc<dyn Provider>, Diagnostic> {
        Ok(Arc::new(provider::Fake::new(self.clone())))
    }

    fn expect(&self, _: &ProviderAddr) {}

    fn provisioner(&self, _: &str) -> Option<Arc<dyn Provisioner>> {
        None
    }
}

impl terrane_engine::Observer for Shared {
    fn observe(&self, event: Event<'_>) {
        if let (Activity::Create, Stage::Finished(_), Some(object)) =
            (event.activity, event.stage, event.object)
        {
            let mut world = self.lock();
            if !world.journal.is_durable(&text(object, "id")) {
                world.violations.push(format!("{} was reported before it was durable", event.addr));
            }
        }
    }
}
