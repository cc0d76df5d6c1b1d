//! Turns a loosely written object into one of a block's exact type.

use terrane_value::{PathError, Step, Type, Value, convert};

use crate::{Block, Member, NestedBlock, Nesting};

impl Block {
    /// Converts an object to the block's type, filling in what may be left out. Marks are kept.
    pub fn coerce(&self, object: &Value) -> Result<Value, PathError> {
        if let Some(absent) = retyped_if_absent(object, || self.ty().clone()) {
            return Ok(absent);
        }
        let fields = object.as_fields().ok_or_else(|| PathError::new("an object is required"))?;
        if let Some(name) = fields.keys().iter().find(|name| self.member(name).is_none()) {
            return Err(match object.marks().is_empty() {
                true => PathError::new(format!("unexpected attribute {name:?}")),
                false => PathError::new("unexpected attribute"),
            });
        }
        let members = self.members().map(|(name, member)| {
            let value = match (member, fields.get(name)) {
                (Member::Attribute(attribute), None)
                    if !attribute.optional && !attribute.computed =>
                {
                    return Err(PathError::new(format!("attribute {name:?} is required")));
                }
                (_, None) => Ok(member.empty_value()),
                (Member::Attribute(attribute), Some(value)) => {
                    convert(value, &attribute.constraint)
                }
                (Member::Block(nested), Some(value)) => nested.coerce(value),
            };
            Ok((name.clone(), value.map_err(|error| error.under(Step::Attribute(name.clone())))?))
        });
        Ok(Value::object(members.collect::<Result<Vec<_>, _>>()?).with_marks(object.marks()))
    }
}

impl NestedBlock {
    fn coerce(&self, blocks: &Value) -> Result<Value, PathError> {
        if self.nesting.is_single() {
            return self.block.coerce(blocks);
        }
        if let Some(absent) = retyped_if_absent(blocks, || self.ty()) {
            return Ok(absent);
        }
        let objects = blocks
            .steps()
            .map(|(step, object)| self.block.coerce(object).map_err(|error| error.under(step)))
            .collect::<Result<Vec<_>, _>>()?;
        let loose = match (self.nesting, blocks.as_seq(), blocks.as_fields()) {
            (Nesting::Map, _, Some(fields)) => {
                Value::object(fields.keys().iter().cloned().zip(objects))
            }
            (Nesting::Map, ..) => return Err(PathError::new("a map of objects is required")),
            (_, Some(_), _) => Value::tuple(objects),
            _ => return Err(PathError::new("a list of objects is required")),
        };
        Ok(convert(&loose, &self.ty())?.with_marks(blocks.marks()))
    }
}

fn retyped_if_absent(value: &Value, ty: impl FnOnce() -> Type) -> Option<Value> {
    let retyped = match (value.is_null(), value.is_known()) {
        (true, _) => Value::null(ty()),
        (_, false) => Value::unknown(ty()),
        _ => return None,
    };
    Some(retyped.with_marks(value.marks()))
}
