//! The module registry protocol.

use serde::Deserialize;
use terrane_addr::{Constraints, Version};
use terrane_hosts::Host;
use terrane_net::{Url, join};

use super::fetch::{Fetcher, Package};
use super::source::{Listed, Source};
use crate::error::{Result, newest_of, refuse};

#[derive(Deserialize)]
struct Listing {
    modules: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    versions: Option<Vec<Release>>,
}

#[derive(Deserialize)]
struct Release {
    version: String,
}

#[derive(Deserialize)]
struct Download {
    location: String,
}

impl Fetcher<'_> {
    pub(super) async fn choose(&self, listed: &Listed, allowed: &Constraints) -> Result<Version> {
        let offered =
            self.listings.get(listed, Box::pin(self.in_turn(self.versions(listed)))).await?;
        match offered.iter().filter(|version| allowed.allows_module(version)).max() {
            Some(version) => Ok(version.clone()),
            None if offered.is_empty() => refuse!("the registry lists no version of it"),
            None if allowed.is_empty() => refuse!("it has only prereleases; name one in version"),
            None => {
                refuse!("no version meets \"{allowed}\". {}", newest_of(offered.iter().collect()))
            }
        }
    }

    async fn versions(&self, listed: &Listed) -> Result<Vec<Version>> {
        let (host, base) = self.module_url(listed).await?;
        let Some(response) = self.installer.ask(&host, join(&base, ["versions"])?).await? else {
            refuse!("{host} has no such module")
        };
        // Any further entries are for the modules that the first calls.
        let first = response.json::<Listing>()?.modules.into_iter().next();
        let releases = first.and_then(|entry| entry.versions).into_iter().flatten();
        Ok(releases.filter_map(|release| release.version.parse().ok()).collect())
    }

    /// A published version is taken to stay as it is, until an upgrade.
    pub(super) async fn release(&self, listed: &Listed, version: &Version) -> Result<Package> {
        let key = format!("registry {}", self.download_url(listed, version).await?.1);
        let fetch = self.release_at(listed, version, None);
        if !self.upgrade {
            return self.once(&key, fetch).await;
        }
        let store = self.installer.store()?;
        fetch.await.inspect(|package| store.remember(&key, package))
    }

    /// Asks the registry, whatever the store has. In a repository, `commit` beats the registry's tag.
    pub(super) async fn release_at(
        &self,
        listed: &Listed,
        version: &Version,
        commit: Option<&str>,
    ) -> Result<Package> {
        let (host, url) = self.download_url(listed, version).await?;
        let Some(response) = self.installer.ask(&host, url).await? else {
            refuse!("{host} has no package for version {version}")
        };
        let in_body = response.json::<Download>().ok().map(|download| download.location);
        let Some(location) = in_body.as_deref().or(response.header("x-terraform-get")) else {
            return Err(response.malformed("it does not say where the package is").into());
        };
        let (remote, subdir) = Source::parse_location(location, &response.url)?;
        Ok(Package { subdir, ..self.package(&remote.at_commit(commit)).await? })
    }

    async fn download_url(&self, listed: &Listed, version: &Version) -> Result<(Host, Url)> {
        let (host, base) = self.module_url(listed).await?;
        Ok((host, join(&base, [&version.to_string(), "download"])?))
    }

    async fn module_url(&self, listed: &Listed) -> Result<(Host, Url)> {
        let public = self.installer.project.dialect.default_host();
        let registry = listed.host.as_deref().unwrap_or(public);
        let (host, base) = self.installer.service(registry, "modules.v1").await?;
        Ok((host, join(&base, &listed.path)?))
    }
}
