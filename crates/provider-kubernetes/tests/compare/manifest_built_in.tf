# drift: -n compare patch configmap manifest-settings -p '{"data":{"colour":"red"}}'
# drift: -n compare delete resourcequota manifest-quota

resource "kubernetes_manifest" "settings" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata = {
      name        = "manifest-settings"
      namespace   = local.namespace
      labels      = { step = "s${var.step}" }
      annotations = { "example.com/note" = "café" }
    }
    data = merge({ colour = "blue", size = 3 }, var.step == 1 ? { early = "yes" } : { late = "yes" })
  }
  field_manager {
    name            = "compare"
    force_conflicts = true
  }
  timeouts {
    create = "1m"
    update = "1m30s"
    delete = "1m"
  }
}

resource "kubernetes_manifest" "renamed" {
  manifest = {
    apiVersion = "rbac.authorization.k8s.io/v1"
    kind       = "ClusterRole"
    metadata   = { name = "manifest:step-${var.step}" }
    rules      = [{ apiGroups = [""], resources = ["pods"], verbs = ["get", "list"] }]
  }
}

resource "kubernetes_manifest" "quota" {
  manifest = {
    apiVersion = "v1"
    kind       = "ResourceQuota"
    metadata   = { name = "manifest-quota", namespace = local.namespace }
    spec       = { hard = { "count/leases.coordination.k8s.io" = 20 * var.step } }
  }
  wait {
    fields = { "status.hard[\"count/leases.coordination.k8s.io\"]" = "^${20 * var.step}$" }
  }
}

resource "kubernetes_manifest" "login" {
  manifest = {
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "manifest-login", namespace = local.namespace }
    stringData = { user = "ada" }
  }
  computed_fields = ["stringData"]
}

resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "manifest-web", namespace = local.namespace }
    spec = {
      replicas = var.step
      selector = { matchLabels = { app = "manifest-web" } }
      strategy = { rollingUpdate = { maxSurge = 1, maxUnavailable = "50%" } }
      template = {
        metadata = { labels = { app = "manifest-web" } }
        spec = {
          containers = [{
            name      = "web"
            image     = "web:1"
            ports     = [{ containerPort = "8080", name = "http" }]
            env       = [{ name = "UID", value = kubernetes_manifest.login.object.type }]
            resources = { limits = { cpu = "500m", memory = "1Gi" } }
          }]
          volumes = [{ name = "scratch", emptyDir = {} }]
        }
      }
    }
  }
  wait { rollout = true }
}

resource "kubernetes_manifest" "service" {
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "manifest-web", namespace = local.namespace }
    spec = {
      selector = { app = "manifest-web" }
      ports    = [{ name = "a", port = 80, targetPort = 8079 + var.step }, { name = "b", port = 81, targetPort = "http" }]
    }
  }
  wait_for = { fields = { "spec.clusterIP" = "*" } }
}

resource "kubernetes_manifest" "definition" {
  manifest = {
    apiVersion = "apiextensions.k8s.io/v1"
    kind       = "CustomResourceDefinition"
    metadata   = { name = "gears.made.example.com" }
    spec = {
      group = "made.example.com"
      scope = "Namespaced"
      names = { kind = "Gear", plural = "gears" }
      versions = [for version in ["v1", "v2"] : {
        name         = version
        served       = true
        storage      = version == "v${var.step}"
        subresources = { status = {} }
        schema = { openAPIV3Schema = {
          type       = "object"
          properties = { teeth = { type = "integer", minimum = 3 } }
        } }
      }]
    }
  }
  wait {
    condition {
      type   = "Established"
      status = "True"
    }
  }
}
