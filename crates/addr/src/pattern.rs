//! An address in which `*` may stand for any part, as flags and guards take it.

use std::fmt::{self, Display};
use std::str::FromStr;

use unicode_normalization::UnicodeNormalization;

use crate::{AddrError, ConfigResource, InstanceKey, Mode, Resource, ResourceInstance, Target};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Whatever parses as an address, with the meaning that it has always had.
    Address(Target),
    Glob(Glob),
}

/// Matches an instance if it matches its whole address, or that of a module around it. Where it
/// names no key, any will do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glob {
    text: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Char(char),
    /// Any run of characters and whole keys.
    Star,
    Key(InstanceKey),
    /// The unquoted text between brackets, which has a star.
    Keys(String),
}

/// The key of one step of an address.
#[derive(Clone, Copy)]
enum Slot<'a> {
    Known(&'a InstanceKey),
    Any,
}

impl Pattern {
    pub fn glob(&self) -> Option<&Glob> {
        match self {
            Self::Address(_) => None,
            Self::Glob(glob) => Some(glob),
        }
    }

    pub fn contains(&self, instance: &ResourceInstance) -> bool {
        match self {
            Self::Address(target) => target.contains(instance),
            Self::Glob(glob) => glob.contains(instance),
        }
    }

    /// Whether this could select an instance of a block. `is_repeated` says whether the call at a
    /// depth, or after them the block itself, has `count` or `for_each`.
    pub fn may_contain(&self, block: &ConfigResource, is_repeated: impl Fn(usize) -> bool) -> bool {
        match self {
            Self::Address(target) => target.may_contain(block),
            Self::Glob(glob) => {
                let slot = |depth| match is_repeated(depth) {
                    true => Slot::Any,
                    false => Slot::Known(&InstanceKey::None),
                };
                let names = block.module.names();
                let calls = names.iter().enumerate().map(|(depth, name)| (&**name, slot(depth)));
                glob.matches(calls, &block.resource, slot(names.len()))
            }
        }
    }

    /// Whether this can tell one instance of a block from another.
    pub fn has_keys(&self) -> bool {
        match self {
            Self::Address(target) => {
                matches!(target, Target::Instance(_))
                    || target.module().steps().iter().any(|step| !step.key.is_none())
            }
            Self::Glob(glob) => {
                glob.parts.iter().any(|part| matches!(part, Part::Key(_) | Part::Keys(_)))
            }
        }
    }

    /// An address leaves a key out only at its last step. This lets it do so at any, as a glob does.
    #[must_use]
    pub fn for_any_keys(self) -> Self {
        match &self {
            Self::Address(target) => target.to_string().parse().map_or(self, Self::Glob),
            Self::Glob(_) => self,
        }
    }
}

impl Glob {
    pub fn contains(&self, instance: &ResourceInstance) -> bool {
        let calls = instance.module.steps().iter().map(|it| (&*it.name, Slot::Known(&it.key)));
        self.matches(calls, &instance.resource, Slot::Known(&instance.key))
    }

    /// As `aws_instance.web.*` does, which looks like a splat but could never match.
    fn runs_past_resource(&self) -> bool {
        let fixed = self.parts.iter().take_while(|part| **part != Part::Star);
        let fixed =
            fixed.filter_map(|part| if let Part::Char(it) = part { Some(it) } else { None });
        let fixed: String = fixed.collect();
        let steps: Vec<_> = fixed.split('.').collect();
        let mut rest = &steps[..];
        while let ["module", _, inner @ ..] = rest {
            rest = inner;
        }
        rest.len() > 2 + usize::from(matches!(rest, ["data" | "ephemeral", ..]))
    }

    fn matches<'a>(
        &self,
        calls: impl Iterator<Item = (&'a str, Slot<'a>)>,
        resource: &Resource,
        key: Slot,
    ) -> bool {
        let mut scan = Scan::new(&self.parts);
        for (name, key) in calls {
            scan.text(&["module.", name]);
            scan.key(key);
            if scan.is_complete() {
                return true;
            }
            scan.text(&["."]);
        }
        if resource.mode != Mode::Managed {
            scan.text(&[resource.mode.name(), "."]);
        }
        scan.text(&[&resource.type_name, ".", &resource.name]);
        scan.key(key);
        scan.is_complete()
    }
}

/// Follows every way of matching at once, so that no number of stars makes it slow.
struct Scan<'p> {
    parts: &'p [Part],
    /// By position: whether the parts before it can match what has been read.
    reached: Vec<bool>,
}

impl<'p> Scan<'p> {
    fn new(parts: &'p [Part]) -> Self {
        let mut scan = Scan { parts, reached: vec![false; parts.len() + 1] };
        scan.reached[0] = true;
        scan.pass_stars();
        scan
    }

    fn text(&mut self, pieces: &[&str]) {
        for next in pieces.iter().flat_map(|piece| piece.chars()) {
            self.read(false, |part| *part == Part::Char(next));
        }
    }

    fn key(&mut self, slot: Slot) {
        self.read(true, |part| match (part, slot) {
            (Part::Key(_) | Part::Keys(_), Slot::Any) => true,
            (Part::Key(wanted), Slot::Known(key)) => wanted == key,
            (Part::Keys(wanted), Slot::Known(InstanceKey::String(key))) => {
                fits_wildcards(wanted, key)
            }
            (Part::Keys(wanted), Slot::Known(InstanceKey::Int(index))) => {
                fits_wildcards(wanted, &index.to_string())
            }
            _ => false,
        });
    }

