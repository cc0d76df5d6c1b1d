//! A command line that has been read, and the questions that commands ask of it.

use std::path::PathBuf;
use std::time::Duration;

use terrane_diag::Diagnostic;

use super::flags::{Flag, Takes};
use super::help;
use super::table::Command;

#[derive(Debug)]
pub(super) enum Setting {
    Switch(bool),
    Text(String),
    Count(usize),
    Duration(Duration),
}

/// A command with checked flags and the right number of operands.
#[derive(Debug)]
pub struct Args {
    pub command: Command,
    /// As it was typed, which may be an alias.
    pub name: String,
    pub chdir: Option<PathBuf>,
    pub operands: Vec<String>,
    pub(super) settings: Vec<(Flag, Setting)>,
}

impl Args {
    pub fn has(&self, flag: Flag) -> bool {
        self.last(flag).is_some()
    }

    pub fn is_on(&self, flag: Flag) -> bool {
        match self.last(flag) {
            Some(Setting::Switch(on)) => *on,
            _ => flag.spec().takes == Takes::Switch(true),
        }
    }

    /// The flag's last value. An empty one takes back an earlier value.
    pub fn text(&self, flag: Flag) -> Option<&str> {
        self.texts(flag).last().filter(|text| !text.is_empty())
    }

    pub fn path(&self, flag: Flag) -> Option<PathBuf> {
        self.text(flag).map(PathBuf::from)
    }

    pub fn texts(&self, flag: Flag) -> impl Iterator<Item = &str> {
        self.all_texts().filter(move |(given, _)| *given == flag).map(|(_, text)| text)
    }

    /// Every flag that takes text, in the order given.
    pub fn all_texts(&self) -> impl Iterator<Item = (Flag, &str)> {
        self.settings.iter().filter_map(|(flag, setting)| match setting {
            Setting::Text(text) => Some((*flag, text.as_str())),
            _ => None,
        })
    }

    pub fn count(&self, flag: Flag) -> Option<usize> {
        match self.last(flag)? {
            Setting::Count(count) => Some(*count),
            _ => None,
        }
    }

    pub fn duration(&self, flag: Flag) -> Option<Duration> {
        match self.last(flag)? {
            Setting::Duration(duration) => Some(*duration),
            _ => None,
        }
    }

    /// Whether the flag is given with something other than its default.
    pub fn changes(&self, flag: Flag) -> bool {
        match flag.spec().takes {
            Takes::Switch(default) => self.is_on(flag) != default,
            _ => self.has(flag),
        }
    }

    /// Fails if a flag of one group is used together with a flag of the other.
    pub fn exclusive(&self, one: &[Flag], other: &[Flag]) -> Result<(), Diagnostic> {
        let used = |flags: &[Flag]| flags.iter().copied().find(|&flag| self.changes(flag));
        let Some((one, other)) = used(one).zip(used(other)) else { return Ok(()) };
        let (one, other) = (help::spelling(one), help::spelling(other));
        let detail = format!("{one} cannot be used together with {other}. Remove one of them.");
        Err(Diagnostic::error("Incompatible options", detail))
    }

    /// For what has no form for people.
    pub fn require_json(&self) -> Result<(), Diagnostic> {
        let detail =
            format!("This is written only for programs: add -json after \"{}\".", self.name);
        self.is_on(Flag::Json).then_some(()).ok_or(Diagnostic::error("-json is required", detail))
    }

    /// For the log. Values may be secret.
    pub fn flag_names(&self) -> String {
        self.settings.iter().map(|(flag, _)| format!(" -{}", flag.spec().name)).collect()
    }

    fn last(&self, flag: Flag) -> Option<&Setting> {
        self.settings.iter().rfind(|(given, _)| *given == flag).map(|(_, setting)| setting)
    }
}
