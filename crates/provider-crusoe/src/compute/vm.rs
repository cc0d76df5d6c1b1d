//! VMs.

use terrane_sdk::prelude::*;

use super::interfaces::{self, ADAPTERS, adapters, interfaces};
use super::{VMS, image, reservation_id, scripts};
use crate::api::{Collection, Crusoe, Place};
use crate::fields::*;
use crate::lookup::Lookup;
use crate::network::only_address;
use crate::{Cx, Plan};

pub const AGENT: &str = "install_crusoe_watch_agent";

pub const LOOKUP: Lookup = Lookup {
    collection: VMS,
    doc: "A VM, by its ID.",
    table: || {
        table([
            name(),
            machine_type(),
            sorted_objects("disks", attachment(), &["id"]).doc("Its disks, the system's too."),
            interfaces().map_table(|it| it.edit("public_ipv4", only_address)),
            string("reservation_id").doc("The reservation that is used."),
            nvlink_domain_id(),
        ])
    },
    settable: &["name", "reservation_id", "nvlink_domain_id"],
};

pub fn attachment() -> Table {
    let is_mode = |mode: &str| matches!(mode.to_lowercase().as_str(), "read-only" | "read-write");
    table([
        string("id").required().api("disk_id").on_receive(from("id")).doc("The ID of the disk."),
        string("attachment_type").required().doc("`data`, or `os` for the system's disk."),
        string("mode")
            .required()
            .check(check::text("\"read-only\" or \"read-write\"", is_mode))
            .same(same::ignoring_case())
            .convert(|mode| Ok(text(&mode).to_lowercase().into()), Ok)
            .doc("`read-only` or `read-write`."),
    ])
}

/// The attached disks, without a system disk that the service made.
fn managed_disks(vm: &Json, stored: &Value) -> Vec<Json> {
    let is_stored =
        |disk: &Json| stored.items("disks").iter().any(|it| it.text("id") == disk["id"].as_str());
    let disks = items(&vm["disks"]).iter();
    disks.filter(|disk| disk["attachment_type"] != "os" || is_stored(disk)).cloned().collect()
}

pub fn rows() -> Table {
    let internal_name = |vm: &Json, _: &Value| {
        Ok(format!("{}.{}.compute.internal", text(&vm["name"]), text(&vm["location"])).into())
    };
    let internal = |name| {
        string(name).computed().on_receive(internal_name).doc("Its name inside the network.")
    };
    let unseen = [
        ssh_key(),
        image(),
        string("custom_image").replaces().doc("A custom image, in place of `image`."),
    ];
    table([
        name().replaces(),
        machine_type(),
        settled(location()).always_sent(),
        object_set("disks", attachment())
            .default(json!([]))
            .on_receive(|vm, prior| Ok(managed_disks(vm, prior).into()))
            .doc("The disks to attach. The VM keeps running as they change."),
        interfaces(),
        adapters(),
        nvlink_domain_id().zero_if_absent(),
        reservation_id().zero_if_absent(),
        boolean(AGENT)
            .optional_computed()
            // Older states lack it until they are refreshed.
            .replaces_if(|old, _| !old.is_null())
            .send_zero()
            .on_receive(|_, prior| {
                Ok(prior.get(AGENT).and_then(Value::as_bool).unwrap_or(true).into())
            })
            .doc("Whether the monitoring agent is installed, as it is by default."),
        internal("internal_dns_name"),
        internal("fqdn").deprecated("Use internal_dns_name in place of fqdn."),
        string("external_dns_name")
            .computed()
            .on_receive(|vm, _| Ok(vm["network_interfaces"][0]["external_dns_name"].clone()))
            .doc("Its public name."),
    ])
    .with(unseen.into_iter().chain(scripts()).map(Field::not_returned))
}

pub struct Vm;

