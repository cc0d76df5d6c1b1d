# Autoscalers, disruption budgets, classes of priority and runtime, and API services.
# drift: -n compare patch hpa full-scaler -p '{"spec":{"maxReplicas":50}}'

resource "kubernetes_horizontal_pod_autoscaler_v1" "full" {
  metadata {
    name        = "first-scaler"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "first-scaler" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    min_replicas                      = 2
    max_replicas                      = 2 + var.step
    target_cpu_utilization_percentage = 50
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "absent"
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler" "minimal" {
  metadata {
    name      = "minimal-scaler"
    namespace = local.namespace
  }
  spec {
    max_replicas = var.step
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "absent"
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "minimal" {
  metadata {
    name      = "second-scaler"
    namespace = local.namespace
  }
  spec {
    max_replicas = var.step
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "absent"
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "full" {
  metadata {
    name        = "full-scaler"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-scaler" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    min_replicas = 2
    max_replicas = 9
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "absent"
    }
    metric {
      type = "Resource"
      resource {
        name = "cpu"
        target {
          type                = "Utilization"
          average_utilization = 40 + var.step
        }
      }
    }
    metric {
      type = "ContainerResource"
      container_resource {
        name      = "memory"
        container = "c"
        target {
          type          = "AverageValue"
          average_value = "1Gi"
        }
      }
    }
    metric {
      type = "Pods"
      pods {
        metric {
          name = "m"
          selector {
            match_labels = { app = "m" }
            match_expressions {
              key      = "tier"
              operator = "In"
              values   = ["web", "api", "cache"]
            }
          }
        }
        target {
          type          = "AverageValue"
          average_value = "1k"
        }
      }
    }
    metric {
      type = "Object"
      object {
        described_object {
          api_version = "v1"
          kind        = "Service"
          name        = "s"
        }
        metric { name = "m" }
        target {
          type  = "Value"
          value = "5"
        }
      }
    }
    metric {
      type = "External"
      external {
        metric { name = "m" }
        target {
          type  = "Value"
          value = "100m"
        }
      }
    }
    behavior {
      scale_up {
        select_policy = "Min"
        policy {
          type           = "Pods"
          value          = 1
          period_seconds = 10
        }
      }
      scale_down {
        select_policy                = "Max"
        stabilization_window_seconds = 60 * var.step
        policy {
          type           = "Percent"
          value          = 10
          period_seconds = 20
        }
      }
    }
  }
}

resource "kubernetes_pod_disruption_budget_v1" "full" {
  metadata {
    name        = "full-budget"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-budget" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    max_unavailable = "${var.step}0%"
    selector {
      match_labels = { app = "budget" }
      match_expressions {
        key      = "tier"
        operator = "In"
        values   = ["web", "api", "cache"]
      }
    }
  }
}

resource "kubernetes_pod_disruption_budget_v1" "minimal" {
  metadata {
    name      = "minimal-budget"
    namespace = local.namespace
  }
  spec {
    min_available = 0
    selector {}
  }
}

resource "kubernetes_priority_class_v1" "full" {
  value             = 0
  description       = "Step ${var.step}"
  global_default    = false
  preemption_policy = "Never"
  metadata {
    name        = "full-priority"
    labels      = { step = var.step }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
}

resource "kubernetes_priority_class" "minimal" {
  value = var.step
  metadata { name = "minimal-priority" }
}

resource "kubernetes_runtime_class_v1" "full" {
  handler = "h"
  metadata {
    name        = "full-runtime"
    labels      = { step = var.step }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
}

resource "kubernetes_api_service_v1" "minimal" {
  metadata {
    name        = "v1.local.example.com"
    labels      = { step = var.step }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    group                  = "local.example.com"
    version                = "v1"
    group_priority_minimum = 100 * var.step
    version_priority       = 1
  }
}

resource "kubernetes_api_service" "full" {
  metadata { name = "v1.remote.example.com" }
  spec {
    group                    = "remote.example.com"
    version                  = "v1"
    group_priority_minimum   = 100
    version_priority         = 2
    insecure_skip_tls_verify = var.step == 1
    ca_bundle                = var.step == 1 ? null : "text"
    service {
      name      = "absent"
      namespace = local.namespace
      port      = 8443
    }
  }
}
