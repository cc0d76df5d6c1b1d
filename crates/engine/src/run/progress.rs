//! Tells the observer what is being done to each object, and how long it took.

use std::time::Instant;

use terrane_addr::{DeposedKey, ResourceInstance};
use terrane_diag::Reported;
use terrane_plan::{Activity, Event, Stage};
use terrane_value::Value;

use super::Run;
use crate::Engine;

impl Run<'_> {
    /// Tells the observer that an activity has started.
    pub fn announce<'t>(
        &'t self,
        addr: &'t ResourceInstance,
        deposed: Option<DeposedKey>,
        activity: Activity<'t>,
        object: Option<&Value>,
    ) -> Progress<'t> {
        let progress =
            Progress { engine: self.engine, addr, deposed, activity, started: Instant::now() };
        progress.tell(Stage::Started, object);
        progress
    }
}

/// An activity under way.
pub struct Progress<'t> {
    engine: &'t Engine<'t>,
    addr: &'t ResourceInstance,
    deposed: Option<DeposedKey>,
    activity: Activity<'t>,
    started: Instant,
}

impl Progress<'_> {
    pub fn tell(&self, stage: Stage<'_>, object: Option<&Value>) {
        let Progress { addr, deposed, activity, .. } = *self;
        self.engine.host.observer.observe(Event { addr, deposed, activity, stage, object });
    }

    pub fn end(self, outcome: Result<Option<&Value>, Reported>) {
        match outcome {
            Ok(object) => self.tell(Stage::Finished(self.started.elapsed()), object),
            Err(Reported) => self.fail(),
        }
    }

    pub fn fail(&self) {
        self.tell(Stage::Failed(self.started.elapsed()), None);
    }
}
