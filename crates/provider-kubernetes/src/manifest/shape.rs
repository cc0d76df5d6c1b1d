//! The types of a kind's fields, as its OpenAPI description gives them.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_value::{Str, Type, Value};

use crate::api::FieldPath;

#[derive(Debug)]
pub struct Shape {
    pub form: Form,
    /// The type that states give a null of this shape.
    pub ty: Type,
    /// Whether some part has no stated type, so that values of this shape differ in type.
    is_loose: bool,
}

#[derive(Debug)]
pub enum Form {
    Any,
    Bool,
    Number,
    String,
    /// A string in states, and a number for the server whenever it can be one.
    IntOrString,
    /// A string that the server rewrites in its shortest form.
    Quantity,
    List {
        element: Arc<Shape>,
        /// The fields that tell one element from another. With none, only its place does.
        keys: Vec<String>,
    },
    Map(Arc<Shape>),
    Object {
        fields: BTreeMap<Str, Arc<Shape>>,
        /// Whether the server keeps fields that are not listed.
        is_open: bool,
    },
}

pub static ANY: Shape = Shape { form: Form::Any, ty: Type::Dynamic, is_loose: true };

impl Shape {
    pub fn new(form: Form) -> Arc<Self> {
        let (ty, is_loose) = match &form {
            Form::Any => (Type::Dynamic, true),
            Form::Bool => (Type::Bool, false),
            Form::Number => (Type::Number, false),
            Form::String | Form::IntOrString | Form::Quantity => (Type::String, false),
            Form::List { element, .. } if element.is_loose => {
                (Type::tuple([element.ty.clone()]), true)
            }
            Form::List { element, .. } => (Type::list(element.ty.clone()), false),
            Form::Map(element) => (Type::map(element.ty.clone()), element.is_loose),
            Form::Object { fields, is_open } => (
                Type::object(fields.iter().map(|(name, field)| (name.clone(), field.ty.clone()))),
                *is_open || fields.values().any(|field| field.is_loose),
            ),
        };
        Arc::new(Self { form, ty, is_loose })
    }

    /// `None` if this shape has no such field.
    pub fn field(&self, name: &str) -> Option<&Shape> {
        match &self.form {
            Form::Object { fields, is_open } => {
                fields.get(name).map(|field| &**field).or(is_open.then_some(&ANY))
            }
            Form::Map(element) => Some(element),
            Form::Any => Some(&ANY),
            _ => None,
        }
    }

    /// The fields that a value of this shape always has, if only as nulls.
    pub fn listed_fields(&self) -> impl Iterator<Item = &Str> {
        let fields = match &self.form {
            Form::Object { fields, .. } => Some(fields),
            _ => None,
        };
        fields.into_iter().flat_map(BTreeMap::keys)
    }

    pub fn element(&self) -> &Shape {
        match &self.form {
            Form::List { element, .. } => element,
            _ => &ANY,
        }
    }

    pub fn at(&self, path: &FieldPath) -> Option<&Shape> {
        path.0.iter().try_fold(self, |shape, step| match shape.form {
            Form::List { .. } => Some(shape.element()),
            _ => shape.field(step),
        })
    }

    pub fn unknown(&self) -> Value {
        Value::unknown(if self.is_loose { Type::Dynamic } else { self.ty.clone() })
    }

    /// A list where the elements are of one type, and otherwise a tuple.
    pub fn sequence(&self, items: Vec<Value>) -> Value {
        match &self.form {
            Form::List { element, .. } if element.types_all(&items) => {
                Value::list(element.ty.clone(), items)
            }
            _ => Value::tuple(items),
        }
    }

    /// A map where this is one and the elements are of one type, and otherwise an object.
    pub fn mapping(&self, entries: Vec<(Str, Value)>) -> Value {
        match &self.form {
            Form::Map(element) if element.types_all(entries.iter().map(|entry| &entry.1)) => {
                Value::map(element.ty.clone(), entries)
            }
            _ => Value::object(entries),
        }
    }

    fn types_all<'a>(&self, values: impl IntoIterator<Item = &'a Value>) -> bool {
        !self.is_loose && values.into_iter().all(|value| *value.ty_ref() == self.ty)
    }
}
