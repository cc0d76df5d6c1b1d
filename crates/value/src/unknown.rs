//! Unknown values, and what is known about them.

use std::sync::Arc;

use crate::{Data, Number, Str, Type, Value, normalize};

/// A list of known length is spelt out as unknown elements up to this length, and stays unknown past it.
pub(crate) const MAX_SPELT_LENGTH: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unknown(Arc<(Type, Refinement)>);

impl Unknown {
    pub fn ty(&self) -> &Type {
        &self.0.0
    }

    pub fn refinement(&self) -> &Refinement {
        &self.0.1
    }
}

/// Limits on what an unknown value may turn out to be. The default sets none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Refinement {
    pub not_null: bool,
    /// How a string starts. Pass text that something unknown will follow through [`crate::safe_prefix`].
    pub prefix: Str,
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
    /// Of a list, set or map.
    pub min_length: usize,
    pub max_length: Option<usize>,
}

/// One end of the range of a number.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bound {
    pub value: Number,
    pub inclusive: bool,
}

impl Bound {
    pub fn inclusive(value: impl Into<Number>) -> Bound {
        Bound { value: value.into(), inclusive: true }
    }
}

impl Refinement {
    pub fn not_null() -> Refinement {
        Refinement { not_null: true, ..Refinement::default() }
    }

    /// Drops what says nothing about a value of this type.
    fn for_type(self, ty: &Type) -> Refinement {
        let base = Refinement { not_null: self.not_null, ..Refinement::default() };
        let finite = |bound: Option<Bound>| bound.filter(|bound| !bound.value.is_infinite());
        match ty {
            Type::Dynamic => Refinement::default(),
            Type::String => Refinement { prefix: normalize(self.prefix), ..base },
            Type::Number => {
                Refinement { lower: finite(self.lower), upper: finite(self.upper), ..base }
            }
            _ if ty.is_collection() => {
                Refinement { min_length: self.min_length, max_length: self.max_length, ..base }
            }
            _ => base,
        }
    }

    /// The only value, or only shape of collection, that fits.
    fn collapse(&self, ty: &Type) -> Option<Value> {
        if !self.not_null {
            return None;
        }
        if let (Some(lower), Some(upper)) = (&self.lower, &self.upper) {
            return (lower == upper && lower.inclusive).then(|| Value::number(lower.value.clone()));
        }
        let length = self.max_length.filter(|max| *max == self.min_length)?;
        let element = ty.element()?.clone();
        let unknowns = || vec![Value::unknown(element.clone()); length];
        match (ty, length) {
            (Type::List(_), 0..=MAX_SPELT_LENGTH) => Some(Value::list(element.clone(), unknowns())),
            (Type::Set(_), 0 | 1) => Some(Value::set(element.clone(), unknowns())),
            (Type::Map(_), 0) => Some(Value::map(element, [])),
            _ => None,
        }
    }

    /// Whether a known value of the right type is certainly outside these limits.
    pub fn excludes(&self, value: &Value) -> bool {
        match value.data() {
            Data::Null(_) => self.not_null,
            Data::String(text) => !text.starts_with(self.prefix.as_str()),
            Data::Number(number) => {
                let before =
                    |a: &Number, b: &Number, inclusive| if inclusive { a <= b } else { a < b };
                self.lower
                    .as_ref()
                    .is_some_and(|lower| !before(&lower.value, number, lower.inclusive))
                    || self
                        .upper
                        .as_ref()
                        .is_some_and(|upper| !before(number, &upper.value, upper.inclusive))
            }
            _ => {
                let (min, max) = value.length_range();
                max.is_some_and(|max| max < self.min_length)
                    || self.max_length.is_some_and(|limit| min > limit)
            }
        }
    }
}

impl Value {
    pub fn unknown(ty: Type) -> Value {
        Value::refined(ty, Refinement::default())
    }

    /// A value whose type is unknown too.
    pub fn dynamic() -> Value {
        Value::unknown(Type::Dynamic)
    }

    pub fn unknown_not_null(ty: Type) -> Value {
        Value::refined(ty, Refinement::not_null())
    }

    /// An unknown value within limits, or a known one if they leave no choice.
    pub fn refined(ty: Type, refinement: Refinement) -> Value {
        let ty = ty.without_optional();
        let refinement = refinement.for_type(&ty);
        refinement
            .collapse(&ty)
            .unwrap_or_else(|| Value::new(Data::Unknown(Unknown(Arc::new((ty, refinement))))))
    }

    /// What is known about this value, if it is unknown.
    pub fn refinement(&self) -> Option<&Refinement> {
        match self.data() {
            Data::Unknown(unknown) => Some(unknown.refinement()),
            _ => None,
        }
    }

    /// The fewest and the most elements or attributes that this value may turn out to have.
    pub fn length_range(&self) -> (usize, Option<usize>) {
        let exactly = |length| (length, Some(length));
        match self.data() {
            // Elements that are not wholly known may turn out to be equal.
            Data::Set(elements) if !self.is_wholly_known() => (1, Some(elements.len())),
            Data::Unknown(unknown) => match unknown.ty() {
                ty @ (Type::Tuple(_) | Type::Object(_)) => exactly(ty.children().len()),
                _ => (unknown.refinement().min_length, unknown.refinement().max_length),
            },
            _ => exactly(self.children().len()),
        }
    }

    /// The number of elements or attributes, as far as it is known, with this value's own marks.
    pub fn length(&self) -> Value {
        let length = match self.length_range() {
            (min, Some(max)) if min == max => Value::number(min),
            (min, max) => {
                let upper = max.map_or(Bound::inclusive(i64::MAX), Bound::inclusive);
                let (lower, upper) = (Some(Bound::inclusive(min)), Some(upper));
                Value::refined(Type::Number, Refinement { lower, upper, ..Refinement::not_null() })
            }
        };
        length.with_marks(self.marks())
    }

    /// The same value with a null for each unknown.
    pub fn unknown_as_null(&self) -> Value {
        match self.data() {
            Data::Unknown(unknown) => Value::null(unknown.ty().clone()).with_marks(self.marks()),
            _ if self.is_wholly_known() => self.clone(),
            _ => self.with_children(self.children().iter().map(Value::unknown_as_null).collect()),
        }
    }
}
