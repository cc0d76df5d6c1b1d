# What a small service needs on Google Cloud: a network, a database, files, events and an identity.
# GOOGLE_PROJECT names the project.

terraform {
  required_providers {
    google = { source = "hashicorp/google", version = "~> 7.33" }
  }
}

provider "google" {
  region = "us-central1"
}

data "google_client_config" "current" {}

resource "google_compute_network" "shop" {
  name                    = "shop"
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "web" {
  name          = "web"
  network       = google_compute_network.shop.id
  ip_cidr_range = "10.10.0.0/24"
}

resource "google_compute_firewall" "web" {
  name          = "web"
  network       = google_compute_network.shop.name
  source_ranges = var.clients
  target_tags   = ["web"]

  dynamic "allow" {
    for_each = var.ports
    content {
      protocol = allow.key
      ports    = allow.value
    }
  }
}

resource "google_sql_database_instance" "shop" {
  name                = "shop"
  database_version    = "POSTGRES_17"
  deletion_protection = false

  settings {
    edition = "ENTERPRISE"
    tier    = var.database_tier
  }
}

resource "google_sql_database" "orders" {
  name     = "orders"
  instance = google_sql_database_instance.shop.name
}

# The password is write-only: it reaches the API, but no plan and no state.
resource "google_sql_user" "web" {
  name                = "web"
  instance            = google_sql_database_instance.shop.name
  password_wo         = var.database_password
  password_wo_version = 1
}

resource "google_storage_bucket" "site" {
  name     = "${data.google_client_config.current.project}-shop-site"
  location = "US-CENTRAL1"
}

resource "google_storage_bucket_object" "index" {
  bucket  = google_storage_bucket.site.name
  name    = "index.html"
  content = "<h1>${var.headline}</h1>"
}

resource "google_pubsub_topic" "event" {
  for_each = var.events
  name     = each.key
}

resource "google_pubsub_subscription" "web" {
  for_each = google_pubsub_topic.event
  name     = "${each.key}-web"
  topic    = each.value.id
}

resource "google_service_account" "web" {
  account_id   = "shop-web"
  display_name = "Web servers"
}

resource "google_project_iam_member" "web" {
  for_each = var.roles
  project  = data.google_client_config.current.project
  role     = each.key
  member   = google_service_account.web.member
}

output "database" {
  value = google_sql_database_instance.shop.connection_name
}
