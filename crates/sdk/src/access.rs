//! Looking into values by paths such as `metadata.0.name`.

use terrane_value::{Data, Path, Step, Type, Value};

use crate::convert::plain_json;
use crate::{Error, Json, Result};

/// A path is names and positions joined by dots. A name steps over a list into its first element,
/// so `metadata.name` is `metadata.0.name`. The empty path is the value itself.
pub trait Access {
    /// The value at a path, even if it is null or unknown.
    fn find(&self, path: &str) -> Option<&Value>;

    /// A copy with another value at a path that exists. A set cannot be entered.
    fn with(&self, path: &str, value: Value) -> Result<Value>;

    /// Whether there is nothing but nulls, `""`, `0`, `false` and empty collections.
    fn is_blank(&self) -> bool;

    /// `None` for what is absent, null or unknown.
    fn text(&self, path: &str) -> Option<&str> {
        self.find(path)?.as_str().map(|text| text.as_str())
    }

    fn int(&self, path: &str) -> Option<i64> {
        self.find(path)?.as_number()?.to_i64()
    }

    /// Whether the value is known to be true.
    fn flag(&self, path: &str) -> bool {
        self.find(path).and_then(Value::as_bool) == Some(true)
    }

    /// The elements of a collection. Null and unknown have none.
    fn items(&self, path: &str) -> &[Value] {
        self.find(path).map_or(&[], Value::children)
    }

    /// The known strings in a collection.
    fn texts(&self, path: &str) -> Vec<&str> {
        self.items(path).iter().filter_map(|item| item.text("")).collect()
    }

    /// The value as JSON, under the names of its attributes. What is unknown is null.
    fn json(&self, path: &str) -> Json {
        self.find(path).map_or(Json::Null, plain_json)
    }
}

impl Access for Value {
    fn find(&self, path: &str) -> Option<&Value> {
        parts(path).try_fold(self, |value, part| match (value.as_seq(), part.parse::<usize>()) {
            (Some(items), Ok(index)) => items.get(index),
            (Some(items), Err(_)) => items.first()?.get(part),
            (None, _) => value.get(part),
        })
    }

    fn with(&self, path: &str, value: Value) -> Result<Value> {
        let steps = path_in(self.ty_ref(), path);
        if self.find(path).is_none() || self.at(&steps).is_none() {
            return Err(Error::new(format!(
                "The provider tried to set {path:?}, which is absent."
            )));
        }
        Ok(self.map_at(&steps.0, &|_| value.clone()))
    }

    fn is_blank(&self) -> bool {
        match self.data() {
            Data::Null(_) => true,
            Data::Unknown(_) => false,
            Data::Bool(value) => !value,
            Data::Number(number) => number.is_zero(),
            Data::String(text) => text.is_empty(),
            Data::Object(fields) => fields.values().iter().all(Value::is_blank),
            _ => self.children().is_empty(),
        }
    }
}

pub(crate) fn required_text<'a>(object: &'a Value, path: &str) -> Result<&'a str> {
    let text = object.text(path).filter(|text| !text.is_empty());
    text.ok_or_else(|| Error::new(format!("{path:?} has no value.")).at(path))
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('.').filter(|part| !part.is_empty())
}

/// The steps of a path, as far as the type has them.
pub(crate) fn path_in(mut ty: &Type, path: &str) -> Path {
    let mut steps = Vec::new();
    for part in parts(path) {
        if let Type::List(element) = ty {
            let index = part.parse();
            steps.push(Step::Index(index.clone().unwrap_or(0)));
            ty = element;
            if index.is_ok() {
                continue;
            }
        }
        let next = match ty {
            Type::Map(element) => Some((Step::Key(part.into()), &**element)),
            Type::Tuple(elements) => {
                part.parse().ok().and_then(|at| Some((Step::Index(at), elements.get(at)?)))
            }
            _ => ty.attribute(part).map(|inner| (Step::Attribute(part.into()), inner)),
        };
        let Some((step, inner)) = next else { break };
        steps.push(step);
        ty = inner;
    }
    Path(steps)
}
