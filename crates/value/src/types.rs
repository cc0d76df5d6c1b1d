//! Types, which double as type constraints.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::Str;
use crate::text::{position, sort_named};

#[derive(Clone, Eq)]
pub enum Type {
    /// In a constraint, any type. In a value, a type that is not known yet.
    Dynamic,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<[Type]>),
    Object(Arc<ObjectType>),
}

/// Attributes in name order. Only constraints have optional ones; the types of values never do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectType {
    pub(crate) names: Arc<[Str]>,
    types: Box<[Type]>,
    /// Sorted.
    optional: Box<[Str]>,
    has_dynamic: bool,
    /// The same type with no optional attributes, if it has any at any depth.
    required: Option<Type>,
}

impl ObjectType {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Str, &Type)> + ExactSizeIterator {
        self.names.iter().zip(&self.types)
    }

    pub fn get(&self, name: &str) -> Option<&Type> {
        self.position(name).map(|index| &self.types[index])
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        position(&self.names, name)
    }

    pub fn is_optional(&self, name: &str) -> bool {
        position(&self.optional, name).is_some()
    }

    pub fn names(&self) -> &[Str] {
        &self.names
    }

    pub fn types(&self) -> &[Type] {
        &self.types
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub(crate) fn optional_names(&self) -> &[Str] {
        &self.optional
    }
}

pub(crate) fn same_slice<T: PartialEq>(a: &[T], b: &[T]) -> bool {
    std::ptr::eq(a, b) || a == b
}

impl Type {
    pub fn list(element: Type) -> Type {
        Type::List(Arc::new(element))
    }

    pub fn set(element: Type) -> Type {
        Type::Set(Arc::new(element))
    }

    pub fn map(element: Type) -> Type {
        Type::Map(Arc::new(element))
    }

    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Type {
        Type::Tuple(elements.into_iter().collect())
    }

    pub fn object(attributes: impl IntoIterator<Item = (Str, Type)>) -> Type {
        Type::object_with_optional(attributes.into_iter().map(|(name, ty)| (name, ty, false)))
    }

    pub fn object_with_optional(attributes: impl IntoIterator<Item = (Str, Type, bool)>) -> Type {
        let sorted =
            sort_named(attributes.into_iter().map(|(name, ty, optional)| (name, (ty, optional))));
        let names = sorted.iter().map(|(name, _)| name.clone()).collect();
        let optional = sorted
            .iter()
            .filter(|(_, (_, optional))| *optional)
            .map(|(name, _)| name.clone())
            .collect();
        Type::from_parts(names, sorted.into_iter().map(|(_, (ty, _))| ty).collect(), optional)
    }

    /// An object type that shares its sorted names.
    pub(crate) fn named(names: &Arc<[Str]>, types: impl IntoIterator<Item = Type>) -> Type {
        Type::from_parts(names.clone(), types.into_iter().collect(), Box::default())
    }

    fn from_parts(names: Arc<[Str]>, types: Box<[Type]>, optional: Box<[Str]>) -> Type {
        let has_dynamic = types.iter().any(Type::has_dynamic);
        let has_optional = !optional.is_empty() || types.iter().any(Type::has_optional);
        let required =
            has_optional.then(|| Type::named(&names, types.iter().map(Type::without_optional)));
        Type::Object(Arc::new(ObjectType { names, types, optional, has_dynamic, required }))
    }

