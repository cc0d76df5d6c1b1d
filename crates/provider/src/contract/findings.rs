//! Collects breaches of the contract while a check walks a value, keeping secrets out of them.

use terrane_value::{Path, PathError, Step, Str, Value, json};

use crate::Member;

/// Longer values are cut short in messages.
const QUOTE_LIMIT: usize = 200;

#[derive(Default)]
pub(super) struct Findings {
    at: Vec<Step>,
    /// How many steps of `at` lead to a secret, whose keys and values must not be shown.
    secret_depth: Option<usize>,
    /// Only the verdict is wanted, so no message is built.
    silent: bool,
    failed: bool,
    errors: Vec<PathError>,
}

impl Findings {
    /// Runs a check of the given objects and returns what it found.
    pub fn collect(objects: &[&Value], check: impl FnOnce(&mut Self)) -> Vec<PathError> {
        let mut findings =
            Self { secret_depth: any_marked(objects).then_some(0), ..Self::default() };
        check(&mut findings);
        findings.errors
    }

    pub fn passes(check: impl FnOnce(&mut Self)) -> bool {
        let mut findings = Self { silent: true, ..Self::default() };
        check(&mut findings);
        !findings.failed
    }

    /// Checks one member of an object, given its value on each side.
    pub fn in_member(
        &mut self,
        name: &Str,
        member: Member,
        sides: &[&Value],
        check: impl FnOnce(&mut Self),
    ) {
        let secret = match member {
            Member::Attribute(attribute) => {
                attribute.sensitive
                    || attribute.write_only
                    || member
                        .inside()
                        .is_some_and(|(_, block)| block.has_sensitive() || block.has_write_only())
                    || sides.iter().any(|value| !value.deep_marks().is_empty())
            }
            Member::Block(_) => any_marked(sides),
        };
        self.under(Step::Attribute(name.clone()), secret, check);
    }

    /// Checks one element of a collection, given its value on each side.
    pub fn in_element(&mut self, step: Step, sides: &[&Value], check: impl FnOnce(&mut Self)) {
        self.under(step, any_marked(sides), check);
    }

    fn under(&mut self, step: Step, secret: bool, check: impl FnOnce(&mut Self)) {
        if self.silent && self.failed {
            return;
        }
        let outer = self.secret_depth;
        self.at.push(step);
        self.secret_depth = outer.or(secret.then_some(self.at.len()));
        check(self);
        self.at.pop();
        self.secret_depth = outer;
    }

    pub fn report(&mut self, message: impl FnOnce() -> String) {
        self.failed = true;
        if self.silent {
            return;
        }
        let path = Path(self.at[..self.secret_depth.unwrap_or(self.at.len())].to_vec());
        if self.secret_depth.is_none() {
            self.errors.push(PathError { path, message: message() });
        } else if self.errors.last().is_none_or(|last| last.path != path) {
            self.errors.push(PathError {
                path,
                message: "the values disagree (they are sensitive, so not shown)".into(),
            });
        }
    }
}

fn any_marked(values: &[&Value]) -> bool {
    values.iter().any(|value| !value.marks().is_empty())
}

/// A value as a message shows it.
pub(super) fn quote(value: &Value) -> String {
    if !value.is_known() {
        return "unknown".into();
    }
    let Ok(mut text) = json::encode_plain(value) else {
        return format!("a partly unknown {}", value.ty().friendly_name());
    };
    if let Some((end, _)) = text.char_indices().nth(QUOTE_LIMIT) {
        text.replace_range(end.., "...");
    }
    text
}
