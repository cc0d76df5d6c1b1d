//! A backend's kind and arguments: from its block, from `-backend-config`, and as they are recorded.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use terrane_config::{Arguments as Body, Disk, Files, Module};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Secrecy, Span, did_you_mean};
use terrane_expr::evaluate_literal;
use terrane_provider::Block;
use terrane_remote::{Argument, Arguments, Surroundings, argument};
use terrane_syntax::{Dialect, parse_expression, parse_file, read_source};
use terrane_value::{Str, Type, Value, convert, json, set_key};

use super::kinds::{self, CLOUD, LOCAL};
use crate::args::Flag;
use crate::context::{Context, OrReport};
use crate::io_error;

/// What `init` records and a saved plan keeps. It may hold credentials, so it is never shown.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub kind: String,
    /// A JSON object.
    pub(super) config: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self { kind: LOCAL.into(), config: "{}".into() }
    }
}

impl Settings {
    pub fn is_local(&self) -> bool {
        self.kind == LOCAL
    }

    /// The peers record a few arguments in different shapes, and either may have made these.
    pub fn written(&self, dialect: Dialect) -> Result<Written, Diagnostic> {
        self.decode(dialect).or_else(|_| self.decode(dialect.other()))
    }

    pub(super) fn decode(&self, dialect: Dialect) -> Result<Written, Diagnostic> {
        let mut written = Written::blank(&self.kind, dialect)?;
        written.value = json::decode(&self.config, written.schema.ty())
            .ok()
            .and_then(|value| {
                let mut set = BTreeMap::from_iter(fields(&written.value));
                set.extend(fields(&value).filter(|(_, value)| !value.is_null()));
                convert(&Value::object(set), written.schema.ty()).ok()
            })
            .ok_or_else(super::record::damaged)?;
        Ok(written)
    }
}

fn fields(object: &Value) -> impl Iterator<Item = (Str, Value)> {
    let fields = object.as_fields().into_iter().flat_map(|fields| fields.iter());
    fields.map(|(name, value)| (name.clone(), value.clone()))
}

/// The arguments as the user wrote them, before the environment fills them in.
#[derive(Clone)]
pub struct Written {
    pub kind: String,
    pub span: Option<Span>,
    pub dialect: Dialect,
    table: &'static [Argument],
    schema: Arc<Block>,
    value: Value,
}

impl Written {
    pub fn blank(kind: &str, dialect: Dialect) -> Result<Self, Diagnostic> {
        let table = kinds::arguments(kind)?;
        let schema = Arc::new(argument::schema(table, dialect));
        Ok(Self {
            kind: kind.into(),
            span: None,
            dialect,
            table,
            value: schema.empty_value(),
            schema,
        })
    }

    /// What the module's `backend` or `cloud` block sets, if it has one.
    pub fn declared(
        context: &Context,
        root: &Module,
        dialect: Dialect,
        diags: &mut Diagnostics,
    ) -> Result<Option<Self>, Reported> {
        let (kind, body) = match (&root.backend, &root.cloud) {
            (Some(backend), _) if backend.kind == CLOUD => {
                return Err(diags.fail(kinds::refusal(CLOUD).at(backend.span)));
            }
            (Some(backend), _) => (backend.kind.as_str(), &backend.arguments),
            (None, Some(cloud)) => (CLOUD, cloud),
            (None, None) => return Ok(None),
        };
        let blank = Self::blank(kind, dialect).map_err(|error| error.at(body.span()));
        let mut written = Self { span: Some(body.span()), ..blank.or_report(diags)? };
        written.add_body(context, root, body, diags)?;
        Ok(Some(written))
    }

    /// Adds what `-backend-config` sets: `NAME=VALUE`, or the name of a file of arguments.
    pub fn with_flags(
        mut self,
        context: &Context,
        root: &Module,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let read = |name: &str, bytes, diags: &mut Diagnostics| {
            read_source(context.sources, name, bytes, Secrecy::Secret, diags)
        };
        for text in context.args.texts(Flag::BackendConfig).filter(|text| !text.is_empty()) {
            let Some((name, text)) = text.split_once('=') else {
                let bytes = Disk.read(text.as_ref()).map_err(|error| io_error("read", text, error));
                let file = read(text, bytes.or_report(diags)?, diags)?;
                let body = Body::of_file(parse_file(&file, diags));
                self.add_body(context, root, &body, diags)?;
                continue;
            };
            let value = match self.schema.member(name).map(|member| member.ty()) {
                None | Some(Type::String | Type::Number | Type::Bool) => Value::string(text),
                Some(_) => {
                    let file = read(&format!("-backend-config={name}"), text.into(), diags)?;
                    evaluate_literal(&parse_expression(&file, diags), diags)
                }
            };
            diags.check()?;
            self.set(name, &value).or_report(diags)?;
        }
        Ok(self)
    }

