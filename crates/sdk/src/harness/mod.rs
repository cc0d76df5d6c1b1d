//! Tests a provider without a command line: the calls that an engine makes, held to the same contract.
//!
//! Configurations are JSON. A repeatable block is an array, and [`UNKNOWN`] is a value that is
//! known only after apply. What a provider reports comes back as a [`Failure`]; a breach of the
//! contract, or a configuration that does not fit the schema, panics.

mod object;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use terrane_plugin::{Package, Plugin, Program};
use terrane_provider::{Block, Problem, ProviderSchema, Reply, ResourceKind, ResourceSchema};
use terrane_value::{Value, convert};

pub use object::{Action, Change, Object};

use crate::{Access, Json, Provider, plain_json};

pub const UNKNOWN: &str = "(known after apply)";

/// The errors of a call, each as `TITLE: DETAIL`, with ` (at PATH)` if it has one.
#[derive(Clone, PartialEq)]
pub struct Failure(pub Vec<Problem>);

pub type Outcome<T> = Result<T, Failure>;

pub struct Harness {
    schema: Arc<ProviderSchema>,
    /// For calls that have no method here.
    pub provider: Arc<dyn terrane_provider::Provider>,
    warnings: Mutex<Vec<String>>,
}

impl Harness {
    /// Runs the provider in this process. It sees only these environment variables.
    pub fn new<'a>(
        provider: Provider,
        environment: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let variables: BTreeMap<String, String> =
            environment.into_iter().map(|(name, text)| (name.into(), text.into())).collect();
        let instance = provider.start_in(Arc::new(move |name| variables.get(name).cloned()));
        Self { schema: Arc::new(provider.schema()), provider: instance, warnings: Mutex::default() }
    }

    /// Runs a provider's program, in any language. Its functions need a runtime with several threads.
    pub async fn plugin(program: impl Into<PathBuf>) -> Self {
        let program = program.into();
        let name = program.display().to_string();
        let package = Package { name, program: Program::Executable(program), content_hash: None };
        let plugin = Plugin::new(package, None);
        let schema = plugin.schema().await.expect("the plugin gives its schema");
        let provider = plugin.start().await.expect("the plugin starts");
        Self { schema, provider, warnings: Mutex::default() }
    }

    pub async fn configure(self, config: Json) -> Outcome<Self> {
        let config = configuration(&self.schema.config(), &config);
        self.accept(self.provider.validate_config(&config).await)?;
        self.accept(self.provider.configure(&config, env!("CARGO_PKG_VERSION")).await)?;
        Ok(self)
    }

    /// The warnings since they were last asked for, in the form of a [`Failure`]'s errors.
    pub fn warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock())
    }

    /// A resource that does not exist yet.
    pub fn object(&self, type_name: &str) -> Object<'_> {
        Object::new(self, type_name, self.schema(ResourceKind::Managed, type_name))
    }

    /// Creates an object with the first configuration and changes it to each of the others. After
    /// each, a refresh must find no drift and the plan must be empty. So must the plan after an
    /// import by `id`. Then the object is destroyed, and must be gone.
    pub async fn life_cycle(&self, type_name: &str, configs: impl IntoIterator<Item = Json>) {
        let id = |state: &Value| Some(state.text("id").expect("an id to import by").to_owned());
        self.life_cycle_with(type_name, configs, id, &[]).await;
    }

    /// Like [`Self::life_cycle`], with the import ID, if there is one, and the arguments that an
    /// import cannot find out.
    pub async fn life_cycle_with(
        &self,
        type_name: &str,
        configs: impl IntoIterator<Item = Json>,
        import_id: impl Fn(&Value) -> Option<String>,
        not_imported: &[&str],
    ) {
        let mut object = self.object(type_name);
        for (step, config) in (1..).zip(configs) {
            let fail = |what: &str, fault: &dyn fmt::Debug| -> ! {
                panic!("{type_name}, step {step}: {what}: {fault:?}")
            };
            let action = object.apply(&config).await.unwrap_or_else(|it| fail("apply", &it));
            assert_ne!(action, Action::None, "{type_name}, step {step}: nothing was planned");
            let applied = object.state().clone();
            let change = object.plan(&config).await.unwrap_or_else(|it| fail("plan", &it));
            if change.action != Action::None {
                fail("the next plan changes", &change.differences());
            }
            let drift = differences(&applied, object.state(), crate::planning::is_equivalent);
            if !drift.is_empty() {
                fail("a refresh changes what was applied (is it volatile?)", &drift);
            }
            let Some(id) = import_id(object.state()) else { continue };
            let mut twin = self.object(type_name);
            twin.import(&id).await.unwrap_or_else(|it| fail("import", &it));
            let change =
                twin.plan(&config).await.unwrap_or_else(|it| fail("plan after import", &it));
            let mut changes = change.differences();
            let is_excused =
                |line: &str| not_imported.iter().any(|name| line.starts_with(&format!(".{name}")));
            changes.retain(|line| {
                !is_excused(line) && (not_imported.is_empty() || !line.ends_with(UNKNOWN))
            });
            if !changes.is_empty() {
                fail("the plan after an import changes", &changes);
            }
        }
        let mut ghost = object.clone();
        object.destroy().await.unwrap_or_else(|it| panic!("{type_name}: destroy: {it}"));
        let found =
            ghost.refresh().await.unwrap_or_else(|it| panic!("{type_name}: last read: {it}"));
        assert!(!found, "{type_name}: a read still finds the object after it was destroyed");
    }

    /// Reads a data source.
    pub async fn read(&self, type_name: &str, config: Json) -> Outcome<Value> {
        let config = self.validate(ResourceKind::Data, type_name, &config).await?;
        let value = self.accept(self.provider.read_data(type_name, &config, None).await)?;
        check_stored(&self.schema(ResourceKind::Data, type_name).block, &value);
        Ok(value)
    }

    /// Opens an ephemeral resource, renews it once if it asks for that, and closes it.
    pub async fn open(&self, type_name: &str, config: Json) -> Outcome<Value> {
        let config = self.validate(ResourceKind::Ephemeral, type_name, &config).await?;
        let mut opened = self.accept(self.provider.open_ephemeral(type_name, &config).await)?;
        check_stored(&self.schema(ResourceKind::Ephemeral, type_name).block, &opened.value);
        if opened.lease.renew_at.is_some() {
            opened.lease =
                self.accept(self.provider.renew_ephemeral(type_name, &opened.lease.private).await)?;
        }
        self.accept(self.provider.close_ephemeral(type_name, &opened.lease.private).await)?;
        Ok(opened.value)
    }

    pub fn call(
        &self,
        function: &str,
        arguments: impl IntoIterator<Item = Json>,
    ) -> Result<Json, String> {
        let signature = self.schema.function(function).expect("a function of the provider");
        let parameters = signature.parameters.iter().chain(signature.variadic.iter().cycle());
        let arguments: Vec<_> = (arguments.into_iter().zip(parameters))
            .map(|(json, it)| {
                convert(&loose(&json), &it.ty).expect("an argument of the right type")
            })
            .collect();
        let result = self.provider.call_function(function, &arguments);
        result.map(|value| plain_json(&value)).map_err(|error| error.message)
    }

    fn schema(&self, kind: ResourceKind, name: &str) -> Arc<ResourceSchema> {
        self.schema.resource(kind, name).unwrap_or_else(|| panic!("there is no {kind} {name:?}"))
    }

    async fn validate(&self, kind: ResourceKind, type_name: &str, config: &Json) -> Outcome<Value> {
        let config = configuration(&self.schema(kind, type_name).block, config);
        self.accept(self.provider.validate_resource(kind, type_name, &config).await)?;
        Ok(config)
    }

    fn accept<T>(&self, reply: Reply<T>) -> Outcome<T> {
        let (errors, warnings): (Vec<_>, Vec<_>) =
            reply.problems.into_iter().partition(Problem::is_error);
        self.warnings.lock().extend(warnings.iter().map(describe));
        reply.value.filter(|_| errors.is_empty()).ok_or(Failure(errors))
    }
}

