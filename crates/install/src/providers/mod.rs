//! Where providers come from, and the commands that fetch them.

mod choose;
mod folder;
mod init;
mod lock;
mod method;
mod mirror;
mod network_mirror;
mod oci_mirror;
mod package;
mod registry;
mod releases;
pub(crate) mod signature;

use std::fmt;
use std::path::{Path, PathBuf};

use terrane_addr::{ProviderAddr, Version};

pub use self::init::{InitOptions, LockChange};
pub use self::lock::{LockOptions, LockSource};
pub(crate) use self::method::{Method, Pattern, Place};
pub(crate) use self::oci_mirror::Template;
pub(crate) use self::signature::Strictness;
use crate::Platform;

/// One version of a provider, for one platform.
#[derive(Clone, Debug)]
pub(crate) struct Build {
    pub addr: ProviderAddr,
    pub version: Version,
    pub platform: Platform,
}

impl Build {
    /// Where it is unpacked within a mirror, a plugin cache or a project.
    pub fn folder_in(&self, root: &Path) -> PathBuf {
        root.join(format!("{}/{}/{}", self.addr, self.version, self.platform))
    }

    fn zip_name(&self) -> String {
        format!("terraform-provider-{}_{}_{}.zip", self.addr.name, self.version, self.platform)
    }

    /// Its place in the store, which both public registries' names share.
    fn shelf(&self) -> String {
        format!("{}/{}/{}", self.addr.name, self.version, self.platform)
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} v{} for {}", self.addr.short(), self.version, self.platform)
    }
}

/// The versions that a source has. Names that are not versions are passed over.
#[derive(Default)]
struct Versions {
    versions: Vec<Version>,
    /// What the registry says of the provider, such as that it is no longer maintained.
    warnings: Vec<String>,
}

impl Versions {
    fn named(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let versions = names.into_iter().filter_map(|name| name.as_ref().parse().ok());
        Self { versions: versions.collect(), warnings: Vec::new() }
    }
}
