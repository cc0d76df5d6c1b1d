//! Planning: refreshes the state, evaluates the configuration against it, and lists the changes.

mod deletes;
mod finish;
mod group;
mod imports;
mod invocations;
mod moves;
mod outputs;
mod query;
mod refresh;
mod relevant;
mod resources;
mod rounds;
mod selection;
mod triggers;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use terrane_addr::{InstanceKey, Mode, ProviderConfig, ResourceInstance};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_expr::Phase;
use terrane_plan::{
    Action, Change, Graph, Invocation, Milestone, Plan, PlanMode, PutOff, Vertex, Work,
};
use terrane_state::State;

use self::group::Group;
use self::imports::PendingImport;
pub use self::imports::adopt::adopt;
pub use self::imports::generate::{Generated, generate};
use self::moves::Origins;
pub use self::moves::statements::Statements;
pub use self::query::{Bounds, Query, query};
use self::refresh::pace::Pace;
pub use self::rounds::Rounds;
use self::rounds::Unfinished;
use self::selection::Coverage;
pub use self::triggers::Watched;
use crate::blueprint::Kind;
use crate::run::Run;
use crate::run::providers::Providers;
use crate::run::timing::{describe_planning, schedule_timed};
use crate::validate::{Sequel, validate};
use crate::{Engine, PlanOptions};

pub async fn plan<'a>(
    engine: &'a Engine<'a>,
    state: State,
    options: &PlanOptions,
    diags: &mut Diagnostics,
) -> Result<(Plan, Run<'a>), Reported> {
    let providers = validated(engine, diags).await?;
    with_planner(engine, providers, state, options, diags, async |mut planner| {
        planner.focus_on_invoked()?;
        planner.check_patterns(false)?;
        let outcome = planner.run.supervise(planner.walk()).await;
        let plan = planner.finish(outcome);
        engine.host.observer.pass(Milestone::Planned(&plan));
        Ok(plan)
    })
    .await
}

async fn validated(engine: &Engine<'_>, diags: &mut Diagnostics) -> Result<Providers, Reported> {
    let (faults, providers) = validate(engine, Sequel::Plan).await;
    let valid = faults.check();
    diags.extend(faults);
    valid.map(|()| providers)
}

/// Starts a run and makes the moves, lets `work` use the planner, and collects what was reported.
async fn with_planner<'a, T>(
    engine: &'a Engine<'a>,
    providers: Providers,
    mut state: State,
    options: &PlanOptions,
    diags: &mut Diagnostics,
    work: impl AsyncFnOnce(Planner<'_>) -> Result<T, Reported>,
) -> Result<(T, Run<'a>), Reported> {
    let now = || Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default();
    let timestamp = options.rounds.as_ref().and_then(Rounds::timestamp).unwrap_or_else(now);
    let mut run =
        Run::new(engine, Phase::Plan { timestamp }, options.inputs.clone()).in_mode(options.mode);
    run.providers = providers;
    run.note_stored_echoes(&state);
    let outcome = async {
        run.require_inputs()?;
        let origins = run.attempt(|diags| moves::apply(&engine.blueprint, &mut state, diags))?;
        work(Planner::new(&run, options, state, origins)?).await
    };
    let outcome = outcome.await;
    if engine.host.stop.is_cancelled() {
        run.fail(Diagnostic::error(
            "Interrupted",
            "Planning was stopped. Nothing has been changed.",
        ));
    }
    diags.extend(run.take_diagnostics());
    Ok((outcome?, run))
}

struct Planner<'p> {
    run: &'p Run<'p>,
    options: &'p PlanOptions,
    /// The state as it was stored, with its objects at their new addresses.
    stored: State,
    origins: Origins,
    groups: Vec<Group>,
    group_of: FxHashMap<Vertex, usize>,
    coverage: Coverage,
    paces: RefCell<FxHashMap<(ProviderConfig, InstanceKey), Rc<Pace>>>,
    refreshed: RefCell<State>,
    changes: RefCell<Vec<Change>>,
    /// For each resource that is planned, the positions of its changes, sorted by address.
    changes_of: RefCell<FxHashMap<Vertex, Vec<usize>>>,
    drift: RefCell<Vec<Change>>,
    invocations: RefCell<Vec<Invocation>>,
    expected: RefCell<FxHashSet<ProviderConfig>>,
    imports: RefCell<BTreeMap<ResourceInstance, PendingImport>>,
    /// Both stay empty unless the plan is a round of a converging apply.
    unfinished: RefCell<Unfinished>,
    put_off: RefCell<PutOff>,
}

