//! The provider interface, answered by a plugin process.

mod operations;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use async_trait::async_trait;
use prost::Message;
use terrane_provider::{
    ActionProgress, Applied, ApplyRequest, FunctionError, ImportTarget, Imported, Lease,
    ListRequest, Listed, MoveRequest, Opened, PlanRequest, Planned, Problem, Provider,
    ProviderSchema, Remote, Reply, ResourceKind, ResourceSchema, Stored,
};
use terrane_value::{Type, Value};

use crate::logs::withhold;
use crate::process::Process;
use crate::values::{
    decode, decode_identity, decode_remote, deferral, encode, encode_identity, lease, path,
    problems, raw_state,
};
use crate::verdicts::Verdicts;
use crate::wire::{self, Encoded};

pub struct Client {
    process: Process,
    schema: Arc<ProviderSchema>,
    verdicts: Arc<Verdicts>,
    allows_deferral: AtomicBool,
}

impl Client {
    pub fn new(process: Process, schema: Arc<ProviderSchema>, verdicts: Arc<Verdicts>) -> Self {
        Self { process, schema, verdicts, allows_deferral: AtomicBool::new(false) }
    }

    fn capabilities(&self) -> Option<wire::ClientCapabilities> {
        let deferral = self.allows_deferral.load(Ordering::Relaxed);
        Some(wire::ClientCapabilities { deferral, write_only: true })
    }

    fn resource(
        &self,
        kind: ResourceKind,
        type_name: &str,
    ) -> Result<Arc<ResourceSchema>, Problem> {
        self.schema.resource(kind, type_name).ok_or_else(|| {
            let detail =
                format!("The provider {} has no {kind} {type_name:?}.", self.process.name());
            Problem::error(format!("Unsupported {kind}"), detail)
        })
    }

    fn managed(&self, type_name: &str) -> Result<Arc<ResourceSchema>, Problem> {
        self.resource(ResourceKind::Managed, type_name)
    }

    fn identified(&self, type_name: &str) -> Result<Arc<ResourceSchema>, Problem> {
        Some(self.managed(type_name)?).filter(|schema| schema.identity.is_some()).ok_or_else(|| {
            let detail = format!(
                "This version of the provider {} gives {type_name} no identity.",
                self.process.name()
            );
            Problem::error("Unsupported resource identity", detail)
        })
    }

    /// A provider that has a schema for `provider_meta` expects a value, if only null.
    fn meta(&self, meta: Option<&Value>) -> Result<Option<Encoded>, Problem> {
        let Some(block) = self.schema.meta() else { return Ok(None) };
        encode(meta.unwrap_or(&Value::null(block.ty().clone())), block.ty()).map(Some)
    }
}

/// Runs a call that may fail before the provider has answered.
async fn attempt<T>(call: impl Future<Output = Result<Reply<T>, Problem>>) -> Reply<T> {
    call.await.unwrap_or_else(Reply::failed)
}

/// Makes a reply of a response, whose value is read only if it came with no error.
fn answer<T>(
    diagnostics: Vec<wire::Diagnostic>,
    deferred: Option<wire::Deferred>,
    read: impl FnOnce() -> Result<T, Problem>,
) -> Result<Reply<T>, Problem> {
    let mut reply = Reply { value: None, problems: problems(diagnostics) };
    if let Some(deferred) = deferred.filter(|_| !reply.has_errors()) {
        return Err(deferral(deferred, reply.problems));
    }
    if !reply.has_errors() {
        reply.value = read().map_err(|problem| reply.problems.push(problem)).ok();
    }
    Ok(reply)
}

fn object(value: &Value, schema: &ResourceSchema) -> Result<Option<Encoded>, Problem> {
    withhold(value, Some(&schema.block));
    encode(value, schema.block.ty()).map(Some)
}

#[async_trait]
impl Provider for Client {
    async fn validate_config(&self, config: &Value) -> Reply<()> {
        withhold(config, Some(&self.schema.config()));
        attempt(async {
            let request = wire::ValidateConfigRequest {
                config: Some(encode(config, self.schema.config().ty())?),
            };
            let question =
                self.verdicts.question(&request.encode_to_vec(), !config.deep_marks().is_empty());
            if question.was_accepted() {
                return Ok(Reply::ok(()));
            }
            let asked = Instant::now();
            let it: wire::ValidateConfigResponse =
                self.process.call(wire::VALIDATE_CONFIG, &request).await?;
            // A provider that needs the schema call may be setting itself up in this one too.
            if it.diagnostics.is_empty() && self.schema.capabilities().schema_optional {
                question.accepted_after(asked.elapsed());
            }
            Ok(Reply::from_problems(problems(it.diagnostics)))
        })
        .await
    }

