//! A provider of bells, which can be imported, listed and rung, and a project that uses it.

use std::cell::{Cell, RefCell};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use terrane_addr::ProviderAddr;
use terrane_config::{LoadOptions, Loader, Schemas, Snapshot};
use terrane_diag::{Diagnostic, Diagnostics, Sources};
use terrane_engine::{Engine, Host, Launcher, Observer, Parallelism, Project};
use terrane_plan::Event;
use terrane_provider::builtin::{self, Builtin};
use terrane_provider::*;
use terrane_render::Style;
use terrane_render::human::Progress;
use terrane_render::json::Stream;
use terrane_state::{Entry, Haste, RecordError, Recorder, State, Ticket};
use terrane_syntax::Dialect;
use terrane_value::{Step, Type, Value, json};

fn schema() -> ProviderSchema {
    let text = || Attribute::optional(Type::String);
    let bell = Block::of([
        ("code", Attribute { sensitive: true, ..text() }),
        ("name", text()),
        ("weight", Attribute::optional(Type::Number)),
    ]);
    let ring = Block::of([("say", text()), ("token", Attribute { write_only: true, ..text() })]);
    let identity = IdentitySchema { version: 2, block: Block::of([("name", text())]).into() };
    let types = [
        (ResourceKind::Managed, "fake_bell", bell, Some(identity)),
        (ResourceKind::List, "fake_bell", Block::of([("prefix", text())]), None),
        (ResourceKind::Action, "fake_ring", ring, None),
    ];
    let mut schema = ProviderSchema::new(Block::default(), None, Capabilities::default());
    for (kind, name, block, identity) in types {
        schema.add_resource(kind, name.into(), || {
            Some(ResourceSchema { version: 0, block: block.into(), identity })
        });
    }
    schema
}

fn bell(name: &str) -> Value {
    json::decode_implied(&format!(r#"{{"code": "hush", "name": "{name}", "weight": 0}}"#)).unwrap()
}

fn argument<'v>(config: &'v Value, name: &str) -> &'v str {
    config.get(name).and_then(Value::as_str).map_or("", |text| text)
}

fn unused<T>() -> Reply<T> {
    Reply::failed(Problem::error("Unexpected call", ""))
}

/// With more reads than this in flight, some bells are not found.
const QUOTA: usize = 20;

pub const ONE_AT_A_TIME: Parallelism = Parallelism::AtMost(NonZeroUsize::MIN);

#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    Validate,
    Plan,
    Planned,
}

thread_local! {
    static READING: Cell<usize> = const { Cell::new(0) };
    pub static LIMIT: Cell<Option<NonZeroUsize>> = const { Cell::new(None) };
    pub static PARALLELISM: Cell<Parallelism> = const { Cell::new(ONE_AT_A_TIME) };
    /// Each validation, and the start and the end of each plan.
    pub static CALLS: RefCell<Vec<Call>> = const { RefCell::new(Vec::new()) };
    pub static MOST_READING: Cell<usize> = const { Cell::new(0) };
}

struct Bells;

