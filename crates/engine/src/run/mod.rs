//! One pass over a blueprint: its cells, its providers and its diagnostics.

pub mod progress;
pub mod providers;
pub mod schedule;
pub mod timing;

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::sync::Arc;

use terrane_addr::{ProviderAddr, ResourceInstance};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Topic};
use terrane_expr::{Environment, Phase};
use terrane_plan::{PlanMode, Vertex};
use terrane_provider::{Hoard, echo_source, echoing_type};
use terrane_state::State;
use terrane_value::Value;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::blueprint::Blueprint;
use crate::eval::{Checks, Frames, Gravity};
use crate::object::Leases;
use crate::run::providers::Providers;
use crate::{Engine, Inputs, Parallelism};

const CONVERGE: &str =
    "\"terrane apply -converge\" applies what can be planned first, and then plans the rest.";

pub struct Run<'a> {
    pub engine: &'a Engine<'a>,
    pub phase: Phase,
    pub environment: Environment,
    pub inputs: Inputs,
    pub frames: Frames,
    pub providers: Providers,
    pub checks: Checks,
    pub leases: Leases,
    /// What objects such as `terraform_data` have copied to an attribute, where it has no mark.
    pub echoed: Arc<Hoard>,
    /// Whether `count` and `for_each` may be unknown, because the run creates nothing from them.
    pub tolerates_unknowns: bool,
    /// What a failed precondition or postcondition does.
    pub gravity: Gravity,
    /// Each report of a condition, with the address of the object that has the condition.
    pub breaches: RefCell<Vec<(Diagnostic, String)>>,
    create_first: OnceCell<Vec<bool>>,
    diagnostics: RefCell<Diagnostics>,
    /// While this is present, deferrable errors gather here. They still fail their steps.
    deferred: RefCell<Option<Vec<Diagnostic>>>,
    slots: Semaphore,
    /// For the objects that are next in line for a slot.
    lobby: Semaphore,
    limits: Vec<(&'a ProviderAddr, Semaphore)>,
}

