//! Values: building them and looking inside.

use std::fmt;
use std::sync::Arc;

use crate::container::Contents;
use crate::text::sort_named;
use crate::{Fields, Marks, Number, ObjectType, Seq, Step, Str, Type, Unknown, normalize, set};

/// An immutable value. Clones share their contents.
#[derive(Clone)]
pub struct Value {
    data: Data,
    pub(crate) marks: Marks,
}

#[derive(Clone, Debug)]
pub enum Data {
    Null(Type),
    Unknown(Unknown),
    Bool(bool),
    Number(Number),
    String(Str),
    List(Seq),
    Set(Seq),
    Tuple(Seq),
    Map(Fields),
    Object(Fields),
}

/// Gives untyped nulls and unknowns the type of the elements beside them.
fn settle(mut values: Vec<Value>) -> Vec<Value> {
    if values.iter().any(Value::is_untyped)
        && let Some(ty) = values.iter().find(|value| !value.is_untyped()).map(Value::ty)
    {
        for value in values.iter_mut().filter(|value| value.is_untyped()) {
            let typed =
                if value.is_null() { Value::null(ty.clone()) } else { Value::unknown(ty.clone()) };
            *value = typed.with_marks(value.marks);
        }
    }
    values
}

fn split(entries: impl IntoIterator<Item = (Str, Value)>) -> (Arc<[Str]>, Vec<Value>) {
    let (names, values): (Vec<_>, _) = sort_named(entries).into_iter().unzip();
    (names.into(), values)
}

impl Value {
    pub(crate) fn new(data: Data) -> Value {
        Value { data, marks: Marks::empty() }
    }

    pub fn null(ty: Type) -> Value {
        Value::new(Data::Null(if ty.has_optional() { ty.without_optional() } else { ty }))
    }

    pub fn bool(value: bool) -> Value {
        Value::new(Data::Bool(value))
    }

    pub fn number(value: impl Into<Number>) -> Value {
        Value::new(Data::Number(value.into()))
    }

    pub fn string(text: impl Into<Str>) -> Value {
        Value::new(Data::String(normalize(text.into())))
    }

    /// The values must all have one type, or none yet. `element` counts only when there are no values.
    pub fn list(element: Type, values: Vec<Value>) -> Value {
        let ty = values.is_empty().then(|| Type::list(element.without_optional()));
        Value::list_of(values, ty)
    }

    /// Like [`Value::list`], but drops duplicates, sorts, and moves all marks to the set itself.
    pub fn set(element: Type, values: Vec<Value>) -> Value {
        let ty = values.is_empty().then(|| Type::set(element.without_optional()));
        Value::set_of(values, ty)
    }

    /// Like [`Value::list`]. Entries come in any order, and the last with a key wins.
    pub fn map(element: Type, entries: impl IntoIterator<Item = (Str, Value)>) -> Value {
        let (keys, values) = split(entries);
        let ty = values.is_empty().then(|| Type::map(element.without_optional()));
        Value::map_of(keys, values, ty)
    }

    pub fn tuple(values: Vec<Value>) -> Value {
        Value::new(Data::Tuple(Seq::new(values, None)))
    }

    /// Attributes come in any order, and the last with a name wins.
    pub fn object(attributes: impl IntoIterator<Item = (Str, Value)>) -> Value {
        let (names, values) = split(attributes);
        Value::new(Data::Object(Fields::new(names, values, None)))
    }

    /// An object that shares the names of `ty`. There must be one value for each, in name order.
    pub fn object_like(ty: &ObjectType, values: Vec<Value>) -> Value {
        Value::new(Data::Object(Fields::new(ty.names.clone(), values, None)))
    }

    fn list_of(values: Vec<Value>, ty: Option<Type>) -> Value {
        Value::new(Data::List(Seq::new(settle(values), ty)))
    }

    fn set_of(values: Vec<Value>, ty: Option<Type>) -> Value {
        let (values, marks) = set::arrange(settle(values));
        Value { data: Data::Set(Seq::new(values, ty)), marks }
    }

    fn map_of(keys: Arc<[Str]>, values: Vec<Value>, ty: Option<Type>) -> Value {
        Value::new(Data::Map(Fields::new(keys, settle(values), ty)))
    }

    /// A container of the kind of `ty`, from values that conform to its insides. Only a map needs `keys`.
    ///
    /// It shares `ty` where that leaves nothing open, which makes later checks against it instant.
    pub(crate) fn assemble(ty: &Type, keys: Option<Arc<[Str]>>, values: Vec<Value>) -> Value {
        let exact = (values.is_empty() || !ty.has_dynamic()).then(|| ty.without_optional());
        match ty {
            Type::List(_) => Value::list_of(values, exact),
            Type::Set(_) => Value::set_of(values, exact),
            Type::Map(_) => Value::map_of(keys.unwrap_or_default(), values, exact),
            Type::Object(object) => {
                Value::new(Data::Object(Fields::new(object.names.clone(), values, exact)))
            }
            _ => Value::new(Data::Tuple(Seq::new(values, exact))),
        }
    }

    pub fn data(&self) -> &Data {
        &self.data
    }

    pub(crate) fn contents(&self) -> Option<&Contents> {
        match &self.data {
            Data::List(seq) | Data::Set(seq) | Data::Tuple(seq) => Some(seq.contents()),
            Data::Map(fields) | Data::Object(fields) => Some(fields.contents()),
            _ => None,
        }
    }

