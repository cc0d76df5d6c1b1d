//! Custom images.

use terrane_sdk::prelude::*;

use crate::Cx;
use crate::api::{Collection, Crusoe};
use crate::fields::*;
use crate::lookup::{listed, reported};

const ORDER: &[&str] = &["name", "created_at", "id"];

pub struct Images;

impl DataSource for Images {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        let image = table([
            id(),
            name(),
            string("description").doc("Its description."),
            sorted_strings("locations").doc("Where it can be used."),
            sorted_strings("tags").doc("Its tags."),
            created_at(),
        ]);
        Schema::new([
            project_id(),
            string("name").local().doc("Only images with this name."),
            string("name_prefix").local().doc("Only images whose names start so."),
            listed("custom_images", image.clone(), ORDER),
            object("newest_image", reported(image))
                .computed()
                .doc("The last by name, where a number after the last hyphen counts as a number."),
        ])
        .doc("The custom images of a project.")
    }

    async fn read(&self, cx: &Cx) -> Result<Json> {
        let mut images = Collection::immediate("compute/custom-images").list(cx).await?;
        let [name, prefix] =
            ["name", "name_prefix"].map(|it| cx.object.text(it).unwrap_or_default());
        images.retain(|it| {
            (name.is_empty() || it["name"] == name) && text(&it["name"]).starts_with(prefix)
        });
        sort(&mut images, ORDER);
        let newest = images.iter().max_by_key(|image| age(text(&image["name"])));
        Ok(json!({"newest_image": newest, "items": images}))
    }
}

/// Orders `a-9` before `a-10`.
fn age(name: &str) -> (&str, Option<u128>) {
    let numbered = name
        .rsplit_once('-')
        .and_then(|(stem, number)| Some((&name[..=stem.len()], number.parse().ok()?)));
    numbered.map_or((name, None), |(stem, number)| (stem, Some(number)))
}
