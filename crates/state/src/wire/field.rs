//! Reads and writes the parts of a state file in one pass.
//!
//! Most of a state is attributes, which serde would copy and check twice. They stay in the file's
//! text here, and serde handles only the small fields around them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::Error as _;
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use terrane_value::json::{Reader, Token};
use terrane_value::{PathError, Str};

use super::Layout;
use crate::RawJson;

pub(crate) type Read<T> = Result<T, PathError>;

pub(crate) trait Field: Sized {
    /// `reader` reads `source`.
    fn read(reader: &mut Reader, source: &Arc<String>) -> Read<Self>;

    fn write(&self, out: &mut Layout);
}

/// A field that holds no raw JSON.
pub(super) trait Small: Serialize + for<'de> Deserialize<'de> {}

impl<T: Small> Field for T {
    fn read(reader: &mut Reader, source: &Arc<String>) -> Read<Self> {
        serde_json::from_str(&source[reader.skip()?]).map_err(|_| misshapen())
    }

    fn write(&self, out: &mut Layout) {
        out.value(&serde_json::to_string(self).expect("fields have only string keys"));
    }
}

impl Field for RawJson {
    fn read(reader: &mut Reader, source: &Arc<String>) -> Read<Self> {
        Ok(RawJson::within(source, reader.skip()?))
    }

    fn write(&self, out: &mut Layout) {
        out.value(self.as_str());
    }
}

impl<T: Field> Field for Vec<T> {
    fn read(reader: &mut Reader, source: &Arc<String>) -> Read<Self> {
        let Token::Array = reader.token()? else { return Err(misshapen()) };
        let mut elements = reader.elements(|reader, _| T::read(reader, source))?;
        elements.shrink_to_fit();
        Ok(elements)
    }

    fn write(&self, out: &mut Layout) {
        out.token("[");
        for element in self {
            out.separate();
            element.write(out);
        }
        out.token("]");
    }
}

impl<T: Field> Field for BTreeMap<Str, T> {
    fn read(reader: &mut Reader, source: &Arc<String>) -> Read<Self> {
        let mut map = BTreeMap::new();
        members(reader, |reader, name| {
            T::read(reader, source).map(|value| drop(map.insert(name.into(), value)))
        })?;
        Ok(map)
    }

    fn write(&self, out: &mut Layout) {
        out.token("{");
        self.iter().for_each(|(name, value)| write_member(out, name, value));
        out.token("}");
    }
}

pub(super) fn members(
    reader: &mut Reader,
    read: impl FnMut(&mut Reader, &str) -> Read<()>,
) -> Read<()> {
    let Token::Object = reader.token()? else { return Err(misshapen()) };
    reader.members(read)
}

/// Null counts as absent, and a field may not be repeated.
pub(super) fn read_once<T: Field>(
    slot: &mut Option<T>,
    reader: &mut Reader,
    source: &Arc<String>,
) -> Read<()> {
    let value = if reader.take_null() { None } else { Some(T::read(reader, source)?) };
    std::mem::replace(slot, value).map_or(Ok(()), |_| Err(misshapen()))
}

pub(super) fn write_member(out: &mut Layout, name: &str, value: &impl Field) {
    out.key(&serde_json::to_string(name).expect("a string can be written"));
    value.write(out);
}

/// The caller reports where the reader stopped.
fn misshapen() -> PathError {
    PathError::new("a field has the wrong type or is repeated")
}

/// Lets a field stand within something that serde writes.
pub(super) fn serialize<S: Serializer>(
    field: &impl Field,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut out = Layout::new(false, 0);
    field.write(&mut out);
    RawValue::from_string(out.finish()).map_err(S::Error::custom)?.serialize(serializer)
}

pub(super) fn deserialize<'de, T: Field, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    let source = Arc::new(Box::<RawValue>::deserialize(from)?.get().to_owned());
    Reader::whole(&source, |reader| T::read(reader, &source)).map_err(D::Error::custom)
}

/// A JSON object whose fields are optional and written in order, followed by the unknown ones.
macro_rules! open_struct {
    ($name:ident { $($field:ident $(as $key:literal)?: $ty:ty),* $(,)? }) => {
        #[derive(Default)]
        pub(crate) struct $name {
            $($field: Option<$ty>,)*
            extra: Extra,
        }

        impl Field for $name {
            fn read(reader: &mut json::Reader, source: &Arc<String>) -> field::Read<Self> {
                let mut read = Self::default();
                field::members(reader, |reader, name| match name {
                    $(open_struct!(@key $field $($key)?) => {
                        field::read_once(&mut read.$field, reader, source)
                    })*
                    _ => RawJson::read(reader, source).map(|raw| read.extra.0.push((name.into(), raw))),
                })?;
                Ok(read)
            }

            fn write(&self, out: &mut Layout) {
                out.token("{");
                $(if let Some(value) = &self.$field {
                    out.key(concat!('"', open_struct!(@key $field $($key)?), '"'));
                    value.write(out);
                })*
                self.extra.0.iter().for_each(|(name, raw)| field::write_member(out, name, raw));
                out.token("}");
            }
        }

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                field::serialize(self, serializer)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                field::deserialize(from)
            }
        }
    };
    (@key $field:ident) => { stringify!($field) };
    (@key $field:ident $key:literal) => { $key };
}
pub(super) use open_struct;
