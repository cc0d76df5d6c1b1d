//! Merges a configuration with the prior object into the starting point for a provider's plan.

use std::collections::VecDeque;

use terrane_value::{Type, Value};

use super::sieve::{Fact, Sieve};
use super::{alike, part, place_of, stand_in};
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

/// The prior elements of a set that no configured element has been paired with yet, grouped by what a pair must agree
/// in. The set's order decides between several candidates.
struct Unclaimed<'a> {
    block: &'a Block,
    priors: &'a [Value],
    sieve: Sieve,
    groups: Vec<VecDeque<usize>>,
}

impl<'a> Unclaimed<'a> {
    fn new(block: &'a Block, priors: &'a [Value]) -> Self {
        let (sieve, groups) = Sieve::new(priors.iter().map(|prior| facts(block, prior)));
        Self { block, priors, sieve, groups: groups.into_iter().map(VecDeque::from).collect() }
    }

    fn claim(&mut self, config: &Value) -> Option<&'a Value> {
        let fits = |&prior: &usize| could_come_from(self.block, &self.priors[prior], config);
        let groups = self.sieve.satisfied_by(facts(self.block, config)).into_iter();
        let (group, position) = groups
            .filter_map(|group| Some((group, self.groups[group].iter().position(fits)?)))
            .min_by_key(|&(group, position)| self.groups[group][position])?;
        self.groups[group].remove(position).map(|prior| &self.priors[prior])
    }
}

/// A configured element has all the facts of a prior one that could come from it.
fn facts(block: &Block, element: &Value) -> Vec<Fact> {
    let mut facts = Vec::new();
    let own = gather(block, element, Fact::default(), &mut facts);
    facts.push(own.unwrap_or_default());
    facts
}

/// Adds a fact for each object inside this one, and returns its own: all that is known of the members that must agree.
fn gather(block: &Block, object: &Value, place: Fact, facts: &mut Vec<Fact>) -> Option<Fact> {
    let mut own = None;
    for (name, member) in block.members() {
        let Some(value) = object.get(name) else { continue };
        if must_agree(member) {
            if value.is_wholly_known() {
                own = Some(own.unwrap_or(place).and((name, value)));
            }
        } else if let Some((nesting, block)) = member.inside() {
            let mut add = |object, place| {
                let fact = gather(block, object, place, facts);
                facts.extend(fact);
            };
            let place = place.and(name);
            match nesting.is_single() {
                true => add(value, place),
                false => value.steps().for_each(|(step, it)| add(it, place_of(place, &step))),
            }
        }
    }
    own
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
