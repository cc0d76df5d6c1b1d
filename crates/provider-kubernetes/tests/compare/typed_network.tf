# Ingresses, network policies and endpoint slices.

resource "kubernetes_ingress_class_v1" "full" {
  metadata {
    name        = "full-ingress-class"
    labels      = { step = var.step }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    controller = "example.com/c"
    parameters {
      api_group = "example.com"
      kind      = "K"
      name      = "n${var.step}"
      scope     = "Namespace"
      namespace = "n"
    }
  }
}

resource "kubernetes_ingress_class" "minimal" {
  metadata { name = "minimal-ingress-class" }
  spec { controller = "example.com/c" }
}

resource "kubernetes_ingress_v1" "full" {
  wait_for_load_balancer = false
  metadata {
    name        = "full-ingress"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-ingress" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    ingress_class_name = "c"
    default_backend {
      resource {
        api_group = "example.com"
        kind      = "K"
        name      = "n"
      }
    }
    tls {
      hosts       = ["a.example.com"]
      secret_name = "s"
    }
    rule {
      host = "a.example.com"
      http {
        path {
          path      = "/${var.step}"
          path_type = "Prefix"
          backend {
            service {
              name = "s"
              port { number = 80 }
            }
          }
        }
        path {
          backend {
            service {
              name = "s"
              port { name = "http" }
            }
          }
        }
      }
    }
    rule { host = "b.example.com" }
  }
}

resource "kubernetes_ingress_v1" "minimal" {
  metadata {
    name      = "minimal-ingress"
    namespace = local.namespace
  }
  spec {
    default_backend {
      service {
        name = "s"
        port { number = 80 }
      }
    }
    tls {}
  }
}

resource "kubernetes_network_policy_v1" "full" {
  metadata {
    name        = "full-policy"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-policy" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    policy_types = ["Ingress", "Egress"]
    pod_selector {
      match_labels = { app = "p" }
      match_expressions {
        key      = "tier"
        operator = "In"
        values   = ["web", "api", "cache"]
      }
    }
    ingress {
      ports {
        port     = 80
        end_port = 80 + var.step
        protocol = "UDP"
      }
      ports { port = "http" }
      from {
        ip_block {
          cidr   = "10.0.0.0/8"
          except = ["10.1.0.0/16"]
        }
      }
      from {
        namespace_selector {}
        pod_selector {
          match_labels = { app = "f" }
          match_expressions {
            key      = "tier"
            operator = "In"
            values   = ["web", "api", "cache"]
          }
        }
      }
    }
    egress {}
    egress {
      ports { protocol = "SCTP" }
      to {
        namespace_selector {
          match_labels = { app = "t" }
          match_expressions {
            key      = "tier"
            operator = "In"
            values   = ["web", "api", "cache"]
          }
        }
      }
    }
  }
}

resource "kubernetes_network_policy" "minimal" {
  metadata {
    name      = "minimal-policy"
    namespace = local.namespace
  }
  spec {
    policy_types = ["Ingress"]
    pod_selector {}
    dynamic "ingress" {
      for_each = range(var.step - 1)
      content {}
    }
  }
}

resource "kubernetes_endpoint_slice_v1" "full" {
  address_type = "IPv4"
  metadata {
    name        = "full-slice"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-slice" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  endpoint {
    addresses = ["10.3.0.${var.step}"]
    hostname  = "h"
    node_name = "n"
    zone      = "z"
    condition {
      ready       = true
      serving     = false
      terminating = false
    }
    target_ref {
      name             = "p"
      namespace        = "n"
      uid              = "u"
      resource_version = "1"
      field_path       = "f"
    }
  }
  endpoint { addresses = ["10.3.0.9"] }
  port {
    name         = "http"
    port         = 80
    protocol     = "TCP"
    app_protocol = "http"
  }
  port {
    port         = 81
    app_protocol = "h2c"
  }
}

data "kubernetes_ingress_v1" "full" {
  metadata {
    name      = kubernetes_ingress_v1.full.metadata[0].name
    namespace = local.namespace
  }
}
