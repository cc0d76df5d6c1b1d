//! The provider that needs no download, and its one resource type, `terraform_data`.

pub mod remote_state;

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use terrane_value::{Path, Step, Type, Value, json};

use self::remote_state::RemoteStates;
use crate::{
    Applied, ApplyRequest, Attribute, Block, Capabilities, FunctionError, IdentitySchema,
    ImportTarget, Imported, Lease, MoveRequest, Opened, PlanRequest, Planned, Problem, Provider,
    ProviderSchema, Remote, Reply, ResourceKind, ResourceSchema, Stored,
};

pub const TYPE_NAME: &str = "terraform_data";
const ID: &str = "id";
const INPUT: &str = "input";
const OUTPUT: &str = "output";
const TRIGGERS: &str = "triggers_replace";

/// The schema of `terraform_data`.
pub static OBJECT: LazyLock<Arc<Block>> = LazyLock::new(|| {
    Arc::new(Block::of([
        (ID, Attribute::computed(Type::String)),
        (INPUT, Attribute::optional(Type::Dynamic)),
        (OUTPUT, Attribute::computed(Type::Dynamic)),
        (TRIGGERS, Attribute::optional(Type::Dynamic)),
    ]))
});

static IDENTITY: LazyLock<Arc<Block>> =
    LazyLock::new(|| Arc::new(Block::of([(ID, Attribute::required(Type::String))])));

pub fn schema() -> Arc<ProviderSchema> {
    let capabilities =
        Capabilities { schema_optional: true, move_state: true, ..Capabilities::default() };
    let mut schema = ProviderSchema::new(Block::default(), None, capabilities);
    schema.add_resource(ResourceKind::Managed, TYPE_NAME.into(), || {
        let identity = Some(IdentitySchema { version: 0, block: IDENTITY.clone() });
        Some(ResourceSchema { version: 0, block: OBJECT.clone(), identity })
    });
    schema.add_resource(ResourceKind::Data, remote_state::TYPE_NAME.into(), || {
        Some(ResourceSchema { version: 0, block: remote_state::OBJECT.clone(), identity: None })
    });
    Arc::new(schema)
}

#[derive(Clone, Default)]
pub struct Builtin {
    /// Without them, it has no data source.
    pub states: Option<Arc<dyn RemoteStates>>,
}

