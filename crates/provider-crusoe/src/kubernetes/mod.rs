//! Managed Kubernetes.

pub mod cluster;
pub mod kubeconfig;
pub mod node_pool;

use terrane_sdk::prelude::*;

use crate::api::Collection;
use crate::fields::settled;

const CLUSTERS: Collection = Collection::with_operations("kubernetes/clusters");

fn version() -> Field {
    let form = check::matches(r"\d+\.\d+\.\d+-cmk\.\d+", "a version such as \"1.31.7-cmk.4\"");
    string("version").check(form).doc("The version of Kubernetes, such as `1.31.7-cmk.4`.")
}

fn cluster_id() -> Field {
    string("cluster_id").required().replaces().doc("The cluster.")
}

fn subnet_id() -> Field {
    settled(string("subnet_id")).doc("The subnet, if not the default.")
}
