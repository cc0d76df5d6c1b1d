//! A printed difference, with what each of its lines means.
//!
//! The meaning is read from the printer's colours, which users' text cannot hold. The text alone
//! would mislead: a line of YAML in a string may well start with `- `.

use crate::text::{Ink, Text, runs};

#[derive(Default, serde::Serialize)]
pub(crate) struct Listing {
    text: String,
    /// For each line: its `+`, `-` or `~`, `#` for a note of what is hidden, or else a space.
    marks: String,
    /// The lines that force a replacement.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    forcing: Vec<usize>,
}

impl Listing {
    pub fn of(colored: Text) -> Self {
        let mut listing = Self::default();
        for (number, line) in colored.finish().lines().enumerate() {
            let mut words = runs(line).filter(|(_, text)| !text.trim().is_empty());
            listing.marks.push(match words.next() {
                Some((Ink::Green, "+")) => '+',
                Some((Ink::Red, "-")) => '-',
                Some((Ink::Yellow, "~")) => '~',
                Some((Ink::Gray, _)) => '#',
                _ => ' ',
            });
            if words.any(|(ink, text)| ink == Ink::Red && text.starts_with('#')) {
                listing.forcing.push(number);
            }
            listing.text.extend(runs(line).map(|(_, text)| text).chain(["\n"]));
        }
        listing
    }

    pub fn lines(&self) -> impl Iterator<Item = (char, &str)> {
        self.marks.chars().zip(self.text.lines())
    }
}
