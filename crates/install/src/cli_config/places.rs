//! Where the peers look for CLI configuration and for providers, when nothing says otherwise.

use std::path::{Path, PathBuf};

use terrane_config::is_companion_file;
use terrane_syntax::Dialect;

use super::Env;
use crate::files::names_in;
use crate::platform;

pub(super) struct Places<'a> {
    pub env: Env<'a>,
    pub dialect: Dialect,
}

impl Places<'_> {
    pub fn under(&self, variable: &str, inner: &str) -> Option<PathBuf> {
        (self.env)(variable).map(|base| Path::new(&base).join(inner))
    }

    fn for_tofu(&self, variable: &str, inner: &str) -> Option<PathBuf> {
        self.under(variable, inner).filter(|_| self.dialect == Dialect::OpenTofu)
    }

    /// The first main file that exists, then the files of the first folder that does.
    pub fn config_files(&self) -> Vec<PathBuf> {
        let main = first_of(&[
            self.for_tofu("HOME", ".tofurc"),
            self.under("HOME", ".terraformrc"),
            self.for_tofu("XDG_CONFIG_HOME", "opentofu/tofurc"),
        ]);
        let folder = self.config_folder();
        let others = folder.iter().flat_map(|folder| {
            let names = names_in(folder).into_iter();
            names
                .filter(|name| name.ends_with(".tfrc") || name.ends_with(".tfrc.json"))
                .filter(|name| !is_companion_file(name))
                .map(|name| folder.join(name))
        });
        main.into_iter().chain(others).collect()
    }

    fn config_folder(&self) -> Option<PathBuf> {
        let usual = self.under("HOME", ".terraform.d");
        first_of(&[usual.clone(), self.for_tofu("XDG_CONFIG_HOME", "opentofu")]).or(usual)
    }

    pub fn credentials_file(&self) -> Option<PathBuf> {
        self.config_folder().map(|folder| folder.join("credentials.tfrc.json"))
    }

    pub fn helper_folders(&self) -> Vec<PathBuf> {
        let folders = [
            self.under("HOME", ".terraform.d/plugins"),
            self.for_tofu("XDG_DATA_HOME", "opentofu/plugins"),
        ];
        folders.into_iter().flatten().flat_map(|it| [it.join(platform().to_string()), it]).collect()
    }

    /// Where `docker login`, `oras login` and their like leave credentials.
    pub fn docker_files(&self) -> Vec<PathBuf> {
        let containers = "containers/auth.json";
        let files = [
            self.under("XDG_RUNTIME_DIR", containers),
            self.under("XDG_CONFIG_HOME", containers)
                .or_else(|| self.under("HOME", ".config/containers/auth.json")),
            self.under("DOCKER_CONFIG", "config.json")
                .or_else(|| self.under("HOME", ".docker/config.json")),
            self.under("HOME", ".dockercfg"),
        ];
        files.into_iter().flatten().collect()
    }

    pub fn implied_mirrors(&self, start_dir: &Path) -> Vec<PathBuf> {
        let mut folders = vec![
            Some("terraform.d/plugins".into()),
            Some(start_dir.join("terraform.d/plugins")),
            self.under("HOME", ".terraform.d/plugins"),
            self.for_tofu("XDG_DATA_HOME", "opentofu/plugins"),
        ];
        if terrane_os::desktop::HAS_LIBRARY_FOLDER {
            let inner = "Library/Application Support/io.terraform/plugins";
            folders.extend([self.under("HOME", inner), Some(Path::new("/").join(inner))]);
        } else {
            let own = self.under("XDG_DATA_HOME", "terraform/plugins");
            folders.push(own.or_else(|| self.under("HOME", ".local/share/terraform/plugins")));
            let shared =
                (self.env)("XDG_DATA_DIRS").unwrap_or_else(|| "/usr/local/share:/usr/share".into());
            folders.extend(
                std::env::split_paths(&shared).map(|base| Some(base.join("terraform/plugins"))),
            );
        }
        let mut existing: Vec<_> =
            folders.into_iter().flatten().filter_map(|folder| folder.canonicalize().ok()).collect();
        existing.dedup();
        existing
    }
}

fn first_of(paths: &[Option<PathBuf>]) -> Option<PathBuf> {
    paths.iter().flatten().find(|path| path.exists()).cloned()
}
