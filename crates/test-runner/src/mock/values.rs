//! Fills in the computed attributes of a mocked object.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;
use terrane_provider::{Block, Member};
use terrane_value::{PathError, Step, Type, Value, convert};

const STRING_LENGTH: usize = 8;

/// Invented strings follow from this, so that planning a change again gives the same ones.
#[derive(Clone, Copy, Default)]
pub struct Seed(u64);

impl Seed {
    #[must_use]
    pub fn with(self, part: impl Hash) -> Self {
        Self(FxBuildHasher.hash_one((self.0, part)))
    }

    fn string(self) -> Value {
        let mut random = fastrand::Rng::with_seed(self.0);
        let letters = std::iter::repeat_with(|| random.alphanumeric().to_ascii_lowercase());
        Value::string(letters.take(STRING_LENGTH).collect::<String>())
    }
}

/// Which computed attributes are filled, and with what.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filling {
    NullsWithUnknowns,
    Nulls,
    Unknowns,
}

impl Filling {
    /// Takes values from `given` where it has them. Its parts for a nested block serve all such blocks.
    pub fn object(
        self,
        block: &Block,
        object: &Value,
        given: Option<&Value>,
        seed: Seed,
    ) -> Result<Value, PathError> {
        each_child(object, |step, value| {
            let (Step::Attribute(name) | Step::Key(name)) = step else { return Ok(value.clone()) };
            let (given, seed) = (given.and_then(|given| given.get(name)), seed.with(name));
            let is_hole = if self == Self::Unknowns { !value.is_known() } else { value.is_null() };
            let member = block.member(name);
            match (member, member.and_then(Member::inside)) {
                (Some(Member::Attribute(attribute)), inside) if attribute.computed && is_hole => {
                    if self == Self::NullsWithUnknowns {
                        return Ok(Value::unknown(attribute.ty.clone()));
                    }
                    let is_for_elements = |given: &&Value| {
                        inside.is_some()
                            && matches!(attribute.ty, Type::List(_) | Type::Set(_))
                            && given.as_fields().is_some()
                    };
                    invent(&attribute.ty, given.filter(|it| !is_for_elements(it)), seed)
                }
                (_, Some((nesting, block))) if nesting.is_single() => {
                    self.object(block, value, given, seed)
                }
                (_, Some((_, block))) => each_child(value, |step, object| {
                    // The place of a set's element changes as its values become known.
                    let seed = match step {
                        Step::Index(index) => seed.with(index),
                        Step::Key(key) => seed.with(key),
                        _ => seed,
                    };
                    self.object(block, object, given, seed)
                }),
                _ => Ok(value.clone()),
            }
        })
    }
}

/// A value of the type, with the parts that `given` has.
fn invent(ty: &Type, given: Option<&Value>, seed: Seed) -> Result<Value, PathError> {
    let inner = |step: &Step, given: &Value| {
        let seed = seed.with(step.to_string());
        ty.element().map_or_else(|| Ok(given.clone()), |element| invent(element, Some(given), seed))
    };
    match (ty, given) {
        (Type::Object(object), _) if given.is_none_or(|given| given.as_fields().is_some()) => {
            let attributes = object.iter().map(|(name, ty)| {
                let value = invent(ty, given.and_then(|given| given.get(name)), seed.with(name));
                Ok((
                    name.clone(),
                    value.map_err(|error| error.under(Step::Attribute(name.clone())))?,
                ))
            });
            attributes.collect::<Result<Vec<_>, _>>().map(Value::object)
        }
        (Type::List(_) | Type::Set(_), Some(given)) if given.as_seq().is_some() => {
            convert(&each_child(&Value::tuple(given.children().to_vec()), inner)?, ty)
        }
        (Type::Map(_), Some(given)) if let Some(fields) = given.as_fields() => {
            let loose =
                Value::object(fields.iter().map(|(key, value)| (key.clone(), value.clone())));
            convert(&each_child(&loose, inner)?, ty)
        }
        (_, Some(given)) => convert(given, ty),
        (Type::String, None) => Ok(seed.string()),
        (Type::Number, None) => Ok(Value::number(0)),
        (Type::Bool, None) => Ok(Value::bool(false)),
        (Type::List(_) | Type::Set(_), None) => convert(&Value::tuple(Vec::new()), ty),
        (Type::Map(_), None) => convert(&Value::object([]), ty),
        (Type::Tuple(_), None) => {
            let elements =
                ty.children().iter().enumerate().map(|(at, ty)| invent(ty, None, seed.with(at)));
            elements.collect::<Result<_, _>>().map(Value::tuple)
        }
        _ => Ok(Value::null(ty.clone())),
    }
}

fn each_child(
    value: &Value,
    change: impl Fn(&Step, &Value) -> Result<Value, PathError>,
) -> Result<Value, PathError> {
    let children =
        value.steps().map(|(step, child)| change(&step, child).map_err(|error| error.under(step)));
    let children = children.collect::<Result<Vec<_>, _>>()?;
    Ok(if children.is_empty() { value.clone() } else { value.with_children(children) })
}

#[cfg(test)]
mod tests {
    use terrane_provider::{Attribute, NestedBlock, Nesting};

    use super::*;

    fn object<const N: usize>(attributes: [(&str, Value); N]) -> Value {
        Value::object(attributes.map(|(name, value)| (name.into(), value)))
    }

    fn table() -> (Block, Value) {
        let point = Type::object([("x".into(), Type::Number), ("y".into(), Type::Bool)]);
        let replica = Block::of([
            ("region", Attribute::required(Type::String)),
            ("arn", Attribute::computed(Type::String)),
        ]);
        let block = Block::new(
            [
                ("id".into(), Attribute::computed(Type::String)),
                ("points".into(), Attribute::computed(Type::list(point))),
            ],
            [("replica".into(), NestedBlock::new(Nesting::List, replica))],
        );
        let replicas = ["eu", "us"].map(|region| object([("region", Value::string(region))]));
        let config = block.coerce(&object([("replica", Value::tuple(replicas.into()))])).unwrap();
        (block, config)
    }

    #[test]
    fn given_values_are_completed_and_serve_every_block() {
        let (block, config) = table();
        let given = object([
            ("points", Value::tuple(vec![object([("x", Value::string("3"))])])),
            (
                "replica",
                object([("arn", Value::string("given")), ("region", Value::string("ignored"))]),
            ),
        ]);
        let planned =
            Filling::NullsWithUnknowns.object(&block, &config, None, Seed::default()).unwrap();
        let made =
            Filling::Unknowns.object(&block, &planned, Some(&given), Seed::default()).unwrap();
        let point = object([("x", Value::number(3)), ("y", Value::bool(false))]);
        assert_eq!(made.get("points").unwrap().children(), [point]);
        let replica =
            |region| object([("arn", Value::string("given")), ("region", Value::string(region))]);
        assert_eq!(made.get("replica").unwrap().children(), [replica("eu"), replica("us")]);
        assert_eq!(made.get("id").unwrap().as_str().unwrap().len(), STRING_LENGTH);
    }

    #[test]
    fn a_value_of_the_wrong_type_names_its_attribute() {
        let (block, config) = table();
        let given = object([("points", Value::tuple(vec![object([("y", Value::number(2))])]))]);
        let error =
            Filling::Nulls.object(&block, &config, Some(&given), Seed::default()).unwrap_err();
        assert_eq!(error.path.to_string(), ".points[0].y");
    }
}
