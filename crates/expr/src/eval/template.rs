//! Templates.

use terrane_diag::Span;
use terrane_syntax::{Expr, For, JsonString};
use terrane_value::{Marks, Refinement, Type, Value, convert, safe_prefix};

use super::{Evaluator, kind_of};

/// The longest string that a template may produce.
pub const MAX_TEMPLATE_BYTES: usize = 256 << 20;

/// How much of an unknown string's start is remembered, as in the peers.
const MAX_PREFIX_BYTES: usize = 128;

impl<'a> Evaluator<'a> {
    pub(super) fn json_string(&mut self, string: &'a JsonString) -> Value {
        if string.is_plain() {
            return Value::string(string.text().clone());
        }
        string.template().map(|template| self.value(template)).unwrap_or_else(|errors| {
            for (error, span) in errors.iter().filter_map(|error| Some((error, error.span?))) {
                self.fail(span, &error.summary, |_| error.detail.clone());
            }
            Value::dynamic()
        })
    }

    pub(super) fn template(&mut self, parts: &'a [Expr]) -> Value {
        let (mut text, mut marks, mut is_known) = (String::with_capacity(64), Marks::empty(), true);
        let faults = self.faults.len();
        for part in parts {
            let value = self.value(part);
            if !value.is_null() {
                marks |= value.marks();
            }
            is_known &= value.is_known();
            if let Some(value) = self.as_text(part, value)
                && is_known
                && self.faults.len() == faults
            {
                is_known = self.append(&mut text, &value, part.span());
            }
        }
        let result = if is_known {
            Value::string(text)
        } else {
            let prefix = safe_prefix(&text[..text.floor_char_boundary(MAX_PREFIX_BYTES)]);
            Value::refined(Type::String, Refinement { prefix, ..Refinement::not_null() })
        };
        result.with_marks(marks)
    }

    /// A known part as a string.
    fn as_text(&mut self, part: &'a Expr, value: Value) -> Option<Value> {
        if value.as_str().is_some() || !value.is_known() {
            return Some(value);
        }
        let converted = convert(&value, &Type::String).ok().filter(|text| !text.is_null());
        if converted.is_none() {
            self.blame(part, "Invalid template interpolation value", move |_| {
                let advice = match value.is_null() {
                    true => "Give it a fallback, as in coalesce(value, \"none\").",
                    false => "Turn it into text with join() or jsonencode().",
                };
                format!(
                    "A template takes strings, numbers and bools, but this is {}. {advice}",
                    kind_of(&value)
                )
            });
        }
        converted
    }

    /// Adds a string to `text`, unless it is unknown or there is no room for it.
    fn append(&mut self, text: &mut String, value: &Value, span: Span) -> bool {
        let Some(more) = value.as_str() else { return false };
        let fits = text.len() + more.len() <= MAX_TEMPLATE_BYTES;
        if fits {
            text.push_str(more);
        } else {
            let detail =
                format!("A template may produce at most {} MiB.", MAX_TEMPLATE_BYTES >> 20);
            self.settled.error(span, "String too long", detail);
        }
        fits
    }

    pub(super) fn template_for(&mut self, each: &'a For) -> Value {
        let pieces = self.for_expression(each);
        let Some(strings) = pieces.as_seq() else { return Value::unknown(Type::String) };
        let mut text = String::new();
        if strings.iter().all(|piece| self.append(&mut text, piece, each.value.span())) {
            Value::string(text).with_marks(pieces.deep_marks())
        } else {
            Value::unknown(Type::String).with_marks(pieces.marks())
        }
    }
}
