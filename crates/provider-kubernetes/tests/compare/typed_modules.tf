# Objects as published modules write them: empty and null arguments, and lists that shift.
# drift: -n compare scale deployment module-web --replicas=1
# drift: -n compare patch configmap module-settings --type=merge -p '{"data":{"extra":"1"}}'

locals {
  module_labels = { "app.kubernetes.io/name" = "module", "app.kubernetes.io/version" = "v${var.step}" }
}

resource "kubernetes_config_map_v1" "module" {
  metadata {
    name        = "module-settings"
    namespace   = local.namespace
    labels      = local.module_labels
    annotations = {}
  }
  data = var.step == 1 ? { empty = "", "app.yaml" = yamlencode({ a = 1 }) } : {}
}

resource "kubernetes_secret_v1" "module" {
  type = "kubernetes.io/dockerconfigjson"
  metadata {
    name      = "module-registry"
    namespace = local.namespace
  }
  data = merge({ ".dockerconfigjson" = jsonencode({ auths = {} }) }, var.step == 1 ? { blank = "" } : {})
}

resource "kubernetes_service_account_v1" "module" {
  automount_service_account_token = var.step == 1
  metadata {
    name        = "module"
    namespace   = local.namespace
    annotations = var.step == 1 ? { "eks.amazonaws.com/role-arn" = "arn" } : null
  }
  dynamic "image_pull_secret" {
    for_each = var.step == 1 ? ["a", "b"] : []
    content { name = image_pull_secret.value }
  }
}

resource "kubernetes_deployment_v1" "module" {
  wait_for_rollout = false
  metadata {
    name      = "module-web"
    namespace = local.namespace
    labels    = local.module_labels
  }
  spec {
    replicas = 0
    strategy { type = var.step == 1 ? "RollingUpdate" : "Recreate" }
    selector {
      match_labels = { app = "module-web" }
    }
    template {
      metadata {
        labels      = merge(local.module_labels, { app = "module-web" })
        annotations = { checksum = sha1(jsonencode(var.step)) }
      }
      spec {
        service_account_name = kubernetes_service_account_v1.module.metadata[0].name
        priority_class_name  = ""
        node_selector        = var.step == 1 ? { "kubernetes.io/os" = "linux" } : {}
        dynamic "security_context" {
          for_each = range(2 - var.step)
          content { fs_group = 0 }
        }
        toleration {
          operator           = "Exists"
          effect             = "NoExecute"
          toleration_seconds = var.step == 1 ? 0 : null
        }
        container {
          name    = "web"
          image   = "nginx:1.${var.step}"
          args    = var.step == 1 ? ["--flag", ""] : []
          command = []
          dynamic "env" {
            for_each = var.step == 1 ? { B = "", C = "3" } : { A = "1", B = "2", C = "" }
            content {
              name  = env.key
              value = env.value
            }
          }
          env {
            name  = "PASSWORD"
            value = var.step == 1 ? "plain" : null
            dynamic "value_from" {
              for_each = range(var.step - 1)
              content {
                secret_key_ref {
                  name = "s"
                  key  = "k"
                }
              }
            }
          }
          resources {
            limits   = var.step == 1 ? { cpu = "0.5", memory = "0.5Gi" } : { memory = "1024Mi" }
            requests = { cpu = 0.1 }
          }
          readiness_probe {
            initial_delay_seconds = var.step == 1 ? 5 : 0
            dynamic "http_get" {
              for_each = range(2 - var.step)
              content {
                path = "/"
                port = 80
              }
            }
            dynamic "tcp_socket" {
              for_each = range(var.step - 1)
              content { port = "http" }
            }
          }
          security_context {
            run_as_user = 0
            capabilities { drop = ["ALL"] }
          }
          dynamic "volume_mount" {
            for_each = var.step == 1 ? ["/a", "/b"] : ["/b"]
            content {
              name       = "data"
              mount_path = volume_mount.value
              sub_path   = volume_mount.value == "/a" ? "a" : ""
            }
          }
        }
        volume {
          name = "data"
          dynamic "empty_dir" {
            for_each = range(2 - var.step)
            content {}
          }
          dynamic "config_map" {
            for_each = range(var.step - 1)
            content { name = "module-settings" }
          }
        }
      }
    }
  }
}

