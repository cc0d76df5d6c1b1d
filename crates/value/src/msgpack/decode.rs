//! Msgpack to values.

use std::borrow::Cow;

use rmp::{Marker, decode as get};

use super::{IS_NULL, LOWER, MAX_LENGTH, MAX_REFINEMENT_BYTES, MIN_LENGTH, PREFIX, REFINED, UPPER};
use crate::convert::parse_primitive;
use crate::json::decode_type;
use crate::unknown::MAX_SPELT_LENGTH;
use crate::wire::{Members, child_type, descend, expected, sequence};
use crate::{Bound, Number, PathError, Refinement, Step, Type, Value};

/// Reads a value of a type.
pub fn decode(bytes: &[u8], ty: &Type) -> Result<Value, PathError> {
    let mut reader = Reader::new(bytes);
    let value = reader.value(ty, 0)?;
    if reader.input.is_empty() {
        Ok(value)
    } else {
        Err(malformed("there are bytes after the value"))
    }
}

type Read<T> = Result<T, PathError>;

fn malformed(why: &str) -> PathError {
    PathError::new(format!("invalid msgpack: {why}"))
}

fn truncated<E>(_: E) -> PathError {
    malformed("the data ends in the middle of a value")
}

enum Token<'a> {
    Nil,
    Bool(bool),
    Number(Number),
    /// Go's strings may hold any bytes. Those that are not UTF-8 are replaced, as they would be in state.
    Text(Cow<'a, str>),
    Array(usize),
    Map(usize),
    Extension(i8, &'a [u8]),
}

struct Reader<'a> {
    input: &'a [u8],
    /// How many unknown elements have been spelt out from nothing but the length of a list.
    spelt: usize,
}

impl<'a> Reader<'a> {
    fn new(input: &'a [u8]) -> Self {
        Reader { input, spelt: 0 }
    }

