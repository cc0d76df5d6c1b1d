//! How a backend declares its arguments.
//!
//! The names and types must be exactly those of each peer, because the peers read what `init`
//! records, and compare a hash of it with their own.

use std::collections::BTreeMap;

use terrane_provider::{Attribute, Block, NestedBlock, Nesting};
use terrane_syntax::Dialect;
use terrane_value::{Type, Value, convert};

use crate::settings::arguments::is_set;

#[derive(Clone, Copy)]
pub struct Argument {
    pub(crate) name: &'static str,
    pub(crate) shape: Shape,
    pub(crate) required: bool,
    pub(crate) variables: &'static [&'static str],
    pub(crate) default: Option<&'static str>,
    pub(crate) only: Option<Dialect>,
    pub(crate) deprecation: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Text,
    Flag,
    Count,
    List,
    Set,
    Map,
    Any,
    Object(&'static [Argument]),
    Blocks(Nesting, &'static [Argument]),
}

const fn new(name: &'static str, shape: Shape) -> Argument {
    Argument {
        name,
        shape,
        required: false,
        variables: &[],
        default: None,
        only: None,
        deprecation: None,
    }
}

pub const fn text(name: &'static str) -> Argument {
    new(name, Shape::Text)
}

pub const fn flag(name: &'static str) -> Argument {
    new(name, Shape::Flag)
}

/// A whole number, zero or more.
pub const fn count(name: &'static str) -> Argument {
    new(name, Shape::Count)
}

/// A list of strings.
pub const fn list(name: &'static str) -> Argument {
    new(name, Shape::List)
}

/// A set of strings.
pub const fn set(name: &'static str) -> Argument {
    new(name, Shape::Set)
}

/// A map of strings.
pub const fn map(name: &'static str) -> Argument {
    new(name, Shape::Map)
}

/// A value of any type.
pub const fn any(name: &'static str) -> Argument {
    new(name, Shape::Any)
}

/// `name = { … }`.
pub const fn object(name: &'static str, inside: &'static [Argument]) -> Argument {
    new(name, Shape::Object(inside))
}

/// `name { … }`, at most once, recorded as an object.
pub const fn block(name: &'static str, inside: &'static [Argument]) -> Argument {
    new(name, Shape::Blocks(Nesting::Single, inside))
}

/// `name { … }`, at most once, recorded as a list.
pub const fn listed_block(name: &'static str, inside: &'static [Argument]) -> Argument {
    new(name, Shape::Blocks(Nesting::List, inside))
}

/// One table after another.
pub const fn joined<const N: usize>(first: &[Argument], second: &[Argument]) -> [Argument; N] {
    let mut all = [first[0]; N];
    let (head, tail) = all.split_at_mut(first.len());
    head.copy_from_slice(first);
    tail.copy_from_slice(second);
    all
}

impl Argument {
    /// It must come from the block, `-backend-config` or one of its variables.
    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// The first of these that is set stands in for an argument that is null or empty.
    pub const fn env(self, variables: &'static [&'static str]) -> Self {
        Self { variables, ..self }
    }

    /// The value when nothing sets it, written as an environment variable would give it.
    pub const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    /// Only this peer has it. Both dialects accept it. Where the peers give one name different
    /// types, declare it once for each.
    pub const fn only(self, dialect: Dialect) -> Self {
        Self { only: Some(dialect), ..self }
    }

    /// Setting it is warned of, with this advice.
    pub const fn deprecated(self, advice: &'static str) -> Self {
        Self { deprecation: Some(advice), ..self }
    }

    /// Its name, if it has to be written.
    pub fn name_if_needed(&self) -> Option<&'static str> {
        (self.required && self.variables.is_empty()).then_some(self.name)
    }

    pub(crate) fn is_native(&self, dialect: Dialect) -> bool {
        self.only.is_none_or(|only| only == dialect)
    }

    pub(crate) fn inside(&self) -> Option<&'static [Argument]> {
        match self.shape {
            Shape::Object(inside) | Shape::Blocks(_, inside) => Some(inside),
            _ => None,
        }
    }
}

/// One declaration for each name: the dialect's own, or else the other's.
pub(crate) fn accepted(table: &[Argument], dialect: Dialect) -> impl Iterator<Item = &Argument> {
    let mut by_name = BTreeMap::new();
    for argument in table {
        if argument.is_native(dialect) || !by_name.contains_key(argument.name) {
            by_name.insert(argument.name, argument);
        }
    }
    by_name.into_values()
}

/// Everything that is accepted. Nothing is required yet, because a block may be partial.
pub fn schema(table: &[Argument], dialect: Dialect) -> Block {
    let (mut attributes, mut blocks) = (Vec::new(), Vec::new());
    for argument in accepted(table, dialect) {
        let attribute = match argument.shape {
            Shape::Text => Attribute::new(Type::String),
            Shape::Flag => Attribute::new(Type::Bool),
            Shape::Count => Attribute::new(Type::Number),
            Shape::List => Attribute::new(Type::list(Type::String)),
            Shape::Set => Attribute::new(Type::set(Type::String)),
            Shape::Map => Attribute::new(Type::map(Type::String)),
            Shape::Any => Attribute::new(Type::Dynamic),
            Shape::Object(inside) => Attribute::nested(Nesting::Single, schema(inside, dialect)),
            Shape::Blocks(nesting, inside) => {
                let nested = NestedBlock::new(nesting, schema(inside, dialect));
                blocks.push((argument.name.into(), NestedBlock { max_items: 1, ..nested }));
                continue;
            }
        };
        attributes.push((argument.name.into(), Attribute { optional: true, ..attribute }));
    }
    Block::new(attributes, blocks)
}

/// A value of the [`schema`] as the dialect's peer would hold it: without the other's arguments,
/// unless they are set. Gives its declared type too.
pub fn recorded(table: &[Argument], value: &Value, dialect: Dialect) -> Option<(Value, Type)> {
    let ty = recorded_type(table, Some(value), dialect);
    Some((convert(value, &ty).ok()?, ty))
}

fn recorded_type(table: &[Argument], object: Option<&Value>, dialect: Dialect) -> Type {
    let declared = schema(table, dialect);
    Type::object(accepted(table, dialect).filter_map(|argument| {
        let value = object.and_then(|it| it.get(argument.name)).filter(|value| is_set(value));
        let ty = match argument.shape {
            _ if value.is_none() && !argument.is_native(dialect) => return None,
            Shape::Blocks(Nesting::List, inside) => {
                let first = value.and_then(|blocks| blocks.children().first());
                Type::list(recorded_type(inside, first, dialect))
            }
            Shape::Object(inside) | Shape::Blocks(_, inside) => {
                recorded_type(inside, value, dialect)
            }
            _ => declared.member(argument.name)?.ty(),
        };
        Some((argument.name.into(), ty))
    }))
}
