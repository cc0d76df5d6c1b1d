//! Builds values from the parser's events.

use std::borrow::Cow;
use std::sync::LazyLock;

use libyaml_safer::{Encoding, Event, EventData, Mark, Parser, ScalarStyle, Scanner, TokenData};
use regex::{Captures, Regex};
use rustc_hash::FxHashMap;
use terrane_diag::stray;
use terrane_value::{MAX_DEPTH, Number, Type, Value, convert};

use crate::encode::is_break;
use crate::{Error, Outcome};

pub type Resolved = Result<Value, &'static str>;

#[derive(Clone, Copy)]
pub struct Reading {
    /// Gives a scalar its meaning, from its text, its tag without the standard prefix, and its style.
    pub resolve: fn(&str, Option<&str>, ScalarStyle) -> Resolved,
    /// Whether `<<` takes a sequence of mappings too.
    pub merges_sequences: bool,
}

pub const FALSE_INDENT: &str =
    "a key in the YAML is indented with non-breaking spaces; replace them with ordinary ones";
pub const UNKNOWN_TAG: &str = "the YAML has a tag that is not supported";

/// Aliases share what they repeat, but whatever uses the value later must walk every copy.
const MAX_ALIASED_NODES: usize = 5_000_000;

/// The parser cannot end a block scalar without a line break. Two kinds of break stay themselves
/// inside a scalar. This gives the one that the document does not end with, so that it can be told
/// from the document's own and taken off again.
fn final_break(text: &str) -> char {
    let ending = &text[text.trim_end_matches(|c| c == ' ' || is_break(c)).len()..];
    match ending.matches(['\u{2028}', '\u{2029}']).next() {
        Some("\u{2028}") => '\u{2029}',
        _ => '\u{2028}',
    }
}

/// Reads a text that holds exactly one document.
pub fn decode(text: &str, reading: Reading) -> Outcome {
    read(text, reading, |reader| {
        let value = reader.document()?.ok_or(Error::new("the YAML holds no document"))?;
        match reader.next()? {
            Event { data: EventData::StreamEnd, .. } => Ok(value),
            extra => Err(fault("the YAML holds more than one document", extra.start_mark)),
        }
    })
}

pub fn decode_all(text: &str, reading: Reading) -> Outcome<Vec<Value>> {
    read(text, reading, |reader| std::iter::from_fn(|| reader.document().transpose()).collect())
}

fn read<T>(text: &str, reading: Reading, body: fn(&mut Reader) -> Outcome<T>) -> Outcome<T> {
    let text = without_escaped_apostrophes(text.trim_start_matches('\u{feff}'));
    let (length, final_break) = (text.len(), final_break(&text));
    let padded = format!("{text}{final_break}");
    refuse_tag_before_comma(&padded)?;
    let mut parser = Parser::new();
    // Left to guess, the library takes any character from U+F000 to U+FFFF for a damaged mark.
    parser.set_encoding(Encoding::Utf8);
    parser.set_input(padded.as_bytes());
    let anchors = FxHashMap::default();
    let mut reader = Reader {
        parser,
        text: &text,
        reading,
        length,
        final_break,
        anchors,
        nodes: 0,
        aliased: 0,
        deepest: 0,
    };
    reader.next()?;
    body(&mut reader)
}

/// The truths, nulls and infinities of YAML 1.1.
pub fn word(text: &str) -> Option<Value> {
    Some(match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Value::bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Value::bool(false)
        }
        "" | "~" | "null" | "Null" | "NULL" => Value::null(Type::Dynamic),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => {
            Value::number(Number::infinity(false))
        }
        "-.inf" | "-.Inf" | "-.INF" => Value::number(Number::infinity(true)),
        _ => return None,
    })
}

fn scanner(text: &str) -> Scanner<&[u8]> {
    let mut scanner = Scanner::new();
    scanner.set_encoding(Encoding::Utf8);
    scanner.set_input(text.as_bytes());
    scanner
}

