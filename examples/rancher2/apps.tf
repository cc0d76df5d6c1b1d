resource "rancher2_secret_v2" "charts" {
  cluster_id = rancher2_cluster_v2.shop.cluster_v1_id
  name       = "charts"
  namespace  = "cattle-system"
  type       = "kubernetes.io/basic-auth"
  data       = { username = "shop", password = var.api_key }
}

resource "rancher2_catalog_v2" "charts" {
  cluster_id       = rancher2_cluster_v2.shop.cluster_v1_id
  name             = "charts"
  git_repo         = "https://git.example.com/shop/charts.git"
  git_branch       = var.app.branch
  secret_name      = rancher2_secret_v2.charts.name
  secret_namespace = rancher2_secret_v2.charts.namespace
}

resource "rancher2_app_v2" "web" {
  cluster_id    = rancher2_cluster_v2.shop.cluster_v1_id
  name          = "web"
  namespace     = rancher2_namespace.web.name
  repo_name     = rancher2_catalog_v2.charts.name
  chart_name    = "web"
  chart_version = var.app.version
  values        = yamlencode({ replicas = var.app.replicas, secret = rancher2_secret.session.name })
}
