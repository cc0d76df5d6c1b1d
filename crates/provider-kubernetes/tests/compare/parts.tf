# setup: kubectl delete --ignore-not-found -f parts/targets.yaml && kubectl create -f parts/targets.yaml
# setup: parts/await '^$' node part-node -o 'jsonpath={.spec.taints[*].key}'
# drift: -n compare patch configmap part-data -p '{"data":{"taken":"back"},"metadata":{"labels":{"ours":null}}}'
# drift: -n compare set env deployment/part-web PLAIN=drifted
# drift: taint node part-node team=other:NoSchedule --overwrite
# The deployment's controller counts its revisions as it gets to them.
# ignore: \.part object.metadata.annotations.deployment.kubernetes.io/revision

resource "kubernetes_labels" "part" {
  api_version = "v1"
  kind        = "ConfigMap"
  metadata {
    name      = "part-data"
    namespace = local.namespace
  }
  labels        = { ours = "yes", "step-${var.step}" = "" }
  field_manager = "labels"
}

resource "kubernetes_config_map_v1_data" "part" {
  metadata {
    name      = "part-data"
    namespace = local.namespace
  }
  data  = { taken = "ours", "step-${var.step}" = "yes" }
  force = true
}

resource "kubernetes_annotations" "part" {
  api_version = "apps/v1"
  kind        = "Deployment"
  metadata {
    name      = "part-web"
    namespace = local.namespace
  }
  annotations          = { "example.com/step" = var.step }
  template_annotations = { restarted = var.step }
  field_manager        = "annotations"
}

resource "kubernetes_annotations" "part_job" {
  api_version = "batch/v1"
  kind        = "CronJob"
  metadata {
    name      = "part-job"
    namespace = local.namespace
  }
  template_annotations = { restarted = var.step }
  field_manager        = "annotations"
}

resource "kubernetes_node_taint" "part" {
  metadata { name = "part-node" }
  taint {
    key    = "team"
    value  = "step-${var.step}"
    effect = "NoSchedule"
  }
  force = true
}

# These managed fields have no f:metadata.
resource "kubernetes_labels" "part_node" {
  api_version = "v1"
  kind        = "Node"
  metadata { name = kubernetes_node_taint.part.metadata[0].name }
  labels        = { pool = "part" }
  field_manager = "labels"
}

resource "kubernetes_env" "part" {
  api_version = "apps/v1"
  kind        = "Deployment"
  metadata {
    name      = "part-web"
    namespace = local.namespace
  }
  container = "web"
  force     = true
  env {
    name  = "PLAIN"
    value = var.step
  }
  env {
    name = "SETTING"
    value_from {
      config_map_key_ref {
        name     = "settings"
        key      = "colour"
        optional = true
      }
    }
  }
  env {
    name = "SECRET"
    value_from {
      secret_key_ref {
        name = "login"
        key  = "password"
      }
    }
  }
}

resource "kubernetes_env" "part_job" {
  api_version = "batch/v1"
  kind        = "CronJob"
  metadata {
    name      = "part-job"
    namespace = local.namespace
  }
  init_container = "first"
  env {
    name  = "STEP_${var.step}"
    value = "yes"
  }
}
