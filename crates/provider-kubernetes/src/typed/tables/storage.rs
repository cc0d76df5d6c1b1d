//! Persistent volumes, their claims, classes and drivers.

use super::affinity::node_requirements;
use super::metadata::{self, described, selector};
use super::rows::*;
use super::sources::{Owner, disk, sources};

const RECLAIM_POLICIES: [&str; 3] = ["Recycle", "Delete", "Retain"];

fn access_modes() -> Field {
    let modes = ["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"];
    set("access_modes").required().check(check::each(check::one_of(modes)))
}

fn volume_mode() -> Field {
    choice("volume_mode", ["Block", "Filesystem"]).replaces()
}

pub fn claim_spec() -> Table {
    table([
        access_modes().replaces(),
        one("resources", [quantities("limits").replaces(), quantities("requests")]).required(),
        block("selector", selector(true)).replaces(),
        string("storage_class_name").optional_computed().replaces(),
        volume_mode().optional_computed(),
        string("volume_name").optional_computed().replaces(),
    ])
}

pub fn claim_template() -> Table {
    described(metadata::namespaced(), [block("spec", claim_spec()).required()])
}

pub fn claim() -> Table {
    let switch = boolean("wait_until_bound").default(true).local();
    claim_template()
        .with([switch.doc("Waits until a new claim has a volume.")])
        .edit("spec.resources.requests", |it| it.doc("A claim grows in place, and cannot shrink."))
}

pub fn found_claim() -> Table {
    let spec = claim_spec()
        .edit("access_modes", Field::computed)
        .edit("resources", Field::computed)
        .edit("selector", |it| it.optional_computed().unbounded());
    described(metadata::namespaced(), [block("spec", spec).unbounded()])
}

/// Azure tells a managed disk from a blob by its address, and must be told the same by `kind`.
fn check_azure_disk(disk: &Value) -> Result<()> {
    let (Some(uri), Some(kind)) = (disk.text("data_disk_uri"), disk.get("kind")) else {
        return Ok(());
    };
    let fault = match kind.text("") {
        _ if !kind.is_known() => return Ok(()),
        Some("Managed") if uri.contains("blob.core.windows.net") => {
            "A disk in blob storage needs the kind \"Shared\" or \"Dedicated\"."
        }
        Some("Managed") => return Ok(()),
        _ if uri.contains("/providers/Microsoft.Compute/disks/") => {
            "A managed disk needs the kind \"Managed\"."
        }
        _ => return Ok(()),
    };
    Err(Error::new(fault).at("data_disk_uri"))
}

fn source() -> Field {
    let secrets = [
        "controller_expand_secret_ref",
        "controller_publish_secret_ref",
        "node_publish_secret_ref",
        "node_stage_secret_ref",
    ];
    let driver = [
        string("driver").required(),
        string("volume_handle").required(),
        string_map("volume_attributes"),
    ];
    let secrets = secrets.map(|name| Owner::PersistentVolume.secret(name));
    let sources = sources(Owner::PersistentVolume)
        .with([disk("csi", driver.into_iter().chain(secrets))])
        .edit("azure_disk", |it| it.map_table(|it| it.check(check_azure_disk)));
    block("persistent_volume_source", sources.map_all(&Field::replaces)).required().inline()
}

pub fn volume() -> Table {
    let term = ["match_expressions", "match_fields"].map(node_requirements);
    let terms = many("node_selector_term", term).required().api("nodeSelectorTerms");
    let claim = [string("name").required(), string("namespace").default("default")];
    let spec = [
        access_modes(),
        quantities("capacity").required(),
        one("claim_ref", claim).optional_computed(),
        set("mount_options"),
        one("node_affinity", [one("required", [terms])]).optional_computed(),
        choice("persistent_volume_reclaim_policy", RECLAIM_POLICIES).default("Retain"),
        source(),
        string("storage_class_name"),
        volume_mode().default("Filesystem"),
    ];
    described(metadata::named(), [one("spec", spec).required().unbounded()])
}

pub fn found_volume() -> Table {
    volume().edit("spec", Field::optional)
}

pub fn class() -> Table {
    let expression = [string("key"), set_of("values", Type::String)];
    let fields = [
        flag("allow_volume_expansion").default(true),
        many("allowed_topologies", [many("match_label_expressions", expression)]).max(1).replaces(),
        set("mount_options").replaces(),
        string_map("parameters").replaces(),
        choice("reclaim_policy", RECLAIM_POLICIES).default("Delete"),
        string("storage_provisioner").required().replaces().api("provisioner"),
        choice("volume_binding_mode", ["Immediate", "WaitForFirstConsumer"])
            .default("Immediate")
            .replaces(),
    ];
    described(metadata::cluster_scoped(), fields)
}

pub fn found_class() -> Table {
    let open = [
        "allow_volume_expansion",
        "mount_options",
        "parameters",
        "reclaim_policy",
        "volume_binding_mode",
    ];
    let class = class().edit("storage_provisioner", Field::computed);
    let class = metadata::without_prefix(class);
    open.into_iter()
        .fold(class, |class, name| class.edit(name, |it| it.computed().optional_computed()))
}

pub fn driver() -> Table {
    let modes = check::each(check::one_of(["Persistent", "Ephemeral"]));
    // The server's own choice is no change, although the schema does not leave it to the server.
    let is_default = |old: &Value, new: &Value| {
        new.is_blank() && old.children() == [Value::string("Persistent")]
    };
    let spec = [
        flag("attach_required").required().replaces(),
        flag("pod_info_on_mount"),
        list("volume_lifecycle_modes").check(modes).same(is_default),
    ];
    described(metadata::cluster_scoped(), [one("spec", spec).optional_computed()])
}
