//! Node pools, and the rotation of their nodes.

use std::collections::BTreeSet;

use terrane_sdk::prelude::*;

use super::{cluster_id, subnet_id, version};
use crate::api::{Collection, Crusoe, Place};
use crate::fields::*;
use crate::lookup::Lookup;
use crate::{Cx, Plan};

const POOLS: Collection =
    Collection::with_operations("kubernetes/nodepools").wrapped_in("node_pool");
const CONTAINERD: &str = "ephemeral_storage_for_containerd";
const BATCH: [&str; 2] = ["batch_size", "batch_percentage"];

pub const LOOKUP: Lookup = Lookup {
    collection: POOLS,
    doc: "A node pool, by its ID.",
    table: || {
        rows().with([
            string("image_id").doc("The image of its nodes."),
            string_map("node_labels").doc("The labels of its nodes."),
            object_set("node_taints", taint()).doc("The taints of its nodes."),
        ])
    },
    settable: &[
        "image_id",
        "type",
        "instance_count",
        "cluster_id",
        "subnet_id",
        "node_labels",
        "instance_ids",
        "state",
        "name",
        CONTAINERD,
        "nvlink_domain_id",
    ],
};

fn taint() -> Table {
    let effects = check::one_of(["NoSchedule", "PreferNoSchedule", "NoExecute"]);
    table([
        string("key").required().check(not_empty()).doc("Its key."),
        string("value").default("").zero_if_absent().check(check::length(0, 63)).doc("Its value."),
        string("effect")
            .required()
            .check(effects)
            .doc("`NoSchedule`, `PreferNoSchedule` or `NoExecute`."),
    ])
}

fn rows() -> Table {
    table([
        name().replaces(),
        cluster_id(),
        subnet_id(),
        machine_type().replaces().api("product_name").on_receive(from("type")),
        int("instance_count")
            .required()
            .api("count")
            .send_zero()
            .check(check::at_least(0))
            .doc("How many nodes there should be."),
        boolean(CONTAINERD)
            .optional_computed()
            .zero_if_absent()
            .doc("Whether containerd uses the first local disk."),
        string("public_ip_type")
            .default("dynamic")
            .replaces()
            .kept_if_absent()
            .doc("`dynamic`, `static` or `none`."),
        nvlink_domain_id(),
        sorted_strings("instance_ids").volatile().doc("The IDs of its VMs."),
        string("state").computed().volatile().doc("Its state."),
    ])
}

/// The API shows the version as the image, but its description allows that to be a UUID.
fn version_of(pool: &Json, prior: &Value) -> Result<Json> {
    let image = text(&pool["image_id"]);
    Ok(prior.text("version").filter(|_| is_uuid(image)).unwrap_or(image).into())
}

fn check_taints(pool: &Value) -> Result<()> {
    let mut seen = BTreeSet::new();
    let mut taints =
        pool.items("node_taints").iter().filter_map(|it| it.text("key").zip(it.text("effect")));
    taints.find(|taint| !seen.insert(*taint)).map_or(Ok(()), |(key, effect)| {
        Err(Error::new(format!(
            "Two node_taints have the same key and effect: {key:?} and {effect:?}."
        )))
    })
}

/// Whether nodes that exist are unlike those that will be made.
fn outdates_nodes(prior: &Value, changed: impl Fn(&str) -> bool) -> bool {
    let unseen = ["requested_node_labels", BATCH[0], BATCH[1]];
    ["version", "node_taints", CONTAINERD].into_iter().any(&changed)
        || !is_imported(prior, "ssh_key") && unseen.into_iter().any(changed)
}

pub struct NodePool;