impl Resource for Vm {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        in_collection(rows()).upgrade(1, keep_strings).doc(
            "A VM. A new `type` with the same text before the dot stops it, resizes it, and starts it \
             again if it was running. Any other new type replaces it.",
        )
    }

    async fn plan(&self, plan: &mut Plan) -> Result<()> {
        adopt(
            plan,
            &["ssh_key", "image", "custom_image", "startup_script", "shutdown_script", AGENT],
        );
        interfaces::plan(plan)?;
        let [old, new] = [&plan.prior, &plan.planned].map(|vm| vm.text("type"));
        // An unknown type is taken for a resize. If it is none, the apply stops, with the VM unharmed.
        if old.zip(new).is_some_and(|(old, new)| old != new && !is_same_family(old, new)) {
            plan.replace("type");
        }
        if stays(plan) && plan.changed("type") {
            plan.warn(
                "The VM will be stopped",
                "It must be, to be resized. If it is running, it is started again.",
            );
        }
        let is_kept = |disk| plan.planned.items("disks").contains(disk);
        if stays(plan) && !plan.prior.items("disks").iter().all(is_kept) {
            plan.warn(
                "A disk will be detached",
                "Unmount it in the VM first, or data may be lost.",
            );
        }
        Ok(())
    }

    async fn create(&self, cx: &Cx) -> Result<Json> {
        VMS.create(cx).await
    }

    async fn read(&self, cx: &Cx) -> Result<Option<Json>> {
        VMS.read(cx).await
    }

    async fn update(&self, cx: &Cx) -> Result<Json> {
        let place = VMS.place(cx).await?;
        let vm = place.get().await?;
        if cx.changed("disks") {
            move_disks(cx, &place, &vm).await?;
        }
        if cx.changed("network_interfaces") || cx.changed(ADAPTERS) {
            interfaces::update(cx, &place, &vm).await?;
        }
        if cx.changed("type") && vm["type"] != cx.text("type")? {
            resize(&place, &vm, cx.text("type")?).await?;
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

fn is_same_family(old: &str, new: &str) -> bool {
    old.split_once('.').zip(new.split_once('.')).is_some_and(|(old, new)| old.0 == new.0)
}

/// Goes by what is attached now, so that it can take up an update that failed halfway.
async fn move_disks(cx: &Cx, place: &Place<'_>, vm: &Json) -> Result<()> {
    let (before, after) = (cx.prior_body()?, cx.body()?);
    let is_it = |disk: &Json, request: &Json| {
        let is_same = |field: &str| disk[field] == request[field];
        disk["id"] == request["disk_id"] && is_same("mode") && is_same("attachment_type")
    };
    let is_among = |disk: &Json, body: &Json| {
        items(&body["disks"]).iter().any(|it| it["disk_id"] == disk["id"])
    };
    let (attached, wanted) = (items(&vm["disks"]), items(&after["disks"]));

    // A disk that neither the state nor the plan knows is left alone.
    let known = attached.iter().filter(|disk| is_among(disk, &before) || is_among(disk, &after));
    let unwanted = known.filter(|disk| !wanted.iter().any(|it| is_it(disk, it)));
    let unwanted: Vec<_> = unwanted.map(|disk| &disk["id"]).collect();
    if !unwanted.is_empty() {
        place.act("detach-disks", &json!({"detach_disks": unwanted})).await?;
    }
    let missing: Vec<_> =
        wanted.iter().filter(|it| !attached.iter().any(|disk| is_it(disk, it))).collect();
    if !missing.is_empty() {
        place.act("attach-disks", &json!({"attach_disks": missing})).await?;
    }
    Ok(())
}

async fn resize(place: &Place<'_>, vm: &Json, new_type: &str) -> Result<()> {
    let resize = json!({"action": "UPDATE", "type": new_type});
    if matches!(text(&vm["state"]), "STATE_STOPPED" | "STATE_SHUTOFF") {
        return place.patch(&resize).await;
    }
    place.patch(&json!({"action": "STOP"})).await.map_err(|error| {
        error.titled("The VM may have stopped for a resize, and would then stay stopped")
    })?;
    // It is started even if it could not be resized.
    let resized = place.patch(&resize).await;
    let started = place.patch(&json!({"action": "START"})).await.map_err(|error| {
        error.titled("The VM was stopped for a resize, and may not have started again")
    });
    [resized.err(), started.err()].into_iter().flatten().reduce(Error::and).map_or(Ok(()), Err)
}
