//! Compares values by their schema or type.

use terrane_provider::{Attribute, Block, NestedBlock, NestedType, Nesting};
use terrane_syntax::Dialect;
use terrane_value::Type;

use super::{
    BlockGroup, Diff, Edit, MappingKind, Member, Secret, SequenceKind, Shape, ValuePair,
    compare_output,
};

pub(crate) fn compare_block<'a>(pair: ValuePair<'a>, block: &'a Block) -> Diff<'a> {
    pair.secret(Shape::SensitiveBlock, |content| compare_block(content, block))
        .or_else(|| pair.unknown(|old| known_block(old, block, Fate::Unknown)))
        .unwrap_or_else(|| known_block(pair, block, Fate::Given))
}

/// Whether an object's attributes have new values of their own, or are unknown along with it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Given,
    Unknown,
}

fn known_block<'a>(mut pair: ValuePair<'a>, block: &'a Block, fate: Fate) -> Diff<'a> {
    pair.keeps_empty_strings |= is_beyond_legacy_sdk(block);
    let is_tofu = pair.dialect == Dialect::OpenTofu;
    let mut attributes = attributes(&pair, block, fate, is_tofu);
    let mut edit =
        attributes.iter().map(|member| member.1.edit).fold(pair.outer_edit(), Edit::including);
    for (_, diff) in &mut attributes {
        // OpenTofu assumes that a write-only attribute changes whenever the others do.
        if is_tofu && matches!(diff.shape, Shape::WriteOnly) {
            diff.edit =
                if edit == Edit::Keep && diff.forces_replacement { Edit::Update } else { edit };
        }
    }
    let mut blocks = Vec::new();
    for (name, nested) in &block.blocks {
        let child = pair.at_key(name);
        if !child.is_vacant() {
            let (group_edit, group) = block_group(child, name, nested);
            edit = edit.including(group_edit);
            blocks.push(group);
        }
    }
    pair.diff(edit, Shape::Block { attributes, blocks })
}

fn is_beyond_legacy_sdk(block: &Block) -> bool {
    let is_new = |attribute: &Attribute| {
        attribute.nested.is_some()
            || matches!(attribute.ty, Type::Object(_) | Type::Tuple(_))
            || attribute.ty.has_dynamic()
    };
    block.attributes.values().any(is_new)
        || block
            .blocks
            .values()
            .any(|nested| matches!(nested.nesting, Nesting::Map | Nesting::Group))
}

fn attributes<'a>(
    pair: &ValuePair<'a>,
    block: &'a Block,
    fate: Fate,
    omit_empty_strings: bool,
) -> Vec<Member<'a>> {
    let member = |name: &str, attribute: &'a Attribute| {
        let mut child = pair.at_key(name).into_attribute();
        if attribute.write_only {
            return Some(child.diff(pair.outer_edit(), Shape::WriteOnly));
        }
        if fate == Fate::Unknown {
            child = child.becoming_unknown();
        }
        if omit_empty_strings {
            child = child.without_empty_strings();
        }
        (!child.is_vacant()).then(|| match &attribute.nested {
            Some(nested) => nested_attribute(child, nested),
            None => compare_typed(child, &attribute.ty),
        })
    };
    let members = block.attributes.iter();
    members
        .filter_map(|(name, attribute)| Some((name.as_str(), member(name, attribute)?)))
        .collect()
}

fn block_group<'a>(
    pair: ValuePair<'a>,
    name: &'a str,
    nested: &'a NestedBlock,
) -> (Edit, BlockGroup<'a>) {
    let mut edit = pair.outer_edit();
    let mut blocks = Vec::new();
    let one = |child| compare_block(child, &nested.block);
    let at = |slot| pair.at_slot(slot);
    match nested.nesting {
        Nesting::Single | Nesting::Group => blocks.push((None, one(pair.clone()))),
        Nesting::List => {
            blocks.extend(
                pair.slots_by_position()
                    .into_iter()
                    .map(|slot| (None, one(at(slot).if_relevant()))),
            );
        }
        Nesting::Set => {
            blocks.extend(
                pair.slots_of_set().into_iter().map(|slot| (None, one(at(slot).limited_to(None)))),
            );
        }
        Nesting::Map => {
            blocks.extend(pair.keys().into_iter().map(|key| (Some(key), one(pair.at_key(key)))))
        }
    }
    if !nested.nesting.is_single() {
        if pair.before.sensitive || pair.after.sensitive {
            blocks
                .iter_mut()
                .for_each(|(_, block)| conceal(block, pair.before.sensitive, pair.after.sensitive));
        }
        if pair.is_unknown() {
            edit = if pair.had_value() { Edit::Update } else { Edit::Add };
            blocks.insert(0, (None, pair.diff(edit, Shape::Unknown { before: None })));
        }
    }
    edit = blocks.iter().map(|(_, block)| block.edit).fold(edit, Edit::including);
    (edit, BlockGroup { name, forces_replacement: pair.forces_replacement(), blocks })
}

