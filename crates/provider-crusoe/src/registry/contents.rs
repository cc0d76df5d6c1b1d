//! The images in a repository, and their manifests.

use terrane_sdk::Endpoint;
use terrane_sdk::prelude::*;

use super::{all_pages, at};
use crate::Cx;
use crate::api::Crusoe;
use crate::fields::*;
use crate::lookup::listed;

fn in_repository(fields: impl IntoIterator<Item = Field>) -> Schema {
    let name = string("repo_name").required().local().doc("The name of the repository.");
    Schema::new(Table::new(fields).with([project_id(), location().local(), name]))
}

fn below<'a>(cx: &'a Cx, what: &str) -> Result<Endpoint<'a>> {
    Ok(at(cx, &[cx.text("repo_name")?, what]).query("location", cx.text("location")?))
}

pub struct Images;

impl DataSource for Images {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        let image = table([
            name(),
            string("url").doc("Where it is pulled from."),
            int("manifest_count").doc("How many manifests it has."),
            int("pull_count").doc("How often it was pulled."),
        ]);
        in_repository([listed("images", image, &["name"])]).doc("The images in a repository.")
    }

    async fn read(&self, cx: &Cx) -> Result<Json> {
        all_pages(below(cx, "images")?, &["name"]).await
    }
}

pub struct Manifests;

impl DataSource for Manifests {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        let manifest = table([
            string("digest").doc("Its digest."),
            string("size").api("size_bytes").doc("Its size in bytes."),
            sorted_strings("tags").doc("Its tags."),
        ]);
        in_repository([
            string("image_name").required().local().doc("The name of the image."),
            string("tag_contains").local().doc("Only manifests with a tag that has this text."),
            listed("manifests", manifest, &["digest"]),
        ])
        .doc("The manifests of an image.")
    }

    async fn read(&self, cx: &Cx) -> Result<Json> {
        let mut endpoint = below(cx, "manifests")?.query("image_id", cx.text("image_name")?);
        if let Some(part) = cx.object.text("tag_contains") {
            endpoint = endpoint.query("tag_contains", part);
        }
        all_pages(endpoint, &["digest"]).await
    }
}
