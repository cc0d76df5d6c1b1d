//! Cuts secrets out of what a provider says. Providers do not see marks, so they may quote anything.

use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};

use terrane_value::{Data, Marks, Value, write_quoted};

/// A shorter secret is cut out only where it is a word of its own, or it would shred the text.
const DISTINCTIVE_LENGTH: usize = 6;

#[derive(Debug, Default)]
pub struct Secrets(BTreeSet<Vec<u8>>);

impl Secrets {
    pub const NONE: Self = Self(BTreeSet::new());

    /// Remembers the strings and numbers that are marked, or are within something marked.
    pub fn add(&mut self, value: &Value) {
        value.visit_marked_leaves(Marks::all(), &mut |leaf| match leaf.data() {
            Data::String(text) => self.0.extend(spellings(text).map(String::into_bytes)),
            Data::Number(number) => drop(self.0.insert(number.to_string().into())),
            _ => {}
        });
    }

    pub fn censor(&self, text: &str) -> String {
        let (mut kept, mut copied) = (String::new(), 0);
        for (start, _) in text.char_indices() {
            let follows_word = text[..start].ends_with(char::is_alphanumeric);
            let counts = |length: &usize| {
                *length >= DISTINCTIVE_LENGTH
                    || !(follows_word || text[start + length..].starts_with(char::is_alphanumeric))
            };
            let Some(length) = self.prefixes(&text.as_bytes()[start..]).find(counts) else {
                continue;
            };
            if start >= copied {
                kept.extend([&text[copied..start], "(sensitive value)"]);
            }
            copied = copied.max(start + length);
        }
        kept + &text[copied..]
    }

    /// The lengths of the secrets that `text` starts with, the longest first.
    fn prefixes(&self, mut text: &[u8]) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            loop {
                let nearest = self.0.range::<[u8], _>((Unbounded, Included(text))).next_back()?;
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

/// Text as it is, and as it stands in HCL, JSON (plain and Go's), XML and forms.
fn spellings(text: &str) -> [String; 6] {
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
    [
        text.trim().to_owned(),
        quoted[1..quoted.len() - 1].to_owned(),
        markup(&json, [r"\u0026", r"\u003c", r"\u003e"]),
        json,
        markup(text, ["&amp;", "&lt;", "&gt;"]),
        text.bytes().map(in_form).collect(),
    ]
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
    fn secrets_that_overlap_or_begin_alike_are_all_cut() {
        let mut secrets = Secrets::default();
        let all = ["", "abcdef", "abcdefgh", "efxyzé"].map(Value::string);
        secrets.add(&Value::tuple(all.into()).with_marks(Marks::SENSITIVE));
        let censored = secrets.censor("abcdefz, abcdefgh, abcdefxyzé, abcdeg");
        assert_eq!(censored.replace("(sensitive value)", "*"), "*z, *, *, abcdeg");
    }
}
