//! A configuration in the abstract, and what follows from it without asking the engine.

use std::collections::{BTreeMap, BTreeSet};

use super::Flavor;

/// Stays with a block through every move. Its objects have it in their `tag`.
pub type Id = u8;
pub const ROOT: Id = 0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// A resource of the provider that is configured from other resources.
    Hosted,
    /// A data source that passes on the IDs that it is given.
    Lookup,
    #[default]
    Module,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Repeat {
    #[default]
    Once,
    Count(u8),
    /// Each bit stands for a key.
    Each(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// An argument that forces a replacement.
    Parent,
    /// An argument that is updated in place.
    Link,
    /// `depends_on`
    After,
    /// `replace_triggered_by`
    Trigger,
    /// `count` or `for_each`, which stays unknown for as long as the IDs do.
    Size,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Direct,
    Local,
    /// Only the first of the instances.
    First,
}

#[derive(Clone, Default)]
pub struct Block {
    pub kind: Kind,
    pub name: String,
    pub home: Id,
    pub repeat: Repeat,
    pub references: BTreeMap<Id, (Way, Route)>,
    pub revision: u8,
    pub generation: u8,
    pub create_first: bool,
    pub exported: bool,
    /// The `moved` block between two of its own keys, which holds only until they change again.
    pub rekeyed: Option<String>,
    /// A module's other `moved` blocks, and its `removed` blocks.
    pub history: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Model {
    pub flavor: Flavor,
    pub blocks: BTreeMap<Id, Block>,
    /// Where removed blocks were, for `-target`.
    pub former: BTreeMap<Id, String>,
    /// Whether the edits since the last run leave every object as it is.
    pub only_refactored: bool,
    /// Whether `Way::Size` is written as a bare dependency, which a single plan can get past.
    pub foresees: bool,
}

impl Repeat {
    /// As they are written in addresses.
    pub fn keys(self) -> Vec<String> {
        match self {
            Repeat::Once => vec![String::new()],
            Repeat::Count(count) => (0..count).map(|index| format!("[{index}]")).collect(),
            Repeat::Each(_) => self.names().iter().map(|name| format!("[{name:?}]")).collect(),
        }
    }

    pub fn names(self) -> Vec<&'static str> {
        let has = |bit: usize| matches!(self, Repeat::Each(bits) if bits >> bit & 1 == 1);
        let names = ["a", "b"].into_iter().enumerate();
        names.filter(|(bit, _)| has(*bit)).map(|(_, name)| name).collect()
    }
}

impl std::ops::Index<Id> for Model {
    type Output = Block;

    fn index(&self, id: Id) -> &Block {
        &self.blocks[&id]
    }
}

impl Model {
    pub fn new(flavor: Flavor) -> Model {
        Model { flavor, blocks: [(ROOT, Block::default())].into(), ..Model::default() }
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.blocks.keys().copied().filter(|&id| id != ROOT)
    }

    pub fn is_module(&self, id: Id) -> bool {
        self.blocks.get(&id).is_some_and(|block| block.kind == Kind::Module)
    }

    pub fn is_managed(&self, id: Id) -> bool {
        self.blocks.get(&id).is_some_and(|block| matches!(block.kind, Kind::Plain | Kind::Hosted))
    }

    /// A block and the modules around it, from the inside out, without the root.
    pub fn outwards(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| Some(self[id].home)).take_while(|&id| id != ROOT)
    }

    /// Whether a block is the other, or lies inside it.
    pub fn is_within(&self, id: Id, outer: Id) -> bool {
        outer == ROOT || self.outwards(id).any(|around| around == outer)
    }

    /// The addresses of a block's instances, relative to one instance of a module around it.
    pub fn instances(&self, id: Id, base: Id) -> Vec<String> {
        let keys = self[id].repeat.keys();
        let unkeyed = self.unkeyed(id, base);
        unkeyed.iter().flat_map(|addr| keys.iter().map(move |key| format!("{addr}{key}"))).collect()
    }

    /// A block's address in each instance of its module.
    pub fn unkeyed(&self, id: Id, base: Id) -> Vec<String> {
        let name = self.local_name(id);
        match self[id].home {
            home if home == base => vec![name],
            home => self.instances(home, base).iter().map(|at| format!("{at}.{name}")).collect(),
        }
    }

    pub fn address(&self, id: Id) -> Option<String> {
        match self.blocks.get(&id) {
            Some(_) => self.unkeyed(id, ROOT).into_iter().next().filter(|_| id != ROOT),
            None => self.former.get(&id).cloned(),
        }
    }

    pub fn was_removed(&self, address: &str) -> bool {
        self.former.values().any(|it| it == address)
    }

    pub fn first_address(&self, id: Id) -> Option<String> {
        self.blocks.get(&id).filter(|_| id != ROOT)?;
        self.instances(id, ROOT).into_iter().next()
    }

    /// Everything that a block depends on, in the end. The root stands for the `guest` provider.
    pub fn above(&self, id: Id) -> BTreeSet<Id> {
        let mut above = BTreeSet::new();
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            pending.extend(self.directly_above(id).into_iter().filter(|&next| above.insert(next)));
        }
        above
    }

    fn directly_above(&self, id: Id) -> Vec<Id> {
        let block = &self[id];
        let mut above = Vec::from_iter((block.home != ROOT).then_some(block.home));
        above.extend((block.kind == Kind::Hosted).then_some(ROOT));
        for &other in block.references.keys() {
            // An output of a repeated module is reached through the whole call.
            let crossed = self.outwards(other).filter(|&call| !self.is_within(block.home, call));
            match crossed.filter(|&call| self[call].repeat != Repeat::Once).last().unwrap_or(other)
            {
                call if self.is_module(call) => {
                    above.extend(self.ids().filter(|&inner| self.is_within(inner, call)));
                }
                _ => above.push(other),
            }
        }
        above
    }

    /// Whether a plan may have to put something off.
    pub fn has_sizes(&self) -> bool {
        self.blocks.values().flat_map(|it| it.references.values()).any(|it| it.0 == Way::Size)
    }

    pub fn forgets(&self) -> bool {
        self.remembers("destroy = false")
    }

    pub fn remembers(&self, words: &str) -> bool {
        self.blocks.values().flat_map(|block| &block.history).any(|text| text.contains(words))
    }

    /// The blocks that have `create_before_destroy`, or a dependent that has.
    pub fn creating_first(&self) -> BTreeSet<Id> {
        let asking = self.ids().filter(|&id| self[id].create_first);
        asking.flat_map(|id| self.above(id).into_iter().chain([id])).collect()
    }
}
