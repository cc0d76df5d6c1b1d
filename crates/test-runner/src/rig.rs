//! Everything that one run gives the engine: its configuration, variables, providers and overrides.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use terrane_addr::{
    AbsResource, InstanceKey, Mode, ModuleInstance, ProviderAddr, ProviderConfig, ResourceInstance,
    Target,
};
use terrane_config::suite::{Canned, Override, Step, TestRun, Wired};
use terrane_diag::{Diagnostic, Diagnostics, Reported, without_errors};
use terrane_engine::{Engine, Host, Inputs, Launcher, Project, StandIns, Supplied};
use terrane_expr::{Environment, Scope};
use terrane_provider::{Provider, Provisioner};
use terrane_syntax::{Dialect, Traversal};
use terrane_value::{Marks, Str, Value};
use tokio_util::sync::CancellationToken;

use crate::Bench;
use crate::file::Session;
use crate::mock::{Given, Mock, Seed};
use crate::plugins::Plugins;
use crate::variables::{FileValues, TestScope};

type Overrides = BTreeMap<Target, Arc<Given>>;

pub struct Rig<'a> {
    bench: &'a Bench<'a>,
    plugins: &'a Plugins<'a>,
    values: &'a FileValues<'a>,
    pub run: &'a TestRun,
    pub wired: Wired<'a>,
    /// The run's own variables, and the values for its module's.
    pub inputs: Inputs,
    overrides: Overrides,
    mocks: BTreeMap<ProviderConfig, MockValues>,
    seed: Seed,
    /// The objects of the run's state that a real provider made.
    pub real: RefCell<BTreeSet<ResourceInstance>>,
    /// The providers that have been started for real, and so are worth starting ahead for an apply.
    started: RefCell<BTreeSet<ProviderAddr>>,
    pub phase: Cell<Phase>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Running,
    CleaningUp,
}

struct MockValues {
    overrides: Overrides,
    defaults: BTreeMap<(Mode, Str), Arc<Given>>,
}

impl<'a> Rig<'a> {
    pub fn new(
        session: &'a Session<'a>,
        position: usize,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let Session { bench, plugins, file, values, .. } = session;
        let (run, main) = (&file.runs[position], bench.project.config);
        without_errors(diags, |diags| diags.extend(run.faults.iter().cloned()))?;
        let wired = file.wire(run, main, bench.project.schemas, diags)?;
        let scope = values.scope(run.config(main).root());
        let inputs = scope.inputs(run, diags)?;
        let reader = Reader { scope: scope.with_own(&inputs), bench };
        let overrides = reader.overrides(file.overrides.iter().chain(&run.overrides), diags)?;
        let mut mocks = BTreeMap::new();
        for (addr, mock) in
            wired.providers.iter().filter_map(|(addr, it)| Some((addr, it.mock.as_ref()?)))
        {
            let defaults = mock
                .defaults
                .iter()
                .map(|(key, canned)| Ok((key.clone(), reader.given(canned, diags)?)));
            let defaults = defaults.collect::<Result<_, _>>()?;
            let overrides = reader.overrides(mock.overrides.iter().rev(), diags)?;
            mocks.insert(addr.clone(), MockValues { overrides, defaults });
        }
        // OpenTofu invents the same values each time, and Terraform new ones.
        let seed = Seed::default().with((main.dialect() == Dialect::Terraform).then_some(position));
        let (real, started) = Default::default();
        let phase = Phase::Running.into();
        Ok(Self {
            bench,
            plugins,
            values,
            run,
            wired,
            inputs,
            overrides,
            mocks,
            seed,
            real,
            started,
            phase,
        })
    }

    fn dialect(&self) -> Dialect {
        self.wired.config.dialect()
    }

    pub fn scope(&self) -> TestScope<'_> {
        self.values.scope(self.wired.config.root()).with_own(&self.inputs)
    }

    /// An interrupt lets a run finish, so the engine gets a signal of its own.
    pub fn engine(&self, stop: CancellationToken) -> Engine<'_> {
        let project = Project { config: &self.wired.config, ..self.bench.project };
        Engine::new(project, Host { launcher: self, stop, ..self.bench.host.clone() })
    }

    /// OpenTofu's runs lose the sensitivity of what they pass on, and its suites rely on that.
    pub fn module_inputs(&self) -> Inputs {
        let mut inputs = self.inputs.clone();
        if self.dialect() == Dialect::OpenTofu {
            inputs
                .values_mut()
                .for_each(|it| it.value = it.value.without_marks_deep(Marks::SENSITIVE));
        }
        inputs
    }

    /// Whether the object's own provider manages it.
    pub fn is_real(&self, provider: &ProviderConfig, addr: &ResourceInstance) -> bool {
        // What the real provider made it must destroy, whatever a later run overrode.
        let is_due = self.phase.get() == Phase::CleaningUp && self.real.borrow().contains(addr);
        !self.mocks.contains_key(provider) && (is_due || self.find(&self.overrides, addr).is_none())
    }

    /// The built-in provider's objects exist only in the state, unless provisioners act for them.
    pub fn can_outlast(&self, provider: &ProviderConfig, addr: &ResourceInstance) -> bool {
        let config = &self.wired.config;
        let block =
            || config[config.find(&addr.module.path())?].module.resources.get(&addr.resource);
        let acts = !provider.provider.is_builtin()
            || block().is_some_and(|it| !it.provisioners.is_empty());
        addr.resource.mode == Mode::Managed && acts && self.is_real(provider, addr)
    }

    fn find<'o>(
        &self,
        overrides: &'o Overrides,
        addr: &ResourceInstance,
    ) -> Option<&'o Arc<Given>> {
        if overrides.is_empty() {
            return None;
        }
        let everywhere =
            AbsResource { module: addr.module.path().unkeyed(), resource: addr.resource.clone() };
        let everywhere =
            (self.dialect() == Dialect::OpenTofu).then_some(Target::Resource(everywhere));
        let targets = [Target::Instance(addr.clone()), Target::Resource(addr.abs_resource())];
        targets.into_iter().chain(everywhere).find_map(|target| overrides.get(&target))
    }
}

