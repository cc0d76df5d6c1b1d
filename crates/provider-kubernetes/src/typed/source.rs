//! Looking up one object by its name.

use terrane_sdk::prelude::*;

use super::hidden;
use super::kind::Kind;
use crate::Client;

pub struct Lookup {
    pub kind: Kind,
    pub table: fn() -> Table,
}

impl DataSource for Lookup {
    type Api = Client;

    fn schema(&self) -> Schema {
        self.kind.schema_of((self.table)(), "Reads")
    }

    /// An object that is absent is no error, and has only an ID.
    async fn read(&self, cx: &Call<Client>) -> Result<Json> {
        cx.text("metadata.name")?;
        let address = self.kind.collection.configured(&cx.object);
        let Some(mut object) = self.kind.fetch(cx, address).await? else {
            cx.set("id", address.id());
            return Ok(Json::Null);
        };
        if self.kind.collection.kind == "Pod" {
            hidden::token_volume(&mut object, &cx.object);
        }
        Ok(object)
    }
}