#[async_trait]
impl Provider for Bells {
    async fn validate_config(&self, _: &Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn configure(&self, _: &Value, _: &str) -> Reply<()> {
        Reply::ok(())
    }

    async fn validate_resource(&self, _: ResourceKind, _: &str, config: &Value) -> Reply<()> {
        CALLS.with_borrow_mut(|calls| calls.push(Call::Validate));
        let path = terrane_value::Path(vec![Step::Attribute("weight".into())]);
        match config.get("weight") == Some(&Value::number(0_i64)) {
            true => Reply::failed(Problem::error("A bell has weight", "").at(path)),
            false => Reply::ok(()),
        }
    }

    async fn import(&self, type_name: &str, target: ImportTarget<'_>) -> Reply<Vec<Imported>> {
        let ImportTarget::Id(name) = target else { return unused() };
        Reply::ok(vec![Imported { type_name: type_name.into(), object: Remote::new(bell(name)) }])
    }

    async fn read(&self, _: &str, current: &Remote, _: Option<&Value>) -> Reply<Remote> {
        let crowd = READING.replace(READING.get() + 1) + 1;
        MOST_READING.set(MOST_READING.get().max(crowd));
        tokio::time::sleep(Duration::from_millis(1)).await;
        READING.set(READING.get() - 1);
        let gone = Reply::ok(Remote::new(Value::null(current.value.ty())));
        match argument(&current.value, "name") {
            "melted" => gone,
            "shy" if crowd > QUOTA => gone,
            "loud" if crowd > QUOTA => Reply::failed(Problem::error("Too many requests", "")),
            _ => Reply::ok(Remote::new(current.value.unmarked_deep())),
        }
    }

    async fn plan_action(&self, _: &str, _: &Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn invoke_action(&self, _: &str, config: &Value, progress: ActionProgress) -> Reply<()> {
        let said = format!("{}{}", argument(config, "say"), argument(config, "token"));
        if said == "crack" {
            return Reply::failed(Problem::error("Cracked", "It rings no more."));
        }
        progress.send(said).unwrap();
        Reply::ok(())
    }

    async fn list(&self, request: ListRequest<'_>) -> Reply<Vec<Listed>> {
        let names = ["alto", "bass", "baritone"].into_iter();
        let matching = names.filter(|name| name.starts_with(argument(request.config, "prefix")));
        let listed = |name: &str| Listed {
            display_name: name.to_uppercase(),
            identity: Value::object([("name".into(), Value::string(name))]),
            object: request.include_objects.then(|| bell(name)),
        };
        Reply::ok(matching.take(request.limit).map(listed).collect())
    }

    async fn upgrade_state(&self, _: &str, _: u64, stored: Stored<'_>) -> Reply<Value> {
        let Stored::Json(text) = stored else { return unused() };
        Reply::ok(json::decode_implied(text).unwrap())
    }

    async fn upgrade_identity(&self, _: &str, _: u64, _: &str) -> Reply<Value> {
        unused()
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Reply<Planned> {
        CALLS.with_borrow_mut(|calls| calls.push(Call::Plan));
        tokio::time::sleep(Duration::from_millis(1)).await;
        CALLS.with_borrow_mut(|calls| calls.push(Call::Planned));
        let object = Remote::new(request.proposed.clone());
        Reply::ok(Planned { object, requires_replace: Vec::new(), legacy: false })
    }

    async fn apply(&self, _: ApplyRequest<'_>) -> Reply<Applied> {
        unused()
    }

    async fn move_state(&self, _: MoveRequest<'_>) -> Reply<Remote> {
        unused()
    }

    async fn read_data(&self, _: &str, _: &Value, _: Option<&Value>) -> Reply<Value> {
        unused()
    }

    async fn open_ephemeral(&self, _: &str, _: &Value) -> Reply<Opened> {
        unused()
    }

    async fn renew_ephemeral(&self, _: &str, _: &[u8]) -> Reply<Lease> {
        unused()
    }

    async fn close_ephemeral(&self, _: &str, _: &[u8]) -> Reply<()> {
        unused()
    }

    fn call_function(&self, _: &str, _: &[Value]) -> Result<Value, FunctionError> {
        Err(FunctionError { argument: None, message: "there are no functions".into() })
    }

    async fn stop(&self) {}
}

/// What the last run printed, for people and for programs.
#[derive(Default)]
pub struct Screen {
    pub text: RefCell<String>,
    pub events: RefCell<String>,
}

impl Observer for Screen {
    fn observe(&self, event: Event<'_>) {
        self.text.borrow_mut().push_str(&Progress::new(Style::default()).event(&event));
        self.events.borrow_mut().push_str(&Stream::new(Dialect::Terraform).event(&event));
    }
}

#[async_trait(?Send)]
impl Launcher for Screen {
    async fn start(&self, provider: &ProviderAddr) -> Result<Arc<dyn Provider>, Diagnostic> {
        Ok(if provider.is_builtin() { Arc::new(Builtin::default()) } else { Arc::new(Bells) })
    }

    fn expect(&self, _: &ProviderAddr) {}

    fn limit(&self, _: &ProviderAddr) -> Option<NonZeroUsize> {
        LIMIT.get()
    }

    fn provisioner(&self, _: &str) -> Option<Arc<dyn Provisioner>> {
        None
    }
}

pub struct Memory(pub Mutex<State>);

#[async_trait]
impl Recorder for Memory {
    fn append(&self, entries: Vec<Entry>) -> Ticket {
        entries.into_iter().for_each(|entry| self.0.lock().unwrap().apply(entry));
        Ticket(0)
    }

    async fn durable(&self, _: Ticket, _: Haste) -> Result<(), RecordError> {
        Ok(())
    }
}

pub fn schemas() -> Schemas {
    let fake = ProviderAddr::implied("fake", Dialect::Terraform);
    Schemas([(fake, schema().into()), (ProviderAddr::builtin(), builtin::schema())].into())
}

/// Loads the files and runs `work`. Each error is given as its line and its summary.
pub fn run<T>(
    files: &[(&str, &str)],
    work: impl AsyncFnOnce(&Engine, &Screen, &mut Diagnostics) -> T,
) -> (Option<T>, Vec<String>) {
    let files = files.iter().map(|(name, text)| (name.to_string(), text.as_bytes().to_vec()));
    let files = Snapshot { files: files.collect(), ..Snapshot::default() };
    let (sources, mut diags, screen) =
        (Sources::default(), Diagnostics::default(), Screen::default());
    let loader =
        Loader { sources: &sources, dialect: Dialect::Terraform, files: &files, modules: &files };
    let options = LoadOptions { queries: true, ..LoadOptions::default() };
    let config = loader.load_with(Path::new("."), options, &mut diags);
    let host = Host {
        launcher: &screen,
        observer: &screen,
        stop: Default::default(),
        parallelism: PARALLELISM.get(),
        workspace: "default",
        original_dir: ".",
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let outcome = diags.check().ok().map(|()| {
        let project = Project { config: &config, schemas: &schemas(), sources: &sources };
        runtime.block_on(work(&Engine::new(project, host), &screen, &mut diags))
    });
    let line = |span: terrane_diag::Span| sources.get(span.file).position(span.start).line;
    let errors = diags.iter().filter(|it| it.is_error());
    (outcome, errors.map(|it| format!("{}: {}", it.span.map_or(0, line), it.summary)).collect())
}

/// The events of one type.
pub fn events(stream: &str, kind: &str) -> Vec<serde_json::Value> {
    let all = stream.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    all.filter(|event| event["type"] == kind).collect()
}
