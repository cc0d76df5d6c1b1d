//! Reads a block's arguments and collects their faults. What is not yet known is never at fault.

use std::fmt::{self, Display};

use terrane_diag::did_you_mean;
use terrane_provider::Problem;
use terrane_value::{Marks, Path, Step, Value};

/// A string from the configuration, which is displayed only if it is no secret.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub raw: &'a str,
    pub marks: Marks,
}

impl<'a> Text<'a> {
    pub fn plain(raw: &'a str) -> Self {
        Self { raw, marks: Marks::empty() }
    }

    pub fn of(value: &'a Value) -> Option<Self> {
        let raw = value.as_str().filter(|text| !text.is_empty())?;
        Some(Self { raw, marks: value.marks() })
    }
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.marks.is_empty() { self.raw } else { "(sensitive value)" })
    }
}

pub struct Arguments<'a> {
    block: &'a Value,
    summary: &'static str,
    problems: Vec<Problem>,
}

impl<'a> Arguments<'a> {
    pub fn new(block: &'a Value, summary: &'static str) -> Self {
        Self { block, summary, problems: Vec::new() }
    }

    pub fn known(&self, name: &str) -> Option<&'a Value> {
        self.block.get(name).filter(|value| value.is_known() && !value.is_null())
    }

    /// An empty string counts as unset.
    pub fn text(&self, name: &str) -> Option<Text<'a>> {
        self.known(name).and_then(Text::of)
    }

    /// Whether the argument is known to be null or empty.
    pub fn lacks(&self, name: &str) -> bool {
        self.block.get(name).is_some_and(is_blank)
    }

    pub fn required(&mut self, name: &str) -> Text<'a> {
        if self.lacks(name) {
            self.fault(name, "must not be null or empty.");
        }
        self.text(name).unwrap_or(Text::plain(""))
    }

    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Option<T> {
        let given = self.text(name)?;
        let chosen = choices.iter().find(|(word, _)| *word == given.raw);
        if chosen.is_none() {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            let hint = did_you_mean(&given.to_string(), &words);
            self.fault(name, format!("must be \"{}\".{hint}", words.join("\" or \"")));
        }
        chosen.map(|(_, meaning)| *meaning)
    }

    pub fn require_one_of(&mut self, names: &[&str]) {
        let list = format!("`{}`", names.join("`, `"));
        if let Some(second) = names.iter().filter(|name| self.known(name).is_some()).nth(1) {
            self.fault(second, format!("is one too many. Set only one of {list}."));
        } else if names.iter().all(|name| self.block.get(name).is_some_and(Value::is_null)) {
            self.problems.push(Problem::error(self.summary, format!("Set one of {list}.")));
        }
    }

    /// `complaint` continues a sentence that starts with the argument's name.
    pub fn fault(&mut self, name: &str, complaint: impl Display) {
        self.problems.push(at(name, Problem::error(self.summary, format!("`{name}` {complaint}"))));
    }

    pub fn finish<T>(self, read: T) -> Result<T, Vec<Problem>> {
        if self.problems.is_empty() { Ok(read) } else { Err(self.problems) }
    }
}

/// A warning about a setting that the peers pass over in silence, so that it cannot be an error.
pub fn without_effect(name: &str, reason: &str) -> Problem {
    at(name, Problem::warning("Setting has no effect", format!("`{name}` {reason}")))
}

fn at(name: &str, problem: Problem) -> Problem {
    problem.at(Path(vec![Step::Attribute(name.into())]))
}

pub fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.is_empty())
}
