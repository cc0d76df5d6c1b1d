//! Object constructors, and the keys that they share with `for`.

use rustc_hash::FxHashSet;
use terrane_syntax::{Expr, ObjectItem, Traversal};
use terrane_value::{Marks, Type, Value, convert};

use super::{Evaluator, kind_of};

impl<'a> Evaluator<'a> {
    pub(super) fn object(&mut self, items: &'a [ObjectItem], is_json: bool) -> Value {
        let mut attributes = Vec::with_capacity(items.len());
        let (mut marks, mut names) = (Marks::empty(), FxHashSet::default());
        for item in items {
            let key = self.sound_value(&item.key).and_then(|key| self.key(&item.key, key));
            let value = self.value(&item.value);
            let Some((key, name)) = key.as_ref().and_then(|key| Some((key, key.as_str()?))) else {
                continue;
            };
            if is_json && !names.insert(name.clone()) {
                self.duplicate_key(&item.key, key.clone(), "Remove one of the two.");
            }
            marks |= key.marks();
            attributes.push((name.clone(), value));
        }
        if attributes.len() < items.len() {
            return Value::dynamic();
        }
        Value::object(attributes).with_marks(marks)
    }

    pub(super) fn bare_key(&mut self, name: &Traversal) -> Value {
        if name.steps.is_empty() {
            return Value::string(name.root.clone());
        }
        self.fail(name.span, "Ambiguous attribute key", |_| {
            "If this key is a reference, put it in parentheses. If it is a name with dots in it, \
             put it in quotes."
                .into()
        })
    }

    /// The value of a key as a string, perhaps unknown, or nothing after a fault.
    pub(super) fn key(&mut self, expr: &'a Expr, value: Value) -> Option<Value> {
        if value.as_str().is_some() || !value.is_known() && value.is_untyped() {
            return Some(value);
        }
        let converted = convert(&value, &Type::String).ok().filter(|key| !key.is_null());
        if converted.is_none() {
            self.blame(expr, "Invalid object key", move |_| {
                format!("A key must be a string, but this is {}.", kind_of(&value))
            });
        }
        converted
    }

    pub(super) fn duplicate_key(&mut self, expr: &'a Expr, key: Value, advice: &'static str) {
        self.blame(expr, "Duplicate object key", move |disclosure| {
            format!("The key {} occurs more than once. {advice}", disclosure.show(&key))
        });
    }
}
