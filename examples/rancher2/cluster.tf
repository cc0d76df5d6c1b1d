# A custom cluster: machines join it by running the output `join_command`.
resource "rancher2_cluster_v2" "shop" {
  name               = "shop"
  kubernetes_version = var.kubernetes_version
  labels             = { team = "shop" }

  agent_env_vars {
    name  = "NO_PROXY"
    value = "10.0.0.0/8"
  }

  rke_config {
    machine_global_config = yamlencode({ cni = "calico" })

    etcd {
      snapshot_schedule_cron = "0 */6 * * *"
      snapshot_retention     = 8
    }

    upgrade_strategy {
      control_plane_concurrency = "1"
      worker_concurrency        = "10%"
    }
  }
}

resource "rancher2_project" "shop" {
  name             = "shop"
  cluster_id       = rancher2_cluster_v2.shop.cluster_v1_id
  wait_for_cluster = true

  resource_quota {
    project_limit {
      limits_cpu = var.cpu_quota
    }
    namespace_default_limit {
      limits_cpu = "1000m"
    }
  }
}

resource "rancher2_namespace" "web" {
  name        = "web"
  project_id  = rancher2_project.shop.id
  description = "Runs the chart from ${var.app.branch}"
}

# In every namespace of the project.
resource "rancher2_secret" "api_key" {
  name       = "api-key"
  project_id = rancher2_project.shop.id
  data       = { key = base64encode(var.api_key) }
}

resource "rancher2_secret" "session" {
  name         = "session"
  project_id   = rancher2_project.shop.id
  namespace_id = rancher2_namespace.web.id
  data         = { salt = base64sha256(var.api_key) }
}

output "join_command" {
  value     = rancher2_cluster_v2.shop.cluster_registration_token[0].node_command
  sensitive = true
}

output "kube_config" {
  value     = rancher2_cluster_v2.shop.kube_config
  sensitive = true
}
