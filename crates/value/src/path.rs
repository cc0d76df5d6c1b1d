//! Paths into values, and errors that have one.

use std::fmt;

use crate::{Data, Str, Value, set};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Attribute(Str),
    Key(Str),
    Index(usize),
    /// An element of a set, which has no other name than its value.
    Element(Value),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(pub Vec<Step>);

impl Path {
    pub fn starts_with(&self, prefix: &Path) -> bool {
        self.0.starts_with(&prefix.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// This path, and one more step.
    pub fn join(&self, step: Step) -> Path {
        Path(self.0.iter().cloned().chain([step]).collect())
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::Attribute(name) => write!(f, ".{}", name.escape_debug()),
            Step::Key(key) => write!(f, "[{key:?}]"),
            Step::Index(index) => write!(f, "[{index}]"),
            // The marks are on the set, so nothing here says whether the element is safe to show.
            Step::Element(_) => f.write_str("[...]"),
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|step| step.fmt(f))
    }
}

/// What is wrong with a value, and where in it. Never holds marked content, not even a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathError {
    pub path: Path,
    pub message: String,
}

impl PathError {
    /// An error about a value as a whole.
    pub fn new(message: impl Into<String>) -> PathError {
        PathError { path: Path::default(), message: message.into() }
    }

    /// The same error, seen from one step further out.
    pub fn under(mut self, step: Step) -> PathError {
        self.path.0.insert(0, step);
        self
    }

    /// The error of a child, seen from its parent. The keys in a marked value are part of its secret.
    pub(crate) fn within(self, parent: &Value, index: usize) -> PathError {
        if parent.marks().is_empty() {
            self.under(parent.step(index))
        } else {
            PathError::new(self.message)
        }
    }
}

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() {
            f.write_str(&self.message)
        } else {
            write!(f, "{}: {}", self.path, self.message)
        }
    }
}

impl std::error::Error for PathError {}

impl Value {
    /// The value at a path, without the marks of those around it.
    pub fn at(&self, path: &Path) -> Option<&Value> {
        path.0.iter().try_fold(self, Value::child)
    }

    /// A copy in which `change` has replaced what the steps lead to, if they lead anywhere.
    /// Here an attribute does not stand for a key.
    pub fn map_at(&self, steps: &[Step], change: &impl Fn(&Value) -> Value) -> Value {
        let Some((first, rest)) = steps.split_first() else { return change(self) };
        self.map_children(|step, child| match step == *first {
            true => child.map_at(rest, change),
            false => child.clone(),
        })
    }

    /// The child that a step leads to. Attributes and keys stand for each other, as they do in the language.
    pub fn child(&self, step: &Step) -> Option<&Value> {
        self.children().get(self.position(step)?)
    }

    pub(crate) fn position(&self, step: &Step) -> Option<usize> {
        match (self.data(), step) {
            (Data::Map(fields) | Data::Object(fields), Step::Attribute(name) | Step::Key(name)) => {
                fields.position(name)
            }
            (Data::List(seq) | Data::Tuple(seq), Step::Index(index)) => {
                (*index < seq.len()).then_some(*index)
            }
            (Data::Set(elements), Step::Element(element)) => {
                set::position(elements, &element.unmarked_deep())
            }
            _ => None,
        }
    }
}