    fn bytes(&mut self, length: u32) -> Read<&'a [u8]> {
        self.input.split_off(..length as usize).ok_or(()).map_err(truncated)
    }

    fn token(&mut self) -> Read<Token<'a>> {
        use Marker::*;
        let input = &mut self.input;
        let float = |value| {
            Number::from_f64(value)
                .map(Token::Number)
                .ok_or_else(|| malformed("NaN is not a number"))
        };
        Ok(match Marker::from_u8(*input.first().ok_or(()).map_err(truncated)?) {
            Null => get::read_nil(input).map(|()| Token::Nil).map_err(truncated)?,
            True | False => Token::Bool(get::read_bool(input).map_err(truncated)?),
            U64 => Token::Number(get::read_u64(input).map_err(truncated)?.into()),
            FixPos(_) | FixNeg(_) | U8 | U16 | U32 | I8 | I16 | I32 | I64 => {
                Token::Number(get::read_int::<i64, _>(input).map_err(truncated)?.into())
            }
            F32 => float(get::read_f32(input).map_err(truncated)?.into())?,
            F64 => float(get::read_f64(input).map_err(truncated)?)?,
            marker @ (FixStr(_) | Str8 | Str16 | Str32 | Bin8 | Bin16 | Bin32) => {
                let length = if matches!(marker, Bin8 | Bin16 | Bin32) {
                    get::read_bin_len(input)
                } else {
                    get::read_str_len(input)
                };
                let bytes = self.bytes(length.map_err(truncated)?)?;
                Token::Text(
                    str::from_utf8(bytes)
                        .map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed),
                )
            }
            FixArray(_) | Array16 | Array32 => {
                Token::Array(get::read_array_len(input).map_err(truncated)? as usize)
            }
            FixMap(_) | Map16 | Map32 => {
                Token::Map(get::read_map_len(input).map_err(truncated)? as usize)
            }
            FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
                let meta = get::read_ext_meta(input).map_err(truncated)?;
                Token::Extension(meta.typeid, self.bytes(meta.size)?)
            }
            Reserved => return Err(malformed("a reserved marker is used")),
        })
    }

    fn text(&mut self) -> Read<Cow<'a, str>> {
        match self.token()? {
            Token::Text(text) => Ok(text),
            _ => Err(expected(&Type::String)),
        }
    }

    fn value(&mut self, ty: &Type, depth: usize) -> Read<Value> {
        match (self.token()?, ty) {
            (Token::Array(2), Type::Dynamic) => {
                let ty = decode_type(&self.text()?)?;
                self.value(&ty, descend(depth)?)
            }
            (Token::Array(length), Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
                let depth = descend(depth)?;
                let read = |index| {
                    self.value(child_type(ty, index)?, depth)
                        .map_err(|error| error.under(Step::Index(index)))
                };
                sequence(ty, (0..length).map(read).collect::<Read<_>>()?)
            }
            (Token::Map(length), _) => self.members(length, ty, descend(depth)?),
            (token, _) => self.count_spelt(scalar(token, ty)?),
        }
    }

    /// A few bytes can stand for a long list, so the limit is on the whole message.
    fn count_spelt(&mut self, value: Value) -> Read<Value> {
        self.spelt += value.children().len();
        if self.spelt > MAX_SPELT_LENGTH {
            return Err(PathError::new(format!(
                "the unknown lists in this value have more than {MAX_SPELT_LENGTH} elements in all"
            )));
        }
        Ok(value)
    }

    fn members(&mut self, length: usize, ty: &Type, depth: usize) -> Read<Value> {
        if let Some(object) = ty.as_object().filter(|object| object.len() != length) {
            return Err(PathError::new(format!(
                "an object with {} attributes is required, but this has {length}",
                object.len()
            )));
        }
        let mut members = Members::new(ty)?;
        for _ in 0..length {
            members.add(&self.text()?, |ty| self.value(ty, depth))?;
        }
        members.finish(ty)
    }

    fn refined(&mut self, ty: &Type) -> Option<Value> {
        let Token::Map(length) = self.token().ok()? else { return None };
        let mut refinement = Refinement::default();
        for _ in 0..length {
            match self.number()?.to_i64()? {
                IS_NULL if self.bool()? => return Some(Value::null(ty.clone())),
                IS_NULL => refinement.not_null = true,
                PREFIX => refinement.prefix = self.text().ok()?.into(),
                LOWER => refinement.lower = Some(self.bound()?),
                UPPER => refinement.upper = Some(self.bound()?),
                MIN_LENGTH => refinement.min_length = self.number()?.to_usize()?,
                MAX_LENGTH => refinement.max_length = Some(self.number()?.to_usize()?),
                _ => self.skip()?,
            }
        }
        Some(Value::refined(ty.clone(), refinement))
    }

    fn bool(&mut self) -> Option<bool> {
        self.value(&Type::Bool, 0).ok()?.as_bool()
    }

    fn number(&mut self) -> Option<Number> {
        self.value(&Type::Number, 0).ok()?.as_number().cloned()
    }

    fn bound(&mut self) -> Option<Bound> {
        let Token::Array(2) = self.token().ok()? else { return None };
        Some(Bound { value: self.number()?, inclusive: self.bool()? })
    }

    /// Moves past a kind of refinement that is newer than we are.
    fn skip(&mut self) -> Option<()> {
        let mut remaining = 1;
        while remaining > 0 {
            remaining += match self.token().ok()? {
                Token::Array(length) => length,
                Token::Map(length) => 2 * length,
                _ => 0,
            };
            remaining -= 1;
        }
        Some(())
    }
}

fn scalar(token: Token, ty: &Type) -> Read<Value> {
    match (token, ty) {
        (Token::Nil, _) => Ok(Value::null(ty.clone())),
        (Token::Extension(REFINED, body @ [_, _, ..]), _) => {
            let refined = if body.len() > MAX_REFINEMENT_BYTES {
                None
            } else {
                Reader::new(body).refined(ty)
            };
            refined.ok_or_else(|| malformed("the refinements of an unknown value cannot be read"))
        }
        // The protocol says that any other extension is an unknown value too.
        (Token::Extension(..), _) => Ok(Value::unknown(ty.clone())),
        (Token::Bool(value), Type::Bool) => Ok(Value::bool(value)),
        (Token::Number(number), Type::Number) => Ok(Value::number(number)),
        (Token::Text(text), Type::Number) => parse_primitive(&text, ty),
        (Token::Text(text), Type::String) => Ok(Value::string(&*text)),
        (_, Type::Dynamic) => {
            Err(malformed("a value of any type must be an array of its type and its value"))
        }
        _ => Err(expected(ty)),
    }
}
