//! Notes on what the references in an expression hold.

use terrane_diag::{Diagnostics, ValueNote};
use terrane_syntax::{Expr, Free, Traversal};
use terrane_value::{Data, Marks, Value, write_quoted};

use super::access::static_step;
use super::{Evaluator, with_article};

const MAX_NOTES: usize = 20;
const MAX_SHOWN_BYTES: usize = 200;

impl Evaluator<'_> {
    pub(super) fn notes(&self, expr: &Expr) -> Vec<ValueNote> {
        let mut notes = Vec::new();
        expr.visit_free(&mut |free| {
            if let Free::Traversal(traversal) = free
                && notes.len() < MAX_NOTES
                && let Some(note) = self.note(traversal).filter(|note| !notes.contains(note))
            {
                notes.push(note);
            }
        });
        notes.sort_by(|a, b| a.traversal.cmp(&b.traversal));
        notes
    }

    /// Whether an expression refers to a secret that has lost its mark.
    pub(super) fn reads_echo(&self, expr: &Expr) -> bool {
        let mut found = false;
        expr.visit_free(&mut |free| {
            if let Free::Traversal(traversal) = free {
                found = found || self.follow(traversal).is_some_and(|it| self.is_echo(&it.0));
            }
        });
        found
    }

    fn is_echo(&self, value: &Value) -> bool {
        let test = self.scope.and_then(|scope| scope.environment().echo_test.as_ref());
        // What has its mark is hidden anyway.
        value.marks().is_empty() && test.is_some_and(|test| test(value))
    }

    /// Goes along as much of the traversal as leads somewhere, and counts those steps.
    fn follow(&self, traversal: &Traversal) -> Option<(Value, usize)> {
        let (mut value, mut remaining) = self.start(traversal, &mut Diagnostics::default()).ok()?;
        while let [step, rest @ ..] = remaining
            && let Ok(next) = static_step(&value, &step.key)
        {
            (value, remaining) = (next, rest);
        }
        Some((value, traversal.steps.len() - remaining.len()))
    }

    fn note(&self, traversal: &Traversal) -> Option<ValueNote> {
        let (value, followed) = self.follow(traversal)?;
        let followed = &traversal.steps[..followed];
        let is_local = self.locals.iter().any(|(name, _)| **name == traversal.root);
        let statement = match value.data() {
            _ if value.marks().contains(Marks::SENSITIVE) => "has a sensitive value".to_owned(),
            _ if value.marks().contains(Marks::EPHEMERAL) => "has an ephemeral value".to_owned(),
            // A few words on a larger value show neither its keys nor its elements.
            _ if value.children().len() < 2 && self.is_echo(&value) => {
                "has a sensitive value".to_owned()
            }
            _ if is_local && self.veiled => "is hidden, as it may be sensitive".to_owned(),
            Data::Unknown(unknown) if unknown.ty().is_dynamic() => return None,
            Data::Unknown(unknown) => format!("is {}, not yet known", with_article(unknown.ty())),
            _ => format!("is {}", brief(&value)),
        };
        let steps = followed.iter().map(|step| step.key.to_string());
        let traversal = std::iter::once(traversal.root.to_string()).chain(steps).collect();
        Some(ValueNote { traversal, statement })
    }
}

/// A few words on an unmarked value, which never go into its elements.
pub(super) fn brief(value: &Value) -> String {
    let count = value.children().len();
    let plural = if count == 1 { "" } else { "s" };
    match value.data() {
        Data::Null(_) => "null".to_owned(),
        Data::Unknown(_) => "(not yet known)".to_owned(),
        Data::Bool(value) => value.to_string(),
        Data::Number(number) => number.to_text('g', Some(10)),
        Data::String(text) => {
            let (mut shown, end) = (String::new(), text.floor_char_boundary(MAX_SHOWN_BYTES));
            write_quoted(&mut shown, &text[..end]);
            shown + if end < text.len() { "..." } else { "" }
        }
        Data::Object(fields) => match fields.keys() {
            [] => "object with no attributes".to_owned(),
            [only] => format!("object with 1 attribute {only:?}"),
            _ => format!("object with {count} attributes"),
        },
        _ if count == 0 => format!("empty {}", value.ty_ref().friendly_name()),
        _ => format!("{} with {count} element{plural}", value.ty_ref().friendly_name()),
    }
}
