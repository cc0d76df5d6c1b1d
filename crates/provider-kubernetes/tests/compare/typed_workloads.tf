# Every argument of the types that hold a pod spec.
# drift: -n compare scale deployment full-deployment --replicas=1
# After an import, the official provider plans to store the time limits.
# ignore: kubernetes_deployment_v1.full plan\[0\]

resource "kubernetes_deployment_v1" "full" {
  wait_for_rollout = false
  metadata {
    name        = "full-deployment"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-deployment" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  timeouts { create = "1m" }
  spec {
    replicas                  = 0
    min_ready_seconds         = 2
    progress_deadline_seconds = 100
    revision_history_limit    = 0
    selector {
      match_labels = { app = "deployment" }
      match_expressions {
        key      = "tier"
        operator = "In"
        values   = ["web", "api", "cache"]
      }
    }
    strategy {
      type = "RollingUpdate"
      rolling_update {
        max_surge       = var.step
        max_unavailable = "10%"
      }
    }
    template {
      metadata {
        name        = "named"
        namespace   = "elsewhere"
        labels      = { app = "deployment", tier = "web" }
        annotations = { step = var.step }
      }
      spec {
        node_name          = "n"
        runtime_class_name = "r"
        # include: pod_spec
      }
    }
  }
}

resource "kubernetes_daemon_set_v1" "full" {
  metadata {
    name        = "full-daemon-set"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-daemon-set" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    min_ready_seconds      = var.step
    revision_history_limit = 3
    selector {
      match_labels = { app = "daemon" }
      match_expressions {
        key      = "tier"
        operator = "In"
        values   = ["web", "api", "cache"]
      }
    }
    strategy {
      type = "RollingUpdate"
      rolling_update {
        max_unavailable = "50%"
        max_surge       = 0 # since 3
      }
    }
    template {
      metadata {
        namespace = "elsewhere"
        labels    = { app = "daemon", tier = "web" }
      }
      spec {
        # include: pod_spec
      }
    }
  }
}

resource "kubernetes_stateful_set_v1" "full" {
  metadata {
    name        = "full-stateful-set"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-stateful-set" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    replicas               = 0
    service_name           = "s"
    pod_management_policy  = "Parallel"
    revision_history_limit = 4
    min_ready_seconds      = var.step
    selector {
      match_labels = { app = "stateful" }
      match_expressions {
        key      = "tier"
        operator = "In"
        values   = ["web", "api", "cache"]
      }
    }
    update_strategy {
      type = "RollingUpdate"
      rolling_update { partition = var.step }
    }
    persistent_volume_claim_retention_policy {
      when_deleted = "Delete"
      when_scaled  = var.step == 1 ? "Retain" : "Delete"
    }
    volume_claim_template {
      metadata {
        name   = "data"
        labels = { a = "b" }
      }
      spec {
        access_modes       = ["ReadWriteOnce"]
        volume_mode        = "Block"
        storage_class_name = "c"
        resources {
          requests = { storage = "1Gi" }
        }
      }
    }
    template {
      metadata {
        namespace = "elsewhere"
        labels    = { app = "stateful", tier = "web" }
      }
      spec {
        # include: pod_spec
      }
    }
  }
}

resource "kubernetes_replication_controller_v1" "full" {
  metadata {
    name        = "full-controller"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-controller" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    replicas          = 0
    min_ready_seconds = 1
    selector          = { app = "controller" }
    template {
      metadata {
        labels = { app = "controller" }
      }
      spec {
        # include: pod_spec
      }
    }
  }
}

resource "kubernetes_job_v1" "full" {
  wait_for_completion = false
  metadata {
    name        = "full-job"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-job" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    active_deadline_seconds    = 1000
    backoff_limit              = 0
    backoff_limit_per_index    = 1
    max_failed_indexes         = 2
    completions                = 3
    completion_mode            = "Indexed"
    parallelism                = 0
    ttl_seconds_after_finished = 1000
    manual_selector            = true
    selector {
      match_labels = { app = "job" }
      match_expressions {
        key      = "tier"
        operator = "In"
        values   = ["web", "api", "cache"]
      }
    }
    pod_failure_policy {
      rule {
        action = "FailJob"
        on_exit_codes {
          container_name = "main"
          operator       = "In"
          values         = [1, 42]
        }
      }
      rule {
        action = "Ignore"
        on_pod_condition {
          type   = "DisruptionTarget"
          status = "False"
        }
      }
    }
    template {
      metadata {
        labels = { app = "job", tier = "web" }
      }
      spec {
        active_deadline_seconds = 50
        restart_policy          = "Never"
        # include: pod_spec
      }
    }
  }
}

resource "kubernetes_cron_job_v1" "full" {
  metadata {
    name        = "full-cron-job"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-cron-job" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    schedule                      = "${var.step} 0 1 1 *"
    timezone                      = "Etc/UTC"
    concurrency_policy            = "Forbid"
    failed_jobs_history_limit     = 0
    successful_jobs_history_limit = 7
    starting_deadline_seconds     = 30
    suspend                       = true
    job_template {
      metadata {
        namespace = "elsewhere"
        labels    = { a = "b" }
      }
      spec {
        backoff_limit = var.step
        template {
          metadata {}
          spec {
            restart_policy = "OnFailure"
            # include: pod_spec
          }
        }
      }
    }
  }
}

resource "kubernetes_pod_v1" "full" {
  target_state = ["Pending", "Running"]
  metadata {
    name        = "full-pod"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-pod" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    active_deadline_seconds = 1000
    # include: pod_spec
  }
}

resource "kubernetes_deployment_v1" "windows" {
  metadata {
    name      = "windows"
    namespace = local.namespace
  }
  spec {
    replicas = 0
    selector {
      match_labels = { app = "windows" }
    }
    template {
      metadata {
        labels = { app = "windows" }
      }
      spec {
        container {
          name  = "c"
          image = "i"
        }
        security_context {
          windows_options {
            gmsa_credential_spec      = "{}"
            gmsa_credential_spec_name = "n"
            host_process              = false
            run_as_username           = "u"
          }
        }
      }
    }
  }
}
