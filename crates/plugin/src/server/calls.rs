//! Answers each call of protocol 6 by asking a [`Provider`].

use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use terrane_provider::{
    ApplyRequest, FunctionError, ImportTarget, Lease, MoveRequest, PlanRequest, Problem, Provider,
    ProviderSchema, Remote, Reply, ResourceKind, ResourceSchema, Stored,
};
use terrane_value::Value;

use super::{Server, schema};
use crate::grpc::{CallError, frame};
use crate::values::{
    decode, decode_identity, decode_remote, diagnostics, encode, encode_identity, encode_path,
    timestamp,
};
use crate::wire::{self, ClientCapabilities, Encoded, Protocol};

use ResourceKind::{Data, Ephemeral, Managed};

/// A call that fails before or after the provider has its say.
type Answer<T> = Result<T, Problem>;

pub struct Service {
    pub provider: Arc<dyn Provider>,
    schema: Arc<ProviderSchema>,
}

impl Service {
    pub fn new(server: &Server) -> Arc<Self> {
        Arc::new(Self { provider: (server.start)(), schema: server.schema.clone() })
    }

    pub async fn answer(&self, path: &str, message: Bytes) -> Result<Bytes, CallError> {
        macro_rules! routes {
            ($($method:ident($request:pat) => $response:expr,)*) => {$(
                if path == wire::$method.path(Protocol::V6) {
                    let $request = Message::decode(message)
                        .map_err(|error| CallError::Refused(error.to_string()))?;
                    let response: Answer<_> = $response;
                    let refused = |it: Problem| CallError::Refused(format!("{}: {}", it.summary, it.detail));
                    return frame(&response.map_err(refused)?);
                }
            )*};
        }
        routes! {
            READ(it) => self.read(it).await,
            PLAN(it) => self.plan(it).await,
            APPLY(it) => self.apply(it).await,
            UPGRADE_STATE(it) => self.upgrade_state(it).await,
            UPGRADE_IDENTITY(it) => self.upgrade_identity(it).await,
            VALIDATE_MANAGED(it) => self.validate(Managed, it).await,
            VALIDATE_DATA(it) => self.validate(Data, it).await,
            VALIDATE_EPHEMERAL(it) => self.validate(Ephemeral, it).await,
            VALIDATE_CONFIG(it) => self.validate_config(it).await,
            CONFIGURE(it) => self.configure(it).await,
            IMPORT(it) => self.import(it).await,
            MOVE(it) => self.move_state(it).await,
            READ_DATA(it) => self.read_data(it).await,
            OPEN(it) => self.open(it).await,
            RENEW(it) => Ok(self.renew(it).await),
            CLOSE(it) => Ok(self.close(it).await),
            CALL_FUNCTION(it) => Ok(self.call_function(it)),
            GET_METADATA(()) => Ok(schema::metadata(&self.schema)),
            GET_SCHEMA(()) => Ok(schema::schemas(&self.schema)),
            GET_IDENTITIES(()) => Ok(schema::identities(&self.schema)),
            GET_FUNCTIONS(()) => Ok(wire::FunctionsResponse { functions: schema::functions(&self.schema) }),
            STOP(()) => { self.provider.stop().await; Ok(()) },
        }
        Err(CallError::Unimplemented)
    }

    fn resource(&self, kind: ResourceKind, name: &str) -> Answer<Arc<ResourceSchema>> {
        self.schema.resource(kind, name).ok_or_else(|| {
            Problem::error(format!("Unsupported {kind}"), format!("This provider has no {name:?}."))
        })
    }

    fn meta(&self, meta: Option<Encoded>) -> Answer<Option<Value>> {
        self.schema.meta().map(|block| decode(meta, block.ty())).transpose()
    }

    async fn validate_config(&self, it: wire::ValidateConfigRequest) -> Answer<impl Message> {
        let reply =
            self.provider.validate_config(&decode(it.config, self.schema.config().ty())?).await;
        Ok(wire::ValidateConfigResponse { diagnostics: diagnostics(reply.problems) })
    }

