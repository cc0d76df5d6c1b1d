//! Managed resources.

pub(crate) mod import;
mod managed;
mod plan;

use std::sync::Arc;

use async_trait::async_trait;
use terrane_provider::{ApplyRequest, ImportTarget, PlanRequest, Planned, Remote, Stored};
use terrane_value::Value;

pub(crate) use managed::Managed;
pub use plan::Plan;

use crate::{Api, Call, Context, Error, Json, Result, Schema};

/// A type of object with a life cycle. Write each method as an `async fn`.
///
/// Handlers return the object as the API's JSON, which the schema's table maps. [`Json::Null`]
/// stands for the object as it was given.
pub trait Resource: Send + Sync + 'static {
    type Api: Api;

    /// Called once, when the type is first used.
    fn schema(&self) -> Schema;

    fn create(&self, cx: &Call<Self::Api>) -> impl Future<Output = Result<Json>> + Send;

    /// `None` says that the object is gone, so the next plan makes another. See [`crate::Found`].
    fn read(&self, cx: &Call<Self::Api>) -> impl Future<Output = Result<Option<Json>>> + Send;

    /// Not needed if every argument that is sent [replaces](crate::Field::replaces).
    fn update(&self, cx: &Call<Self::Api>) -> impl Future<Output = Result<Json>> + Send {
        let mut sent =
            cx.schema().table.fields().iter().filter(|it| it.link.is_sent && it.is_configurable());
        let changed = sent.find(|it| {
            cx.object.get(it.name()).is_some_and(Value::is_known) && cx.changed(it.name())
        });
        std::future::ready(changed.map_or(Ok(Json::Null), |field| {
            let name = field.name();
            Err(Error::new(format!("{name:?} cannot change in place. Use -replace.")).at(name))
        }))
    }

    fn delete(&self, cx: &Call<Self::Api>) -> impl Future<Output = Result<()>> + Send;

    /// Amends or refuses the plan of a create or an update, or of an object that stays as it is.
    fn plan(&self, _plan: &mut Plan<Self::Api>) -> impl Future<Output = Result<()>> + Send {
        std::future::ready(Ok(()))
    }

    /// [Sets](Call::set) the attributes that [`Self::read`] needs. Not needed where
    /// [`Schema::import`] can say it.
    fn import(&self, cx: &Call<Self::Api>, id: &str) -> impl Future<Output = Result<()>> + Send {
        std::future::ready(import::by_form(cx, id))
    }
}

/// A resource that does its own planning, on the protocol's own values. The SDK still validates
/// by the schema, removes marks, and turns panics into errors. Implement it with `#[async_trait]`.
#[async_trait]
pub trait RawResource<A: Api>: Send + Sync + 'static {
    /// Called once, when the type is first used.
    fn schema(&self) -> Schema;

    async fn upgrade(
        &self,
        cx: &Arc<Context<A>>,
        version: u64,
        stored: Stored<'_>,
    ) -> Result<Value> {
        cx.schema.decode(version, stored)
    }

    /// A null value says that the object is gone.
    async fn read(&self, cx: &Arc<Context<A>>, current: &Remote) -> Result<Remote>;

    /// Not called to plan a delete.
    async fn plan(&self, cx: &Arc<Context<A>>, request: PlanRequest<'_>) -> Result<Planned>;

    /// An error leaves the prior object stored. To fail and store another, use [`Context::fail`].
    async fn apply(&self, cx: &Arc<Context<A>>, request: ApplyRequest<'_>) -> Result<Remote>;

    async fn import(&self, cx: &Arc<Context<A>>, target: ImportTarget<'_>) -> Result<Remote>;
}
