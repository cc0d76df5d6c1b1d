//! Plays a scenario, and checks what must hold after each run.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use terrane_addr::Mode;
use terrane_diag::Diagnostics;
use terrane_engine::{Parallelism, PlanOptions};
use terrane_plan::{Action, Plan, PlanMode};
use terrane_state::{Snapshot, State};
use terrane_syntax::Dialect;

use crate::fake::{Cloud, INJECTED, THING, text};
use crate::limits::give_way;
use crate::reference::{Reference, check_fresh};
use crate::scenario::{Flavor, Kind, Model, ROOT, Round, Step, rounds};
use crate::{Bench, Session};

/// What the scenarios have covered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub scenarios: usize,
    pub applies: usize,
    pub failed_applies: usize,
    /// Rounds of `-converge` that put something off.
    pub further_rounds: usize,
    /// Runs that were held against an ordinary plan.
    pub referenced: usize,
    pub calls: usize,
    pub moves: usize,
    pub deposed: usize,
    /// Pairs of a child and a parent that was to be deleted, where the cloud insisted on the order.
    pub enforced: usize,
    /// Such pairs where it gave way.
    pub waived: usize,
    /// Plans for which no order can meet every requirement.
    pub contradictory: usize,
}

pub type Verdict = Result<(), String>;

/// An error says which rule was broken, after the files and calls that led to it.
pub fn check(steps: &[Step], tally: &mut Tally) -> Verdict {
    let mut judge = Judge { bench: Bench::default(), converged: false, drifted: false };
    let mut played = Vec::new();
    tally.scenarios += 1;
    for round in rounds(steps, Flavor::Fake) {
        let verdict = judge.play(&round, tally);
        played.push((round, std::mem::take(&mut judge.bench.world.lock().calls)));
        if let Err(fault) = verdict {
            let story = played.iter().map(|(round, calls)| round.describe(calls));
            return Err(story.collect::<String>() + &fault);
        }
    }
    Ok(())
}

struct Judge {
    bench: Bench,
    /// Whether the last run made everything as the configuration says.
    converged: bool,
    /// Whether the state may have objects that were deleted behind its back.
    drifted: bool,
}

impl Judge {
    fn play(&mut self, round: &Round, tally: &mut Tally) -> Verdict {
        self.prepare(round);
        let mut options = round.options();
        if self.drifted && round.minimal_refresh {
            let plan = self.bench.open(&round.model.files(&[]), |session| session.plan(&options));
            plan.map_or(Ok(()), |plan| check_fresh(&plan, &self.bench.world.lock().cloud))?;
        }
        options.skip_refresh &= !self.drifted;
        options.minimal_refresh &= !self.drifted;
        let reference = Reference::of(&self.bench, round, &options);
        tally.referenced += usize::from(reference.is_some());
        let undisturbed = self.converged && !self.drifted && round.model.only_refactored;
        let mut clean = false;
        let drifted = self.bench.open(&round.model.files(&[]), |session| {
            // What is about to be forgotten is not refreshed.
            let drifted = self.drifted && (round.is_partial() || round.model.forgets());
            loop {
                let plan = match session.plan(&options) {
                    Ok(plan) if plan.put_off.is_empty() => through_file(&plan)?,
                    Ok(plan) => plan,
                    Err(diags) => return only_targeting(&diags, round).map(|()| self.drifted),
                };
                if undisturbed && round.mode == PlanMode::Normal && round.replace.is_empty() {
                    require_no_action(&plan, "moving blocks")?;
                }
                reference.iter().try_for_each(|reference| reference.check_plan(&plan))?;
                let is_last = plan.put_off.is_empty();
                // Nor is what has been put off.
                let drifted = drifted || (self.drifted && !is_last);
                let is_sound = self.apply(session, &plan, round, tally)?;
                compare(&self.bench.state(), &self.bench.world.lock().cloud, drifted)?;
                if !is_sound {
                    return Ok(drifted);
                }
                if is_last {
                    break;
                }
                let rounds = options.rounds.get_or_insert_default();
                if !rounds.are_advanced_by(&plan) {
                    return Err(format!("the run stalls at {:?}", plan.put_off.items));
                }
                rounds.add(&plan);
                tally.further_rounds += 1;
            }
            clean = true;
            if let Some(reference) = reference.as_ref().filter(|_| !round.is_partial()) {
                // An update that waits for a data source may turn out to be none.
                let is_sure = !round.model.blocks.values().any(|it| it.kind == Kind::Lookup);
                reference.check_outcome(&self.bench.world.lock().cloud, is_sure)?;
            }
            let options = PlanOptions { rounds: None, minimal_refresh: false, ..options };
            self.check_outcome(session, round, &options).map(|()| drifted)
        })?;
        self.drifted = drifted;
        self.converged = clean && round.mode == PlanMode::Normal && !round.is_partial();
        Ok(())
    }

