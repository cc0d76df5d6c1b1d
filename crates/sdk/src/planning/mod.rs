//! Plans an object from its configuration and its prior state, as a pure function.

mod pairing;
pub(crate) mod settle;

use terrane_provider::Nesting;
use terrane_value::{Data, Path, Step, Str, Type, Value};

use self::pairing::Pairing;
use crate::schema::Style;
use crate::table::Nested;
use crate::{Access, Field, Schema, Table};

/// The planned object, and the changes in it that need a new one. `prior` is null for a new object.
pub(crate) fn plan(schema: &Schema, prior: &Value, config: &Value) -> (Value, Vec<Path>) {
    let prior = Some(prior).filter(|prior| !prior.is_null());
    let mut planner =
        Planner { style: schema.style, is_update: false, path: Vec::new(), replace: Vec::new() };
    let mut planned = planner.object(&schema.table, prior, config);
    let mut replace = std::mem::take(&mut planner.replace);
    replace.dedup();
    match prior {
        None => replace.clear(),
        // The older SDK makes no plan of a null that becomes a zero, or of new time limits.
        Some(prior)
            if schema.style == Style::Legacy
                && agree(&schema.table, prior, &planned, is_equivalent) =>
        {
            planned = prior.clone();
        }
        Some(prior) if !is_only_timeouts(&schema.table, prior, &planned) => {
            planner.is_update = true;
            planned = planner.object(&schema.table, Some(prior), config);
        }
        Some(_) => {}
    }
    (planned, replace)
}

/// Whether the objects differ in nothing that a handler would act on.
pub(crate) fn is_only_timeouts(table: &Table, prior: &Value, planned: &Value) -> bool {
    agree(table, prior, planned, Value::eq)
}

fn agree(table: &Table, prior: &Value, planned: &Value, same: fn(&Value, &Value) -> bool) -> bool {
    let pairs = prior.children().iter().zip(planned.children());
    table
        .fields()
        .iter()
        .zip(pairs)
        .all(|(field, (old, new))| field.name == "timeouts" || same(old, new))
}

/// Whether two values are equal but for nulls in the place of zero values.
pub(crate) fn is_equivalent(old: &Value, new: &Value) -> bool {
    let is_alike = || {
        !old.children().is_empty()
            && old.children().len() == new.children().len()
            && old.as_fields().map(|it| it.keys()) == new.as_fields().map(|it| it.keys())
            && old.children().iter().zip(new.children()).all(|(old, new)| is_equivalent(old, new))
    };
    old == new || (old.is_blank() && new.is_blank()) || is_alike()
}

/// The older SDK drops the nulls of a map, so it cannot tell the keys of one that holds an unknown.
fn legacy_map(value: &Value) -> Value {
    match (value.data(), value.ty_ref()) {
        (Data::Map(_), ty) if !value.is_wholly_known() => Value::unknown(ty.clone()),
        (Data::Map(entries), Type::Map(element)) if entries.values().iter().any(Value::is_null) => {
            let present = entries.iter().filter(|(_, value)| !value.is_null());
            Value::map(
                Type::clone(element),
                present.map(|(key, value)| (key.clone(), value.clone())),
            )
        }
        _ => value.clone(),
    }
}

/// Whether a whole object is unknown in which an argument replaces. An apply could not turn an
/// update into a replacement once it is known.
fn hides_a_replacement(nested: &Nested, config: &Value) -> bool {
    fn has_one(table: &Table) -> bool {
        let mut fields = table.fields().iter().filter(|field| field.is_configurable());
        fields.any(|field| field.replaces || field.table().is_some_and(has_one))
    }
    !(config.is_known() && nested.objects(config).iter().all(Value::is_known))
        && has_one(&nested.table)
}

/// In a map that changes, the entries that mean the same as before stay as they were.
fn keep_entries(field: &Field, prior: Option<&Value>, wanted: &Value) -> Value {
    let (Some(same), Some(prior), Data::Map(_)) = (&field.same, prior, wanted.data()) else {
        return wanted.clone();
    };
    let alone = |value: &Value| Value::map(value.ty(), [(Str::new(), value.clone())]);
    wanted.map_children(|step, new| {
        prior.child(&step).filter(|old| same(&alone(old), &alone(new))).unwrap_or(new).clone()
    })
}

struct Planner {
    style: Style,
    /// The object is known to change, so what is volatile becomes unknown.
    is_update: bool,
    path: Vec<Step>,
    replace: Vec<Path>,
}

impl Planner {
    fn object(&mut self, table: &Table, prior: Option<&Value>, config: &Value) -> Value {
        table.map_fields(config, |field, config| {
            self.path.push(Step::Attribute(field.name.clone()));
            let planned = self.field(field, prior.and_then(|it| it.get(&field.name)), config);
            self.path.pop();
            planned
        })
    }

