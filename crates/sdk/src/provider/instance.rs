//! One configuration of a provider, as the engine or the plugin server calls it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use parking_lot::Mutex;
use terrane_provider::contract::drop_unknown_attributes;
use terrane_provider::{
    Applied, ApplyRequest, FunctionError, ImportTarget, Imported, Lease, MoveRequest, Opened,
    PlanRequest, Planned, Remote, Reply, ResourceKind, Stored,
};
use terrane_value::{Str, Value};
use tokio_util::sync::CancellationToken;

use super::{Entry, Types};
use crate::call::context::{Configured, Locks, guarded};
use crate::schema::Style;
use crate::{Api, Builder, Context, Environment, Error, Identities, Result, Schema, Setup};

pub(crate) struct Instance<A: Api> {
    types: Arc<Builder<A>>,
    environment: Environment,
    identities: Identities,
    api: Mutex<Arc<Configured<A>>>,
    can_defer: AtomicBool,
    stop: CancellationToken,
    locks: Locks,
}

fn unmarked(object: &Remote) -> Remote {
    Remote { value: object.value.unmarked_deep(), ..object.clone() }
}

impl<A: Api> Instance<A> {
    pub fn new(types: Arc<Builder<A>>, environment: Environment, identities: Identities) -> Self {
        let api = Mutex::new(Arc::new(Configured::NotYet));
        Self {
            types,
            environment,
            identities,
            api,
            can_defer: AtomicBool::new(false),
            stop: CancellationToken::new(),
            locks: Locks::default(),
        }
    }

    fn identified(&self, mut object: Remote, had_identity: bool) -> Remote {
        object.identity.take_if(|_| self.identities != Identities::Always && !had_identity);
        object
    }

    fn context(&self, type_name: &str, schema: Arc<Schema>) -> Arc<Context<A>> {
        Arc::new(Context {
            type_name: type_name.to_owned(),
            schema,
            can_defer: self.can_defer.load(Ordering::Relaxed),
            api: self.api.lock().clone(),
            stop: self.stop.clone(),
            locks: self.locks.clone(),
            problems: Mutex::default(),
        })
    }

    /// Runs a handler of the type with this name.
    async fn run<'a, H: ?Sized, T, F: Future<Output = Result<T>>>(
        &self,
        (kind, entries): (ResourceKind, &'a BTreeMap<Str, Entry<H>>),
        (verb, type_name): (&str, &str),
        work: impl FnOnce(&'a H, Arc<Context<A>>) -> F,
    ) -> Reply<T> {
        let Some(entry) = entries.get(type_name) else {
            return Reply::unsupported(kind, type_name);
        };
        let cx = self.context(type_name, entry.schema());
        cx.reply(verb, work(&entry.handler, cx.clone())).await
    }

    fn resources(&self) -> (ResourceKind, &BTreeMap<Str, Entry<dyn crate::RawResource<A>>>) {
        (ResourceKind::Managed, &self.types.resources)
    }

    fn ephemerals(&self) -> (ResourceKind, &BTreeMap<Str, Entry<dyn crate::data::Source<A>>>) {
        (ResourceKind::Ephemeral, &self.types.ephemerals)
    }

    async fn validate(&self, name: &str, schema: Arc<Schema>, config: &Value) -> Reply<()> {
        let cx = self.context(name, schema);
        let reply = cx.reply("validate", async {
            if let Some(advice) = &cx.schema.deprecation {
                cx.warn(format!("{name} is deprecated"), advice.as_str());
            }
            cx.schema
                .table
                .validate(&config.unmarked_deep())
                .into_iter()
                .for_each(|it| cx.report(it));
            Ok(())
        });
        Reply::from_problems(reply.await.problems)
    }
}

#[async_trait]
impl<A: Api> terrane_provider::Provider for Instance<A> {
    async fn validate_config(&self, config: &Value) -> Reply<()> {
        self.validate("the provider", self.types.config.clone(), config).await
    }

    async fn configure(&self, config: &Value, tool_version: &str) -> Reply<()> {
        if !config.is_wholly_known() && !A::TAKES_UNKNOWNS {
            *self.api.lock() = Arc::new(Configured::Unknown);
            return Reply::ok(());
        }
        let table = &self.types.config.table;
        let mut setup = Setup {
            config: if config.is_null() { table.empty() } else { config.unmarked_deep() },
            tool_version: tool_version.to_owned(),
            environment: self.environment.clone(),
            warnings: Mutex::default(),
        };
        let work = guarded(async {
            setup.complete(table)?;
            A::configure(&setup).await
        });
        let outcome = self.stop.run_until_cancelled(work).await;
        let mut problems = std::mem::take(&mut *setup.warnings.lock());
        match outcome.unwrap_or_else(|| Err(Error::new("The run was interrupted."))) {
            Ok(api) => *self.api.lock() = Arc::new(Configured::Ready(Arc::new(api))),
            Err(error) => {
                problems.extend(error.into_problems("Cannot configure the provider", table))
            }
        }
        Reply::from_problems(problems)
    }

    async fn validate_resource(&self, kind: ResourceKind, name: &str, config: &Value) -> Reply<()> {
        match self.types.schema(kind, name) {
            Some(schema) => self.validate(name, schema, config).await,
            None => Reply::unsupported(kind, name),
        }
    }

