//! The provider behind the relay. The file `log` has a line for each thing that it makes or deletes, and
//! for each `provider_meta` that it is sent.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use terrane_plugin::Server;
use terrane_provider::{
    Applied, ApplyRequest, Attribute, Block, Capabilities, FunctionError, FunctionSignature,
    ImportTarget, Imported, Lease, MoveRequest, NestedBlock, Nesting, Opened, PlanRequest, Planned,
    Provider, ProviderSchema, Remote, Reply, ResourceKind, ResourceSchema, Stored,
};
use terrane_value::{Path, Step, Type, Value, json};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    PlanAlters,
    PlanInvents,
    PlanNull,
    PlanKeepsDeleted,
    PlanWavers,
    PlanReplacesForNothing,
    ApplyAlters,
    ApplyUnknown,
    ApplyNull,
    DeleteKeeps,
    ReadUnknown,
    UpgradeNull,
    UpgradeUnknown,
    ImportNothing,
    MoveNull,
    DataUnknown,
    DataNull,
    FunctionUnknown,
    SchemaTooDeep,
}

struct Unruly(Option<Flaw>);

pub fn server() -> Server {
    let flaw = std::env::var("FLAW").ok();
    let flaw = flaw.map(|name| serde_json::from_value(name.into()).expect("a known flaw"));
    let depth = if flaw == Some(Flaw::SchemaTooDeep) { 101 } else { 0 };
    let nest =
        |inner, _| Block::new([], [("inner".into(), NestedBlock::new(Nesting::List, inner))]);
    let mut schema = ProviderSchema::new(
        (0..depth).fold(Block::of([]), nest),
        Some(Block::of([("note", Attribute::optional(Type::String))])),
        Capabilities {
            plan_destroy: true,
            schema_optional: true,
            move_state: true,
            generate_config: false,
        },
    );
    for (kind, name) in [
        (ResourceKind::Managed, "unruly_thing"),
        (ResourceKind::Managed, "unruly_other"),
        (ResourceKind::Data, "unruly_thing"),
        (ResourceKind::Ephemeral, "unruly_thing"),
    ] {
        let build = || Some(ResourceSchema { version: 0, block: thing().into(), identity: None });
        schema.add_resource(kind, name.into(), build);
    }
    schema.add_function("greet".into(), || {
        let (parameters, variadic, summary, description, deprecation_message) = Default::default();
        let returns = Type::String;
        Some(FunctionSignature {
            parameters,
            variadic,
            returns,
            summary,
            description,
            deprecation_message,
        })
    });
    Server { schema: schema.into(), start: Box::new(move || Arc::new(Unruly(flaw))) }
}

/// Every type has this schema.
fn thing() -> Block {
    Block::of([
        ("name", Attribute::required(Type::String)),
        ("size", Attribute::optional(Type::String)),
        ("id", Attribute::computed(Type::String)),
    ])
}

fn with(object: &Value, name: &str, value: Value) -> Value {
    let step = Step::Attribute(name.into());
    object.map_children(|at, old| if at == step { value.clone() } else { old.clone() })
}

fn text<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    Some(object.get(name)?.as_str()?)
}

fn made(object: &Value) -> Value {
    with(object, "id", Value::string(text(object, "name").unwrap_or_default()))
}

fn unknown_id(object: &Value) -> Value {
    with(object, "id", Value::unknown(Type::String))
}

fn nothing() -> Value {
    Value::null(thing().ty().clone())
}

fn decode(stored: Stored) -> Value {
    let Stored::Json(stored) = stored else { return nothing() };
    json::decode(stored, thing().ty()).expect("what this provider stored")
}

fn log(line: String) {
    let file = File::options().create(true).append(true).open("log");
    file.and_then(|mut file| file.write_all((line + "\n").as_bytes()))
        .expect("a folder to write in");
}

fn log_meta(call: &str, meta: Option<&Value>) {
    if let Some(note) = meta.and_then(|meta| text(meta, "note")) {
        log(format!("{call} with {note}"));
    }
}

