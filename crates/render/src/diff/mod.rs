//! The difference between two values, as a tree of decisions, and its layout.
//!
//! Comparing ([`schema`], [`dynamic`]) decides what changed and what may be shown; [`Printer`] only lays
//! the tree out. The tree holds nothing of a sensitive value, so the printer cannot leak one.

mod align;
mod dynamic;
mod pair;
mod print;
mod schema;
mod strings;
mod tree;

pub(crate) use dynamic::compare_output;
pub(crate) use pair::{Pair, Paths};
pub(crate) use print::{Layout, Printer, attribute_name};
pub(crate) use schema::{compare_block, compare_typed};

use terrane_value::Value;
use tree::Scalar;

pub(crate) type ValuePair<'a> = Pair<'a, Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edit {
    Keep,
    Add,
    Remove,
    Update,
}

impl Edit {
    /// The edit of a container, once it is known to hold a child with the edit `child`.
    fn including(self, child: Edit) -> Edit {
        if child == Edit::Keep || child == self { self } else { Edit::Update }
    }
}

pub(crate) struct Diff<'a> {
    pub edit: Edit,
    forces_replacement: bool,
    shape: Shape<'a>,
}

impl<'a> Diff<'a> {
    /// The attributes and types of block that change in a block. Attributes that become unknown
    /// mostly follow from the others, and so count only if there are no others.
    pub fn changed_names(&self) -> impl Iterator<Item = &'a str> {
        let (attributes, groups) = match &self.shape {
            Shape::Block { attributes, blocks } => (&attributes[..], &blocks[..]),
            _ => (&[][..], &[][..]),
        };
        let changed = || attributes.iter().filter(|(_, diff)| diff.edit != Edit::Keep);
        let is_known = |diff: &Diff| !matches!(diff.shape, Shape::Unknown { .. });
        let has_known = changed().any(|(_, diff)| is_known(diff));
        let groups = groups.iter().filter(|it| it.blocks.iter().any(|it| it.1.edit != Edit::Keep));
        let attributes = changed().filter(move |(_, diff)| is_known(diff) || !has_known);
        attributes.map(|(name, _)| *name).chain(groups.map(|group| group.name))
    }
}

/// A child with its attribute name or key.
type Member<'a> = (&'a str, Diff<'a>);

enum Shape<'a> {
    Scalar { before: Scalar<'a>, after: Scalar<'a> },
    Sequence(SequenceKind, Vec<Diff<'a>>),
    Mapping(MappingKind, Vec<Member<'a>>),
    Block { attributes: Vec<Member<'a>>, blocks: Vec<BlockGroup<'a>> },
    Unknown { before: Option<Box<Diff<'a>>> },
    TypeChange(Box<[Diff<'a>; 2]>),
    Sensitive(Secret),
    SensitiveBlock(Secret),
    WriteOnly,
}

/// The `Nested` kinds are the collections of a schema's nested attributes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SequenceKind {
    List,
    Set,
    NestedList,
    NestedSet,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum MappingKind {
    Object,
    Map,
    NestedObject,
    NestedMap,
}

/// All that is kept of a sensitive value.
#[derive(Clone, Copy)]
struct Secret {
    before: bool,
    after: bool,
    content: Edit,
}

impl Secret {
    /// Gaining or losing sensitivity is a change, even when the content stays.
    fn edit(self) -> Edit {
        if self.content == Edit::Keep && self.before != self.after {
            Edit::Update
        } else {
            self.content
        }
    }
}

/// The nested blocks of one type.
struct BlockGroup<'a> {
    name: &'a str,
    forces_replacement: bool,
    /// Each block, with its label if the blocks form a map.
    blocks: Vec<(Option<&'a str>, Diff<'a>)>,
}
