//! Makes a scenario from a seed.
//!
//! Every configuration is valid, but not every change between two can be made on a strict cloud.
//! `limits.rs` lists the changes that Terraform's documented order cannot make, and has the cloud
//! give way for exactly those.

use fastrand::Rng;
use terrane_plan::PlanMode;
use terrane_state::Operation;

use super::{Flavor, Id, Kind, Model, ROOT, Repeat, Route, Step, Way};
use crate::fake::Fault;

pub fn generate(seed: u64) -> Vec<Step> {
    let model = Model::new(Flavor::Fake);
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        model,
        steps: Vec::new(),
        last: 0,
        in_rounds: seed % 3 == 2,
    };
    generator.scenario();
    generator.steps
}

struct Generator {
    random: Rng,
    model: Model,
    steps: Vec<Step>,
    last: Id,
    /// Whether the scenario uses `-converge` and `-minimal-refresh`.
    in_rounds: bool,
}

impl Generator {
    fn scenario(&mut self) {
        self.times(0..=2, |this| this.add(Kind::Module));
        self.times(3..=6, Self::add_resource);
        self.times(0..=3, Self::refer_any);
        self.run(PlanMode::Normal);
        self.times(2..=4, |this| {
            if this.one_in(8) {
                this.times(1..=3, Self::relocate);
            } else {
                this.times(2..=6, Self::change);
            }
            let rare = [PlanMode::Destroy, PlanMode::Destroy, PlanMode::RefreshOnly];
            let mode = if this.one_in(6) { this.pick(&rare) } else { PlanMode::Normal };
            this.run(mode);
        });
        // Whatever has gone wrong, one clean run must put it right.
        let last = self.pick(&[PlanMode::Normal, PlanMode::Destroy]);
        self.steps.push(Step::Run(last, self.random.u8(..)));
    }

    fn run(&mut self, mode: PlanMode) {
        let is_first = !self.steps.iter().any(|step| matches!(step, Step::Run(..)));
        if self.one_in(if is_first { 8 } else { 3 }) {
            self.times(1..=2, Self::complicate);
        }
        if self.in_rounds {
            self.times(0..=3, Self::size);
            let flags = [Step::Converge, Step::MinimalRefresh];
            self.steps.extend(flags.into_iter().filter(|_| self.random.bool()));
        }
        // Few blocks get a call of the kind that is to fail, so many are given a fault.
        if !is_first && self.one_in(2) {
            self.times(2..=8, Self::fail);
        }
        self.steps.push(Step::Run(mode, self.random.u8(..)));
    }

    fn size(&mut self) {
        let repeated = self.model.ids().filter(|&id| self.model[id].repeat != Repeat::Once);
        let Some(from) = self.random.choice(repeated.collect::<Vec<_>>()) else { return };
        let to = self.resource();
        if self.edit_if_valid(Step::Refer(from, to, Way::Size, Route::Direct)) && self.one_in(2) {
            self.edit(Step::Renew(to));
        }
    }

    fn complicate(&mut self) {
        let id = self.past_or_present();
        self.steps.push(match self.random.u8(..12) {
            0..=1 => Step::Target(id),
            2 => Step::TargetFirst(id),
            3 => Step::Exclude(id),
            4..=5 => Step::Replace(id),
            6 => Step::SkipRefresh,
            7 => Step::Vanish(id),
            8..=10 => Step::Interrupt(self.random.u8(..5)),
            _ => Step::FillDisk(self.random.u8(..8)),
        });
    }

    fn fail(&mut self) {
        let id = self.past_or_present();
        let operation = self.pick(&[Operation::Create, Operation::Update, Operation::Delete]);
        let fault = self.pick(&[Fault::Empty, Fault::Partial, Fault::Partial, Fault::Silent]);
        self.steps.push(Step::Fail(id, operation, fault));
    }

    fn past_or_present(&mut self) -> Id {
        self.random.u8(1..=self.last)
    }

    fn change(&mut self) {
        let (id, repeat, flag) = (self.any(), self.repeat(), !self.one_in(3));
        match self.random.u8(..30) {
            0..=1 => self.add_resource(),
            2 => self.add(Kind::Module),
            3..=4 => self.edit(Step::Remove(id)),
            5 => self.edit(Step::Retire(id, !flag)),
            6..=7 => self.edit(Step::Scale(id, repeat)),
            8 => self.refer_any(),
            9..=13 => self.rewire(),
            14 => self.edit(Step::Revise(id)),
            15..=18 => self.edit(Step::Renew(id)),
            19..=20 => self.edit(Step::CreateFirst(id, flag)),
            21..=23 => self.relocate(),
            24 => self.edit(Step::Rekey(id, repeat)),
            25..=28 => self.disturb_parent(),
            _ => self.edit(if flag { Step::Export(id) } else { Step::Tidy }),
        }
    }