    fn prepare(&mut self, round: &Round) {
        let cap = [1, 2, 10, 0][usize::from(round.timing % 4)];
        self.bench.parallelism =
            NonZeroUsize::new(cap).map_or(Parallelism::Usual, Parallelism::AtMost);
        let mut world = self.bench.world.lock();
        world.delays = Some(fastrand::Rng::with_seed(round.timing.into()));
        world.faults =
            round.faults.iter().map(|&(id, call, how)| (id.to_string(), call, how)).collect();
        world.interrupt_after = round.interrupt.map(usize::from);
        world.journal.fails_after = round.fill_disk.map(usize::from);
        for tag in round.vanish.iter().map(ToString::to_string) {
            let tagged = world.cloud.things.iter().filter(|(_, it)| text(&it.value, "tag") == tag);
            for id in tagged.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
                self.drifted |= world.cloud.vanish(&id);
            }
        }
    }

    /// Says whether the apply went without an error.
    fn apply(
        &self,
        session: &Session,
        plan: &Plan,
        round: &Round,
        tally: &mut Tally,
    ) -> Result<bool, String> {
        let stored = self.bench.state();
        give_way(&mut self.bench.world.lock().cloud, plan, &stored, &round.model, tally);
        // What is excluded is not refreshed, so a provider can be pointed at one that has vanished.
        self.bench.world.lock().cloud.ignores_endpoints |=
            self.drifted && round.mode == PlanMode::Destroy && round.is_partial();
        let diags = session.apply(plan);
        let mut world = self.bench.world.lock();
        tally.applies += 1;
        tally.failed_applies += usize::from(diags.has_errors());
        tally.calls += world.calls.len();
        tally.moves += plan.changes.iter().filter(|change| change.moved_from.is_some()).count();
        tally.deposed += plan.changes.iter().filter(|change| change.deposed.is_some()).count();
        if let Some(violation) = world.violations.first() {
            return Err(violation.clone());
        }
        only(&diags, &[INJECTED, "Interrupted", "Failed to record progress"])?;
        if !diags.has_errors() && !world.journal.intents.is_empty() {
            return Err(format!("a clean apply left intents open: {:?}", world.journal.intents));
        }
        world.journal.state = through_state_file(&world.journal.state)?;
        Ok(!diags.has_errors())
    }

    fn check_outcome(&self, session: &Session, round: &Round, options: &PlanOptions) -> Verdict {
        let state = self.bench.state();
        match (round.mode, round.is_partial()) {
            (PlanMode::Normal, partial) => {
                let again = session.plan(&PlanOptions { replace: Vec::new(), ..options.clone() });
                let again = match again {
                    Ok(again) => again,
                    // The apply may have freed the destination of a move.
                    Err(diags) => return only_targeting(&diags, round),
                };
                require_no_action(&again, "a clean apply")?;
                if !partial
                    && (again.has_changes() || again.prior_state.resources != state.resources)
                {
                    return Err("after a clean apply, the next plan changes the state".into());
                }
                if partial { Ok(()) } else { check_declared(&state, &round.model) }
            }
            (PlanMode::Destroy, false) if !state.is_empty() => Err(format!(
                "a destroy left {:?} {:?}",
                state.resources.keys(),
                state.outputs.keys()
            )),
            _ => Ok(()),
        }
    }
}

