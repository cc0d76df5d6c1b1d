# Tokens and certificates.
# setup: parts/sign signed 2>&1 &
# The server signs each token anew.
# ignore: state\.(data\.)?token
# ignore: object\.data\.token

resource "kubernetes_service_account_v1" "holder" {
  metadata {
    name      = "holder"
    namespace = local.namespace
  }
}

resource "kubernetes_token_request_v1" "full" {
  metadata {
    name      = kubernetes_service_account_v1.holder.metadata[0].name
    namespace = local.namespace
  }
  spec {
    audiences          = ["b", "a${var.step}"]
    expiration_seconds = 700
    bound_object_ref {
      api_version = "v1"
      kind        = "Secret"
      name        = kubernetes_secret_v1.token.metadata[0].name
      uid         = kubernetes_secret_v1.token.metadata[0].uid
    }
  }
}

resource "kubernetes_token_request_v1" "minimal" {
  metadata {
    name      = kubernetes_service_account_v1.holder.metadata[0].name
    namespace = local.namespace
  }
}

resource "kubernetes_secret_v1" "token" {
  type = "kubernetes.io/service-account-token"
  metadata {
    name        = "holder"
    namespace   = local.namespace
    annotations = { "kubernetes.io/service-account.name" = kubernetes_service_account_v1.holder.metadata[0].name }
  }
}

resource "kubernetes_certificate_signing_request_v1" "full" {
  auto_approve = true
  metadata {
    name   = "signed"
    labels = { a = "b" }
  }
  spec {
    signer_name        = "example.com/signer"
    usages             = ["client auth", "digital signature"]
    expiration_seconds = 700
    # include: request
  }
}