    fn add_resource(&mut self) {
        let kind =
            if self.one_in(3) { self.pick(&[Kind::Hosted, Kind::Lookup]) } else { Kind::Plain };
        let earlier = [self.resource(), self.any()];
        self.add(kind);
        let (id, wanted) = (self.last, self.random.usize(1..=2));
        earlier.into_iter().take(wanted).for_each(|other| self.refer(id, other));
        if kind == Kind::Hosted && self.model[ROOT].references.is_empty() {
            self.refer(ROOT, earlier[1]);
        }
        for step in [Step::CreateFirst(id, true), Step::Export(id)] {
            if self.one_in(4) {
                self.edit(step);
            }
        }
    }

    fn add(&mut self, kind: Kind) {
        self.last += 1;
        let (home, repeat) = (self.module(), self.repeat());
        self.edit(Step::Add(self.last, kind, home));
        if self.one_in(2) && repeat != Repeat::Once {
            self.edit(Step::Scale(self.last, repeat));
        }
    }

    fn relocate(&mut self) {
        let id = self.any();
        let home = if self.one_in(2) { self.model[id].home } else { self.module() };
        self.edit(Step::Move(id, home));
    }

    fn reference(&mut self) -> Option<(Id, Id)> {
        let blocks = self.model.blocks.iter();
        let all =
            blocks.flat_map(|(&from, block)| block.references.keys().map(move |&to| (from, to)));
        self.random.choice(all.collect::<Vec<_>>())
    }

    fn disturb_parent(&mut self) {
        let Some((_, parent)) = self.reference() else { return };
        let step = self.pick(&[Step::Renew(parent), Step::Renew(parent), Step::Remove(parent)]);
        self.edit(step);
    }

    /// Drops a reference, points it elsewhere, or turns it around.
    fn rewire(&mut self) {
        let Some((from, to)) = self.reference() else { return };
        self.edit(Step::Unrefer(from, to));
        let other = self.any();
        match self.random.u8(..5) {
            0 => {}
            1..=2 => self.refer(from, other),
            _ => self.refer(to, from),
        }
    }

    fn refer_any(&mut self) {
        let (from, to) = (self.any(), self.resource());
        self.refer(from, to);
    }

    fn refer(&mut self, from: Id, to: Id) {
        let way = match self.random.u8(..12) {
            _ if (from != ROOT && self.model.is_module(from)) || self.model.is_module(to) => {
                Way::After
            }
            0..=5 => Way::Parent,
            6..=9 => Way::Link,
            10 => Way::After,
            _ => Way::Trigger,
        };
        let route = self.pick(&[Route::Direct, Route::Direct, Route::Local, Route::First]);
        self.edit(Step::Refer(from, to, way, route));
        // Only then can a link be moved off an object before that is deleted.
        if way == Way::Link && self.one_in(3) {
            self.edit(Step::CreateFirst(to, true));
        }
    }

    fn edit(&mut self, step: Step) {
        self.edit_if_valid(step);
    }

    fn edit_if_valid(&mut self, step: Step) -> bool {
        let is_valid = self.model.edit(step);
        self.steps.extend(is_valid.then_some(step));
        is_valid
    }

    fn repeat(&mut self) -> Repeat {
        use Repeat::{Count, Each, Once};
        self.pick(&[
            Once,
            Once,
            Count(0),
            Count(1),
            Count(1),
            Count(2),
            Count(2),
            Each(1),
            Each(2),
            Each(3),
        ])
    }

    fn any(&mut self) -> Id {
        self.random.choice(self.model.ids().collect::<Vec<_>>()).unwrap_or(ROOT)
    }

    fn resource(&mut self) -> Id {
        let resources = self.model.ids().filter(|&id| !self.model.is_module(id));
        self.random.choice(resources.collect::<Vec<_>>()).unwrap_or(ROOT)
    }

    fn module(&mut self) -> Id {
        let modules = self.model.blocks.keys().copied().filter(|&id| self.model.is_module(id));
        self.pick(&modules.collect::<Vec<_>>())
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())]
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.random.u8(..odds) == 0
    }

    fn times(&mut self, range: std::ops::RangeInclusive<u8>, mut step: impl FnMut(&mut Self)) {
        (0..self.random.u8(range)).for_each(|_| step(self));
    }
}
