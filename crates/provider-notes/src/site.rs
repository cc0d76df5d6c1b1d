use terrane_sdk::prelude::*;

use crate::Notes;

pub struct Site;

impl Resource for Site {
    type Api = Notes;

    fn schema(&self) -> Schema {
        let page = [
            string("path").required().doc("The page's place on the site."),
            string("note_id").required().api("note").doc("The note to show."),
        ];
        let theme = [
            string("colors").default("light").check(check::one_of(["light", "dark"])),
            int("width").default(80).check(check::between(40, 200)).doc("In characters."),
        ];
        Schema::new([
            string("name").required().replaces().doc("The first part of the site's address."),
            blocks("page", page).api("pages").required().replaces(),
            object("theme", theme).replaces(),
            string("password").write_only().sensitive().doc("What readers must give."),
            string("url").computed().doc("Where the site is published."),
        ])
        .doc("A web site that is built from notes.")
        .import("{name}")
        .timeout(Operation::Create, minutes(5))
    }

    async fn create(&self, cx: &Call<Notes>) -> Result<Json> {
        cx.save(&cx.api.rest.at(["sites"]).post(&cx.body()?).await?);
        cx.wait_for("the site to be built", || async {
            let site = cx.api.rest.at(["sites", cx.text("name")?]).get().await?;
            match site["status"].as_str().unwrap_or_default() {
                "published" => Ok(Progress::Done(site)),
                "failed" => Err(Error::new(format!("The build failed: {}", site["log"]))),
                status => Ok(Progress::Pending(status.into())),
            }
        })
        .await
    }

    async fn read(&self, cx: &Call<Notes>) -> Result<Option<Json>> {
        cx.api.rest.at(["sites", cx.text("name")?]).get().await.found()
    }

    async fn delete(&self, cx: &Call<Notes>) -> Result<()> {
        cx.api.rest.at(["sites", cx.text("name")?]).delete().await.map(drop)
    }
}
