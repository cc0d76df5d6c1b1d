use terrane_sdk::prelude::*;

use crate::Notes;

pub struct Session;

impl Ephemeral for Session {
    type Api = Notes;

    fn schema(&self) -> Schema {
        Schema::new([string("secret").computed().sensitive().doc("Valid until the run ends.")])
            .doc("A short session.")
    }

    async fn open(&self, cx: &Call<Notes>) -> Result<Json> {
        let session = cx.api.rest.at(["sessions"]).post(&json!({})).await?;
        cx.remember("id", session["id"].clone());
        Ok(session)
    }

    async fn close(&self, cx: &Call<Notes>) -> Result<()> {
        let id = cx.recall("id");
        cx.api.rest.at(["sessions", id.as_str().unwrap_or_default()]).delete().await.map(drop)
    }
}
