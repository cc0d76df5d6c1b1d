//! Edits a model, and keeps it a valid configuration.

use super::model::Block;
use super::{Flavor, Id, Kind, Model, ROOT, Repeat, Step, Way};

const MAX_INSTANCES: usize = 4;

impl Model {
    /// Does nothing, and says so, if the step is no edit or would make the configuration invalid.
    pub fn edit(&mut self, step: Step) -> bool {
        let mut edited = self.clone();
        edited.only_refactored &= matches!(step, Step::Move(..));
        let valid = edited.attempt(step).is_some() && edited.settle();
        if valid {
            *self = edited;
        }
        valid
    }

    fn declared(&mut self, id: Id) -> Option<&mut Block> {
        self.blocks.get_mut(&id).filter(|_| id != ROOT)
    }

    fn attempt(&mut self, step: Step) -> Option<()> {
        match step {
            Step::Add(id, kind, home) => self.add(id, kind, home)?,
            Step::Remove(id) => self.remove(id)?,
            Step::Retire(id, destroy) => self.retire(id, destroy)?,
            Step::Scale(id, repeat) => {
                let block = self.declared(id)?;
                (block.repeat, block.rekeyed) = (repeat, None);
            }
            Step::Refer(from, to, way, route) => {
                self.blocks.get_mut(&from)?.references.insert(to, (way, route));
                self.may_refer(from, to, way).then_some(())?;
            }
            Step::Unrefer(from, to) => _ = self.blocks.get_mut(&from)?.references.remove(&to)?,
            Step::Revise(id) => self.declared(id)?.revision += 1,
            Step::Renew(id) => self.declared(id)?.generation += 1,
            Step::CreateFirst(id, on) if self.is_managed(id) => {
                self.declared(id)?.create_first = on
            }
            Step::Export(id) if !self.is_module(id) => self.declared(id)?.exported ^= true,
            Step::Move(id, home) => self.relocate(id, home)?,
            Step::Rekey(id, repeat) => self.rekey(id, repeat)?,
            Step::Tidy => self.blocks.values_mut().for_each(|block| {
                (block.history, block.rekeyed) = Default::default();
            }),
            _ => return None,
        }
        Some(())
    }

    fn add(&mut self, id: Id, kind: Kind, home: Id) -> Option<()> {
        (self.is_module(home) && !self.blocks.contains_key(&id)).then_some(())?;
        // The built-in provider has no data source that could stand in, and no configuration.
        let kind = match (kind, self.flavor) {
            (Kind::Hosted | Kind::Lookup, Flavor::BuiltIn) => Kind::Plain,
            _ => kind,
        };
        self.blocks.insert(id, Block { kind, name: format!("b{id}"), home, ..Block::default() });
        Some(())
    }

    fn remove(&mut self, id: Id) -> Option<()> {
        self.declared(id)?;
        let gone: Vec<_> = self.ids().filter(|&inner| self.is_within(inner, id)).collect();
        let addresses = gone.iter().filter_map(|&id| Some((id, self.address(id)?)));
        self.former.extend(addresses.collect::<Vec<_>>());
        self.blocks.retain(|id, _| !gone.contains(id));
        Some(())
    }

    fn retire(&mut self, id: Id, destroy: bool) -> Option<()> {
        let home = self.declared(id).filter(|block| block.kind != Kind::Lookup)?.home;
        let from = self.local_name(id);
        let text =
            format!("removed {{\n  from = {from}\n  lifecycle {{ destroy = {destroy} }}\n}}\n");
        self.blocks.get_mut(&home)?.history.push(text);
        self.remove(id)
    }

    /// Names are never used twice, so that old `moved` blocks stay valid.
    fn relocate(&mut self, id: Id, home: Id) -> Option<()> {
        let old_home = self.declared(id)?.home;
        (self.is_module(home) && !self.is_within(home, id)).then_some(())?;
        let base = self.outwards(home).find(|&at| self.is_within(old_home, at)).unwrap_or(ROOT);
        let from = self.unkeyed(id, base);
        // A move out of a module, written with its old name, cannot follow a move within it.
        let has_own_moves =
            self.ids().any(|inner| self.is_within(inner, id) && !self[inner].history.is_empty());
        self.only_refactored &=
            !(has_own_moves && self.remembers(&format!("{}.", self.local_name(id))));
        let block = self.declared(id)?;
        block.name.push('x');
        (block.home, block.rekeyed) = (home, None);
        let to = self.unkeyed(id, base);
        let crossed = self.outwards(home).chain(self.outwards(old_home));
        let mut crossed = crossed.filter(|_| home != old_home);
        let keeps_instances = crossed.all(|call| self[call].repeat == Repeat::Once);
        drop(crossed);
        self.only_refactored &= keeps_instances;
        if self[id].kind != Kind::Lookup {
            self.blocks.get_mut(&base)?.history.push(moved(from.first()?, to.first()?));
        }
        Some(())
    }

    fn rekey(&mut self, id: Id, repeat: Repeat) -> Option<()> {
        let old = self.declared(id).filter(|block| block.kind != Kind::Lookup)?.repeat.keys();
        let (name, new) = (self.local_name(id), repeat.keys());
        let from = old.iter().find(|key| !new.contains(key))?;
        let block = self.declared(id)?;
        block.rekeyed = Some(moved(&format!("{name}{from}"), &format!("{name}{}", new.first()?)));
        block.repeat = repeat;
        Some(())
    }

    fn may_refer(&self, from: Id, to: Id, way: Way) -> bool {
        let Some(other) = self.blocks.get(&to).filter(|_| to != ROOT) else { return false };
        let beside = from != ROOT && self[from].home == other.home;
        match way {
            Way::Parent | Way::Link if from == ROOT => {
                self.flavor == Flavor::Fake && !self.is_module(to)
            }
            Way::Parent | Way::Link => !self.is_module(from) && !self.is_module(to),
            Way::Size => {
                self.flavor == Flavor::Fake
                    && self[from].repeat != Repeat::Once
                    && !self.is_module(to)
            }
            Way::After => beside,
            Way::Trigger => {
                beside
                    && self.is_managed(from)
                    && self.is_managed(to)
                    && other.repeat == Repeat::Once
            }
        }
    }

    /// Drops the references that an edit has broken, and says whether the rest is valid.
    fn settle(&mut self) -> bool {
        let all = self.blocks.iter().flat_map(|(&from, block)| {
            block.references.iter().map(move |(&to, &(way, _))| (from, to, way))
        });
        let broken: Vec<_> =
            all.filter(|&(from, to, way)| !self.may_refer(from, to, way)).collect();
        for (from, to, _) in broken {
            self.blocks.entry(from).and_modify(|block| _ = block.references.remove(&to));
        }
        let instances = |id| self.outwards(id).map(|at| self[at].repeat.len()).product::<usize>();
        self.ids().all(|id| instances(id) <= MAX_INSTANCES && !self.above(id).contains(&id))
    }
}

impl Repeat {
    fn len(self) -> usize {
        match self {
            Repeat::Once => 1,
            Repeat::Count(count) => count.into(),
            Repeat::Each(bits) => bits.count_ones() as usize,
        }
    }
}

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n")
}
