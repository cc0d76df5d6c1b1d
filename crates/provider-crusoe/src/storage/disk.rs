//! Disks, and their sizes.

use terrane_sdk::prelude::*;

use crate::Plan;
use crate::api::Collection;
use crate::fields::*;
use crate::lookup::{BY_NAME, Listing, listed};
use crate::plain::Plain;

const DISKS: Collection = Collection::with_operations("storage/disks");
const DEFAULT_TYPE: &str = "persistent-ssd";
const GIB_IN_TIB: u64 = 1024;

pub const DISK: Plain = Plain {
    collection: DISKS,
    schema: || {
        in_collection(rows()).upgrade(0, keep_strings).doc("A disk, or a volume that VMs share.")
    },
    plan,
    patch: |cx| cx.changed("size").then(|| Ok(pick(&cx.body()?, &["size"]))).transpose(),
};

pub const LISTING: Listing = Listing {
    collection: DISKS,
    doc: "The disks of a project.",
    list: || listed("disks", rows(), BY_NAME),
};

fn rows() -> Table {
    let is_block_size = |size: &Value| match size.int("") {
        Some(512 | 4096) => Ok(()),
        _ => Err("must be 512 or 4096".to_owned()),
    };
    table([
        id(),
        name().replaces(),
        location(),
        settled(disk_type()),
        size().on_receive(|disk, prior| {
            let size = text(&disk["size"]);
            Ok(prior.text("size").and_then(|like| in_unit_of(size, like)).unwrap_or(size.into()).into())
        }),
        int("block_size")
            .optional_computed()
            .not_sent()
            .check(is_block_size)
            .on_receive(|disk, prior| Ok(prior.int("block_size").map_or(disk["block_size"].clone(), Json::from)))
            .deprecated("The service ignores block_size, and gives every disk blocks of 512 bytes. Remove it.")
            .doc("The size of a block, in bytes."),
        string("serial_number").computed().doc("The serial number that a VM sees."),
        string("dns_name").computed().zero_if_absent().doc("Where a shared volume is mounted from."),
        sorted_strings("vips").doc("The addresses of a shared volume."),
    ])
}

fn plan(plan: &mut Plan) -> Result<()> {
    if plan.config.get("type").is_some_and(Value::is_null) {
        if plan.is_create() {
            plan.set("type", DEFAULT_TYPE)?;
        }
        let chosen = plan.planned.text("type").unwrap_or(DEFAULT_TYPE);
        plan.warn(
            "The disk has no type",
            format!("It is taken to be {chosen:?}. Set type to say so."),
        );
    }
    Ok(())
}

pub fn disk_type() -> Field {
    let rule = check::one_of([DEFAULT_TYPE, "shared-volume"]);
    string("type").check(rule).doc("`persistent-ssd` or `shared-volume`.")
}

pub fn size() -> Field {
    let as_the_api_spells = |size: Json| Ok(in_unit_of(text(&size), text(&size)).into());
    string("size")
        .required()
        .check(check::text("a whole number of GiB or TiB, such as 100GiB", |it| {
            gibibytes(it).is_some()
        }))
        .same(same::by(gibibytes))
        .convert(as_the_api_spells, Ok)
        .doc("Such as `100GiB` or `2TiB`.")
}

pub fn gibibytes(size: &str) -> Option<u64> {
    let size = size.to_lowercase();
    match size.strip_suffix("tib") {
        Some(count) => count.parse::<u64>().ok()?.checked_mul(GIB_IN_TIB),
        None => size.strip_suffix("gib")?.parse().ok(),
    }
}

/// A size in the unit of another, or in GiB where that would need a fraction.
fn in_unit_of(size: &str, like: &str) -> Option<String> {
    let count = gibibytes(size)?;
    Some(match like.to_lowercase().ends_with("tib") && count % GIB_IN_TIB == 0 {
        true => format!("{}TiB", count / GIB_IN_TIB),
        false => format!("{count}GiB"),
    })
}
