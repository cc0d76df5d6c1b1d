//! Deletes and forgets objects.

use std::sync::Arc;

use terrane_addr::DeposedKey;
use terrane_config::When;
use terrane_diag::{Diagnostics, Reported};
use terrane_plan::{Action, Activity, Change};
use terrane_provider::{ApplyRequest, Remote};
use terrane_state::{Object, Operation};
use terrane_value::Value;

use super::write::Landing;
use super::{Applier, put};
use crate::eval::{Each, Frame};
use crate::object::{Site, marked_like, store};

impl Applier<'_> {
    pub(super) async fn delete(&self, position: usize) -> Result<(), Reported> {
        let change = &self.plan.changes[position];
        let deposed = change.deposed.or(self.outcomes[position].deposed.get().copied());
        if change.action == Action::Forget {
            self.durable(self.recorder.append(vec![put(change, deposed, None)])).await?;
            self.count(|totals| &mut totals.forgotten);
            return Ok(());
        }
        let Some(object) = self.plan.prior_state.object(&change.addr, change.deposed) else {
            return Ok(());
        };
        let mut landing = None;
        let outcome = self.run.in_slot(&change.provider.provider, async |diags| {
            landing = Some(self.destroy(change, deposed, object, diags).await?);
            Ok(())
        });
        let outcome = outcome.await;
        self.land(landing).await.and(outcome)?;
        self.outcomes[position].is_gone.set(true);
        Ok(())
    }

    async fn destroy<'c>(
        &'c self,
        change: &'c Change,
        deposed: Option<DeposedKey>,
        object: &Arc<Object>,
        diags: &mut Diagnostics,
    ) -> Result<Landing<'c>, Reported> {
        let blueprint = self.run.blueprint();
        let schema = blueprint.resource_schema(&change.provider, &change.addr.resource, diags)?;
        let provider =
            self.run.provider(&change.provider, &object.provider_key, &change.addr).await?;
        let progress =
            Some(self.run.announce(&change.addr, deposed, Activity::Delete, Some(&change.before)));
        // A tainted or deposed object may never have been what its provisioners expect.
        if deposed.is_none()
            && !object.tainted
            && self.run_destroy_provisioners(change, diags).await.is_err()
        {
            return Ok(Landing { progress, ticket: None, value: Err(Reported) });
        }
        self.intend(change, deposed, Operation::Delete).await?;
        let nothing = Value::null(schema.block.ty().clone());
        let private = if change.action == Action::CreateThenDelete {
            &object.private
        } else {
            &change.private
        };
        let planned = Remote {
            value: nothing.clone(),
            private: private.clone(),
            identity: change.before_identity.clone(),
        };
        let meta =
            blueprint.find_resource(&change.addr.config()).and_then(|(_, node)| node.meta.as_ref());
        let type_name = &change.addr.resource.type_name;
        let reply = provider
            .apply(ApplyRequest {
                type_name,
                prior: &change.before,
                planned: &planned,
                config: &nothing,
                meta,
            })
            .await;
        let site = Site::new(&change.addr, None).hiding(&change.before);
        let mut outcome = site.report(reply.problems, diags);
        let Some(mut remains) = reply.value.map(|applied| applied.object) else {
            return Ok(Landing { progress, ticket: None, value: Err(Reported) });
        };
        let kept = if remains.value.is_null() {
            outcome.is_err().then(|| object.clone())
        } else {
            outcome = outcome.and_then(|()| {
                Err(site.provider_bug(
                    "Provider returned invalid result object after apply",
                    "reported success, but kept the object",
                    diags,
                ))
            });
            remains.value =
                marked_like(&remains.value.unknown_as_null(), &change.before, &schema.block);
            remains.identity = remains.identity.or(planned.identity);
            Some(
                store(&remains, &schema, Some(object), site, diags)
                    .map_or_else(|_| object.clone(), Arc::new),
            )
        };
        if outcome.is_ok() {
            self.count(|totals| &mut totals.destroyed);
        }
        let ticket = Some(self.recorder.append(vec![put(change, deposed, kept)]));
        Ok(Landing { progress, ticket, value: outcome.map(|()| nothing) })
    }

    /// These may name only the object, its key and paths, so they need no module instance.
    async fn run_destroy_provisioners(
        &self,
        change: &Change,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let blueprint = self.run.blueprint();
        let block = change.addr.config();
        let (module, provisioners) =
            match (blueprint.find_resource(&block), blueprint.removal(&block)) {
                (Some((vertex, node)), _) => (blueprint.graph[vertex].module, &node.provisioners),
                (None, Some(removal)) => (removal.module, &removal.provisioners),
                (None, None) => return Ok(()),
            };
        let frame = Frame::detached(module, change.addr.module.clone(), 0);
        let each = Each::keyed(change.addr.key.clone());
        let scope = self
            .run
            .scope(&frame)
            .with_each(&each)
            .with_self(&change.addr.resource, &change.before);
        self.provision(provisioners, When::Destroy, &change.addr, &scope, diags).await
    }
}
