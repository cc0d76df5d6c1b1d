//! Merges a configuration with the prior object into the starting point for a provider's plan.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use terrane_value::{Type, Value};

use super::{alike, fingerprint, part, stand_in};
use crate::{Attribute, Block, Member, Nesting};

/// The configuration, with the prior value of each computed attribute that it leaves null.
pub fn proposed_new(block: &Block, prior: &Value, config: &Value) -> Value {
    let (prior, config) = (prior.unmarked_deep(), config.unmarked_deep());
    match (config.is_null() || !config.is_known(), prior.is_null() && !config.is_null()) {
        (true, true) => block.empty_value(),
        (true, false) => prior,
        (false, _) => merge_object(block, &prior, &config),
    }
}

/// What a read that must wait for apply is planned to give: the configuration, with computed attributes unknown.
pub fn planned_data(block: &Block, config: &Value) -> Value {
    proposed_new(block, &Value::unknown(block.ty().clone()), config)
}

fn merge_object(block: &Block, prior: &Value, config: &Value) -> Value {
    if !config.is_known() {
        return Value::object(
            block.members().map(|(name, member)| (name.clone(), Value::unknown(member.ty()))),
        );
    }
    block.map_members(config, |name, member, config| match (member, member.inside()) {
        (Member::Attribute(attribute), _) if attribute.computed && config.is_null() => {
            let prior = part(prior, name, member);
            if attribute.optional && was_configured(attribute, &prior) {
                config.clone()
            } else {
                prior
            }
        }
        (_, Some((nesting, block))) => {
            merge_nested(nesting, block, &part(prior, name, member), config)
        }
        (_, None) => config.clone(),
    })
}

fn merge_nested(nesting: Nesting, block: &Block, prior: &Value, config: &Value) -> Value {
    if config.is_null() || !config.is_known() || (config.is_wholly_known() && !block.has_computed())
    {
        return config.clone();
    }
    match nesting {
        Nesting::Single | Nesting::Group => merge_object(block, prior, config),
        Nesting::List if !prior.is_known() => {
            config.map_children(|_, config| merge_object(block, prior, config))
        }
        Nesting::List | Nesting::Map => config.map_children(|step, config| {
            prior
                .child(&step)
                .map_or_else(|| config.clone(), |prior| merge_object(block, prior, config))
        }),
        Nesting::Set => {
            let mut unclaimed = Unclaimed::new(block, prior.children());
            let none = Value::null(block.ty().clone());
            config.map_children(|_, config| {
                merge_object(block, unclaimed.claim(config).unwrap_or(&none), config)
            })
        }
    }
}

/// Whether a nested attribute's value holds something that only a configuration can have put there. If so, leaving the
/// attribute out asks for its removal.
fn was_configured(attribute: &Attribute, value: &Value) -> bool {
    let Some(nested) = &attribute.nested else { return false };
    let objects =
        if nested.nesting.is_single() { std::slice::from_ref(value) } else { value.children() };
    objects.iter().any(|object| {
        nested.block.attributes.iter().any(|(name, field)| {
            object.get(name).is_some_and(|value| {
                !value.is_null() && (!field.computed || was_configured(field, value))
            })
        })
    })
}

/// The prior elements of a set that no configured element has been paired with yet, grouped by the members in which a
/// pair must agree. Each group keeps the set's order, which decides between several candidates.
struct Unclaimed<'a> {
    block: &'a Block,
    deciding: Vec<&'a str>,
    groups: FxHashMap<u64, VecDeque<&'a Value>>,
}

impl<'a> Unclaimed<'a> {
    fn new(block: &'a Block, priors: &'a [Value]) -> Self {
        let deciding = block
            .members()
            .filter(|(_, member)| must_agree(*member))
            .map(|(name, _)| name.as_str());
        let mut unclaimed =
            Self { block, deciding: deciding.collect(), groups: FxHashMap::default() };
        for prior in priors {
            unclaimed.groups.entry(unclaimed.key(prior)).or_default().push_back(prior);
        }
        unclaimed
    }

    fn key(&self, object: &Value) -> u64 {
        fingerprint(self.deciding.iter().map(|name| object.get(name)))
    }

    fn claim(&mut self, config: &Value) -> Option<&'a Value> {
        let group = self.groups.get_mut(&self.key(config))?;
        let position = group.iter().position(|prior| could_come_from(self.block, prior, config))?;
        group.remove(position)
    }
}

/// Sets have no keys to pair their elements by, so even a computed one only matches its equal.
fn must_agree(member: Member) -> bool {
    matches!(member.ty(), Type::Set(_))
        || matches!(member, Member::Attribute(attribute) if !attribute.computed && attribute.nested.is_none())
}

/// Whether everything in `prior` either is in `config` or was for the provider to compute.
fn could_come_from(block: &Block, prior: &Value, config: &Value) -> bool {
    block.members().all(|(name, member)| {
        let Some(prior) = prior.get(name) else { return true };
        if config.is_null() {
            return false;
        }
        let config = part(config, name, member);
        match member.inside() {
            _ if alike(prior, &config) => true,
            _ if must_agree(member) => false,
            None => config.is_null(),
            Some((nesting, block)) if nesting.is_single() => could_come_from(block, prior, &config),
            Some((_, block)) => prior.steps().all(|(step, prior)| match config.child(&step) {
                Some(config) => could_come_from(block, prior, config),
                None => {
                    !config.is_known()
                        && could_come_from(block, prior, &stand_in(&config, block.ty().clone()))
                }
            }),
        }
    })
}
