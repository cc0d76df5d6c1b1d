//! A VM that is made from a template.

use terrane_sdk::prelude::*;

use super::VMS;
use super::interfaces::{self, ADAPTERS};
use super::template::TEMPLATES;
use super::vm::{self, AGENT, attachment};
use crate::api::{Collection, Crusoe, project};
use crate::fields::*;
use crate::{Cx, Plan};

/// The attributes that only the template can tell, with its names for them.
const INHERITED: [(&str, &str); 4] = [
    ("ssh_key", "ssh_public_key"),
    ("image", "image_name"),
    ("startup_script", "startup_script"),
    ("shutdown_script", "shutdown_script"),
];

fn inherit(cx: &Cx, template: &Json) {
    INHERITED.into_iter().for_each(|(name, source)| cx.set(name, text(&template[source])));
}

pub struct VmFromTemplate;

impl Resource for VmFromTemplate {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        let decided = ["name", "type", "location", "reservation_id", "network_interfaces.subnet"];
        let decided = decided.into_iter().chain(INHERITED.map(|(name, _)| name));
        let table = decided.fold(vm::rows(), |table, name| table.edit(name, Field::computed));
        let table = table.without(["custom_image"]).with([
            string("name_prefix").required().replaces().not_returned().doc("How its name starts."),
            string("instance_template")
                .required()
                .replaces()
                .api("instance_template_id")
                .kept_if_absent()
                .doc("The ID of the template."),
            object_set("disks", attachment().computed())
                .computed()
                .doc("Its disks, the system's too."),
        ]);
        let table = table.edit(ADAPTERS, |it| it.computed().map_table(Table::computed));
        in_collection(table).version(2).doc("A VM that is made from a template.")
    }

    async fn plan(&self, plan: &mut Plan) -> Result<()> {
        let unknown_template =
            plan.prior.text("instance_template").is_none().then_some("instance_template");
        adopt(
            plan,
            &["name_prefix", AGENT].into_iter().chain(unknown_template).collect::<Vec<_>>(),
        );
        interfaces::plan(plan)
    }

    async fn create(&self, cx: &Cx) -> Result<Json> {
        inherit(cx, &TEMPLATES.at(cx, project(cx), cx.text("instance_template")?).get().await?);
        let mut body =
            pick(&cx.body()?, &["name_prefix", "instance_template_id", "nvlink_domain_id", AGENT]);
        body["count"] = 1.into();
        let vm = VMS.create_at(cx, "compute/vms/bulk-instances", &body).await?;
        if cx.object.items("network_interfaces").is_empty() {
            return Ok(vm);
        }
        cx.save(&vm);
        let place = VMS.at(cx, project(cx), text(&vm["id"]));
        interfaces::update(cx, &place, &vm).await?;
        place.get().await
    }

    async fn read(&self, cx: &Cx) -> Result<Option<Json>> {
        let Some(vm) = VMS.read(cx).await? else { return Ok(None) };
        let template = text(&vm["instance_template_id"]);
        if cx.object.text("ssh_key").is_none() && !template.is_empty() {
            let template =
                TEMPLATES.at(cx, text(&vm["project_id"]), template).get().await.found()?;
            template.inspect(|template| inherit(cx, template));
        }
        Ok(Some(vm))
    }

    async fn update(&self, cx: &Cx) -> Result<Json> {
        let place = VMS.place(cx).await?;
        if cx.changed("network_interfaces") {
            interfaces::update(cx, &place, &place.get().await?).await?;
        }
        place.get().await
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        VMS.delete(cx).await
    }

    async fn import(&self, cx: &Cx, id: &str) -> Result<()> {
        Collection::import(cx, id)
    }
}
