//! The kinds of field that the Kubernetes API has.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use terrane_sdk::plain_json;
pub use terrane_sdk::prelude::*;

use super::rules;
use crate::typed::quantity::Quantity;

/// Zero values are left out of requests unless a field says otherwise.
pub fn table(fields: impl IntoIterator<Item = Field>) -> Table {
    Convention { naming: Naming::Camel, omit_zero: true }.table(fields)
}

/// At most one block, which is an object in the API.
pub fn one(name: &str, fields: impl IntoIterator<Item = Field>) -> Field {
    block(name, table(fields))
}

/// Blocks that are an array in the API.
pub fn many(name: &str, fields: impl IntoIterator<Item = Field>) -> Field {
    blocks(name, table(fields))
}

/// A boolean for which the server must hear `false` too.
pub fn flag(name: &str) -> Field {
    boolean(name).always_sent()
}

/// A number for which zero is a value like any other.
pub fn count(name: &str) -> Field {
    int(name).always_sent()
}

pub fn choice<const N: usize>(name: &str, allowed: [&'static str; N]) -> Field {
    string(name).check(check::one_of(allowed))
}

pub fn list(name: &str) -> Field {
    strings(name).check(rules::no_nulls)
}

fn number_as_text(json: Json) -> Result<Json> {
    Ok(if json.is_number() { json.to_string().into() } else { json })
}

/// A number or a name, such as a port. Text that is a number is sent as one.
pub fn int_or_string(name: &str) -> Field {
    let number = |json: &Json| json.as_str()?.parse::<i64>().ok();
    string(name).convert(move |json| Ok(number(&json).map_or(json, Json::from)), number_as_text)
}

/// A number that the schema has as a string, so that zero differs from none.
pub fn numeral(name: &str) -> Field {
    int_or_string(name).check(rules::numeral())
}

/// A file's permissions, in octal.
pub fn mode(name: &str) -> Field {
    let bits = |text: &str| u16::from_str_radix(text, 8).ok();
    let is_mode =
        move |text: &str| text.starts_with('0') && bits(text).is_some_and(|it| it <= 0o777);
    string(name)
        .check(check::text("an octal mode from \"0\" to \"0777\", with its leading zero", is_mode))
        .same(same::by(bits))
        .convert(
            move |json| Ok(json.as_str().and_then(bits).into()),
            |json| Ok(json.as_u64().map(|bits| format!("0{bits:o}")).into()),
        )
}

pub fn quantity(name: &str) -> Field {
    string(name).check(rules::quantity()).same(same::by(Quantity::parse))
}

pub fn quantities(name: &str) -> Field {
    let same = same::each(same::by(Quantity::parse));
    string_map(name).check(check::each(rules::quantity())).same(same)
}

pub fn encode(text: &str) -> Json {
    STANDARD.encode(text).into()
}

/// Bytes that are not UTF-8 cannot be in a string, and become U+FFFD.
pub fn decode(json: &Json) -> Result<Json> {
    let bytes = STANDARD.decode(json.as_str().unwrap_or_default())?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Text that the API carries in Base64, such as a certificate.
pub fn bytes(name: &str) -> Field {
    string(name).convert(|json| Ok(encode(json.as_str().unwrap_or_default())), |json| decode(&json))
}

/// The place of a set's element in a request. It is the official provider's order, so that an
/// object is the same whichever provider made it.
fn rank(text: &str) -> String {
    crc32fast::hash(text.as_bytes()).to_string()
}

fn ranked(field: Field, ending: &'static str) -> Field {
    let sort = move |mut json: Json| {
        let text = |item: &Json| item.as_str().map_or_else(|| item.to_string(), str::to_owned);
        if let Some(items) = json.as_array_mut() {
            items.sort_by_cached_key(|item| rank(&(text(item) + ending)));
        }
        Ok(json)
    };
    field.check(rules::no_nulls).convert(sort, Ok)
}

/// A set of strings, each ranked by its bare text.
pub fn set(name: &str) -> Field {
    ranked(string_set(name), "")
}

/// A set whose elements are ranked as the members of an object are.
pub fn set_of(name: &str, element: Type) -> Field {
    ranked(attribute(name, Type::set(element)), ";")
}

fn object_text(object: &Value) -> String {
    let member = |value: &Value| match plain_json(value) {
        Json::String(text) => text,
        Json::Null => String::new(),
        Json::Array(_) => {
            let mut texts: Vec<_> = value.children().iter().map(object_text).collect();
            texts.sort_by_cached_key(|text| rank(text));
            format!("{{{}}}", texts.iter().map(|it| format!("<{it}>;")).collect::<String>())
        }
        other => other.to_string(),
    };
    let members = object.as_fields().into_iter().flat_map(|fields| fields.iter());
    members.map(|(name, value)| format!("{name}:{};", member(value))).collect()
}

/// A set of blocks.
pub fn unordered(name: &'static str, api: &'static str, table: Table) -> Field {
    block_set(name, table.clone()).api(api).on_send(move |around, out| {
        let mut objects: Vec<_> = around.items(name).iter().collect();
        objects.sort_by_cached_key(|object| rank(&object_text(object)));
        out[api] =
            objects.into_iter().map(|object| table.to_json(object)).collect::<Result<_>>()?;
        Ok(())
    })
}

pub fn or(json: &Json, otherwise: impl Into<Json>) -> Json {
    if json.is_null() { otherwise.into() } else { json.clone() }
}

pub fn is_empty(json: &Json) -> bool {
    json.as_object().is_some_and(|members| members.is_empty())
}

/// Makes a change to any of the fields replace the object, if `is_fixed`.
pub fn fixed<const N: usize>(is_fixed: bool, fields: [Field; N]) -> [Field; N] {
    fields.map(|field| field.replaces_when(is_fixed))
}

pub trait Row {
    fn replaces_when(self, is_fixed: bool) -> Self;

    /// For a block that the schema lets repeat, although the API has room for one.
    fn unbounded(self) -> Self;

    /// For a block that the server adds with nothing in it.
    fn unless_empty(self, api: &'static str) -> Self;

    /// For an argument that the schema has where the API does not.
    fn refused(self, reason: &'static str) -> Self;
}

impl Row for Field {
    fn replaces_when(self, is_fixed: bool) -> Self {
        if is_fixed { self.replaces() } else { self }
    }

    fn unbounded(self) -> Self {
        self.max(0).check(|blocks| match blocks.children().len() {
            0 | 1 => Ok(()),
            _ => Err("can be given only once, since Kubernetes has room for one".to_owned()),
        })
    }

    fn unless_empty(self, api: &'static str) -> Self {
        let name = self.name().to_owned();
        self.api(api).on_receive(move |around, prior| {
            let is_hidden = is_empty(&around[api]) && prior.items(&name).is_empty();
            Ok(if is_hidden { Json::Null } else { around[api].clone() })
        })
    }

    fn refused(self, reason: &'static str) -> Self {
        let refuse = move |value: &Value| match value.is_blank() {
            true => Ok(()),
            false => Err(format!("cannot be set here: {reason}")),
        };
        self.not_sent().check(refuse).doc(format!("Cannot be set here: {reason}."))
    }
}
