# Roles, bindings and admission webhooks.
# drift: -n compare patch role full-role --type=json -p '[{"op":"add","path":"/rules/0/verbs/-","value":"delete"}]'

resource "kubernetes_role_v1" "full" {
  metadata {
    name        = "full-role"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-role" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  rule {
    api_groups     = ["", "apps"]
    resources      = ["pods", "deployments"]
    resource_names = ["n${var.step}"]
    verbs          = ["get", "list", "watch"]
  }
}

resource "kubernetes_role" "minimal" {
  metadata {
    name      = "system:minimal"
    namespace = local.namespace
  }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get"]
  }
}

resource "kubernetes_cluster_role_v1" "full" {
  metadata {
    name        = "full-cluster-role"
    labels      = { step = var.step }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  rule {
    api_groups     = [""]
    resources      = ["pods"]
    resource_names = ["n${var.step}"]
    verbs          = ["list", "get"]
  }
  rule {
    non_resource_urls = ["/healthz"]
    verbs             = ["get"]
  }
}

resource "kubernetes_cluster_role" "aggregate" {
  metadata { name = "aggregate" }
  aggregation_rule {
    cluster_role_selectors {
      match_labels = { app = "none" }
      match_expressions {
        key      = "tier"
        operator = "In"
        values   = ["web", "api", "cache"]
      }
    }
    cluster_role_selectors {
      match_labels = { absent = var.step }
    }
  }
}

resource "kubernetes_role_binding_v1" "full" {
  metadata {
    name        = "full-binding"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-binding" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Role"
    name      = "r${var.step}"
  }
  subject {
    api_group = "rbac.authorization.k8s.io"
    kind      = "User"
    name      = "u"
  }
  subject {
    kind      = "ServiceAccount"
    name      = "a"
    namespace = "n"
  }
}

resource "kubernetes_role_binding" "minimal" {
  metadata {
    name      = "minimal-binding"
    namespace = local.namespace
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "r"
  }
  subject {
    kind = "Group"
    name = "g${var.step}"
  }
}

resource "kubernetes_cluster_role_binding_v1" "full" {
  metadata {
    name        = "full-cluster-binding"
    labels      = { step = var.step }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "r"
  }
  dynamic "subject" {
    for_each = range(var.step)
    content {
      kind = "User"
      name = "u${subject.key}"
    }
  }
}

resource "kubernetes_validating_webhook_configuration_v1" "full" {
  metadata {
    name        = "full-validating"
    labels      = { step = var.step }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  webhook {
    name                      = "full.example.com"
    admission_review_versions = ["v1", "v1beta1"]
    failure_policy            = "Ignore"
    match_policy              = "Exact"
    side_effects              = "NoneOnDryRun"
    timeout_seconds           = var.step
    client_config {
      ca_bundle = "text"
      service {
        name      = "s"
        namespace = "n"
        path      = "/p"
        port      = 8443
      }
    }
    namespace_selector {
      match_labels = { app = "n" }
      match_expressions {
        key      = "tier"
        operator = "In"
        values   = ["web", "api", "cache"]
      }
    }
    object_selector {
      match_labels = { app = "o" }
      match_expressions {
        key      = "tier"
        operator = "In"
        values   = ["web", "api", "cache"]
      }
    }
    rule {
      api_groups   = ["example.com"]
      api_versions = ["v1"]
      operations   = ["CREATE", "UPDATE"]
      resources    = ["nothings"]
      scope        = "Namespaced"
    }
  }
}

resource "kubernetes_validating_webhook_configuration" "minimal" {
  metadata { name = "minimal-validating" }
  webhook {
    name                      = "minimal.example.com"
    admission_review_versions = ["v1"]
    side_effects              = "None"
    client_config {
      url = "https://127.0.0.1:1/${var.step}"
    }
  }
}

resource "kubernetes_mutating_webhook_configuration_v1" "full" {
  metadata {
    name        = "full-mutating"
    labels      = { step = var.step }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  webhook {
    name                      = "full.example.com"
    admission_review_versions = ["v1"]
    side_effects              = "None"
    reinvocation_policy       = var.step == 1 ? "IfNeeded" : "Never"
    client_config {
      service {
        name      = "s"
        namespace = "n"
      }
    }
    object_selector {
      match_labels = { app = "o" }
      match_expressions {
        key      = "tier"
        operator = "In"
        values   = ["web", "api", "cache"]
      }
    }
    rule {
      api_groups   = ["example.com"]
      api_versions = ["*"]
      operations   = ["*"]
      resources    = ["nothings"]
    }
  }
}

resource "kubernetes_mutating_webhook_configuration" "minimal" {
  metadata { name = "minimal-mutating" }
  webhook {
    name                      = "minimal.example.com"
    admission_review_versions = ["v1"]
    side_effects              = "None"
    client_config { url = "https://127.0.0.1:1/" }
  }
}

data "kubernetes_mutating_webhook_configuration_v1" "full" {
  metadata { name = kubernetes_mutating_webhook_configuration_v1.full.id }
}
