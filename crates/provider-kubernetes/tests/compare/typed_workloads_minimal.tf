# The least that each type accepts, under its older name: the server's defaults must cause no change.
# 2.33.0 hides the tolerations that the server adds, even in the data source.
# ignore: data.kubernetes_pod_v1.minimal state\.spec\[0\]\.toleration$
# The server names the volume of a pod's token at random.
# ignore: kubernetes_pod.minimal object\..*volume\w*\[0\]\.name

resource "kubernetes_deployment" "minimal" {
  metadata {
    name      = "minimal-deployment"
    namespace = local.namespace
  }
  spec {
    selector {
      match_labels = { app = "minimal-deployment" }
    }
    dynamic "strategy" {
      for_each = var.step == 1 ? [] : [1]
      content { type = "Recreate" }
    }
    template {
      metadata {
        labels = { app = "minimal-deployment" }
      }
      spec {
        dynamic "container" {
          for_each = range(var.step)
          content {
            name  = "c${container.key}"
            image = "nginx"
          }
        }
      }
    }
  }
}

resource "kubernetes_daemonset" "minimal" {
  metadata {
    name      = "minimal-daemon-set"
    namespace = local.namespace
  }
  spec {
    selector {
      match_labels = { app = "minimal-daemon" }
    }
    template {
      metadata {
        labels = { app = "minimal-daemon" }
      }
      spec {
        container {
          name  = "c"
          image = "nginx:${var.step}"
        }
      }
    }
  }
}

resource "kubernetes_stateful_set" "minimal" {
  metadata {
    name      = "minimal-stateful-set"
    namespace = local.namespace
  }
  spec {
    service_name = "s"
    replicas     = var.step
    selector {
      match_labels = { app = "minimal-stateful" }
    }
    template {
      metadata {
        labels = { app = "minimal-stateful" }
      }
      spec {
        container {
          name  = "c"
          image = "nginx"
        }
      }
    }
  }
}

resource "kubernetes_replication_controller" "minimal" {
  metadata {
    name      = "minimal-controller"
    namespace = local.namespace
    labels    = { a = "b" }
  }
  spec {
    replicas = var.step
    selector = { app = "minimal-controller" }
    template {
      metadata {
        labels = { app = "minimal-controller" }
      }
      spec {
        container {
          name  = "c"
          image = "nginx"
        }
      }
    }
  }
}

resource "kubernetes_job" "minimal" {
  metadata {
    name      = "minimal-job"
    namespace = local.namespace
  }
  spec {
    template {
      metadata {}
      spec {
        container {
          name  = "c"
          image = "nginx:${var.step}"
        }
      }
    }
  }
}

resource "kubernetes_cron_job_v1" "minimal" {
  metadata {
    name      = "minimal-cron-job"
    namespace = local.namespace
  }
  spec {
    schedule = "@yearly"
    job_template {
      metadata {}
      spec {
        template {
          metadata {}
          spec {
            container {
              name  = "c"
              image = "nginx:${var.step}"
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_pod" "minimal" {
  metadata {
    name      = "minimal-pod"
    namespace = local.namespace
    labels    = var.step == 1 ? {} : { a = "b" }
  }
  spec {
    container {
      name  = "c"
      image = "nginx"
    }
  }
}

data "kubernetes_pod_v1" "minimal" {
  metadata {
    name      = kubernetes_pod.minimal.metadata[0].name
    namespace = local.namespace
  }
}
