//! Plans the end of objects that the configuration no longer has, or that a destroy covers.

use terrane_addr::{InstanceKey, Mode, ResourceInstance};
use terrane_config::Repetition;
use terrane_diag::{Diagnostics, Reported};
use terrane_plan::{Action, Change, PlanMode, Reason};
use terrane_provider::{PlanRequest, Remote};
use terrane_value::Value;

use super::Planner;
use super::group::{Group, Prior};
use super::refresh::Channel;
use crate::blueprint::ResourceNode;
use crate::run::schedule::for_all;

impl Planner<'_> {
    pub(super) async fn plan_destruction(&self) -> Result<(), Reported> {
        // These only served to give values to providers, data sources and outputs.
        self.changes.take();
        let managed = self.groups.iter().filter(|group| group.addr.resource.mode == Mode::Managed);
        let planned = for_all(managed, self.run.width(), async |group| {
            let doomed = group.objects.iter().filter(|prior| self.coverage.destroys(&prior.addr));
            self.add_changes(None, self.plan_deletes(group, doomed).await?);
            Ok(())
        });
        planned.await.map(drop)
    }

    /// Passes over objects that are gone already, or that the plan does not cover.
    pub(super) async fn plan_deletes(
        &self,
        group: &Group,
        objects: impl Iterator<Item = &Prior>,
    ) -> Result<Vec<Change>, Reported> {
        let objects: Vec<_> =
            objects.filter_map(|prior| Some((prior, prior.live.get()?))).collect();
        let reads = self.options.minimal_refresh && !self.run.blueprint().forgets(&group.addr);
        let planned = for_all(objects, self.run.width(), async |(prior, stored)| {
            let channel = self.channel(group, prior).await?;
            let plan = async |diags: &mut Diagnostics| {
                let read = match reads {
                    true => Some(Box::pin(self.read_late(group, prior, diags)).await?),
                    false => None,
                };
                match read.as_ref().map_or(Some(stored), Option::as_ref) {
                    Some(live) => {
                        self.plan_delete(group, &channel, prior, live, diags).await.map(Some)
                    }
                    None => Ok(None),
                }
            };
            self.run.in_slot(&group.provider.provider, plan).await
        });
        Ok(planned.await?.into_iter().flatten().collect())
    }

    async fn plan_delete(
        &self,
        group: &Group,
        channel: &Channel<'_>,
        prior: &Prior,
        live: &Remote,
        diags: &mut Diagnostics,
    ) -> Result<Change, Reported> {
        let forgotten = self.run.blueprint().forgets(&group.addr);
        let action = if forgotten { Action::Forget } else { Action::Delete };
        let nothing = Value::null(channel.schema.block.ty().clone());
        let mut private = live.private.clone();
        if action == Action::Delete {
            // What a test made must not outlive it.
            let ends_test =
                self.options.mode == PlanMode::Destroy && self.run.stand_ins().is_some();
            if let (Some(node), None, false) = (channel.node, prior.deposed, ends_test) {
                self.check_destroy_allowed(node, &prior.addr, diags)?;
            }
            let (type_name, meta) = (&prior.addr.resource.type_name, channel.meta());
            let request =
                PlanRequest { type_name, prior: live, proposed: &nothing, config: &nothing, meta };
            let site = channel.site(&prior.addr).hiding(&live.value);
            let planned = site.accept(channel.provider.plan(request).await, diags)?.object;
            if !planned.value.is_null() {
                return Err(site.provider_bug(
                    "Provider produced invalid plan",
                    "planned to keep a deleted object",
                    diags,
                ));
            }
            private = planned.private;
        }
        let explained = self.options.mode == PlanMode::Normal && prior.deposed.is_none();
        Ok(Change {
            deposed: prior.deposed,
            reason: explained.then(|| self.reason_for_delete(channel.node, &prior.addr)),
            before_identity: live.identity.clone(),
            private,
            ..Change::new(
                prior.addr.clone(),
                group.provider.clone(),
                action,
                live.value.clone(),
                nothing,
            )
        })
    }

    fn reason_for_delete(&self, node: Option<&ResourceNode>, addr: &ResourceInstance) -> Reason {
        match (node.map(|node| &node.block.repetition), &addr.key) {
            (None, _) if self.origins.contains_key(addr) => Reason::DeleteBecauseNoMoveTarget,
            (None, _) => Reason::DeleteBecauseNoResourceConfig,
            _ if self.run.frames.find(&addr.module).is_none() => Reason::DeleteBecauseNoModule,
            (Some(Repetition::Count(_)), InstanceKey::Int(_)) => Reason::DeleteBecauseCountIndex,
            (Some(Repetition::ForEach(_)), InstanceKey::String(_)) => Reason::DeleteBecauseEachKey,
            (Some(Repetition::Enabled(_)), InstanceKey::None) => Reason::DeleteBecauseEnabledFalse,
            _ => Reason::DeleteBecauseWrongRepetition,
        }
    }

    pub(super) fn check_destroy_allowed(
        &self,
        node: &ResourceNode,
        addr: &ResourceInstance,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let is_lifted = || self.options.allow_destroy.iter().any(|pattern| pattern.contains(addr));
        if !node.block.lifecycle.prevent_destroy || is_lifted() {
            return Ok(());
        }
        let detail = format!(
            "{addr} has lifecycle.prevent_destroy set, but this plan would destroy it. Undo the \
             change that calls for that, or name the object with -allow-destroy."
        );
        Err(diags.error(node.block.span, "Instance cannot be destroyed", detail))
    }
}
