//! Holds `-converge` and `-minimal-refresh` against the ordinary plan that they stand in for.

use std::collections::BTreeSet;

use terrane_engine::PlanOptions;
use terrane_plan::{Action, Change, Plan, Reason};

use crate::Bench;
use crate::fake::{Cloud, text};
use crate::judge::Verdict;
use crate::scenario::{Model, Round};

/// What one plan would do after a full refresh, if it knew every size.
pub struct Reference(Vec<Change>);

impl Reference {
    pub fn of(bench: &Bench, round: &Round, options: &PlanOptions) -> Option<Reference> {
        (round.converges || round.minimal_refresh).then_some(())?;
        let files = Model { foresees: true, ..round.model.clone() }.files(&[]);
        let options = PlanOptions { minimal_refresh: false, rounds: None, ..options.clone() };
        bench.open(&files, |session| session.plan(&options)).ok().map(|it| Reference(it.changes))
    }

    /// A round may know more than the reference, and so need less.
    pub fn check_plan(&self, plan: &Plan) -> Verdict {
        let doomed = ended(&self.0);
        match ended(&plan.changes).difference(&doomed).next() {
            Some(id) => Err(format!("{id} is destroyed, which a single plan would not do")),
            None => Ok(()),
        }
    }

    /// After the last round, all that was to go for a reason of its own is gone.
    pub fn check_outcome(&self, cloud: &Cloud, triggers_are_sure: bool) -> Verdict {
        let due = self.0.iter().filter(|change| match change.reason {
            Some(Reason::ReplaceByTriggers) => triggers_are_sure,
            Some(Reason::ReplaceByRequest | Reason::ReplaceBecauseTainted) => true,
            _ => change.action == Action::Delete,
        });
        match ended(due).into_iter().find(|id| cloud.things.contains_key(id)) {
            Some(id) => Err(format!("{id} is kept, which a single plan would destroy")),
            None => Ok(()),
        }
    }
}

/// Whatever else has drifted, no change may start from an object that is gone.
pub fn check_fresh(plan: &Plan, cloud: &Cloud) -> Verdict {
    let acting =
        plan.changes.iter().filter(|it| it.action == Action::Update || it.action.deletes());
    match acting.map(|it| text(&it.before, "id")).find(|id| !cloud.things.contains_key(id)) {
        Some(id) => Err(format!("a minimal refresh plans a change to {id}, which is gone")),
        None => Ok(()),
    }
}

fn ended<'c>(changes: impl IntoIterator<Item = &'c Change>) -> BTreeSet<String> {
    let deletes = changes.into_iter().filter(|change| change.action.deletes());
    deletes.map(|change| text(&change.before, "id")).collect()
}
