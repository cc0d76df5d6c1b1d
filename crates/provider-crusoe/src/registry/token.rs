//! Tokens for the registry, which belong to the user.

use std::collections::BTreeSet;

use terrane_sdk::prelude::*;

use crate::Cx;
use crate::api::{Crusoe, having, list};
use crate::fields::*;
use crate::lookup::listed;

const KEYS: &str = "users/limited-usage-api-key";

/// The API does not say which token it has made. Made one at a time, it is the one that is new.
const CREATING: &str = "tokens";

fn rows() -> Table {
    table([
        id().api("key_id"),
        string("alias").replaces().doc("A name to know it by."),
        expiry("expires_at").optional_computed().kept_if_absent(),
    ])
}

async fn tokens(cx: &Cx) -> Result<Vec<Json>> {
    let mut keys = list(cx.api.at(KEYS, &[])).await?;
    keys.retain(|key| key["usage"] == "registry");
    Ok(keys)
}

pub struct Token;

impl Resource for Token {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        let token = string("token").computed().sensitive().local();
        Schema::new(
            rows().with([token.doc("The password for the registry. The API shows it only once.")]),
        )
        .import("{id}")
        .doc("A token for the container registry.")
    }

    async fn create(&self, cx: &Cx) -> Result<Json> {
        let _turn = cx.lock(CREATING).await?;
        let before = tokens(cx).await?;
        let before: BTreeSet<_> = before.iter().map(|it| text(&it["key_id"])).collect();
        let made = having("token", cx.api.at("ccr/tokens", &[]).post(&cx.body()?).await?)?;
        cx.set("token", made["token"].clone());

        let alias = cx.object.text("alias").unwrap_or_default();
        let look = || async {
            let mut new = tokens(cx).await?;
            new.retain(|it| text(&it["alias"]) == alias && !before.contains(text(&it["key_id"])));
            match (new.pop(), new.is_empty()) {
                (None, _) => Ok(Progress::Pending("it is not listed yet".into())),
                (Some(only), true) => Ok(Progress::Done(only)),
                (Some(_), false) => Err(Error::new("Several tokens with this alias are new.")),
            }
        };
        cx.wait_for("the token's ID", look).await.map_err(|error| {
            Error::new(format!(
                "{error}\n\nA token with the alias {alias:?} was made, but its ID is not known, so \
                 it is not in the state. Nobody has its secret. Delete it in Crusoe's console."
            ))
        })
    }

    async fn read(&self, cx: &Cx) -> Result<Option<Json>> {
        let id = cx.id()?;
        Ok(tokens(cx).await?.into_iter().find(|token| token["key_id"] == id))
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        cx.api.at(KEYS, &[]).query("key_id", cx.id()?).delete().await.map(drop)
    }
}

pub struct Tokens;

impl DataSource for Tokens {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        let time = |name| string(name).computed().kept_if_absent();
        let times = [
            time("expires_at").doc("When it expires, if ever."),
            time("last_used").doc("When it was last used, if ever."),
        ];
        let list = listed("tokens", rows().with([created_at()]), &["created_at", "key_id"]);
        Schema::new([
            string("project_id")
                .local()
                .deprecated("Tokens belong to no project. Remove project_id.")
                .doc("Has no effect."),
            list.map_table(|table| table.with(times)),
        ])
        .doc("The user's tokens for the registry, without their secrets.")
    }

    async fn read(&self, cx: &Cx) -> Result<Json> {
        Ok(json!({"items": tokens(cx).await?}))
    }
}
