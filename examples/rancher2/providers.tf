# Takes a new Rancher server from its first login to a cluster with a team and an app, in one apply.
# RANCHER_URL names the server.

terraform {
  required_providers {
    rancher2 = { source = "rancher/rancher2", version = "~> 13.1" }
  }
}

provider "rancher2" {
  alias     = "bootstrap"
  bootstrap = true
}

resource "rancher2_bootstrap" "admin" {
  provider         = rancher2.bootstrap
  initial_password = var.initial_password
  password         = var.admin_password
  token_update     = var.rotate_token
}

# Everything else signs in with the token that the bootstrap makes.
provider "rancher2" {
  api_url   = rancher2_bootstrap.admin.url
  token_key = rancher2_bootstrap.admin.token
}
