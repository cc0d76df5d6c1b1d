//! Data sources and ephemeral resources.

use std::sync::Arc;

use async_trait::async_trait;
use terrane_provider::{Lease, Opened};
use terrane_value::Value;

use crate::planning::{self, settle};
use crate::schema::Style;
use crate::{Api, Call, Context, Json, Operation, Result, Schema};

/// Something to look up. Write `read` as an `async fn`.
pub trait DataSource: Send + Sync + 'static {
    type Api: Api;

    fn schema(&self) -> Schema;

    /// The API's JSON. [`Json::Null`] leaves all that is computed null.
    fn read(&self, cx: &Call<Self::Api>) -> impl Future<Output = Result<Json>> + Send;
}

/// Something that lasts for one run and is never stored, such as a token.
pub trait Ephemeral: Send + Sync + 'static {
    type Api: Api;

    fn schema(&self) -> Schema;

    /// The API's JSON. The other methods know only what this one [remembers](Call::remember).
    fn open(&self, cx: &Call<Self::Api>) -> impl Future<Output = Result<Json>> + Send;

    /// Called when [`Call::renew_in`] asked for it.
    fn renew(&self, _cx: &Call<Self::Api>) -> impl Future<Output = Result<()>> + Send {
        std::future::ready(Ok(()))
    }

    fn close(&self, _cx: &Call<Self::Api>) -> impl Future<Output = Result<()>> + Send {
        std::future::ready(Ok(()))
    }
}

/// Either kind, whatever its type.
#[async_trait]
pub(crate) trait Source<A: Api>: Send + Sync {
    fn schema(&self) -> Schema;

    async fn open(&self, cx: &Arc<Context<A>>, config: &Value) -> Result<Opened>;

    async fn renew(&self, _cx: &Arc<Context<A>>, _private: &[u8]) -> Result<Lease> {
        Ok(Lease::default())
    }

    async fn close(&self, _cx: &Arc<Context<A>>, _private: &[u8]) -> Result<()> {
        Ok(())
    }
}

pub(crate) struct Data<D>(pub D);
pub(crate) struct Leased<E>(pub E);

fn opening<A>(cx: &Arc<Context<A>>, config: &Value) -> Result<Call<A>> {
    let (planned, _) = planning::plan(&cx.schema, &Value::null(config.ty()), config);
    let mut call = Call::new(cx, Operation::Read, planned)?;
    call.config = config.clone();
    Ok(call)
}

fn opened<A>(call: &Call<A>, answer: &Json) -> Result<Opened> {
    let schema = call.schema();
    let value = match schema.style {
        Style::Strict => {
            settle::applied(schema, &call.outcome(answer, &call.object)?, &call.object)
        }
        Style::Legacy => {
            let planned = settle::with_blocks(&schema.table, &call.object.unknown_as_null());
            let found = call.outcome(answer, &planned)?;
            // The older SDK leaves null what the provider never set.
            settle::refreshed(schema, &found, &planned).map_children(|step, filled| {
                found
                    .child(&step)
                    .filter(|it| it.is_null() && answer.is_null())
                    .unwrap_or(filled)
                    .clone()
            })
        }
    };
    Ok(Opened { value, lease: lease(call) })
}

fn lease<A>(call: &Call<A>) -> Lease {
    let notes = call.notes();
    Lease { private: notes.private.clone(), renew_at: notes.renew_at }
}

fn following<A>(cx: &Arc<Context<A>>, private: &[u8]) -> Result<Call<A>> {
    let call = Call::new(cx, Operation::Read, cx.schema.table.empty())?;
    call.notes().private = private.to_vec();
    Ok(call)
}

#[async_trait]
impl<D: DataSource> Source<D::Api> for Data<D> {
    fn schema(&self) -> Schema {
        self.0.schema()
    }

    async fn open(&self, cx: &Arc<Context<D::Api>>, config: &Value) -> Result<Opened> {
        let call = opening(cx, config)?;
        opened(&call, &call.deadline.bound(self.0.read(&call)).await??)
    }
}

#[async_trait]
impl<E: Ephemeral> Source<E::Api> for Leased<E> {
    fn schema(&self) -> Schema {
        self.0.schema()
    }

    async fn open(&self, cx: &Arc<Context<E::Api>>, config: &Value) -> Result<Opened> {
        let call = opening(cx, config)?;
        opened(&call, &call.deadline.bound_gently(self.0.open(&call)).await??)
    }

    async fn renew(&self, cx: &Arc<Context<E::Api>>, private: &[u8]) -> Result<Lease> {
        let call = following(cx, private)?;
        call.deadline.bound(self.0.renew(&call)).await??;
        Ok(lease(&call))
    }

    async fn close(&self, cx: &Arc<Context<E::Api>>, private: &[u8]) -> Result<()> {
        let call = following(cx, private)?;
        call.deadline.bound_gently(self.0.close(&call)).await?
    }
}
