# A web server in a namespace of its own. The cluster comes from KUBE_CONFIG_PATH.

terraform {
  required_providers {
    kubernetes = { source = "hashicorp/kubernetes" }
  }
}

resource "kubernetes_namespace_v1" "shop" {
  metadata { name = "shop" }
}

locals {
  namespace = kubernetes_namespace_v1.shop.metadata[0].name
  labels    = { app = "web" }
}

resource "kubernetes_deployment_v1" "web" {
  metadata {
    name      = "web"
    namespace = local.namespace
  }
  spec {
    replicas = 2
    selector { match_labels = local.labels }
    template {
      metadata { labels = local.labels }
      spec {
        container {
          name  = "web"
          image = "nginx:1.29"
          port { container_port = 80 }
        }
      }
    }
  }
}

resource "kubernetes_manifest" "service" {
  manifest = provider::kubernetes::manifest_decode(<<-YAML
    apiVersion: v1
    kind: Service
    metadata: {name: web, namespace: ${local.namespace}}
    spec:
      selector: ${jsonencode(local.labels)}
      ports: [{port: 80}]
  YAML
  )
}

output "address" {
  value = kubernetes_manifest.service.object.spec.clusterIP
}
