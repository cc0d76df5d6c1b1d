//! A backend's arguments, once the environment and the defaults have filled them in.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_hosts::Hosts;
use terrane_syntax::Dialect;
use terrane_value::{Number, Type, Value};

use crate::settings::argument::{Shape, accepted};
use crate::{Argument, Fault};

type Environment = dyn Fn(&str) -> Option<String> + Send + Sync;

/// What a backend may know besides its arguments.
#[derive(Clone)]
pub struct Surroundings {
    pub dialect: Dialect,
    pub intent: Intent,
    /// Loads the CLI configuration, which only a few backends need.
    pub hosts: Arc<dyn Fn() -> Result<Hosts, Fault> + Send + Sync>,
    environment: Arc<Environment>,
}

/// What a command wants of a state, where a server cares.
#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    /// To write it here, in a format that the workspace's own version must be able to read.
    EditState,
    ReadOutputs,
    Other,
}

impl Surroundings {
    pub fn new(
        dialect: Dialect,
        environment: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        let hosts = Arc::new(|| Ok(Hosts::default()));
        Self { dialect, intent: Intent::Other, hosts, environment: Arc::new(environment) }
    }

    /// An environment variable, unless it is empty.
    pub fn variable(&self, name: &str) -> Option<String> {
        (self.environment)(name).filter(|text| !text.is_empty())
    }
}

/// Asking for a name that was not declared is a bug, and panics.
#[derive(Clone)]
pub struct Arguments {
    pub surroundings: Surroundings,
    written: Value,
    values: BTreeMap<&'static str, Value>,
    nested: BTreeMap<&'static str, Option<Arguments>>,
}

impl Arguments {
    /// `written` is an object of the table's [`schema`](crate::settings::argument::schema). No fault quotes a
    /// value.
    pub fn resolve(
        table: &[Argument],
        written: &Value,
        surroundings: &Surroundings,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let (mut values, mut nested) = (BTreeMap::new(), BTreeMap::new());
        for argument in accepted(table, surroundings.dialect) {
            let name = argument.name;
            let given = written.get(name).filter(|value| is_set(value));
            if let Some(advice) = argument.deprecation.filter(|_| given.is_some()) {
                let detail = format!("The backend's argument {name:?} is deprecated. {advice}");
                diags.push(Diagnostic::warning("Deprecated Parameter", detail));
            }
            let value = settle(argument, given, surroundings).unwrap_or_else(|detail| {
                diags.push(Diagnostic::error("Invalid backend argument", detail));
                Value::null(Type::Dynamic)
            });
            if let Some(inside) = argument.inside() {
                let object = value.as_seq().map_or(Some(&value), <[_]>::first);
                let object = object.filter(|object| !object.is_null());
                let resolve = |object| Self::resolve(inside, object, surroundings, diags).ok();
                nested.insert(name, object.and_then(resolve));
            }
            values.insert(name, value);
        }
        let (surroundings, written) = (surroundings.clone(), written.clone());
        diags.check().map(|()| Self { surroundings, written, values, nested })
    }

    pub fn value(&self, name: &str) -> &Value {
        &self.values[name]
    }

    /// Never empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.value(name).as_str().map(|text| text.as_str())
    }

    /// For the rare argument to which `""` means something else than nothing does.
    pub fn is_written_empty(&self, name: &str) -> bool {
        self.written.get(name).and_then(Value::as_str).is_some_and(|text| text.is_empty())
    }

    /// For an argument that is required or has a default. Any other is empty when unset.
    pub fn string(&self, name: &str) -> String {
        self.text(name).unwrap_or_default().to_owned()
    }

    /// False when unset.
    pub fn flag(&self, name: &str) -> bool {
        self.value(name).as_bool().unwrap_or_default()
    }

    pub fn count(&self, name: &str) -> Option<u32> {
        as_count(self.value(name))
    }

    /// The elements of a list or a set.
    pub fn texts(&self, name: &str) -> Vec<String> {
        let elements = self.value(name).children().iter();
        elements.filter_map(Value::as_str).map(ToString::to_string).collect()
    }

    pub fn map(&self, name: &str) -> BTreeMap<String, String> {
        let entries = self.value(name).as_fields().into_iter().flat_map(|fields| fields.iter());
        entries.filter_map(|(key, it)| Some((key.to_string(), it.as_str()?.to_string()))).collect()
    }

    /// The inside of an object or a block, if it is written.
    pub fn nested(&self, name: &str) -> Option<&Arguments> {
        self.nested[name].as_ref()
    }
}

/// The text of a file that an argument names.
pub(crate) fn read_file(path: &std::path::Path) -> Result<String, Fault> {
    std::fs::read_to_string(path)
        .map_err(|error| Fault::Refused(format!("Cannot read {}: {error}.", path.display())))
}

pub(crate) fn is_set(value: &Value) -> bool {
    !value.is_null()
        && value.as_str().is_none_or(|text| !text.is_empty())
        && value.as_seq().is_none_or(|elements| !elements.is_empty())
}

fn as_count(value: &Value) -> Option<u32> {
    value.as_number()?.to_i64()?.try_into().ok()
}

fn settle(
    argument: &Argument,
    given: Option<&Value>,
    surroundings: &Surroundings,
) -> Result<Value, String> {
    let name = argument.name;
    let from_environment =
        || argument.variables.iter().find_map(|name| Some((*name, surroundings.variable(name)?)));
    let fallback = || from_environment().or_else(|| Some((name, argument.default?.to_owned())));
    let (source, value) = match given {
        Some(value) => (name, Some(value.clone())),
        None => match fallback() {
            Some((source, text)) => (source, parse(argument.shape, &text)),
            None if argument.required => {
                let or_variable = argument.variables.first().map(|it| format!(", or set {it}"));
                return Err(format!(
                    "The backend needs {name:?}. Write it in the block, or give it to init with \
                     -backend-config{}.",
                    or_variable.unwrap_or_default()
                ));
            }
            None => return Ok(Value::null(Type::Dynamic)),
        },
    };
    match argument.shape {
        Shape::Count => value
            .filter(|value| as_count(value).is_some())
            .ok_or_else(|| format!("{source} must be a whole number, zero or more.")),
        _ => value.ok_or_else(|| format!("{source} must be true or false.")),
    }
}

fn parse(shape: Shape, text: &str) -> Option<Value> {
    match (shape, text) {
        (Shape::Flag, "1" | "t" | "T" | "true" | "True" | "TRUE") => Some(Value::bool(true)),
        (Shape::Flag, "0" | "f" | "F" | "false" | "False" | "FALSE") => Some(Value::bool(false)),
        (Shape::Flag, _) => None,
        (Shape::Count, _) => Number::parse(text).map(Value::number),
        _ => Some(Value::string(text)),
    }
}
