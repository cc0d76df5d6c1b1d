//! Rules for [`Field::check`](crate::Field::check) and [`Table::check`](crate::Table::check).
//!
//! A fault completes a sentence that starts with the field's name. It does not repeat the value,
//! which may be a secret.

use std::sync::OnceLock;

use regex::Regex;
use terrane_value::Value;

use crate::{Access, Error, Result};

/// What a field's rule says of a value.
pub type Verdict = Result<(), String>;

fn listed(names: &[&str]) -> String {
    names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
}

/// A rule for strings. `wanted` follows "must be".
pub fn text(
    wanted: &'static str,
    holds: impl Fn(&str) -> bool + Send + Sync,
) -> impl Fn(&Value) -> Verdict + Send + Sync {
    move |value| value.text("").is_none_or(&holds).then_some(()).ok_or(format!("must be {wanted}"))
}

pub fn one_of<const N: usize>(allowed: [&'static str; N]) -> impl Fn(&Value) -> Verdict {
    move |value| match value.text("") {
        Some(text) if !allowed.contains(&text) => {
            Err(format!("must be one of {}", listed(&allowed)))
        }
        _ => Ok(()),
    }
}

/// `wanted` says in words what the regular expression takes, and follows "must be".
pub fn matches(pattern: &'static str, wanted: &'static str) -> impl Fn(&Value) -> Verdict {
    let compiled = OnceLock::new();
    text(wanted, move |text| {
        compiled.get_or_init(|| Regex::new(pattern).expect("a valid pattern")).is_match(text)
    })
}

/// Both ends are allowed.
pub fn between(least: i64, most: i64) -> impl Fn(&Value) -> Verdict {
    move |value| match value.as_number() {
        Some(number) if *number < least.into() => Err(format!("must be at least {least}")),
        Some(number) if *number > most.into() => Err(format!("must be at most {most}")),
        _ => Ok(()),
    }
}

pub fn at_least(least: i64) -> impl Fn(&Value) -> Verdict {
    between(least, i64::MAX)
}

/// The number of characters in a string.
pub fn length(least: usize, most: usize) -> impl Fn(&Value) -> Verdict {
    move |value| match value.text("").map(|text| text.chars().count()) {
        Some(count) if count < least || count > most => {
            Err(format!("must have between {least} and {most} characters"))
        }
        _ => Ok(()),
    }
}

/// Such as `90s` or `1h30m`.
pub fn duration() -> impl Fn(&Value) -> Verdict {
    text("a duration such as \"30s\", \"10m\" or \"1h30m\"", |text| {
        terrane_value::parse_duration(text).is_some()
    })
}

/// Applies a rule to each element of a collection.
pub fn each(rule: impl Fn(&Value) -> Verdict) -> impl Fn(&Value) -> Verdict {
    move |value| {
        let mut elements = value.children().iter().filter(|element| !element.is_null());
        elements.try_for_each(&rule).map_err(|fault| format!("has an element that {fault}"))
    }
}

/// Applies a rule to each key of a map.
pub fn keys(rule: impl Fn(&Value) -> Verdict) -> impl Fn(&Value) -> Verdict {
    move |value| {
        let verdict = value.entries().try_for_each(|(key, _)| rule(&key));
        verdict.map_err(|fault| format!("has a key that {fault}"))
    }
}

/// A rule for a table.
pub fn exactly_one_of<const N: usize>(names: [&'static str; N]) -> impl Fn(&Value) -> Result<()> {
    count_set(names, "exactly one", |count| count == 1)
}

/// A rule for a table.
pub fn at_least_one_of<const N: usize>(names: [&'static str; N]) -> impl Fn(&Value) -> Result<()> {
    count_set(names, "at least one", |count| count > 0)
}

fn count_set<const N: usize>(
    names: [&'static str; N],
    wanted: &'static str,
    holds: fn(usize) -> bool,
) -> impl Fn(&Value) -> Result<()> {
    move |object| {
        let values = || names.iter().filter_map(|name| object.get(name));
        let is_set = |it: &&Value| !it.is_null() && !it.as_seq().is_some_and(<[_]>::is_empty);
        match !values().all(Value::is_known) || holds(values().filter(is_set).count()) {
            true => Ok(()),
            false => Err(Error::new(format!("Set {wanted} of {}.", listed(&names)))),
        }
    }
}
