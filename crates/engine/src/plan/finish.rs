//! Gathers what a walk has found into a plan, and orders its changes.

use jiff::Timestamp;
use rustc_hash::FxHashSet;
use terrane_addr::{Mode, ResourceInstance};
use terrane_diag::{Diagnostic, Reported};
use terrane_expr::Phase;
use terrane_plan::{Action, Change, Operations, Plan, PlanMode};
use terrane_state::CheckResult;

use super::{Planner, relevant};
use crate::eval::Checks;
use crate::inspect::explain::reads_of;
use crate::order;

impl Planner<'_> {
    pub(super) fn finish(self, outcome: Result<(), Reported>) -> Plan {
        let (run, options) = (self.run, self.options);
        let blueprint = run.blueprint();
        let outputs = self.output_changes();
        self.warn_of_unused_options(outcome.is_ok());
        let (mut changes, mut drift) = (self.changes.take(), self.drift.take());
        for list in [&mut changes, &mut drift] {
            list.sort_by(|a, b| (&a.addr, a.deposed).cmp(&(&b.addr, b.deposed)));
        }
        // A destroy leaves nothing that could have drifted.
        drift.retain(|_| options.mode != PlanMode::Destroy);
        let relevant_attributes =
            relevant::find(run, options.mode, &self.dropped_data(), &changes, &outputs);
        let mut plan = Plan {
            mode: options.mode,
            selection: options.selection.clone(),
            timestamp: match run.phase {
                Phase::Plan { timestamp } => timestamp,
                Phase::Validate | Phase::Apply { .. } => Timestamp::default(),
            },
            settings: blueprint.project.settings(&options.inputs),
            earlier_reads: reads_of(&self.stored),
            prior_state: self.refreshed.take(),
            invocations: self.invocations.take(),
            relevant_attributes,
            checks: self.check_results(),
            changes,
            moves: self.origins.iter().map(|(to, from)| (to.clone(), from.addr.clone())).collect(),
            trusts_state: options.skip_refresh || options.minimal_refresh,
            drift,
            outputs,
            ..Plan::default()
        };
        let variables = &blueprint.project.config.root().variables;
        for (name, input) in &options.inputs {
            match variables.get(name).map(|variable| variable.ephemeral) {
                Some(true) => _ = plan.ephemeral_variables.insert(name.clone()),
                Some(false) => _ = plan.variables.insert(name.clone(), input.value.unmarked_deep()),
                None => {}
            }
        }
        let keeps_old = self.hold_back(&mut plan);
        self.warn_of_forgotten(&plan.changes);
        let ordered = outcome.and_then(|()| self.order(&plan, &keeps_old));
        plan.errored = ordered.is_err();
        Plan { operations: ordered.unwrap_or_default(), ..plan }
    }

    /// Terraform's totals do not count these, so a reader could miss them.
    fn warn_of_forgotten(&self, changes: &[Change]) {
        let forgotten = changes.iter().filter(|change| change.action == Action::Forget);
        let mut names: Vec<_> = forgotten.map(|change| format!("\n  {}", change.addr)).collect();
        names.dedup();
        if !names.is_empty() {
            let detail = format!(
                "This plan takes these out of the state and leaves them running. To manage one again, import it:{}",
                names.concat()
            );
            self.run.warn(Diagnostic::warning("Some objects will no longer be managed", detail));
        }
    }

    /// The data sources that a destroy removes from the state.
    fn dropped_data(&self) -> Vec<ResourceInstance> {
        if self.options.mode != PlanMode::Destroy {
            return Vec::new();
        }
        let state = self.refreshed.borrow();
        let addrs = state.objects().map(|(addr, ..)| addr);
        addrs
            .filter(|addr| addr.resource.mode == Mode::Data && self.coverage.destroys(addr))
            .collect()
    }

    /// A destroy leaves nothing that a result could be about.
    fn check_results(&self) -> Vec<CheckResult> {
        let blueprint = self.run.blueprint();
        if self.options.mode != PlanMode::Destroy {
            return self.run.checks.results(blueprint);
        }
        let untested = Checks::default();
        for (vertex, _) in blueprint.root_outputs().filter(|(at, _)| self.coverage.selects(*at)) {
            untested.expect(vertex, [blueprint.graph[vertex].address(&"")]);
        }
        untested.results(blueprint)
    }

    fn order(
        &self,
        plan: &Plan,
        keeps_old: &FxHashSet<ResourceInstance>,
    ) -> Result<Operations, Reported> {
        let modules =
            self.run.frames.all().iter().map(|frame| (frame.module, frame.addr.clone())).collect();
        let evaluated = |vertex| self.coverage.evaluates(vertex) && !self.is_put_off(vertex);
        let spared = self.coverage.spared(self.run.blueprint(), &plan.changes);
        if !spared.is_empty() {
            let mut names: Vec<_> = spared.iter().map(|addr| format!("\n  {addr}")).collect();
            names.sort();
            let detail = format!(
                "No target needs these, so an apply leaves them as they are. To include one, target it:{}",
                names.concat()
            );
            self.run.warn(Diagnostic::warning("Some planned changes will not be applied", detail));
        }
        let is_left_out = |change: &Change| spared.contains(&change.addr);
        let inputs = order::Inputs {
            plan,
            stored: &self.stored,
            modules,
            evaluated: &evaluated,
            is_left_out: &is_left_out,
            keeps_old,
        };
        self.run.attempt(|diags| order::order(self.run.blueprint(), inputs, diags))
    }
}
