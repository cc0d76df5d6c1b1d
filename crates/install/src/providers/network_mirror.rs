//! The provider network mirror protocol.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use terrane_addr::ProviderAddr;
use terrane_hosts::Host;
use terrane_net::{Response, Url, join};

use super::package::Offer;
use super::{Build, Versions};
use crate::error::{Error, Result};
use crate::installer::link_in;
use crate::{Installer, Trust};

#[derive(Deserialize)]
struct Index {
    versions: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct Release {
    archives: BTreeMap<String, Archive>,
}

#[derive(Deserialize)]
struct Archive {
    url: String,
    hashes: Option<Vec<String>>,
}

impl Archive {
    fn hashes(&self) -> impl Iterator<Item = String> {
        self.hashes.iter().flatten().filter(|hash| hash.contains(':')).cloned()
    }
}

impl Installer<'_> {
    pub(super) async fn mirror_versions(
        &self,
        base: &Url,
        addr: &ProviderAddr,
    ) -> Result<Versions> {
        match self.ask_mirror(base, addr, "index.json").await? {
            Some(response) => Ok(Versions::named(response.json::<Index>()?.versions.keys())),
            None => Ok(Versions::default()),
        }
    }

    pub(super) async fn mirror_offer(
        &self,
        base: &Url,
        is_trusted: bool,
        build: &Build,
    ) -> Result<Option<Offer>> {
        let name = format!("{}.json", build.version);
        let Some(response) = self.ask_mirror(base, &build.addr, &name).await? else {
            return Ok(None);
        };
        let Release { archives } = response.json()?;
        let Some(archive) = archives.get(&build.platform.to_string()) else { return Ok(None) };
        let mut offer = Offer::download(self.file_request(link_in(&response, &archive.url)?));
        offer.promised = archive.hashes().collect();
        if archive.hashes.iter().flatten().count() > 0 {
            if offer.promised.is_empty() {
                return Err(response.malformed("its hashes have no scheme such as h1:").into());
            }
            offer.trust = Trust::Checksum;
        }
        if is_trusted {
            offer.vouched = archives.values().flat_map(Archive::hashes).collect();
        }
        Ok(Some(offer))
    }

    async fn ask_mirror(
        &self,
        base: &Url,
        addr: &ProviderAddr,
        name: &str,
    ) -> Result<Option<Response>> {
        let host = Host::of_url(base).ok_or_else(|| Error::new("the mirror's URL has no host"))?;
        let mut url = join(base, [&addr.host, &addr.namespace, &addr.name, name])?;
        // Servers compare this path with one in which a host's port follows a plain colon.
        url.set_path(&url.path().replace("%3A", ":"));
        self.ask(&host, url).await
    }
}