/// The scanner panics on a tag that touches a comma, as in `[!!str, a]`. This puts `@` for each `!`
/// that could start one. No token starts with `@`, and anywhere else it scans as `!` does.
fn defused(text: &str) -> Cow<'_, str> {
    static TAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"![^\s,<]*,|!<[^\s<>]*>,").expect("the pattern is valid"));
    if !text.contains('!') {
        return text.into();
    }
    TAG.replace_all(text, |found: &Captures| found[0].replace('!', "@"))
}

/// The peers take `\'` between double quotes for `'`, and the parser refuses it. A copy of the same
/// length without that escape shows where the double quotes are.
fn without_escaped_apostrophes(text: &str) -> Cow<'_, str> {
    if !text.contains(r"\'") {
        return text.into();
    }
    let (copy, mut out, mut done) = (text.replace(r"\'", "_'") + "\n", String::new(), 0);
    for token in scanner(&defused(&copy)).map_while(Result::ok) {
        if let TokenData::Scalar { style: ScalarStyle::DoubleQuoted, .. } = token.data {
            let (start, end) = (token.start_mark.index as usize, token.end_mark.index as usize);
            let pieces = text[start..end].split(r"\\").map(|piece| piece.replace(r"\'", "'"));
            out += &text[done..start];
            out += &pieces.collect::<Vec<_>>().join(r"\\");
            done = end;
        }
    }
    (out + &text[done..]).into()
}

/// The peers refuse it too.
fn refuse_tag_before_comma(text: &str) -> Outcome<()> {
    let Cow::Owned(copy) = defused(text) else { return Ok(()) };
    let stop = scanner(&copy).find_map(Result::err).and_then(|error| error.problem_mark());
    let tag = stop.filter(|mark| text.as_bytes().get(mark.index as usize) == Some(&b'!'));
    tag.map_or(Ok(()), |mark| Err(fault(UNKNOWN_TAG, mark)))
}

fn place(mark: Mark) -> String {
    format!("line {}, column {}", mark.line + 1, mark.column + 1)
}

/// The likely cause of a syntax error near `mark`, as a clause.
fn suspect(text: &str, mark: Mark) -> Option<String> {
    let line = text.lines().nth(mark.line as usize)?;
    let has_tab = line.trim_start_matches(' ').starts_with('\t');
    let stray = has_tab.then_some("a tab, which cannot indent").or_else(|| stray::on_line(line))?;
    Some(format!("; line {} has {stray}", mark.line + 1))
}

fn fault(rule: &'static str, mark: Mark) -> Error {
    Error::new(rule).with(place(mark))
}

fn short_tag(tag: &Option<String>) -> Option<&str> {
    tag.as_deref().map(|tag| tag.strip_prefix("tag:yaml.org,2002:").unwrap_or("!"))
}

#[derive(Clone)]
struct Anchored {
    value: Value,
    nodes: usize,
    height: usize,
}

struct Reader<'a> {
    parser: Parser<&'a [u8]>,
    text: &'a str,
    reading: Reading,
    /// Of the text without `final_break`.
    length: usize,
    final_break: char,
    anchors: FxHashMap<String, Anchored>,
    /// Counts so far, as if aliases were copies: all nodes, and those that aliases stand for.
    nodes: usize,
    aliased: usize,
    /// The greatest depth reached within the current node.
    deepest: usize,
}

