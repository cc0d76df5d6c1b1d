//! Where providers may come from, and what a folder of them holds.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use terrane_addr::{AddrError, ProviderAddr, Str, Version};
use terrane_syntax::Dialect;

use crate::files::names_in;

/// This machine, in Go's names: `linux_amd64`.
pub fn platform() -> String {
    let os = if OS == "macos" { "darwin" } else { OS };
    let arch = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{os}_{arch}")
}

/// Where a package is unpacked within a mirror, a plugin cache or a project.
pub(crate) fn package_dir(root: &Path, addr: &ProviderAddr, version: &Version) -> PathBuf {
    root.join(format!("{addr}/{version}/{}", platform()))
}

/// A provider's address in which any part may be `*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pattern([Option<Str>; 3]);

impl Pattern {
    pub fn parse(text: &str, dialect: Dialect) -> Result<Self, String> {
        let (host, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [namespace, name] => (dialect.default_host(), namespace, name),
            [host, namespace, name] => (host, namespace, name),
            _ => {
                return Err(format!(
                    "{text:?} is not a pattern such as hashicorp/* or example.com/*/*."
                ));
            }
        };
        let part = |text, parse: fn(&str) -> Result<Str, AddrError>| {
            (text != "*").then(|| parse(text)).transpose().map_err(|error| error.to_string())
        };
        Ok(Self([
            part(host, ProviderAddr::parse_host)?,
            part(namespace, ProviderAddr::parse_part)?,
            part(name, ProviderAddr::parse_part)?,
        ]))
    }

    fn matches(&self, addr: &ProviderAddr) -> bool {
        let mut parts = self.0.iter().zip([&addr.host, &addr.namespace, &addr.name]);
        parts.all(|(wanted, part)| wanted.as_ref().is_none_or(|wanted| wanted == part))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Folder(PathBuf),
    /// The provider's own registry, or a mirror on the network.
    Network,
}

/// One block of `provider_installation`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Method {
    pub place: Place,
    pub include: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
}

impl Method {
    pub fn for_all(place: Place) -> Self {
        Self { place, include: Vec::new(), exclude: Vec::new() }
    }

    pub fn serves(&self, addr: &ProviderAddr) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(addr));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Source {
    Unpacked(PathBuf),
    Packed(PathBuf),
}

/// What the folders offer of one provider for this platform. The first to have a version wins.
pub(crate) fn available(folders: &[&Path], addr: &ProviderAddr) -> BTreeMap<Version, Source> {
    let (platform, mut found) = (platform(), BTreeMap::new());
    let (prefix, suffix) =
        (format!("terraform-provider-{}_", addr.name), format!("_{platform}.zip"));
    for folder in folders.iter().filter_map(|root| provider_dir(root, addr)) {
        for name in names_in(&folder) {
            let (path, lower) = (folder.join(&name), name.to_lowercase());
            let (version, source) =
                match lower.strip_prefix(&prefix).and_then(|rest| rest.strip_suffix(&suffix)) {
                    Some(version) => (version, Source::Packed(path)),
                    None if path.join(&platform).is_dir() => {
                        (name.as_str(), Source::Unpacked(path.join(&platform)))
                    }
                    None => continue,
                };
            if let Ok(version) = version.parse() {
                found.entry(version).or_insert(source);
            }
        }
    }
    found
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
