//! Characters as people see them, by the rules of Unicode 15.0, which the peers follow.

use unicode_segmentation::UnicodeSegmentation;

pub(super) fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut clusters = text.graphemes(true);
    let mut rest = "";
    std::iter::from_fn(move || {
        if rest.is_empty() {
            rest = clusters.next()?;
        }
        let first;
        (first, rest) = rest.split_at(conjunct_start(rest).unwrap_or(rest.len()));
        Some(first)
    })
}

/// Later versions join Indic consonants across a virama. Before them, a letter that is not
/// itself a combining mark always started a new character after one.
fn conjunct_start(cluster: &str) -> Option<usize> {
    let combines = |c| String::from_iter(['a', c]).graphemes(true).nth(1).is_none();
    let mut pairs = cluster.chars().zip(cluster.char_indices().skip(1));
    pairs.find_map(|(before, (at, c))| {
        (c.is_alphabetic() && combines(before) && !combines(c)).then_some(at)
    })
}

fn is_one_per_byte(text: &str) -> bool {
    text.is_ascii() && !text.contains('\r')
}

pub(super) fn count(text: &str) -> usize {
    if is_one_per_byte(text) { text.len() } else { split(text).count() }
}

/// Cuts after `count` characters, or at the end.
pub(super) fn split_at(text: &str, count: usize) -> (&str, &str) {
    let probe = text.floor_char_boundary(count.saturating_add(4));
    if probe > count && is_one_per_byte(&text[..probe]) {
        return text.split_at(count);
    }
    text.split_at(split(text).take(count).map(str::len).sum())
}
