//! Runs actions. They leave nothing in the state, so a failure does not taint what triggered them.

use std::time::Instant;

use terrane_diag::{Diagnostic, Diagnostics, Reported, Span};
use terrane_plan::{Activity, Event, Invocation, Stage};
use terrane_provider::contract;
use terrane_value::Value;

use super::Applier;
use super::write::require_known;
use crate::object::Instance;

impl Applier<'_> {
    pub(super) async fn invoke(&self, module: usize, position: usize) -> Result<(), Reported> {
        let (run, planned) = (self.run, &self.plan.invocations[position]);
        let addr = &planned.addr;
        let frame = run.frames.find(&addr.module).ok_or_else(|| self.vanished(addr))?;
        let (vertex, node) =
            run.blueprint().find_action(frame.module, &addr.resource).ok_or(Reported)?;
        let expansion = self.expansions.borrow()[&(module, vertex)].clone();
        let each = &expansion.instances
            [expansion.position(&addr.key).ok_or_else(|| self.vanished(addr))?];
        let instance = Instance::new(run, &frame, (vertex, node), (&expansion, each));
        run.in_slot(&node.provider.provider, async |diags| {
            let config = final_config(&instance, planned, diags)?;
            self.call(&instance, planned, &config, diags).await
        })
        .await?;
        self.count(|totals| &mut totals.invoked);
        Ok(())
    }

    async fn call(
        &self,
        instance: &Instance<'_>,
        planned: &Invocation,
        config: &Value,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let tell = |stage: Stage, failure: &str| {
            let activity = Activity::Invoke { trigger: planned.trigger.as_ref(), failure };
            let event = Event { addr: &planned.addr, deposed: None, activity, stage, object: None };
            self.run.engine.host.observer.observe(event);
        };
        let (provider, site) = (instance.provider().await?, instance.site().hiding(config));
        let (progress, mut messages) = tokio::sync::mpsc::unbounded_channel();
        let relay = async {
            while let Some(message) = messages.recv().await {
                tell(Stage::Output(&site.censor(message)), "");
            }
        };
        let started = Instant::now();
        tell(Stage::Started, "");
        let (reply, ()) = tokio::join!(
            provider.invoke_action(instance.node.type_name(), config, progress),
            relay
        );
        let mut said = Diagnostics::default();
        let outcome = site.accept(reply, &mut said);
        let (errors, warnings): (Vec<_>, Vec<_>) = said.into_iter().partition(Diagnostic::is_error);
        diags.extend(warnings);
        if outcome.is_ok() {
            tell(Stage::Finished(started.elapsed()), "");
            return Ok(());
        }
        let failure: Vec<_> =
            errors.iter().map(|it| format!("{}: {}", it.summary, it.detail)).collect();
        let failure = failure.join("\n");
        tell(Stage::Failed(started.elapsed()), &failure);
        let span = self.mention(planned).unwrap_or(instance.node.block.span);
        Err(diags.error(span, "Error when invoking action", failure))
    }

    /// Where a trigger names the action.
    fn mention(&self, planned: &Invocation) -> Option<Span> {
        let trigger = planned.trigger.as_ref()?;
        let (_, node) = self.run.blueprint().find_resource(&trigger.resource.config())?;
        let written = node.block.lifecycle.action_triggers.get(trigger.block)?;
        Some(written.actions.get(trigger.position)?.instance.span())
    }
}

/// Evaluates the arguments again, and holds them against those that were approved.
fn final_config(
    instance: &Instance,
    planned: &Invocation,
    diags: &mut Diagnostics,
) -> Result<Value, Reported> {
    let block = instance.block();
    let config = block.mark_sensitive(&instance.config(diags)?);
    require_known(instance, &config, diags)?;
    let differences =
        contract::check_compatible(block, &planned.config, &block.without_write_only(&config));
    if differences.is_empty() {
        return Ok(config);
    }
    let detail = format!(
        "The arguments of {} are not those that were approved, so it was not run:{}\n\nMake a new plan.",
        planned.addr,
        differences.iter().map(|difference| format!("\n  {difference}")).collect::<String>()
    );
    let site = instance.site().hiding(&planned.config).hiding(&config);
    Err(site.error("The configuration no longer matches the plan", detail, diags))
}
