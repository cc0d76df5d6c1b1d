//! `init -from-module`: starting a project from a copy of a module.

use std::fs;
use std::path::{Path, PathBuf};

use terrane_config::{Disk, Loader, Snapshot};
use terrane_diag::{Diagnostic, Diagnostics, Sources};

use super::fetch::{Fetcher, Wish};
use super::manifest::local_source;
use super::source::Source;
use crate::error::{Result, refuse};
use crate::{Installer, files};

impl Installer<'_> {
    /// Copies a module's files into `target`, leaving out hidden ones and overwriting none.
    pub async fn copy_module(&self, source: &str, target: &Path) -> Result<(), Diagnostic> {
        let copy = async {
            let staging = self.store()?.temp_dir()?;
            let folder = self.template(source, target, &staging.path().join("package")).await?;
            self.check_calls(&folder, target)?;
            copy_folder(&folder, target)
        };
        copy.await
            .map_err(|error| error.explain("Failed to copy module", "Cannot use -from-module"))
    }

    /// A `../` that meant one folder in the original must not mean another in the copy.
    fn check_calls(&self, folder: &Path, target: &Path) -> Result<()> {
        let (sources, modules) = (&Sources::default(), &Snapshot::default());
        let loader = Loader { sources, dialect: self.project.dialect, files: &Disk, modules };
        // Its other faults are reported when the copy is loaded.
        for call in loader.load_root(folder, &mut Diagnostics::default()).calls.values() {
            let path = local_source(&call.source);
            let from = |base: &Path| base.join(&path).canonicalize().ok();
            if call.is_local() && path.starts_with("../") && from(folder) != from(target) {
                refuse!(
                    "its module {:?} is at {path:?}, which is outside what would be copied. Copy \
                     the whole package instead",
                    call.name.as_str()
                );
            }
        }
        Ok(())
    }

    /// The module's folder: a local one, or one that is installed at `home` for the purpose.
    async fn template(&self, source: &str, target: &Path, home: &Path) -> Result<PathBuf> {
        let parsed = Source::parse(source);
        let is_local = source.starts_with("./") || source.starts_with("../");
        if is_local || parsed.is_err() && target.join(source).is_dir() {
            return Ok(target.join(source));
        }
        let source = parsed?.with_host(self.project.dialect);
        let fetcher = Fetcher::new(self, false);
        Ok(fetcher.install("root", &source, &Wish::default(), home).await?.dir)
    }
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        refuse!("{} is not a folder", from.display());
    }
    let entries = files::walk(from, |name| !name.as_encoded_bytes().starts_with(b"."))?;
    let is_taken = |(name, kind): &&(PathBuf, fs::FileType)| {
        to.join(name).symlink_metadata().is_ok_and(|there| !(kind.is_dir() && there.is_dir()))
    };
    if let Some((name, _)) = entries.iter().find(is_taken) {
        refuse!("it would overwrite {name:?}");
    }
    for (name, kind) in entries {
        let (from, to) = (from.join(&name), to.join(&name));
        if kind.is_dir() {
            fs::create_dir_all(to)?;
        } else if kind.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(from)?, to)?;
        } else {
            fs::copy(from, to)?;
        }
    }
    Ok(())
}