    fn read(&mut self, is_optional: bool, accepts: impl Fn(&Part) -> bool) {
        for at in (0..self.reached.len()).rev() {
            let stays =
                self.reached[at] && (is_optional || self.parts.get(at) == Some(&Part::Star));
            let arrives = at > 0 && self.reached[at - 1] && accepts(&self.parts[at - 1]);
            self.reached[at] = stays || arrives;
        }
        self.pass_stars();
    }

    fn pass_stars(&mut self) {
        for (at, part) in self.parts.iter().enumerate() {
            self.reached[at + 1] |= self.reached[at] && *part == Part::Star;
        }
    }

    fn is_complete(&self) -> bool {
        self.reached[self.parts.len()]
    }
}

/// Whether `text` is `pattern` with anything in place of each `*`.
pub fn fits_wildcards(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let mut pieces = middle.split('*');
    between
        .and_then(|text| pieces.try_fold(text, |it, piece| Some(it.split_once(piece)?.1)))
        .is_some()
}

impl From<Target> for Pattern {
    fn from(target: Target) -> Self {
        Self::Address(target)
    }
}

impl FromStr for Pattern {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        let fault = match text.parse() {
            Ok(target) => return Ok(Self::Address(target)),
            Err(fault) if !text.contains('*') => return Err(fault),
            Err(fault) => fault,
        };
        let glob: Glob = text.trim().parse()?;
        let is_wild = |part: &Part| matches!(part, Part::Star | Part::Keys(_));
        if !glob.parts.iter().any(is_wild) {
            return Err(fault);
        }
        if glob.runs_past_resource() {
            return Err(AddrError::new(
                "Nothing can follow a resource's name but its key. To take in all of its \
                 instances, end with the name.",
            ));
        }
        Ok(Self::Glob(glob))
    }
}

impl FromStr for Glob {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some(next) = rest.chars().next() {
            let (part, length) = match next {
                '*' => (Part::Star, 1),
                '[' => bracket(rest)?,
                _ if next.is_ascii() && !next.is_alphanumeric() && !"._-".contains(next) => {
                    return Err(AddrError::new(format!(
                        "A pattern cannot have {next:?} here. Its only wildcard is *."
                    )));
                }
                _ => (Part::Char(next), next.len_utf8()),
            };
            parts.push(part);
            rest = &rest[length..];
        }
        Ok(Self { text: text.to_owned(), parts })
    }
}

/// The key that `text` starts with, and its length.
fn bracket(text: &str) -> Result<(Part, usize), AddrError> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let end = text.find(|next| {
        is_quoted ^= next == '"' && !is_escaped;
        is_escaped = is_quoted && next == '\\' && !is_escaped;
        next == ']' && !is_quoted
    });
    let end = end.ok_or_else(|| AddrError::new("A key's bracket or quote is never closed."))?;
    let inside = &text[1..end];
    let part = match inside.contains('*') && !inside.contains('"') {
        true => Part::Keys(inside.nfc().collect()),
        false => Part::Key(text[..=end].parse()?),
    };
    Ok((part, end + 1))
}

impl Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(target) => target.fmt(f),
            Self::Glob(glob) => f.write_str(&glob.text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_pattern_takes_in() {
        for (pattern, addr, expected) in [
            ("*", r#"module.a["x"].data.t.n[0]"#, true),
            ("t.*", "t.n[3]", true),
            ("t.*", "module.a.t.n", false),
            ("t.*", "data.t.n", false),
            ("*.t.*", "module.a.module.b.t.n", true),
            ("module.db.*", r#"module.db["eu"].module.b.t.n"#, true),
            ("module.db.*", "module.db2.t.n", false),
            ("module.d*b", "module.db.t.n", true),
            ("module.*.t.n", "module.a[0].t.n[1]", true),
            ("module.*.t.n", "module.a.t.name", false),
            ("module.a[*].t.n", "module.a.t.n", false),
            ("module.a[1].*", "module.a[10].t.n", false),
            ("t.n[prod-*]", r#"t.n["prod-eu"]"#, true),
            ("t.n[a*b*c]", r#"t.n["a.c.b.c"]"#, true),
            ("t.n[a*a]", r#"t.n["a"]"#, false),
            ("t.n[e\u{301}*]", r#"t.n["été"]"#, true),
            ("module.a.data.t.*", "module.a[0].data.t.n", true),
            ("t.n[1*]", "t.n[12]", true),
            ("*prod*", r#"t.n["prod"]"#, false),
            (r#"t.n["*"]"#, r#"t.n["a"]"#, false),
            (r#"t.n["*"]"#, r#"t.n["*"]"#, true),
            (r#"t.*["*"]"#, r#"t.n["a"]"#, false),
            (r#"t.*["a\"]"]"#, r#"t.n["a\"]"]"#, true),
            ("module.a.t.n", "module.a[0].t.n", false),
        ] {
            let parsed: Pattern = pattern.parse().unwrap();
            assert_eq!(parsed.contains(&addr.parse().unwrap()), expected, "{pattern} on {addr}");
            assert_eq!(parsed.to_string(), pattern);
        }
    }

    #[test]
    fn a_loosened_address_outlasts_a_new_count() {
        let pattern = r#"module.a.t.n["*"]"#.parse::<Pattern>().unwrap().for_any_keys();
        assert!(pattern.contains(&r#"module.a[0].t.n["*"]"#.parse().unwrap()));
        assert!(!pattern.contains(&r#"module.a[0].t.n["b"]"#.parse().unwrap()));
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for text in ["t.n.*", "t.n[*].id", "module.a[0].t.n.*", "data.t.n.*"] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
        for text in ["", "t", "t.*[", "t.*[\"a]", "t.*[a]", "t.?*", "a.* b.*", "t[\"*\"]"] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
    }
}
