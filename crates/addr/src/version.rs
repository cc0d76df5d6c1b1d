//! Versions, and the constraints that choose among them.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::str::FromStr;

use crate::{AddrError, Str};

/// A semantic version. Missing numbers read as zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    numbers: [u64; 3],
    prerelease: Str,
    build: Str,
}

impl Version {
    pub fn is_prerelease(&self) -> bool {
        !self.prerelease.is_empty()
    }

    /// Also says how many numbers were written, which decides what `~>` means.
    fn parse(text: &str) -> Option<(Self, usize)> {
        let (rest, build) = split_label(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (digits, prerelease) = split_label(rest, '-')?;
        let mut numbers = [0; 3];
        let mut written = 0;
        for part in digits.split('.') {
            *numbers.get_mut(written)? = part.parse().ok()?;
            written += 1;
        }
        Some((Self { numbers, prerelease, build }, written))
    }

    /// The order that semantic versioning defines, in which the build plays no part.
    fn precedence(&self, other: &Self) -> Ordering {
        fn identifiers(label: &str) -> impl Iterator<Item = Result<u64, &str>> {
            label.split('.').map(|part| part.parse().map_err(|_| part))
        }
        self.numbers
            .cmp(&other.numbers)
            .then(other.is_prerelease().cmp(&self.is_prerelease()))
            .then_with(|| identifiers(&self.prerelease).cmp(identifiers(&other.prerelease)))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, with_patch: bool) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}")?;
        if with_patch {
            write!(f, ".{patch}")?;
        }
        [('-', &self.prerelease), ('+', &self.build)]
            .iter()
            .filter(|(_, label)| !label.is_empty())
            .try_for_each(|(sign, label)| write!(f, "{sign}{label}"))
    }
}

fn split_label(text: &str, sign: char) -> Option<(&str, Str)> {
    let Some((rest, label)) = text.split_once(sign) else { return Some((text, Str::new())) };
    let is_identifier = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    label.split('.').all(is_identifier).then(|| (rest, label.into()))
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.precedence(other)
            .then_with(|| (&self.prerelease, &self.build).cmp(&(&other.prerelease, &other.build)))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, true)
    }
}

impl FromStr for Version {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        Self::parse(text)
            .map(|(version, _)| version)
            .ok_or_else(|| AddrError::new(format!("{text:?} is not a version such as 1.2.3.")))
    }
}

/// Declared in the order that a lock file lists the terms about one version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Operator {
    Above,
    AtLeast,
    Exactly,
    /// `~> 1.2.3`
    SameMinor,
    /// `~> 1.2`
    SameMajor,
    /// `~> 1`, which keeps the major version of a provider but not of the tool.
    BareMajor,
    AtMost,
    Below,
    Not,
}

/// Longer signs come before the signs that they start with.
const SIGNS: [(&str, Operator); 7] = [
    (">=", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("!=", Operator::Not),
    ("~>", Operator::SameMinor),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("=", Operator::Exactly),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Term {
    bound: Version,
    operator: Operator,
}

impl Term {
    fn parse(text: &str) -> Option<Self> {
        let signed =
            |(sign, operator): &(&str, Operator)| Some((text.strip_prefix(sign)?, *operator));
        let (rest, operator) = SIGNS.iter().find_map(signed).unwrap_or((text, Operator::Exactly));
        let (bound, written) = Version::parse(rest.trim_start())?;
        let operator = match (operator, written) {
            (Operator::SameMinor, 1) => Operator::BareMajor,
            (Operator::SameMinor, 2) => Operator::SameMajor,
            _ => operator,
        };
        Some(Self { bound, operator })
    }

    fn allows(&self, version: &Version) -> bool {
        let order = version.precedence(&self.bound);
        let keeps =
            |count| order.is_ge() && version.numbers[..count] == self.bound.numbers[..count];
        match self.operator {
            Operator::Above => order.is_gt(),
            Operator::AtLeast => order.is_ge(),
            Operator::Exactly => *version == self.bound,
            Operator::SameMinor => keeps(2),
            Operator::SameMajor | Operator::BareMajor => keeps(1),
            Operator::AtMost => order.is_le(),
            Operator::Below => order.is_lt(),
            Operator::Not => *version != self.bound,
        }
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = matches!(self.operator, Operator::SameMajor | Operator::BareMajor);
        let operator = if short { Operator::SameMinor } else { self.operator };
        let sign =
            SIGNS.iter().find(|(_, known)| *known == operator && operator != Operator::Exactly);
        if let Some((sign, _)) = sign {
            write!(f, "{sign} ")?;
        }
        self.bound.write(f, !short)
    }
}

/// Terms that must all hold, such as `>= 1.2, < 2`. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constraints(BTreeSet<Term>);

impl Constraints {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a package may be chosen. A prerelease must be asked for exactly.
    pub fn allows(&self, version: &Version) -> bool {
        self.0.iter().all(|term| term.allows(version)) && self.admits_kind(version)
    }

    /// Like [`Self::allows`], but for a module `~> 1` only means `>= 1`.
    pub fn allows_module(&self, version: &Version) -> bool {
        self.allows_tool(version) && self.admits_kind(version)
    }

    fn admits_kind(&self, version: &Version) -> bool {
        !version.is_prerelease() || self.0.iter().any(|term| term.operator == Operator::Exactly)
    }

    /// Whether a released tool meets `required_version`, where `~> 1` only means `>= 1`.
    pub fn allows_tool(&self, version: &Version) -> bool {
        self.0.iter().all(|term| match term.operator {
            Operator::BareMajor => version.precedence(&term.bound).is_ge(),
            _ => term.allows(version),
        })
    }

    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        Self(&self.0 | &other.0)
    }
}

impl Display for Constraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut terms: Vec<_> = self.0.iter().map(Term::to_string).collect();
        terms.dedup();
        f.write_str(&terms.join(", "))
    }
}

impl FromStr for Constraints {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        let term = |text: &str| {
            Term::parse(text).ok_or_else(|| {
                AddrError::new(format!(
                    "{text:?} is not a version constraint. Write one of =, !=, >, >=, <, <= or ~> \
                     and a version, with commas between several, as in \">= 1.2, < 2.0\"."
                ))
            })
        };
        text.split(',').map(str::trim).map(term).collect::<Result<_, _>>().map(Self)
    }
}
