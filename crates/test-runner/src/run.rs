//! One `run` block: plans, perhaps applies, and judges the outcome.

use std::rc::Rc;
use std::time::Instant;

use jiff::Timestamp;
use terrane_config::suite::Step;
use terrane_diag::{Diagnostic, Diagnostics, Reported, without_errors};
use terrane_engine::{Console, Engine, PlanOptions};
use terrane_expr::{Environment, Phase};
use terrane_plan::report::{Evidence, Finding, RunReport, Status};
use terrane_plan::{Plan, PlanMode, Selection};
use terrane_state::State;
use tokio_util::sync::CancellationToken;

use crate::assertions::{self, Outcome};
use crate::expectations::Reports;
use crate::file::Session;
use crate::rig::Rig;
use crate::storage::Slot;

/// What a run got as far as.
enum Reached {
    Plan(Box<Plan>),
    State(State),
}

#[derive(Default)]
struct Progress {
    diags: Diagnostics,
    reached: Option<Reached>,
    verdicts: Vec<(Status, Vec<Finding>)>,
}

impl<'a> Session<'a> {
    pub async fn perform(&'a self, position: usize, slot: &Slot<'a>) -> RunReport {
        let (run, started, clock) = (&self.file.runs[position], Timestamp::now(), Instant::now());
        let mut progress = Progress::default();
        let rig = Rig::new(self, position, &mut progress.diags).map(Rc::new);
        let outcome = match &rig {
            Ok(rig) => self.operate(rig, slot, &mut progress).await,
            Err(Reported) => Err(Reported),
        };
        let Progress { diags, reached, verdicts } = progress;
        let floor = if outcome.is_ok() { Status::Pass } else { Status::Error };
        let status = verdicts.iter().map(|(status, _)| *status).fold(floor, Ord::max);
        let judged = verdicts.into_iter().flat_map(|(_, findings)| findings);
        let mut report = RunReport {
            name: run.name.clone(),
            status,
            findings: diags.into_iter().map(Finding::from).chain(judged).collect(),
            assertions: run.asserts.len(),
            timing: Some((started, clock.elapsed())),
            excuse: None,
        };
        let evidence = reached.as_ref().map(|reached| match reached {
            Reached::Plan(plan) => Evidence::Plan(plan),
            Reached::State(state) => Evidence::State(state),
        });
        let config = rig.as_ref().ok().map(|rig| &*rig.wired.config);
        self.bench.reporter.run_ended(self.file, &mut report, evidence.zip(config));
        report
    }

    async fn operate(
        &self,
        rig: &Rc<Rig<'a>>,
        slot: &Slot<'a>,
        progress: &mut Progress,
    ) -> Result<(), Reported> {
        let (run, stop) = (rig.run, self.bench.abort.child_token());
        let options = PlanOptions {
            mode: if run.options.refresh_only { PlanMode::RefreshOnly } else { PlanMode::Normal },
            selection: match run.options.targets.is_empty() {
                true => Selection::All,
                false => {
                    Selection::Only(run.options.targets.iter().cloned().map(Into::into).collect())
                }
            },
            skip_refresh: run.options.skip_refresh,
            replace: run.options.replace.clone(),
            inputs: rig.module_inputs(),
            ..PlanOptions::default()
        };
        let engine = rig.engine(stop.clone());
        let (planned, reports) = self.plan(&engine, slot.state_for(rig), &options).await;
        let Progress { diags, reached, verdicts } = progress;
        if run.command == Step::Plan || planned.is_err() {
            let is_met = without_errors(diags, |diags| {
                diags.extend(reports.against(&run.expected_failures))
            });
            let (plan, console) = planned?;
            if is_met.is_ok() {
                // A targeted plan leaves the rest unevaluated.
                if !plan.errored && plan.selection != Selection::All {
                    console.complete(&plan.prior_state);
                }
                *verdicts = self.judge(rig, &console, &plan);
            }
            *reached = Some(Reached::Plan(plan.into()));
            return is_met;
        }
        if reports.has_errors() {
            diags.extend(reports.preventing_apply(&run.expected_failures));
            return Err(Reported);
        }
        diags.extend(reports.without_advice());
        let plan = planned?.0;
        slot.applier.replace(Some(rig.clone()));
        let (console, reports) = self.apply((rig, &engine, &stop), slot, &plan, &options).await;
        let state = slot.state.borrow().clone();
        let is_met =
            without_errors(diags, |diags| diags.extend(reports.against(&run.expected_failures)));
        if let (Ok(()), Ok(console)) = (is_met, &console) {
            // What could go wrong here was reported by the apply, or is of no concern to it.
            console.complete(&state);
            *verdicts = self.judge(rig, console, &plan);
        }
        *reached = Some(Reached::State(state));
        is_met.and(console.map(drop))
    }

    pub async fn plan<'e>(
        &self,
        engine: &'e Engine<'e>,
        state: State,
        options: &PlanOptions,
    ) -> (Result<(Plan, Console<'e>), Reported>, Reports) {
        let mut diags = Diagnostics::default();
        let planned =
            self.bench.unless_aborted(engine.plan_and_inspect(state, options, &mut diags)).await;
        let planned = planned.unwrap_or_else(|| Err(diags.fail(abandoned())));
        let reports = Reports::new(diags, planned.as_ref().ok().map(|(_, console)| console));
        (planned, reports)
    }

    /// The slot has every result afterwards, however the apply ends.
    pub async fn apply<'e>(
        &self,
        (rig, engine, stop): (&Rig<'a>, &'e Engine<'e>, &CancellationToken),
        slot: &Slot<'a>,
        plan: &Plan,
        options: &PlanOptions,
    ) -> (Result<Console<'e>, Reported>, Reports) {
        let mut diags = Diagnostics::default();
        let label = format!("{}.{}", self.file.name, rig.run.name);
        let recording = slot.begin(rig, plan, (&self.bench.storage, &label), &mut diags);
        let Ok(recording) = recording else { return (Err(Reported), Reports::new(diags, None)) };
        let work = engine.apply_and_inspect(plan, &options.inputs, &recording, &mut diags);
        let console = self.bench.unless_aborted(work).await;
        let console = console.unwrap_or_else(|| Err(diags.fail(abandoned())));
        slot.finish(rig, recording, &mut diags);
        if stop.is_cancelled() {
            self.plugins.retire();
        }
        let reports = Reports::new(diags, console.as_ref().ok());
        (console, reports)
    }

    fn judge(&self, rig: &Rig, console: &Console, plan: &Plan) -> Vec<(Status, Vec<Finding>)> {
        let module = rig.wired.config.root();
        let phase = Phase::Apply { plan_timestamp: plan.timestamp };
        let mut environment =
            Environment::new(module.dialect, phase, self.bench.project.sources.clone());
        environment.echo_test.clone_from(&terrane_expr::Scope::environment(console).echo_test);
        let outcome =
            Outcome { console, module, inputs: &rig.inputs, test: rig.scope(), environment };
        self.values.add_outputs(rig.run, outcome.outputs());
        let judge = |rule| assertions::judge(rule, "Test assertion failed", &outcome);
        rig.run.asserts.iter().map(judge).collect()
    }
}

fn abandoned() -> Diagnostic {
    Diagnostic::error("Stopped by a second interrupt", "The operations in flight were abandoned.")
}