struct Reader<'r> {
    scope: TestScope<'r>,
    bench: &'r Bench<'r>,
}

impl Reader<'_> {
    /// A later override wins.
    fn overrides<'o>(
        &self,
        all: impl Iterator<Item = &'o Override>,
        diags: &mut Diagnostics,
    ) -> Result<Overrides, Reported> {
        all.map(|it| Ok((it.target.clone(), self.given(&it.canned, diags)?))).collect()
    }

    fn given(&self, canned: &Canned, diags: &mut Diagnostics) -> Result<Arc<Given>, Reported> {
        let mut values = Value::object([]);
        if let Some(expr) = &canned.values {
            values = self.scope.known(expr, diags)?.unmarked_deep();
            if values.as_fields().is_none() && !values.is_null() {
                let detail = "Write an object with a value for each name, as in { id = \"a\" }.";
                return Err(diags.error(expr.span(), "Object expected", detail));
            }
        }
        let place = self.bench.project.sources.locate(canned.span);
        Ok(Arc::new(Given { values, is_known_in_plan: canned.during == Some(Step::Plan), place }))
    }
}

#[async_trait(?Send)]
impl Launcher for Rig<'_> {
    async fn start(&self, provider: &ProviderAddr) -> Result<Arc<dyn Provider>, Diagnostic> {
        self.started.borrow_mut().insert(provider.clone());
        self.plugins.lend(provider).await
    }

    fn expect(&self, provider: &ProviderAddr) {
        let is_needed = self.run.command == Step::Apply && self.started.borrow().contains(provider);
        if is_needed && !self.plugins.is_reusable(provider) {
            self.plugins.launcher.expect(provider);
        }
    }

    fn provisioner(&self, name: &str) -> Option<Arc<dyn Provisioner>> {
        self.plugins.launcher.provisioner(name)
    }

    fn limit(&self, provider: &ProviderAddr) -> Option<std::num::NonZeroUsize> {
        self.plugins.launcher.limit(provider)
    }

    fn stand_ins(&self) -> Option<&dyn StandIns> {
        Some(self)
    }
}

impl StandIns for Rig<'_> {
    fn checker(&self, provider: &ProviderAddr) -> Option<Arc<dyn Provider>> {
        Some(Arc::new(Mock::checking(self.plugins.checkers.get(provider)?.clone(), self.dialect())))
    }

    fn provider(
        &self,
        addr: &ProviderConfig,
        each: &dyn Scope,
        diags: &mut Diagnostics,
    ) -> Option<Supplied> {
        let provider = self.wired.providers.get(addr)?;
        if provider.mock.is_some() {
            return Some(Supplied::Mock);
        }
        let schema = self.plugins.checkers.get(&addr.provider)?.schema.config();
        let body = provider.block.arguments.bind(&schema, diags);
        // Only OpenTofu shows a run's variables to the providers of its file.
        let test = match self.dialect() {
            Dialect::Terraform => self.values.scope(self.wired.config.root()),
            Dialect::OpenTofu => self.scope(),
        };
        let config = body.evaluate(&ProviderScope { test, each }, diags);
        Some(Supplied::Arguments { config, body, span: provider.block.span })
    }

    fn manager(
        &self,
        provider: &ProviderConfig,
        of: &ResourceInstance,
    ) -> Option<Arc<dyn Provider>> {
        let mock = self.mocks.get(provider);
        if self.is_real(provider, of) {
            return None;
        }
        let given = self.find(&self.overrides, of).or_else(|| {
            let MockValues { overrides, defaults } = mock?;
            self.find(overrides, of)
                .or_else(|| defaults.get(&(of.resource.mode, of.resource.type_name.clone())))
        });
        Some(Arc::new(Mock {
            checker: self.plugins.checkers.get(&provider.provider)?.clone(),
            dialect: self.dialect(),
            seed: self.seed.with(of),
            given: given.cloned(),
            guards_real_object: self.real.borrow().contains(of) && !provider.provider.is_builtin(),
        }))
    }

    fn outputs(&self, module: &ModuleInstance) -> Option<Value> {
        let call = module.parent()?.child(module.steps().last()?.name.clone(), InstanceKey::None);
        let everywhere = (self.dialect() == Dialect::OpenTofu).then(|| module.path().unkeyed());
        let mut targets = [module.clone(), call].into_iter().chain(everywhere).map(Target::Module);
        targets.find_map(|target| self.overrides.get(&target)).map(|given| given.values.clone())
    }
}

struct ProviderScope<'s> {
    test: TestScope<'s>,
    each: &'s dyn Scope,
}

impl Scope for ProviderScope<'_> {
    fn lookup(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported> {
        let scope = if traversal.root == "each" { self.each } else { &self.test };
        scope.lookup(traversal, diags)
    }

    fn environment(&self) -> &Environment {
        self.test.environment()
    }
}
