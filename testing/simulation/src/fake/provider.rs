//! The fake cloud's provider. It keeps the plan contract, unless a test gives it quirks.

use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, SystemTime};

use terrane_provider::{
    Applied, ApplyRequest, Attribute, Block, Capabilities, FunctionError, ImportTarget, Imported,
    Lease, MoveRequest, Opened, PlanRequest, Planned, Problem, Provider, ProviderSchema, Remote,
    Reply, ResourceKind, ResourceSchema, Stored,
};
use terrane_state::Operation;
use terrane_value::{Path, Step, Type, Value, json};

use super::{Fault, Shared, World, ids, text, with};

/// The summary of the errors that a test asked for.
pub const INJECTED: &str = "Injected fault";
const FORCE_NEW: [&str; 2] = ["generation", "parents"];
const LEASE: Duration = Duration::from_millis(2);

pub static THING: LazyLock<Arc<Block>> = LazyLock::new(|| {
    Arc::new(Block::of([
        ("id", Attribute::computed(Type::String)),
        ("tag", Attribute::optional(Type::String)),
        ("parents", Attribute::optional(Type::list(Type::String))),
        ("links", Attribute::optional(Type::list(Type::String))),
        ("generation", Attribute::optional(Type::Number)),
        ("revision", Attribute::optional(Type::Number)),
        ("secret", Attribute { write_only: true, ..Attribute::optional(Type::String) }),
    ]))
});

/// `NAME_thing` is at schema version 1. `NAME_lookup` finds the objects that it is given.
pub fn schema(name: &str) -> Arc<ProviderSchema> {
    let list = || Type::list(Type::String);
    let config = Block::of([("endpoints", Attribute::optional(list()))]);
    let lookup =
        Block::of([("of", Attribute::required(list())), ("ids", Attribute::computed(list()))]);
    let token = Block::of([("value", Attribute::computed(Type::String))]);
    let capabilities = Capabilities { plan_destroy: true, ..Capabilities::default() };
    let mut schema = ProviderSchema::new(config, None, capabilities);
    for (kind, suffix, version, block) in [
        (ResourceKind::Managed, "thing", 1, THING.clone()),
        (ResourceKind::Data, "lookup", 0, lookup.into()),
        (ResourceKind::Ephemeral, "token", 0, token.into()),
    ] {
        let build = move || Some(ResourceSchema { version, block, identity: None });
        schema.add_resource(kind, format!("{name}_{suffix}").into(), build);
    }
    schema.into()
}

type Quirk<T> = Option<Box<dyn FnMut(&mut T) + Send>>;

/// Each rewrites a successful reply.
#[derive(Default)]
pub struct Quirks {
    pub upgrade: Quirk<Value>,
    pub read: Quirk<Remote>,
    pub plan: Quirk<Planned>,
    pub apply: Quirk<Applied>,
    pub lookup: Quirk<Value>,
    /// No create ends before a token has been renewed this often.
    pub awaited_renewals: usize,
}

fn bend<T>(quirk: &mut Quirk<T>, mut value: T) -> Reply<T> {
    quirk.iter_mut().for_each(|quirk| quirk(&mut value));
    Reply::ok(value)
}

pub struct Fake {
    world: Shared,
    config: OnceLock<Value>,
}

impl Fake {
    pub fn new(world: Shared) -> Fake {
        Fake { world, config: OnceLock::new() }
    }

    /// The provider works only while the objects that it is configured from exist.
    fn connect(&self, world: &World) -> Result<(), String> {
        let config = self.config.get().ok_or("the provider is not configured")?;
        let reached = world.cloud.require(&ids(config, "endpoints").collect::<Vec<_>>());
        reached.map_err(|why| format!("the provider's endpoint {why}"))
    }

