//! The provider registry protocol.

use serde::Deserialize;
use terrane_addr::ProviderAddr;
use terrane_net::{Url, join};
use terrane_syntax::Dialect;

use super::package::Offer;
use super::signature::{self, Keys};
use super::{Build, Versions};
use crate::error::{Result, refuse};
use crate::installer::link_in;
use crate::{Installer, Trust, hash};

const SERVICE: &str = "providers.v1";

/// Registries written in Go send `null` for an empty list.
#[derive(Deserialize)]
struct Listing {
    versions: Option<Vec<Listed>>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Listed {
    version: String,
}

#[derive(Deserialize)]
struct Release {
    protocols: Option<Vec<String>>,
    os: String,
    arch: String,
    filename: String,
    download_url: String,
    shasum: String,
    shasums_url: String,
    #[serde(default)]
    shasums_signature_url: String,
    signing_keys: Option<SigningKeys>,
}

#[derive(Deserialize)]
struct SigningKeys {
    gpg_public_keys: Option<Vec<SigningKey>>,
}

#[derive(Deserialize)]
struct SigningKey {
    ascii_armor: String,
}

impl Installer<'_> {
    pub(super) async fn registry_versions(&self, addr: &ProviderAddr) -> Result<Versions> {
        let (host, base) = self.service(&addr.host, SERVICE).await?;
        let url = join(&base, [&addr.namespace, &addr.name, "versions"])?;
        let Some(response) = self.ask(&host, url).await? else { return Ok(Versions::default()) };
        let Listing { versions, warnings } = response.json()?;
        let names = versions.into_iter().flatten().map(|listed| listed.version);
        Ok(Versions { warnings: warnings.unwrap_or_default(), ..Versions::named(names) })
    }

    pub(super) async fn registry_offer(&self, build: &Build) -> Result<Option<Offer>> {
        let Build { addr, version, platform } = build;
        let (host, base) = self.service(&addr.host, SERVICE).await?;
        let version = version.to_string();
        let path: [&str; 6] =
            [&addr.namespace, &addr.name, &version, "download", &platform.os, &platform.arch];
        let Some(response) = self.ask(&host, join(&base, path)?).await? else { return Ok(None) };
        let release: Release = response.json()?;
        if (&release.os, &release.arch) != (&platform.os, &platform.arch) {
            refuse!("the registry answered with the package of another platform");
        }
        let protocols = release.protocols.unwrap_or_default();
        let is_spoken = |protocol: &String| matches!(protocol.split('.').next(), Some("5" | "6"));
        if !protocols.is_empty() && !protocols.iter().any(is_spoken) {
            refuse!("it speaks plugin protocols {protocols:?}, not 5 or 6; choose another version");
        }

        let keys = release.signing_keys.and_then(|keys| keys.gpg_public_keys).unwrap_or_default();
        let strictness = self.project.cli.strictness;
        let sums = self.small_file(link_in(&response, &release.shasums_url)?);
        // That registry lists many providers whose authors have given it no key.
        let may_be_unsigned = host.as_str() == Dialect::OpenTofu.default_host();
        let (sums, trust) = if keys.is_empty() && may_be_unsigned && !strictness.needs_signature {
            (sums.await?, Trust::SigningSkipped)
        } else {
            let signature = self.small_file(link_in(&response, &release.shasums_signature_url)?);
            let (sums, signature) = tokio::try_join!(sums, signature)?;
            let keys = Keys::read(keys.iter().map(|key| key.ascii_armor.as_str()));
            let key_id = signature::verify(&sums, &signature, &keys, strictness)?;
            (sums, Trust::Signed { key_id })
        };
        let url = link_in(&response, &release.download_url)?;
        let offer = self.listed_in(&sums, &release.filename, url, trust)?;
        if !offer.promised.contains(&hash::zh(&release.shasum.to_lowercase())) {
            refuse!("the registry's checksum is not the one in the author's SHA256SUMS");
        }
        Ok(Some(offer))
    }

    /// An offer of the file that a `SHA256SUMS` lists. The lock file gets all that it lists.
    pub(super) fn listed_in(
        &self,
        sums: &[u8],
        filename: &str,
        url: Url,
        trust: Trust,
    ) -> Result<Offer> {
        let mut offer = Offer { trust, ..Offer::download(self.file_request(url)) };
        for (sha256, name) in hash::parse_sums(&String::from_utf8_lossy(sums)) {
            let zh = hash::zh(&sha256);
            if name == filename {
                offer.promised = [zh.clone()].into();
            }
            offer.vouched.insert(zh);
        }
        if offer.promised.is_empty() {
            refuse!("the author's SHA256SUMS does not list {filename:?}");
        }
        Ok(offer)
    }
}