    fn add_body(
        &mut self,
        context: &Context,
        root: &Module,
        body: &Body,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        // The values of references, which a fault would show, may be credentials.
        let mut found = Diagnostics::default();
        let bound = body.bind(&self.schema, &mut found);
        let given = context.with_early_scope(root, |scope| bound.evaluate(scope, &mut found));
        diags.extend(found.into_iter().map(|fault| Diagnostic { values: [].into(), ..fault }));
        diags.check()?;
        if !given.deep_marks().is_empty() || !given.is_wholly_known() {
            let detail = "A backend's arguments are recorded in the data folder and in saved \
                          plans, so they must be known, and neither sensitive nor ephemeral. Give \
                          credentials through the backend's environment variables.";
            return Err(diags.error(body.span(), "Invalid backend argument", detail));
        }
        for item in bound.items() {
            let value = given.get(&item.name).expect("the body has each of its items");
            self.set(&item.name, value).map_err(|error| error.at(body.span())).or_report(diags)?;
        }
        Ok(())
    }

    /// No fault quotes the value.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<(), Diagnostic> {
        let invalid = |detail| Diagnostic::error("Invalid backend argument", detail);
        if self.schema.member(name).is_none() {
            let hint = did_you_mean(name, self.schema.members().map(|(name, _)| name));
            return Err(invalid(format!(
                "The {} backend has no argument {name:?}.{hint}",
                self.kind
            )));
        }
        if self.kind == LOCAL && value.as_str().is_some_and(|text| text.is_empty()) {
            return Err(invalid(format!("{name:?} must be a path, and cannot be empty.")));
        }
        let mut all = BTreeMap::from_iter(fields(&self.value));
        all.insert(name.into(), value.clone());
        self.value = self.schema.coerce(&Value::object(all)).map_err(|_| {
            invalid(format!("The value of {name:?} does not have the type that the backend needs."))
        })?;
        Ok(())
    }

    /// The required arguments that are not set, and that no environment variable could set.
    pub fn missing(&self) -> Vec<&'static str> {
        let needed = self.table.iter().filter_map(Argument::name_if_needed);
        needed.filter(|name| self.value.get(name).is_some_and(Value::is_null)).collect()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.kind == other.kind && self.value == other.value
    }

    pub fn resolve(
        &self,
        surroundings: &Surroundings,
        diags: &mut Diagnostics,
    ) -> Result<Arguments, Reported> {
        Arguments::resolve(self.table, &self.value, surroundings, diags)
    }

    pub fn settings(&self) -> Settings {
        let (value, ty) = self.recorded();
        let config = json::encode(&value, &ty).expect("the value is known and unmarked");
        Settings { kind: self.kind.clone(), config }
    }

    /// The checksum by which a peer notices a changed block.
    pub fn hash(&self) -> u64 {
        let (value, _) = self.recorded();
        let key = set_key(&Value::tuple(vec![Value::string(self.kind.as_str()), value]));
        crc32fast::hash(key.as_bytes()).into()
    }

    fn recorded(&self) -> (Value, Type) {
        argument::recorded(self.table, &self.value, self.dialect)
            .expect("a value fits a part of its own schema")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hashes_are_those_that_the_peers_record() {
        let http = r#"{"address":"http://127.0.0.1:1/x","retry_max":0}"#;
        for (kind, config, dialect, hash) in [
            ("local", r#"{"path":"k/s.tfstate"}"#, Dialect::Terraform, 2105641109),
            ("http", http, Dialect::Terraform, 3567530797),
            ("http", http, Dialect::OpenTofu, 2237197447),
        ] {
            let settings = Settings { kind: kind.into(), config: config.into() };
            assert_eq!(settings.written(dialect).unwrap().hash(), hash);
        }
    }

    #[test]
    fn either_peers_shape_of_an_argument_is_read() {
        for (exec, dialect) in [("{}", Dialect::Terraform), ("[{}]", Dialect::OpenTofu)] {
            let config = format!(r#"{{"exec":{exec}}}"#);
            let settings = Settings { kind: "kubernetes".into(), config };
            assert_eq!(settings.written(dialect.other()).unwrap().dialect, dialect);
        }
    }
}
