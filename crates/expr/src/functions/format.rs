//! `format` and `formatlist`.

use terrane_value::{Data, Number, Type, Value, convert, safe_prefix};

use super::encoding::to_json;
use super::{ANYTHING, Declarations, any, check_size, graphemes, is_sequence, starting_with, text};
use crate::function::{Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let declare = |returns, body: fn(&Call) -> Outcome| {
        Function::new([text("format")], returns, body).with_rest(any("args").accepting(ANYTHING))
    };
    vec![
        ("format", declare(Type::String, format)),
        ("formatlist", declare(Type::list(Type::String), formatlist)),
    ]
}

/// The greatest width or precision.
const MAX_WIDTH: usize = 1_000_000;

fn format(call: &Call) -> Outcome {
    let (template, values) = (call.text(0), &call.args[1..]);
    if values.iter().all(Value::is_wholly_known) {
        return render(template, values).map(Value::string);
    }
    let literal = template.split_once('%').map_or("", |(literal, _)| literal);
    Ok(starting_with(&safe_prefix(literal)))
}

fn formatlist(call: &Call) -> Outcome {
    let (template, values) = (call.text(0), &call.args[1..]);
    let (mut rows, mut settled) = (None, true);
    for (index, value) in (1..).zip(values) {
        if !value.is_null() && is_sequence(value.ty_ref()) {
            let (least, most) = value.length_range();
            if most == Some(least) && *rows.get_or_insert(least) != least {
                return Err(Fault::at(index, "must be as long as the other lists"));
            }
            settled &= value.is_known() && most == Some(least);
        }
        settled &= value.is_known() || !value.is_untyped();
    }
    if !settled {
        return Ok(Value::unknown(Type::list(Type::String)));
    }
    let mut size = 0;
    let lines = (0..rows.unwrap_or(1)).map(|row| {
        let pick = |value: &Value| value.as_seq().map_or(value, |items| &items[row]).clone();
        let values: Vec<Value> = values.iter().map(pick).collect();
        if !values.iter().all(Value::is_wholly_known) {
            return Ok(Value::unknown_not_null(Type::String));
        }
        let line = render(template, &values)?;
        size += line.len();
        check_size(size).map(|()| Value::string(line))
    });
    Ok(Value::list(Type::String, lines.collect::<Outcome<_>>()?))
}

fn render(mut template: &str, values: &[Value]) -> Outcome<String> {
    let (mut out, mut next, mut used) = (String::new(), 1, 0);
    while let Some((literal, rest)) = template.split_once('%') {
        out.push_str(literal);
        if let Some(rest) = rest.strip_prefix('%') {
            out.push('%');
            template = rest;
            continue;
        }
        let verb;
        (verb, template) = Verb::parse(rest)?;
        let position = verb.position.unwrap_or(next);
        let value = values.get(position - 1).ok_or_else(|| {
            Fault::new("the format needs more arguments")
                .with(format_args!("%{} asks for number {position}", verb.letter))
        })?;
        out += &verb.apply(value, position)?;
        check_size(out.len())?;
        (next, used) = (position + 1, used.max(position));
    }
    if used < values.len() {
        return Err(Fault::at(used + 1, "the format has no verb for this argument"));
    }
    Ok(out + template)
}

/// `%`, flags, a width, a `.precision`, a `[position]` and a letter, in that order.
struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    position: Option<usize>,
    letter: char,
}

fn take_while<'a>(text: &mut &'a str, chars: &str) -> &'a str {
    let taken;
    (taken, *text) = text.split_at(text.find(|c| !chars.contains(c)).unwrap_or(text.len()));
    taken
}

fn take_number(text: &mut &str) -> Outcome<usize> {
    match take_while(text, "0123456789") {
        "" => Ok(0),
        digits => digits.parse().ok().filter(|&number| number <= MAX_WIDTH).ok_or_else(|| {
            Fault::at(0, "a width, precision or position is over the limit of 1,000,000")
        }),
    }
}

