//! The buffer that views for people are written into.

use std::borrow::Cow;
use std::fmt::{self, Write as _};

use terrane_value::{inert, write_quoted};

/// A terminal's graphic rendition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ink {
    Reset = 0,
    Bold = 1,
    Underline = 4,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
    Gray = 90,
}

/// Text with optional colour. Only [`Text::push`] takes its argument on trust; whatever comes from
/// a user or a provider goes through [`Text::foreign`] or [`Text::quoted`].
pub(crate) struct Text {
    buffer: String,
    color: bool,
}

impl Text {
    pub fn new(color: bool) -> Self {
        Self { buffer: String::new(), color }
    }

    pub fn finish(self) -> String {
        self.buffer
    }

    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    pub fn push(&mut self, text: &str) -> &mut Self {
        self.buffer.push_str(text);
        self
    }

    pub fn spaces(&mut self, count: usize) -> &mut Self {
        self.buffer.extend(std::iter::repeat_n(' ', count));
        self
    }

    pub fn ink(&mut self, inks: &[Ink]) -> &mut Self {
        if self.color {
            for &ink in inks {
                let _ = write!(self.buffer, "\x1b[{}m", ink as u8);
            }
        }
        self
    }

    pub fn reset(&mut self) -> &mut Self {
        self.ink(&[Ink::Reset])
    }

    pub fn inked(&mut self, inks: &[Ink], text: impl fmt::Display) -> &mut Self {
        self.ink(inks).foreign(text).reset()
    }

    /// Writes text with its control characters spelt out, except for tabs and line ends.
    pub fn foreign(&mut self, text: impl fmt::Display) -> &mut Self {
        let start = self.buffer.len();
        let _ = write!(self.buffer, "{text}");
        if let Cow::Owned(spelt) = inert(&self.buffer[start..]) {
            self.buffer.replace_range(start.., &spelt);
        }
        self
    }

    /// Writes a line that was split at `\n`, without the `\r` that may have come before it.
    pub fn foreign_line(&mut self, line: &str) -> &mut Self {
        self.foreign(line.strip_suffix('\r').unwrap_or(line))
    }

    pub fn quoted(&mut self, text: &str) -> &mut Self {
        write_quoted(&mut self.buffer, text);
        self
    }

    /// Writes prose in lines shorter than `width`. Lines that start with a space are kept whole.
    pub fn wrapped(&mut self, prose: &str, width: usize) -> &mut Self {
        for (index, line) in prose.split('\n').enumerate() {
            if index > 0 {
                self.push("\n");
            }
            if line.starts_with(' ') {
                self.foreign_line(line);
            } else {
                self.wrap_line(line, width);
            }
        }
        self
    }

    fn wrap_line(&mut self, line: &str, width: usize) {
        let mut used = 0;
        for (index, word) in line.split(' ').enumerate() {
            let length = word.chars().count();
            if index > 0 && length > 0 && used + 1 + length >= width {
                self.push("\n");
                used = 0;
            } else if index > 0 {
                self.push(" ");
                used += 1;
            }
            self.foreign_line(word);
            used += length;
        }
    }
}

/// Takes coloured text apart again. Each run comes with the ink that was set last.
pub(crate) fn runs(colored: &str) -> impl Iterator<Item = (Ink, &str)> {
    use Ink::*;
    let mut pieces = colored.split('\x1b');
    let plain = pieces.next().map(|text| (Reset, text));
    plain.into_iter().chain(pieces.filter_map(|piece| {
        let (code, text) = piece.strip_prefix('[')?.split_once('m')?;
        let mut inks = [Reset, Bold, Underline, Red, Green, Yellow, Cyan, Gray].into_iter();
        Some((inks.find(|&ink| code.parse() == Ok(ink as u8))?, text))
    }))
}

/// With its line ends spelt out too.
pub(crate) fn one_line(text: impl fmt::Display) -> String {
    inert(&text.to_string().replace('\n', "\\n")).into_owned()
}

/// `1 object`, `2 objects`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    write_quoted(&mut quoted, text);
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_cannot_drive_the_terminal() {
        let mut text = Text::new(true);
        text.foreign("a\x1b[2J\rb\u{9b}\u{202e}\tc\r\nd");
        assert_eq!(text.finish(), "a\\x1b[2J\\rb\\u009b\\u202e\tc\r\nd");
    }

    #[test]
    fn prose_wraps_but_indented_lines_do_not() {
        let mut text = Text::new(false);
        text.wrapped("one two three four\n\n  five six seven", 10);
        assert_eq!(text.finish(), "one two\nthree\nfour\n\n  five six seven");
    }
}
