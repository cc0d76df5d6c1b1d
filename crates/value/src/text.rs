//! Unicode rules that strings follow.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::RangeInclusive;

use unicode_normalization::char::{canonical_combining_class, compose};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};
use unicode_segmentation::UnicodeSegmentation;

use crate::Str;

/// The text in Normalization Form C, which every string, key and attribute name is kept in.
pub fn normalize(text: Str) -> Str {
    if text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        text
    } else {
        text.nfc().collect::<String>().into()
    }
}

/// The part of `text` that stays as it is, whatever is appended to it.
///
/// The last character may merge with a combining one, so it is kept only if it is a delimiter.
pub fn safe_prefix(text: &str) -> Str {
    const DELIMITERS: &str = "-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'";
    let text = normalize(text.into());
    // The peers keep only the first line, unless normalising alone tells them where to cut.
    if let Some(end) = text.find(['\r', '\n'])
        && !text.ends_with(takes_part_in_composition)
    {
        return text[..end].into();
    }
    let joins_previous = |c| is_nfc_quick([c].into_iter()) == IsNormalized::Maybe;
    let mut clusters = text.grapheme_indices(true).rev();
    match clusters.find(|(start, cluster)| *start == 0 || !cluster.starts_with(joins_previous)) {
        Some((start, _)) if text.len() - start > 1 || !DELIMITERS.contains(&text[start..]) => {
            text[..start].into()
        }
        _ => text,
    }
}

fn takes_part_in_composition(c: char) -> bool {
    const ACCENTS: RangeInclusive<char> = '\u{300}'..='\u{36f}';
    const HANGUL_LETTERS: RangeInclusive<char> = '\u{1100}'..='\u{11ff}';
    c.nfkd().last().is_some_and(|last| canonical_combining_class(last) != 0)
        || c.nfd().ne([c])
        || HANGUL_LETTERS.contains(&c)
        || ACCENTS.into_iter().any(|accent| compose(c, accent).is_some())
}

/// Appends `text` as Go's `%q` quotes it.
pub fn write_quoted(out: &mut String, text: &str) {
    out.push('"');
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\') {
        out.push_str(text);
    } else {
        text.chars().for_each(|c| write_escaped(out, c));
    }
    out.push('"');
}

/// Whether a character can move a terminal's cursor, or reorder what it shows.
pub(crate) fn drives_terminal(c: char) -> bool {
    c.is_control() && c != '\n' && c != '\t'
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text that is safe to show: its control characters are spelt out, except for tabs and line ends.
pub fn inert(text: &str) -> Cow<'_, str> {
    if !text.contains(drives_terminal) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        if drives_terminal(c) && !text[at..].starts_with("\r\n") {
            write_escaped(&mut shown, c);
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

fn write_escaped(out: &mut String, c: char) {
    const NAMED: &str = "\x07\x08\x0c\n\r\t\x0b\"\\";
    const NAMES: &str = "abfnrtv\"\\";
    let code = u32::from(c);
    // Writing to a `String` cannot fail.
    let _ = match NAMED.find(c) {
        Some(index) => write!(out, "\\{}", &NAMES[index..=index]),
        None if c.is_ascii_control() => write!(out, "\\x{code:02x}"),
        None if c.is_ascii() || is_printable(c) => out.write_char(c),
        None if code <= 0xffff => write!(out, "\\u{code:04x}"),
        None => write!(out, "\\U{code:08x}"),
    };
}

/// Rust escapes the same categories as Go, but also a combining mark that starts a string.
fn is_printable(c: char) -> bool {
    String::from_iter(['a', c]).escape_debug().count() == 2
}

/// Puts named items in name order. Of those that share a name, the last stays.
pub(crate) fn sort_named<T>(items: impl IntoIterator<Item = (Str, T)>) -> Vec<(Str, T)> {
    let mut items: Vec<_> = items.into_iter().map(|(name, item)| (normalize(name), item)).collect();
    if !items.is_sorted_by(|a, b| a.0 < b.0) {
        items.reverse();
        items.sort_by(|a, b| a.0.cmp(&b.0));
        items.dedup_by(|a, b| a.0 == b.0);
    }
    items
}

/// Where `name` is among sorted names.
pub(crate) fn position(names: &[Str], name: &str) -> Option<usize> {
    names.binary_search_by(|candidate| candidate.as_str().cmp(name)).ok()
}
