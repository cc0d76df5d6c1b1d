//! Timestamps in RFC 3339, and durations such as `1h30m`.

use std::fmt;
use std::ops::RangeInclusive;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use terrane_value::{Type, Value, parse_nanoseconds};

use super::{Declarations, text};
use crate::Phase;
use crate::function::{Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let now = |_: &Call| Ok(in_utc(Timestamp::now()));
    let compared = [text("timestamp_a"), text("timestamp_b")];
    vec![
        ("formatdate", Function::new([text("format"), text("time")], Type::String, formatdate)),
        ("plantimestamp", Function::new([], Type::String, plantimestamp).nullable()),
        (
            "timeadd",
            Function::new([text("timestamp"), text("duration")], Type::String, timeadd).nullable(),
        ),
        ("timecmp", Function::new(compared, Type::Number, timecmp)),
        ("timestamp", Function::new([], Type::String, now).impure()),
    ]
}

/// A reading of a clock, and how many minutes that clock is ahead of UTC.
pub(super) struct Moment {
    local: DateTime,
    offset: i16,
}

/// The peers read timestamps in three ways.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Strict,
    /// Also an hour of one digit, a comma before the fraction, and offsets up to 24:60.
    Lenient,
    /// Also other fields of one digit, a `t`, a date alone, and a space in place of `T` and zone.
    Yaml,
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, chars: &str) -> Option<()> {
        self.0 = self.0.strip_prefix(|c| chars.contains(c))?;
        Some(())
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.find(|c| !test(c)).unwrap_or(self.0.len()));
        taken
    }

    fn digits(&mut self) -> &'a str {
        self.take_while(|c| c.is_ascii_digit())
    }

    fn field<T: std::str::FromStr>(
        &mut self,
        after: &str,
        size: RangeInclusive<usize>,
    ) -> Option<T> {
        if !after.is_empty() {
            self.eat(after)?;
        }
        Some(self.digits()).filter(|digits| size.contains(&digits.len()))?.parse().ok()
    }

    fn time(&mut self, syntax: Syntax) -> Option<Time> {
        let (strict, least) =
            (syntax == Syntax::Strict, if syntax == Syntax::Yaml { 1 } else { 2 });
        let hour = self.field("", if strict { 2..=2 } else { 1..=2 })?;
        let (minute, second) = (self.field(":", least..=2)?, self.field(":", least..=2)?);
        let nanoseconds = match self.eat(if strict { "." } else { ".," }) {
            Some(()) => format!("{:0<9.9}", Some(self.digits()).filter(|d| !d.is_empty())?),
            None => "0".into(),
        };
        Time::new(hour, minute, second, nanoseconds.parse().ok()?).ok()
    }

    fn offset(&mut self, syntax: Syntax) -> Option<i16> {
        if self.eat("Z").is_some() {
            return Some(0);
        }
        let sign = if self.0.starts_with('-') { -1 } else { 1 };
        let (hours, minutes): (i16, i16) = (self.field("+-", 2..=2)?, self.field(":", 2..=2)?);
        let slack = i16::from(syntax != Syntax::Strict);
        (hours < 24 + slack && minutes < 60 + slack).then_some(sign * (hours * 60 + minutes))
    }
}

impl Moment {
    pub(super) fn parse(text: &str, syntax: Syntax) -> Option<Self> {
        let (mut cursor, yaml) = (Cursor(text), syntax == Syntax::Yaml);
        let (year, least) = (cursor.field("", 4..=4)?, if yaml { 1 } else { 2 });
        let (month, day) = (cursor.field("-", least..=2)?, cursor.field("-", least..=2)?);
        let date = Date::new(year, month, day).ok()?;
        let (time, offset) = if yaml && cursor.0.is_empty() {
            (Time::MIN, 0)
        } else if yaml && !cursor.take_while(|c| c == ' ').is_empty() {
            (cursor.time(syntax)?, 0)
        } else {
            cursor.eat(if yaml { "Tt" } else { "T" })?;
            (cursor.time(syntax)?, cursor.offset(syntax)?)
        };
        cursor.0.is_empty().then(|| Self { local: date.to_datetime(time), offset })
    }

