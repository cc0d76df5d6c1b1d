//! A resource that is one object of a collection, and changes by at most one PATCH.

use terrane_sdk::prelude::*;

use crate::api::{Collection, Crusoe};
use crate::{Cx, Plan};

pub struct Plain {
    pub collection: Collection,
    pub schema: fn() -> Schema,
    pub plan: fn(&mut Plan) -> Result<()>,
    /// The body of an update, or `None` if only the state changes.
    pub patch: fn(&Cx) -> Result<Option<Json>>,
}

impl Plain {
    /// A type that the API cannot change.
    pub const fn new(collection: Collection, schema: fn() -> Schema) -> Self {
        Self { collection, schema, plan: |_| Ok(()), patch: |_| Ok(None) }
    }
}

impl Resource for Plain {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        (self.schema)()
    }

    async fn plan(&self, plan: &mut Plan) -> Result<()> {
        (self.plan)(plan)
    }

    async fn create(&self, cx: &Cx) -> Result<Json> {
        self.collection.create(cx).await
    }

    async fn read(&self, cx: &Cx) -> Result<Option<Json>> {
        self.collection.read(cx).await
    }

    async fn update(&self, cx: &Cx) -> Result<Json> {
        let place = self.collection.place(cx).await?;
        if let Some(body) = (self.patch)(cx)? {
            place.patch(&body).await?;
        }
        place.get().await
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        self.collection.delete(cx).await
    }

    async fn import(&self, cx: &Cx, id: &str) -> Result<()> {
        Collection::import(cx, id)
    }
}
