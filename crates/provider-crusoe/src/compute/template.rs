//! Templates for VMs.

use terrane_sdk::prelude::*;

use super::{image, reservation_id, scripts};
use crate::api::Collection;
use crate::fields::*;
use crate::lookup::{BY_NAME, Listing, listed};
use crate::plain::Plain;
use crate::storage::disk::{disk_type, gibibytes, size};

pub const TEMPLATES: Collection = Collection::immediate("compute/instance-templates");

pub const TEMPLATE: Plain = Plain::new(TEMPLATES, || {
    in_collection(rows()).doc("A description of a VM, to make VMs and groups from.")
});

pub const LISTING: Listing = Listing {
    collection: TEMPLATES,
    doc: "The templates of a project.",
    list: || {
        let disks = sorted_objects("disks", disk(), &["size", "type"]).doc("The disks of each VM.");
        listed(
            "instance_templates",
            rows().without(["reservation_id"]).with([owner(), disks]),
            BY_NAME,
        )
    },
};

fn disk() -> Table {
    table([size(), disk_type().required()])
}

fn rows() -> Table {
    table([
        id(),
        name().replaces().api("template_name").on_receive(from("name")),
        machine_type().replaces(),
        ssh_key(),
        location().optional_computed(),
        image().optional_computed().api("image_name"),
        string("subnet").required().replaces().api("subnet_id").doc("The ID of the subnet."),
        string("ib_partition")
            .replaces()
            .api("ib_partition_id")
            .doc("The ID of the InfiniBand partition."),
        string("public_ip_address_type")
            .optional_computed()
            .replaces()
            .doc("`dynamic` or `static`."),
        string("placement_policy")
            .default("unspecified")
            .replaces()
            .kept_if_absent()
            .check(check::one_of(["spread", "unspecified"]))
            .doc("`spread` puts VMs on different hosts."),
        object_set("disks", disk())
            .replaces()
            .on_receive(as_stored)
            .doc("The disks to make for each VM."),
        nvlink_domain_id(),
        reservation_id(),
    ])
    .with(scripts())
}

/// Respells sizes before they become a set, in which `1TiB` and `1024GiB` are two disks.
fn as_stored(template: &Json, prior: &Value) -> Result<Json> {
    let mut unclaimed: Vec<_> = prior.items("disks").iter().map(|disk| disk.json("")).collect();
    let mut respelt = |disk: &Json| {
        let is_it = |it: &Json| {
            it["type"] == disk["type"]
                && gibibytes(text(&it["size"])) == gibibytes(text(&disk["size"]))
        };
        unclaimed
            .iter()
            .position(is_it)
            .map_or(disk.clone(), |position| unclaimed.swap_remove(position))
    };
    Ok(items(&template["disks"]).iter().map(&mut respelt).collect())
}
