//! The built-in data source `terraform_remote_state`, which gives another state's outputs.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use terrane_value::{Path, Step, Str, Type, Value};

use super::field;
use crate::{Attribute, Block, Problem, Reply};

pub const TYPE_NAME: &str = "terraform_remote_state";

pub(crate) static OBJECT: LazyLock<Arc<Block>> = LazyLock::new(|| {
    Arc::new(Block::of([
        ("backend", Attribute::required(Type::String)),
        ("config", Attribute::optional(Type::Dynamic)),
        ("defaults", Attribute::optional(Type::Dynamic)),
        ("outputs", Attribute::computed(Type::Dynamic)),
        ("workspace", Attribute::optional(Type::String)),
    ]))
});

/// Which state a data source asks for.
pub struct Source {
    pub backend: Str,
    /// An object, a map or null.
    pub config: Value,
    pub workspace: Option<Str>,
}

/// The backends, which this crate does not know.
#[async_trait]
pub trait RemoteStates: Send + Sync {
    /// Finds what is wrong without reaching the backend.
    fn check(&self, source: &Source) -> Result<(), Problem>;

    /// The root module's outputs. `reader` is the data source's address.
    async fn outputs(&self, source: Source, reader: &str) -> Reply<BTreeMap<Str, Value>>;
}

/// Points a problem at one of the data source's arguments.
pub fn argument(name: &str) -> Path {
    Path(vec![Step::Attribute(name.into())])
}

/// Nothing until the backend and its settings are known.
fn source(config: &Value) -> Option<Source> {
    Some(Source {
        backend: field(config, "backend").as_str()?.clone(),
        config: Some(field(config, "config")).filter(Value::is_wholly_known)?,
        workspace: field(config, "workspace").as_str().cloned(),
    })
}

pub(crate) fn validate(states: &dyn RemoteStates, config: &Value) -> Result<(), Problem> {
    let has_secret_names = config.get("config").is_some_and(|it| !it.marks().is_empty());
    let config = &config.unmarked_deep();
    for name in ["config", "defaults"] {
        if !matches!(field(config, name).ty(), Type::Dynamic | Type::Object(_) | Type::Map(_)) {
            let detail = format!("{name:?} must be an object.");
            return Err(Problem::error("Invalid remote state argument", detail).at(argument(name)));
        }
    }
    if !field(config, "outputs").is_null() {
        let detail = "The outputs come from the other state. Did you mean \"defaults\"?";
        return Err(Problem::error("Invalid remote state argument", detail).at(argument("outputs")));
    }
    source(config).map_or(Ok(()), |source| states.check(&source)).map_err(|mut problem| {
        if has_secret_names && problem.path == Some(argument("config")) {
            problem.detail = "An argument does not suit the backend. It is not named, because the \
                              keys of a secret value are secret too."
                .into();
        }
        problem
    })
}

pub(crate) async fn read(states: &dyn RemoteStates, config: &Value, reader: &str) -> Reply<Value> {
    let Some(source) = source(config) else {
        let problem =
            Problem::error("Invalid remote state argument", "The backend cannot be null.");
        return Reply::failed(problem.at(argument("backend")));
    };
    let Reply { value, problems } = states.outputs(source, reader).await;
    let value = value.map(|mut outputs| {
        for (name, default) in field(config, "defaults").as_fields().iter().flat_map(|it| it.iter())
        {
            outputs.entry(name.clone()).or_insert_with(|| default.clone());
        }
        let outputs = Value::object(outputs);
        OBJECT.map_members(config, |name, _, value| match name.as_str() {
            "outputs" => outputs.clone(),
            _ => value.clone(),
        })
    });
    Reply { value, problems }
}
