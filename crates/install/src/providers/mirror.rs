//! `providers mirror`: filling a folder that serves as a filesystem mirror or a network mirror.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use futures_util::future::join_all;
use serde_json::{Value, json};
use terrane_addr::ProviderAddr;
use terrane_diag::{Diagnostic, Diagnostics, Reported};

use super::choose::{Choice, Wanted, failed};
use super::lock::builds;
use super::package::{Identity, Location, Offer, Zip};
use super::{Build, Method, Place, folder};
use crate::error::{Error, Result, all_or_report};
use crate::files::{self, blocking, names_in};
use crate::{Installer, LockFile, News, Platform, Requirements};

impl Installer<'_> {
    /// Packages come from their own registries, whatever the CLI configuration's methods.
    pub async fn mirror_providers(
        &self,
        required: &Requirements,
        lock: &LockFile,
        (root, platforms): (&Path, &[Platform]),
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let methods = [Method::for_all(Place::Registry)];
        let choices = self.choose(&Wanted::all(required, &methods, lock), diags).await?;
        let work = builds(&choices, platforms).map(|(build, choice)| async move {
            let copied = self.copy_zip(&build, choice, root).await;
            copied.map_err(|error| failed("mirror", &build, &error))
        });
        let copied = all_or_report(join_all(work).await, diags);
        // What was copied is indexed even if something else failed.
        let indexes = providers_in(root).into_iter().map(|addr| async move {
            let index = self.index(root, &addr).await;
            index.map_err(|error| error.explain("Failed to index the mirror", addr))
        });
        all_or_report(join_all(indexes).await, diags).and(copied).map(drop)
    }

    async fn copy_zip(&self, build: &Build, choice: &Choice<'_>, root: &Path) -> Result<()> {
        let _turn = self.turn().await;
        let offer = self.offer(&choice.methods, build).await?;
        let target = root.join(build.addr.to_string()).join(build.zip_name());
        let present = self.identify_file(build, &target).await;
        if !present.is_ok_and(|(identity, _)| offer.check(&identity).is_ok()) {
            let (identity, zip) = self.identify_zip(self.zip(build, &offer).await?).await?;
            offer.check(&identity)?;
            blocking(move || {
                let staging = files::staging_for(&target)?;
                let staged = staging.path().join("package");
                std::io::copy(&mut fs::File::open(&zip.path)?, &mut fs::File::create(&staged)?)?;
                drop(zip);
                fs::rename(staged, target)
            })
            .await?;
        }
        let Build { addr, version, platform } = build;
        self.tell(addr, News::Retrieved(version, platform, &offer.trust));
        Ok(())
    }

    async fn identify_file(&self, build: &Build, path: &Path) -> Result<(Identity, Zip)> {
        let offer = Offer::bare(Location::Zip(path.to_owned()));
        self.identify_zip(self.zip(build, &offer).await?).await
    }

    /// Writes the network mirror protocol's files for every zip file of one provider.
    async fn index(&self, root: &Path, addr: &ProviderAddr) -> Result<()> {
        let mut versions = BTreeMap::<_, BTreeMap<_, _>>::new();
        let mut home = None;
        for item in folder::items(root, addr).into_iter().filter(|item| item.path.is_file()) {
            let build =
                Build { addr: addr.clone(), version: item.version, platform: item.platform };
            let (identity, _) = self.identify_file(&build, &item.path).await?;
            let name = item.path.file_name().unwrap_or_default().to_string_lossy();
            let archive = json!({"hashes": [identity.packed_h1], "url": name});
            let archives = versions.entry(build.version.to_string()).or_default();
            archives.insert(build.platform.to_string(), archive);
            home = item.path.parent().map(Path::to_owned);
        }
        let Some(home) = home else { return Ok(()) };
        let write = |name: &str, document: Value| {
            files::write(&home.join(format!("{name}.json")), format!("{document:#}").as_bytes())
                .map_err(|error: Diagnostic| Error::new(error.detail))
        };
        for (version, archives) in &versions {
            write(version, json!({ "archives": archives }))?;
        }
        let listed: BTreeMap<_, _> = versions.keys().map(|version| (version, json!({}))).collect();
        write("index", json!({ "versions": listed }))
    }
}

fn providers_in(root: &Path) -> Vec<ProviderAddr> {
    let deeper = |path: String| {
        names_in(&root.join(&path)).into_iter().map(move |name| format!("{path}/{name}"))
    };
    let paths = names_in(root).into_iter().flat_map(deeper).flat_map(deeper);
    paths.filter_map(|path| path.parse().ok()).collect()
}