    async fn configure(&self, it: wire::ConfigureRequest) -> Answer<impl Message> {
        if it.capabilities.is_some_and(|it| it.deferral) {
            self.provider.allow_deferral();
        }
        let config = decode(it.config, self.schema.config().ty())?;
        Ok(only_problems(self.provider.configure(&config, &it.tool_version).await))
    }

    async fn validate(&self, kind: ResourceKind, it: wire::ConfigRequest) -> Answer<impl Message> {
        let block = self.resource(kind, &it.type_name)?.block.clone();
        let config = decode(it.config, block.ty())?;
        let mut reply = self.provider.validate_resource(kind, &it.type_name, &config).await;
        if kind == Managed && !it.capabilities.is_some_and(|it| it.write_only) {
            let mut paths = block.write_only_paths(&config);
            paths.retain(|path| config.at(path).is_some_and(|value| !value.is_null()));
            let detail = "This version would save the value in its plans. Use 1.11 or later.";
            let refusal = Problem::error("Write-only arguments are not supported", detail);
            reply.problems.extend(paths.into_iter().map(|path| refusal.clone().at(path)));
        }
        Ok(only_problems(reply))
    }

    async fn upgrade_state(&self, it: wire::UpgradeRequest) -> Answer<impl Message> {
        let (schema, raw) = (self.resource(Managed, &it.type_name)?, it.stored.unwrap_or_default());
        let reply = self.provider.upgrade_state(&it.type_name, it.version, stored(&raw)?).await;
        Ok(wire::UpgradeStateResponse {
            state: state(&schema, reply.value.as_ref())?,
            diagnostics: diagnostics(reply.problems),
        })
    }

    async fn upgrade_identity(&self, it: wire::UpgradeRequest) -> Answer<impl Message> {
        let (schema, raw) = (self.resource(Managed, &it.type_name)?, it.stored.unwrap_or_default());
        let reply = self.provider.upgrade_identity(&it.type_name, it.version, text(&raw)?).await;
        Ok(wire::UpgradeIdentityResponse {
            identity: encode_identity(reply.value.as_ref(), &schema)?,
            diagnostics: diagnostics(reply.problems),
        })
    }

    async fn read(&self, it: wire::ReadRequest) -> Answer<impl Message> {
        let schema = self.resource(Managed, &it.type_name)?;
        let current = decode_remote(&schema, it.state, it.private, it.identity)?;
        let mut reply =
            self.provider.read(&it.type_name, &current, self.meta(it.meta)?.as_ref()).await;
        let deferred = defer(&mut reply, it.capabilities, || current);
        let Object { state, private, identity } = Object::of(&schema, reply.value)?;
        let diagnostics = diagnostics(reply.problems);
        Ok(wire::ReadResponse { state, private, identity, deferred, diagnostics })
    }

    async fn plan(&self, it: wire::PlanRequest) -> Answer<impl Message> {
        let (type_name, schema) = (&it.type_name, self.resource(Managed, &it.type_name)?);
        let (block, meta) = (&schema.block, self.meta(it.meta)?);
        let prior = &decode_remote(&schema, it.prior, it.private, it.identity)?;
        let (proposed, config) =
            (&decode(it.proposed, block.ty())?, &decode(it.config, block.ty())?);
        let request = PlanRequest { type_name, prior, proposed, config, meta: meta.as_ref() };
        let mut reply = self.provider.plan(request).await;
        let deferred = defer(&mut reply, it.capabilities, || {
            let value =
                block.without_write_only(&terrane_provider::contract::planned_data(block, config));
            let object = Remote { value, ..prior.clone() };
            terrane_provider::Planned { object, requires_replace: Vec::new(), legacy: false }
        });
        let legacy = reply.value.as_ref().is_some_and(|it| it.legacy);
        let paths = reply.value.iter().flat_map(|it| &it.requires_replace);
        let requires_replace = paths.map(encode_path).collect();
        let Object { state, private, identity } =
            Object::of(&schema, reply.value.map(|it| it.object))?;
        let diagnostics = diagnostics(reply.problems);
        Ok(wire::PlanResponse {
            state,
            requires_replace,
            private,
            diagnostics,
            legacy,
            deferred,
            identity,
        })
    }