    fn from_argument(call: &Call, index: usize, syntax: Syntax) -> Outcome<Self> {
        Self::parse(call.text(index), syntax).ok_or_else(|| {
            Fault::at(index, "must be a real time in RFC 3339 form, such as 2030-01-31T23:59:00Z")
                .quoting(call.text(index))
        })
    }

    fn since_epoch(&self) -> SignedDuration {
        self.local.duration_since(DateTime::ZERO) - SignedDuration::from_mins(self.offset.into())
    }

    fn zone(&self, separator: &str) -> String {
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs());
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }

    /// What a run of one letter stands for in `formatdate`.
    fn part(&self, verb: &str) -> Option<String> {
        let local = self.local;
        let number = |value: i8| Some(format!("{value:0width$}", width = verb.len()));
        let named = |code: &str| Some(local.strftime(code).to_string());
        match verb {
            "YYYY" => Some(format!("{:04}", local.year())),
            "YY" => number((local.year() % 100) as i8),
            "MMMM" => named("%B"),
            "MMM" => named("%b"),
            "MM" | "M" => number(local.month()),
            "DD" | "D" => number(local.day()),
            "EEEE" => named("%A"),
            "EEE" => named("%a"),
            "hh" | "h" => number(local.hour()),
            "HH" | "H" => number((local.hour() + 11) % 12 + 1),
            "AA" => named("%p"),
            "aa" => named("%P"),
            "mm" | "m" => number(local.minute()),
            "ss" | "s" => number(local.second()),
            "ZZZ" if self.offset == 0 => Some("UTC".into()),
            "Z" if self.offset == 0 => Some("Z".into()),
            "ZZZZZ" | "Z" => Some(self.zone(":")),
            "ZZZZ" | "ZZZ" => Some(self.zone("")),
            _ => None,
        }
    }
}

/// RFC 3339, to the second.
impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zone = self.part("Z").unwrap_or_default();
        write!(f, "{:04}-{}{zone}", self.local.year(), self.local.strftime("%m-%dT%T"))
    }
}

fn in_utc(timestamp: Timestamp) -> Value {
    Value::string(Moment { local: Offset::UTC.to_datetime(timestamp), offset: 0 }.to_string())
}

fn plantimestamp(call: &Call) -> Outcome {
    Ok(match call.environment().phase() {
        Phase::Validate => Value::unknown(Type::String),
        Phase::Plan { timestamp } | Phase::Apply { plan_timestamp: timestamp } => in_utc(timestamp),
    })
}

fn timecmp(call: &Call) -> Outcome {
    let instant =
        |index| Moment::from_argument(call, index, Syntax::Lenient).map(|m| m.since_epoch());
    Ok(Value::number(instant(0)?.cmp(&instant(1)?) as i64))
}

fn timeadd(call: &Call) -> Outcome {
    let moment = Moment::from_argument(call, 0, Syntax::Strict)?;
    let duration =
        parse_nanoseconds(call.text(1)).map(SignedDuration::from_nanos).ok_or_else(|| {
            Fault::at(
                1,
                "must be a duration under 292 years, such as 1h30m, in h, m, s, ms, us and ns",
            )
            .quoting(call.text(1))
        })?;
    let local = moment.local.checked_add(duration).ok().filter(|local| local.year() >= 0);
    let local = local.ok_or_else(|| Fault::new("the result is outside the years 0 to 9999"))?;
    Ok(Value::string(Moment { local, ..moment }.to_string()))
}

fn formatdate(call: &Call) -> Outcome {
    let moment = Moment::from_argument(call, 1, Syntax::Strict)?;
    let (mut cursor, mut out, mut quoted) = (Cursor(call.text(0)), String::new(), false);
    while let Some(first) = cursor.0.chars().next() {
        let run = cursor.take_while(|c| c == first);
        if first == '\'' {
            // Each pair is one quote; one left over opens or closes literal text.
            out += &run[..run.len() / 2];
            quoted ^= run.len() % 2 == 1;
        } else if quoted || !first.is_ascii_alphabetic() {
            out += run;
        } else {
            out += &moment.part(run).ok_or_else(|| {
                Fault::at(0, "has letters that stand for no part of a date; put text in 'quotes'")
                    .quoting(run)
            })?;
        }
    }
    if quoted && !call.text(0).ends_with("''") {
        return Err(Fault::at(0, "has a ' that is never closed"));
    }
    Ok(Value::string(out))
}
