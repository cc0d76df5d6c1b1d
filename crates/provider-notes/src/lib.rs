//! The provider that `docs/providers/sdk.md` builds, for an API of notes.

mod note;
mod search;
mod session;
mod site;
mod slug;

use terrane_sdk::prelude::*;
use terrane_sdk::{Api, Provider};

pub fn provider() -> Provider {
    Provider::builder::<Notes>("example/notes", "1.0.0")
        .resource("notes_note", note::Note)
        .resource("notes_site", site::Site)
        .data_source("notes_search", search::Search)
        .ephemeral("notes_session", session::Session)
        .function("slug", slug::slug)
        .build()
}

pub struct Notes {
    rest: Rest,
}

impl Api for Notes {
    fn schema() -> Schema {
        Schema::new([
            string("url").required().env("NOTES_URL").doc("Where the API is."),
            string("token").required().env("NOTES_TOKEN").sensitive().doc("An API token."),
        ])
    }

    async fn configure(setup: &Setup) -> Result<Self> {
        Ok(Self { rest: Rest::new(setup.text("url")?)?.bearer(setup.text("token")?) })
    }
}