    fn change(&self, world: &mut World, request: ApplyRequest) -> Result<Value, String> {
        let planned = request.planned.value.unmarked_deep();
        if planned.is_null() {
            if !world.cloud.ignores_endpoints {
                self.connect(world)?;
            }
            return world.cloud.delete(&text(request.prior, "id")).map(|()| planned);
        }
        self.connect(world)?;
        if !self.config.get().is_some_and(Value::is_wholly_known) {
            return Err("the provider's configuration is unknown".into());
        }
        if !request.planned.private.ends_with(b"planned") {
            return Err("the plan's private data was lost".into());
        }
        let mut parents = ids(&planned, "parents").chain(ids(&planned, "links"));
        let value = world.cloud.put(&planned)?;
        match parents.find(|id| !world.journal.is_durable(id)) {
            Some(id) => Err(format!("{id} was used before it was durable")),
            None => Ok(value),
        }
    }

    fn lease(&self, call: &str, private: &[u8]) -> Lease {
        self.world.lock().calls.push(format!("{call} token{}", String::from_utf8_lossy(private)));
        Lease { private: [private, b"+"].concat(), renew_at: Some(SystemTime::now() + LEASE) }
    }
}

impl World {
    fn refuse<T>(&mut self, why: String) -> Reply<T> {
        self.violations.push(why.clone());
        Reply::failed(Problem::error("Refused by the cloud", why))
    }

    /// Notes the start of a call, and says how it is to fail.
    fn begin(&mut self, request: ApplyRequest) -> Option<Fault> {
        let (operation, subject, name) = match (request.prior, &request.planned.value) {
            (prior, planned) if prior.is_null() => (Operation::Create, planned, "tag"),
            (prior, planned) if planned.is_null() => (Operation::Delete, prior, "id"),
            (prior, _) => (Operation::Update, prior, "id"),
        };
        let call = format!("{operation:?} {}", text(subject, name)).to_lowercase();
        if !self.journal.permit(operation) {
            self.violations.push(format!("{call} started without a durable intent"));
        }
        self.calls.push(call);
        match &mut self.interrupt_after {
            Some(0) => self.stop.cancel(),
            Some(left) => *left -= 1,
            None => {}
        }
        let tag = text(subject, "tag");
        self.faults.iter().find(|fault| fault.0 == tag && fault.1 == operation).map(|fault| fault.2)
    }

    fn awaits_renewal(&self) -> bool {
        let renewals = self.calls.iter().filter(|call| call.starts_with("renew"));
        self.quirks.awaited_renewals > 0 && renewals.count() < self.quirks.awaited_renewals
    }
}

/// An object's private data is its ID, so that every call can tell whether it got its own.
fn remote(value: Value) -> Remote {
    Remote { private: text(&value, "id").into(), ..Remote::new(value) }
}

fn unsupported<T>() -> Reply<T> {
    Reply::failed(Problem::error("Unsupported call", "The fake provider does not answer this."))
}