    /// `prior` is `None` in an object that is new.
    fn field(&mut self, field: &Field, prior: Option<&Value>, config: &Value) -> Value {
        if field.is_write_only {
            return field.empty();
        }
        let is_legacy = self.style == Style::Legacy;
        let config = &if is_legacy { legacy_map(config) } else { config.clone() };
        let is_unset = field.is_unset(config);
        let wanted = field.default.as_ref().filter(|_| is_unset).unwrap_or(config);
        let is_left_open =
            (is_unset && field.default.is_none() && (is_legacy || !field.is_block()))
                || (is_legacy && wanted.text("") == Some(""));
        if field.is_computed() && is_left_open {
            let kept = prior.filter(|_| !(self.is_update && field.is_volatile));
            return kept.cloned().unwrap_or_else(|| Value::unknown(field.ty.clone()));
        }
        if let Some(prior) = prior.filter(|prior| self.means_the_same(field, prior, wanted)) {
            return prior.clone();
        }
        let planned = match &field.nested {
            Some(nested) => self.nested(nested, prior, wanted),
            None if is_legacy => keep_entries(field, prior, wanted),
            None => wanted.clone(),
        };
        let may_replace =
            !is_legacy && field.nested.as_ref().is_some_and(|it| hides_a_replacement(it, wanted));
        if may_replace
            || (field.replaces
                && self.replaces(field, prior.unwrap_or(&field.empty()), wanted, &planned))
        {
            // A path cannot name an element that is about to change.
            let steps = self.path.iter().take_while(|step| !matches!(step, Step::Element(_)));
            self.replace.push(Path(steps.cloned().collect()));
        }
        planned
    }

    fn means_the_same(&self, field: &Field, prior: &Value, wanted: &Value) -> bool {
        let is_legacy = self.style == Style::Legacy;
        // The older SDK tells a configured `false` or `0` from an absent one, but not `""` or `[]`.
        let is_explicit = !wanted.is_null() && matches!(field.ty, Type::Bool | Type::Number);
        if is_legacy && !is_explicit && prior.is_blank() && wanted.is_blank() {
            return true;
        }
        let may_ask =
            wanted.is_wholly_known() && (is_legacy || !(prior.is_null() || wanted.is_null()));
        may_ask && field.same.as_ref().is_some_and(|same| same(prior, wanted))
    }

    fn replaces(&self, field: &Field, prior: &Value, wanted: &Value, planned: &Value) -> bool {
        if !wanted.is_known() {
            return true;
        }
        let is_changed = match &field.nested {
            Some(nested) if self.style == Style::Legacy => {
                nested.objects(prior).len() != nested.objects(planned).len()
            }
            _ => !is_equivalent(prior, planned),
        };
        let holds = field.replaces_if.as_ref().filter(|_| wanted.is_wholly_known());
        is_changed && holds.is_none_or(|holds| holds(prior, planned))
    }

    fn nested(&mut self, nested: &Nested, prior: Option<&Value>, config: &Value) -> Value {
        let (table, priors) = (&nested.table, prior.map_or(&[][..], |it| nested.objects(it)));
        if nested.nesting.is_single() {
            if config.is_null() {
                priors
                    .iter()
                    .for_each(|prior| drop(self.object(table, Some(prior), &table.empty())));
            }
            return self.object(table, priors.first(), config);
        }
        let mut unclaimed: Vec<_> = prior.into_iter().flat_map(Value::steps).map(Some).collect();
        // In a list that grew or shrank, a changed element may well be another one that moved up.
        let may_have_moved = self.style == Style::Strict
            && nested.nesting == Nesting::List
            && priors.len() != config.children().len();
        let mut pairing = Pairing::new(priors, Some(table));
        let planned = config.map_children(|step, config| {
            let position = match &step {
                Step::Index(index) => Some(*index),
                Step::Element(_) => {
                    pairing.claim(config, |prior| self.is_unchanged(table, prior, config))
                }
                Step::Key(key) | Step::Attribute(key) => {
                    prior.and_then(|prior| prior.as_fields()?.position(key))
                }
            };
            let prior = position.and_then(|at| unclaimed.get_mut(at)?.take()).map(|(_, it)| it);
            let planned = self.element(table, step, prior, config);
            match may_have_moved && prior.is_some_and(|it| !self.is_unchanged(table, it, config)) {
                true => self.aside().object(table, None, config),
                false => planned,
            }
        });
        // What is in an element that goes away, or may, changes too.
        for (step, prior) in unclaimed.into_iter().flatten() {
            self.element(table, step, Some(prior), &table.empty());
        }
        planned
    }

    fn element(
        &mut self,
        table: &Table,
        step: Step,
        prior: Option<&Value>,
        config: &Value,
    ) -> Value {
        self.path.push(step);
        let planned = self.object(table, prior, config);
        self.path.pop();
        planned
    }

    fn is_unchanged(&self, table: &Table, prior: &Value, config: &Value) -> bool {
        self.aside().object(table, Some(prior), config) == *prior
    }

    /// A planner whose findings count for nothing.
    fn aside(&self) -> Self {
        Self { style: self.style, is_update: false, path: Vec::new(), replace: Vec::new() }
    }
}
