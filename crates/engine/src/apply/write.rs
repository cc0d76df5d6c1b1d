//! Creates, updates and reads objects.

use std::sync::Arc;

use futures_util::future::join;
use terrane_addr::DeposedKey;
use terrane_config::When;
use terrane_diag::{Diagnostics, Reported};
use terrane_plan::{Action, Activity, Change};
use terrane_provider::{Applied, ApplyRequest, Remote, Reply, contract};
use terrane_state::{Haste, Object, Operation, Ticket};
use terrane_value::Value;

use super::{Applier, put};
use crate::object::{Instance, Proposal, Site, Stage, marked_like, store};
use crate::run::progress::Progress;

/// A finished call whose result may not be durable yet.
pub struct Landing<'l> {
    pub progress: Option<Progress<'l>>,
    pub ticket: Option<Ticket>,
    pub value: Result<Value, Reported>,
}

impl Applier<'_> {
    pub(super) async fn write(
        &self,
        instance: &Instance<'_>,
        position: usize,
    ) -> Result<(), Reported> {
        let change = &self.plan.changes[position];
        let mut landing = None;
        let vet = async || {
            if change.action != Action::NoOp {
                instance.vet().await;
            }
        };
        let outcome = self.run.in_slot_after(&change.provider.provider, vet, async |diags| {
            instance.check_preconditions(diags)?;
            self.announce_import(change);
            landing = Some(match change.action {
                Action::NoOp => Landing::quiet(None, change.after.clone()),
                Action::Read => self.read(instance, change, diags).await?,
                _ => self.change(instance, position, diags).await?,
            });
            Ok(())
        });
        let outcome = outcome.await;
        let value = self.land(landing).await?;
        outcome?;
        self.run.attempt(|diags| instance.check_postconditions(&value, diags))?;
        self.outcomes[position].value.get_or_init(|| value);
        Ok(())
    }

    /// Waits for the disk outside the slot, so that one flush serves many results.
    pub(super) async fn land(&self, landing: Option<Landing<'_>>) -> Result<Value, Reported> {
        let Landing { progress, ticket, mut value } = landing.ok_or(Reported)?;
        if let Some(ticket) = ticket {
            // In a crowd, a flush for the next intent is never far off.
            let haste = if self.run.is_crowded() { Haste::Soon } else { Haste::Now };
            value = self.durable_with(ticket, haste).await.and(value);
        }
        if let Some(progress) = progress {
            progress.end(value.as_ref().map(Some).map_err(|&failure| failure));
        }
        value
    }

    /// The object is in the plan's prior state already.
    fn announce_import(&self, change: &Change) {
        let Some(importing) = &change.importing else { return };
        self.run
            .announce(&change.addr, None, Activity::Import { id: importing.id() }, None)
            .end(Ok(None));
        self.count(|totals| &mut totals.imported);
    }

    async fn read(
        &self,
        instance: &Instance<'_>,
        change: &Change,
        diags: &mut Diagnostics,
    ) -> Result<Landing<'_>, Reported> {
        let config = instance.config(diags)?;
        require_known(instance, &config, diags)?;
        let (value, object) = instance.read_data(&config, diags).await?;
        // Reading again would bring it back, so nothing waits for the disk.
        self.recorder.append(vec![put(change, None, Some(object.into()))]);
        Ok(Landing::quiet(None, value))
    }

    /// Plans a change again with final values, and holds that against what was approved.
    async fn replan(
        &self,
        instance: &Instance<'_>,
        change: &Change,
        config: Value,
        diags: &mut Diagnostics,
    ) -> Result<Proposal, Reported> {
        let stored = self.plan.prior_state.object(&change.addr, None);
        let private = stored.map(|object| object.private.clone()).unwrap_or_default();
        let prior = Remote {
            value: change.before.clone(),
            private,
            identity: change.before_identity.clone(),
        };
        let stage = if change.action.creates() { Stage::Absent } else { Stage::Present(&prior) };
        let proposal = instance.propose_for(config, stage, diags).await?;
        require_known(instance, &proposal.config, diags)?;
        let site = instance.site().hiding(&change.after).hiding(&proposal.planned.value);
        let mut differences: Vec<_> =
            (contract::check_compatible(instance.block(), &change.after, &proposal.planned.value)
                .iter())
            .map(|difference| format!("\n  {difference}"))
            .collect();
        if proposal.action.is_replace() {
            differences.push("\n  it would now be replaced, not updated".into());
        }
        if differences.is_empty() {
            return Ok(proposal);
        }
        let detail = format!(
            "With the values that are known now, the change to {} is not the one that was approved, so it was not made:{}\n\n\
             If a file or another input has changed since planning, make a new plan. Otherwise this is a bug in the provider.",
            change.addr,
            differences.concat()
        );
        Err(site.error("Provider produced inconsistent final plan", detail, diags))
    }

    /// A new object is made unless planning fails, so its intent can go to the disk meanwhile.
    async fn intend_new(
        &self,
        change: &Change,
        replan: impl Future<Output = Result<Proposal, Reported>>,
    ) -> Result<Proposal, Reported> {
        let ticket = self.note_intent(change, None, Operation::Create);
        let flush = async || match ticket {
            Some(ticket) => self.durable(ticket).await,
            None => Ok(()),
        };
        // In a crowd, another's flush has usually taken it along by the time that the plan is back.
        let (proposal, intended) = match self.run.is_crowded() {
            true => (replan.await, flush().await),
            false => join(replan, flush()).await,
        };
        if proposal.is_err() {
            self.recorder.append(vec![put(change, None, None)]);
        }
        intended.and(proposal)
    }

    async fn change<'c>(
        &'c self,
        instance: &'c Instance<'_>,
        position: usize,
        diags: &mut Diagnostics,
    ) -> Result<Landing<'c>, Reported> {
        let change = &self.plan.changes[position];
        let creates = change.action.creates();
        let config = instance.valid_config(diags).await?;
        let replan = self.replan(instance, change, config, diags);
        let is_new = change.action == Action::Create;
        let proposal = if is_new { self.intend_new(change, replan).await? } else { replan.await? };
        let previous = self.plan.prior_state.object(&change.addr, None).filter(|_| !creates);
        if proposal.action == Action::NoOp {
            let object = self.configured(instance, &proposal.planned, previous, diags)?;
            return Ok(Landing::quiet(
                Some(self.recorder.append(vec![put(change, None, Some(object.into()))])),
                proposal.planned.value,
            ));
        }
        let provider = instance.provider().await?;
        let prior = if creates {
            Value::null(instance.block().ty().clone())
        } else {
            change.before.clone()
        };
        let (operation, activity) = if creates {
            (Operation::Create, Activity::Create)
        } else {
            (Operation::Update, Activity::Update)
        };
        // Where only sensitivity changes, the provider has nothing to do.
        let only_marks = !creates && prior.same(&proposal.planned.value);
        if !only_marks && !is_new {
            self.intend(change, None, operation).await?;
        }
        let progress = Some(self.run.announce(&change.addr, None, activity, Some(&prior)));
        let reply = if only_marks {
            Reply {
                value: Some(Applied { object: proposal.planned.clone(), legacy: false }),
                problems: Vec::new(),
            }
        } else {
            let (type_name, meta) = (instance.node.type_name(), instance.node.meta.as_ref());
            provider
                .apply(ApplyRequest {
                    type_name,
                    prior: &prior,
                    planned: &proposal.planned,
                    config: &proposal.config,
                    meta,
                })
                .await
        };
        let (ticket, value) = self.keep_result(instance, position, &proposal, reply, diags).await;
        if value.is_ok() {
            self.count(|totals| if creates { &mut totals.added } else { &mut totals.changed });
        }
        Ok(Landing { progress, ticket, value })
    }

    /// Records whatever the call returned, even beside an error: it describes something real.
    async fn keep_result(
        &self,
        instance: &Instance<'_>,
        position: usize,
        proposal: &Proposal,
        reply: Reply<Applied>,
        diags: &mut Diagnostics,
    ) -> (Option<Ticket>, Result<Value, Reported>) {
        let change = &self.plan.changes[position];
        let creates = change.action.creates();
        let site = instance.site().hiding(&proposal.config).hiding(&proposal.planned.value);
        let mut outcome = site.report(reply.problems, diags);
        // With no answer nobody knows what happened, so the intent stays open for the next run to name.
        let Some(Applied { object: mut remote, legacy }) = reply.value else {
            return (None, Err(Reported));
        };
        outcome = outcome.and_then(|()| {
            check_result(instance, site, &proposal.planned.value, &remote.value, legacy, diags)
        });
        let previous = self.plan.prior_state.object(&change.addr, None);
        remote.value =
            marked_like(&remote.value.unknown_as_null(), &proposal.planned.value, instance.block());
        if remote.value.is_null() {
            let unchanged = previous.filter(|_| change.action != Action::DeleteThenCreate).cloned();
            return (Some(self.recorder.append(vec![put(change, None, unchanged)])), Err(Reported));
        }
        let Ok(mut object) =
            self.configured(instance, &remote, previous.filter(|_| !creates), diags)
        else {
            return (None, Err(Reported));
        };
        if let (Err(Reported), false, Some(previous)) = (outcome, creates, previous) {
            object.dependencies = previous.dependencies.clone();
        }
        let provisioned = creates
            && instance.node.provisioners.iter().any(|bound| bound.block.when == When::Create);
        object.tainted = creates && (outcome.is_err() || provisioned);
        let mut entries = vec![put(change, None, Some(object.clone().into()))];
        // Deposing in the same record means that a create which leaves nothing keeps the old object current.
        if change.action == Action::CreateThenDelete {
            let key =
                *self.outcomes[position].deposed.get_or_init(|| self.free_deposed_key(change));
            entries.insert(0, put(change, Some(key), previous.cloned()));
        }
        let mut ticket = self.recorder.append(entries);
        if provisioned && outcome.is_ok() {
            if self.durable(ticket).await.is_err() {
                return (None, Err(Reported));
            }
            let siblings = self.siblings(instance, &remote.value);
            let scope = instance.scope.with_self(&change.addr.resource, &remote.value);
            let scope = siblings
                .iter()
                .fold(scope, |scope, all| scope.with_siblings(&change.addr.resource, all));
            outcome = self
                .provision(&instance.node.provisioners, When::Create, &change.addr, &scope, diags)
                .await;
            ticket = self.recorder.append(vec![put(
                change,
                None,
                Some(Object { tainted: outcome.is_err(), ..object }.into()),
            )]);
        }
        (Some(ticket), outcome.map(|()| remote.value))
    }

    /// All instances of a block whose provisioners name some of them, with the one just created.
    fn siblings(&self, instance: &Instance, created: &Value) -> Option<Value> {
        self.run.blueprint().own_picks(instance.vertex).next()?;
        let Instance { node, expansion, .. } = instance;
        let mut values = self.values_of(instance.scope.frame, node, expansion);
        values[expansion.position(&instance.addr.key)?] = Some(created.clone());
        Some(expansion.gather_existing(node.schema.block.ty(), values))
    }

    /// The object to store, with what the configuration says about the order of its deletion.
    fn configured(
        &self,
        instance: &Instance,
        remote: &Remote,
        previous: Option<&Arc<Object>>,
        diags: &mut Diagnostics,
    ) -> Result<Object, Reported> {
        let blueprint = self.run.blueprint();
        Ok(Object {
            provider_key: instance.provider_key()?,
            dependencies: blueprint.applied_dependencies(instance.vertex),
            create_before_destroy: self.run.creates_first(instance.vertex),
            ..store(
                remote,
                &instance.node.schema,
                previous.map(|object| &**object),
                instance.site(),
                diags,
            )?
        })
    }

    fn free_deposed_key(&self, change: &Change) -> DeposedKey {
        loop {
            let key = DeposedKey::from(uuid::Uuid::new_v4().as_fields().0);
            if self.plan.prior_state.object(&change.addr, Some(key)).is_none() {
                return key;
            }
        }
    }
}

