//! Projects.

use terrane_sdk::prelude::*;

use crate::Cx;
use crate::api::{Crusoe, PROJECTS, having};
use crate::fields::{id, name};
use crate::lookup::{BY_NAME, listed};

fn rows() -> Table {
    Table::new([id(), name()])
}

pub struct Project;

impl Resource for Project {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        Schema::new(rows()).import("{id}").doc("A project in the user's only organization.")
    }

    async fn create(&self, cx: &Cx) -> Result<Json> {
        let body =
            json!({"name": cx.text("name")?, "organization_id": cx.api.organization().await?});
        having("id", cx.api.at(PROJECTS, &[]).post(&body).await?["project"].clone())
    }

    async fn read(&self, cx: &Cx) -> Result<Option<Json>> {
        cx.api.at(PROJECTS, &[cx.id()?]).get().await.and_then(|it| having("id", it)).found()
    }

    async fn update(&self, cx: &Cx) -> Result<Json> {
        let endpoint = cx.api.at(PROJECTS, &[]).query("project_id", cx.id()?);
        having("id", endpoint.put(&cx.body()?).await?["project"].clone())
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        cx.api.at(PROJECTS, &[cx.id()?]).delete().await.map(drop)
    }
}

pub struct Projects;

impl DataSource for Projects {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        Schema::new([listed("projects", rows(), BY_NAME)]).doc("The user's projects.")
    }

    async fn read(&self, cx: &Cx) -> Result<Json> {
        Ok(json!({"items": cx.api.projects().await?}))
    }
}
