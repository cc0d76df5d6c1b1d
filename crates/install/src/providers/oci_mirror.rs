//! Providers in an OCI registry: a tag for each version, and in it a manifest for each platform.

use std::fmt;

use terrane_addr::ProviderAddr;

use super::package::Offer;
use super::{Build, Pattern, Versions};
use crate::error::{Result, refuse};
use crate::oci::{Descriptor, Repository};
use crate::{Installer, Trust, hash};

const RELEASE: &str = "application/vnd.opentofu.provider";
const TARGET: &str = "application/vnd.opentofu.provider-target";

/// For the host, the namespace and the name of a provider.
const SYMBOLS: [&str; 3] = ["hostname", "namespace", "type"];

/// A `repository_template`, such as `example.com/providers/${namespace}/${type}`.
#[derive(Clone, Debug)]
pub(crate) struct Template(String);

impl Template {
    /// Two providers must not share a repository, so what `include` leaves open must be used.
    pub fn parse(text: &str, include: &[Pattern]) -> Result<Self, String> {
        let template = Self(text.split_whitespace().collect());
        if template.fill(["", "", ""]).contains(['$', '%']) {
            return Err("A template may use only ${hostname}, ${namespace} and ${type}.".into());
        }
        for (index, symbol) in SYMBOLS.iter().enumerate() {
            let is_open = include.is_empty() || include.iter().any(|it| it.wildcards()[index]);
            if is_open && !template.0.contains(&format!("${{{symbol}}}")) {
                return Err(format!(
                    "The template must use ${{{symbol}}}, unless include allows only one."
                ));
            }
        }
        Ok(template)
    }

    fn fill(&self, parts: [&str; 3]) -> String {
        let pairs = SYMBOLS.iter().zip(parts);
        pairs.fold(self.0.clone(), |text, (name, part)| text.replace(&format!("${{{name}}}"), part))
    }

    fn repository(&self, addr: &ProviderAddr) -> Result<Repository> {
        Repository::parse(&self.fill([&addr.host, &addr.namespace, &addr.name]))
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Installer<'_> {
    /// A tag cannot hold `+`, so `_` stands for it.
    pub(super) async fn oci_versions(
        &self,
        template: &Template,
        addr: &ProviderAddr,
    ) -> Result<Versions> {
        let tags = self.oci_tags(&template.repository(addr)?).await?;
        let is_full_version = |tag: &&String| !tag.starts_with('v') && tag.split('.').count() >= 3;
        Ok(Versions::named(tags.iter().filter(is_full_version).map(|tag| tag.replace('_', "+"))))
    }

    pub(super) async fn oci_offer(
        &self,
        template: &Template,
        build: &Build,
    ) -> Result<Option<Offer>> {
        let repository = template.repository(&build.addr)?;
        let tag = build.version.to_string().replace('+', "_");
        let Some(index) = self.oci_manifest(&repository, &tag, RELEASE).await? else {
            return Ok(None);
        };
        let fits = |it: &&Descriptor| {
            let platform = it.platform.as_ref().map(|it| (&it.os, &it.architecture));
            it.artifact_type == TARGET
                && platform == Some((&build.platform.os, &build.platform.arch))
        };
        let Some(target) = index.manifests.iter().find(fits) else { return Ok(None) };
        let Some(manifest) = self.oci_manifest(&repository, &target.digest, TARGET).await? else {
            refuse!("{repository} lacks a manifest that its tag {tag} lists")
        };
        let (request, sha256) = self.oci_zip(&repository, &manifest).await?;
        Ok(Some(Offer {
            promised: [hash::zh(&sha256)].into(),
            trust: Trust::Checksum,
            ..Offer::download(request)
        }))
    }
}
