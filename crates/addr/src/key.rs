//! What tells the instances of a block, and the objects of an instance, apart.

use std::fmt::{self, Display, Write};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use terrane_syntax::StepKey;

use crate::{AddrError, Str};

/// Prints as `[0]`, `["a"]` or nothing. In JSON it is a number, a string or null.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "an instance key must be a string or a whole number")]
pub enum InstanceKey {
    #[default]
    None,
    Int(usize),
    String(Str),
}

impl InstanceKey {
    pub fn is_none(&self) -> bool {
        *self == Self::None
    }

    /// The key that an index step names, or nothing if the step is an attribute.
    pub fn from_step(step: &StepKey) -> Option<Result<Self, AddrError>> {
        match step {
            StepKey::Attribute(_) => None,
            StepKey::String(text) => Some(Ok(Self::String(text.clone()))),
            StepKey::Number(text) => Some(whole_number(text).map(Self::Int).ok_or_else(|| {
                AddrError::new(format!("An instance's index must be a whole number, not {text}."))
            })),
        }
    }
}

fn whole_number(text: &str) -> Option<usize> {
    text.parse().ok().or_else(|| {
        let number: f64 = text.parse().ok()?;
        (number.fract() == 0.0 && (0.0..=f64::from(u32::MAX)).contains(&number))
            .then_some(number as usize)
    })
}

impl Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Int(index) => write!(f, "[{index}]"),
            Self::String(key) => write!(f, "[{}]", Quoted(key)),
        }
    }
}

/// Prints text as an HCL string that reads back as the same text and holds no control character.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        let mut chars = self.0.chars();
        while let Some(c) = chars.next() {
            match c {
                '\n' | '\r' | '\t' | '"' | '\\' => write!(f, "{}", c.escape_default())?,
                '$' | '%' if chars.as_str().starts_with('{') => write!(f, "{c}{c}")?,
                _ if is_printable(c) => f.write_char(c)?,
                '\0'..='\u{ffff}' => write!(f, "\\u{:04x}", u32::from(c))?,
                _ => write!(f, "\\U{:08x}", u32::from(c))?,
            }
        }
        f.write_char('"')
    }
}

fn is_printable(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // The standard library has the table, but escapes a combining mark that starts a string.
    String::from_iter(['a', c]).escape_debug().count() == 2
}

/// Names an object that was set aside for its replacement and is still to be deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeposedKey(u32);

impl From<u32> for DeposedKey {
    fn from(bits: u32) -> Self {
        Self(bits)
    }
}

impl Display for DeposedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

impl FromStr for DeposedKey {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        let well_formed = text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        u32::from_str_radix(text, 16).ok().filter(|_| well_formed).map(Self).ok_or_else(|| {
            AddrError::new(format!("A deposed key is 8 hexadecimal digits, not {text:?}."))
        })
    }
}
