//! Filesystem mirrors, packed and unpacked.

use std::path::{Path, PathBuf};

use terrane_addr::{ProviderAddr, Version};

use super::Build;
use super::package::{Location, Offer};
use crate::Platform;
use crate::files::names_in;

/// A zip file or a folder.
pub(super) struct Item {
    pub version: Version,
    pub platform: Platform,
    pub path: PathBuf,
}

/// Every package of one provider.
pub(super) fn items(root: &Path, addr: &ProviderAddr) -> Vec<Item> {
    let Some(folder) = provider_dir(root, addr) else { return Vec::new() };
    let prefix = format!("terraform-provider-{}_", addr.name);
    let item = |version: &str, platform: &str, path| {
        Some(Item { version: version.parse().ok()?, platform: platform.parse().ok()?, path })
    };
    let mut found = Vec::new();
    for name in names_in(&folder) {
        let (path, lower) = (folder.join(&name), name.to_lowercase());
        let packed = lower.strip_prefix(&prefix).and_then(|rest| rest.strip_suffix(".zip"));
        if let Some((version, platform)) = packed.and_then(|rest| rest.split_once('_')) {
            found.extend(item(version, platform, path));
        } else {
            let platforms = names_in(&path).into_iter().filter(|it| path.join(it).is_dir());
            found.extend(platforms.filter_map(|it| item(&name, &it, path.join(&it))));
        }
    }
    found
}

pub(super) fn offer(root: &Path, build: &Build) -> Option<Offer> {
    let fits = |item: &Item| item.version == build.version && item.platform == build.platform;
    let path = items(root, &build.addr).into_iter().find(fits)?.path;
    Some(Offer::bare(if path.is_dir() { Location::Folder(path) } else { Location::Zip(path) }))
}

/// Addresses ignore case, and people name folders as the author spells them.
fn provider_dir(root: &Path, addr: &ProviderAddr) -> Option<PathBuf> {
    [&addr.host, &addr.namespace, &addr.name].into_iter().try_fold(
        root.to_owned(),
        |folder, part| {
            names_in(&folder)
                .iter()
                .rfind(|name| *part == name.to_lowercase())
                .map(|name| folder.join(name))
        },
    )
}
