//! `count`, `for_each` and `enabled`: which instances a block has.

use std::cell::OnceCell;

use terrane_addr::InstanceKey;
use terrane_config::{Memo, Repetition};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_expr::explain;
use terrane_value::{Data, Marks, Str, Type, Value, convert};

use super::ModuleScope;

/// The most instances of one block in all, and the most module instances in a run.
pub const INSTANCE_LIMIT: usize = 1_000_000;

/// One instance of a block.
#[derive(Clone)]
pub struct Each {
    pub key: InstanceKey,
    /// `each.value`.
    pub value: Value,
}

impl Each {
    /// The only instance of a block, or any instance of one that is not expanded.
    pub fn single() -> Each {
        Each::keyed(InstanceKey::None)
    }

    pub fn keyed(key: InstanceKey) -> Each {
        Each { key, value: Value::dynamic() }
    }

    fn name(&self) -> Option<Str> {
        match &self.key {
            InstanceKey::String(key) => Some(key.clone()),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// One instance, or none if the block is not enabled.
    Single,
    Count,
    ForEach,
    Unknown,
}

pub struct Expansion {
    pub shape: Shape,
    /// Sorted by key.
    pub instances: Vec<Each>,
    /// The arguments that are the same for all of them.
    pub memo: OnceCell<Memo>,
}

/// What is wrong with an argument's value.
enum Refusal {
    Unknown(&'static str),
    Invalid(String),
}

impl Expansion {
    fn new(shape: Shape, instances: Vec<Each>) -> Expansion {
        Expansion { shape, instances, memo: OnceCell::new() }
    }

    /// Stands for all instances of a block, while validating.
    pub fn sample() -> Expansion {
        Expansion::new(Shape::Unknown, vec![Each::single()])
    }

    pub fn evaluate(
        repetition: &Repetition,
        scope: &ModuleScope,
        diags: &mut Diagnostics,
    ) -> Result<Expansion, Reported> {
        let Some(expr) = repetition.expr() else {
            return Ok(Expansion::new(Shape::Single, vec![Each::single()]));
        };
        let value = scope.evaluate(expr, diags)?;
        let (argument, expansion) = match repetition {
            Repetition::Count(_) => ("count", counted(&value)),
            Repetition::ForEach(_) => ("for_each", keyed(&value)),
            Repetition::Enabled(_) | Repetition::Single => ("enabled", enabled(&value)),
        };
        let ephemeral = value.marks().contains(Marks::EPHEMERAL);
        let is_unknown = !ephemeral && matches!(expansion, Err(Refusal::Unknown(_)));
        let detail = match expansion {
            _ if ephemeral => format!(
                "The value of {argument} is ephemeral, but the instances that it makes are stored."
            ),
            Ok(expansion) => return Ok(expansion),
            Err(Refusal::Unknown(_)) if scope.run.tolerates_unknowns => {
                return Ok(Expansion::new(Shape::Unknown, Vec::new()));
            }
            Err(Refusal::Unknown(advice)) => format!(
                "{argument} depends on values that are not known until apply, so the plan cannot \
                 say which instances there will be. {advice}, or first apply what it depends on \
                 with -target."
            ),
            Err(Refusal::Invalid(reason)) => {
                format!("This value does not suit {argument}: {reason}.")
            }
        };
        let error = Diagnostic::error(format!("Invalid {argument} argument"), detail)
            .deferrable_if(is_unknown);
        Err(diags.fail(error.at(expr.span()).with_values(explain(expr, scope))))
    }

    pub fn position(&self, key: &InstanceKey) -> Option<usize> {
        self.instances.binary_search_by(|each| each.key.cmp(key)).ok()
    }

    /// The value of the whole block, given one for each instance.
    pub fn gather(&self, values: impl IntoIterator<Item = Value>) -> Value {
        let mut values = values.into_iter();
        match self.shape {
            Shape::Single => values.next().unwrap_or_else(|| Value::null(Type::Dynamic)),
            Shape::Count => Value::tuple(values.collect()),
            Shape::ForEach => {
                Value::object(self.instances.iter().filter_map(Each::name).zip(values))
            }
            Shape::Unknown => Value::dynamic(),
        }
    }

    /// The value of a block in a partial run, where some instances neither exist nor are planned.
    /// Those are left out, except where that would shift the indexes of others.
    pub fn gather_existing(&self, ty: &Type, mut values: Vec<Option<Value>>) -> Value {
        if self.shape == Shape::ForEach {
            let entries = self.instances.iter().zip(values);
            return Value::object(entries.filter_map(|(each, value)| Some((each.name()?, value?))));
        }
        while self.shape == Shape::Count && values.last().is_some_and(Option::is_none) {
            values.pop();
        }
        self.gather(
            values.into_iter().map(|value| value.unwrap_or_else(|| Value::unknown(ty.clone()))),
        )
    }
}

fn primitive(value: &Value, ty: &Type) -> Result<Value, Refusal> {
    let value = convert(value, ty).map_err(|error| Refusal::Invalid(error.to_string()))?;
    match value.data() {
        Data::Null(_) => Err(Refusal::Invalid("it is null".into())),
        Data::Unknown(_) => Err(Refusal::Unknown("Base it on values that the configuration gives")),
        _ => Ok(value),
    }
}

fn enabled(value: &Value) -> Result<Expansion, Refusal> {
    let enabled = primitive(value, &Type::Bool)?.as_bool() == Some(true);
    Ok(Expansion::new(Shape::Single, enabled.then(Each::single).into_iter().collect()))
}

fn counted(value: &Value) -> Result<Expansion, Refusal> {
    let value = primitive(value, &Type::Number)?;
    let count = value.as_number().and_then(|number| usize::try_from(number.to_i64()?).ok());
    let count = count.filter(|&count| count <= INSTANCE_LIMIT).ok_or_else(|| {
        Refusal::Invalid(format!("it must be a whole number from 0 to {INSTANCE_LIMIT}"))
    })?;
    let instances = (0..count).map(|index| Each::keyed(InstanceKey::Int(index))).collect();
    Ok(Expansion::new(Shape::Count, instances))
}

fn keyed(value: &Value) -> Result<Expansion, Refusal> {
    const ADVICE: &str =
        "Use a map whose keys the configuration gives, with the rest in its values";
    let invalid = |reason: &str| Err(Refusal::Invalid(reason.into()));
    if value.marks().contains(Marks::SENSITIVE) {
        return invalid("it is sensitive, and its keys would show in the addresses of instances");
    }
    let each = |key: &Str, value: &Value| Each {
        key: InstanceKey::String(key.clone()),
        value: value.clone(),
    };
    let instances: Vec<_> = match value.data() {
        Data::Null(_) => return invalid("it is null; for no instances, use {}"),
        Data::Map(fields) | Data::Object(fields) => {
            fields.iter().map(|(k, v)| each(k, v)).collect()
        }
        Data::Set(_) if !value.is_wholly_known() => return Err(Refusal::Unknown(ADVICE)),
        Data::Set(items) if items.iter().any(Value::is_null) => return invalid("it contains null"),
        Data::Set(items) => match items
            .iter()
            .map(|item| Some(each(item.as_str()?, item)))
            .collect()
        {
            Some(instances) => instances,
            None => {
                return invalid(&format!("it is a {}, not of string", value.ty().friendly_name()));
            }
        },
        _ => {
            return match value.ty() {
                Type::Dynamic | Type::Map(_) | Type::Object(_) | Type::Set(_) => {
                    Err(Refusal::Unknown(ADVICE))
                }
                Type::List(_) | Type::Tuple(_) => {
                    invalid("it must be a map or a set of strings, not a list; try toset()")
                }
                ty => invalid(&format!(
                    "it must be a map or a set of strings, not a {}",
                    ty.friendly_name()
                )),
            };
        }
    };
    if instances.len() > INSTANCE_LIMIT {
        return invalid(&format!("it has more than {INSTANCE_LIMIT} keys"));
    }
    Ok(Expansion::new(Shape::ForEach, instances))
}
