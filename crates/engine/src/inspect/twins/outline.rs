//! What an old object must be like for a block to leave it unchanged, in a form that can be hashed.

use std::collections::BTreeMap;

use terrane_config::IgnoreChanges;
use terrane_provider::Block;
use terrane_value::{Data, Step, Str, Type, Value};

use crate::inspect::likeness::{document, is_blank, is_zero, may_become, text_of};
use crate::inspect::replay::arguments;
use crate::object::Instance;

/// A planned object with its arguments filled in, and unknown wherever any value would do.
/// `None` if an argument is still unknown.
pub fn expectation(instance: &Instance, planned: &Value) -> Option<Value> {
    let mut config = instance.block().without_write_only(&arguments(instance)).unmarked_deep();
    let mut planned = planned.unmarked_deep();
    if let IgnoreChanges::Paths(ignored) = &instance.node.block.lifecycle.ignore_changes {
        for path in ignored.iter().map(|ignored| &ignored.path.0) {
            config = config.map_at(path, &|old| Value::null(old.ty()));
            planned = planned.map_at(path, &|old| Value::unknown(old.ty()));
        }
    }
    config.is_wholly_known().then(|| completed(&planned, Some(&config)))
}

fn completed(planned: &Value, config: Option<&Value>) -> Value {
    match (planned.data(), config.filter(|config| !is_blank(config))) {
        _ if planned.is_wholly_known() => planned.clone(),
        (Data::Unknown(_), Some(config)) if planned.ty_ref().is_dynamic() => config.clone(),
        (Data::Unknown(_) | Data::Set(_), Some(config)) => opened(config),
        (_, config) => planned.map_children(|step, child| {
            completed(child, config.and_then(|config| config.child(&step)))
        }),
    }
}

/// Without a planned value, there is no telling what the provider makes of an attribute left out.
fn opened(config: &Value) -> Value {
    config.map_children(|step, child| match step {
        Step::Attribute(_) if child.is_null() => Value::unknown(child.ty()),
        _ => opened(child),
    })
}

pub fn fits(block: &Block, expected: &Value, old: &Value) -> bool {
    // An attribute of any type is stored just as it was given.
    let mut untyped = block.attributes.iter().filter(|(_, attribute)| attribute.ty.is_dynamic());
    may_become(expected, old)
        && untyped.all(|(name, _)| match (expected.get(name), old.get(name)) {
            (Some(new), Some(old)) if new.is_wholly_known() => new.same(old),
            _ => true,
        })
}

/// Where an expectation is unknown. The elements of a sequence share their gaps.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Gaps {
    is_gap: bool,
    within: BTreeMap<Str, Gaps>,
}

impl Gaps {
    pub fn of(expected: &Value) -> Gaps {
        let mut gaps = Gaps::default();
        gaps.add(expected);
        gaps
    }

    fn add(&mut self, value: &Value) {
        self.is_gap |= !value.is_known();
        for (step, child) in value.steps().filter(|(_, child)| !child.is_wholly_known()) {
            match step {
                Step::Attribute(name) | Step::Key(name) => {
                    self.within.entry(name).or_default().add(child)
                }
                Step::Index(_) | Step::Element(_) => self.add(child),
            }
        }
    }

    /// A value less the gaps, and less all that providers store in more ways than one.
    pub fn outline(&self, value: &Value) -> Option<Value> {
        if self.is_gap || is_zero(value) {
            return None;
        }
        if let Some(fields) = value.as_fields() {
            let none = Gaps::default();
            let fields: Vec<_> = (fields.iter())
                .filter_map(|(name, field)| {
                    Some((name.clone(), self.within.get(name).unwrap_or(&none).outline(field)?))
                })
                .collect();
            return (!fields.is_empty()).then(|| Value::object(fields));
        }
        let Some(elements) = value.as_seq() else {
            return document(value).or_else(|| Some(Value::string(text_of(value)?.as_ref())));
        };
        let outline = |element| self.outline(element).unwrap_or_else(|| Value::null(Type::Dynamic));
        let mut elements: Vec<_> = elements.iter().map(outline).collect();
        if matches!(value.data(), Data::Set(_)) {
            elements.sort();
        }
        Some(Value::tuple(elements))
    }
}