    pub fn ty(&self) -> Type {
        self.ty_ref().clone()
    }

    /// The type, which for a container is worked out the first time that it is asked for.
    pub fn ty_ref(&self) -> &Type {
        let types = || self.children().iter().map(Value::ty);
        let element = || types().next().unwrap_or(Type::Dynamic);
        match &self.data {
            Data::Null(ty) => ty,
            Data::Unknown(unknown) => unknown.ty(),
            Data::Bool(_) => &Type::Bool,
            Data::Number(_) => &Type::Number,
            Data::String(_) => &Type::String,
            Data::List(seq) => seq.contents().ty.get_or_init(|| Type::list(element())),
            Data::Set(seq) => seq.contents().ty.get_or_init(|| Type::set(element())),
            Data::Tuple(seq) => seq.contents().ty.get_or_init(|| Type::tuple(types())),
            Data::Map(fields) => fields.contents().ty.get_or_init(|| Type::map(element())),
            Data::Object(fields) => {
                fields.contents().ty.get_or_init(|| Type::named(fields.names(), types()))
            }
        }
    }

    /// Whether this is a null or unknown of [`Type::Dynamic`].
    pub fn is_untyped(&self) -> bool {
        self.contents().is_none() && self.ty_ref().is_dynamic()
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null(_))
    }

    /// A known container may still hold unknowns.
    pub fn is_known(&self) -> bool {
        !matches!(self.data, Data::Unknown(_))
    }

    pub fn is_wholly_known(&self) -> bool {
        self.contents().map_or_else(|| self.is_known(), |contents| contents.wholly_known)
    }

    /// How much a walk would visit: each value, however often it is shared, and each 16 bytes of text.
    pub fn bulk(&self) -> usize {
        match &self.data {
            Data::String(text) => 1 + text.len() / 16,
            _ => self.contents().map_or(1, |contents| contents.bulk as usize),
        }
    }

    /// How many containers lie within one another.
    pub fn depth(&self) -> usize {
        self.contents().map_or(0, |contents| contents.depth.into())
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.data {
            Data::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<&Number> {
        match &self.data {
            Data::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&Str> {
        match &self.data {
            Data::String(text) => Some(text),
            _ => None,
        }
    }

    /// The elements of a list, set or tuple.
    pub fn as_seq(&self) -> Option<&[Value]> {
        match &self.data {
            Data::List(seq) | Data::Set(seq) | Data::Tuple(seq) => Some(seq),
            _ => None,
        }
    }

    /// The entries of a map or object.
    pub fn as_fields(&self) -> Option<&Fields> {
        match &self.data {
            Data::Map(fields) | Data::Object(fields) => Some(fields),
            _ => None,
        }
    }

    /// An attribute or map element. This value's own marks are not added to it.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_fields()?.get(key)
    }

    /// The values directly inside any kind of container, in order. Other values have none.
    pub fn children(&self) -> &[Value] {
        self.contents().map_or(&[], |contents| &contents.values)
    }

    /// Keys and values as a `for` sees them. This value's own marks are not added to them.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (Value, &Value)> + ExactSizeIterator {
        self.steps().map(|(step, child)| {
            let key = match step {
                Step::Attribute(name) | Step::Key(name) => Value::new(Data::String(name)),
                Step::Index(index) => Value::number(index),
                Step::Element(element) => element,
            };
            (key, child)
        })
    }

    /// Each child, with the step that leads to it.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = (Step, &Value)> + ExactSizeIterator {
        self.children().iter().enumerate().map(|(index, child)| (self.step(index), child))
    }

    pub(crate) fn step(&self, index: usize) -> Step {
        match &self.data {
            Data::Object(fields) => Step::Attribute(fields.keys()[index].clone()),
            Data::Map(fields) => Step::Key(fields.keys()[index].clone()),
            Data::Set(elements) => Step::Element(elements[index].clone()),
            _ => Step::Index(index),
        }
    }

    /// The same kind of container, with the same marks and each child replaced.
    pub fn map_children(&self, mut replace: impl FnMut(Step, &Value) -> Value) -> Value {
        self.with_children(self.steps().map(|(step, child)| replace(step, child)).collect())
    }

    /// The same kind of container, with the same marks and keys. There must be one value for each child.
    pub fn with_children(&self, values: Vec<Value>) -> Value {
        let rebuilt = match &self.data {
            _ if values.is_empty() => return self.clone(),
            Data::List(_) => Value::list_of(values, None),
            Data::Set(_) => Value::set_of(values, None),
            Data::Map(fields) => Value::map_of(fields.names().clone(), values, None),
            Data::Object(fields) => {
                Value::new(Data::Object(Fields::new(fields.names().clone(), values, None)))
            }
            _ => Value::tuple(values),
        };
        rebuilt.with_marks(self.marks)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.data {
            _ if !self.marks.is_empty() => write!(f, "{:?}", self.marks),
            Data::Bool(value) => value.fmt(f),
            Data::Number(number) => number.fmt(f),
            Data::String(text) => text.fmt(f),
            Data::Unknown(unknown) if *unknown.refinement() == Default::default() => {
                write!(f, "Unknown({})", unknown.ty())
            }
            data => data.fmt(f),
        }
    }
}