#[async_trait]
impl Provider for Builtin {
    async fn validate_config(&self, _: &Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn configure(&self, _: &Value, _: &str) -> Reply<()> {
        Reply::ok(())
    }

    async fn validate_resource(
        &self,
        kind: ResourceKind,
        type_name: &str,
        config: &Value,
    ) -> Reply<()> {
        if let (ResourceKind::Data, Some(states)) = (kind, &self.states) {
            return remote_state::validate(&**states, config).into();
        }
        if (kind, type_name) != (ResourceKind::Managed, TYPE_NAME) {
            return unsupported(kind, type_name);
        }
        let assigned = [ID, OUTPUT].into_iter().filter(|name| !field(config, name).is_null());
        let problems = assigned.map(|name| {
            let detail = format!("{TYPE_NAME} sets {name:?} itself. Remove the argument.");
            Problem::error(format!("{name:?} attribute is read-only"), detail)
        });
        Reply::from_problems(problems.collect())
    }

    async fn upgrade_state(&self, _: &str, _: u64, stored: Stored<'_>) -> Reply<Value> {
        decode(stored, OBJECT.ty()).into()
    }

    async fn upgrade_identity(&self, _: &str, _: u64, json: &str) -> Reply<Value> {
        decode(Stored::Json(json), IDENTITY.ty()).into()
    }

    async fn read(&self, _: &str, current: &Remote, _: Option<&Value>) -> Reply<Remote> {
        Reply::ok(Remote { value: current.value.unmarked_deep(), ..current.clone() })
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Reply<Planned> {
        Reply::ok(plan(&request.prior.value.unmarked_deep(), &request.proposed.unmarked_deep()))
    }

    async fn apply(&self, request: ApplyRequest<'_>) -> Reply<Applied> {
        let planned = request.planned.value.unmarked_deep();
        let value = OBJECT.map_members(&planned, |name, _, value| match name.as_str() {
            ID if !value.is_known() => Value::string(uuid::Uuid::new_v4().to_string()),
            OUTPUT if !value.is_known() => field(&planned, INPUT),
            _ => value.clone(),
        });
        Reply::ok(Applied { object: Remote::new(value), legacy: false })
    }

    async fn import(&self, _: &str, target: ImportTarget<'_>) -> Reply<Vec<Imported>> {
        let (id, identity) = match target {
            ImportTarget::Id(id) => (Value::string(id), None),
            ImportTarget::Identity(identity) => {
                (field(&identity.unmarked_deep(), ID), Some(identity.unmarked_deep()))
            }
        };
        let object = Remote { identity, ..Remote::new(existing(id, Value::null(Type::Dynamic))) };
        Reply::ok(vec![Imported { type_name: TYPE_NAME.into(), object }])
    }

    async fn move_state(&self, request: MoveRequest<'_>) -> Reply<Remote> {
        from_null_resource(request).into()
    }

    /// No module can give this provider a `meta`, so it is the data source's address.
    async fn read_data(
        &self,
        type_name: &str,
        config: &Value,
        meta: Option<&Value>,
    ) -> Reply<Value> {
        let Some(states) = &self.states else { return unsupported(ResourceKind::Data, type_name) };
        let reader = meta.and_then(Value::as_str).cloned().unwrap_or_default();
        remote_state::read(&**states, &config.unmarked_deep(), &reader).await
    }

    async fn open_ephemeral(&self, type_name: &str, _: &Value) -> Reply<Opened> {
        unsupported(ResourceKind::Ephemeral, type_name)
    }

    async fn renew_ephemeral(&self, type_name: &str, _: &[u8]) -> Reply<Lease> {
        unsupported(ResourceKind::Ephemeral, type_name)
    }

    async fn close_ephemeral(&self, type_name: &str, _: &[u8]) -> Reply<()> {
        unsupported(ResourceKind::Ephemeral, type_name)
    }

    /// The functions under `provider::terraform::` need the language's syntax, so the evaluator has them.
    fn call_function(&self, name: &str, _: &[Value]) -> Result<Value, FunctionError> {
        Err(FunctionError {
            argument: None,
            message: format!("the built-in provider has no function {name:?}"),
        })
    }

    async fn stop(&self) {}
}

fn plan(prior: &Value, proposed: &Value) -> Planned {
    let changes = |name| {
        !prior.is_null() && !proposed.is_null() && field(prior, name) != field(proposed, name)
    };
    let is_new = prior.is_null() || changes(TRIGGERS);
    let input = field(proposed, INPUT);
    let value = OBJECT.map_members(proposed, |name, _, value| match name.as_str() {
        ID if is_new => Value::unknown_not_null(Type::String),
        OUTPUT if is_new && input.is_null() => input.clone(),
        OUTPUT if is_new || changes(INPUT) => Value::unknown(input.ty()),
        _ => value.clone(),
    });
    let requires_replace = changes(TRIGGERS).then(|| Path(vec![Step::Attribute(TRIGGERS.into())]));
    Planned {
        object: Remote::new(value),
        requires_replace: Vec::from_iter(requires_replace),
        legacy: false,
    }
}

fn from_null_resource(request: MoveRequest) -> Result<Remote, Problem> {
    let MoveRequest { source_provider, source_type, .. } = request;
    if source_type != "null_resource" || !source_provider.ends_with("/hashicorp/null") {
        return Err(Problem::error(
            format!("Unsupported move to {TYPE_NAME}"),
            format!(
                "Only the null_resource of hashicorp/null can move to it, not {source_type} of {source_provider}."
            ),
        ));
    }
    let ty =
        Type::object([(ID.into(), Type::String), ("triggers".into(), Type::map(Type::String))]);
    let source = decode(request.source, &ty)?;
    // An object, as `triggers_replace = { ... }` gives one, so that the move does not lead to a replacement.
    let triggers = match field(&source, "triggers").as_fields() {
        Some(triggers) => {
            Value::object(triggers.iter().map(|(key, value)| (key.clone(), value.clone())))
        }
        None => Value::null(Type::Dynamic),
    };
    Ok(Remote::new(existing(field(&source, ID), triggers)))
}

/// An object that was made elsewhere, and so has no input.
fn existing(id: Value, triggers: Value) -> Value {
    let none = Value::null(Type::Dynamic);
    let fields = [(ID, id), (INPUT, none.clone()), (OUTPUT, none), (TRIGGERS, triggers)];
    Value::object(fields.map(|(name, value)| (name.into(), value)))
}

fn field(object: &Value, name: &str) -> Value {
    object.get(name).cloned().unwrap_or_else(|| Value::null(Type::Dynamic))
}

fn decode(stored: Stored, ty: &Type) -> Result<Value, Problem> {
    let detail = match stored {
        Stored::Json(text) => match json::decode(text, ty) {
            Ok(value) => return Ok(value),
            Err(error) => format!("Its attributes in the state do not fit its schema: {error}."),
        },
        Stored::Flat(_) => {
            "It is stored in the format of Terraform 0.11. Apply once to rewrite it, then move it."
                .into()
        }
    };
    Err(Problem::error("Unreadable stored object", detail))
}

fn unsupported<T>(kind: ResourceKind, type_name: &str) -> Reply<T> {
    Reply::failed(Problem::error(
        format!("Unsupported {kind}"),
        format!("The built-in provider has no {kind} {type_name:?}."),
    ))
}
