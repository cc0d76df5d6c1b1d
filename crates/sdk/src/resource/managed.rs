//! Runs a [`Resource`] under the rules of the protocol.

use std::sync::Arc;

use async_trait::async_trait;
use terrane_provider::{ApplyRequest, ImportTarget, PlanRequest, Planned, Remote};
use terrane_value::Value;

use super::{Plan, RawResource, Resource};
use crate::call::context::guarded;
use crate::planning::{self, settle};
use crate::schema::Style;
use crate::{Call, Context, Error, Json, Operation, Result, Schema};

/// The key under which the older SDK keeps an object's time limits, in nanoseconds.
const LEGACY_TIMEOUTS: &str = "e2bfb730-ecaa-11e6-8f88-34363bc7c4c0";

pub(crate) struct Managed<R>(pub R);

type Cx<R> = Arc<Context<<R as Resource>::Api>>;

fn call<A>(
    cx: &Arc<Context<A>>,
    operation: Operation,
    object: &Remote,
    prior: &Value,
) -> Result<Call<A>> {
    let mut call = Call::new(cx, operation, object.value.clone())?;
    call.prior = prior.clone();
    call.notes().private.clone_from(&object.private);
    Ok(call)
}

fn remote<A>(call: &Call<A>, value: Value) -> Result<Remote> {
    let identity = call.schema().identity_of(&value)?;
    Ok(Remote { value, private: call.notes().private.clone(), identity })
}

/// Writes the notes that a provider on the older SDK expects to find with its objects.
fn note_for_legacy<A>(call: &Call<A>) {
    let schema = call.schema();
    if schema.version > 0 {
        call.remember("schema_version", schema.version.to_string());
    }
    if !schema.timeouts.is_empty() {
        let nanoseconds = |it| u64::try_from(schema.time_limit(it, &call.object).as_nanos()).ok();
        let limits = schema.timeouts.keys().map(|&it| (it.name(), nanoseconds(it)));
        call.remember(LEGACY_TIMEOUTS, limits.collect::<Json>());
    }
}

impl<R: Resource> Managed<R> {
    async fn write(&self, cx: &Cx<R>, request: ApplyRequest<'_>) -> Result<Remote> {
        let ApplyRequest { prior, planned, config, .. } = request;
        let (schema, is_new) = (&*cx.schema, prior.is_null());
        let operation = if is_new { Operation::Create } else { Operation::Update };
        let mut call = call(cx, operation, planned, prior)?;
        call.object = settle::with_write_only(&schema.table, &planned.value, Some(config));
        call.config = config.clone();
        if schema.style == Style::Legacy {
            note_for_legacy(&call);
        }
        if !is_new && planning::is_only_timeouts(&schema.table, prior, &planned.value) {
            return remote(&call, planned.value.clone());
        }
        let stored =
            |found: Value| remote(&call, settle::with_write_only(&schema.table, &found, None));
        let applied = |answer: &Json| {
            stored(settle::applied(schema, &call.outcome(answer, &planned.value)?, &planned.value))
        };
        let work = async {
            let answer =
                if is_new { self.0.create(&call).await } else { self.0.update(&call).await }?;
            applied(&answer).inspect_err(|_| {
                // The object exists, however little of the answer can be used.
                let id = &answer["id"];
                if is_new && call.notes().saved.is_none() {
                    call.save(&Json::Null);
                    if schema.table.field("id").is_some() && id.is_string() {
                        call.set("id", id.clone());
                    }
                }
            })
        };
        let error = match call.deadline.bound_gently(guarded(work)).await.flatten() {
            Ok(object) => return Ok(object),
            Err(error) => error,
        };
        let Some(saved) = call.notes().saved.take() else { return Err(error) };
        cx.fail(operation.name(), error);
        match is_new {
            true => applied(&saved).or_else(|_| applied(&Json::Null)),
            // Only what the API confirms has changed, so that the next plan tries the rest again.
            false => stored(settle::refreshed(schema, &call.outcome(&saved, prior)?, prior)),
        }
    }
}

#[async_trait]
impl<R: Resource> RawResource<R::Api> for Managed<R> {
    fn schema(&self) -> Schema {
        self.0.schema()
    }

    async fn read(&self, cx: &Cx<R>, current: &Remote) -> Result<Remote> {
        if cx.is_unconfigured()? {
            let detail = "The provider's configuration is known only after apply, so this plan \
                          assumes that the object is as it was last seen.";
            cx.warn("Object was not refreshed", detail);
            return Ok(current.clone());
        }
        let (prior, call) = (&current.value, call(cx, Operation::Read, current, &current.value)?);
        match call.deadline.bound(self.0.read(&call)).await?? {
            Some(answer) => {
                remote(&call, settle::refreshed(&cx.schema, &call.outcome(&answer, prior)?, prior))
            }
            None => Ok(Remote::new(Value::null(cx.schema.table.ty().clone()))),
        }
    }

    async fn plan(&self, cx: &Cx<R>, request: PlanRequest<'_>) -> Result<Planned> {
        cx.is_unconfigured()?;
        let (prior, config) = (request.prior.value.clone(), request.config.clone());
        let (planned, replace_paths) = planning::plan(&cx.schema, &prior, &config);
        let deadline = cx.deadline(cx.schema.time_limit(Operation::Read, &config));
        let mut plan = Plan { prior, config, planned, replace_paths, context: cx.clone() };
        deadline.bound(self.0.plan(&mut plan)).await??;
        Ok(Planned {
            object: Remote { value: plan.planned, ..request.prior.clone() },
            requires_replace: plan.replace_paths,
            legacy: cx.schema.style == Style::Legacy,
        })
    }

    async fn apply(&self, cx: &Cx<R>, request: ApplyRequest<'_>) -> Result<Remote> {
        if !request.planned.value.is_null() {
            return self.write(cx, request).await;
        }
        let stored = Remote { value: request.prior.clone(), ..request.planned.clone() };
        let call = call(cx, Operation::Delete, &stored, request.prior)?;
        call.deadline.bound_gently(self.0.delete(&call)).await??;
        Ok(Remote::new(request.planned.value.clone()))
    }

    async fn import(&self, cx: &Cx<R>, target: ImportTarget<'_>) -> Result<Remote> {
        let id = match (target, &cx.schema.identity) {
            (ImportTarget::Id(id), _) => id.to_owned(),
            (ImportTarget::Identity(given), Some(identity)) => (identity.import_id)(given),
            (ImportTarget::Identity(_), None) => {
                return Err(Error::new("Objects of this type have no identity. Give an ID."));
            }
        };
        let call = Call::new(cx, Operation::Read, cx.schema.table.empty())?;
        call.deadline.bound(self.0.import(&call, &id)).await??;
        remote(&call, call.outcome(&Json::Null, &call.object)?)
    }
}
