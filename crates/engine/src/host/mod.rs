//! What the engine needs from the program around it.

pub mod stand_in;

use std::num::NonZeroUsize;
use std::sync::Arc;

use async_trait::async_trait;
use terrane_addr::ProviderAddr;
use terrane_diag::Diagnostic;
use terrane_plan::{Event, Milestone};
use terrane_provider::{Provider, Provisioner};
use tokio_util::sync::CancellationToken;

use crate::StandIns;

#[async_trait(?Send)]
pub trait Launcher {
    /// An instance of a provider that nobody has configured. Validating and planning together
    /// ask for one for each provider configuration in use, and applying asks again.
    async fn start(&self, provider: &ProviderAddr) -> Result<Arc<dyn Provider>, Diagnostic>;

    /// Says that apply will `start` this provider once more, if the plan is approved.
    fn expect(&self, provider: &ProviderAddr);

    fn provisioner(&self, name: &str) -> Option<Arc<dyn Provisioner>>;

    /// The most objects that a provider may work on at once, over all its configurations.
    fn limit(&self, _provider: &ProviderAddr) -> Option<NonZeroUsize> {
        None
    }

    /// Only a test has these.
    fn stand_ins(&self) -> Option<&dyn StandIns> {
        None
    }
}

pub trait Observer {
    fn observe(&self, event: Event<'_>);

    fn pass(&self, _milestone: Milestone<'_>) {}

    /// Whether to work out the critical path of each phase.
    fn keeps_time(&self) -> bool {
        false
    }
}

/// How many objects providers work on at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parallelism {
    /// Ten. Refreshes widen while the API keeps up, and objects that wait their turn are validated meanwhile.
    Usual,
    /// A cap on calls of every kind.
    AtMost(NonZeroUsize),
}

impl Parallelism {
    pub(crate) const USUAL: usize = 10;

    pub fn width(self) -> usize {
        match self {
            Self::Usual => Self::USUAL,
            Self::AtMost(most) => most.get(),
        }
    }
}

#[derive(Clone)]
pub struct Host<'a> {
    pub launcher: &'a dyn Launcher,
    pub observer: &'a dyn Observer,
    /// Once cancelled, nothing new starts, and work under way is asked to end and is recorded.
    /// The engine may not yield for a long time, so cancel it from another thread.
    pub stop: CancellationToken,
    pub parallelism: Parallelism,
    pub workspace: &'a str,
    /// The folder that the program was started in, before any `-chdir`: `path.cwd`.
    pub original_dir: &'a str,
}