enum Task {
    Evaluate(Vertex),
    /// Waits only for a provider: what an object is now does not depend on the configuration.
    Refresh(usize),
}

impl<'p> Planner<'p> {
    fn new(
        run: &'p Run<'p>,
        options: &'p PlanOptions,
        stored: State,
        origins: Origins,
    ) -> Result<Self, Reported> {
        let blueprint = run.blueprint();
        let groups = Group::all(blueprint, &stored);
        let coverage =
            run.attempt(|diags| Coverage::new(blueprint, options, &groups, &origins, diags))?;
        run.spread_create_first(|vertex| coverage.selects(vertex));
        let declared = groups.iter().enumerate();
        let group_of =
            declared.filter_map(|(position, group)| Some((group.vertex?, position))).collect();
        Ok(Planner {
            run,
            options,
            refreshed: RefCell::new(stored.clone()),
            stored,
            origins,
            groups,
            group_of,
            coverage,
            paces: RefCell::default(),
            changes: RefCell::default(),
            changes_of: RefCell::default(),
            drift: RefCell::default(),
            invocations: RefCell::default(),
            expected: RefCell::default(),
            imports: RefCell::default(),
            unfinished: RefCell::default(),
            put_off: RefCell::default(),
        })
    }

    fn tasks(&self) -> Graph<Task> {
        let blueprint = self.run.blueprint();
        let mut tasks = blueprint.graph.map(|vertex, _| Task::Evaluate(vertex));
        let mut wanted: Vec<_> =
            tasks.vertices().filter(|&vertex| self.coverage.evaluates(vertex)).collect();
        for (position, group) in
            self.groups.iter().enumerate().filter(|(at, _)| self.coverage.loads(*at))
        {
            // Where each instance picks its provider, only the evaluated block can say which to ask.
            let is_keyed = |vertex: &Vertex| {
                blueprint.resource(*vertex).is_some_and(|node| node.provider_key.is_some())
            };
            if let Some(resource) = group.vertex.filter(is_keyed) {
                wanted.push(resource);
                continue;
            }
            let refresh = tasks.add(Task::Refresh(position));
            blueprint
                .find_provider(&group.provider)
                .into_iter()
                .for_each(|provider| tasks.wait(refresh, provider));
            group.vertex.into_iter().for_each(|resource| tasks.wait(resource, refresh));
            wanted.push(refresh);
        }
        let tasks = tasks.pruned(wanted);
        if self.run.defers() {
            tasks.iter().for_each(|(_, task)| self.unfinished.borrow_mut().add(task));
        }
        tasks
    }

    async fn walk(&self) -> Result<(), Reported> {
        if self.options.mode == PlanMode::Destroy {
            let loaded = self.groups.iter().filter(|group| self.coverage.loads(group.position));
            let managed = loaded.filter(|group| group.addr.resource.mode == Mode::Managed);
            managed.for_each(|group| self.expect(&group.provider));
        }
        if self.options.rounds.is_some() {
            self.run.start_deferring();
        }
        self.forgive(self.perform_tasks(async |vertex| self.evaluate(vertex).await).await)?;
        self.check_patterns(true)?;
        self.plan_invocations().await?;
        match self.options.mode {
            PlanMode::Normal => self.check_imports_landed().and(self.check_moves()),
            PlanMode::Destroy => self.plan_destruction().await,
            PlanMode::RefreshOnly => Ok(()),
        }?;
        self.check_exclusions()
    }

