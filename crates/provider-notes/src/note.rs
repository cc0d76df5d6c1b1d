use terrane_sdk::prelude::*;

use crate::Notes;

pub struct Note;

impl Resource for Note {
    type Api = Notes;

    fn schema(&self) -> Schema {
        Schema::new(fields()).doc("A note in a folder.").import("{id}").identified_by(["id"])
    }

    async fn create(&self, cx: &Call<Notes>) -> Result<Json> {
        cx.api.rest.at(["notes"]).post(&cx.body()?).await
    }

    async fn read(&self, cx: &Call<Notes>) -> Result<Option<Json>> {
        cx.api.rest.at(["notes", cx.id()?]).get().await.found()
    }

    async fn update(&self, cx: &Call<Notes>) -> Result<Json> {
        cx.api.rest.at(["notes", cx.id()?]).patch(&cx.patch()?).await
    }

    async fn delete(&self, cx: &Call<Notes>) -> Result<()> {
        cx.api.rest.at(["notes", cx.id()?]).delete().await.map(drop)
    }
}

pub fn fields() -> Table {
    Table::new([
        string("id").computed().doc("Given by the API."),
        string("title").required().check(check::length(1, 80)).doc("Shown in lists."),
        string("text").api("body.text").same(same::trimmed()).doc("The note itself."),
        string("folder").default("inbox").replaces().doc("Where the note is kept."),
        string_set("tags").doc("Words to search by."),
        int("revision").computed().volatile().doc("Counts the changes."),
    ])
}