#[async_trait::async_trait]
impl Provider for Fake {
    async fn validate_config(&self, _: &Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn configure(&self, config: &Value, _: &str) -> Reply<()> {
        self.world.delay().await;
        match self.config.set(config.unmarked_deep()) {
            Ok(()) => Reply::ok(()),
            Err(_) => self.world.lock().refuse("a provider was configured twice".into()),
        }
    }

    async fn validate_resource(&self, _: ResourceKind, _: &str, _: &Value) -> Reply<()> {
        Reply::ok(())
    }

    /// At version 0, `tag` was called `label`.
    async fn upgrade_state(&self, _: &str, version: u64, stored: Stored<'_>) -> Reply<Value> {
        let Stored::Json(stored) = stored else { return unsupported() };
        let stored = stored.replace(if version == 0 { "\"label\"" } else { "\"tag\"" }, "\"tag\"");
        match json::decode(&stored, THING.ty()) {
            Ok(value) => bend(&mut self.world.lock().quirks.upgrade, value),
            Err(error) => self.world.lock().refuse(error.to_string()),
        }
    }

    async fn upgrade_identity(&self, _: &str, _: u64, _: &str) -> Reply<Value> {
        unsupported()
    }

    async fn read(&self, _: &str, current: &Remote, _: Option<&Value>) -> Reply<Remote> {
        self.world.delay().await;
        let mut world = self.world.lock();
        let id = text(&current.value, "id");
        if !current.private.starts_with(id.as_bytes()) {
            return world.refuse(format!("{id} was read without its private data"));
        }
        let value = world.cloud.things.get(&id).map(|thing| thing.value.clone());
        let value = value.unwrap_or_else(|| Value::null(THING.ty().clone()));
        bend(&mut world.quirks.read, Remote { value, ..current.clone() })
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Reply<Planned> {
        let (prior, mut value) = (&request.prior.value, request.proposed.unmarked_deep());
        let mut world = self.world.lock();
        if !request.prior.private.starts_with(text(prior, "id").as_bytes()) {
            return world.refuse("an object was planned without its private data".into());
        }
        if prior.is_null() {
            value = with(&value, "id", Value::unknown(Type::String));
        }
        // As many providers do, it names these whether or not they change.
        let forcing = FORCE_NEW.iter().filter(|_| !prior.is_null() && !value.is_null());
        let requires_replace =
            forcing.map(|&name| Path(vec![Step::Attribute(name.into())])).collect();
        let private = [&request.prior.private[..], b" planned"].concat();
        let object = Remote { private, ..Remote::new(value) };
        bend(&mut world.quirks.plan, Planned { object, requires_replace, legacy: false })
    }

    async fn apply(&self, request: ApplyRequest<'_>) -> Reply<Applied> {
        let fault = self.world.lock().begin(request);
        self.world.delay().await;
        while self.world.lock().awaits_renewal() {
            tokio::time::sleep(LEASE).await;
        }
        let mut reply = {
            let mut world = self.world.lock();
            let outcome = match fault {
                Some(Fault::Silent) => return Reply::failed(Problem::error(INJECTED, "")),
                Some(Fault::Empty) => Ok(Value::null(THING.ty().clone())),
                Some(Fault::Partial) if request.planned.value.is_null() => {
                    Ok(request.prior.unmarked_deep())
                }
                _ => self.change(&mut world, request),
            };
            match outcome.map(|value| Applied { object: remote(value), legacy: false }) {
                Ok(applied) => bend(&mut world.quirks.apply, applied),
                Err(why) => world.refuse(why),
            }
        };
        reply.problems.extend(fault.map(|_| Problem::error(INJECTED, "")));
        self.world.delay().await;
        reply
    }

    async fn import(&self, _: &str, _: ImportTarget<'_>) -> Reply<Vec<Imported>> {
        unsupported()
    }

    async fn move_state(&self, _: MoveRequest<'_>) -> Reply<Remote> {
        unsupported()
    }

    async fn read_data(&self, _: &str, config: &Value, _: Option<&Value>) -> Reply<Value> {
        self.world.delay().await;
        let config = config.unmarked_deep();
        let found = config.get("of").cloned().expect("the schema has it");
        bend(&mut self.world.lock().quirks.lookup, with(&config, "ids", found))
    }

    async fn open_ephemeral(&self, _: &str, config: &Value) -> Reply<Opened> {
        let value = with(config, "value", Value::string("hunter2"));
        Reply::ok(Opened { value, lease: self.lease("open", b"") })
    }

    async fn renew_ephemeral(&self, _: &str, private: &[u8]) -> Reply<Lease> {
        Reply::ok(self.lease("renew", private))
    }

    async fn close_ephemeral(&self, _: &str, private: &[u8]) -> Reply<()> {
        self.lease("close", private);
        Reply::ok(())
    }

    fn call_function(&self, name: &str, _: &[Value]) -> Result<Value, FunctionError> {
        Err(FunctionError { argument: None, message: format!("there is no function {name}") })
    }

    async fn stop(&self) {}
}
