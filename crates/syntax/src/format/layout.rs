//! Indents lines, and aligns the equals signs and comments of neighbouring lines.

use unicode_segmentation::UnicodeSegmentation;

use super::Word;
use super::spacing::is_spaced;
use crate::token::TokenKind::*;

/// A line in up to three columns. A heredoc belongs wholly to the line on which it starts.
struct Line<'a> {
    indent: usize,
    /// Everything up to the comment.
    code: &'a [Word<'a>],
    /// The index in `code` of an equals sign whose value ends on this line.
    equals: Option<usize>,
    comment: Option<&'a str>,
    ending: &'a str,
    /// The spaces before the equals sign and before the comment.
    equals_gap: usize,
    comment_gap: usize,
}

pub(super) fn lay_out(words: &[Word], size_hint: usize) -> String {
    let mut open_levels = Vec::new();
    let mut lines: Vec<Line> = words
        .split_inclusive(|word| word.kind == Newline)
        .map(|words| Line::new(words, &mut open_levels))
        .collect();
    align(&mut lines, Line::width_before_equals, |line| &mut line.equals_gap);
    align(&mut lines, Line::width_before_comment, |line| &mut line.comment_gap);
    let mut text = String::with_capacity(size_hint + size_hint / 8);
    lines.iter().for_each(|line| line.write(&mut text));
    text
}

/// Sets the gaps so that each run of lines that have a `width` reaches one column.
fn align<'a>(
    lines: &mut [Line<'a>],
    width: impl Fn(&Line<'a>) -> Option<usize>,
    gap: impl for<'l> Fn(&'l mut Line<'a>) -> &'l mut usize,
) {
    let mut measured: Vec<_> = lines.iter_mut().map(|line| (width(line), line)).collect();
    for run in measured.split_mut(|(width, _)| width.is_none()) {
        let widest = run.iter().filter_map(|(width, _)| *width).max().unwrap_or_default();
        for (width, line) in run {
            *gap(line) = widest - width.unwrap_or_default() + 1;
        }
    }
}

fn net_nesting<'a>(words: impl IntoIterator<Item = &'a Word<'a>>) -> isize {
    words.into_iter().map(|word| word.nesting()).sum()
}

/// The level of a line that opens or closes `net` brackets. All that one line leaves open share
/// one level; `open_levels` holds how many each level still waits for.
fn level_of(net: isize, open_levels: &mut Vec<usize>) -> usize {
    if net > 0 {
        open_levels.push(net.unsigned_abs());
        return open_levels.len() - 1;
    }
    let mut closing = net.unsigned_abs();
    while let Some(open) = open_levels.pop_if(|open| *open <= closing) {
        closing -= open;
    }
    if let Some(open) = open_levels.last_mut() {
        *open -= closing;
    }
    open_levels.len()
}

fn columns(text: &str) -> usize {
    if text.is_ascii() && !text.contains('\r') { text.len() } else { text.graphemes(true).count() }
}

impl<'a> Line<'a> {
    fn new(words: &'a [Word<'a>], open_levels: &mut Vec<usize>) -> Self {
        let (words, ending) = match words {
            [words @ .., Word { kind: Newline, text }] => (words, *text),
            _ => (words, ""),
        };
        let (code, comment) = match words {
            [code @ .., last]
                if !code.is_empty()
                    && (last.is_line_comment() || last.kind == Comment && ending.is_empty()) =>
            {
                (code, Some(last.text))
            }
            _ => (words, None),
        };
        let equals = (1..code.len())
            .find(|&index| code[index].kind == Equals)
            .filter(|&index| net_nesting(&code[index..]) == 0);
        let lead = &code[..equals.unwrap_or(code.len())];
        let net = net_nesting(lead.iter().take_while(|word| word.kind != OpenHeredoc));
        let indent = if code.is_empty() { 0 } else { 2 * level_of(net, open_levels) };
        Self { indent, code, equals, comment, ending, equals_gap: 1, comment_gap: 1 }
    }

    fn gap_before(&self, index: usize) -> usize {
        if index == 0 {
            return self.indent;
        }
        if self.equals == Some(index) {
            return self.equals_gap;
        }
        let earlier = index.checked_sub(2).map(|earlier| self.code[earlier].kind);
        usize::from(is_spaced(earlier, self.code[index - 1], self.code[index]))
    }

    fn width(&self, words: usize) -> usize {
        (0..words).map(|index| self.gap_before(index) + columns(self.code[index].text)).sum()
    }

    fn width_before_equals(&self) -> Option<usize> {
        self.equals.map(|index| self.width(index))
    }

    fn width_before_comment(&self) -> Option<usize> {
        self.comment.map(|_| self.width(self.code.len()))
    }

    fn write(&self, text: &mut String) {
        let mut put = |gap, word| {
            text.extend(std::iter::repeat_n(' ', gap));
            text.push_str(word);
        };
        for (index, word) in self.code.iter().enumerate() {
            put(self.gap_before(index), word.text);
        }
        if let Some(comment) = self.comment {
            put(self.comment_gap, comment);
        }
        put(0, self.ending);
    }
}
