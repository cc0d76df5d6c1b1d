//! The part of a block whose meaning depends on a schema.

mod arguments;
mod bind;
mod evaluate;
mod locate;

use std::sync::{Arc, OnceLock};

use terrane_diag::{Diagnostics, Span};
use terrane_provider::{Block, Nesting};
use terrane_syntax::{Attribute, Expr, Free};
use terrane_value::{Str, Type, Value};

pub use arguments::Arguments;
pub use evaluate::Memo;

/// A body matched with its schema. All that is left for each instance is to evaluate expressions.
#[derive(Clone, Debug)]
pub struct BoundBody {
    schema: Arc<Block>,
    /// The value of a body that sets nothing. Each item replaces one of its attributes.
    blank: Value,
    items: Vec<Item>,
    /// Where to report what is missing.
    span: Span,
}

/// An argument, or all the nested blocks of one type.
#[derive(Clone, Debug)]
pub struct Item {
    pub name: Str,
    pub content: ItemContent,
    /// The item's position among the attributes of the body's value.
    slot: usize,
    /// What the item's value converts to.
    ty: Type,
    variance: Variance,
    constant: OnceLock<Value>,
}

#[derive(Clone, Debug)]
pub enum ItemContent {
    Attribute(Attribute),
    Blocks(Blocks),
}

#[derive(Clone, Debug)]
pub struct Blocks {
    pub nesting: Nesting,
    /// The schema has a list or set of objects here, which older providers let blocks stand for.
    pub for_attribute: bool,
    pub blocks: Vec<BoundBlock>,
    schema: Arc<Block>,
    min_items: usize,
    /// Zero for no limit.
    max_items: usize,
}

#[derive(Clone, Debug)]
pub struct BoundBlock {
    /// The key of a static block in a map of blocks.
    pub label: Option<Str>,
    pub dynamic: Option<Dynamic>,
    pub body: BoundBody,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Dynamic {
    pub for_each: Expr,
    pub iterator: Str,
    pub label: Option<Expr>,
    /// Faults in the content. They count only when it is used: modules rely on an empty `for_each`
    /// to switch off arguments that the installed provider lacks.
    faults: Diagnostics,
    /// Whether the collection's marks go on each block as well as on its arguments. States record
    /// the marked paths, and for a legacy schema the other tools record only the arguments.
    marks_whole_blocks: bool,
}

/// How widely one evaluation of an item holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Variance {
    Constant,
    /// The same for all instances of a block within one module instance.
    PerModule,
    PerInstance,
}

impl BoundBody {
    /// What the body sets, in name order.
    pub fn schema(&self) -> &Block {
        &self.schema
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// Visits every reference and function call, apart from the iterators of dynamic blocks.
    pub fn visit_free(&self, visit: &mut dyn FnMut(Free)) {
        self.items.iter().for_each(|item| item.content.visit_free(visit));
    }
}

impl ItemContent {
    pub fn visit_free(&self, visit: &mut dyn FnMut(Free)) {
        match self {
            Self::Attribute(attribute) => attribute.expr.visit_free(visit),
            Self::Blocks(group) => group.blocks.iter().for_each(|block| block.visit_free(visit)),
        }
    }
}

impl BoundBlock {
    fn visit_free(&self, visit: &mut dyn FnMut(Free)) {
        let Some(dynamic) = &self.dynamic else { return self.body.visit_free(visit) };
        dynamic.for_each.visit_free(visit);
        let mut outside = |free: Free| match free {
            Free::Traversal(traversal) if traversal.root == dynamic.iterator => {}
            _ => visit(free),
        };
        dynamic.label.iter().for_each(|label| label.visit_free(&mut outside));
        self.body.visit_free(&mut outside);
    }
}
