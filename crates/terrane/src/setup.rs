//! Gathers what the engine needs: configuration, state, providers and variables.

use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::thread;

use terrane_backend::Lock;
use terrane_config::inputs::{self, Origin};
use terrane_config::{Config, Module, Schemas};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::{Engine, Host, Inputs, Observer, Parallelism, Project};
use terrane_install::Requirements;
use terrane_state::{Snapshot, State};

use crate::args::Flag;
use crate::backend::{self, Record, Storage};
use crate::context::{Context, OrReport};
use crate::providers::{self, Need, Providers};
use crate::ui::prompt::{NoAnswer, Question};
use crate::{STACK_SIZE, encryption};

pub struct Setup<'a> {
    context: &'a Context<'a>,
    /// Lives until the process ends, and freeing it would only delay that.
    pub config: ManuallyDrop<Config>,
    pub schemas: Schemas,
    providers: Providers<'a>,
}

/// A state that this run alone may change.
pub struct Held {
    pub lock: Lock,
    pub storage: Storage,
    pub snapshot: Option<Snapshot>,
}

impl<'a> Setup<'a> {
    pub async fn new(
        context: &'a Context<'a>,
        providers: Providers<'a>,
        config: Config,
        state: &State,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let required = providers::with_state(config.requirements(), state);
        Self::requiring(context, providers, config, required, diags).await
    }

    pub async fn requiring(
        context: &'a Context<'a>,
        mut providers: Providers<'a>,
        config: Config,
        required: Requirements,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        providers.other_states.seals = context.seals.get().cloned().unwrap_or_default();
        let schemas = providers.require(required, diags).await?;
        Ok(Self { context, config: ManuallyDrop::new(config), schemas, providers })
    }

    /// Starts the plugins, locks and reads the state, and loads the configuration, all at once.
    pub async fn locked(
        context: &'a Context<'a>,
        need: Need,
        operation: &'static str,
        diags: &mut Diagnostics,
    ) -> Result<(Self, Held), Reported> {
        let providers = Providers::start(context, need, diags)?;
        let record = Record::read().or_report(diags)?;
        let settings = Record::settings(&record);
        let give_up = context.interrupts.stop.child_token();
        let start_locking = |storage: Storage, diags: &mut Diagnostics| {
            let store = storage.selected(context, diags)?;
            let take_lock = backend::locker(context, store, operation, give_up.clone());
            let locking = thread::Builder::new().stack_size(STACK_SIZE).spawn(|| {
                let mut diags = Diagnostics::default();
                let lock = take_lock(&mut diags);
                (lock.map(|lock| Held { snapshot: lock.read(), lock, storage }), diags)
            });
            locking
                .map_err(|error| Diagnostic::error("Cannot start a thread", format!("{error}.")))
                .or_report(diags)
        };
        let join = |locking: thread::JoinHandle<_>| {
            locking.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        // A server is not touched until the configuration is known to name it, and an encrypted
        // state cannot be read until it has given the keys.
        let early = match settings.is_local() && !encryption::is_in_sight(context) {
            true => Some(start_locking(Storage::unsealed(context, &settings, diags)?, diags)?),
            false => None,
        };

        let config = context.load_config(diags).and_then(|config| {
            Record::check(&record, context, config.root(), diags)?;
            context.inputs(config.root(), diags);
            diags.check().map(|()| config)
        });
        if config.is_err() {
            give_up.cancel();
        }
        let early = early.map(join);
        let config = config?;
        let (held, mut lock_diags) =
            match early.filter(|_| !encryption::is_configured(config.root())) {
                Some(outcome) => outcome,
                None => join(start_locking(
                    Storage::open(context, config.root(), &settings, diags)?,
                    diags,
                )?),
            };
        if context.args.is_on(Flag::AutoApprove) && held.is_ok() {
            // This apply may settle what a crash left in doubt, and be killed before it says so.
            context.view.report(&mut lock_diags);
        }
        diags.extend(lock_diags);
        let mut held = held?;

        let mut empty = State::default();
        let state = held.snapshot.as_mut().map_or(&mut empty, |snapshot| &mut snapshot.state);
        if context.evidence.conflict(state.providers()) {
            config.refuse_bare_removed(diags);
        }
        backend::hand_over(context, Some(&config), state).or_report(diags)?;
        let setup = Self::new(context, providers, config, state, diags).await?;
        Ok((setup, held))
    }

    pub fn engine(&self) -> Engine<'_> {
        self.engine_observed_by(&self.context.view)
    }

    pub fn engine_observed_by<'e>(&'e self, observer: &'e dyn Observer) -> Engine<'e> {
        Engine::new(self.project(), self.host(observer))
    }

    pub fn project(&self) -> Project<'_> {
        Project { config: &self.config, schemas: &self.schemas, sources: self.context.sources }
    }

    pub fn host<'e>(&'e self, observer: &'e dyn Observer) -> Host<'e> {
        let context = self.context;
        let parallelism = context.args.count(Flag::Parallelism).and_then(NonZeroUsize::new);
        Host {
            launcher: &self.providers,
            observer,
            stop: context.interrupts.stop.clone(),
            parallelism: parallelism.map_or(Parallelism::Usual, Parallelism::AtMost),
            workspace: &context.workspace,
            original_dir: &context.start_dir,
        }
    }
}

/// The variables that the user set, after asking for the required ones that are missing.
/// Those that stay missing are for the engine to report.
pub async fn ask_for_variables(
    context: &Context<'_>,
    root: &Module,
    diags: &mut Diagnostics,
) -> Result<Inputs, Reported> {
    let mut given = context.inputs(root, diags).clone();
    crate::hosted::add_stored_variables(context, root, &mut given, diags).await?;
    for (name, variable) in root.variables.iter().filter(|_| context.allows_input()) {
        if variable.default.is_some() || given.contains_key(name) {
            continue;
        }
        let question = Question {
            title: &format!("var.{name}"),
            explanation: variable.description.as_deref().unwrap_or_default(),
            secret: variable.sensitive || variable.ephemeral,
            color: context.view.style.color,
        };
        let text = match question.ask(&context.interrupts.stop).await {
            Ok(text) => text,
            Err(NoAnswer::Ended) => break,
            Err(reason) => {
                let summary = format!("No value for variable {name:?}");
                return Err(diags.error(
                    variable.span,
                    summary,
                    format!("It was asked for, but {reason}."),
                ));
            }
        };
        given.insert(
            name.clone(),
            inputs::from_text(variable, &text, Origin::Prompt, context.sources, diags)?,
        );
    }
    diags.check().map(|()| given)
}
