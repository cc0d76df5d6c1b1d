//! Values to msgpack.

use rmp::encode::{self as put, ByteBuf};

use super::{IS_NULL, LOWER, MAX_LENGTH, MAX_REFINEMENT_BYTES, MIN_LENGTH, PREFIX, REFINED, UPPER};
use crate::json::encode_type;
use crate::wire::{child_type, conforming, descend};
use crate::{Data, Number, PathError, Refinement, Type, Value, safe_prefix};

const MAX_PREFIX_BYTES: usize = 256;

/// Writes a value so that `decode` with the same type gives it back. Ignores marks.
pub fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, PathError> {
    let mut writer = Writer(ByteBuf::with_capacity(256));
    writer.value(&*conforming(value, ty)?, ty, 0)?;
    Ok(writer.0.into_vec())
}

/// Writing to memory cannot fail, so the results of `rmp`'s functions say nothing.
struct Writer(ByteBuf);

impl Writer {
    fn value(&mut self, value: &Value, ty: &Type, depth: usize) -> Result<(), PathError> {
        if ty.is_dynamic() && !value.is_untyped() {
            let _ = put::write_array_len(&mut self.0, 2);
            let _ = put::write_bin(&mut self.0, encode_type(value.ty_ref())?.as_bytes());
            return self.value(value, value.ty_ref(), descend(depth)?);
        }
        match value.data() {
            Data::Null(_) => _ = put::write_nil(&mut self.0),
            Data::Unknown(unknown) => self.unknown(unknown.refinement()),
            Data::Bool(value) => self.bool(*value),
            Data::Number(number) => self.number(number),
            Data::String(text) => self.string(text),
            _ => self.container(value, ty, descend(depth)?)?,
        }
        Ok(())
    }

    fn container(&mut self, value: &Value, ty: &Type, depth: usize) -> Result<(), PathError> {
        let (fields, length) = (value.as_fields(), value.children().len() as u32);
        let _ = if fields.is_some() {
            put::write_map_len(&mut self.0, length)
        } else {
            put::write_array_len(&mut self.0, length)
        };
        for (index, child) in value.children().iter().enumerate() {
            if let Some(fields) = fields {
                self.string(&fields.keys()[index]);
            }
            self.value(child, child_type(ty, index)?, depth)
                .map_err(|error| error.within(value, index))?;
        }
        Ok(())
    }

    fn bool(&mut self, value: bool) {
        let _ = put::write_bool(&mut self.0, value);
    }

    fn integer(&mut self, value: i64) {
        let _ = put::write_sint(&mut self.0, value);
    }

    fn string(&mut self, text: &str) {
        let _ = put::write_str(&mut self.0, text);
    }

    /// An integer or a float if that is exact, and otherwise decimal text.
    fn number(&mut self, number: &Number) {
        if let Some(integer) = number.to_i64() {
            return self.integer(integer);
        }
        let float = number.to_f64();
        if !number.is_integer()
            && Number::from_f64(float).is_some_and(|rounded| rounded.cmp(number).is_eq())
        {
            let _ = put::write_f64(&mut self.0, float);
        } else {
            self.string(&number.to_string());
        }
    }

    fn unknown(&mut self, refinement: &Refinement) {
        let mut entries = Writer(ByteBuf::new());
        let count = entries.refinement(refinement);
        let entries = entries.0.as_slice();
        if count == 0 {
            self.0.as_mut_vec().extend([0xd4, 0, 0]);
        } else if entries.len() >= MAX_REFINEMENT_BYTES {
            // Only bounds with hundreds of digits are this long, and it is always right to know less.
            self.unknown(&Refinement { lower: None, upper: None, ..refinement.clone() });
        } else {
            let _ = put::write_ext_meta(&mut self.0, entries.len() as u32 + 1, REFINED);
            let _ = put::write_map_len(&mut self.0, count);
            self.0.as_mut_vec().extend(entries);
        }
    }

    /// Writes the entries of the extension's map, and counts them.
    fn refinement(&mut self, refinement: &Refinement) -> u32 {
        let mut count = 0;
        let mut entry = |key, write: &dyn Fn(&mut Writer)| {
            count += 1;
            self.integer(key);
            write(self);
        };
        if refinement.not_null {
            entry(IS_NULL, &|writer| writer.bool(false));
        }
        match refinement.prefix.as_str() {
            "" => {}
            prefix if prefix.len() <= MAX_PREFIX_BYTES => {
                entry(PREFIX, &|writer| writer.string(prefix))
            }
            long => entry(PREFIX, &|writer| {
                writer.string(&safe_prefix(&long[..long.floor_char_boundary(MAX_PREFIX_BYTES - 1)]))
            }),
        }
        for (key, bound) in [(LOWER, &refinement.lower), (UPPER, &refinement.upper)] {
            let Some(bound) = bound else { continue };
            entry(key, &|writer| {
                let _ = put::write_array_len(&mut writer.0, 2);
                writer.number(&bound.value);
                writer.bool(bound.inclusive);
            });
        }
        let min_length = Some(refinement.min_length).filter(|min| *min > 0);
        for (key, length) in [(MIN_LENGTH, min_length), (MAX_LENGTH, refinement.max_length)] {
            let Some(length) = length else { continue };
            entry(key, &|writer| writer.integer(length.try_into().unwrap_or(i64::MAX)));
        }
        count
    }
}
