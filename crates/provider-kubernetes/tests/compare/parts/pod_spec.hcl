automount_service_account_token  = false
dns_policy                       = "None"
enable_service_links             = false
host_ipc                         = true
host_network                     = false
host_pid                         = false
hostname                         = "host"
subdomain                        = "sub"
node_selector                    = { disk = "ssd" }
scheduler_name                   = "other"
service_account_name             = "default"
share_process_namespace          = true
termination_grace_period_seconds = 0
priority_class_name              = "system-cluster-critical"
os { name = "linux" }
image_pull_secrets { name = "pull" }
readiness_gate { condition_type = "example.com/ready" }
host_aliases {
  ip        = "10.0.0.1"
  hostnames = ["b", "a"]
}
dns_config {
  nameservers = ["10.0.0.53"]
  searches    = ["example.com"]
  option {
    name  = "ndots"
    value = "2"
  }
  option { name = "edns0" }
}
toleration {
  key                = "special"
  operator           = "Equal"
  value              = "yes"
  effect             = "NoExecute"
  toleration_seconds = 0
}
toleration { operator = "Exists" }
topology_spread_constraint {
  max_skew             = 2
  min_domains          = 3
  topology_key         = "zone"
  when_unsatisfiable   = "DoNotSchedule"
  node_affinity_policy = "Ignore"
  node_taints_policy   = "Honor"
  match_label_keys     = ["absent-a", "absent-b", "absent-c"]
  label_selector {
    match_labels = { app = "spread" }
    match_expressions {
      key      = "tier"
      operator = "In"
      values   = ["web", "api", "cache"]
    }
  }
}
security_context {
  fs_group               = 0
  fs_group_change_policy = "OnRootMismatch"
  run_as_group           = 3
  run_as_user            = 1000
  run_as_non_root        = true
  supplemental_groups    = [5, 40, 300]
  seccomp_profile { type = "RuntimeDefault" }
  se_linux_options {
    level = "s0"
    role  = "r"
    type  = "t"
    user  = "u"
  }
  sysctl {
    name  = "net.core.somaxconn"
    value = "1024"
  }
}
affinity {
  node_affinity {
    required_during_scheduling_ignored_during_execution {
      node_selector_term {
        match_expressions {
          key      = "zone"
          operator = "In"
          values   = ["a", "b", "c"]
        }
        match_fields {
          key      = "metadata.name"
          operator = "NotIn"
          values   = ["n"]
        }
      }
    }
    preferred_during_scheduling_ignored_during_execution {
      weight = 5
      preference {
        match_expressions {
          key      = "gpu"
          operator = "Exists"
        }
      }
    }
  }
  pod_affinity {
    required_during_scheduling_ignored_during_execution {
      topology_key = "zone"
      namespaces   = ["x", "y", "z"]
      label_selector {
        match_labels = { app = "near" }
        match_expressions {
          key      = "tier"
          operator = "In"
          values   = ["web", "api", "cache"]
        }
      }
      namespace_selector {}
    }
  }
  pod_anti_affinity {
    preferred_during_scheduling_ignored_during_execution {
      weight = 9
      pod_affinity_term {
        topology_key = "host"
        label_selector {
          match_labels = { app = "far" }
          match_expressions {
            key      = "tier"
            operator = "In"
            values   = ["web", "api", "cache"]
          }
        }
        namespace_selector {
          match_labels = { team = "a" }
        }
      }
    }
  }
}
init_container {
  name           = "sidecar"
  image          = "busybox"
  restart_policy = "Always" # since 3
}
container {
  name                       = "main"
  image                      = "nginx:1.${var.step}"
  image_pull_policy          = "Never"
  command                    = ["run"]
  args                       = ["", "--flag"]
  working_dir                = "/srv"
  stdin                      = true
  stdin_once                 = true
  tty                        = true
  termination_message_path   = "/end"
  termination_message_policy = "FallbackToLogsOnError"
  port {
    name           = "http"
    container_port = 80
    host_port      = 8080
    host_ip        = "127.0.0.1"
    protocol       = "UDP"
  }
  port { container_port = 81 }
  env {
    name  = "PLAIN"
    value = "1"
  }
  env { name = "EMPTY" }
  env {
    name = "MAP"
    value_from {
      config_map_key_ref {
        name     = "m"
        key      = "k"
        optional = true
      }
    }
  }
  env {
    name = "SECRET"
    value_from {
      secret_key_ref {
        name = "s"
        key  = "k"
      }
    }
  }
  env {
    name = "FIELD"
    value_from {
      field_ref {
        api_version = "v1"
        field_path  = "metadata.name"
      }
    }
  }
  env {
    name = "LIMIT"
    value_from {
      resource_field_ref {
        container_name = "main"
        resource       = "limits.cpu"
        divisor        = "0.001"
      }
    }
  }
  env_from {
    prefix = "M_"
    config_map_ref {
      name     = "m"
      optional = true
    }
  }
  env_from {
    secret_ref {
      name     = "s"
      optional = false
    }
  }
  resources {
    limits   = { cpu = "0.5", memory = "1024Mi", hugepages-2Mi = "2Mi" }
    requests = { cpu = "250m", memory = "1e6", hugepages-2Mi = "2Mi" }
  }
  lifecycle {
    post_start {
      exec { command = ["true"] }
    }
    pre_stop {
      http_get {
        host   = "h"
        path   = "/stop"
        port   = "http"
        scheme = "HTTPS"
        http_header {
          name  = "A"
          value = "b"
        }
      }
    }
  }
  liveness_probe {
    failure_threshold     = 4
    initial_delay_seconds = 2
    period_seconds        = 5
    success_threshold     = 1
    timeout_seconds       = 3
    http_get {
      path = "/"
      port = 80
    }
  }
  readiness_probe {
    tcp_socket { port = "http" }
  }
  startup_probe {
    grpc {
      port    = 81
      service = "health"
    }
  }
  security_context {
    allow_privilege_escalation = false
    privileged                 = false
    read_only_root_filesystem  = true
    run_as_group               = 0
    run_as_user                = 7
    run_as_non_root            = true
    capabilities {
      add  = ["NET_ADMIN"]
      drop = ["ALL"]
    }
    seccomp_profile {
      type              = "Localhost"
      localhost_profile = "p.json"
    }
    se_linux_options { level = "s1" }
  }
  volume_mount {
    name              = "scratch"
    mount_path        = "/a"
    read_only         = true
    sub_path          = "s"
    mount_propagation = "HostToContainer"
  }
  volume_mount {
    name          = "map"
    mount_path    = "/b"
    sub_path_expr = "$(PLAIN)" # since 3
  }
  volume_device {
    name        = "claim"
    device_path = "/dev/x"
  }
}
container {
  name  = "second"
  image = "busybox"
  security_context {}
  liveness_probe {
    exec { command = ["true"] }
  }
  readiness_probe {
    grpc { port = 9 }
  }
}
volume {
  name = "scratch"
  empty_dir {}
}
volume {
  name = "huge"
  empty_dir {
    medium     = "HugePages-2Mi"
    size_limit = "2048Ki"
  }
}
volume {
  name = "map"
  config_map {
    name         = "m"
    optional     = true
    default_mode = "0440"
    items {
      key  = "k"
      path = "p"
      mode = "0400"
    }
  }
}
volume {
  name = "secret"
  secret {
    secret_name  = "s"
    default_mode = "0400"
    optional     = true
    items {
      key  = "k"
      path = "p"
    }
  }
}
volume {
  name = "claim"
  persistent_volume_claim {
    claim_name = "c"
    read_only  = true
  }
}
volume {
  name = "git"
  git_repo {
    repository = "r"
    revision   = "v"
    directory  = "d"
  }
}
volume {
  name = "down"
  downward_api {
    default_mode = "0600"
    items {
      path = "n"
      mode = "0444"
      field_ref { field_path = "metadata.name" }
    }
  }
}
volume {
  name = "projected"
  projected {
    default_mode = "0640"
    sources {
      secret {
        name     = "s"
        optional = true
        items {
          key  = "k"
          path = "s"
          mode = "0400"
        }
      }
    }
    sources {
      config_map {
        name = "m"
        items {
          key  = "k"
          path = "m"
        }
      }
    }
    sources {
      downward_api {
        items {
          path = "cpu"
          resource_field_ref {
            container_name = "main"
            resource       = "limits.cpu"
          }
        }
      }
    }
    sources {
      service_account_token {
        path               = "t"
        audience           = "a"
        expiration_seconds = 700
      }
    }
  }
}
volume {
  name = "ephemeral"
  ephemeral {
    volume_claim_template {
      metadata {
        labels      = { a = "b" }
        annotations = { c = "d" }
      }
      spec {
        access_modes       = ["ReadWriteOncePod"]
        storage_class_name = "x"
        volume_mode        = "Block"
        resources {
          requests = { storage = "1Gi" }
        }
      }
    }
  }
}
volume {
  name = "csi"
  csi {
    driver            = "csi.example.com"
    fs_type           = "xfs"
    read_only         = true
    volume_attributes = { a = "b" }
    node_publish_secret_ref { name = "s" }
  }
}
volume {
  name = "host"
  host_path {
    path = "/var"
    type = "Directory"
  }
}
volume {
  name = "aws"
  aws_elastic_block_store {
    volume_id = "v"
    fs_type   = "ext4"
    partition = 1
    read_only = true
  }
}
volume {
  name = "azure-disk"
  azure_disk {
    caching_mode  = "None"
    data_disk_uri = "https://a.example.com/d.vhd"
    disk_name     = "d"
  }
}
volume {
  name = "azure-file"
  azure_file {
    secret_name = "s"
    share_name  = "h"
    read_only   = true
  }
}
volume {
  name = "cinder"
  cinder {
    volume_id = "v"
    fs_type   = "ext4"
    read_only = true
  }
}
volume {
  name = "fc"
  fc {
    lun          = 0
    target_ww_ns = ["a", "b", "c"]
    fs_type      = "ext4"
    read_only    = true
  }
}
volume {
  name = "flex"
  flex_volume {
    driver    = "a/b"
    fs_type   = "ext4"
    options   = { a = "b" }
    read_only = true
    secret_ref { name = "s" }
  }
}
volume {
  name = "flocker"
  flocker { dataset_uuid = "u" }
}
volume {
  name = "gce"
  gce_persistent_disk {
    pd_name   = "p"
    fs_type   = "ext4"
    partition = 2
    read_only = true
  }
}
volume {
  name = "gluster"
  glusterfs {
    endpoints_name = "e"
    path           = "p"
    read_only      = true
  }
}
volume {
  name = "iscsi"
  iscsi {
    iqn             = "iqn.2001-04.com.example:s"
    target_portal   = "10.0.0.2:3260"
    lun             = 1
    iscsi_interface = "i"
    fs_type         = "ext4"
    read_only       = true
  }
}
volume {
  name = "nfs"
  nfs {
    server    = "s"
    path      = "/p"
    read_only = true
  }
}
volume {
  name = "photon"
  photon_persistent_disk {
    pd_id   = "p"
    fs_type = "ext4"
  }
}
volume {
  name = "quobyte"
  quobyte {
    registry  = "r:1"
    volume    = "v"
    user      = "u"
    group     = "g"
    read_only = true
  }
}
volume {
  name = "rbd"
  rbd {
    ceph_monitors = ["a", "b"]
    rbd_image     = "i"
    rbd_pool      = "p"
    rados_user    = "u"
    keyring       = "/k"
    fs_type       = "ext4"
    read_only     = true
    secret_ref { name = "s" }
  }
}
volume {
  name = "vsphere"
  vsphere_volume {
    volume_path = "p"
    fs_type     = "ext4"
  }
}
