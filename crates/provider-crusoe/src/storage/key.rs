//! Keys to the object storage, which belong to an organization.

use terrane_sdk::Endpoint;
use terrane_sdk::prelude::*;

use crate::Cx;
use crate::api::{Crusoe, having, list};
use crate::fields::*;
use crate::lookup::listed;

/// How the API says that a key does not expire.
const NEVER: &str = "1970-01-01T00:00:00Z";

fn rows() -> Table {
    let expiry_of = |key: &Json| key.get("expire_at").filter(|time| *time != NEVER).cloned().into();
    table([
        string("key_id").computed().api("key_uuid").doc("Its ID."),
        string("access_key_id").computed().doc("The access key for S3 clients."),
        string("alias").replaces().doc("A name to know it by."),
        at_import(expiry("expire_at"), "key_id", expiry_of),
        string("status").computed().doc("`enabled` or `disabled`."),
        string("user_id").computed().doc("The user whom it belongs to."),
        created_at(),
    ])
}

fn organization_id() -> Field {
    let field = string("organization_id").optional_computed().replaces().local();
    field.doc("The organization, if the user is in several.")
}

async fn at<'a>(cx: &'a Cx, below: &[&str]) -> Result<Endpoint<'a>> {
    let organization = match cx.text("organization_id") {
        Ok(given) => given.to_owned(),
        Err(_) => cx.api.organization().await?,
    };
    cx.set("organization_id", organization.as_str());
    Ok(cx.api.at("organizations", &[&[&organization, "storage", "s3", "keys"], below].concat()))
}

async fn find(keys: Endpoint<'_>, access_key: &str) -> Result<Option<Json>> {
    Ok(list(keys).await?.into_iter().find(|key| key["access_key_id"] == access_key))
}

pub struct Key;

impl Resource for Key {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        let secret = string("secret_access_key").computed().sensitive().local();
        let secret = secret.doc("The secret for S3 clients. The API shows it only once.");
        Schema::new(rows().with([organization_id(), secret]))
            .import("{access_key_id}")
            .doc("A key to the S3-compatible object storage.")
    }

    async fn create(&self, cx: &Cx) -> Result<Json> {
        let keys = at(cx, &[]).await?;
        let made = having("access_key_id", keys.clone().post(&cx.body()?).await?)?;
        cx.set("secret_access_key", made["secret_key"].clone());
        cx.save(&made);
        Ok(find(keys, text(&made["access_key_id"])).await?.unwrap_or(made))
    }

    async fn read(&self, cx: &Cx) -> Result<Option<Json>> {
        find(at(cx, &[]).await?, cx.text("access_key_id")?).await
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        at(cx, &[cx.text("access_key_id")?]).await?.delete().await.map(drop)
    }

    async fn import(&self, cx: &Cx, id: &str) -> Result<()> {
        cx.warn(
            "The secret cannot be imported",
            "The API shows it only once, so secret_access_key will be null.",
        );
        cx.set("access_key_id", id);
        Ok(())
    }
}

pub struct Keys;

impl DataSource for Keys {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        Schema::new([organization_id(), listed("keys", rows(), &["created_at", "key_uuid"])])
            .doc("The keys to the object storage, without their secrets.")
    }

    async fn read(&self, cx: &Cx) -> Result<Json> {
        Ok(json!({"items": list(at(cx, &[]).await?).await?}))
    }
}
