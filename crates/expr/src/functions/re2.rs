//! Translates RE2 syntax, which the peers accept, into that of the `regex` crate.
//!
//! The two look alike but differ: in RE2 `\d`, `\s`, `\w` and `\b` are ASCII, a stray `{` or a `[`
//! inside a class is literal, and there are `\Q…\E` and octal escapes but no set operations.
//! Every literal is written as a code point, so nothing is special by accident.

use std::fmt::Write;

use terrane_value::Str;

type Parsed<T> = Result<T, &'static str>;

pub(super) const MAX_DEPTH: usize = 1000;
const MAX_REPEAT: usize = 1000;

const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

/// The translation, in which no group is named, and the names that the groups had.
pub(super) fn translate(source: &str) -> Parsed<(String, Vec<Option<Str>>)> {
    let mut translator = Translator { rest: source, out: String::new(), names: Vec::new() };
    translator.sequence(0)?;
    if !translator.rest.is_empty() {
        return Err("the regular expression has a ) with no (");
    }
    Ok((translator.out, translator.names))
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    names: Vec<Option<Str>>,
}

impl<'a> Translator<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    /// The text before `end`, which is skipped too.
    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (text, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(text)
    }

    fn literal(&mut self, c: char) {
        let _ = write!(self.out, r"\x{{{:x}}}", u32::from(c));
    }

    /// Goes up to a `)` or the end. Gives the most copies of anything that nested counts ask for.
    fn sequence(&mut self, depth: usize) -> Parsed<usize> {
        let (mut most, mut last) = (1, None);
        while !self.rest.is_empty() && !self.rest.starts_with(')') {
            if let Some(count) = self.repetition()? {
                let copies: usize = last
                    .take()
                    .ok_or("the regular expression repeats nothing, or repeats a repetition")?;
                most = most.max(copies.saturating_mul(count));
            } else {
                last = self.atom(depth)?;
                most = most.max(last.unwrap_or(1));
            }
            if most > MAX_REPEAT {
                return Err("the regular expression repeats something more than 1000 times");
            }
        }
        Ok(most)
    }

    fn repetition(&mut self) -> Parsed<Option<usize>> {
        let (length, count) = match (self.rest.as_bytes()[0], counted(self.rest)) {
            (b'*' | b'+' | b'?', _) => (1, 1),
            (_, Some((_, min, max))) if min > max => {
                return Err("the regular expression has a repeat count that runs backwards");
            }
            (_, Some((length, _, max))) => (length, max),
            _ => return Ok(None),
        };
        self.out.push_str(&self.rest[..length]);
        self.rest = &self.rest[length..];
        if self.eat("?") {
            self.out.push('?');
        }
        Ok(Some(count))
    }

    /// Gives `None` for what cannot be repeated.
    fn atom(&mut self, depth: usize) -> Parsed<Option<usize>> {
        if self.named_class()? {
            return Ok(Some(1));
        }
        match self.next() {
            Some('(') => return self.group(depth),
            Some('|') => {
                self.out.push('|');
                return Ok(None);
            }
            Some('[') => self.class()?,
            Some(c @ ('.' | '^' | '$')) => self.out.push(c),
            Some('\\') => self.escape_outside_class()?,
            other => other.into_iter().for_each(|c| self.literal(c)),
        }
        Ok(Some(1))
    }

    fn group(&mut self, depth: usize) -> Parsed<Option<usize>> {
        if depth == MAX_DEPTH {
            return Err("the regular expression nests more than 1000 groups");
        }
        if ["?=", "?!", "?<=", "?<!"].iter().any(|start| self.rest.starts_with(start)) {
            return Err("the regular expression looks ahead or behind, which RE2 syntax lacks");
        }
        if self.eat("?P<") || self.eat("?<") {
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let name = self.until(">").filter(|n| !n.is_empty() && n.chars().all(is_word));
            let name = name.ok_or("the regular expression has an invalid name for a group")?;
            self.names.push(Some(name.into()));
            self.out.push('(');
        } else if self.eat("?") {
            if !self.flags()? {
                return Ok(None);
            }
        } else {
            self.names.push(None);
            self.out.push('(');
        }
        let copies = self.sequence(depth + 1)?;
        if !self.eat(")") {
            return Err("the regular expression has a ( with no )");
        }
        self.out.push(')');
        Ok(Some(copies))
    }

    /// Reads what follows `(?`, and says whether a group has opened.
    fn flags(&mut self) -> Parsed<bool> {
        const INVALID: &str = "the regular expression has flags other than i, m, s and U";
        let (flags, rest) = self.rest.split_at(self.rest.find([':', ')']).ok_or(INVALID)?);
        let (on, off) = flags.split_once('-').unwrap_or((flags, ""));
        if flags.ends_with('-') || !on.chars().chain(off.chars()).all(|c| "imsU".contains(c)) {
            return Err(INVALID);
        }
        let set = "imsU".chars().filter(|&c| on.contains(c) && !off.contains(c));
        let cleared = "-imsU".chars().filter(|&c| off.contains(c) || c == '-' && !off.is_empty());
        let (flags, end): (String, _) = (set.chain(cleared).collect(), &rest[..1]);
        self.rest = &rest[1..];
        if end == ":" || !flags.is_empty() {
            let _ = write!(self.out, "(?{flags}{end}");
        }
        Ok(end == ":")
    }

    fn escape_outside_class(&mut self) -> Parsed<()> {
        let assertions = [("A", r"\A"), ("z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")];
        if let Some((_, assertion)) = assertions.iter().find(|(letter, _)| self.eat(letter)) {
            self.out.push_str(assertion);
        } else if self.eat("Q") {
            let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            quoted.chars().for_each(|c| self.literal(c));
        } else {
            let c = self.escaped_char()?;
            self.literal(c);
        }
        Ok(())
    }

    /// `\d`, `\pL` and their kin, which mean the same inside brackets and outside.
    fn named_class(&mut self) -> Parsed<bool> {
        let [b'\\', letter, ..] = *self.rest.as_bytes() else { return Ok(false) };
        let members = match letter.to_ascii_lowercase() {
            b'd' => Some("0-9"),
            b's' => Some(r"\t\n\f\r "),
            b'w' => Some("0-9A-Za-z_"),
            b'p' => None,
            _ => return Ok(false),
        };
        self.rest = &self.rest[2..];
        let mut negated = letter.is_ascii_uppercase();
        let members = match members {
            Some(members) => members.to_owned(),
            None => {
                let name = self.property()?;
                negated ^= name.starts_with('^');
                format!(r"\p{{{}}}", name.strip_prefix('^').unwrap_or(&name))
            }
        };
        let _ = write!(self.out, "[{}{members}]", if negated { "^" } else { "" });
        Ok(true)
    }

    fn property(&mut self) -> Parsed<String> {
        let name = match self.next() {
            Some('{') => self.until("}").map(String::from),
            other => other.map(String::from),
        };
        name.filter(|name| name.chars().all(|c| c.is_ascii_alphabetic() || "^_- ".contains(c)))
            .ok_or("the regular expression names no Unicode class after \\p")
    }

    fn class(&mut self) -> Parsed<()> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        let mut first = true;
        while std::mem::take(&mut first) || !self.eat("]") {
            if self.posix_class()? || self.named_class()? {
                continue;
            }
            let low = self.class_char()?;
            self.literal(low);
            if !self.rest.starts_with("-]") && self.eat("-") {
                let high = self.class_char()?;
                if high < low {
                    return Err("the regular expression has a range that runs backwards");
                }
                self.out.push('-');
                self.literal(high);
            }
        }
        self.out.push(']');
        Ok(())
    }

    fn posix_class(&mut self) -> Parsed<bool> {
        let Some((name, rest)) = self.rest.strip_prefix("[:").and_then(|r| r.split_once(":]"))
        else {
            return Ok(false);
        };
        if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
            return Err("the regular expression names an unknown [:class:]");
        }
        self.rest = rest;
        let _ = write!(self.out, "[:{name}:]");
        Ok(true)
    }

    fn class_char(&mut self) -> Parsed<char> {
        match self.next().ok_or("the regular expression has a [ with no ]")? {
            '\\' => self.escaped_char(),
            c => Ok(c),
        }
    }

    fn escaped_char(&mut self) -> Parsed<char> {
        let octal = self.rest.bytes().take(3).take_while(|b| (b'0'..=b'7').contains(b)).count();
        // One digit alone would be a backreference.
        let c = if octal > 1 || self.rest.starts_with('0') {
            self.code_point(octal, 8)
        } else if self.eat("x{") {
            let digits = self.rest.find('}');
            digits.and_then(|digits| self.code_point(digits, 16)).filter(|_| self.eat("}"))
        } else {
            match self.next() {
                Some('x') => self.code_point(2, 16),
                Some('a') => Some('\x07'),
                Some('f') => Some('\x0c'),
                Some('n') => Some('\n'),
                Some('r') => Some('\r'),
                Some('t') => Some('\t'),
                Some('v') => Some('\x0b'),
                other => other.filter(|c| c.is_ascii() && !c.is_ascii_alphanumeric()),
            }
        };
        c.ok_or("the regular expression has an escape that RE2 syntax lacks")
    }

    fn code_point(&mut self, length: usize, radix: u32) -> Option<char> {
        let (digits, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        char::from_u32(
            u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?,
        )
    }
}

/// The length in bytes and the least and greatest count of a leading `{n}`, `{n,}` or `{n,m}`.
fn counted(text: &str) -> Option<(usize, usize, usize)> {
    let rest = text.strip_prefix('{')?;
    let inner = &rest[..rest.find(|c: char| !c.is_ascii_digit() && c != ',')?];
    rest[inner.len()..].strip_prefix('}')?;
    let count = |digits: &str| match digits.as_bytes() {
        [] | [b'0', _, ..] => None,
        _ if digits.contains(',') => None,
        _ => Some(digits.parse().unwrap_or(usize::MAX)),
    };
    let (min, max) = inner.split_once(',').unwrap_or((inner, ""));
    Some((inner.len() + 2, count(min)?, count(if max.is_empty() { min } else { max })?))
}