    async fn perform_tasks(
        &self,
        evaluate: impl AsyncFn(Vertex) -> Result<(), Reported>,
    ) -> Result<(), Reported> {
        let (tasks, engine) = (self.tasks(), self.run.engine);
        engine.host.observer.pass(Milestone::Refreshing { objects: self.objects_to_read() });
        let describe = |task: &Task| match *task {
            Task::Refresh(group) => Some((Work::Refresh, self.groups[group].addr.to_string())),
            Task::Evaluate(vertex) => {
                let node = &engine.blueprint.graph[vertex];
                Some(describe_planning(&node.item, &engine.project.config[node.module].path))
            }
        };
        schedule_timed(&tasks, &engine.host, describe, async |task| {
            match tasks[task] {
                Task::Evaluate(vertex) => evaluate(vertex).await,
                Task::Refresh(group) => Box::pin(self.load_group(&self.groups[group])).await,
            }
            .map(|()| self.unfinished.borrow_mut().remove(&tasks[task]))
        })
        .await
    }

    /// Narrows the run to these nodes and what they need.
    fn focus(&mut self, goals: impl IntoIterator<Item = Vertex>) {
        let selected = self.run.blueprint().graph.reach(goals);
        self.coverage = Coverage::of_nodes(selected, &self.groups, &self.origins);
    }

    /// Evaluates a node in every instance of its module.
    async fn evaluate(&self, vertex: Vertex) -> Result<(), Reported> {
        let run = self.run;
        let node = &run.blueprint().graph[vertex];
        let frames = run.frames.of(node.module);
        match &node.kind {
            Kind::Resource(resource) => {
                Box::pin(self.plan_resource(vertex, resource, &frames)).await
            }
            Kind::Provider(provider) => match frames.first() {
                Some(frame) => {
                    let can_wait = self.awaits_changes(vertex);
                    Box::pin(run.configure_provider(frame, provider, can_wait)).await
                }
                None => Ok(()),
            },
            Kind::Import(import) => {
                frames.iter().try_for_each(|frame| self.expand_import(frame, import))
            }
            _ => {
                if node.condition_count() > 0 {
                    run.checks.expect(vertex, frames.iter().map(|frame| node.address(&frame.addr)));
                }
                frames
                    .iter()
                    .map(|frame| run.evaluate_item(frame, vertex))
                    .fold(Ok(()), Result::and)
            }
        }
    }

    fn check_moves(&self) -> Result<(), Reported> {
        let changes = self.changes.borrow();
        let planned = std::cell::LazyCell::new(|| {
            let kept = changes.iter().filter(|change| change.action.leaves_object());
            kept.map(|change| &change.addr).collect::<FxHashSet<_>>()
        });
        self.run.attempt(|diags| {
            moves::statements::check_sources_gone(self.run, |addr| planned.contains(addr), diags);
            Ok(())
        })
    }

    /// Lets the instance that apply will need start while planning goes on.
    fn expect(&self, provider: &ProviderConfig) {
        if self.expected.borrow_mut().insert(provider.clone()) {
            self.run.engine.host.launcher.expect(&provider.provider);
        }
    }

    fn add_changes(&self, vertex: Option<Vertex>, mut new: Vec<Change>) {
        let mut changes = self.changes.borrow_mut();
        let first = changes.len();
        new.sort_by(|a, b| (&a.addr, a.deposed).cmp(&(&b.addr, b.deposed)));
        for change in new {
            let acts = change.action != Action::NoOp;
            // The peers' destroy loses sight of moves in the refresh that it starts with.
            let shows_moves = self.options.mode == PlanMode::Normal || self.options.skip_refresh;
            let origin = self.origins.get(&change.addr).filter(|_| shows_moves);
            let moved_from = origin.map(|origin| origin.addr.clone());
            if acts && self.options.mode == PlanMode::Normal {
                self.expect(&change.provider);
            }
            changes.push(Change { moved_from, ..change });
        }
        if let Some(vertex) = vertex {
            self.changes_of.borrow_mut().insert(vertex, (first..changes.len()).collect());
        }
    }
}
