//! A provider for Crusoe Cloud, with the types and the states of `crusoecloud/crusoe`.

mod api;
mod compute;
mod fields;
mod kubernetes;
mod lookup;
mod network;
mod plain;
mod project;
mod registry;
mod storage;

use terrane_sdk::Provider;

use crate::compute::{group, image, template, vm, vm_from_template};
use crate::kubernetes::{cluster, kubeconfig, node_pool};
use crate::network::{firewall, infiniband, load_balancer, vpc};
use crate::registry::{repository, token};
use crate::storage::{bucket, disk, key};

type Cx = terrane_sdk::Call<api::Crusoe>;
type Plan = terrane_sdk::Plan<api::Crusoe>;

pub fn provider() -> Provider {
    Provider::builder("crusoecloud/crusoe", "1.1.1")
        .resource("crusoe_compute_instance", vm::Vm)
        .resource("crusoe_compute_instance_by_template", vm_from_template::VmFromTemplate)
        .resource("crusoe_compute_instance_group", group::Group)
        .resource("crusoe_ib_partition", infiniband::PARTITION)
        .resource("crusoe_instance_template", template::TEMPLATE)
        .resource("crusoe_kubeconfig", kubeconfig::Kubeconfig)
        .resource("crusoe_kubernetes_cluster", cluster::CLUSTER)
        .resource("crusoe_kubernetes_node_pool", node_pool::NodePool)
        .resource("crusoe_load_balancer", load_balancer::BALANCER)
        .resource("crusoe_project", project::Project)
        .resource("crusoe_registry_repository", repository::Repository)
        .resource("crusoe_registry_token", token::Token)
        .resource("crusoe_storage_disk", disk::DISK)
        .resource("crusoe_storage_s3_bucket", bucket::Bucket)
        .resource("crusoe_storage_s3_key", key::Key)
        .resource("crusoe_vpc_firewall_rule", firewall::RULE)
        .resource("crusoe_vpc_network", vpc::NETWORK)
        .resource("crusoe_vpc_subnet", vpc::SUBNET)
        .data_source("crusoe_compute_custom_image", image::Images)
        .data_source("crusoe_compute_instance", vm::LOOKUP)
        .data_source("crusoe_compute_instance_groups", group::LISTING)
        .data_source("crusoe_ib_networks", infiniband::LISTING)
        .data_source("crusoe_instance_templates", template::LISTING)
        .data_source("crusoe_kubeconfig", kubeconfig::Kubeconfig)
        .data_source("crusoe_kubernetes_cluster", cluster::LOOKUP)
        .data_source("crusoe_kubernetes_node_pool", node_pool::LOOKUP)
        .data_source("crusoe_load_balancer", load_balancer::LISTING)
        .data_source("crusoe_projects", project::Projects)
        .data_source("crusoe_registry_images", registry::contents::Images)
        .data_source("crusoe_registry_manifests", registry::contents::Manifests)
        .data_source("crusoe_registry_repositories", repository::Repositories)
        .data_source("crusoe_registry_tokens", token::Tokens)
        .data_source("crusoe_storage_disks", disk::LISTING)
        .data_source("crusoe_storage_s3_buckets", bucket::LISTING)
        .data_source("crusoe_storage_s3_keys", key::Keys)
        .data_source("crusoe_vpc_networks", vpc::NETWORK_LISTING)
        .data_source("crusoe_vpc_subnets", vpc::SUBNET_LISTING)
        .build()
}
