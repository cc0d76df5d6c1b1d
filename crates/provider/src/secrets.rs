//! Cuts secrets out of what a provider says. Providers do not see marks, so they may quote anything.

use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};

use terrane_value::{Data, Value, write_quoted};

/// A shorter secret is cut out only where it is a word of its own, or it would shred the text.
const DISTINCTIVE_LENGTH: usize = 6;

#[derive(Debug, Default)]
pub struct Secrets(BTreeSet<Vec<u8>>);

impl Secrets {
    pub const NONE: Self = Self(BTreeSet::new());

    /// Remembers the strings and numbers that are marked, or are within something marked.
    pub fn add(&mut self, value: &Value) {
        self.collect(value, false);
    }

    fn collect(&mut self, value: &Value, within_mark: bool) {
        if !within_mark && value.deep_marks().is_empty() {
            return;
        }
        let marked = within_mark || !value.marks().is_empty();
        match value.data() {
            Data::String(text) => {
                let mut quoted = String::new();
                write_quoted(&mut quoted, text);
                self.0.extend([text.trim().into(), quoted[1..quoted.len() - 1].into()]);
            }
            Data::Number(number) => drop(self.0.insert(number.to_string().into())),
            _ => value.children().iter().for_each(|child| self.collect(child, marked)),
        }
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

#[cfg(test)]
mod tests {
    use terrane_value::Marks;

    use super::*;

    #[test]
    fn secrets_that_overlap_or_begin_alike_are_all_cut() {
        let mut secrets = Secrets::default();
        let all = ["", "abcdef", "abcdefgh", "efxyzé"].map(Value::string);
        secrets.add(&Value::tuple(all.into()).with_marks(Marks::SENSITIVE));
        let censored = secrets.censor("abcdefz, abcdefgh, abcdefxyzé, abcdeg");
        assert_eq!(censored.replace("(sensitive value)", "*"), "*z, *, *, abcdeg");
    }
}
