//! Cuts secrets out of what a provider says. Providers do not see marks, so they may quote anything.

use std::collections::{BTreeSet, HashSet};
use std::ops::Bound::{Included, Unbounded};

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::{Mutex, MutexGuard};
use terrane_value::{Data, Marks, Value, write_quoted};

use crate::Block;

/// A shorter secret is cut out only where it is a word of its own, or it would shred the text.
const DISTINCTIVE_LENGTH: usize = 6;

/// A shorter line of a long secret, such as a key, is likely to be mere punctuation.
const DISTINCTIVE_LINE_LENGTH: usize = 16;

/// A provider may quote one call's secret, or a part of it, in its answer to another call.
static SHARED: Hoard = Hoard::new();

/// Secrets that may turn up anywhere, so only distinctive ones are cut out. Adding one costs no work
/// until there is a text to censor.
#[derive(Default)]
pub struct Hoard(Mutex<Held>);

#[derive(Default)]
struct Held {
    waiting: Vec<Value>,
    distinctive: Secrets,
    /// The text of each, however short.
    whole: BTreeSet<String>,
}

impl Hoard {
    const fn new() -> Self {
        Self(Mutex::new(Held {
            waiting: Vec::new(),
            distinctive: Secrets::NONE,
            whole: BTreeSet::new(),
        }))
    }

    pub fn add(&self, value: &Value) {
        if !value.deep_marks().is_empty() {
            self.0.lock().waiting.push(value.clone());
        }
    }

    pub fn censor(&self, text: &str) -> String {
        self.censor_with(&Secrets::NONE, text)
    }

    /// Whether some part of a value is one of the secrets, or holds a distinctive one.
    pub fn is_in(&self, value: &Value) -> bool {
        let held = self.settled();
        !held.whole.is_empty() && held.is_in(value)
    }

    fn censor_with(&self, others: &Secrets, text: &str) -> String {
        cut(&[&self.settled().distinctive, others], text)
    }

    fn settled(&self) -> MutexGuard<'_, Held> {
        let mut held = self.0.lock();
        // Each instance of a module may have been given the same large collection.
        let mut seen = HashSet::new();
        for value in &std::mem::take(&mut held.waiting) {
            let parts = value.children();
            if !parts.is_empty() && !seen.insert((parts.as_ptr(), value.marks().is_empty())) {
                continue;
            }
            held.distinctive.add_from_length(value, DISTINCTIVE_LENGTH);
            value.visit_marked_leaves(Marks::all(), &mut |leaf| {
                held.whole.extend(text_of(leaf).filter(|text| !text.is_empty()));
            });
        }
        held
    }
}

impl Held {
    fn is_in(&self, value: &Value) -> bool {
        match text_of(value) {
            Some(text) => self.whole.contains(&text) || cut(&[&self.distinctive], &text) != text,
            None => value.children().iter().any(|child| self.is_in(child)),
        }
    }
}

fn text_of(leaf: &Value) -> Option<String> {
    match leaf.data() {
        Data::String(text) => Some(text.to_string()),
        Data::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn cut(sets: &[&Secrets], text: &str) -> String {
    if sets.iter().all(|set| set.texts.is_empty()) {
        return text.to_owned();
    }
    let (mut kept, mut copied) = (String::new(), 0);
    for (start, _) in text.char_indices() {
        let follows_word = text[..start].ends_with(char::is_alphanumeric);
        let counts = |length: &usize| {
            *length >= DISTINCTIVE_LENGTH
                || !(follows_word || text[start + length..].starts_with(char::is_alphanumeric))
        };
        let longest = |set: &&Secrets| set.prefixes(&text.as_bytes()[start..]).find(counts);
        let Some(length) = sets.iter().filter_map(longest).max() else { continue };
        if start >= copied {
            kept.extend([&text[copied..start], "(sensitive value)"]);
        }
        copied = copied.max(start + length);
    }
    kept + &text[copied..]
}

#[derive(Debug, Default)]
pub struct Secrets {
    texts: BTreeSet<String>,
    spellings: BTreeSet<Vec<u8>>,
}

impl Secrets {
    pub const NONE: Self = Self { texts: BTreeSet::new(), spellings: BTreeSet::new() };

    /// Has what is marked in a value cut out of all that any provider says from now on.
    pub fn share(value: &Value) {
        SHARED.add(value);
    }

    /// Remembers the strings and numbers that are marked, or are within something marked.
    pub fn add(&mut self, value: &Value) {
        self.add_from_length(value, 0);
    }

    /// Also remembers what the object's schema calls sensitive or write-only.
    pub fn add_object(&mut self, object: &Value, block: &Block) {
        let write_only = block.write_only_paths(object);
        self.add(&block.mark_sensitive(object).with_marked_paths(&write_only, Marks::SENSITIVE));
    }

    fn add_from_length(&mut self, value: &Value, shortest: usize) {
        value.visit_marked_leaves(Marks::all(), &mut |leaf| {
            let Some(text) = text_of(leaf) else { return };
            if text.trim().len() >= shortest && self.texts.insert(text.clone()) {
                self.spellings.extend(
                    spellings(&text).into_iter().chain(parts(&text)).map(String::into_bytes),
                );
            }
        });
    }

    /// Cuts out these secrets, and the shared ones.
    pub fn censor(&self, text: &str) -> String {
        SHARED.censor_with(self, text)
    }

    /// The lengths of the secrets that `text` starts with, the longest first.
    fn prefixes(&self, mut text: &[u8]) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            loop {
                let nearest =
                    self.spellings.range::<[u8], _>((Unbounded, Included(text))).next_back()?;
                let shared = nearest.iter().zip(text).take_while(|(a, b)| a == b).count();
                let shorter = shared.checked_sub(1)?;
                if shared == nearest.len() {
                    text = &text[..shorter];
                    return Some(shared);
                }
                text = &text[..shared];
            }
        })
    }
}

