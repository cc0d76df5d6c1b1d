//! Schemas, the contract and the built-in provider, tested on values written as JSON.

mod block;
mod builtin;
mod contract;

use terrane_provider::{Attribute, Block, NestedBlock, Nesting};
use terrane_value::{Marks, Type, Value, json};

/// An object of the block. `"?"` is an unknown value, and a string that starts with `!` is sensitive.
fn object(block: &Block, text: &str) -> Value {
    fn decorate(value: &Value) -> Value {
        match value.as_str() {
            Some(text) if text == "?" => Value::dynamic(),
            Some(text) if text.starts_with('!') => {
                Value::string(&text[1..]).with_marks(Marks::SENSITIVE)
            }
            _ => value.map_children(|_, child| decorate(child)),
        }
    }
    block
        .coerce(&decorate(&json::decode_implied(text).unwrap()))
        .unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// `a` and `b` are optional, `c` is computed, and `oc` is both.
fn leaves() -> Vec<(&'static str, Attribute)> {
    vec![
        ("a", Attribute::optional(Type::String)),
        ("b", Attribute::optional(Type::String)),
        ("c", Attribute::computed(Type::String)),
        ("oc", Attribute { computed: true, ..Attribute::optional(Type::String) }),
    ]
}

/// The leaves, under each nesting of blocks and of attributes.
fn everything() -> Block {
    let leaf = || Block::of(leaves());
    let nested = |nesting| Attribute { optional: true, ..Attribute::nested(nesting, leaf()) };
    let secret = ("secret", Attribute { sensitive: true, ..Attribute::optional(Type::String) });
    let once = ("once", Attribute { write_only: true, ..Attribute::optional(Type::String) });
    let attributes = leaves().into_iter().chain([
        ("names", Attribute::optional(Type::set(Type::String))),
        ("tags", Attribute::optional(Type::map(Type::String))),
        ("any", Attribute::optional(Type::Dynamic)),
        ("n_one", nested(Nesting::Single)),
        ("n_list", nested(Nesting::List)),
        ("n_set", nested(Nesting::Set)),
        ("n_map", nested(Nesting::Map)),
        ("n_oc", Attribute { computed: true, ..nested(Nesting::List) }),
        secret.clone(),
        once.clone(),
    ]);
    let deep =
        Block::new(leaf().attributes, [("list".into(), NestedBlock::new(Nesting::List, leaf()))]);
    let blocks = [
        ("one", Nesting::Single, leaf()),
        ("group", Nesting::Group, leaf()),
        ("list", Nesting::List, leaf()),
        ("map", Nesting::Map, leaf()),
        ("set", Nesting::Set, deep),
        ("vault", Nesting::List, Block::of([secret.clone(), once])),
        ("vault_set", Nesting::Set, Block::of([secret])),
    ];
    Block::new(
        attributes.map(|(name, attribute)| (name.into(), attribute)),
        blocks.map(|(name, nesting, block)| (name.into(), NestedBlock::new(nesting, block))),
    )
}

fn texts<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}