resource "kubernetes_service_v1" "module" {
  metadata {
    name      = "module-web"
    namespace = local.namespace
  }
  spec {
    type     = var.step == 1 ? "NodePort" : "ClusterIP"
    selector = { app = "module-web" }
    port {
      name        = "http"
      port        = 80
      target_port = "http"
      node_port   = var.step == 1 ? 30871 : null
    }
  }
}

resource "kubernetes_service_v1" "module_headless" {
  metadata {
    name      = "module-db"
    namespace = local.namespace
  }
  spec {
    cluster_ip       = "None"
    session_affinity = var.step == 1 ? "ClientIP" : "None"
    port { port = 5432 }
  }
}

resource "kubernetes_stateful_set_v1" "module" {
  wait_for_rollout = false
  metadata {
    name      = "module-db"
    namespace = local.namespace
  }
  spec {
    service_name = "module-db"
    replicas     = 0
    selector {
      match_labels = { app = "module-db" }
    }
    update_strategy { type = "RollingUpdate" }
    template {
      metadata {
        labels = { app = "module-db" }
      }
      spec {
        container {
          name  = "db"
          image = "postgres:1${var.step}"
        }
      }
    }
    volume_claim_template {
      metadata {
        name   = "data"
        labels = {}
      }
      spec {
        access_modes       = ["ReadWriteOnce"]
        storage_class_name = ""
        resources {
          requests = { storage = "1024Mi" }
        }
      }
    }
  }
}

resource "kubernetes_persistent_volume_v1" "module" {
  metadata { name = "module-files" }
  spec {
    capacity           = { storage = "${var.step}Gi" }
    access_modes       = ["ReadWriteMany"]
    storage_class_name = ""
    mount_options      = var.step == 1 ? ["tls", "hard"] : []
    persistent_volume_source {
      csi {
        driver            = "efs.csi.aws.com"
        volume_handle     = "fs-1"
        volume_attributes = {}
      }
    }
  }
}

resource "kubernetes_persistent_volume_claim_v1" "module" {
  metadata {
    name      = "module-files"
    namespace = local.namespace
    labels    = local.module_labels
  }
  spec {
    access_modes       = ["ReadWriteMany"]
    storage_class_name = ""
    volume_name        = kubernetes_persistent_volume_v1.module.metadata[0].name
    resources {
      requests = { storage = "1Gi" }
    }
  }
}

resource "kubernetes_cluster_role_v1" "module" {
  metadata { name = "module:reader" }
  rule {
    api_groups     = [""]
    resources      = var.step == 1 ? ["pods"] : ["nodes", "pods"]
    resource_names = []
    verbs          = ["get"]
  }
}

resource "kubernetes_cluster_role_binding_v1" "module" {
  metadata { name = "module:reader" }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = kubernetes_cluster_role_v1.module.metadata[0].name
  }
  subject {
    kind      = "ServiceAccount"
    name      = "module"
    namespace = local.namespace
  }
  dynamic "subject" {
    for_each = range(2 - var.step)
    content {
      kind      = "Group"
      name      = "readers"
      api_group = "rbac.authorization.k8s.io"
    }
  }
}

resource "kubernetes_network_policy_v1" "module" {
  metadata {
    name      = "module"
    namespace = local.namespace
  }
  spec {
    policy_types = ["Ingress", "Egress"]
    pod_selector {
      match_labels = var.step == 1 ? { app = "module-web" } : {}
    }
    ingress {
      from {
        namespace_selector {}
      }
    }
    dynamic "egress" {
      for_each = range(2 - var.step)
      content {}
    }
  }
}

resource "kubernetes_pod_disruption_budget_v1" "module" {
  metadata {
    name      = "module"
    namespace = local.namespace
  }
  spec {
    max_unavailable = var.step == 1 ? 0 : null
    min_available   = var.step == 1 ? null : "50%"
    selector {
      match_labels = { app = "module-web" }
    }
  }
}