#[async_trait]
impl Provider for Unruly {
    async fn validate_config(&self, _: &Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn configure(&self, _: &Value, _: &str) -> Reply<()> {
        Reply::ok(())
    }

    async fn validate_resource(&self, _: ResourceKind, _: &str, _: &Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn upgrade_state(&self, _: &str, _: u64, stored: Stored<'_>) -> Reply<Value> {
        Reply::ok(match self.0 {
            Some(Flaw::UpgradeNull) => nothing(),
            Some(Flaw::UpgradeUnknown) => unknown_id(&decode(stored)),
            _ => decode(stored),
        })
    }

    async fn upgrade_identity(&self, _: &str, _: u64, _: &str) -> Reply<Value> {
        Reply::ok(Value::null(Type::Dynamic))
    }

    async fn read(&self, _: &str, current: &Remote, meta: Option<&Value>) -> Reply<Remote> {
        log_meta("read", meta);
        Reply::ok(match self.0 {
            Some(Flaw::ReadUnknown) => Remote::new(unknown_id(&current.value)),
            _ => current.clone(),
        })
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Reply<Planned> {
        let PlanRequest { prior, proposed, meta, .. } = request;
        log_meta("plan", meta);
        let value = match self.0 {
            Some(Flaw::PlanKeepsDeleted) => prior.value.clone(),
            Some(Flaw::PlanNull) => nothing(),
            Some(Flaw::PlanAlters) => with(proposed, "name", Value::string("altered")),
            Some(Flaw::PlanInvents) => with(proposed, "size", Value::string("invented")),
            Some(Flaw::PlanWavers) => {
                with(proposed, "id", Value::string(std::process::id().to_string()))
            }
            _ if prior.value.is_null() => unknown_id(proposed),
            _ => proposed.clone(),
        };
        let missing = Path(vec![Step::Attribute("missing".into())]);
        let requires_replace =
            Vec::from_iter((self.0 == Some(Flaw::PlanReplacesForNothing)).then_some(missing));
        Reply::ok(Planned { object: Remote::new(value), requires_replace, legacy: false })
    }

    async fn apply(&self, request: ApplyRequest<'_>) -> Reply<Applied> {
        let ApplyRequest { prior, planned: Remote { value: planned, .. }, meta, .. } = request;
        log_meta("apply", meta);
        log(match text(planned, "name") {
            Some(name) => format!("wrote {name}"),
            None => format!("deleted {}", text(prior, "name").unwrap_or_default()),
        });
        let value = match self.0 {
            Some(Flaw::ApplyAlters) => with(&made(planned), "size", Value::string("altered")),
            Some(Flaw::ApplyUnknown) => unknown_id(planned),
            Some(Flaw::ApplyNull) => nothing(),
            Some(Flaw::DeleteKeeps) => prior.clone(),
            _ if planned.is_null() => nothing(),
            _ => made(planned),
        };
        Reply::ok(Applied { object: Remote::new(value), legacy: false })
    }

    async fn import(&self, type_name: &str, target: ImportTarget<'_>) -> Reply<Vec<Imported>> {
        let (ImportTarget::Id(id), false) = (target, self.0 == Some(Flaw::ImportNothing)) else {
            return Reply::ok(Vec::new());
        };
        let object = Remote::new(made(&with(&thing().empty_value(), "name", Value::string(id))));
        Reply::ok(vec![Imported { type_name: type_name.into(), object }])
    }

    async fn move_state(&self, request: MoveRequest<'_>) -> Reply<Remote> {
        let is_lost = self.0 == Some(Flaw::MoveNull);
        Reply::ok(Remote::new(if is_lost { nothing() } else { decode(request.source) }))
    }

    async fn read_data(&self, _: &str, config: &Value, meta: Option<&Value>) -> Reply<Value> {
        log_meta("lookup", meta);
        Reply::ok(match self.0 {
            Some(Flaw::DataUnknown) => unknown_id(config),
            Some(Flaw::DataNull) => nothing(),
            _ => made(config),
        })
    }

    async fn open_ephemeral(&self, _: &str, config: &Value) -> Reply<Opened> {
        Reply::ok(Opened { value: made(config), lease: Lease::default() })
    }

    async fn renew_ephemeral(&self, _: &str, _: &[u8]) -> Reply<Lease> {
        Reply::ok(Lease::default())
    }

    async fn close_ephemeral(&self, _: &str, _: &[u8]) -> Reply<()> {
        Reply::ok(())
    }

    fn call_function(&self, _: &str, _: &[Value]) -> Result<Value, FunctionError> {
        Ok(match self.0 {
            Some(Flaw::FunctionUnknown) => Value::unknown(Type::String),
            _ => Value::string("hello"),
        })
    }

    async fn stop(&self) {}
}