/// Text as it is, and as it stands in HCL, JSON (plain and Go's), XML, forms, URLs and base64.
fn spellings(text: &str) -> [String; 8] {
    let mut quoted = String::new();
    write_quoted(&mut quoted, text);
    let markup = |text: &str, [and, less, more]: [&str; 3]| {
        text.replace('&', and).replace('<', less).replace('>', more)
    };
    let json = text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
    let in_form = |byte: u8| match byte {
        b' ' => "+".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    let form: String = text.bytes().map(in_form).collect();
    [
        text.trim().to_owned(),
        quoted[1..quoted.len() - 1].to_owned(),
        markup(&json, [r"\u0026", r"\u003c", r"\u003e"]),
        json,
        markup(text, ["&amp;", "&lt;", "&gt;"]),
        form.replace('+', "%20"),
        form,
        BASE64_STANDARD.encode(text),
    ]
}

/// Its lines, since logs come line by line, and what it becomes at each alignment within longer base64.
fn parts(text: &str) -> impl Iterator<Item = String> {
    let lines = text.lines().map(str::trim).filter(|line| line.len() >= DISTINCTIVE_LINE_LENGTH);
    let shifted = (0..3).filter_map(move |offset| text.as_bytes().get(offset..));
    let groups = shifted.map(|bytes| &bytes[..bytes.len() / 3 * 3]);
    let encoded = groups.filter(|bytes| bytes.len() >= DISTINCTIVE_LENGTH);
    lines.map(String::from).chain(encoded.map(|bytes| BASE64_STANDARD.encode(bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_within_a_mark_is_cut() {
        let pair = |one: &str, other| Value::tuple(vec![Value::string(one), other]);
        let marked = pair("inner", pair("deeper", Value::string("deepest")));
        let mut secrets = Secrets::default();
        secrets.add(&pair("outer", pair("beside", marked.with_marks(Marks::EPHEMERAL))));
        let censored = secrets.censor("outer beside inner deeper deepest");
        assert_eq!(censored.replace("(sensitive value)", "*"), "outer beside * * *");
    }

    #[test]
    fn encoded_secrets_are_cut() {
        let mut secrets = Secrets::default();
        secrets.add(&Value::string("a <\"é").with_marks(Marks::SENSITIVE));
        let censored = secrets.censor(r#"a+%3C%22%C3%A9, a &lt;"é, a \u003c\"é, a <\"é"#);
        assert_eq!(censored.replace("(sensitive value)", "*"), "*, *, *, *");
    }

    #[test]
    fn base64_and_single_lines_are_cut() {
        let mut secrets = Secrets::default();
        let all = ["ninebytes", "-\nthe second line of a key\n"].map(Value::string);
        secrets.add(&Value::tuple(all.into()).with_marks(Marks::SENSITIVE));
        let [alone, login] = ["ninebytes", "u:ninebytes"].map(|it| BASE64_STANDARD.encode(it));
        let censored = secrets.censor(&format!("{alone}, {login}, the second line of a key"));
        assert_eq!(censored.replace("(sensitive value)", "*"), "*, dTpu*ZXM=, *");
    }

    #[test]
    fn a_hoard_keeps_only_what_is_distinctive() {
        let hoard = Hoard::default();
        let all = ["1", "long enough"].map(Value::string);
        hoard.add(&Value::tuple(all.into()).with_marks(Marks::SENSITIVE));
        assert_eq!(hoard.censor("1 is not long enough"), "1 is not (sensitive value)");
    }

    #[test]
    fn a_hoard_takes_a_repeated_collection_under_each_of_its_markings() {
        let inner = Value::string("marked within").with_marks(Marks::SENSITIVE);
        let (hoard, partly) =
            (Hoard::default(), Value::tuple(vec![inner, Value::string("second")]));
        let wholly = partly.clone().with_marks(Marks::SENSITIVE);
        [&partly, &partly, &wholly, &wholly].into_iter().for_each(|value| hoard.add(value));
        assert_eq!(hoard.censor("marked within, second"), "(sensitive value), (sensitive value)");
    }

    #[test]
    fn secrets_that_overlap_or_begin_alike_are_all_cut() {
        let mut secrets = Secrets::default();
        let all = ["", "abcdef", "abcdefgh", "efxyzé"].map(Value::string);
        secrets.add(&Value::tuple(all.into()).with_marks(Marks::SENSITIVE));
        let censored = secrets.censor("abcdefz, abcdefgh, abcdefxyzé, abcdeg");
        assert_eq!(censored.replace("(sensitive value)", "*"), "*z, *, *, abcdeg");
    }
}
