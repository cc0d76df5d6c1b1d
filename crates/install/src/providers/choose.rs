//! Choosing a provider's version, and the source that supplies it.

use std::collections::BTreeSet;

use futures_util::future::{join_all, try_join_all};
use terrane_addr::{Constraints, ProviderAddr, Version};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_net::{Retry, printable};

use super::package::{Location, Offer};
use super::{Build, Method, Place, Versions, folder};
use crate::error::{Error, Result, all_or_report, newest_of, refuse};
use crate::project::still_allows;
use crate::{Installer, LockFile, Locked, News};

const QUERY_FAILED: &str = "Failed to query available provider packages";

/// A provider, its entry for the lock file so far, and the methods that serve it.
pub(super) struct Choice<'a> {
    pub addr: &'a ProviderAddr,
    pub entry: Locked,
    pub methods: Vec<&'a Method>,
}

pub(super) struct Wanted<'a> {
    pub providers: Vec<(&'a ProviderAddr, &'a Constraints)>,
    /// Without any, the CLI configuration's apply.
    pub methods: &'a [Method],
    pub lock: &'a LockFile,
    /// Whether to look past the locked versions.
    pub upgrade: bool,
}

impl Installer<'_> {
    pub(super) async fn choose<'w>(
        &'w self,
        wanted: &Wanted<'w>,
        diags: &mut Diagnostics,
    ) -> Result<Vec<Choice<'w>>, Reported> {
        let choose = wanted.providers.iter().map(|&(addr, allowed)| async move {
            let methods = self.methods_for(addr, wanted.methods);
            let locked = wanted.lock.providers.get(addr);
            let (version, warnings) = match locked.filter(|_| !wanted.upgrade) {
                Some(locked) => (self.reuse(addr, allowed, &locked.version)?, Vec::new()),
                None => self.newest(addr, allowed, &methods).await?,
            };
            let kept = locked.filter(|locked| locked.version == version);
            let hashes = kept.map(|locked| locked.hashes.clone()).unwrap_or_default();
            let entry = Locked { version, constraints: allowed.clone(), hashes };
            Ok((Choice { addr, entry, methods }, warnings))
        });
        let chosen = all_or_report(join_all(choose).await, diags)?;
        let warn = |(choice, warnings): (Choice<'w>, Vec<String>)| {
            diags.extend(warnings.iter().map(|text| {
                let detail = format!("Of {}, it says: {}", choice.addr, printable(text));
                Diagnostic::warning("Additional provider information from registry", detail)
            }));
            choice
        };
        Ok(chosen.into_iter().map(warn).collect())
    }

    fn methods_for<'w>(&'w self, addr: &ProviderAddr, given: &'w [Method]) -> Vec<&'w Method> {
        let cli = &self.project.cli;
        if !given.is_empty() {
            return given.iter().collect();
        }
        let mut methods: Vec<_> = cli.methods.iter().filter(|it| it.serves(addr)).collect();
        let holds_it = |method: &&Method| match &method.place {
            Place::Folder(root) => !folder::items(root, addr).is_empty(),
            _ => false,
        };
        // A provider in one of the usual folders is never downloaded.
        if cli.methods_are_implied && methods.iter().any(holds_it) {
            methods.retain(holds_it);
        }
        methods
    }

    fn reuse(
        &self,
        addr: &ProviderAddr,
        allowed: &Constraints,
        locked: &Version,
    ) -> Result<Version, Diagnostic> {
        self.tell(addr, News::Reusing);
        if still_allows(allowed, locked) {
            return Ok(locked.clone());
        }
        let detail = format!(
            "{} is locked at {locked}, but \"{allowed}\" is now required. Run \"terrane init \
             -upgrade\" to choose another version.",
            addr.short()
        );
        Err(Diagnostic::error(QUERY_FAILED, detail))
    }

    async fn newest(
        &self,
        addr: &ProviderAddr,
        allowed: &Constraints,
        methods: &[&Method],
    ) -> Result<(Version, Vec<String>), Diagnostic> {
        self.tell(addr, News::Finding(allowed));
        let listings = try_join_all(methods.iter().map(|it| self.versions(&it.place, addr))).await;
        let listings = listings.map_err(|error| {
            error.explain(QUERY_FAILED, format_args!("Cannot list the versions of {addr}"))
        })?;
        let offered: BTreeSet<_> = listings.iter().flat_map(|it| &it.versions).collect();
        if let Some(&version) = offered.iter().rfind(|version| allowed.allows(version)) {
            return Ok((
                version.clone(),
                listings.into_iter().flat_map(|it| it.warnings).collect(),
            ));
        }
        let wanted = match allowed.is_empty() {
            true => "in any release".to_owned(),
            false => format!("matching \"{allowed}\""),
        };
        let mut detail = format!("Cannot find {addr} {wanted}: {}.", searched(methods));
        if !offered.is_empty() {
            detail += &format!(" {}.", newest_of(offered));
        } else if addr.namespace == "hashicorp" && addr.dialect().is_some() {
            detail += "\n\nA provider is taken to be HashiCorp's unless required_providers gives \
                       its source, in each module that uses it.";
        }
        Err(Diagnostic::error(QUERY_FAILED, detail))
    }

    async fn versions(&self, place: &Place, addr: &ProviderAddr) -> Result<Versions> {
        match place {
            Place::Folder(root) => {
                let versions = folder::items(root, addr).into_iter().map(|item| item.version);
                Ok(Versions { versions: versions.collect(), ..Versions::default() })
            }
            Place::Registry if self.is_on_release_site(addr) => self.released_versions(addr).await,
            Place::Registry => self.registry_versions(addr).await,
            Place::Mirror { url, .. } => self.mirror_versions(url, addr).await,
            Place::Oci(template) => self.oci_versions(template, addr).await,
        }
    }

    /// The first source to have the build supplies it.
    pub(super) async fn offer(&self, methods: &[&Method], build: &Build) -> Result<Offer> {
        for method in methods {
            let offer = match &method.place {
                Place::Folder(root) => folder::offer(root, build),
                Place::Registry if self.is_on_release_site(&build.addr) => {
                    self.released_offer(build).await?
                }
                Place::Registry => self.registry_offer(build).await?,
                Place::Mirror { url, is_trusted } => {
                    self.mirror_offer(url, *is_trusted, build).await?
                }
                Place::Oci(template) => self.oci_offer(template, build).await?,
            };
            let Some(mut offer) = offer else { continue };
            let retries = method.retries.or(self.project.cli.download_retries);
            if let (Location::Download(request), Some(retries)) = (&mut offer.location, retries) {
                **request = request.clone().retry(Retry::times(retries));
            }
            return Ok(offer);
        }
        refuse!("there is no such package; {}", searched(methods))
    }
}

fn searched(methods: &[&Method]) -> String {
    let places: Vec<_> = methods.iter().map(|method| method.place.to_string()).collect();
    match places.is_empty() {
        true => "no method in the CLI configuration's provider_installation includes it".into(),
        false => format!("the search covered {}", places.join(", ")),
    }
}

pub(super) fn failed(verb: &str, build: &Build, error: &Error) -> Diagnostic {
    error.explain(&format!("Failed to {verb} provider"), format_args!("Cannot {verb} {build}"))
}
