//! Repositories.

use terrane_sdk::Endpoint;
use terrane_sdk::prelude::*;

use super::{all_pages, at};
use crate::api::{Crusoe, having};
use crate::fields::*;
use crate::lookup::listed;
use crate::{Cx, Plan};

const CACHE: &str = "pull-through-cache";
const CREDENTIALS: &str = "upstream_registry.upstream_registry_credentials";

fn rows() -> Table {
    let mode = string("mode").required().replaces().check(check::one_of(["standard", CACHE]));
    table([name().replaces(), location(), mode.doc("`standard` or `pull-through-cache`.")])
}

fn check_upstream(repository: &Value) -> Result<()> {
    let upstream = repository.get("upstream_registry").filter(|it| it.is_known());
    match (repository.text("mode"), upstream.map(Value::is_null)) {
        (Some(CACHE), Some(true)) => {
            Err(Error::new("A pull-through cache needs upstream_registry.").at("mode"))
        }
        (Some("standard"), Some(false)) => {
            Err(Error::new("Only a pull-through cache has an upstream registry.")
                .at("upstream_registry"))
        }
        _ => Ok(()),
    }
}

fn by_name(cx: &Cx) -> Result<Endpoint<'_>> {
    Ok(at(cx, &[cx.text("name")?]).query("location", cx.text("location")?))
}

async fn get(cx: &Cx) -> Result<Json> {
    having("name", by_name(cx)?.get().await?)
}

pub struct Repository;

impl Resource for Repository {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        let credentials = table([
            string("username").required().doc("The user's name."),
            string("password").required().sensitive().doc("The password or token."),
        ]);
        let upstream = table([
            string("provider")
                .required()
                .replaces()
                .doc("The kind of registry, such as `docker-hub`."),
            string("url").required().replaces().doc("Its URL."),
            object("upstream_registry_credentials", credentials)
                .not_returned()
                .doc("How to sign in to it."),
        ]);
        let upstream = object("upstream_registry", upstream)
            .absent_if_blank()
            .doc("The registry that a cache pulls from.");
        Schema::new(rows().with([project_id(), upstream]).check(check_upstream))
            .version(2)
            .import("{location}/{name},{project_id}")
            .import("{location}/{name}")
            .doc("A repository of container images.")
    }

    async fn plan(&self, plan: &mut Plan) -> Result<()> {
        keep_while_unknown(plan, "upstream_registry");
        Ok(())
    }

    async fn create(&self, cx: &Cx) -> Result<Json> {
        having("name", at(cx, &[]).post(&cx.body()?).await?)
    }

    async fn read(&self, cx: &Cx) -> Result<Option<Json>> {
        get(cx).await.found()
    }

    async fn update(&self, cx: &Cx) -> Result<Json> {
        let repository = get(cx).await?;
        if cx.changed(CREDENTIALS) {
            let part = |name| cx.object.text(&format!("{CREDENTIALS}.{name}")).unwrap_or_default();
            let body = json!({"username": part("username"), "password": part("password")});
            at(cx, &[text(&repository["id"])]).patch(&body).await?;
        }
        Ok(repository)
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        by_name(cx)?.delete().await.map(drop)
    }
}

pub struct Repositories;

const IDENTITY: &[&str] = &["name", "location"];

impl DataSource for Repositories {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        let rows = rows().with([
            string("state").doc("Its state."),
            string("url").doc("Where images are pushed."),
        ]);
        Schema::new([project_id(), listed("repositories", rows, IDENTITY)])
            .doc("The repositories of a project.")
    }

    async fn read(&self, cx: &Cx) -> Result<Json> {
        all_pages(at(cx, &[]), IDENTITY).await
    }
}
