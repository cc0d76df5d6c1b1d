# A training cluster: GPU VMs and a Kubernetes node pool on one InfiniBand partition, with shared storage.
# On a real account this rents 32 GPUs. docs/providers/crusoe.md says how to run it on the fake instead.

terraform {
  required_providers {
    crusoe = {
      source  = "crusoecloud/crusoe"
      version = "~> 1.1"
    }
  }
}

resource "crusoe_vpc_network" "main" {
  name = var.name
  cidr = "10.20.0.0/16"
}

resource "crusoe_vpc_subnet" "main" {
  name                = var.name
  network             = crusoe_vpc_network.main.id
  location            = var.location
  cidr                = "10.20.0.0/20"
  nat_gateway_enabled = true
}

resource "crusoe_vpc_firewall_rule" "allow" {
  for_each = {
    ssh      = { direction = "ingress", from = var.office_cidr, to = crusoe_vpc_network.main.cidr, protocols = "tcp", ports = "22" }
    internal = { direction = "ingress", from = crusoe_vpc_network.main.cidr, to = crusoe_vpc_network.main.cidr, protocols = "tcp,udp", ports = "*" }
    outbound = { direction = "egress", from = crusoe_vpc_network.main.cidr, to = "0.0.0.0/0", protocols = "tcp,udp", ports = "*" }
  }

  name              = "${var.name}-${each.key}"
  network           = crusoe_vpc_network.main.id
  action            = "allow"
  direction         = each.value.direction
  protocols         = each.value.protocols
  source            = each.value.from
  source_ports      = "*"
  destination       = each.value.to
  destination_ports = each.value.ports
}

data "crusoe_ib_networks" "all" {}

resource "crusoe_ib_partition" "training" {
  name = var.name
  ib_network_id = [
    for network in data.crusoe_ib_networks.all.ib_networks : network.id
    if network.location == var.location && contains(network.capacities[*].slice_type, var.gpu_type)
  ][0]
}

resource "crusoe_storage_disk" "datasets" {
  name     = "${var.name}-datasets"
  location = var.location
  type     = "shared-volume"
  size     = "10TiB"
}

resource "crusoe_storage_disk" "scratch" {
  count    = var.vm_count
  name     = "${var.name}-scratch-${count.index}"
  location = var.location
  type     = "persistent-ssd"
  size     = "500GiB"
}

resource "crusoe_compute_instance" "trainer" {
  count    = var.vm_count
  name     = "${var.name}-${count.index}"
  location = var.location
  type     = var.gpu_type
  ssh_key  = var.ssh_key

  network_interfaces    = [{ subnet = crusoe_vpc_subnet.main.id, public_ipv4 = { type = "static" } }]
  host_channel_adapters = [{ ib_partition_id = crusoe_ib_partition.training.id }]
  disks = [
    { id = crusoe_storage_disk.datasets.id, attachment_type = "data", mode = "read-only" },
    { id = crusoe_storage_disk.scratch[count.index].id, attachment_type = "data", mode = "read-write" },
  ]
}

resource "crusoe_kubernetes_cluster" "main" {
  name      = var.name
  location  = var.location
  version   = var.kubernetes_version
  subnet_id = crusoe_vpc_subnet.main.id
  add_ons   = ["nvidia_gpu_operator", "nvidia_network_operator", "crusoe_csi"]

  # Nodes fetch their images as they start.
  depends_on = [crusoe_vpc_firewall_rule.allow]
}

resource "crusoe_kubernetes_node_pool" "gpus" {
  name            = "${var.name}-gpus"
  cluster_id      = crusoe_kubernetes_cluster.main.id
  type            = var.gpu_type
  instance_count  = 2
  ib_partition_id = crusoe_ib_partition.training.id
  ssh_key         = var.ssh_key

  node_taints {
    key    = "nvidia.com/gpu"
    effect = "NoSchedule"
  }
}

resource "crusoe_kubeconfig" "admin" {
  cluster_id = crusoe_kubernetes_cluster.main.id
}

output "trainers" {
  value = { for vm in crusoe_compute_instance.trainer : vm.name => vm.network_interfaces[0].public_ipv4.address }
}

output "kubeconfig" {
  value     = crusoe_kubeconfig.admin.kubeconfig_yaml
  sensitive = true
}
