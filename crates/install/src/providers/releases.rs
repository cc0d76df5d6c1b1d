//! HashiCorp's release site, which has the builds of `hashicorp/*` that Terraform's lock files
//! name. OpenTofu's registry has builds of its own, with other hashes.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use terrane_addr::ProviderAddr;
use terrane_hosts::Host;
use terrane_net::{Url, join, parse_url};

use super::package::Offer;
use super::signature::{self, Keys};
use super::{Build, Versions};
use crate::error::{Error, Result, refuse};
use crate::{Installer, Trust};

const SITE: &str = "releases.hashicorp.com";
/// As published at <https://www.hashicorp.com/security>. No other key is believed, so it does not
/// matter who serves this one.
const FINGERPRINT: &str = "C874011F0AB405110D02105534365D9472D7468F";
const KEY_URLS: [&str; 2] = [
    "https://www.hashicorp.com/.well-known/pgp-key.txt",
    "https://keybase.io/hashicorp/pgp_keys.asc",
];

#[derive(Deserialize)]
struct Product {
    versions: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct Release {
    shasums: String,
    shasums_signature: String,
    shasums_signatures: Option<Vec<String>>,
    builds: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    filename: String,
}

struct Site {
    host: Host,
    base: Url,
    key_urls: Vec<Url>,
}

impl Installer<'_> {
    pub(super) fn is_on_release_site(&self, addr: &ProviderAddr) -> bool {
        addr.namespace == "hashicorp" && self.is_terraforms(&addr.host)
    }

    pub(super) async fn released_versions(&self, addr: &ProviderAddr) -> Result<Versions> {
        let Site { host, base, .. } = self.site().await?;
        let url = join(&base, [&product(addr), "index.json"])?;
        let Some(response) = self.ask(&host, url).await? else { return Ok(Versions::default()) };
        Ok(Versions::named(response.json::<Product>()?.versions.keys()))
    }

    pub(super) async fn released_offer(&self, build: &Build) -> Result<Option<Offer>> {
        let site = self.site().await?;
        let folder = join(&site.base, [product(&build.addr), build.version.to_string()])?;
        let file = |name: &str| join(&folder, [name]);
        let Some(response) = self.ask(&site.host, file("index.json")?).await? else {
            return Ok(None);
        };
        let release: Release = response.json()?;
        // The key signs every product. This name is what ties its word to this one and its version.
        let filename = build.zip_name();
        if !release.builds.iter().any(|listed| listed.filename == filename) {
            return Ok(None);
        }
        // Releases from before 2021 have their usual signature from a key that is now revoked.
        let ending = format!(".{}.sig", &FINGERPRINT[FINGERPRINT.len() - 8..]);
        let ours = release.shasums_signatures.iter().flatten().find(|it| it.ends_with(&ending));
        let (sums, signature) = tokio::try_join!(
            self.small_file(file(&release.shasums)?),
            self.small_file(file(ours.unwrap_or(&release.shasums_signature))?)
        )?;
        self.verify_release(&site, &sums, &signature).await?;
        self.listed_in(&sums, &filename, file(&filename)?, Trust::SignedByHashiCorp).map(Some)
    }

    /// The copy of the key in the store may lack a newer subkey, so it is not the last word.
    async fn verify_release(&self, site: &Site, sums: &[u8], signature: &[u8]) -> Result<()> {
        let (store, strictness) = (self.store()?, self.project.cli.strictness);
        let verify = |armored: &str| {
            let keys = Keys::read([armored]).only(FINGERPRINT);
            if keys.is_empty() {
                refuse!("the key that was served is not HashiCorp's key {FINGERPRINT}");
            }
            signature::verify(sums, signature, &keys, strictness).map(drop)
        };
        let _lock = store.lock(FINGERPRINT).await;
        if store.recall::<String>(FINGERPRINT).is_some_and(|armored| verify(&armored).is_ok()) {
            return Ok(());
        }
        let mut reasons = Vec::new();
        for url in &site.key_urls {
            let armored = self.small_file(url.clone()).await;
            let armored = armored.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            match armored.and_then(|armored| verify(&armored).map(|()| armored)) {
                Ok(armored) => {
                    store.remember(FINGERPRINT, &armored);
                    return Ok(());
                }
                Err(error) => reasons.push(error.to_string()),
            }
        }
        reasons.dedup();
        Err(Error::new(reasons.join("; ")))
    }

    /// The site offers no discovery, but a `host` block can still redirect it.
    async fn site(&self) -> Result<Site> {
        let host = Host::parse(SITE)?;
        let public = KEY_URLS.into_iter().map(parse_url).collect::<terrane_net::Result<_>>()?;
        if !self.hosts().is_redirected(&host) {
            return Ok(Site { base: host.url(), host, key_urls: public });
        }
        let services = self.hosts().services(&host).await?;
        let key_urls = match services.raw("signing-key.v1") {
            Some(_) => vec![services.url("signing-key.v1")?],
            None => public,
        };
        Ok(Site { host, base: services.url("releases.v1")?, key_urls })
    }
}

fn product(addr: &ProviderAddr) -> String {
    format!("terraform-provider-{}", addr.name)
}
