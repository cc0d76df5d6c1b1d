//! Checking a value against a type without converting it, or working out its own type.

use super::mismatch;
use crate::types::same_slice;
use crate::{Data, PathError, Type, Value};

impl Value {
    /// Whether the value's type is exactly `ty`, with optional attributes taken as required.
    pub fn has_type(&self, ty: &Type) -> bool {
        self.fits(ty, &equal_when_required, false)
    }

    /// Checks that the value has the type, apart from the places where that accepts anything.
    pub fn conforms_to(&self, ty: &Type) -> Result<(), PathError> {
        if self.conforms(ty) { Ok(()) } else { Err(self.nonconformity(ty)) }
    }

    pub(crate) fn conforms(&self, ty: &Type) -> bool {
        self.fits(ty, &Type::conforms_to, true)
    }

    /// Compares types where the value's is at hand, and walks the value where it is not.
    fn fits(&self, ty: &Type, compare: &impl Fn(&Type, &Type) -> bool, dynamic_fits: bool) -> bool {
        if self.contents().is_none_or(|contents| contents.ty.get().is_some()) {
            return compare(self.ty_ref(), ty);
        }
        // A collection has one element type, so its first element speaks for all.
        let mut pairs = self.children().iter().zip(ty.children());
        dynamic_fits && ty.is_dynamic()
            || self.has_shape(ty) && pairs.all(|(child, ty)| child.fits(ty, compare, dynamic_fits))
    }

    fn has_shape(&self, ty: &Type) -> bool {
        match (self.data(), ty) {
            (Data::List(_), Type::List(_))
            | (Data::Set(_), Type::Set(_))
            | (Data::Map(_), Type::Map(_)) => true,
            (Data::Tuple(elements), Type::Tuple(types)) => elements.len() == types.len(),
            (Data::Object(fields), Type::Object(object)) => {
                same_slice(fields.keys(), object.names())
            }
            _ => false,
        }
    }

    fn nonconformity(&self, ty: &Type) -> PathError {
        if self.has_shape(ty)
            && let Some(index) = self
                .children()
                .iter()
                .zip(ty.children())
                .position(|(child, ty)| !child.conforms(ty))
        {
            return self.children()[index].nonconformity(&ty.children()[index]).within(self, index);
        }
        let (Type::Object(own), Type::Object(wanted)) = (self.ty_ref(), ty) else {
            return mismatch(self.ty_ref(), ty);
        };
        if let Some(name) = wanted.names().iter().find(|name| own.get(name).is_none()) {
            return PathError::new(format!("attribute {name:?} is required"));
        }
        PathError::new(format!("an object with exactly the type {ty} is required"))
    }
}

fn equal_when_required(own: &Type, ty: &Type) -> bool {
    match ty {
        Type::Object(_) if ty.has_optional() => *own == ty.without_optional(),
        _ if ty.has_optional() => {
            own.same_shape(ty)
                && own
                    .children()
                    .iter()
                    .zip(ty.children())
                    .all(|(own, ty)| equal_when_required(own, ty))
        }
        _ => own == ty,
    }
}
