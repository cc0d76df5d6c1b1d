resource "rancher2_user" "member" {
  for_each = var.members
  username = each.key
  name     = each.value
  password = var.member_password
}

resource "rancher2_global_role" "catalog_reader" {
  name = "Catalog reader"

  rules {
    api_groups = ["catalog.cattle.io"]
    resources  = ["clusterrepos"]
    verbs      = ["get", "list"]
  }
}

resource "rancher2_global_role_binding" "catalog_reader" {
  for_each       = var.members
  global_role_id = rancher2_global_role.catalog_reader.id
  user_id        = rancher2_user.member[each.key].id
}

data "rancher2_role_template" "read_only" {
  name    = "read-only"
  context = "project"

  # Otherwise the first plan reads it, before there is a token to read it with.
  depends_on = [rancher2_bootstrap.admin]
}

resource "rancher2_role_template" "deployer" {
  name              = "Deployer"
  context           = "project"
  role_template_ids = [data.rancher2_role_template.read_only.id]

  rules {
    api_groups = ["apps"]
    resources  = ["deployments"]
    verbs      = var.deployer_verbs
  }
}

resource "rancher2_cluster_role_template_binding" "member" {
  for_each         = var.members
  name             = each.key
  cluster_id       = rancher2_cluster_v2.shop.cluster_v1_id
  role_template_id = "cluster-member"
  user_id          = rancher2_user.member[each.key].id
}

resource "rancher2_project_role_template_binding" "deployer" {
  for_each         = var.members
  name             = each.key
  project_id       = rancher2_project.shop.id
  role_template_id = rancher2_role_template.deployer.id
  user_id          = rancher2_user.member[each.key].id
}
