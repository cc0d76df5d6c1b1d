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

/// Later versions join Indic consonants across a virama. That is the only rule that attaches
/// a letter because of more than the one character before it.
fn conjunct_start(cluster: &str) -> Option<usize> {
    let mut pairs = cluster.char_indices().zip(cluster.char_indices().skip(1));
    pairs.find_map(|((before, _), (at, c))| {
        let pair = &cluster[before..at + c.len_utf8()];
        (c.is_alphabetic() && pair.graphemes(true).nth(1).is_some()).then_some(at)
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
