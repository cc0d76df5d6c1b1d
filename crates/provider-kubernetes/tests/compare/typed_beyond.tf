# ours only
# Types made for versions of the API that are gone, and arguments that the official provider never settles.
# setup: parts/sign beta-signed 2>&1 &

resource "kubernetes_ingress" "beta" {
  metadata {
    name      = "beta"
    namespace = local.namespace
  }
  spec {
    backend {
      service_name = "s"
      service_port = "http"
    }
    tls {}
    rule {
      host = "a.example.com"
      http {
        path {
          path = "/${var.step}"
          backend {
            service_name = "s"
            service_port = 80
          }
        }
      }
    }
  }
}

data "kubernetes_ingress" "beta" {
  metadata {
    name      = kubernetes_ingress.beta.metadata[0].name
    namespace = local.namespace
  }
}

resource "kubernetes_cron_job" "beta" {
  metadata {
    name      = "beta"
    namespace = local.namespace
  }
  spec {
    schedule = "${var.step} 0 1 1 *"
    job_template {
      metadata {}
      spec {
        template {
          metadata {}
          spec {
            container {
              name  = "c"
              image = "nginx"
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_csi_driver" "beta" {
  metadata { name = "beta.example.com" }
  spec { attach_required = var.step == 1 }
}

resource "kubernetes_csi_driver_v1" "bare" {
  metadata { name = "bare.example.com" }
}

resource "kubernetes_pod_disruption_budget" "beta" {
  metadata {
    name      = "beta"
    namespace = local.namespace
  }
  spec {
    min_available = var.step
    selector {
      match_labels = { app = "beta" }
    }
  }
}

resource "kubernetes_certificate_signing_request" "beta" {
  metadata { name = "beta-signed" }
  spec {
    signer_name = "example.com/signer"
    usages      = ["client auth"]
    # include: request
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2beta2" "beta" {
  metadata {
    name      = "beta"
    namespace = local.namespace
  }
  spec {
    max_replicas                      = 2
    target_cpu_utilization_percentage = var.step == 2 ? 30 : null
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "absent"
    }
    behavior {
      scale_up {
        policy {
          type           = "Pods"
          value          = 1
          period_seconds = 10
        }
      }
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler" "growing" {
  metadata {
    name      = "growing"
    namespace = local.namespace
  }
  spec {
    max_replicas                      = 2
    target_cpu_utilization_percentage = var.step == 1 ? 30 : null
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "absent"
    }
    dynamic "metric" {
      for_each = range(var.step - 1)
      content {
        type = "Resource"
        resource {
          name = "memory"
          target {
            type          = "AverageValue"
            average_value = "1024Mi"
          }
        }
      }
    }
  }
}

resource "kubernetes_deployment_v1" "paused" {
  wait_for_rollout = false
  metadata {
    name      = "paused"
    namespace = local.namespace
  }
  spec {
    paused = true
    selector {
      match_labels = { app = "paused" }
    }
    template {
      metadata {
        labels = { app = "paused", absent = null }
      }
      spec {
        os { name = "windows" }
        affinity {}
        security_context {}
        container {
          name  = "c"
          image = "nginx:${var.step}"
          readiness_probe {
            http_get { port = 80 }
          }
        }
        volume {
          name = "ceph"
          ceph_fs {
            monitors = ["a"]
            secret_ref { name = "s" }
          }
        }
        volume {
          name = "projected"
          projected {
            sources {
              secret { name = "a" }
              secret { name = "b" }
              config_map {
                name     = "c"
                optional = true
              }
            }
            sources {
              secret { name = "d" }
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_stateful_set_v1" "manual" {
  metadata {
    name      = "manual"
    namespace = local.namespace
  }
  spec {
    service_name = "s"
    replicas     = 0
    selector {
      match_labels = { app = "manual" }
    }
    dynamic "update_strategy" {
      for_each = range(var.step - 1)
      content { type = "OnDelete" }
    }
    template {
      metadata {
        labels = { app = "manual" }
      }
      spec {
        container {
          name  = "c"
          image = "nginx"
        }
      }
    }
  }
}

resource "kubernetes_replication_controller_v1" "unlabelled" {
  metadata {
    name      = "unlabelled"
    namespace = local.namespace
  }
  spec {
    replicas = 0
    selector = { app = "unlabelled" }
    template {
      metadata {
        labels = { app = "unlabelled", step = var.step }
      }
      spec {
        container {
          name  = "c"
          image = "nginx"
        }
      }
    }
  }
}

resource "kubernetes_pod_v1" "tolerant" {
  metadata {
    generate_name = "tolerant-"
    namespace     = local.namespace
  }
  spec {
    active_deadline_seconds = 1000 - var.step
    container {
      name  = "c"
      image = "nginx"
    }
    toleration {
      key      = "node.kubernetes.io/not-ready"
      operator = "Exists"
    }
  }
}

resource "kubernetes_service_v1" "turning" {
  wait_for_load_balancer = false
  metadata {
    name      = "turning"
    namespace = local.namespace
  }
  spec {
    type                              = var.step == 1 ? "LoadBalancer" : "ExternalName"
    external_name                     = var.step == 1 ? null : "example.com"
    allocate_load_balancer_node_ports = false
    port { port = 80 }
  }
}

resource "kubernetes_limit_range_v1" "spelt" {
  metadata {
    name      = "spelt"
    namespace = local.namespace
  }
  spec {
    limit {
      type = "PersistentVolumeClaim"
      max  = { storage = "1024Ti" }
    }
  }
}

resource "kubernetes_resource_quota_v1" "bare" {
  metadata {
    name      = "bare"
    namespace = local.namespace
  }
}

resource "kubernetes_secret_v1" "write_only" {
  data_wo                 = { key = var.step }
  data_wo_revision        = var.step
  binary_data_wo          = { bytes = "/w==" }
  binary_data_wo_revision = 1
  metadata {
    name      = "write-only"
    namespace = local.namespace
  }
}

resource "kubernetes_role_binding_v1" "shifting" {
  metadata {
    name      = "shifting"
    namespace = local.namespace
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Role"
    name      = "absent"
  }
  dynamic "subject" {
    for_each = slice(["Group", "ServiceAccount"], var.step - 1, 2)
    content {
      kind = subject.value
      name = "s"
    }
  }
}

resource "kubernetes_service_v1" "shifting" {
  metadata {
    name      = "shifting"
    namespace = local.namespace
  }
  spec {
    type = "NodePort"
    dynamic "port" {
      for_each = slice([443, 80], 2 - var.step, 2)
      content {
        name = "p${port.value}"
        port = port.value
      }
    }
  }
}
