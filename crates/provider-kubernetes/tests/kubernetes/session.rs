//! Calls the provider as the engine does, and holds it to the contract.

use std::sync::Arc;

use terrane_sdk::protocol::contract::{check_compatible, check_plan, proposed_new};
use terrane_sdk::protocol::{
    ApplyRequest, Block, PlanRequest, Planned, Provider, ProviderSchema, Remote, Reply,
    ResourceKind,
};
use terrane_sdk::value::json::decode_implied;
use terrane_sdk::{Json, Value, json};
use terrane_testkit::http::Server;

pub struct Session {
    pub provider: Arc<dyn Provider>,
    pub schema: ProviderSchema,
}

pub fn value(json: &Json) -> Value {
    decode_implied(&json.to_string()).unwrap()
}

/// The value of a call that has nothing to say.
#[track_caller]
pub fn quiet<T>(reply: Reply<T>) -> T {
    assert_eq!(reply.problems, []);
    reply.value.unwrap()
}

/// Each problem, as `PATH: DETAIL`.
pub fn said<T>(reply: &Reply<T>) -> String {
    let lines = reply
        .problems
        .iter()
        .map(|problem| format!("{}: {}", problem.path.clone().unwrap_or_default(), problem.detail));
    lines.collect::<Vec<_>>().join("\n")
}

impl Session {
    pub fn unconfigured(variables: &[(&str, &str)]) -> Self {
        let variables: Vec<_> =
            variables.iter().map(|it| (it.0.to_owned(), it.1.to_owned())).collect();
        let variable = move |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.clone());
        let definition = terrane_provider_kubernetes::provider();
        Self { provider: definition.start_in(Arc::new(variable)), schema: definition.schema() }
    }

    pub async fn new(settings: Json, variables: &[(&str, &str)]) -> Self {
        let session = Self::unconfigured(variables);
        let config = session.schema.config().coerce(&value(&settings)).unwrap();
        quiet(session.provider.validate_config(&config).await);
        quiet(session.provider.configure(&config, "1.15.5").await);
        session
    }

    pub async fn on(server: &Server) -> Self {
        Self::new(json!({ "host": server.url("") }), &[]).await
    }

    pub fn block(&self, kind: ResourceKind, name: &str) -> Arc<Block> {
        self.schema.resource(kind, name).unwrap().block.clone()
    }

    pub fn config(&self, name: &str, arguments: &Json) -> Value {
        self.block(ResourceKind::Managed, name).coerce(&value(arguments)).unwrap()
    }

    pub async fn data(&self, name: &str, arguments: Json) -> Reply<Value> {
        let config = self.block(ResourceKind::Data, name).coerce(&value(&arguments)).unwrap();
        self.provider.read_data(name, &config, None).await
    }

    pub async fn plan(
        &self,
        type_name: &str,
        prior: Option<&Remote>,
        config: &Value,
    ) -> Reply<Planned> {
        let block = self.block(ResourceKind::Managed, type_name);
        let none = Remote::new(Value::null(config.ty()));
        let prior = prior.unwrap_or(&none);
        let proposed = &proposed_new(&block, &prior.value, config);
        let reply = self
            .provider
            .plan(PlanRequest { type_name, prior, proposed, config, meta: None })
            .await;
        if let Some(planned) = reply.value.as_ref().filter(|planned| !planned.legacy) {
            assert_eq!(check_plan(&block, &prior.value, config, &planned.object.value), []);
        }
        reply
    }

    /// Plans and applies. A null `config` deletes.
    pub async fn apply(
        &self,
        type_name: &str,
        prior: Option<&Remote>,
        config: &Value,
    ) -> Reply<Remote> {
        let planned = &match config.is_null() {
            true => Remote::new(config.clone()),
            false => quiet(self.plan(type_name, prior, config).await).object,
        };
        let prior = &prior.map_or(Value::null(config.ty()), |prior| prior.value.clone());
        let reply = self
            .provider
            .apply(ApplyRequest { type_name, prior, planned, config, meta: None })
            .await;
        if let Some(applied) = reply.value.as_ref().filter(|it| !it.legacy && !reply.has_errors()) {
            let block = self.block(ResourceKind::Managed, type_name);
            assert_eq!(check_compatible(&block, &planned.value, &applied.object.value), []);
        }
        Reply { value: reply.value.map(|applied| applied.object), problems: reply.problems }
    }
}