impl Resource for NodePool {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        let batch = |name, most| int(name).local().check(check::between(1, most));
        let table = rows().with([
            version().optional_computed().api("node_pool_version").on_receive(version_of),
            unchecked_ssh_key().not_returned(),
            string("ib_partition_id").replaces().not_returned().doc("The InfiniBand partition."),
            string_map("requested_node_labels")
                .optional_computed()
                .not_returned()
                .api("node_labels")
                .doc("Labels for its nodes."),
            string_map("all_node_labels")
                .computed()
                .volatile()
                .zero_if_absent()
                .api("node_labels")
                .doc("Those, and the service's own."),
            block_set("node_taints", taint()).doc("Taints for its nodes."),
            batch(BATCH[0], 10)
                .conflicts_with(BATCH[1])
                .doc("How many nodes a rotation replaces at once."),
            batch(BATCH[1], 100).doc("The share of nodes that a rotation replaces at once."),
        ]);
        in_collection(table.check(check_taints)).doc(
            "The nodes of a cluster. With `batch_size` or `batch_percentage`, a change of these or of the \
             version, labels, taints or storage starts a rotation of the nodes, and does not wait for it.",
        )
    }

    async fn plan(&self, plan: &mut Plan) -> Result<()> {
        adopt(plan, &["ssh_key", "ib_partition_id"]);
        if plan.is_create() && plan.planned.text("public_ip_type") == Some("none") {
            plan.warn(
                "Private node pools need access",
                "Crusoe's support must have turned them on for the account.",
            );
        }
        if !stays(plan) {
            return Ok(());
        }
        if plan
            .planned
            .int("instance_count")
            .is_some_and(|count| Some(count) < plan.prior.int("instance_count"))
        {
            plan.warn(
                "The pool's VMs will stay",
                "A lower instance_count does not delete VMs. Delete them yourself.",
            );
        }
        if outdates_nodes(&plan.prior, |name| plan.changed(name)) {
            if BATCH.iter().any(|name| plan.planned.get(name).is_some_and(|it| !it.is_null())) {
                plan.warn("Nodes will be replaced", "They are deleted and made again in batches, so there will be fewer for a while.");
            } else {
                let detail = "Only new nodes get the change. Set batch_size or batch_percentage to replace the others.";
                plan.warn("Existing nodes will not change", detail);
            }
        }
        Ok(())
    }

    async fn create(&self, cx: &Cx) -> Result<Json> {
        POOLS.create(cx).await
    }

    async fn read(&self, cx: &Cx) -> Result<Option<Json>> {
        POOLS.read(cx).await
    }

    async fn update(&self, cx: &Cx) -> Result<Json> {
        let place = POOLS.place(cx).await?;
        let rotation =
            rotation(&cx.object).filter(|_| outdates_nodes(&cx.prior, |name| cx.changed(name)));
        change(cx, &place, rotation.as_ref()).await.inspect_err(|_| {
            // A refresh may show the pool as changed. This difference keeps its rotation due.
            if rotation.is_some() {
                BATCH.into_iter().for_each(|name| cx.set(name, Json::Null));
                cx.save(&Json::Null);
            }
        })?;
        place.get().await
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        POOLS.delete(cx).await
    }

    async fn import(&self, cx: &Cx, id: &str) -> Result<()> {
        Collection::import(cx, id)
    }
}

fn rotation(pool: &Value) -> Option<Json> {
    let [count, percentage] = BATCH.map(|name| pool.int(name));
    let strategy = count.map(|_| "count").or(percentage.map(|_| "percentage"))?;
    Some(
        json!({"strategy": strategy, "count": count.unwrap_or(0), "percentage": percentage.unwrap_or(0)}),
    )
}

async fn change(cx: &Cx, place: &Place<'_>, rotation: Option<&Json>) -> Result<()> {
    let (pool, body) = (&cx.object, cx.body()?);
    // Every field is required. Empty text, and null, leave one as it is.
    let patch = json!({
        "action": "UPDATE", "reservation_id": "", "ssh_public_key": "",
        "count": body["count"],
        "node_pool_version": pool.text("version").filter(|it| !is_uuid(it)).unwrap_or_default(),
        "node_labels": pool.json("requested_node_labels"),
        "node_taints": items(&body["node_taints"]),
        CONTAINERD: pool.flag(CONTAINERD),
    });
    place.patch(&patch).await?;
    if let Some(rotation) = rotation {
        place.endpoint(&["rotate"]).post(rotation).await?;
    }
    Ok(())
}