/// Hides one block of a collection that is sensitive as a whole, on a side that the block is on.
fn conceal(block: &mut Diff, before: bool, after: bool) {
    let is_hidden = match block.edit {
        Edit::Add => after,
        Edit::Remove => before,
        Edit::Keep | Edit::Update => true,
    };
    if is_hidden {
        let secret = Secret { before, after, content: block.edit };
        (block.edit, block.shape) = (secret.edit(), Shape::SensitiveBlock(secret));
    }
}

fn nested_attribute<'a>(pair: ValuePair<'a>, nested: &'a NestedType) -> Diff<'a> {
    let one = |child| nested_object(child, &nested.block);
    if nested.nesting.is_single() {
        return one(pair);
    }
    let again = |pair| nested_attribute(pair, nested);
    if let Some(opaque) = pair.secret(Shape::Sensitive, again).or_else(|| pair.unknown(again)) {
        return opaque;
    }
    match nested.nesting {
        Nesting::Map => {
            let members = pair.keys().into_iter().map(|key| (key, one(pair.at_key(key))));
            pair.mapping(MappingKind::NestedMap, members)
        }
        Nesting::Set => {
            let items =
                pair.slots_of_set().into_iter().map(|slot| pair.at_slot(slot).limited_to(None));
            pair.sequence(SequenceKind::NestedSet, items.map(one))
        }
        _ => {
            let items =
                pair.slots_by_position().into_iter().map(|slot| pair.at_slot(slot).if_relevant());
            pair.sequence(SequenceKind::NestedList, items.map(one))
        }
    }
}

fn nested_object<'a>(pair: ValuePair<'a>, block: &'a Block) -> Diff<'a> {
    let known = |pair: &ValuePair<'a>, fate| {
        let mut members = attributes(pair, block, fate, false);
        members.retain(|(_, diff)| {
            pair.dialect == Dialect::Terraform
                || diff.edit != Edit::Keep
                || !matches!(diff.shape, Shape::WriteOnly)
        });
        pair.mapping(MappingKind::NestedObject, members)
    };
    pair.secret(Shape::Sensitive, |content| nested_object(content, block))
        .or_else(|| pair.unknown(|old| known(&old, Fate::Unknown)))
        .unwrap_or_else(|| known(&pair, Fate::Given))
}

pub(crate) fn compare_typed<'a>(mut pair: ValuePair<'a>, ty: &'a Type) -> Diff<'a> {
    if !pair.keeps_empty_strings && pair.dialect == Dialect::Terraform {
        pair = pair.without_empty_strings();
    }
    let again = |pair| compare_typed(pair, ty);
    if let Some(opaque) = pair.secret(Shape::Sensitive, again).or_else(|| pair.unknown(again)) {
        return opaque;
    }
    // Once elements have shifted, an index no longer says which of them is relevant.
    let element = |slot, ty| compare_typed(pair.at_slot(slot).limited_to(None), ty);
    match ty {
        Type::Dynamic => compare_output(pair),
        Type::Bool | Type::Number | Type::String => pair.scalar(),
        Type::List(ty) => {
            let slots = pair.slots_of_list(|_| matches!(**ty, Type::Object(_)));
            pair.sequence(SequenceKind::List, slots.into_iter().map(|slot| element(slot, ty)))
        }
        Type::Set(ty) => pair.sequence(
            SequenceKind::Set,
            pair.slots_of_set().into_iter().map(|slot| element(slot, ty)),
        ),
        Type::Tuple(types) => {
            let items =
                pair.slots_by_position().into_iter().map(|slot| pair.at_slot(slot).if_relevant());
            pair.sequence(
                SequenceKind::List,
                items.zip(&**types).map(|(item, ty)| compare_typed(item, ty)),
            )
        }
        Type::Map(ty) => {
            let members =
                pair.keys().into_iter().map(|key| (key, compare_typed(pair.at_key(key), ty)));
            pair.mapping(MappingKind::Map, members)
        }
        Type::Object(object) => {
            let members = object.iter().filter_map(|(name, ty)| {
                let child = pair.at_key(name).into_attribute();
                (!child.is_vacant()).then(|| (name.as_str(), compare_typed(child, ty)))
            });
            pair.mapping(MappingKind::Object, members)
        }
    }
}
