//! Destroys what the runs of a file made, and names what is left.

use futures_util::future::join_all;
use terrane_diag::Diagnostics;
use terrane_engine::PlanOptions;
use terrane_plan::PlanMode;
use terrane_plan::report::{Leftovers, RunStage};

use crate::file::Session;
use crate::rig::{Phase, Rig};
use crate::storage::{Slot, managed_objects};

impl<'a> Session<'a> {
    /// The state that was used last goes first, but none before those that were made from its outputs.
    pub async fn clean_up(&self, slots: &[Slot<'a>]) -> Vec<Leftovers> {
        let mut left: Vec<_> =
            (0..slots.len()).filter(|&it| slots[it].applier.borrow().is_some()).collect();
        left.sort_by_key(|&it| std::cmp::Reverse(slots[it].rank.get()));
        let is_parallel =
            |it: usize| slots[it].applier.borrow().as_ref().is_some_and(|rig| rig.run.parallel);
        let mut failures = Vec::new();
        while let Some(&latest) = left.first() {
            let is_needed = |it: usize| {
                left.iter().any(|&other| other != it && slots[other].needs.borrow().contains(&it))
            };
            let mut free = left.iter().copied().filter(|&it| !is_needed(it));
            // States may have been made from each other's outputs.
            let first = free.next().unwrap_or(latest);
            let beside = free.take_while(|&it| is_parallel(first) && is_parallel(it));
            let wave: Vec<_> =
                [first].into_iter().chain(beside).take(self.bench.width.get()).collect();
            let outcomes = join_all(wave.iter().map(|&it| self.clean_slot(&slots[it]))).await;
            failures.extend(outcomes.into_iter().flatten());
            left.retain(|it| !wave.contains(it));
        }
        failures
    }

    async fn clean_slot(&self, slot: &Slot<'a>) -> Option<Leftovers> {
        let rig = slot.applier.take()?;
        let mut diagnostics = Diagnostics::default();
        if !slot.state.borrow().is_empty() && !self.bench.abort.is_cancelled() {
            self.bench.reporter.run_progressed(self.file, rig.run, RunStage::CleaningUp);
            if managed_objects(&slot.state.borrow()).next().is_some() {
                diagnostics = self.destroy(&rig, slot).await;
            }
        }
        let objects: Vec<_> = managed_objects(&slot.state.borrow()).collect();
        let saved = slot.release(&self.bench.storage);
        let is_clean = objects.is_empty() && saved.is_none() && !diagnostics.has_errors();
        let leftovers = Leftovers { run: rig.run.name.clone(), objects, saved, diagnostics };
        self.bench.reporter.cleaned_up(self.file, &leftovers);
        (!is_clean).then_some(leftovers)
    }

    /// With the configuration, variables and overrides of the run that last applied.
    async fn destroy(&self, rig: &Rig<'a>, slot: &Slot<'a>) -> Diagnostics {
        rig.phase.set(Phase::CleaningUp);
        let stop = self.bench.abort.child_token();
        let engine = rig.engine(stop.clone());
        let options = PlanOptions {
            mode: PlanMode::Destroy,
            inputs: rig.module_inputs(),
            ..PlanOptions::default()
        };
        let (planned, reports) = self.plan(&engine, slot.state_for(rig), &options).await;
        // The run has shown the warnings about its configuration.
        let mut diags: Diagnostics =
            reports.without_advice().into_iter().filter(|it| it.is_error()).collect();
        if let Ok(plan) = diags.check().and(planned).map(|(plan, _)| plan) {
            diags.extend(
                self.apply((rig, &engine, &stop), slot, &plan, &options).await.1.without_advice(),
            );
        }
        diags
    }
}