    pub fn is_dynamic(&self) -> bool {
        matches!(self, Type::Dynamic)
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Type::Bool | Type::Number | Type::String)
    }

    /// Whether this is a list, set or map.
    pub fn is_collection(&self) -> bool {
        self.element().is_some()
    }

    pub fn has_dynamic(&self) -> bool {
        match self {
            Type::Object(object) => object.has_dynamic,
            _ => self.is_dynamic() || self.children().iter().any(Type::has_dynamic),
        }
    }

    pub fn has_optional(&self) -> bool {
        match self {
            Type::Object(object) => object.required.is_some(),
            _ => self.children().iter().any(Type::has_optional),
        }
    }

    /// The element type of a list, set or map.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::List(element) | Type::Set(element) | Type::Map(element) => Some(element),
            _ => None,
        }
    }

    pub fn attribute(&self, name: &str) -> Option<&Type> {
        self.as_object()?.get(name)
    }

    pub fn as_object(&self) -> Option<&ObjectType> {
        match self {
            Type::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The types directly inside this one.
    pub fn children(&self) -> &[Type] {
        match self {
            Type::Dynamic | Type::Bool | Type::Number | Type::String => &[],
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                std::slice::from_ref(element)
            }
            Type::Tuple(elements) => elements,
            Type::Object(object) => &object.types,
        }
    }

    /// The same kind of type with each of its `children` replaced, and no optional attributes of its own.
    pub(crate) fn map_children(&self, mut replace: impl FnMut(usize, &Type) -> Type) -> Type {
        let each = |(index, child)| replace(index, child);
        match self {
            Type::Dynamic | Type::Bool | Type::Number | Type::String => self.clone(),
            Type::Tuple(elements) => Type::tuple(elements.iter().enumerate().map(each)),
            Type::Object(object) => {
                Type::named(&object.names, object.types.iter().enumerate().map(each))
            }
            Type::List(element) => Type::list(replace(0, element)),
            Type::Set(element) => Type::set(replace(0, element)),
            Type::Map(element) => Type::map(replace(0, element)),
        }
    }

    /// The same type with every attribute required, at any depth.
    pub fn without_optional(&self) -> Type {
        match self {
            Type::Object(object) => object.required.as_ref().unwrap_or(self).clone(),
            _ if self.has_optional() => self.map_children(|_, child| child.without_optional()),
            _ => self.clone(),
        }
    }

    /// A short name for messages, such as `list of string`.
    pub fn friendly_name(&self) -> String {
        match self.element() {
            Some(element) => format!("{} of {}", self.keyword(), element.friendly_name()),
            None => self.keyword().to_owned(),
        }
    }

    pub(crate) fn keyword(&self) -> &'static str {
        match self {
            Type::Dynamic => "dynamic",
            Type::Bool => "bool",
            Type::Number => "number",
            Type::String => "string",
            Type::List(_) => "list",
            Type::Set(_) => "set",
            Type::Map(_) => "map",
            Type::Tuple(_) => "tuple",
            Type::Object(_) => "object",
        }
    }

    /// The name for the middle of a sentence, such as `a list of string`.
    pub(crate) fn with_article(&self) -> String {
        match self {
            Type::Dynamic => "a value of undecided type".to_owned(),
            Type::Object(_) => "an object".to_owned(),
            _ if self.element().is_some_and(Type::is_dynamic) => format!("a {}", self.keyword()),
            _ => format!("a {}", self.friendly_name()),
        }
    }

    /// Whether the types are alike at the top: of one kind, with the same attribute names or length.
    pub(crate) fn same_shape(&self, other: &Type) -> bool {
        match (self, other) {
            (Type::Object(a), Type::Object(b)) => same_slice(&a.names, &b.names),
            (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len(),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// Whether this type is `wanted`, apart from the places where that accepts anything.
    pub fn conforms_to(&self, wanted: &Type) -> bool {
        let (ours, theirs) = (self.children(), wanted.children());
        wanted.is_dynamic()
            || self.same_shape(wanted)
                && (std::ptr::eq(ours, theirs)
                    || ours.iter().zip(theirs).all(|(a, b)| a.conforms_to(b)))
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Type) -> bool {
        self.same_shape(other)
            && same_slice(self.children(), other.children())
            && self.as_object().map(ObjectType::optional_names)
                == other.as_object().map(ObjectType::optional_names)
    }
}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        self.as_object().map(ObjectType::names).hash(state);
        self.children().hash(state);
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = |index| if index == 0 { "" } else { ", " };
        match self {
            Type::Dynamic => f.write_str("any"),
            Type::Bool | Type::Number | Type::String => f.write_str(self.keyword()),
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                write!(f, "{}({element})", self.keyword())
            }
            Type::Tuple(elements) => {
                f.write_str("tuple([")?;
                for (index, element) in elements.iter().enumerate() {
                    write!(f, "{}{element}", separator(index))?;
                }
                f.write_str("])")
            }
            Type::Object(object) => {
                f.write_str("object({")?;
                for (index, (name, ty)) in object.iter().enumerate() {
                    write!(f, "{}{} = ", separator(index), name.escape_debug())?;
                    if object.is_optional(name) {
                        write!(f, "optional({ty})")?
                    } else {
                        write!(f, "{ty}")?
                    }
                }
                f.write_str("})")
            }
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
