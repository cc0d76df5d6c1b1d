//! A table as the schema that the engine sees.

use terrane_provider::{Attribute, Block, NestedBlock};

use super::{Field, Presence, Syntax, Table};
use crate::schema::Style;

impl Table {
    pub(crate) fn block(&self, style: Style) -> Block {
        let (mut attributes, mut blocks) = (Vec::new(), Vec::new());
        for field in self.fields() {
            let Some(nested) = field.nested.as_ref().filter(|_| field.is_block()) else {
                attributes.push((field.name.clone(), field.attribute(style)));
                continue;
            };
            let mut block = nested.table.block(style);
            block.description = field.doc.clone();
            block.deprecated = field.deprecation.is_some();
            block.deprecation_message = field.deprecation.clone().unwrap_or_default();
            let mut block = NestedBlock::new(nested.nesting, block);
            let is_required = field.presence == Presence::Required;
            block.min_items = field.min_items.max(is_required.into());
            block.max_items =
                if nested.nesting.is_single() { block.min_items } else { field.max_items };
            blocks.push((field.name.clone(), block));
        }
        Block::new(attributes, blocks)
    }
}

impl Field {
    fn attribute(&self, style: Style) -> Attribute {
        let plain = match &self.nested {
            Some(nested) if nested.syntax == Syntax::Attribute => {
                Attribute::nested(nested.nesting, nested.table.block(style))
            }
            _ => Attribute::new(self.ty.clone()),
        };
        // The environment may supply what is required, so only configuring can tell that it is missing.
        let required = self.presence == Presence::Required && self.environment.is_empty();
        Attribute {
            required,
            optional: self.is_configurable() && !required,
            // The contract lets a plan fill in only what is computed.
            computed: self.is_computed() || (self.default.is_some() && style == Style::Strict),
            sensitive: self.is_sensitive,
            write_only: self.is_write_only,
            deprecated: self.deprecation.is_some(),
            deprecation_message: self.deprecation.clone().unwrap_or_default(),
            description: self.doc.clone(),
            ..plain
        }
    }
}