impl Landing<'_> {
    pub fn quiet(ticket: Option<Ticket>, value: Value) -> Self {
        Landing { progress: None, ticket, value: Ok(value) }
    }
}

pub fn require_known(
    instance: &Instance,
    config: &Value,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    if config.is_wholly_known() {
        return Ok(());
    }
    let detail = format!(
        "The configuration of {} needs an object that this plan does not create. If you used -target or -exclude, include that object.",
        instance.addr
    );
    Err(instance.site().error("Configuration contains unknown value", detail, diags))
}

fn check_result(
    instance: &Instance,
    site: Site,
    planned: &Value,
    actual: &Value,
    legacy: bool,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    const INVALID: &str = "Provider returned invalid result object after apply";
    if actual.is_null() {
        Err(site.provider_bug(
            "Provider produced inconsistent result after apply",
            "reported success, but returned no object",
            diags,
        ))
    } else if !actual.is_wholly_known() {
        Err(site.provider_bug(INVALID, "left values unknown, which are saved as null", diags))
    } else if legacy {
        Ok(())
    } else {
        let breaches = contract::check_compatible(instance.block(), planned, actual);
        site.require_none(
            breaches,
            "Provider produced inconsistent result after apply",
            "did something other than it planned",
            diags,
        )
    }
}