    async fn upgrade_state(&self, name: &str, version: u64, stored: Stored<'_>) -> Reply<Value> {
        self.run(self.resources(), ("read the stored", name), |it, cx| async move {
            it.upgrade(&cx, version, stored).await
        })
        .await
    }

    async fn upgrade_identity(&self, name: &str, _version: u64, json: &str) -> Reply<Value> {
        self.run(self.resources(), ("read the identity of", name), |_, cx| async move {
            let identity = cx.schema.identity.as_ref();
            let ty = identity.ok_or_else(|| Error::new("This type has no identity."))?.table.ty();
            // Terraform asks even for an object that was stored before its type had identities.
            if json.is_empty() {
                return Ok(Value::null(ty.clone()));
            }
            Ok(terrane_value::json::decode(&drop_unknown_attributes(json, ty), ty)?)
        })
        .await
    }

    async fn read(&self, name: &str, current: &Remote, _meta: Option<&Value>) -> Reply<Remote> {
        self.run(self.resources(), ("read", name), |it, cx| async move {
            Ok(self.identified(it.read(&cx, &unmarked(current)).await?, current.identity.is_some()))
        })
        .await
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Reply<Planned> {
        self.run(self.resources(), ("plan", request.type_name), |it, cx| async move {
            let (prior, config) = (&unmarked(request.prior), &request.config.unmarked_deep());
            let proposed = &request.proposed.unmarked_deep();
            if proposed.is_null() {
                let object = Remote { value: proposed.clone(), ..prior.clone() };
                return Ok(Planned { object, requires_replace: Vec::new(), legacy: false });
            }
            it.plan(&cx, PlanRequest { prior, config, proposed, ..request }).await
        })
        .await
    }

    async fn apply(&self, request: ApplyRequest<'_>) -> Reply<Applied> {
        let (prior, config) = (&request.prior.unmarked_deep(), &request.config.unmarked_deep());
        let request =
            ApplyRequest { prior, config, planned: &unmarked(request.planned), ..request };
        let verb = match (prior.is_null(), request.planned.value.is_null()) {
            (true, _) => "create",
            (_, true) => "delete",
            _ => "update",
        };
        self.run(self.resources(), (verb, request.type_name), |it, cx| async move {
            let object = guarded(it.apply(&cx, request)).await.unwrap_or_else(|error| {
                cx.fail(verb, error);
                Remote { value: prior.clone(), ..request.planned.clone() }
            });
            let object = self.identified(object, request.planned.identity.is_some());
            Ok(Applied { object, legacy: cx.schema.style == Style::Legacy })
        })
        .await
    }

    async fn import(&self, name: &str, target: ImportTarget<'_>) -> Reply<Vec<Imported>> {
        self.run(self.resources(), ("import", name), |it, cx| async move {
            let is_by_identity = matches!(target, ImportTarget::Identity(_));
            let object = self.identified(it.import(&cx, target).await?, is_by_identity);
            Ok(vec![Imported { type_name: name.into(), object }])
        })
        .await
    }

    async fn move_state(&self, request: MoveRequest<'_>) -> Reply<Remote> {
        self.run(self.resources(), ("move to", request.target_type), |it, cx| async move {
            let is_own = format!("/{}", request.source_provider)
                .ends_with(&format!("/{}", self.types.source));
            if !is_own || !cx.schema.former_names.iter().any(|name| name == request.source_type) {
                let (name, provider) = (request.source_type, request.source_provider);
                return Err(Error::new(format!("It cannot take over a {name} of {provider}.")));
            }
            let value = it.upgrade(&cx, request.source_version, request.source).await?;
            let identity = cx.schema.identity_of(&value)?;
            let object = Remote { value, private: request.source_private.to_vec(), identity };
            Ok(self.identified(object, request.source_identity.is_some()))
        })
        .await
    }

    async fn read_data(&self, name: &str, config: &Value, _meta: Option<&Value>) -> Reply<Value> {
        let sources = (ResourceKind::Data, &self.types.data_sources);
        self.run(sources, ("read", name), |it, cx| async move {
            Ok(it.open(&cx, &config.unmarked_deep()).await?.value)
        })
        .await
    }

    async fn open_ephemeral(&self, name: &str, config: &Value) -> Reply<Opened> {
        self.run(self.ephemerals(), ("open", name), |it, cx| async move {
            it.open(&cx, &config.unmarked_deep()).await
        })
        .await
    }

    async fn renew_ephemeral(&self, name: &str, private: &[u8]) -> Reply<Lease> {
        self.run(self.ephemerals(), ("renew", name), |it, cx| async move {
            it.renew(&cx, private).await
        })
        .await
    }

    async fn close_ephemeral(&self, name: &str, private: &[u8]) -> Reply<()> {
        self.run(self.ephemerals(), ("close", name), |it, cx| async move {
            it.close(&cx, private).await
        })
        .await
    }

    fn call_function(&self, name: &str, arguments: &[Value]) -> Result<Value, FunctionError> {
        let function = self.types.functions.get(name).ok_or_else(|| FunctionError {
            argument: None,
            message: format!("this provider has no function {name:?}"),
        })?;
        function.call(arguments)
    }

    fn allow_deferral(&self) {
        self.can_defer.store(true, Ordering::Relaxed);
    }

    async fn stop(&self) {
        self.stop.cancel();
    }
}