impl<'a> Verb<'a> {
    /// Reads what follows a `%`, and gives the rest of the text too.
    fn parse(text: &'a str) -> Outcome<(Self, &'a str)> {
        let invalid = || {
            Fault::at(0, "the format has an invalid verb; write %% for a per cent sign")
                .quoting(&format!("%{text}"))
        };
        let mut rest = text;
        let (flags, width) = (take_while(&mut rest, "0#-+ "), take_number(&mut rest)?);
        let (mut precision, mut position) = (None, None);
        if let Some(after) = rest.strip_prefix('.') {
            rest = after;
            precision = Some(take_number(&mut rest)?);
        }
        if let Some(after) = rest.strip_prefix('[').filter(|after| !after.starts_with(['0', ']'])) {
            rest = after;
            position = Some(take_number(&mut rest)?);
            rest = rest.strip_prefix(']').ok_or_else(invalid)?;
        }
        let letter = rest.chars().next().filter(|&c| "vtsqbdoxXeEfgG".contains(c));
        let letter = letter.ok_or_else(invalid)?;
        Ok((Self { flags, width, precision, position, letter }, &rest[1..]))
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn apply(&self, value: &Value, position: usize) -> Outcome<String> {
        let unsuitable = |why: &dyn std::fmt::Display| {
            Fault::at(position, "the value does not suit its verb")
                .with(format_args!("for %{}, {why}", self.letter))
        };
        let ty = match self.letter {
            'v' => Type::Dynamic,
            't' => Type::Bool,
            's' | 'q' => Type::String,
            _ => Type::Number,
        };
        let value = convert(value, &ty).map_err(|error| unsuitable(&error))?;
        let as_json = |value: &Value| to_json(value).map_err(|error| unsuitable(&error));
        Ok(match (self.letter, value.data()) {
            ('v', Data::String(text)) if !self.has('#') => self.pad_text(text),
            ('v', Data::Number(n)) if !self.has('#') => self.pad_text(&n.to_text('g', None)),
            ('v', _) => self.pad_text(&as_json(&value)?),
            ('t', Data::Bool(truth)) => truth.to_string(),
            ('s', Data::String(text)) => self.pad_text(self.shorten(text)),
            ('q', Data::String(text)) => {
                self.pad_text(&as_json(&Value::string(self.shorten(text)))?)
            }
            ('e' | 'E' | 'f' | 'g' | 'G', Data::Number(number)) => self.float(number),
            (_, Data::Number(number)) => {
                self.integer(number).ok_or_else(|| unsuitable(&"a whole number is needed"))?
            }
            _ => return Err(Fault::at(position, "only %v can format a null")),
        })
    }

    /// A precision of zero leaves a string whole.
    fn shorten<'t>(&self, text: &'t str) -> &'t str {
        self.precision.filter(|&n| n > 0).map_or(text, |n| graphemes::split_at(text, n).0)
    }

    fn pad(&self, text: &str, length: usize, fill: &str) -> String {
        let padding = fill.repeat(self.width.saturating_sub(length));
        if self.has('-') { [text, &padding].concat() } else { padding + text }
    }

    fn pad_text(&self, text: &str) -> String {
        if self.width == 0 {
            return text.into();
        }
        self.pad(text, graphemes::count(text), if self.has('0') { "0" } else { " " })
    }

    /// Zeros go between the sign and the digits; spaces go outside both.
    fn pad_number(&self, lead: &str, digits: &str, with_zeros: bool) -> String {
        let length = lead.len() + digits.len();
        let zeros = if with_zeros { self.width.saturating_sub(length) } else { 0 };
        self.pad(&[lead, &"0".repeat(zeros), digits].concat(), length + zeros, " ")
    }

    fn sign(&self, negative: bool) -> &'static str {
        match () {
            () if negative => "-",
            () if self.has('+') => "+",
            () if self.has(' ') => " ",
            () => "",
        }
    }

    fn integer(&self, number: &Number) -> Option<String> {
        let integer = number.to_big_integer()?;
        let (signed, base) = match self.letter {
            'b' => (format!("{integer:b}"), "0b"),
            'o' => (format!("{integer:o}"), "0"),
            'x' => (format!("{integer:x}"), "0x"),
            'X' => (format!("{integer:X}"), "0X"),
            _ => (integer.to_string(), ""),
        };
        if self.precision == Some(0) && number.is_zero() {
            return Some(String::new());
        }
        let digits = signed.trim_start_matches('-');
        let zeros = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len()));
        let lead = [self.sign(signed.starts_with('-')), if self.has('#') { base } else { "" }];
        let with_zeros = self.has('0') && !self.has('-') && self.precision.is_none();
        Some(self.pad_number(&lead.concat(), &(zeros + digits), with_zeros))
    }

    fn float(&self, number: &Number) -> String {
        let default = (!matches!(self.letter, 'g' | 'G')).then_some(6);
        let signed = number.to_text(self.letter, self.precision.or(default));
        let sign = match signed.as_str() {
            "+Inf" if self.has(' ') => " ",
            "+Inf" => "+",
            _ => self.sign(signed.starts_with('-')),
        };
        let digits = signed.trim_start_matches(['+', '-']);
        self.pad_number(sign, digits, self.has('0') && !number.is_infinite())
    }
}
