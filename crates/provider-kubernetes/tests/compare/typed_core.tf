# The kinds of the core group that hold no pods.
# For an absent object, the official provider has null and empty the other way round.
# ignore: data\.\w+\.absent state\.(spec|allowed_topologies|mount_options)$
# drift: -n compare patch configmap full-map -p '{"data":{"added":"yes"}}'

resource "kubernetes_namespace_v1" "full" {
  wait_for_default_service_account = true
  metadata {
    name        = "full-namespace"
    labels      = { step = var.step }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
}

resource "kubernetes_default_service_account_v1" "full" {
  automount_service_account_token = var.step == 2
  metadata {
    namespace = kubernetes_namespace_v1.full.id
    labels    = { step = var.step }
  }
  image_pull_secret { name = "pull" }
  secret { name = "s" }
}

resource "kubernetes_config_map_v1" "full" {
  data        = { kept = "", "step-${var.step}" = "a\nb" }
  binary_data = { bytes = base64encode(var.step) }
  metadata {
    name        = "full-map"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-map" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
}

resource "kubernetes_config_map_v1" "immutable" {
  immutable = true
  data      = { step = var.step }
  metadata {
    name      = "immutable-map"
    namespace = local.namespace
  }
}

resource "kubernetes_config_map" "minimal" {
  metadata {
    name      = "minimal-map"
    namespace = local.namespace
  }
}

resource "kubernetes_secret_v1" "full" {
  type        = "example.com/custom"
  data        = { kept = "é", "step-${var.step}" = "x" }
  binary_data = { bytes = "/w==" }
  metadata {
    name        = "full-secret"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-secret" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
}

resource "kubernetes_secret_v1" "immutable" {
  immutable = true
  data      = { step = var.step }
  metadata {
    name      = "immutable-secret"
    namespace = local.namespace
  }
}

resource "kubernetes_secret" "minimal" {
  metadata {
    name      = "minimal-secret"
    namespace = local.namespace
  }
}

resource "kubernetes_service_account_v1" "full" {
  automount_service_account_token = var.step == 2
  metadata {
    name        = "full-account"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-account" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  image_pull_secret { name = "a" }
  image_pull_secret {
    name = "b${var.step}"
  }
  image_pull_secret { name = "c" }
  secret { name = "s" }
}

resource "kubernetes_service_account" "minimal" {
  metadata {
    name      = "minimal-account"
    namespace = local.namespace
  }
}

resource "kubernetes_service_v1" "balanced" {
  wait_for_load_balancer = false
  metadata {
    name        = "balanced"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "balanced" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    type                              = "LoadBalancer"
    allocate_load_balancer_node_ports = false
    load_balancer_class               = "example.com/lb"
    load_balancer_ip                  = "192.0.2.${var.step}"
    load_balancer_source_ranges       = ["10.0.0.0/8", "192.168.0.0/16", "172.16.0.0/12"]
    external_ips                      = ["192.0.2.7", "192.0.2.8", "192.0.2.9"]
    external_traffic_policy           = "Local"
    internal_traffic_policy           = "Local"
    health_check_node_port            = 30011
    ip_families                       = ["IPv4"]
    ip_family_policy                  = "SingleStack"
    publish_not_ready_addresses       = var.step == 1
    selector                          = { step = var.step }
    session_affinity                  = "ClientIP"
    session_affinity_config {
      client_ip { timeout_seconds = 60 * var.step }
    }
    port {
      name         = "a"
      port         = 80
      target_port  = "http"
      node_port    = 30010
      protocol     = "UDP"
      app_protocol = "dns"
    }
    port {
      name        = "b"
      port        = 80 + var.step
      target_port = 8080
    }
  }
}

resource "kubernetes_service_v1" "headless" {
  metadata {
    name      = "headless"
    namespace = local.namespace
  }
  spec {
    cluster_ip  = "None"
    cluster_ips = ["None"]
  }
}

resource "kubernetes_service_v1" "external" {
  metadata {
    name      = "external"
    namespace = local.namespace
  }
  spec {
    type          = "ExternalName"
    external_name = "v${var.step}.example.com"
  }
}

resource "kubernetes_service" "minimal" {
  metadata {
    name      = "minimal-service"
    namespace = local.namespace
  }
  spec {
    type = var.step == 1 ? "NodePort" : "ClusterIP"
    port { port = 80 }
  }
}

resource "kubernetes_endpoints_v1" "full" {
  metadata {
    name        = "full-endpoints"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-endpoints" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  subset {
    address {
      ip        = "10.1.0.${var.step}"
      hostname  = "h"
      node_name = "n"
    }
    address { ip = "10.1.0.8" }
    not_ready_address { ip = "10.1.0.9" }
    port {
      name     = "a"
      port     = 53
      protocol = "UDP"
    }
    port {
      name = "b"
      port = 80
    }
  }
  subset {
    address { ip = "10.2.0.1" }
    port { port = 81 }
  }
}

resource "kubernetes_endpoints" "minimal" {
  metadata {
    name      = "minimal-endpoints"
    namespace = local.namespace
  }
}

resource "kubernetes_limit_range_v1" "full" {
  metadata {
    name      = "full-limits"
    namespace = kubernetes_namespace_v1.full.id
  }
  spec {
    limit {
      type                    = "Container"
      default                 = { cpu = "500m" }
      default_request         = { cpu = "${var.step}00m" }
      max                     = { cpu = "2" }
      min                     = { cpu = "50m" }
      max_limit_request_ratio = { cpu = "10" }
    }
    limit {
      type = "Pod"
      max  = { memory = "1Gi" }
    }
  }
}

resource "kubernetes_limit_range" "minimal" {
  metadata {
    name      = "minimal-limits"
    namespace = local.namespace
  }
}

resource "kubernetes_resource_quota_v1" "full" {
  metadata {
    name        = "full-quota"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-quota" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    hard   = { pods = var.step, "limits.cpu" = "0.5" }
    scopes = ["Terminating", "NotBestEffort"]
    scope_selector {
      match_expression {
        scope_name = "PriorityClass"
        operator   = "In"
        values     = ["a", "b", "c"]
      }
    }
  }
}

resource "kubernetes_resource_quota" "minimal" {
  metadata {
    name      = "minimal-quota"
    namespace = local.namespace
  }
  spec {
    hard = { "count/nothings.example.com" = 1 }
  }
}

data "kubernetes_namespace_v1" "full" {
  metadata { name = kubernetes_namespace_v1.full.id }
}

data "kubernetes_config_map_v1" "full" {
  metadata {
    name      = kubernetes_config_map_v1.full.metadata[0].name
    namespace = local.namespace
  }
}

data "kubernetes_config_map" "absent" {
  metadata {
    name      = "absent"
    namespace = local.namespace
  }
}

data "kubernetes_secret_v1" "full" {
  binary_data = { bytes = "" }
  metadata {
    name      = kubernetes_secret_v1.full.metadata[0].name
    namespace = local.namespace
  }
}

data "kubernetes_secret" "absent" {
  metadata { name = "absent" }
}

data "kubernetes_service_account_v1" "full" {
  metadata {
    name      = kubernetes_service_account_v1.full.metadata[0].name
    namespace = local.namespace
  }
}

data "kubernetes_service_v1" "balanced" {
  metadata {
    name      = kubernetes_service_v1.balanced.metadata[0].name
    namespace = local.namespace
  }
}

data "kubernetes_service" "absent" {
  metadata {
    name      = "absent"
    namespace = local.namespace
  }
}

data "kubernetes_endpoints_v1" "full" {
  metadata {
    name      = kubernetes_endpoints_v1.full.metadata[0].name
    namespace = local.namespace
  }
}

resource "kubernetes_default_service_account" "minimal" {
  metadata { namespace = kubernetes_namespace.minimal.id }
}

resource "kubernetes_namespace" "minimal" {
  metadata { name = "minimal-namespace" }
}

data "kubernetes_namespace" "absent" {
  metadata { name = "absent" }
}

data "kubernetes_pod" "absent" {
  metadata {
    name      = "absent"
    namespace = local.namespace
  }
}

data "kubernetes_persistent_volume_claim" "absent" {
  metadata {
    name      = "absent"
    namespace = local.namespace
  }
}

data "kubernetes_storage_class" "absent" {
  metadata { name = "absent" }
}

data "kubernetes_service_account" "default" {
  metadata {
    name      = "default"
    namespace = kubernetes_default_service_account.minimal.metadata[0].namespace
  }
}

resource "kubernetes_cluster_role_binding" "minimal" {
  metadata { name = "minimal-cluster-binding" }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "r"
  }
  subject {
    kind = "Group"
    name = "g"
  }
}
