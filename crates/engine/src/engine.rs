//! The engine's entry points. Their futures need a multi-threaded tokio runtime's `block_on`.

use std::collections::BTreeMap;

use terrane_addr::{Pattern, ResourceInstance, Target};
use terrane_config::inputs::Input;
use terrane_config::{Config, Schemas};
use terrane_diag::{Diagnostics, Reported, Sources};
use terrane_plan::{Plan, PlanMode, Selection, Totals};
use terrane_state::{Recorder, State};
use terrane_value::Str;

use crate::blueprint::Blueprint;
use crate::validate::{Sequel, validate};
use crate::{Console, Generated, Host, Query, Rounds};

/// The root variables that the user set. Those with defaults may be absent.
pub type Inputs = BTreeMap<Str, Input>;

#[derive(Clone, Copy)]
pub struct Project<'a> {
    /// Loaded without errors.
    pub config: &'a Config,
    /// For every provider that the configuration or the state names, the built-in one too.
    pub schemas: &'a Schemas,
    pub sources: &'a Sources,
}

#[derive(Clone, Debug, Default)]
pub struct PlanOptions {
    pub mode: PlanMode,
    pub selection: Selection,
    pub skip_refresh: bool,
    /// Only the objects that would change are refreshed. The mode must be [`PlanMode::Normal`].
    pub minimal_refresh: bool,
    pub replace: Vec<ResourceInstance>,
    pub replace_matching: Vec<Pattern>,
    /// The objects whose `prevent_destroy` is lifted.
    pub allow_destroy: Vec<Pattern>,
    /// Makes this the next round of a converging apply. The mode must be [`PlanMode::Normal`].
    pub rounds: Option<Rounds>,
    /// Plans only this action, with what it reads. The mode must be [`PlanMode::RefreshOnly`].
    pub invoke: Option<Target>,
    pub inputs: Inputs,
}

pub struct Engine<'a> {
    pub(crate) project: Project<'a>,
    pub(crate) host: Host<'a>,
    pub(crate) blueprint: Blueprint<'a>,
}

impl<'a> Engine<'a> {
    /// Matches blocks with their schemas and resolves references. Starts no provider.
    pub fn new(project: Project<'a>, host: Host<'a>) -> Engine<'a> {
        let blueprint = Blueprint::new(project, host.launcher);
        Engine { project, host, blueprint }
    }

    /// Checks every block once, unexpanded, without variable values or state.
    pub async fn validate(&self, diags: &mut Diagnostics) {
        diags.extend(validate(self, Sequel::None).await.0);
    }

    /// Validates, then plans. A failure part of the way gives a plan marked as errored.
    pub async fn plan(
        &self,
        state: State,
        options: &PlanOptions,
        diags: &mut Diagnostics,
    ) -> Result<Plan, Reported> {
        Ok(crate::plan::plan(self, state, options, diags).await?.0)
    }

    /// Fails if [`Self::apply`] would refuse these variables, before any state is written.
    pub fn check_inputs(
        &self,
        plan: &Plan,
        inputs: &Inputs,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        crate::apply::inputs::for_apply(self, plan, inputs, diags).map(drop)
    }

    /// Carries out a plan that was made from this configuration, and returns what was done.
    ///
    /// The recorder must start from the plan's prior state. Of `inputs`, only ephemeral variables
    /// are used; any other that differs from the plan's value is an error, before anything is done.
    pub async fn apply(
        &self,
        plan: &Plan,
        inputs: &Inputs,
        recorder: &dyn Recorder,
        diags: &mut Diagnostics,
    ) -> Totals {
        let applied = crate::apply::apply(self, plan, inputs, recorder, diags).await;
        applied.map(|(totals, _)| totals).unwrap_or_default()
    }

    /// Returns the state with one more object: the one that has this ID, at this address.
    pub async fn import(
        &self,
        state: State,
        (addr, id): (&ResourceInstance, &str),
        inputs: Inputs,
        diags: &mut Diagnostics,
    ) -> Result<State, Reported> {
        crate::plan::adopt(self, state, (addr, id), inputs, diags).await
    }

    /// Reads the objects that `import` blocks name and no `resource` block describes, and describes them.
    pub async fn generate_config(
        &self,
        state: State,
        options: &PlanOptions,
        diags: &mut Diagnostics,
    ) -> Result<Vec<Generated>, Reported> {
        crate::plan::generate(self, state, options, diags).await
    }

    /// Validates, then runs every `list` block.
    pub async fn query(
        &self,
        state: State,
        query: &Query<'_>,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        crate::plan::query(self, state, query, diags).await
    }

    /// A scope in which resources are as the state has them, and absent ones are unknown.
    pub async fn console(
        &self,
        state: &State,
        inputs: &Inputs,
        diags: &mut Diagnostics,
    ) -> Result<Console<'_>, Reported> {
        Console::of_state(self, state, inputs, diags).await
    }

    /// A scope in which resources are as a plan would leave them.
    pub async fn planned_console(
        &self,
        state: State,
        options: &PlanOptions,
        diags: &mut Diagnostics,
    ) -> Result<Console<'_>, Reported> {
        Ok(self.plan_and_inspect(state, options, diags).await?.1)
    }

    /// [`Self::plan`], with a scope in which everything is as the plan would leave it.
    pub async fn plan_and_inspect(
        &self,
        state: State,
        options: &PlanOptions,
        diags: &mut Diagnostics,
    ) -> Result<(Plan, Console<'_>), Reported> {
        let (plan, run) = crate::plan::plan(self, state, options, diags).await?;
        let console = Console::of_plan(run, &plan);
        Ok((plan, console))
    }

    /// [`Self::apply`], with a scope that has the values which the apply used. An apply evaluates
    /// only what it needs: see [`Console::complete`].
    pub async fn apply_and_inspect(
        &self,
        plan: &Plan,
        inputs: &Inputs,
        recorder: &dyn Recorder,
        diags: &mut Diagnostics,
    ) -> Result<Console<'_>, Reported> {
        Ok(Console::new(crate::apply::apply(self, plan, inputs, recorder, diags).await?.1))
    }
}