impl<'a> Run<'a> {
    pub fn new(engine: &'a Engine<'a>, phase: Phase, inputs: Inputs) -> Run<'a> {
        let project = engine.project;
        let permits = |most: usize| Semaphore::new(most.min(Semaphore::MAX_PERMITS));
        let limit =
            |provider| Some((provider, permits(engine.host.launcher.limit(provider)?.get())));
        let echoed = Arc::<Hoard>::default();
        let mut environment =
            Environment::new(project.config.dialect(), phase, project.sources.clone());
        let hoard = echoed.clone();
        environment.echo_test = Some(Arc::new(move |value| hoard.is_in(value)));
        Run {
            engine,
            phase,
            environment,
            inputs,
            frames: Frames::new(&engine.blueprint),
            providers: Providers::default(),
            checks: Checks::default(),
            leases: Leases::default(),
            echoed,
            tolerates_unknowns: false,
            gravity: Gravity::Blocking,
            breaches: RefCell::default(),
            create_first: OnceCell::new(),
            diagnostics: RefCell::default(),
            deferred: RefCell::default(),
            slots: permits(engine.host.parallelism.width()),
            lobby: permits(Parallelism::USUAL),
            limits: project.schemas.0.keys().filter_map(limit).collect(),
        }
    }

    #[must_use]
    pub fn tolerating_unknowns(self) -> Run<'a> {
        Run { tolerates_unknowns: true, ..self }
    }

    /// What the configuration lacks or forbids cannot stop a run that does not act on it.
    #[must_use]
    pub fn in_mode(self, mode: PlanMode) -> Run<'a> {
        match mode {
            PlanMode::Normal => self,
            _ => Run { gravity: Gravity::Advisory, ..self.tolerating_unknowns() },
        }
    }

    pub fn blueprint(&self) -> &'a Blueprint<'a> {
        &self.engine.blueprint
    }

    /// Says which resources take part, and so pass on their `create_before_destroy`.
    pub fn spread_create_first(&self, takes_part: impl Fn(Vertex) -> bool) {
        self.create_first.get_or_init(|| self.blueprint().creating_first(takes_part));
    }

    pub fn creates_first(&self, resource: Vertex) -> bool {
        self.create_first.get().is_some_and(|nodes| nodes[resource.index()])
    }

    pub fn note_echo(&self, addr: &ResourceInstance, object: &Value) {
        if !object.deep_marks().is_empty() {
            self.note_source(&addr.resource.type_name, object);
        }
    }

    pub fn note_stored_echoes(&self, state: &State) {
        for (addr, resource) in &state.resources {
            let Some(ty) = echoing_type(&addr.resource.type_name) else { continue };
            let objects = resource.instances.values().flat_map(|instance| instance.objects());
            let secret = objects.filter(|(_, object)| !object.sensitive_paths.is_empty());
            for object in secret.filter_map(|(_, object)| object.decode(ty).ok()) {
                self.note_source(&addr.resource.type_name, &object);
            }
        }
    }

    fn note_source(&self, type_name: &str, object: &Value) {
        echo_source(type_name, object).into_iter().for_each(|source| self.echoed.add(source));
    }

    pub fn is_validating(&self) -> bool {
        matches!(self.phase, Phase::Validate)
    }

    pub fn width(&self) -> usize {
        self.engine.host.parallelism.width()
    }

    /// Whether calls that change nothing may go beyond the width.
    pub fn may_widen(&self) -> bool {
        self.engine.host.parallelism == Parallelism::Usual
    }

    /// How many objects fill the slots and the lobby.
    pub fn width_with_lobby(&self) -> usize {
        self.width() + if self.may_widen() { Parallelism::USUAL } else { 0 }
    }

    pub fn is_crowded(&self) -> bool {
        self.slots.available_permits() == 0
    }

    /// Drives `work`, while keeping ephemeral resources alive and passing a stop on to providers.
    pub async fn supervise<T>(&self, work: impl Future<Output = T>) -> T {
        let pass_on_stop = async {
            self.engine.host.stop.cancelled().await;
            self.providers.stop().await;
            std::future::pending().await
        };
        let supervised = async {
            self.start_function_providers().await;
            let outcome = tokio::select! {
                biased;
                outcome = work => outcome,
                never = pass_on_stop => never,
                never = self.renew_leases() => match never {},
            };
            self.close_leases().await;
            outcome
        };
        // Tokio's fairness budget would have every waiting task polled again and again.
        tokio::task::unconstrained(supervised).await
    }

    /// Runs work on one object in one of the `-parallelism` slots, unless the run is stopping.
    pub async fn in_slot<T>(
        &self,
        provider: &ProviderAddr,
        work: impl AsyncFnOnce(&mut Diagnostics) -> Result<T, Reported>,
    ) -> Result<T, Reported> {
        self.in_slot_after(provider, async || {}, work).await
    }

    /// Like [`Run::in_slot`], but if the work has to wait, `meanwhile` runs shortly before its turn.
    pub async fn in_slot_after<T>(
        &self,
        provider: &ProviderAddr,
        meanwhile: impl AsyncFnOnce(),
        work: impl AsyncFnOnce(&mut Diagnostics) -> Result<T, Reported>,
    ) -> Result<T, Reported> {
        // In this order, work that waits for one provider takes no slot from the others.
        let _permit = self.within_limit(provider).await;
        let place = self.lobby.acquire().await;
        if self.may_widen() && self.is_crowded() && !self.engine.host.stop.is_cancelled() {
            Box::pin(meanwhile()).await;
        }
        let _slot = self.slots.acquire().await;
        drop(place);
        self.unless_stopping(work).await
    }

    /// Waits until a provider that has a limit of its own can take on another object.
    pub async fn within_limit(&self, provider: &ProviderAddr) -> Option<SemaphorePermit<'_>> {
        let (_, permits) = self.limits.iter().find(|(limited, _)| *limited == provider)?;
        permits.acquire().await.ok()
    }

    pub async fn unless_stopping<T>(
        &self,
        work: impl AsyncFnOnce(&mut Diagnostics) -> Result<T, Reported>,
    ) -> Result<T, Reported> {
        if self.engine.host.stop.is_cancelled() {
            return Err(Reported);
        }
        let mut diags = Diagnostics::default();
        // Boxed only now, so that the many tasks that wait for a slot stay small.
        let outcome = Box::pin(work(&mut diags)).await;
        self.report(diags).and(outcome)
    }

    /// Runs a synchronous step, which has failed if it reported an error.
    pub fn attempt<T>(
        &self,
        step: impl FnOnce(&mut Diagnostics) -> Result<T, Reported>,
    ) -> Result<T, Reported> {
        let mut diags = Diagnostics::default();
        let outcome = step(&mut diags);
        self.report(diags).and(outcome)
    }

    pub fn report(&self, diags: Diagnostics) -> Result<(), Reported> {
        let outcome = diags.check();
        diags.into_iter().for_each(|diagnostic| self.file(diagnostic));
        outcome
    }

    fn file(&self, diagnostic: Diagnostic) {
        let may_pass = diagnostic.topic == Topic::Deferrable && diagnostic.is_error();
        match &mut *self.deferred.borrow_mut() {
            Some(deferred) if may_pass => deferred.push(diagnostic),
            None if may_pass && matches!(self.phase, Phase::Plan { .. }) => {
                let detail = format!("{}\n\n{CONVERGE}", diagnostic.detail);
                self.diagnostics.borrow_mut().push(Diagnostic { detail, ..diagnostic });
            }
            _ => self.diagnostics.borrow_mut().push(diagnostic),
        }
    }

    pub fn start_deferring(&self) {
        self.deferred.replace(Some(Vec::new()));
    }

    pub fn defers(&self) -> bool {
        self.deferred.borrow().is_some()
    }

    pub fn stop_deferring(&self) -> Vec<Diagnostic> {
        in_source_order(self.deferred.take().unwrap_or_default())
    }

    pub fn has_failed(&self) -> bool {
        self.diagnostics.borrow().has_errors() || self.engine.host.stop.is_cancelled()
    }

    pub fn fail(&self, diagnostic: Diagnostic) -> Reported {
        self.file(diagnostic);
        Reported
    }

    pub fn warn(&self, diagnostic: Diagnostic) {
        self.diagnostics.borrow_mut().push(diagnostic);
    }

    pub fn take_diagnostics(&self) -> Diagnostics {
        let censored = |it: Diagnostic| Diagnostic { detail: self.echoed.censor(&it.detail), ..it };
        in_source_order(self.diagnostics.take().into_iter().map(censored).collect())
            .into_iter()
            .collect()
    }
}

/// Each comes once, where many instances said the same.
fn in_source_order(mut all: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut seen = HashSet::new();
    all.retain(|diagnostic| seen.insert(diagnostic.clone()));
    all.sort_by(|a, b| (a.span, &a.address).cmp(&(b.span, &b.address)));
    all
}
