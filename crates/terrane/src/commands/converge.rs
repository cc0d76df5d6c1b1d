//! `apply -converge`: plans and applies, round after round, until nothing is put off.

use std::collections::{BTreeSet, HashSet};
use std::mem::ManuallyDrop;
use std::time::Duration;

use terrane_addr::ResourceInstance;
use terrane_backend::Lock;
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::{Engine, PlanOptions, Rounds};
use terrane_plan::{Plan, Stakes, Totals, Wait};

use super::{apply, plan};
use crate::backend;
use crate::context::{Context, OrReport};
use crate::project_file::guard;
use crate::setup::{Held, Setup};
use crate::ui::terminal;

/// An API may take a moment to serve what the last round made. These are the waits for it, in seconds.
const PAUSES: [u64; 3] = [1, 2, 4];

const STALLED: &str = "The apply cannot converge";
const MOST_ROUNDS: usize = 100;

struct Convergence<'a> {
    context: &'a Context<'a>,
    setup: &'a Setup<'a>,
    engine: &'a Engine<'a>,
    lock: &'a Lock,
    options: PlanOptions,
    /// The objects whose `replace_triggered_by` has fired, but that are yet to be replaced.
    owed: BTreeSet<ResourceInstance>,
    /// What the plans of earlier rounds have warned of, which is not said again.
    warnings: HashSet<Diagnostic>,
}

pub async fn run(
    context: &Context<'_>,
    setup: &Setup<'_>,
    held: Held,
    options: PlanOptions,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    let engine = ManuallyDrop::new(setup.engine());
    let (lock, owed, warnings) = (&held.lock, BTreeSet::new(), HashSet::new());
    let mut run = Convergence { context, setup, engine: &engine, lock, options, owed, warnings };
    let outcome = run.apply_rounds(diags).await;
    let done = run.rounds().count();
    if outcome.is_err() && done > 0 {
        let detail = format!("What was applied up to and in round {done} is saved in the state.");
        diags.push(Diagnostic::warning("The apply stopped part of the way", detail));
    }
    if outcome.is_err() && !run.owed.is_empty() {
        diags.push(still_due(&run.owed));
    }
    outcome
}

/// The change that fired a trigger is applied, so no later plan can tell.
fn still_due(owed: &BTreeSet<ResourceInstance>) -> Diagnostic {
    let detail = format!(
        "replace_triggered_by has fired for objects that were put off, and will not fire again. \
         To replace them, give the next apply:{}",
        replace_flags(owed)
    );
    Diagnostic::warning("Some replacements are still due", detail)
}

fn replace_flags<'a>(addrs: impl IntoIterator<Item = &'a ResourceInstance>) -> String {
    let flag = |addr: &ResourceInstance| {
        format!("\n  -replace={}", shlex::try_quote(&addr.to_string()).unwrap_or_default())
    };
    addrs.into_iter().map(flag).collect()
}

impl Convergence<'_> {
    fn rounds(&mut self) -> &mut Rounds {
        self.options.rounds.get_or_insert_default()
    }

    async fn apply_rounds(&mut self, diags: &mut Diagnostics) -> Result<(), Reported> {
        let (context, setup) = (self.context, self.setup);
        let (mut totals, mut spent) = (Totals::default(), 0);
        loop {
            let number = self.rounds().count() + 1;
            if number > MOST_ROUNDS {
                let detail = format!("Something is still put off after {MOST_ROUNDS} rounds.");
                return Err(diags.fail(Diagnostic::error(STALLED, detail)));
            }
            context.view.round(number);
            let plan = self.plan(diags).await?;
            if number == 1 {
                guard::warn_of_idle_settings(context, setup, &plan, diags);
            }
            let options = &self.options;
            apply::review(context, setup, self.engine, &plan, &options.allow_destroy, spent, diags)
                .await?;
            self.owe(&plan.put_off.triggered);
            let applied =
                apply::perform(context, self.engine, &plan, &self.options.inputs, self.lock, diags)
                    .await;
            let (done, state) = applied.inspect_err(|_| self.drop_replaced(&plan))?;
            self.owed = plan.put_off.triggered.iter().cloned().collect();
            totals += done;
            if plan.put_off.is_empty() {
                apply::conclude(context, totals, &state);
                return Ok(());
            }
            spent += Stakes::of_operations(&plan).unallowed(&self.options.allow_destroy).len();
            self.rounds().add(&plan);
        }
    }

    /// They are named beforehand, since a run that is killed has no last word.
    fn owe(&mut self, triggered: &[ResourceInstance]) {
        let flags = replace_flags(triggered.iter().filter(|&it| self.owed.insert(it.clone())));
        if !flags.is_empty() {
            self.context.view.say(&format!(
                "\nThis round fires replace_triggered_by for objects that are put off. If the run \
                 is killed before it replaces them, give the next apply:{flags}"
            ));
            terminal::flush();
        }
    }

    /// A round that failed may still have made some of the replacements.
    fn drop_replaced(&mut self, plan: &Plan) {
        let Some(snapshot) = self.lock.read() else { return };
        self.owed.retain(|addr| {
            let [before, after] = [&plan.prior_state, &snapshot.state]
                .map(|state| state.object(addr, None).map(|object| &object.attributes));
            before == after
        });
    }

    /// A plan that is the last, or that brings the next one further.
    async fn plan(&mut self, diags: &mut Diagnostics) -> Result<Plan, Reported> {
        let (context, setup) = (self.context, self.setup);
        let mut pauses = PAUSES.into_iter().map(Duration::from_secs);
        loop {
            let mut snapshot = self.lock.read();
            if let Some(snapshot) = &mut snapshot {
                backend::hand_over(context, Some(&setup.config), &mut snapshot.state)
                    .or_report(diags)?;
            }
            let mut found = Diagnostics::default();
            let plan =
                plan::make(context, setup, self.engine, snapshot, &self.options, &mut found).await;
            let rounds = self.rounds();
            let stalled = plan.as_ref().ok().filter(|plan| {
                !plan.errored && !plan.put_off.is_empty() && !rounds.are_advanced_by(plan)
            });
            let Some(put_off) = stalled.map(|plan| &plan.put_off) else {
                let is_news = |it: &Diagnostic| it.is_error() || self.warnings.insert(it.clone());
                diags.extend(found.into_iter().filter(is_news));
                return plan.map(ManuallyDrop::into_inner);
            };
            let may_pass =
                rounds.count() > 0 && put_off.items.iter().any(|(wait, _)| *wait == Wait::Provider);
            let Some(pause) = pauses.next().filter(|_| may_pass) else {
                context.view.put_off(put_off);
                diags.extend(found.into_iter().chain(put_off.obstacles.iter().cloned()));
                let detail = "Applying more would not help with what is put off. The other \
                              errors say what that waits for.";
                return Err(diags.fail(Diagnostic::error(STALLED, detail)));
            };
            context.view.say(&format!("A provider is not ready. Planning again in {pause:?}."));
            context.interrupts.stop.run_until_cancelled(tokio::time::sleep(pause)).await;
        }
    }
}
