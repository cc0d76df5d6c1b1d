//! `fileset`: finds files by pattern, entering only the folders that the pattern can match.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrane_syntax::Dialect;
use terrane_value::{Type, Value};

use super::pattern::{Pattern, compiled};
use super::{file, path};
use crate::function::{Call, Fault, Outcome};

const MAX_PATTERN: usize = 4096;
const MAX_ALTERNATIVES: usize = 10_000;

enum Segment {
    Name(String),
    Wildcard(Arc<Pattern>),
    /// `**`: any number of folders.
    Descend,
}

pub(super) fn fileset(call: &Call) -> Outcome {
    let (base, pattern) =
        (PathBuf::from(path::absolute(call.text(0), std::env::current_dir)?), call.text(1));
    if pattern.len() > MAX_PATTERN {
        return Err(Fault::at(1, "is over the limit of 4096 bytes"));
    }
    let mut walk = Walk::default();
    for alternative in alternatives(pattern)? {
        let cleaned = path::clean(&format!("./{alternative}"));
        let segments =
            cleaned.split('/').filter(|&text| text != ".").map(|text| segment(call, text));
        let segments = segments.collect::<Option<Vec<_>>>().ok_or_else(|| malformed(pattern))?;
        walk.visit(&base, &segments)?;
    }
    let names = walk.found.iter().map(|found| Value::string(relative(&base, found)));
    Ok(Value::set(Type::String, names.collect()))
}

fn malformed(pattern: &str) -> Fault {
    Fault::at(1, "the pattern has an unfinished or invalid [...], {...} or \\").quoting(pattern)
}

/// The patterns without braces that together mean the same.
fn alternatives(pattern: &str) -> Outcome<Vec<String>> {
    let (mut pending, mut plain) = (vec![pattern.to_owned()], Vec::new());
    while let Some(next) = pending.pop() {
        let cuts = first_group(&next).ok_or_else(|| malformed(pattern))?;
        if let [open, .., close] = cuts[..] {
            let (before, after) = (&next[..open], &next[close + 1..]);
            pending
                .extend(cuts.windows(2).map(|w| [before, &next[w[0] + 1..w[1]], after].concat()));
        } else {
            plain.push(next);
        }
        if pending.len() + plain.len() > MAX_ALTERNATIVES {
            return Err(Fault::at(1, "the pattern has more than 10,000 alternatives"));
        }
    }
    Ok(plain)
}

/// Where the first group opens, has its commas and closes; `None` if it never closes.
fn first_group(pattern: &str) -> Option<Vec<usize>> {
    let (mut cuts, mut depth, mut in_class) = (Vec::new(), 0, false);
    let mut chars = pattern.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '[' | ']' => in_class = c == '[',
            _ if in_class => {}
            '{' => {
                cuts.extend((depth == 0).then_some(at));
                depth += 1;
            }
            ',' | '}' if depth == 1 => {
                cuts.push(at);
                if c == '}' {
                    return Some(cuts);
                }
            }
            '}' if depth > 1 => depth -= 1,
            _ => {}
        }
    }
    (depth == 0).then_some(cuts)
}

fn segment(call: &Call, text: &str) -> Option<Segment> {
    if text == "**" {
        return Some(Segment::Descend);
    }
    if !text.contains(['*', '?', '[', '\\']) {
        return Some(Segment::Name(text.into()));
    }
    let bang_negates = call.environment().dialect() == Dialect::OpenTofu;
    let literal = |c: char| format!(r"\x{{{:x}}}", u32::from(c));
    let (mut regex, mut in_class) = (String::from("(?s)^"), false);
    for (c, escaped) in unescaped(text)? {
        match c {
            _ if escaped => regex += &literal(c),
            '*' if !in_class => regex += ".*",
            '?' if !in_class => regex.push('.'),
            '[' | ']' if in_class == (c == ']') => {
                in_class = !in_class;
                regex.push(c);
            }
            '^' | '!' if regex.ends_with('[') && (c == '^' || bang_negates) => regex.push('^'),
            '-' if in_class => regex.push('-'),
            _ => regex += &literal(c),
        }
    }
    compiled(call, &(regex + "$").into()).ok().map(Segment::Wildcard)
}

/// Each character, and whether a backslash came before it.
fn unescaped(text: &str) -> Option<Vec<(char, bool)>> {
    let mut chars = text.chars();
    let next = || match chars.next()? {
        '\\' => Some(chars.next().map(|c| (c, true))),
        c => Some(Some((c, false))),
    };
    std::iter::from_fn(next).collect()
}

#[derive(Default)]
struct Walk {
    found: Vec<PathBuf>,
    /// Where the links that `**` is now inside lead, so that a loop is entered only once.
    links: Vec<PathBuf>,
}

impl Walk {
    fn visit(&mut self, at: &Path, segments: &[Segment]) -> Outcome<()> {
        let Some((first, rest)) = segments.split_first() else {
            self.found.extend(at.is_file().then(|| at.to_owned()));
            return Ok(());
        };
        match first {
            Segment::Name(name) if name == ".." => self.visit(at.parent().unwrap_or(at), rest),
            Segment::Name(name) => self.visit(&at.join(name), rest),
            Segment::Wildcard(pattern) => entries(at)?
                .iter()
                .filter(|entry| pattern.regex.is_match(&entry.file_name().to_string_lossy()))
                .try_for_each(|entry| self.visit(&entry.path(), rest)),
            Segment::Descend if matches!(rest, [Segment::Descend, ..]) => self.visit(at, rest),
            Segment::Descend => {
                if !rest.is_empty() {
                    self.visit(at, rest)?;
                }
                entries(at)?.iter().try_for_each(|entry| self.descend(entry, segments))
            }
        }
    }

    /// Carries the `**` that starts `segments` into one entry of a folder.
    fn descend(&mut self, entry: &fs::DirEntry, segments: &[Segment]) -> Outcome<()> {
        let (path, kind) = (entry.path(), entry.file_type());
        if kind.as_ref().is_ok_and(fs::FileType::is_dir) {
            return self.visit(&path, segments);
        }
        if kind.is_ok_and(|kind| kind.is_symlink()) && path.is_dir() {
            if let Some(target) = path.canonicalize().ok().filter(|t| !self.links.contains(t)) {
                self.links.push(target);
                self.visit(&path, segments)?;
                self.links.pop();
            }
        } else if segments.len() == 1 {
            self.visit(&path, &[])?;
        }
        Ok(())
    }
}

/// A folder that cannot be read is an error: to leave its files out would plan their deletion.
fn entries(folder: &Path) -> Outcome<Vec<fs::DirEntry>> {
    match fs::read_dir(folder).and_then(Iterator::collect) {
        Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(vec![]),
        other => other.map_err(|error| file::unreadable(&folder.to_string_lossy(), &error)),
    }
}

fn relative(base: &Path, path: &Path) -> String {
    let shared = base.iter().zip(path).take_while(|(a, b)| a == b).count();
    let up = base.iter().skip(shared).map(|_| "..".as_ref());
    path::clean(&up.chain(path.iter().skip(shared)).collect::<PathBuf>().to_string_lossy())
}
