//! Groups of VMs that the service keeps at a size.

use futures_util::future::join_all;
use terrane_sdk::prelude::*;

use super::VMS;
use crate::Cx;
use crate::api::{Collection, Crusoe, Place};
use crate::fields::*;
use crate::lookup::{Listing, listed};

const GROUPS: Collection = Collection::immediate("compute/instance-groups");
const VMS_AT_ONCE: usize = 32;

pub const LISTING: Listing = Listing {
    collection: GROUPS,
    doc: "The groups of VMs in a project.",
    list: || {
        listed(
            "instance_groups",
            rows().with([owner()]),
            &["name", "updated_at", "created_at", "id"],
        )
    },
};

fn rows() -> Table {
    table([
        id(),
        name().check(not_empty()),
        string("instance_template_id")
            .required()
            .check(not_empty())
            .api("template_id")
            .doc("The template for new VMs."),
        int("desired_count")
            .required()
            .send_zero()
            .check(check::at_least(0))
            .doc("How many VMs there should be."),
        int("running_instance_count").computed().volatile().doc("How many are running."),
        sorted_strings("active_instance_ids")
            .volatile()
            .api("active_instances")
            .doc("The VMs that are running."),
        sorted_strings("inactive_instance_ids")
            .volatile()
            .api("inactive_instances")
            .doc("The other VMs."),
        string("state").computed().volatile().doc("Its state."),
        created_at(),
        updated_at(),
    ])
}

fn upgrade(old: &mut Json) -> Result<()> {
    let mut new = pick(old, &["id", "project_id", "name"]);
    new["instance_template_id"] = old["instance_template"].clone();
    new["desired_count"] = old["running_instance_count"].clone();
    *old = new;
    Ok(())
}

pub struct Group;

impl Resource for Group {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        in_collection(rows())
            .upgrade(0, upgrade)
            .doc("A group of VMs. Destroying it deletes its running VMs.")
    }

    async fn create(&self, cx: &Cx) -> Result<Json> {
        GROUPS.create(cx).await
    }

    async fn read(&self, cx: &Cx) -> Result<Option<Json>> {
        GROUPS.read(cx).await
    }

    async fn update(&self, cx: &Cx) -> Result<Json> {
        let (place, mut body) = (GROUPS.place(cx).await?, cx.body()?);
        body["desired_count"] = json!({"value": body["desired_count"]});
        place.patch(&body).await?;
        place.get().await
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        let Some(place) = GROUPS.locate(cx).await? else { return Ok(()) };
        // Or the group would make new VMs in the place of those that are deleted.
        let emptied = place.patch(&json!({"desired_count": {"value": 0}})).await;
        if emptied.found()?.is_none() {
            return Ok(());
        }
        let group = place.get().await?;
        let vms: Vec<_> = items(&group["active_instances"])
            .iter()
            .map(|id| place.beside(VMS, text(id)))
            .collect();
        let mut failures = Vec::new();
        for batch in vms.chunks(VMS_AT_ONCE) {
            failures.extend(
                join_all(batch.iter().map(Place::delete)).await.into_iter().filter_map(Result::err),
            );
        }
        failures.into_iter().reduce(Error::and).map_or(Ok(()), Err)?;
        place.delete().await
    }

    async fn import(&self, cx: &Cx, id: &str) -> Result<()> {
        Collection::import(cx, id)
    }
}
