//! Buckets.

use terrane_sdk::net::Method;
use terrane_sdk::prelude::*;

use crate::api::{Collection, Crusoe, having, project};
use crate::fields::*;
use crate::lookup::{Listing, listed};
use crate::{Cx, Plan};

const PATH: &str = "storage/s3/buckets";
const RETENTION: [&str; 2] = ["retention_period", "retention_period_unit"];

/// The service refuses a change to a bucket while it is changing any other.
const CHANGING: &str = "buckets";

pub const LISTING: Listing = Listing {
    collection: Collection::immediate(PATH),
    doc: "The buckets of a project.",
    list: || {
        let state = string("versioning_state").doc("Such as `enabled`.");
        let rows = rows().without(["versioning_enabled"]).with([owner(), state]);
        listed("buckets", rows, &["name", "updated_at", "created_at"])
    },
};

fn rows() -> Table {
    let form = check::matches(
        "^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$",
        "3 to 63 small letters, digits, hyphens and dots, with a letter or digit at each end",
    );
    table([
        name().replaces().check(form),
        project_id(),
        location(),
        boolean("versioning_enabled")
            .default(false)
            .api("versioning_state")
            .convert(|_| Ok("enabled".into()), |state| Ok((state == "enabled").into()))
            .doc("Whether old versions of objects are kept. It cannot be turned off again."),
        boolean("object_lock_enabled")
            .default(false)
            .doc("Whether objects are protected from deletion. It cannot be turned off again."),
        int("retention_period")
            .optional_computed()
            .check(check::at_least(1))
            .doc("How long objects are locked."),
        string("retention_period_unit")
            .optional_computed()
            .check(check::one_of(["days", "years"]))
            .doc("`days` or `years`."),
        string_map("tags").doc("Its tags."),
        string("s3_url").computed().doc("Where S3 clients reach it."),
        created_at(),
        updated_at(),
    ])
}

fn check_lock(bucket: &Value) -> Result<()> {
    let is_off = |name| bucket.get(name).is_some_and(|it| it.is_known() && it.is_blank());
    if bucket.flag("object_lock_enabled") && is_off("versioning_enabled") {
        return Err(Error::new("Object lock needs versioning. Set versioning_enabled too.")
            .at("object_lock_enabled"));
    }
    let is_set = |name: &&str| bucket.get(name).is_some_and(|it| it.is_known() && !it.is_null());
    match RETENTION.into_iter().find(is_set).filter(|_| is_off("object_lock_enabled")) {
        Some(name) => Err(Error::new(format!("{name} needs object_lock_enabled.")).at(name)),
        None => Ok(()),
    }
}

fn at<'a>(cx: &'a Cx, below: &[&str]) -> Result<terrane_sdk::Endpoint<'a>> {
    Ok(cx.api.in_project(project(cx), PATH, &[&[cx.text("name")?], below].concat()))
}

async fn get(cx: &Cx) -> Result<Json> {
    having("name", at(cx, &[])?.get().await?)
}

pub struct Bucket;

impl Resource for Bucket {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        Schema::new(rows().check(check_lock))
            .import("{name},{project_id}")
            .import("{name}")
            .doc("A bucket of the S3-compatible object storage.")
    }

    async fn plan(&self, plan: &mut Plan) -> Result<()> {
        let changes = |name| {
            stays(plan) && plan.changed(name) && plan.planned.get(name).is_some_and(Value::is_known)
        };
        let switches =
            [("versioning_enabled", "Versioning"), ("object_lock_enabled", "Object lock")];
        let turned_off =
            switches.into_iter().filter(|(name, _)| plan.prior.flag(name) && changes(*name));
        let turned_off = turned_off.map(|(name, what)| {
            Error::new(format!("{what} cannot be turned off once it is on. Set {name} = true."))
                .at(name)
        });
        let retention = RETENTION
            .into_iter()
            .find(|name| plan.prior.flag("object_lock_enabled") && changes(*name));
        let retention = retention
            .map(|name| Error::new("The retention cannot change once object lock is on.").at(name));
        turned_off.chain(retention).reduce(Error::and).map_or(Ok(()), Err)?;
        // The service may choose a retention as it turns the lock on.
        for name in RETENTION {
            if plan.changed("object_lock_enabled")
                && plan.config.get(name).is_some_and(Value::is_null)
            {
                plan.unknown(name)?;
            }
        }
        Ok(())
    }

    async fn create(&self, cx: &Cx) -> Result<Json> {
        let _turn = cx.lock(CHANGING).await?;
        cx.save(&cx.api.in_project(project(cx), PATH, &[]).post(&cx.body()?).await?);
        get(cx).await
    }

    async fn read(&self, cx: &Cx) -> Result<Option<Json>> {
        get(cx).await.found()
    }

    async fn update(&self, cx: &Cx) -> Result<Json> {
        let _turn = cx.lock(CHANGING).await?;
        let body = cx.body()?;
        if cx.changed("tags") {
            at(cx, &[])?.patch(&json!({"tags": body.get("tags").unwrap_or(&json!({}))})).await?;
        }
        if cx.changed("versioning_enabled") {
            at(cx, &["actions", "enable-versioning"])?.send(Method::POST, None).await?;
        }
        if cx.changed("object_lock_enabled") {
            at(cx, &["actions", "enable-object-lock"])?.post(&pick(&body, &RETENTION)).await?;
        }
        get(cx).await
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        let _turn = cx.lock(CHANGING).await?;
        at(cx, &[])?.delete().await.map(drop)
    }
}
