//! `kubernetes_manifest`: an object of any kind, typed by the server's own description of it.

mod address;
mod apply;
mod convert;
mod forecast;
#[cfg(fuzzing)]
pub mod fuzzing;
mod openapi;
mod plan;
mod schema;
mod shape;
mod wait;

use std::sync::Arc;

use terrane_sdk::prelude::*;
use terrane_sdk::protocol::{ApplyRequest, ImportTarget, PlanRequest, Planned, Remote};
use terrane_sdk::value::PathError;
use terrane_sdk::{Context, Deadline, RawResource, async_trait};

pub use address::Address;
pub use convert::from_json;
pub use openapi::Catalog;
pub use schema::missing_field;

use crate::Client;
use crate::api::Kind;

/// `{IsImported = true}` in msgpack. Without it, the official provider would replace the object.
const IMPORTED: &[u8] = b"\x81\xaaIsImported\xc3";

type Cx = Arc<Context<Client>>;

pub struct Manifest;

#[async_trait]
impl RawResource<Client> for Manifest {
    fn schema(&self) -> Schema {
        schema::schema()
    }

    async fn read(&self, cx: &Cx, current: &Remote) -> Result<Remote> {
        let (client, address) = (cx.api()?, Address::of(&current.value, "object"));
        if client.has_rival_cluster {
            let detail = "The provider block names one cluster, and a KUBE_ variable another. This \
                          provider follows the block. The official 2.33.0 follows the variable for \
                          manifests, so check where they were made. Then unset the variable.";
            cx.warn("Manifests may be in another cluster", detail);
        }
        let read =
            async { fetch(client, &*address.still_served(&client.api).await?, address).await };
        match deadline(cx, Operation::Read, &current.value).bound(read).await?? {
            Some(object) => with_object(cx, current, object),
            None => Ok(Remote::new(Value::null(cx.schema.table().ty().clone()))),
        }
    }

    async fn plan(&self, cx: &Cx, request: PlanRequest<'_>) -> Result<Planned> {
        let deadline = deadline(cx, Operation::Read, request.config);
        // A new object can be planned before its cluster exists, with nothing known about it.
        let client = match cx.api() {
            Err(_) if !cx.can_defer && request.prior.value.is_null() => None,
            client => Some(&**client?),
        };
        deadline.bound(plan::plan(client, request)).await?
    }

    async fn apply(&self, cx: &Cx, request: ApplyRequest<'_>) -> Result<Remote> {
        if request.planned.value.is_null() {
            apply::delete(cx, request.prior).await?;
            return Ok(Remote::new(request.planned.value.clone()));
        }
        apply::write(cx, request.prior, &request.planned.value).await
    }

    async fn import(&self, cx: &Cx, target: ImportTarget<'_>) -> Result<Remote> {
        let address = match target {
            ImportTarget::Identity(identity) => Address::from_arguments(identity, ""),
            ImportTarget::Id(id) => Address::parse(id).ok_or_else(|| {
                Error::new(format!(
                    "The import ID {id:?} must have the form \
                     apiVersion=v1,kind=Secret,namespace=default,name=example. Leave the namespace \
                     out for a kind that has none."
                ))
            })?,
        };
        let client = cx.api()?;
        let object = fetch(client, &*address.served(&client.api, "").await?, address).await?;
        let object =
            object.ok_or_else(|| Error::new(format!("{} does not exist.", address.describe())))?;
        // Until an apply stores the manifest, nothing says which of the fields are ours.
        let blank = cx.schema.table().empty().with("manifest", Value::null(Type::object([])))?;
        with_object(cx, &Remote { private: IMPORTED.to_vec(), ..Remote::new(blank) }, object)
    }
}

async fn fetch(client: &Client, kind: &Kind, address: Address<'_>) -> Result<Option<Value>> {
    let objects = kind.objects(&client.api, address.namespace);
    let Some(stored) = objects.refresh_if_served(address.name).await? else { return Ok(None) };
    let shapes = client.catalog.shapes(&client.api, kind).await?;
    Ok(Some(convert::settable(&shapes.settable, stored)))
}

fn with_object(cx: &Cx, resource: &Remote, object: Value) -> Result<Remote> {
    let value = resource.value.with("object", object)?;
    Ok(Remote {
        identity: cx.schema.identity_of(&value)?,
        value,
        private: resource.private.clone(),
    })
}

fn deadline(cx: &Cx, operation: Operation, resource: &Value) -> Deadline {
    cx.deadline(cx.schema.time_limit(operation, resource))
}

/// A manifest that does not fit its kind.
fn misfit(error: PathError) -> Error {
    Error::new(format!("manifest{error}.")).titled("Invalid manifest").at("manifest")
}
