//! Clusters, their credentials, and node pools.

use serde_json::{Value as Json, json};

use crate::cloud::{Call, Cloud, Result, items, merge, ok, or, require, text};
use crate::network::{PARTITIONS, SUBNETS};

pub const CLUSTERS: &str = "kubernetes/clusters";
pub const POOLS: &str = "kubernetes/nodepools";
const EXTRA_ARGUMENTS: [&str; 3] =
    ["apiserver_extra_args", "scheduler_extra_args", "controller_manager_extra_args"];

pub fn clusters(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    let body = &call.body;
    let cluster = match (call.method(), rest) {
        ("POST", []) => {
            if !body["subnet_id"].is_null() {
                cloud.referenced(call, SUBNETS, &body["subnet_id"])?;
            }
            let (name, now) = (call.required("name")?, cloud.now());
            let mut cluster = json!({
                "name": name, "version": call.required("version")?, "location": call.required("location")?,
                "project_id": call.owner, "dns_name": format!("{name}.kubernetes.example.com"),
                "subnet_id": "default-subnet", "cluster_cidr": "10.234.0.0/17", "node_cidr_mask_size": 24,
                "service_cluster_ip_range": "10.233.0.0/18", "add_ons": [], "kubelogin_args": {},
                "configuration": "ha", "state": "STATE_RUNNING", "created_at": now, "updated_at": now,
            });
            let ranges = ["cluster_cidr", "node_cidr_mask_size", "service_cluster_ip_range"];
            for fields in
                [&ranges[..], &EXTRA_ARGUMENTS, &["subnet_id", "add_ons", "private", "auth_config"]]
            {
                merge(&mut cluster, call.pick(fields));
            }
            cloud.create(call, cluster)?
        }
        ("PATCH", [id]) => {
            let stale = cloud.view(CLUSTERS, &cloud.get(CLUSTERS, call.owner, id)?);
            cloud.change(call, id, call.pick(&EXTRA_ARGUMENTS)).map(|_| stale)?
        }
        ("DELETE", [id]) => cloud.remove(call, id)?,
        ("POST", [id, "get-credentials"]) => {
            return credentials(call, &cloud.get(CLUSTERS, call.owner, id)?);
        }
        _ => return cloud.read(call, rest),
    };
    cloud.operation(CLUSTERS, cluster)
}

fn credentials(call: &Call, cluster: &Json) -> Result {
    let pem = |label| format!("-----BEGIN {label}-----\nZmFrZQ==\n-----END {label}-----\n");
    let mut details = json!({
        "cluster_address": format!("https://{}", text(&cluster["dns_name"])),
        "cluster_name": cluster["name"], "cluster_ca_certificate": pem("CERTIFICATE"), "user_name": "admin",
        "user_client_certificate": pem("CERTIFICATE"), "user_client_key": pem("FAKE KEY"),
    });
    if call.query("auth_type") == "oidc" {
        require(!cluster["auth_config"].is_null(), "the cluster has no OIDC issuer")?;
        let whole = "kind: Config\nusers:\n- name: oidc\n  user:\n    exec: {command: kubectl}\n";
        let oidc =
            json!({"kube_config": whole, "user_client_certificate": "", "user_client_key": ""});
        merge(&mut details, oidc);
    }
    ok(details)
}

pub fn pools(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    let body = &call.body;
    let (pool, is_short) = match (call.method(), rest) {
        ("POST", []) => {
            let cluster = cloud.referenced(call, CLUSTERS, &body["cluster_id"])?;
            if !body["ib_partition_id"].is_null() {
                cloud.referenced(call, PARTITIONS, &body["ib_partition_id"])?;
            }
            let now = cloud.now();
            let mut pool = json!({
                "name": body["name"], "type": call.required("product_name")?, "project_id": call.owner,
                "cluster_id": cluster["id"], "subnet_id": cluster["subnet_id"], "image_id": cluster["version"],
                "node_labels": {}, "node_taints": [], "ephemeral_storage_for_containerd": false,
                "reservation_id": "", "state": "STATE_RUNNING", "created_at": now, "updated_at": now,
                "_partition": body["ib_partition_id"],
            });
            merge(&mut pool, call.pick(&["subnet_id", "public_ip_type", "nvlink_domain_id"]));
            let is_short = shape(cloud, call, &mut pool);
            (cloud.create(call, pool)?, is_short)
        }
        ("PATCH", [id]) => {
            let mut pool = cloud.get(POOLS, call.owner, id)?;
            let stale = cloud.view(POOLS, &pool);
            let is_short = shape(cloud, call, &mut pool);
            cloud.change(call, id, pool)?;
            (stale, is_short)
        }
        ("POST", [id, "rotate"]) => {
            let pool = cloud.view(POOLS, &cloud.get(POOLS, call.owner, id)?);
            let amount = body[call.required("strategy")?].as_u64();
            require(amount > Some(0), "the strategy needs its amount")?;
            // Its operation is not among the pool's, so a client that waits for it fails.
            return cloud.operation("rotations", pool);
        }
        ("DELETE", [id]) => (cloud.remove(call, id)?, false),
        _ => return cloud.read(call, rest),
    };
    let created = items(&pool["instance_ids"]).len();
    let details = json!({"error": "the location is out of stock", "num_vms_created": created});
    let result = if is_short { json!({"node_pool": pool, "details": details}) } else { pool };
    cloud.operation(POOLS, result)
}

/// Applies what can change, and says whether the pool got fewer nodes than it asked for.
fn shape(cloud: &mut Cloud, call: &Call, pool: &mut Json) -> bool {
    let changeable = ["count", "node_labels", "node_taints", "ephemeral_storage_for_containerd"];
    merge(pool, call.pick(&changeable));
    pool["image_id"] = or(&call.body["node_pool_version"], pool["image_id"].clone());
    pool["node_labels"]["crusoe.ai/instance.class"] = pool["type"].clone();
    let wanted = pool["count"].as_u64().unwrap_or(0) as usize;
    let mut nodes = items(&pool["instance_ids"]).to_vec();
    while nodes.len() < wanted.min(cloud.capacity.unwrap_or(wanted)) {
        nodes.push(cloud.new_id().into());
    }
    let is_short = nodes.len() < wanted;
    pool["instance_ids"] = nodes.into();
    is_short
}
