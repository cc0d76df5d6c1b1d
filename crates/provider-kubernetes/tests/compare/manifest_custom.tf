# setup: kubectl apply -f parts/definitions.yaml
# setup: parts/await '' widgets,blobs
# drift: -n compare patch widget first --type merge -p '{"spec":{"ratio":9}}'

resource "kubernetes_manifest" "widget" {
  manifest = {
    apiVersion = "example.com/v1"
    kind       = "Widget"
    metadata   = { name = "first", namespace = local.namespace }
    spec = {
      ratio  = 0.25 * var.step
      port   = 8080
      tags   = { a = "b" }
      values = { image = { tag = "v${var.step}" }, ports = [80, "http"], on = true }
      steps  = [{ name = "one", with = 1 }, { name = "two", with = { deep = ["x"] } }]
    }
  }
  field_manager { force_conflicts = true }
}

# A kind with no schema is updated in place. The official provider replaces it, even for a label.
# ignore: ^kubernetes_manifest.blob (plan|object.metadata.labels)
resource "kubernetes_manifest" "blob" {
  manifest = {
    apiVersion = "example.com/v1"
    kind       = "Blob"
    metadata   = { name = "first" }
    content    = { step = var.step, list = ["a", 1] }
  }
}

data "kubernetes_resource" "widget" {
  api_version = "example.com/v1"
  kind        = "Widget"
  metadata {
    name      = kubernetes_manifest.widget.object.metadata.name
    namespace = local.namespace
  }
}

data "kubernetes_resources" "widgets" {
  api_version = "example.com/v1"
  kind        = "Widget"
  namespace   = kubernetes_manifest.widget.object.metadata.namespace
}