    async fn apply(&self, it: wire::ApplyRequest) -> Answer<impl Message> {
        let (type_name, schema) = (&it.type_name, self.resource(Managed, &it.type_name)?);
        let (ty, meta) = (schema.block.ty(), self.meta(it.meta)?);
        let planned = &decode_remote(&schema, it.planned, it.private, it.identity)?;
        let (prior, config) = (&decode(it.prior, ty)?, &decode(it.config, ty)?);
        let request = ApplyRequest { type_name, prior, planned, config, meta: meta.as_ref() };
        let reply = self.provider.apply(request).await;
        let legacy = reply.value.as_ref().is_some_and(|it| it.legacy);
        let Object { state, private, identity } =
            Object::of(&schema, reply.value.map(|it| it.object))?;
        let diagnostics = diagnostics(reply.problems);
        Ok(wire::ApplyResponse { state, private, diagnostics, legacy, identity })
    }

    async fn import(&self, it: wire::ImportRequest) -> Answer<impl Message> {
        let schema = self.resource(Managed, &it.type_name)?;
        let identity = decode_identity(it.identity, &schema)?;
        let target = identity.as_ref().map_or(ImportTarget::Id(&it.id), ImportTarget::Identity);
        let mut reply = self.provider.import(&it.type_name, target).await;
        let deferred = defer(&mut reply, it.capabilities, || {
            let object = Remote::new(Value::unknown(schema.block.ty().clone()));
            vec![terrane_provider::Imported { type_name: it.type_name.as_str().into(), object }]
        });
        let objects = reply.value.into_iter().flatten().map(|found| {
            let schema = self.resource(Managed, &found.type_name)?;
            let Object { state, private, identity } = Object::of(&schema, Some(found.object))?;
            Ok(wire::ImportedObject {
                type_name: found.type_name.to_string(),
                state,
                private,
                identity,
            })
        });
        let objects = objects.collect::<Answer<_>>()?;
        Ok(wire::ImportResponse { objects, diagnostics: diagnostics(reply.problems), deferred })
    }

    async fn move_state(&self, it: wire::MoveRequest) -> Answer<impl Message> {
        let (schema, source) =
            (self.resource(Managed, &it.target_type)?, it.source.unwrap_or_default());
        let identity =
            it.source_identity.as_ref().map(text).transpose()?.filter(|it| !it.is_empty());
        let request = MoveRequest {
            source_provider: &it.source_provider,
            source_type: &it.source_type,
            source_version: it.source_version,
            source: stored(&source)?,
            source_private: &it.source_private,
            source_identity: identity.map(|json| (it.source_identity_version, json)),
            target_type: &it.target_type,
        };
        let reply = self.provider.move_state(request).await;
        let Object { state, private, identity } = Object::of(&schema, reply.value)?;
        Ok(wire::MoveResponse {
            state,
            diagnostics: diagnostics(reply.problems),
            private,
            identity,
        })
    }

    async fn read_data(&self, it: wire::ReadDataRequest) -> Answer<impl Message> {
        let (schema, meta) = (self.resource(Data, &it.type_name)?, self.meta(it.meta)?);
        let config = decode(it.config, schema.block.ty())?;
        let mut reply = self.provider.read_data(&it.type_name, &config, meta.as_ref()).await;
        let deferred =
            defer(&mut reply, it.capabilities, || Value::unknown(schema.block.ty().clone()));
        let state = state(&schema, reply.value.as_ref())?;
        Ok(wire::ReadDataResponse { state, diagnostics: diagnostics(reply.problems), deferred })
    }

    async fn open(&self, it: wire::ConfigRequest) -> Answer<impl Message> {
        let schema = self.resource(Ephemeral, &it.type_name)?;
        let config = decode(it.config, schema.block.ty())?;
        let mut reply = self.provider.open_ephemeral(&it.type_name, &config).await;
        let deferred = defer(&mut reply, it.capabilities, || {
            let value = Value::unknown(schema.block.ty().clone());
            terrane_provider::Opened { value, lease: Lease::default() }
        });
        let result = state(&schema, reply.value.as_ref().map(|it| &it.value))?;
        let Lease { private, renew_at } = reply.value.map(|it| it.lease).unwrap_or_default();
        let (diagnostics, renew_at) = (diagnostics(reply.problems), renew_at.map(timestamp));
        Ok(wire::OpenResponse { diagnostics, renew_at, result, private, deferred })
    }

