//! Source texts, and ranges within them.

use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use unicode_segmentation::UnicodeSegmentation;

/// Names a file in its [`Sources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u32);

/// A half-open range of bytes in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The smallest span that covers this one and `other`, which is in the same file.
    #[must_use]
    pub fn to(self, other: Span) -> Span {
        Span { file: self.file, start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// A place as people count it: lines and grapheme clusters from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
    pub byte: u32,
}

/// Whether a diagnostic may quote a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secrecy {
    Quotable,
    /// Variable values and credentials: diagnostics name the line but never show it.
    Secret,
}

#[derive(Debug)]
pub struct SourceFile {
    pub id: FileId,
    /// The name that diagnostics show.
    pub name: String,
    pub text: String,
    pub secrecy: Secrecy,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    pub fn position(&self, byte: u32) -> Position {
        let (starts, line) = (self.line_starts(), self.line_of(byte));
        let end = self.text.floor_char_boundary(byte as usize);
        let before = &self.text[starts[line as usize - 1] as usize..end];
        let column = before.trim_start_matches('\u{feff}').graphemes(true).count() + 1;
        Position { line, column: column as u32, byte }
    }

    pub fn line_of(&self, byte: u32) -> u32 {
        self.line_starts().partition_point(|&start| start <= byte) as u32
    }

    /// The text of a line, counted from 1, without its line end.
    pub fn line(&self, line: u32) -> Option<&str> {
        let start = *self.line_starts().get(line.checked_sub(1)? as usize)?;
        Some(self.text[start as usize..].lines().next().unwrap_or_default())
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let after_newlines = self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            std::iter::once(0).chain(after_newlines).collect()
        })
    }
}

/// Every file that a run has read. Clones share one set, which only grows.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Arc<RwLock<Vec<Arc<SourceFile>>>>,
}

impl Sources {
    pub fn add(&self, name: impl Into<String>, text: String, secrecy: Secrecy) -> Arc<SourceFile> {
        let mut files = self.files.write();
        let id = FileId(files.len() as u32);
        let line_starts = OnceLock::new();
        let file = Arc::new(SourceFile { id, name: name.into(), text, secrecy, line_starts });
        files.push(file.clone());
        file
    }

    pub fn get(&self, id: FileId) -> Arc<SourceFile> {
        self.files.read()[id.0 as usize].clone()
    }

    pub fn all(&self) -> Vec<Arc<SourceFile>> {
        self.files.read().clone()
    }

    /// `FILE:LINE`, for naming a second place in the prose of a diagnostic.
    pub fn locate(&self, span: Span) -> String {
        let file = self.get(span.file);
        format!("{}:{}", file.name, file.position(span.start).line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_grapheme_clusters() {
        let file = Sources::default().add("a.tf", "a\r\ne\u{301}x\n".into(), Secrecy::Quotable);
        assert_eq!(file.position(6), Position { line: 2, column: 2, byte: 6 });
        assert_eq!(file.line(1), Some("a"));
        assert_eq!(file.line(3), Some(""));
        assert_eq!(file.line(4), None);
    }
}