    fn allow_deferral(&self) {
        self.allows_deferral.store(true, Ordering::Relaxed);
    }

    async fn configure(&self, config: &Value, tool_version: &str) -> Reply<()> {
        withhold(config, Some(&self.schema.config()));
        attempt(async {
            let config = Some(encode(config, self.schema.config().ty())?);
            let request = wire::ConfigureRequest {
                tool_version: tool_version.into(),
                config,
                capabilities: self.capabilities(),
            };
            let it: wire::DiagnosticsResponse =
                self.process.call(wire::CONFIGURE, &request).await?;
            Ok(Reply::from_problems(problems(it.diagnostics)))
        })
        .await
    }

    async fn validate_resource(
        &self,
        kind: ResourceKind,
        type_name: &str,
        config: &Value,
    ) -> Reply<()> {
        let (method, capabilities) = match kind {
            ResourceKind::Managed => (wire::VALIDATE_MANAGED, self.capabilities()),
            ResourceKind::Data => (wire::VALIDATE_DATA, None),
            ResourceKind::Ephemeral => (wire::VALIDATE_EPHEMERAL, None),
            ResourceKind::Action => (wire::VALIDATE_ACTION, None),
            ResourceKind::List => (wire::VALIDATE_LIST, None),
        };
        attempt(async {
            let config = object(config, &*self.resource(kind, type_name)?)?;
            let request = wire::ConfigRequest { type_name: type_name.into(), config, capabilities };
            let it: wire::DiagnosticsResponse = self.process.call(method, &request).await?;
            Ok(Reply::from_problems(problems(it.diagnostics)))
        })
        .await
    }

    async fn upgrade_state(
        &self,
        type_name: &str,
        version: u64,
        stored: Stored<'_>,
    ) -> Reply<Value> {
        attempt(async {
            let schema = self.managed(type_name)?;
            let request = wire::UpgradeRequest {
                type_name: type_name.into(),
                version,
                stored: Some(raw_state(stored)),
            };
            let it: wire::UpgradeStateResponse =
                self.process.call(wire::UPGRADE_STATE, &request).await?;
            answer(it.diagnostics, None, || decode(it.state, schema.block.ty()))
        })
        .await
    }

    async fn upgrade_identity(&self, type_name: &str, version: u64, json: &str) -> Reply<Value> {
        attempt(async {
            let (schema, stored) =
                (self.identified(type_name)?, Some(raw_state(Stored::Json(json))));
            let request = wire::UpgradeRequest { type_name: type_name.into(), version, stored };
            let it: wire::UpgradeIdentityResponse =
                self.process.call(wire::UPGRADE_IDENTITY, &request).await?;
            let none = || Value::null(Type::Dynamic);
            answer(it.diagnostics, None, || {
                Ok(decode_identity(it.identity, &schema)?.unwrap_or_else(none))
            })
        })
        .await
    }

