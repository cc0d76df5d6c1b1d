//! `modules.json`: which folder holds each module that the configuration calls.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use terrane_addr::{ModulePath, Version};
use terrane_config::{Config, ModuleCall, ModuleLocator};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_syntax::Dialect;

use crate::files;

const MANIFEST: &str = "modules.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Option<Vec<Record>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    key: String,
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<Version>,
    dir: String,
}

/// The modules that an `init`, ours or a peer's, has installed.
#[derive(Clone, Debug)]
pub struct Modules {
    folder: PathBuf,
    /// A damaged manifest matters only once a module is looked up in it.
    records: Result<BTreeMap<String, Record>, String>,
}

impl Modules {
    pub fn read(data_dir: &Path) -> Self {
        let folder = data_dir.join("modules");
        let path = folder.join(MANIFEST);
        let manifest =
            files::read_if_exists(&path).map_err(|error| error.detail).and_then(|bytes| {
                let manifest =
                    bytes.map(|bytes| serde_json::from_slice::<Manifest>(&bytes)).transpose();
                manifest.map_err(|error| format!("{} is damaged: {error}.", path.display()))
            });
        let by_key = |manifest: Option<Manifest>| {
            let records = manifest.and_then(|manifest| manifest.modules).into_iter().flatten();
            records.map(|record| (record.key.clone(), record)).collect()
        };
        Self { folder, records: manifest.map(by_key) }
    }

    /// The source of a call in its full form, and the version that is installed.
    pub fn record(&self, path: &ModulePath, call: &ModuleCall) -> Option<(&str, Option<String>)> {
        let record = self.find(path, call).ok()?;
        Some((&record.source, record.version.as_ref().map(Version::to_string)))
    }

    /// The record of a call, or why it does not serve.
    fn find(&self, path: &ModulePath, call: &ModuleCall) -> Result<&Record, Diagnostic> {
        let missing = |why: &str| Diagnostic::error("Module not installed", why);
        let records = self.records.as_ref().map_err(|why| missing(why))?;
        let record = records.get(&key(path)).filter(|record| Path::new(&record.dir).is_dir());
        let record = record.ok_or_else(|| missing(&format!("{path} is not installed.")))?;
        if essence(&record.source) != essence(&call.source) {
            let detail = format!("{path} was installed from another source.");
            return Err(Diagnostic::error("Module source has changed", detail));
        }
        if let Some(allowed) = &call.version
            && !record.version.as_ref().is_some_and(|version| allowed.allows(version))
        {
            let detail = format!("The installed version of {path} does not meet \"{allowed}\".");
            return Err(Diagnostic::error("Module version requirements have changed", detail));
        }
        Ok(record)
    }
}

impl ModuleLocator for Modules {
    fn locate(
        &self,
        path: &ModulePath,
        call: &ModuleCall,
        _: &Path,
        diags: &mut Diagnostics,
    ) -> Result<PathBuf, Reported> {
        self.find(path, call).map(|record| record.dir.clone().into()).map_err(|mut error| {
            error.detail += " Run \"terrane init\".";
            diags.fail(error.at(call.span))
        })
    }

    fn confirm(
        &self,
        path: &ModulePath,
        call: &ModuleCall,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let recorded = self.records.as_ref().ok().and_then(|records| records.get(&key(path)));
        if recorded.is_none_or(|record| record.source == local_source(&call.source)) {
            return Ok(());
        }
        let detail = format!(
            "These variables give {path} another source than it had at init. If you mean that, run \
             \"terrane init\" with the same variables."
        );
        Err(diags.error(call.span, "Module source has changed", detail))
    }
}

/// The locator for `init`. Load the configuration with it, then call [`Self::finish`].
pub struct ModuleInstaller {
    existing: Modules,
    upgrade: bool,
    located: Mutex<BTreeMap<String, Record>>,
}

impl ModuleInstaller {
    pub fn new(data_dir: &Path, upgrade: bool) -> Self {
        Self { existing: Modules::read(data_dir), upgrade, located: Mutex::default() }
    }

    /// Writes the manifest, without which the peers would not run here. `say` gets a line a module.
    pub fn finish(
        self,
        config: &Config,
        say: &mut dyn FnMut(&str),
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let mut located = self.located.into_inner().unwrap_or_default();
        let mut records = Vec::new();
        for (id, node) in config.iter() {
            let key = key(&node.path);
            if !key.is_empty() {
                say(&format!("- {key} in {}", node.dir.escape_debug()));
            }
            let source = config.call(id).map(|call| local_source(&call.source)).unwrap_or_default();
            let record = located.remove(&key);
            records.push(record.unwrap_or(Record {
                key,
                source,
                version: None,
                dir: node.dir.to_string(),
            }));
        }
        let path = self.existing.folder.join(MANIFEST);
        if records.len() == 1 && !path.exists() {
            return Ok(());
        }
        records.sort_by(|a, b| a.key.cmp(&b.key));
        let json = serde_json::to_vec(&Manifest { modules: Some(records) })
            .expect("a manifest is only strings");
        files::write(&path, &json).map_err(|error| diags.fail(error))
    }