    async fn renew(&self, it: wire::LeaseRequest) -> impl Message {
        let reply = self.provider.renew_ephemeral(&it.type_name, &it.private).await;
        let Lease { private, renew_at } = reply.value.unwrap_or_default();
        let (diagnostics, renew_at) = (diagnostics(reply.problems), renew_at.map(timestamp));
        wire::RenewResponse { diagnostics, renew_at, private }
    }

    async fn close(&self, it: wire::LeaseRequest) -> impl Message {
        only_problems(self.provider.close_ephemeral(&it.type_name, &it.private).await)
    }

    fn call_function(&self, it: wire::FunctionRequest) -> impl Message {
        let failed = |message: String| FunctionError { argument: None, message };
        let call = || {
            let signature = self.schema.function(&it.name);
            let signature =
                signature.ok_or_else(|| failed(format!("there is no function {:?}", it.name)))?;
            let parameters = signature.parameters.iter().chain(signature.variadic.iter().cycle());
            let arguments = it.arguments.into_iter().zip(parameters);
            let arguments: Answer<Vec<_>> =
                arguments.map(|(it, to)| decode(Some(it), &to.ty)).collect();
            let arguments = arguments.map_err(|problem| failed(problem.detail))?;
            let result = self.provider.call_function(&it.name, &arguments)?;
            encode(&result, &signature.returns).map_err(|problem| failed(problem.detail))
        };
        match call() {
            Ok(result) => wire::FunctionResponse { result: Some(result), error: None },
            Err(FunctionError { argument, message: text }) => {
                let argument = argument.and_then(|position| position.try_into().ok());
                wire::FunctionResponse {
                    result: None,
                    error: Some(wire::FunctionFailure { text, argument }),
                }
            }
        }
    }
}

/// The three parts of a reply that describe an object.
#[derive(Default)]
struct Object {
    state: Option<Encoded>,
    private: Vec<u8>,
    identity: Option<wire::Identity>,
}

impl Object {
    fn of(schema: &ResourceSchema, object: Option<Remote>) -> Answer<Self> {
        let Some(Remote { value, private, identity }) = object else { return Ok(Self::default()) };
        let identity = encode_identity(identity.as_ref(), schema)?;
        Ok(Self { state: state(schema, Some(&value))?, private, identity })
    }
}

fn state(schema: &ResourceSchema, value: Option<&Value>) -> Answer<Option<Encoded>> {
    value.map(|value| encode(value, schema.block.ty())).transpose()
}

fn only_problems(reply: Reply<()>) -> wire::DiagnosticsResponse {
    wire::DiagnosticsResponse { diagnostics: diagnostics(reply.problems) }
}

fn text(raw: &wire::RawState) -> Answer<&str> {
    str::from_utf8(&raw.json).map_err(|error| Problem::error("Unreadable state", error.to_string()))
}

fn stored(raw: &wire::RawState) -> Answer<Stored<'_>> {
    Ok(if raw.json.is_empty() { Stored::Flat(&raw.flat) } else { Stored::Json(text(raw)?) })
}

/// Where the host allows it and every error is one that may pass, answers with `stand_in` instead.
fn defer<T>(
    reply: &mut Reply<T>,
    capabilities: Option<ClientCapabilities>,
    stand_in: impl FnOnce() -> T,
) -> Option<wire::Deferred> {
    capabilities.filter(|it| it.deferral)?;
    let reasons = reply.problems.iter().filter(|it| it.is_error()).map(|it| it.deferral);
    let reason = *reasons.collect::<Option<Vec<_>>>()?.first()?;
    reply.problems.retain(|it| !it.is_error());
    reply.value = Some(stand_in());
    Some(wire::Deferred { reason: reason as i32 })
}
