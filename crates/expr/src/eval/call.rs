//! Function calls, and the three functions that take expressions: `try`, `can` and `convert`.

use std::fmt::Write;

use terrane_diag::{Diagnostics, Span, did_you_mean};
use terrane_syntax::{Call, Expr};
use terrane_value::{Type, Value, convert};

use super::fault::Fault;
use super::{Evaluator, kind_of};
use crate::function::Failure;
use crate::{CallError, Function, Scope, TypeConstraint, functions};

/// Whether two calls with the same arguments can differ. A template may call anything.
pub fn is_impure(function_name: &str) -> bool {
    let name = unqualified(function_name);
    name.starts_with("template") || matches!(name, "timestamp" | "uuid" | "bcrypt")
}

/// The name of every built-in function.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    functions::names().chain(["can", "convert", "try"])
}

pub(super) fn unqualified(name: &str) -> &str {
    name.strip_prefix("core::").unwrap_or(name)
}

fn describe_unknown_function(name: &str) -> String {
    let advice = match unqualified(name) {
        "list" => " Today list(a, b) is written [a, b], or tolist([a, b]).".to_owned(),
        "map" => " Today map(\"k\", v) is written { k = v }, or tomap({ k = v }).".to_owned(),
        name if name.contains("::") => {
            " A provider's function is written provider::NAME::FUNCTION.".to_owned()
        }
        name => did_you_mean(name, function_names()),
    };
    format!("There is no function named {name:?}.{advice}")
}

fn sentence_end(message: &str) -> &'static str {
    if message.ends_with(['.', '?']) { "" } else { "." }
}

fn last_byte(span: Span) -> Span {
    Span { start: span.end - 1, ..span }
}

impl<'a> Evaluator<'a> {
    pub(super) fn call(&mut self, call: &'a Call, span: Span) -> Value {
        let Some(scope) = self.scope else {
            return self.fail(span, "Function calls not allowed", |_| {
                "This value must be written out in full, without calling functions.".into()
            });
        };
        if let Some(name) = call.name.strip_prefix("provider::") {
            return match scope.provider_function(name, call.name_span, &mut self.settled) {
                Ok(function) => self.call_function(&function, scope, call, span),
                Err(_) => Value::dynamic(),
            };
        }
        match (unqualified(&call.name), &call.arguments[..], call.expands_last) {
            ("try", arguments @ [_, ..], false) => self.first_success(arguments, call.name_span),
            ("can", [argument], false) => self.can(argument),
            ("convert", [value, ty], false) => self.convert_to(value, ty),
            ("try", [.., last], true) => self.first_success_expanded(call, last),
            ("try", ..) => self.misuse(span, "try takes at least one expression."),
            ("can", ..) => self.misuse(span, "can takes exactly one expression."),
            ("convert", ..) => self.misuse(span, "convert takes a value and a type."),
            (name, ..) => match functions::builtin(name) {
                Some(function) => self.call_function(function, scope, call, span),
                None => self.fail(call.name_span, "Call to unknown function", |_| {
                    describe_unknown_function(&call.name)
                }),
            },
        }
    }

    fn misuse(&mut self, span: Span, detail: &'static str) -> Value {
        self.fail(span, "Wrong number of function arguments", move |_| detail.into())
    }

    fn call_function(
        &mut self,
        function: &Function,
        scope: &dyn Scope,
        call: &'a Call,
        span: Span,
    ) -> Value {
        let Some(arguments) = self.arguments(call) else { return Value::dynamic() };
        self.work += arguments.iter().map(|argument| 1 + argument.children().len()).sum::<usize>();
        let (given, wanted) = (arguments.len(), function.parameters().len());
        let Failure { error: CallError { argument, message }, is_firm } =
            match self.reuse_or_call(arguments, |arguments| function.call_in(scope, arguments)) {
                Ok(value) => return value,
                Err(error) => error,
            };
        let span_of = |index: usize| {
            call.arguments.get(index).or(call.arguments.last()).map_or(span, Expr::span)
        };
        let (summary, span, parameter) = match argument {
            _ if given < wanted => ("Not enough function arguments", last_byte(span), None),
            _ if given > wanted && function.variadic().is_none() => {
                ("Too many function arguments", span_of(wanted), None)
            }
            Some(index) => {
                let parameter = function.parameters().get(index).or(function.variadic());
                ("Invalid function argument", span_of(index), parameter.map(|p| p.name.clone()))
            }
            None => ("Error in function call", call.name_span, None),
        };
        let failed = self.fail(span, summary, move |disclosure| {
            let message = match disclosure.allows_unmarked() {
                true => &message,
                false => "the reason is hidden, as it may show a sensitive value",
            };
            let (name, end) = (&call.name, sentence_end(message));
            match parameter {
                Some(parameter) => {
                    format!("{name} cannot use this as {parameter:?}: {message}{end}")
                }
                None => format!("The call to {name} failed: {message}{end}"),
            }
        });
        if is_firm {
            self.make_firm();
        }
        failed
    }

