//! Prepares a stored object for a provider that has dropped attributes without raising its schema version.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};
use terrane_value::Type;

/// The JSON without the attributes that `ty` lacks, at any depth. Everything else keeps its text, so no number is
/// rounded. JSON that does not fit the type is left for the provider to refuse.
pub fn drop_unknown_attributes<'a>(json: &'a str, ty: &Type) -> Cow<'a, str> {
    prune(json, ty).map_or(Cow::Borrowed(json), |pruned| Cow::Owned(pruned.get().to_owned()))
}

/// `None` when there is nothing to drop.
fn prune(json: &str, ty: &Type) -> Option<Box<RawValue>> {
    if !holds_objects(ty) || !json.contains('{') {
        return None;
    }
    let mut changed = false;
    if let Type::List(element) | Type::Set(element) = ty {
        let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
        let items: Vec<_> =
            items.into_iter().map(|item| prune_part(item, element, &mut changed)).collect();
        return changed.then(|| to_raw_value(&items).ok())?;
    }
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    let kept: BTreeMap<_, _> = fields
        .iter()
        .filter_map(|(name, field)| {
            Some((name, prune_part(field, ty.element().or(ty.attribute(name))?, &mut changed)))
        })
        .collect();
    (changed || kept.len() < fields.len()).then(|| to_raw_value(&kept).ok())?
}

fn prune_part<'a>(part: &'a RawValue, ty: &Type, changed: &mut bool) -> Cow<'a, RawValue> {
    let pruned = prune(part.get(), ty);
    *changed |= pruned.is_some();
    pruned.map_or(Cow::Borrowed(part), Cow::Owned)
}

fn holds_objects(ty: &Type) -> bool {
    matches!(ty, Type::Object(_)) || ty.element().is_some_and(holds_objects)
}
