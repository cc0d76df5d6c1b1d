use terrane_sdk::prelude::*;

use crate::{Notes, note};

pub struct Search;

impl DataSource for Search {
    type Api = Notes;

    fn schema(&self) -> Schema {
        Schema::new([
            string("tag").required().doc("The tag to look for."),
            objects("notes", note::fields().computed()).computed().doc("What was found."),
        ])
        .doc("The notes that have a tag.")
    }

    async fn read(&self, cx: &Call<Notes>) -> Result<Json> {
        let search = cx.api.rest.at(["notes"]).query("tag", cx.text("tag")?);
        Ok(json!({ "notes": search.list("items", "next", "after").await? }))
    }
}
