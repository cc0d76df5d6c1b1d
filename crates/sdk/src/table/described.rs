//! Tables that describe another provider's schema, for its reference. They map to no API.

use terrane_provider::{Block, Member};
use terrane_value::Str;

use super::{Field, Nested, Presence, Syntax, Table};
use crate::{Schema, attribute};

impl Schema {
    pub(crate) fn describing(block: &Block) -> Self {
        let deprecation = block.deprecated.then(|| block.deprecation_message.clone());
        Self { deprecation, ..Self::new(table(block)).doc(block.description.clone()) }
    }
}

fn table(block: &Block) -> Table {
    Table::new(block.members().map(|(name, member)| field(name, member)))
}

fn field(name: &Str, member: Member) -> Field {
    let nested = |syntax| {
        let (nesting, block) = member.inside()?;
        Some(Nested { table: table(block), nesting, syntax, is_one: false })
    };
    let plain = attribute(name, member.ty());
    match member {
        Member::Attribute(it) => Field {
            nested: nested(Syntax::Attribute),
            presence: match (it.required, it.optional, it.computed) {
                (true, ..) => Presence::Required,
                (_, true, true) => Presence::OptionalComputed,
                (_, false, true) => Presence::Computed,
                _ => Presence::Optional,
            },
            doc: it.description.clone(),
            deprecation: it.deprecated.then(|| it.deprecation_message.clone()),
            is_sensitive: it.sensitive,
            is_write_only: it.write_only,
            ..plain
        },
        Member::Block(it) => Field {
            nested: nested(Syntax::Block),
            presence: if it.min_items > 0 { Presence::Required } else { Presence::Optional },
            max_items: it.max_items,
            doc: it.block.description.clone(),
            deprecation: it.block.deprecated.then(|| it.block.deprecation_message.clone()),
            ..plain
        },
    }
}