    async fn read(&self, type_name: &str, current: &Remote, meta: Option<&Value>) -> Reply<Remote> {
        attempt(async {
            let schema = self.managed(type_name)?;
            let request = wire::ReadRequest {
                type_name: type_name.into(),
                state: object(&current.value, &schema)?,
                private: current.private.clone(),
                meta: self.meta(meta)?,
                capabilities: self.capabilities(),
                identity: encode_identity(current.identity.as_ref(), &schema)?,
            };
            let it: wire::ReadResponse = self.process.call(wire::READ, &request).await?;
            answer(it.diagnostics, it.deferred, || {
                decode_remote(&schema, it.state, it.private, it.identity)
            })
        })
        .await
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Reply<Planned> {
        let PlanRequest { type_name, prior, proposed, config, meta } = request;
        if proposed.is_null() && !self.schema.capabilities().plan_destroy {
            let object = Remote { value: proposed.unmarked_deep(), ..prior.clone() };
            return Reply::ok(Planned { object, requires_replace: Vec::new(), legacy: false });
        }
        attempt(async {
            let schema = self.managed(type_name)?;
            let request = wire::PlanRequest {
                type_name: type_name.into(),
                prior: object(&prior.value, &schema)?,
                proposed: object(proposed, &schema)?,
                config: object(config, &schema)?,
                private: prior.private.clone(),
                meta: self.meta(meta)?,
                capabilities: self.capabilities(),
                identity: encode_identity(prior.identity.as_ref(), &schema)?,
            };
            let it: wire::PlanResponse = self.process.call(wire::PLAN, &request).await?;
            answer(it.diagnostics, it.deferred, || {
                let object = decode_remote(&schema, it.state, it.private, it.identity)?;
                let requires_replace = it.requires_replace.into_iter().map(path).collect();
                Ok(Planned { object, requires_replace, legacy: it.legacy })
            })
        })
        .await
    }

    async fn apply(&self, request: ApplyRequest<'_>) -> Reply<Applied> {
        let ApplyRequest { type_name, prior, planned, config, meta } = request;
        attempt(async {
            let schema = self.managed(type_name)?;
            let request = wire::ApplyRequest {
                type_name: type_name.into(),
                prior: object(prior, &schema)?,
                planned: object(&planned.value, &schema)?,
                config: object(config, &schema)?,
                private: planned.private.clone(),
                meta: self.meta(meta)?,
                identity: encode_identity(planned.identity.as_ref(), &schema)?,
            };
            if let Err(error) = self.process.check_alive(wire::APPLY) {
                // An error with no object says that nothing happened; one with no answer leaves that in doubt.
                let object = Remote::new(Value::null(schema.block.ty().clone()));
                let value = Some(Applied { object, legacy: false });
                return Ok(Reply { value, problems: vec![error.into()] });
            }
            let it: wire::ApplyResponse = self.process.call(wire::APPLY, &request).await?;
            // The object may exist now, so nothing else that is wrong with the response may cost us its value.
            let mut problems = problems(it.diagnostics);
            let value =
                decode(it.state, schema.block.ty()).map_err(|problem| problems.push(problem)).ok();
            let identity = decode_identity(it.identity, &schema)
                .map_err(|problem| problems.push(problem))
                .ok()
                .flatten();
            let value = value.map(|value| Applied {
                object: Remote { value, private: it.private, identity },
                legacy: it.legacy,
            });
            Ok(Reply { value, problems })
        })
        .await
    }

    async fn import(&self, type_name: &str, target: ImportTarget<'_>) -> Reply<Vec<Imported>> {
        let imported = |it: wire::ImportedObject| {
            let object =
                decode_remote(&*self.managed(&it.type_name)?, it.state, it.private, it.identity)?;
            Ok(Imported { type_name: it.type_name.into(), object })
        };
        attempt(async {
            let (id, identity) = match target {
                ImportTarget::Id(id) => (id, None),
                ImportTarget::Identity(identity) => {
                    ("", encode_identity(Some(identity), &*self.identified(type_name)?)?)
                }
            };
            let request = wire::ImportRequest {
                type_name: type_name.into(),
                id: id.into(),
                capabilities: self.capabilities(),
                identity,
            };
            let it: wire::ImportResponse = self.process.call(wire::IMPORT, &request).await?;
            answer(it.diagnostics, it.deferred, || it.objects.into_iter().map(imported).collect())
        })
        .await
    }

    async fn move_state(&self, request: MoveRequest<'_>) -> Reply<Remote> {
        attempt(async {
            let schema = self.managed(request.target_type)?;
            let request = wire::MoveRequest {
                source_provider: request.source_provider.into(),
                source_type: request.source_type.into(),
                source_version: request.source_version,
                source: Some(raw_state(request.source)),
                target_type: request.target_type.into(),
                source_private: request.source_private.into(),
                source_identity: request
                    .source_identity
                    .map(|(_, json)| raw_state(Stored::Json(json))),
                source_identity_version: request.source_identity.map_or(0, |(version, _)| version),
            };
            let it: wire::MoveResponse = self.process.call(wire::MOVE, &request).await?;
            answer(it.diagnostics, None, || {
                decode_remote(&schema, it.state, it.private, it.identity)
            })
        })
        .await
    }

    async fn read_data(
        &self,
        type_name: &str,
        config: &Value,
        meta: Option<&Value>,
    ) -> Reply<Value> {
        attempt(async {
            let schema = self.resource(ResourceKind::Data, type_name)?;
            let (config, meta) = (object(config, &schema)?, self.meta(meta)?);
            let request = wire::ReadDataRequest {
                type_name: type_name.into(),
                config,
                meta,
                capabilities: self.capabilities(),
            };
            let it: wire::ReadDataResponse = self.process.call(wire::READ_DATA, &request).await?;
            answer(it.diagnostics, it.deferred, || decode(it.state, schema.block.ty()))
        })
        .await
    }

    async fn open_ephemeral(&self, type_name: &str, config: &Value) -> Reply<Opened> {
        attempt(async {
            let schema = self.resource(ResourceKind::Ephemeral, type_name)?;
            let config = object(config, &schema)?;
            let request = wire::ConfigRequest {
                type_name: type_name.into(),
                config,
                capabilities: self.capabilities(),
            };
            let it: wire::OpenResponse = self.process.call(wire::OPEN, &request).await?;
            answer(it.diagnostics, it.deferred, || {
                Ok(Opened {
                    value: decode(it.result, schema.block.ty())?,
                    lease: lease(it.private, it.renew_at),
                })
            })
        })
        .await
    }

    async fn renew_ephemeral(&self, type_name: &str, private: &[u8]) -> Reply<Lease> {
        attempt(async {
            let request =
                wire::LeaseRequest { type_name: type_name.into(), private: private.into() };
            let it: wire::RenewResponse = self.process.call(wire::RENEW, &request).await?;
            answer(it.diagnostics, None, || Ok(lease(it.private, it.renew_at)))
        })
        .await
    }

    async fn close_ephemeral(&self, type_name: &str, private: &[u8]) -> Reply<()> {
        attempt(async {
            let request =
                wire::LeaseRequest { type_name: type_name.into(), private: private.into() };
            let it: wire::DiagnosticsResponse = self.process.call(wire::CLOSE, &request).await?;
            Ok(Reply::from_problems(problems(it.diagnostics)))
        })
        .await
    }

    async fn generate_config(&self, type_name: &str, object: &Value) -> Option<Reply<Value>> {
        let is_able = self.schema.capabilities().generate_config;
        Some(attempt(is_able.then(|| self.describe(type_name, object))?).await)
    }

    async fn plan_action(&self, type_name: &str, config: &Value) -> Reply<()> {
        attempt(self.rehearse(type_name, config)).await
    }

    async fn invoke_action(
        &self,
        type_name: &str,
        config: &Value,
        progress: ActionProgress,
    ) -> Reply<()> {
        attempt(self.invoke(type_name, config, progress)).await
    }

    async fn list(&self, request: ListRequest<'_>) -> Reply<Vec<Listed>> {
        attempt(self.search(request)).await
    }

    fn call_function(&self, name: &str, arguments: &[Value]) -> Result<Value, FunctionError> {
        let failed = |argument, message| FunctionError { argument, message };
        let missing = || {
            failed(None, format!("the provider {} has no function {name:?}", self.process.name()))
        };
        let signature = self.schema.function(name).ok_or_else(missing)?;
        let encoded = arguments.iter().enumerate().map(|(position, argument)| {
            let parameter = signature.parameters.get(position).or(signature.variadic.as_ref());
            let parameter = parameter
                .ok_or_else(|| failed(Some(position), "there are too many arguments".into()))?;
            encode(argument, &parameter.ty)
                .map_err(|problem| failed(Some(position), problem.detail))
        });
        let request = wire::FunctionRequest {
            name: name.into(),
            arguments: encoded.collect::<Result<_, _>>()?,
        };
        let it: wire::FunctionResponse = self
            .process
            .call_blocking(wire::CALL_FUNCTION, request)
            .map_err(|error| failed(None, error.detail))?;
        if let Some(error) = it.error {
            let position = error.argument.and_then(|position| usize::try_from(position).ok());
            return Err(failed(
                position.filter(|position| *position < arguments.len()),
                error.text,
            ));
        }
        decode(it.result, &signature.returns).map_err(|problem| failed(None, problem.detail))
    }

    async fn stop(&self) {
        // If the request is lost, the calls in flight run to their end.
        self.process.call_raw(wire::STOP, &()).await.ok();
    }
}