    /// The arguments, or nothing if one is faulty or their number is not known yet.
    fn arguments(&mut self, call: &'a Call) -> Option<Vec<Value>> {
        let faults = self.faults.len();
        // While the list to expand is unknown, the peers do not look at the other arguments.
        let (leading, expanded) = match call.arguments.split_last() {
            Some((last, leading)) if call.expands_last => {
                (leading, self.sound_value(last).and_then(|list| self.expand(last, list))?)
            }
            _ => (&call.arguments[..], Vec::new()),
        };
        let values = leading.iter().map(|argument| self.value(argument)).chain(expanded).collect();
        (self.faults.len() == faults).then_some(values)
    }

    fn expand(&mut self, expr: &'a Expr, value: Value) -> Option<Vec<Value>> {
        if let Some(elements) = value.as_seq() {
            return Some(
                elements.iter().map(|element| element.with_marks(value.marks())).collect(),
            );
        }
        let may_be_sequence =
            matches!(value.ty_ref(), Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_));
        if value.is_null() || !may_be_sequence {
            self.blame(expr, "Invalid expanding argument value", move |_| {
                format!("... expands a list, set or tuple, but this is {}.", kind_of(&value))
            });
        }
        None
    }

    fn first_success(&mut self, arguments: &'a [Expr], span: Span) -> Value {
        let before = self.faults.len();
        for argument in arguments {
            let caught = self.faults.len();
            let value = self.value(argument);
            if !self.may_catch(caught) {
                self.faults.drain(before..caught);
                return settled_or_unknown(value);
            }
        }
        let faults = self.faults.split_off(before);
        self.fail(span, "Error in function call", move |_| {
            let mut detail = "Every argument of try failed:".to_owned();
            for error in faults.into_iter().take(10).map(Fault::into_diagnostic) {
                _ = write!(detail, "\n- {}: {}", error.summary, error.detail);
            }
            detail
        })
    }

    /// `try(a, list...)`: the list itself must be sound, and then its first element cannot fail.
    fn first_success_expanded(&mut self, call: &'a Call, last: &'a Expr) -> Value {
        let elements = self.sound_value(last).and_then(|list| self.expand(last, list));
        let Some(elements) = elements else { return Value::dynamic() };
        let leading = &call.arguments[..call.arguments.len() - 1];
        let before = self.faults.len();
        let value = self.first_success(leading, call.name_span);
        match elements.into_iter().next() {
            Some(fallback) if self.may_catch(before) => {
                self.faults.truncate(before);
                settled_or_unknown(fallback)
            }
            _ => value,
        }
    }

    fn can(&mut self, argument: &'a Expr) -> Value {
        let before = self.faults.len();
        let value = self.value(argument);
        if self.may_catch(before) {
            self.faults.truncate(before);
            return Value::bool(false);
        }
        if value.is_wholly_known() { Value::bool(true) } else { Value::unknown(Type::Bool) }
    }

    fn convert_to(&mut self, argument: &'a Expr, ty: &'a Expr) -> Value {
        let mut errors = Diagnostics::default();
        let constraint = TypeConstraint::parse(ty, &mut errors);
        let value = self.sound_value(argument);
        if let Some(error) = errors.into_iter().next() {
            let span = error.span.unwrap_or(ty.span());
            return self.fail(span, "Invalid type specification", |_| error.detail);
        }
        let Some(value) = value else { return Value::dynamic() };
        if !value.is_known() {
            return Value::unknown(constraint.ty).with_marks(value.marks());
        }
        // Unlike a variable, this converts before it fills in defaults.
        let converted = convert(&value, &constraint.ty).and_then(|value| constraint.apply(&value));
        let hoisted = converted.map(|result| result.unmarked_deep().with_marks(value.deep_marks()));
        hoisted.unwrap_or_else(|error| {
            self.blame(argument, "Invalid function argument", move |disclosure| {
                match disclosure.allows_unmarked() {
                    true => format!("This value does not convert to the type: {error}."),
                    false => "This value does not convert to the type.".to_owned(),
                }
            })
        })
    }
}

/// With an unknown in it, an expression may yet fail, and `try` would then give another value.
fn settled_or_unknown(value: Value) -> Value {
    if value.is_wholly_known() { value } else { Value::dynamic() }
}
