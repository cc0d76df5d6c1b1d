//! The life of an object that a table describes.

use terrane_sdk::merge_patch;
use terrane_sdk::net::StatusCode;
use terrane_sdk::prelude::*;

use super::kind::{Address, Collection, Kind, Life};
use super::{hidden, merge, shifted, waits};
use crate::Client;
use crate::api::ApiError;

/// A patch holds only if the object is as it was read, and controllers write all the time.
const UPDATE_ATTEMPTS: usize = 10;

pub async fn post(cx: &Call<Client>, collection: Collection, body: &Json) -> Result<Json> {
    let address = collection.configured(&cx.object);
    collection.objects(cx, address.namespace).create(body).await.map_err(|error| {
        match error.reason.as_str() {
            "AlreadyExists" => {
                let advice = format!("To manage it, import it with the ID {:?}.", address.id());
                Error::new(format!("{}\n\n{advice}", error.message)).at("metadata.name")
            }
            "NotFound" if error.message.starts_with("namespaces ") => {
                Error::from(error).at("metadata.namespace")
            }
            _ => error.into(),
        }
    })
}

/// A server that cannot decode a patched object quotes all of it, with any secrets that it holds.
fn without_object(error: ApiError) -> Error {
    match error.causes.iter().find(|cause| cause.field == "patch") {
        Some(cause) => {
            let reason = cause.message.rsplit_once("}\": ").map_or("it is invalid", |it| it.1);
            Error::new(format!("The server cannot read the changed object: {reason}"))
        }
        None => error.into(),
    }
}

impl Kind {
    /// The part of an object that is the resource's business.
    fn visible(&self, cx: &Call<Client>, mut object: Json) -> Json {
        hidden::in_metadata(&mut object, &cx.object, &cx.api);
        (self.hide)(&mut object, &cx.object);
        object
    }

    /// Changes the stored object as the configuration has changed since `before`.
    async fn revise(&self, cx: &Call<Client>, address: Address<'_>, before: &Json) -> Result<Json> {
        let (objects, after) = (self.collection.objects(cx, address.namespace), cx.body()?);
        let mut attempts = 1..UPDATE_ATTEMPTS;
        loop {
            let live = self.fetch(cx, address).await?.ok_or_else(|| {
                Error::new(format!(
                    "{} was deleted after the plan was made. Plan again.",
                    address.id()
                ))
            })?;
            let mut wanted = live.clone();
            merge::carry_over(&mut wanted, before, &after);
            (self.amend)(&mut wanted, cx);
            if wanted == live {
                return Ok(live);
            }
            let mut patch = merge_patch(&live, wanted);
            patch["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
            match objects.patch(address.name, &patch).await {
                Err(error)
                    if error.code == Some(StatusCode::CONFLICT) && attempts.next().is_some() => {}
                outcome => return outcome.map_err(without_object),
            }
        }
    }

    /// Whatever happens to the wait, the object is in the state.
    async fn settle(&self, cx: &Call<Client>, written: Json, is_new: bool) -> Result<Json> {
        let visible = self.visible(cx, written.clone());
        cx.save(&visible);
        if is_new && cx.object.flag("wait_for_default_service_account") {
            waits::default_account(cx, Address::of(&written).name).await?;
        }
        match self.wait.filter(|wait| is_new || wait.follows_updates) {
            Some(wait) => {
                Ok(self.visible(cx, wait.until_ready(cx, self.collection, &written).await?))
            }
            None => Ok(visible),
        }
    }
}

impl Resource for Kind {
    type Api = Client;

    fn schema(&self) -> Schema {
        self.resource_schema()
    }

    async fn create(&self, cx: &Call<Client>) -> Result<Json> {
        let written = if self.life == Life::Adopted {
            let address = self.collection.configured(&cx.object);
            waits::default_account(cx, address.namespace.unwrap_or_default()).await?;
            self.revise(cx, address, &json!({})).await?
        } else {
            let mut body = self.collection.body(cx)?;
            (self.amend)(&mut body, cx);
            post(cx, self.collection, &body).await?
        };
        self.settle(cx, written, true).await
    }

    async fn read(&self, cx: &Call<Client>) -> Result<Option<Json>> {
        let address = self.collection.parse(cx.id()?)?;
        let found =
            match self.collection.objects(cx, address.namespace).refresh(address.name).await? {
                None => self.fetch(cx, address).await?,
                found => found,
            };
        Ok(found.map(|object| self.visible(cx, object)))
    }

    async fn update(&self, cx: &Call<Client>) -> Result<Json> {
        let written = self.revise(cx, self.collection.parse(cx.id()?)?, &cx.prior_body()?).await?;
        self.settle(cx, written, false).await
    }

    async fn delete(&self, cx: &Call<Client>) -> Result<()> {
        let address = self.collection.parse(cx.id()?)?;
        self.collection
            .objects(cx, address.namespace)
            .delete(address.name, self.propagation)
            .await?;
        if self.awaits_removal {
            waits::until_gone(cx, self.collection, address).await?;
        }
        Ok(())
    }

    async fn plan(&self, plan: &mut Plan<Client>) -> Result<()> {
        shifted::follow(plan)?;
        (self.plan)(plan)
    }

    async fn import(&self, cx: &Call<Client>, id: &str) -> Result<()> {
        self.collection.parse(id)?;
        cx.set("id", id);
        // The official provider gives this switch its default, and leaves the others null.
        if cx.schema().table().field("wait_until_bound").is_some() {
            cx.set("wait_until_bound", true);
        }
        Ok(())
    }
}
