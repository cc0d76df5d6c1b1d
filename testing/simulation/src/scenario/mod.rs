//! Scenarios: lists of steps that edit a configuration and run it.
//!
//! A step that makes no sense where it stands is passed over, so any part of a scenario is one too.

mod edit;
mod generate;
mod hcl;
mod model;

use terrane_engine::{PlanOptions, Rounds};
use terrane_plan::{PlanMode, Selection};
use terrane_state::Operation;

pub use self::generate::generate;
pub use self::hcl::Flavor;
pub use self::model::{Id, Kind, Model, ROOT, Repeat, Route, Way};
use crate::fake::Fault;

/// What a scenario needs in scope to be written as `Debug` prints it.
pub mod words {
    pub use terrane_plan::PlanMode::{Destroy, Normal, RefreshOnly};
    pub use terrane_state::Operation::{Create, Delete, Update};

    pub use super::{Kind::*, Repeat::*, Route::*, Step::*, Way::*};
    pub use crate::fake::Fault::*;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// Declares a block in a module.
    Add(Id, Kind, Id),
    Remove(Id),
    /// Removes a block, and leaves a `removed` block that says whether to destroy.
    Retire(Id, bool),
    /// Changes `count` or `for_each`, with no `moved` block.
    Scale(Id, Repeat),
    /// Makes the first block depend on the second. For the root, that is the `guest` provider.
    Refer(Id, Id, Way, Route),
    Unrefer(Id, Id),
    /// Changes an argument that can be updated in place.
    Revise(Id),
    /// Changes an argument that forces a replacement.
    Renew(Id),
    CreateFirst(Id, bool),
    /// Gives a block's IDs as a root output.
    Export(Id),
    /// Renames a block and puts it in a module, with a `moved` block.
    Move(Id, Id),
    /// Changes `count` or `for_each`, with a `moved` block for the first instance.
    Rekey(Id, Repeat),
    /// Deletes every `moved` and `removed` block.
    Tidy,

    // These hold for the next run only.
    Target(Id),
    TargetFirst(Id),
    Exclude(Id),
    Replace(Id),
    SkipRefresh,
    MinimalRefresh,
    /// Applies in rounds, as a run does anyway where a size may be unknown.
    Converge,
    Fail(Id, Operation, Fault),
    /// Deletes a block's childless objects behind the engine's back.
    Vanish(Id),
    /// Stops the apply once this many calls have started.
    Interrupt(u8),
    /// Fails the journal after this many flushes.
    FillDisk(u8),

    /// Plans and applies. The number decides the timing of calls.
    Run(PlanMode, u8),
}

/// One plan and apply.
#[derive(Default)]
pub struct Round {
    pub model: Model,
    pub mode: PlanMode,
    pub timing: u8,
    pub target: Option<String>,
    pub exclude: Option<String>,
    pub replace: Vec<String>,
    pub skip_refresh: bool,
    pub minimal_refresh: bool,
    pub converges: bool,
    pub faults: Vec<(Id, Operation, Fault)>,
    pub vanish: Vec<Id>,
    pub interrupt: Option<u8>,
    pub fill_disk: Option<u8>,
}

pub fn rounds(steps: &[Step], flavor: Flavor) -> Vec<Round> {
    let mut model = Model::new(flavor);
    let mut rounds = Vec::new();
    let mut pending = Vec::new();
    for &step in steps {
        if let Step::Run(mode, timing) = step {
            let mut round = Round { model: model.clone(), mode, timing, ..Round::default() };
            pending.drain(..).for_each(|step| round.set(step));
            let is_normal = mode == PlanMode::Normal && flavor == Flavor::Fake;
            round.converges = is_normal && (round.converges || model.has_sizes());
            round.minimal_refresh &= is_normal && !round.skip_refresh;
            rounds.push(round);
            model.only_refactored = true;
        } else {
            model.edit(step);
            pending.push(step);
        }
    }
    rounds
}

impl Round {
    fn set(&mut self, step: Step) {
        let model = &self.model;
        match step {
            Step::Target(id) => (self.target, self.exclude) = (model.address(id), None),
            Step::TargetFirst(id) => (self.target, self.exclude) = (model.first_address(id), None),
            Step::Exclude(id) => (self.target, self.exclude) = (None, model.address(id)),
            Step::Replace(id) if self.mode == PlanMode::Normal && model.is_managed(id) => {
                self.replace.extend(model.first_address(id));
            }
            Step::SkipRefresh => self.skip_refresh = self.mode != PlanMode::RefreshOnly,
            Step::MinimalRefresh => self.minimal_refresh = true,
            Step::Converge => self.converges = true,
            Step::Fail(id, operation, fault) => self.faults.push((id, operation, fault)),
            Step::Vanish(id) => self.vanish.push(id),
            Step::Interrupt(calls) => self.interrupt = Some(calls),
            Step::FillDisk(flushes) => self.fill_disk = Some(flushes),
            _ => {}
        }
    }

    pub fn options(&self) -> PlanOptions {
        let target = |addr: &String| vec![addr.parse().expect("a valid target")];
        let selection = match (&self.target, &self.exclude) {
            (Some(addr), _) => Selection::Only(target(addr)),
            (_, Some(addr)) => Selection::Except(target(addr)),
            _ => Selection::All,
        };
        let replace =
            self.replace.iter().map(|addr| addr.parse().expect("a valid address")).collect();
        PlanOptions {
            mode: self.mode,
            selection,
            replace,
            skip_refresh: self.skip_refresh,
            minimal_refresh: self.minimal_refresh,
            rounds: self.converges.then(Rounds::default),
            ..PlanOptions::default()
        }
    }

    /// The files, and a line of remarks on the run.
    pub fn describe(&self, remarks: &[String]) -> String {
        let files = self.model.files(&[]).into_iter();
        let files: String = files.map(|(path, text)| format!("# {path}\n{text}")).collect();
        format!("{files}# {:?} run: {}\n\n", self.mode, remarks.join(", "))
    }

    pub fn is_partial(&self) -> bool {
        self.target.is_some() || self.exclude.is_some()
    }
}
