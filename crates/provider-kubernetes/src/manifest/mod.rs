//! `kubernetes_manifest`: an object of any kind, typed by the server's own description of it.

mod address;
mod apply;
mod convert;
mod forecast;
mod openapi;
mod plan;
mod schema;
mod shape;
mod wait;

use std::sync::Arc;

use terrane_sdk::prelude::*;
use terrane_sdk::protocol::{ApplyRequest, ImportTarget, PlanRequest, Planned, Remote};
use terrane_sdk::value::PathError;
use terrane_sdk::{Context, RawResource, async_trait};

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
        let read = async {
            let Some(kind) = stored_kind(client, address).await? else { return Ok(None) };
            fetch(client, &kind, address).await
        };
        match cx.deadline(time_limit(&current.value, Operation::Read)).bound(read).await?? {
            Some(object) => with_object(cx, current, object),
            None => Ok(Remote::new(Value::null(cx.schema.table().ty().clone()))),
        }
    }

    async fn plan(&self, cx: &Cx, request: PlanRequest<'_>) -> Result<Planned> {
        let deadline = cx.deadline(time_limit(request.config, Operation::Read));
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
    let Some(stored) = kind.objects(&client.api, address.namespace).refresh(address.name).await?
    else {
        return Ok(None);
    };
    let shapes = client.catalog.shapes(&client.api, kind).await?;
    Ok(Some(convert::settable(&shapes.settable, stored)))
}

/// `None` if the kind's definition was deleted, and its objects with it.
async fn stored_kind(client: &Client, address: Address<'_>) -> Result<Option<Arc<Kind>>> {
    let Address { api_version, kind, .. } = address;
    let served = client.api.kind(api_version, kind).await?;
    if served.is_some() || client.api.is_undefined(api_version, kind).await? {
        return Ok(served);
    }
    Err(Error::new(format!(
        "The cluster no longer serves {api_version:?}, but {} may still exist in another version. \
         Remove it from the state, and import it under a version that is served.",
        address.describe()
    )))
}

fn with_object(cx: &Cx, resource: &Remote, object: Value) -> Result<Remote> {
    let value = resource.value.with("object", object)?;
    Ok(Remote {
        identity: cx.schema.identity_of(&value)?,
        value,
        private: resource.private.clone(),
    })
}

fn time_limit(resource: &Value, operation: Operation) -> std::time::Duration {
    let given = resource.text(&format!("timeouts.{}", operation.name()));
    given
        .and_then(|text| text.parse::<jiff::SignedDuration>().ok()?.try_into().ok())
        .unwrap_or(minutes(10))
}

/// A manifest that does not fit its kind.
fn misfit(error: PathError) -> Error {
    Error::new(format!("manifest{error}.")).titled("Invalid manifest").at("manifest")
}
