//! The kinds of storage that both a pod's volume and a persistent volume can have.

use super::rows::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Pod,
    PersistentVolume,
}

impl Owner {
    fn secret_namespace(self, field: Field) -> Field {
        match self {
            Self::Pod => field.refused("a pod can use only the secrets of its own namespace"),
            Self::PersistentVolume => field,
        }
    }

    pub fn secret(self, name: &str) -> Field {
        one(name, [string("name"), self.secret_namespace(string("namespace").optional_computed())])
    }
}

const PATH_TYPES: [&str; 8] = [
    "",
    "DirectoryOrCreate",
    "Directory",
    "FileOrCreate",
    "File",
    "Socket",
    "CharDevice",
    "BlockDevice",
];

fn needed(name: &str) -> Field {
    string(name).required()
}

/// A source that can be mounted read-only.
fn share(name: &str, fields: impl IntoIterator<Item = Field>) -> Field {
    one(name, [boolean("read_only")].into_iter().chain(fields))
}

/// One that also has a type of file system.
pub fn disk(name: &str, fields: impl IntoIterator<Item = Field>) -> Field {
    share(name, [string("fs_type")].into_iter().chain(fields))
}

pub fn sources(owner: Owner) -> Table {
    let local = one("local", [string("path")]);
    let azure_disk = [
        needed("caching_mode"),
        needed("data_disk_uri").api("diskURI"),
        needed("disk_name"),
        string("fs_type").always_sent(),
        string("kind").optional_computed(),
        flag("read_only").default(false),
    ];
    let azure_file = [
        needed("secret_name"),
        needed("share_name"),
        owner.secret_namespace(string("secret_namespace").replaces()),
    ];
    let ceph = [
        set("monitors").required(),
        string("path"),
        string("secret_file"),
        string("user"),
        owner.secret("secret_ref"),
    ];
    let iscsi = [
        needed("iqn"),
        needed("target_portal"),
        int("lun"),
        string("iscsi_interface").default("default"),
    ];
    let rbd = [
        set("ceph_monitors").required().api("monitors"),
        needed("rbd_image").api("image"),
        string("rbd_pool").default("rbd").api("pool"),
        string("rados_user").default("admin").api("user"),
        string("keyring").optional_computed(),
        boolean("read_only").default(false),
        owner.secret("secret_ref"),
    ];
    table([
        match owner {
            Owner::Pod => local.refused("only a persistent volume can be local"),
            Owner::PersistentVolume => local,
        },
        one("host_path", [string("path"), choice("type", PATH_TYPES)]),
        disk("aws_elastic_block_store", [needed("volume_id").api("volumeID"), int("partition")]),
        one("azure_disk", azure_disk),
        share("azure_file", azure_file),
        share("ceph_fs", ceph).api("cephfs"),
        disk("cinder", [needed("volume_id").api("volumeID")]),
        disk("fc", [count("lun").required(), set("target_ww_ns").required().api("targetWWNs")]),
        disk("flex_volume", [needed("driver"), string_map("options"), owner.secret("secret_ref")]),
        one("flocker", [string("dataset_name"), string("dataset_uuid").api("datasetUUID")]),
        disk("gce_persistent_disk", [needed("pd_name"), int("partition")]),
        share("glusterfs", [needed("endpoints_name").api("endpoints"), needed("path")]),
        disk("iscsi", iscsi),
        share("nfs", [needed("server"), needed("path")]),
        one("photon_persistent_disk", [needed("pd_id").api("pdID"), string("fs_type")]),
        share("quobyte", [needed("registry"), needed("volume"), string("user"), string("group")]),
        disk("rbd", rbd),
        one("vsphere_volume", [needed("volume_path"), string("fs_type")]),
    ])
}