fn loose(json: &Json) -> Value {
    match json {
        Json::String(text) if text == UNKNOWN => Value::dynamic(),
        Json::Array(items) => Value::tuple(items.iter().map(loose).collect()),
        Json::Object(entries) => {
            Value::object(entries.iter().map(|(key, it)| (key.into(), loose(it))))
        }
        _ => crate::convert::typed(json, &terrane_value::Type::Dynamic).expect("a scalar"),
    }
}

fn configuration(block: &Block, json: &Json) -> Value {
    block
        .coerce(&loose(json))
        .unwrap_or_else(|error| panic!("the configuration does not fit: {error}"))
}

fn check_stored(block: &Block, value: &Value) {
    value
        .conforms_to(block.ty())
        .unwrap_or_else(|error| panic!("a result has the wrong type: {error}"));
    assert!(value.is_wholly_known(), "a result is partly unknown: {value:?}");
}

/// Each place where the values differ, as `.PATH: OLD -> NEW`.
fn differences(old: &Value, new: &Value, is_same: fn(&Value, &Value) -> bool) -> Vec<String> {
    let steps = |value: &Value| value.steps().map(|(step, _)| step).collect::<Vec<_>>();
    if is_same(old, new) {
        Vec::new()
    } else if !old.children().is_empty() && steps(old) == steps(new) {
        let pairs = old.steps().zip(new.children());
        pairs
            .flat_map(|((step, old), new)| {
                differences(old, new, is_same).into_iter().map(move |it| format!("{step}{it}"))
            })
            .collect()
    } else {
        let show =
            |it: &Value| if it.is_known() { plain_json(it).to_string() } else { UNKNOWN.into() };
        vec![format!(": {} -> {}", show(old), show(new))]
    }
}

fn describe(problem: &Problem) -> String {
    let place = problem.path.as_ref().map(|path| format!(" (at {path})")).unwrap_or_default();
    format!("{}: {}{place}", problem.summary, problem.detail)
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.iter().map(describe).collect::<Vec<_>>().join("\n"))
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Harness").finish_non_exhaustive()
    }
}
