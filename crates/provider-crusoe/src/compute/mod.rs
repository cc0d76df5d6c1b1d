//! VMs, and what they are made from.

pub mod group;
pub mod image;
mod interfaces;
pub mod template;
pub mod vm;
pub mod vm_from_template;

use terrane_sdk::prelude::*;

use crate::api::Collection;

const VMS: Collection = Collection::with_operations("compute/vms/instances");

fn scripts() -> [Field; 2] {
    [
        string("startup_script").replaces().doc("A script that runs as the VM starts."),
        string("shutdown_script").replaces().doc("A script that runs as the VM stops."),
    ]
}

fn image() -> Field {
    string("image").replaces().doc("The image to start from, such as `ubuntu22.04:latest`.")
}

fn reservation_id() -> Field {
    string("reservation_id")
        .optional_computed()
        .not_sent()
        .kept_if_absent()
        .deprecated(
            "The service chooses reservations itself, and ignores reservation_id. Remove it.",
        )
        .doc("The reservation that is used.")
}