impl Reader<'_> {
    fn next(&mut self) -> Outcome<Event> {
        self.parser.parse().map_err(|error| {
            let at = error.problem_mark().map(|mark| place(mark) + ": ").unwrap_or_default();
            let marks = [error.context_mark(), error.problem_mark()].into_iter().flatten();
            let cause =
                marks.filter_map(|mark| suspect(self.text, mark)).next().unwrap_or_default();
            Error::new("the string is not valid YAML").with(at + error.problem() + &cause)
        })
    }

    fn document(&mut self) -> Outcome<Option<Value>> {
        if self.next()?.data == EventData::StreamEnd {
            return Ok(None);
        }
        self.anchors.clear();
        let first = self.next()?;
        let value = self.node(first, 0)?;
        self.next()?;
        Ok(Some(value))
    }

    fn reach(&mut self, depth: usize, at: Mark) -> Outcome<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            return Err(fault("the YAML nests more than 512 levels deep", at));
        }
        Ok(())
    }

    fn node(&mut self, event: Event, depth: usize) -> Outcome {
        let (anchor, at) = match &event.data {
            EventData::Alias { anchor } => return self.alias(anchor, depth, event.start_mark),
            EventData::Scalar { anchor, .. }
            | EventData::SequenceStart { anchor, .. }
            | EventData::MappingStart { anchor, .. } => (anchor, event.start_mark),
            _ => (&None, event.start_mark),
        };
        if let Some(anchor) = anchor {
            self.anchors.remove(anchor);
        }
        let (nodes_before, deepest_before) = (self.nodes, std::mem::take(&mut self.deepest));
        self.nodes += 1;
        self.reach(depth, at)?;
        let value = match &event.data {
            EventData::SequenceStart { tag, .. }
                if matches!(short_tag(tag), None | Some("seq")) =>
            {
                self.sequence(depth)?
            }
            EventData::MappingStart { tag, .. } if matches!(short_tag(tag), None | Some("map")) => {
                self.mapping(depth)?
            }
            _ => self.scalar(&event).unwrap_or(Err(UNKNOWN_TAG)).map_err(|rule| fault(rule, at))?,
        };
        if let Some(anchor) = anchor {
            let (nodes, height) = (self.nodes - nodes_before, self.deepest - depth);
            self.anchors.insert(anchor.clone(), Anchored { value: value.clone(), nodes, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(value)
    }

    fn alias(&mut self, anchor: &str, depth: usize, at: Mark) -> Outcome {
        let anchored = self.anchors.get(anchor).cloned();
        let Anchored { value, nodes, height } =
            anchored.ok_or_else(|| fault("an alias in the YAML has no finished anchor", at))?;
        self.reach(depth + height, at)?;
        self.nodes += nodes;
        self.aliased += nodes;
        if self.aliased > MAX_ALIASED_NODES {
            return Err(fault("the YAML's aliases stand for more than 5 million values", at));
        }
        Ok(value)
    }

    fn scalar(&self, event: &Event) -> Option<Resolved> {
        let EventData::Scalar { value, tag, style, .. } = &event.data else { return None };
        let reaches_end = event.end_mark.index as usize > self.length;
        let text = value.strip_suffix(self.final_break).filter(|_| reaches_end).unwrap_or(value);
        Some((self.reading.resolve)(text, short_tag(tag), *style))
    }

    fn sequence(&mut self, depth: usize) -> Outcome {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event { data: EventData::SequenceEnd, .. } => return Ok(Value::tuple(items)),
                event => items.push(self.node(event, depth + 1)?),
            }
        }
    }

    /// The last entry with a key wins, whether it is written out or merged in by `<<`.
    fn mapping(&mut self, depth: usize) -> Outcome {
        let mut entries = Vec::new();
        loop {
            let event = self.next()?;
            if event.data == EventData::MappingEnd {
                return Ok(Value::object(entries));
            }
            let at = event.start_mark;
            // It would silently become a key of the mapping outside.
            if let EventData::Scalar { value, style: ScalarStyle::Plain, .. } = &event.data
                && value.starts_with('\u{a0}')
            {
                return Err(fault(FALSE_INDENT, at));
            }
            let key = convert(&self.node(event, depth + 1)?, &Type::String).ok();
            let key = key.and_then(|key| key.as_str().cloned());
            let key = key.ok_or_else(|| fault("a key in the YAML is null or not a scalar", at))?;
            let event = self.next()?;
            let value = self.node(event, depth + 1)?;
            if key == "<<" {
                let several = value.as_seq().filter(|_| self.reading.merges_sequences);
                // Of several, the first wins.
                for merged in several.unwrap_or(std::slice::from_ref(&value)).iter().rev() {
                    let merged = merged.as_fields();
                    let merged =
                        merged.ok_or_else(|| fault("<< can merge only one mapping", at))?;
                    entries.extend(merged.iter().map(|(key, value)| (key.clone(), value.clone())));
                }
            } else {
                entries.push((key, value));
            }
        }
    }
}