fn only(diags: &Diagnostics, expected: &[&str]) -> Verdict {
    let other = diags.iter().find(|it| it.is_error() && !expected.contains(&it.summary.as_str()));
    other.map_or(Ok(()), |it| Err(format!("unexpected error: {}: {:?}", it.summary, it.detail)))
}

/// The only reasons for which a plan may fail.
fn only_targeting(diags: &Diagnostics, round: &Round) -> Verdict {
    let excludes_former = round.exclude.as_ref().is_some_and(|it| round.model.was_removed(it));
    let expected = [
        round.is_partial().then_some("Moved resource instances excluded by targeting"),
        excludes_former.then_some("Nothing matches -exclude"),
    ];
    only(diags, &Vec::from_iter(expected.into_iter().flatten()))
}

fn require_no_action(plan: &Plan, cause: &str) -> Verdict {
    let acting = plan.changes.iter().find(|change| change.action != Action::NoOp);
    acting.map_or(Ok(()), |it| {
        Err(format!("after {cause}, the plan has {:?} {}", it.action, it.addr))
    })
}

fn through_file(plan: &Plan) -> Result<Plan, String> {
    use terrane_plan::file::{decode, encode};
    let read = encode(plan, &()).and_then(|bytes| decode(&bytes));
    let (read, ()) = read.map_err(|error| format!("the plan cannot be saved: {error}"))?;
    if read == *plan { Ok(read) } else { Err("the plan file changed the plan".into()) }
}

fn through_state_file(state: &State) -> Result<State, String> {
    use terrane_state::file::{decode, encode};
    let (lineage, tool_version) = ("lineage".into(), Dialect::Terraform.version().into());
    let snapshot = Snapshot { lineage, serial: 1, tool_version, state: state.clone() };
    let read = decode(encode(&snapshot, Dialect::Terraform));
    let read = read.map_err(|error| format!("the state cannot be read back: {error}"))?.state;
    if read == *state { Ok(read) } else { Err("the state file changed the state".into()) }
}

/// The state has exactly the cloud's objects, and knows the order in which to delete them.
fn compare(state: &State, cloud: &Cloud, drifted: bool) -> Verdict {
    let managed = state.objects().filter(|(addr, ..)| addr.resource.mode == Mode::Managed);
    let stored: BTreeMap<_, _> = managed
        .map(|(addr, _, _, object)| (object.id().unwrap_or_default(), (addr, object)))
        .collect();
    if let Some(id) = stored.keys().find(|id| !drifted && !cloud.things.contains_key(*id)) {
        return Err(format!("the state has {id}, which does not exist"));
    }
    for (id, thing) in &cloud.things {
        let Some((addr, object)) = stored.get(id) else {
            if thing.forgotten {
                continue;
            }
            return Err(format!("the state lacks {id}"));
        };
        if !object.decode(THING.ty()).is_ok_and(|value| value == thing.value) {
            return Err(format!("the state and the cloud disagree about {id}"));
        }
        let mut parents =
            thing.pins.iter().filter_map(|parent| Some(stored.get(parent)?.0.config()));
        if let Some(parent) = parents.find(|parent| !object.dependencies.contains(parent)) {
            return Err(format!("the state does not know that {addr} ({id}) depends on {parent}"));
        }
    }
    Ok(())
}

/// The state has one sound object for each declared instance, and nothing else.
fn check_declared(state: &State, model: &Model) -> Verdict {
    let creating_first = model.creating_first();
    let expected = model.ids().filter(|&id| !model.is_module(id)).flat_map(|id| {
        let flagged = model.is_managed(id) && creating_first.contains(&id);
        model.instances(id, ROOT).into_iter().map(move |addr| (addr, flagged, false))
    });
    let found = state.objects().map(|(addr, deposed, _, object)| {
        (addr.to_string(), object.create_before_destroy, object.tainted || deposed.is_some())
    });
    let (expected, found): (BTreeSet<_>, BTreeSet<_>) = (expected.collect(), found.collect());
    if expected == found {
        return Ok(());
    }
    Err(format!("as (address, create first, unsound), the state has {found:?}, not {expected:?}"))
}