    fn install(&self, path: &ModulePath, call: &ModuleCall) -> Result<Record, Diagnostic> {
        let source = call.source.strip_prefix("file://").unwrap_or(&call.source);
        let (package, inner) = source.split_once("//").unwrap_or((source, ""));
        if package.starts_with('/') && !Path::new(package).is_file() {
            let home = self.existing.folder.join(key(path));
            files::link(Path::new(package), &home).map_err(|error| {
                Diagnostic::error(
                    "Unreadable module directory",
                    format!("Cannot use {package:?}: {error}."),
                )
            })?;
            let dir = home.join(inner).components().collect::<PathBuf>().to_string_lossy().into();
            return Ok(Record {
                key: key(path),
                source: format!("file://{source}"),
                version: None,
                dir,
            });
        }
        let installed = self.existing.find(path, call).ok().filter(|_| !self.upgrade);
        installed.cloned().ok_or_else(|| {
            // The source is not quoted: it may hold a password.
            Diagnostic::error(
                "Cannot download module",
                format!(
                    "The source of {path} is not a local path, and this version of terrane cannot \
                     download modules. Run \"terraform get\" or \"tofu get\" here (with -update to \
                     upgrade), and terrane uses what it installs. A local path starts with ./ or ../."
                ),
            )
        })
    }
}

impl ModuleLocator for ModuleInstaller {
    fn locate(
        &self,
        path: &ModulePath,
        call: &ModuleCall,
        _: &Path,
        diags: &mut Diagnostics,
    ) -> Result<PathBuf, Reported> {
        if !could_be_remote(&call.source) {
            let detail = "This is not a registry address (NAMESPACE/NAME/SYSTEM) or a URL. If it \
                          is a local path, start it with ./ or ../.";
            let span = call.source_expr.span();
            return Err(diags.error(span, "Invalid module source address", detail));
        }
        let record = self.install(path, call).map_err(|error| diags.fail(error.at(call.span)))?;
        let dir = record.dir.clone().into();
        self.located.lock().expect("nothing panics under this lock").insert(key(path), record);
        Ok(dir)
    }
}

fn key(path: &ModulePath) -> String {
    path.names().join(".")
}

/// The peers compare sources as text, so a local one is recorded in their normal form.
fn local_source(source: &str) -> String {
    let mut parts = Vec::new();
    for part in source.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    match parts[..] {
        [".."] => "../".into(),
        ["..", ..] => parts.join("/"),
        _ => format!("./{}", parts.join("/")),
    }
}

/// What a source has in common with the longer form in which the peers record it: the parts of its
/// path, and its arguments.
fn essence(source: &str) -> (Vec<&str>, Vec<String>) {
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let address = address.split_once("::").map_or(address, |(_, rest)| rest);
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let is_public_host = |part: &&str| {
        [Dialect::Terraform, Dialect::OpenTofu]
            .iter()
            .any(|dialect| dialect.default_host() == *part)
    };
    let parts = address.split(['/', ':']).filter(|part| !matches!(*part, "" | "."));
    let parts =
        parts.skip_while(is_public_host).map(|part| part.strip_suffix(".git").unwrap_or(part));
    let mut arguments: Vec<_> =
        query.split('&').map(|argument| argument.replace("%2F", "/")).collect();
    arguments.sort();
    (parts.collect(), arguments)
}

/// Whether a source has the shape of a URL, a host and path, an absolute path or a registry address.
fn could_be_remote(source: &str) -> bool {
    let package = source.split_once("//").map_or(source, |(package, _)| package);
    match package.split('/').collect::<Vec<_>>()[..] {
        _ if package.contains(':') => true,
        [_, _, _] | ["", ..] => true,
        [host, _, ..] => host.contains('.'),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_matches_only_its_recorded_form() {
        for (written, recorded, same) in [
            ("acme/vpc/aws//modules/a", "registry.terraform.io/acme/vpc/aws//modules/a", true),
            ("github.com/a/b?ref=x/y", "git::https://github.com/a/b.git?ref=x%2Fy", true),
            ("git@example.com:a/b.git//c", "git::ssh://git@example.com/a/b.git//c", true),
            ("/srv/module", "file:///srv/module", true),
            ("github.com/a/b?ref=v2", "git::https://github.com/a/b.git?ref=v1", false),
            ("example.com/acme/vpc/aws", "registry.terraform.io/acme/vpc/aws", false),
        ] {
            assert_eq!(essence(written) == essence(recorded), same, "{written}");
        }
    }

    #[test]
    fn local_sources_are_normalised() {
        for (written, normal) in [
            ("../leaf/", "../leaf"),
            ("./a/../b", "./b"),
            ("./", "./"),
            ("../", "../"),
            (".\\a\\b", "./a/b"),
            ("./../..", "../.."),
        ] {
            assert_eq!(local_source(written), normal);
        }
    }
}
