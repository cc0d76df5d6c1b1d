# Volumes, claims, classes and drivers.

resource "kubernetes_storage_class_v1" "full" {
  storage_provisioner    = "example.com/p"
  parameters             = { a = "b" }
  reclaim_policy         = "Retain"
  volume_binding_mode    = "WaitForFirstConsumer"
  allow_volume_expansion = var.step == 2
  mount_options          = ["ro", "soft", "noatime"]
  metadata {
    name        = "full-class"
    labels      = { step = var.step }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  allowed_topologies {
    match_label_expressions {
      key    = "zone"
      values = ["a", "b", "c"]
    }
  }
}

resource "kubernetes_storage_class" "minimal" {
  storage_provisioner = "example.com/p"
  metadata { name = "minimal-class" }
}

resource "kubernetes_csi_driver_v1" "full" {
  metadata {
    name        = "full.example.com"
    labels      = { step = var.step }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    attach_required        = false
    pod_info_on_mount      = var.step == 1
    volume_lifecycle_modes = ["Persistent", "Ephemeral"]
  }
}

resource "kubernetes_persistent_volume_v1" "full" {
  metadata {
    name        = "full-volume"
    labels      = { step = var.step }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    access_modes                     = ["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany"]
    capacity                         = { storage = "${1024 * var.step}Mi" }
    persistent_volume_reclaim_policy = "Delete"
    storage_class_name               = "c"
    mount_options                    = ["ro", "soft"]
    volume_mode                      = "Block"
    claim_ref {
      name      = "absent"
      namespace = "elsewhere"
    }
    node_affinity {
      required {
        node_selector_term {
          match_expressions {
            key      = "zone"
            operator = "In"
            values   = ["a", "b"]
          }
          match_fields {
            key      = "metadata.name"
            operator = "In"
            values   = ["n"]
          }
        }
      }
    }
    persistent_volume_source {
      csi {
        driver            = "csi.example.com"
        volume_handle     = "h"
        fs_type           = "xfs"
        read_only         = true
        volume_attributes = { a = "b" }
        controller_publish_secret_ref {
          name      = "a"
          namespace = "n"
        }
        controller_expand_secret_ref {
          name      = "b"
          namespace = "n"
        }
        node_stage_secret_ref {
          name      = "c"
          namespace = "n"
        }
        node_publish_secret_ref {
          name      = "d"
          namespace = "n"
        }
      }
    }
  }
}

resource "kubernetes_persistent_volume_v1" "ceph" {
  metadata { name = "ceph-volume" }
  spec {
    access_modes = ["ReadWriteOncePod"]
    capacity     = { storage = "1Gi" }
    persistent_volume_source {
      ceph_fs {
        monitors    = ["a", "b"]
        path        = "/${var.step}"
        user        = "u"
        secret_file = "/s"
        read_only   = true
        secret_ref {
          name      = "s"
          namespace = "n"
        }
      }
    }
  }
}

resource "kubernetes_persistent_volume_v1" "azure" {
  metadata { name = "azure-volume" }
  spec {
    access_modes = ["ReadWriteOncePod"]
    capacity     = { storage = "1Gi" }
    persistent_volume_source {
      azure_file {
        secret_name      = "s"
        secret_namespace = "n"
        share_name       = "h"
      }
    }
  }
}

resource "kubernetes_persistent_volume_v1" "local" {
  metadata { name = "local-volume" }
  spec {
    access_modes = ["ReadWriteOncePod"]
    capacity     = { storage = "1Gi" }
    persistent_volume_source {
      local { path = "/mnt" }
    }
    node_affinity {
      required {
        node_selector_term {
          match_expressions {
            key      = "zone"
            operator = "Exists"
          }
        }
      }
    }
  }
}

resource "kubernetes_persistent_volume" "minimal" {
  metadata { name = "minimal-volume" }
  spec {
    access_modes = ["ReadWriteOnce"]
    capacity     = { storage = "1Gi" }
    persistent_volume_source {
      host_path { path = "/mnt" }
    }
  }
}

resource "kubernetes_persistent_volume_claim_v1" "full" {
  wait_until_bound = false
  metadata {
    name        = "full-claim"
    namespace   = local.namespace
    labels      = { step = var.step, "app.kubernetes.io/name" = "full-claim" }
    annotations = { "example.com/note-${var.step}" = "é" }
  }
  spec {
    access_modes       = ["ReadWriteOncePod"]
    storage_class_name = "absent"
    volume_mode        = "Block"
    selector {
      match_labels = { app = "claim" }
      match_expressions {
        key      = "tier"
        operator = "In"
        values   = ["web", "api", "cache"]
      }
    }
    resources {
      requests = { storage = "2Gi" }
      limits   = { storage = "5Gi" }
    }
  }
}

resource "kubernetes_persistent_volume_claim" "minimal" {
  metadata {
    name      = "minimal-claim"
    namespace = local.namespace
  }
  spec {
    access_modes = ["ReadWriteOnce"]
    volume_name  = kubernetes_persistent_volume.minimal.id
    resources {
      requests = { storage = "1024Mi" }
    }
  }
}

data "kubernetes_storage_class_v1" "full" {
  metadata { name = kubernetes_storage_class_v1.full.id }
}

data "kubernetes_persistent_volume_v1" "full" {
  metadata { name = kubernetes_persistent_volume_v1.full.id }
}

data "kubernetes_persistent_volume_claim_v1" "full" {
  metadata {
    name      = kubernetes_persistent_volume_claim_v1.full.metadata[0].name
    namespace = local.namespace
  }
}

resource "kubernetes_persistent_volume_v1" "each" {
  for_each = toset(split(" ", "aws_elastic_block_store azure_disk cinder fc flex_volume flocker gce_persistent_disk glusterfs iscsi nfs photon_persistent_disk quobyte rbd vsphere_volume"))
  metadata { name = replace(each.key, "_", "-") }
  spec {
    access_modes       = ["ReadWriteOncePod"]
    capacity           = { storage = "1Gi" }
    storage_class_name = "unused"
    persistent_volume_source {
      dynamic "aws_elastic_block_store" {
        for_each = each.key == "aws_elastic_block_store" ? [1] : []
        content {
          volume_id = "v"
          partition = 1
          fs_type   = "ext4"
          read_only = true
        }
      }
      dynamic "azure_disk" {
        for_each = each.key == "azure_disk" ? [1] : []
        content {
          caching_mode  = "None"
          data_disk_uri = "/subscriptions/s/providers/Microsoft.Compute/disks/d"
          disk_name     = "d"
          kind          = "Managed"
          fs_type       = "ext4"
          read_only     = true
        }
      }
      dynamic "cinder" {
        for_each = each.key == "cinder" ? [1] : []
        content {
          volume_id = "v"
          fs_type   = "ext4"
          read_only = true
        }
      }
      dynamic "fc" {
        for_each = each.key == "fc" ? [1] : []
        content {
          lun          = 2
          target_ww_ns = ["a", "b"]
          fs_type      = "ext4"
          read_only    = true
        }
      }
      dynamic "flex_volume" {
        for_each = each.key == "flex_volume" ? [1] : []
        content {
          driver    = "a/b"
          options   = { a = "b" }
          fs_type   = "ext4"
          read_only = true
          secret_ref {
            name      = "s"
            namespace = "n"
          }
        }
      }
      dynamic "flocker" {
        for_each = each.key == "flocker" ? [1] : []
        content { dataset_name = "n" }
      }
      dynamic "gce_persistent_disk" {
        for_each = each.key == "gce_persistent_disk" ? [1] : []
        content {
          pd_name   = "p"
          partition = 2
          fs_type   = "ext4"
          read_only = true
        }
      }
      dynamic "glusterfs" {
        for_each = each.key == "glusterfs" ? [1] : []
        content {
          endpoints_name = "e"
          path           = "p"
          read_only      = true
        }
      }
      dynamic "iscsi" {
        for_each = each.key == "iscsi" ? [1] : []
        content {
          iqn           = "iqn.2001-04.com.example:s"
          target_portal = "10.0.0.2:3260"
          fs_type       = "ext4"
          read_only     = true
        }
      }
      dynamic "nfs" {
        for_each = each.key == "nfs" ? [1] : []
        content {
          server    = "s"
          path      = "/p"
          read_only = true
        }
      }
      dynamic "photon_persistent_disk" {
        for_each = each.key == "photon_persistent_disk" ? [1] : []
        content { pd_id = "p" }
      }
      dynamic "quobyte" {
        for_each = each.key == "quobyte" ? [1] : []
        content {
          registry = "r:1"
          volume   = "v"
        }
      }
      dynamic "rbd" {
        for_each = each.key == "rbd" ? [1] : []
        content {
          ceph_monitors = ["a", "b"]
          rbd_image     = "i"
          secret_ref {
            name      = "s"
            namespace = "n"
          }
        }
      }
      dynamic "vsphere_volume" {
        for_each = each.key == "vsphere_volume" ? [1] : []
        content { volume_path = "p" }
      }
    }
  }
}
