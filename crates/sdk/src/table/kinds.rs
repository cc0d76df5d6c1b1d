//! The kinds of field. It is a panic to put a dynamic value inside a collection, or a write-only
//! one inside a set.

use terrane_provider::Nesting;
use terrane_value::{Str, Type};

use super::link::Link;
use super::{Field, Nested, Presence, Syntax, Table};

/// A field of any type.
pub fn attribute(name: &str, ty: Type) -> Field {
    let mut link = Link::default();
    (link.is_sent, link.is_returned) = (true, true);
    Field {
        name: name.into(),
        ty,
        nested: None,
        presence: Presence::Optional,
        default: None,
        environment: Vec::new(),
        doc: Str::new(),
        deprecation: None,
        min_items: 0,
        max_items: 0,
        is_whole: false,
        is_sensitive: false,
        is_write_only: false,
        is_volatile: false,
        is_nullable: false,
        replaces: false,
        replaces_if: None,
        same: None,
        checks: Vec::new(),
        conflicts: Vec::new(),
        needs: Vec::new(),
        link,
    }
}

pub fn string(name: &str) -> Field {
    attribute(name, Type::String)
}

pub fn boolean(name: &str) -> Field {
    attribute(name, Type::Bool)
}

pub fn number(name: &str) -> Field {
    attribute(name, Type::Number)
}

/// A whole number of 64 bits.
pub fn int(name: &str) -> Field {
    Field { is_whole: true, ..number(name) }
}

/// A list of strings.
pub fn strings(name: &str) -> Field {
    attribute(name, Type::list(Type::String))
}

pub fn string_set(name: &str) -> Field {
    attribute(name, Type::set(Type::String))
}

pub fn string_map(name: &str) -> Field {
    attribute(name, Type::map(Type::String))
}

/// A value of whatever type is given.
pub fn dynamic(name: &str) -> Field {
    attribute(name, Type::Dynamic)
}

fn has_write_only(table: &Table) -> bool {
    table.fields().iter().any(|it| it.is_write_only || it.table().is_some_and(has_write_only))
}

fn nested(name: &str, table: Table, nesting: Nesting, syntax: Syntax, is_one: bool) -> Field {
    assert!(
        nesting.is_single() || !table.ty().has_dynamic(),
        "{name}: a dynamic value cannot be inside a collection"
    );
    assert!(
        nesting != Nesting::Set || !has_write_only(&table),
        "{name}: a write-only value cannot be inside a set"
    );
    let nested = Nested { table, nesting, syntax, is_one };
    let ty = nested.ty();
    Field { nested: Some(nested), ..attribute(name, ty) }
}

/// `name = { … }`
pub fn object(name: &str, table: impl Into<Table>) -> Field {
    nested(name, table.into(), Nesting::Single, Syntax::Attribute, false)
}

/// `name = [{ … }, …]`
pub fn objects(name: &str, table: impl Into<Table>) -> Field {
    nested(name, table.into(), Nesting::List, Syntax::Attribute, false)
}

/// Like [`objects`], in no order.
pub fn object_set(name: &str, table: impl Into<Table>) -> Field {
    nested(name, table.into(), Nesting::Set, Syntax::Attribute, false)
}

/// `name = { key = { … } }`
pub fn object_map(name: &str, table: impl Into<Table>) -> Field {
    nested(name, table.into(), Nesting::Map, Syntax::Attribute, false)
}

/// `name { … }` at most once. It is a list of one in the state, and an object in the API.
pub fn block(name: &str, table: impl Into<Table>) -> Field {
    nested(name, table.into(), Nesting::List, Syntax::Block, true).max(1)
}

/// `name { … }` at most once, and an object on both sides.
pub fn single_block(name: &str, table: impl Into<Table>) -> Field {
    nested(name, table.into(), Nesting::Single, Syntax::Block, false)
}

/// `name { … }` any number of times.
pub fn blocks(name: &str, table: impl Into<Table>) -> Field {
    nested(name, table.into(), Nesting::List, Syntax::Block, false)
}

/// Like [`blocks`], in no order.
pub fn block_set(name: &str, table: impl Into<Table>) -> Field {
    nested(name, table.into(), Nesting::Set, Syntax::Block, false)
}
