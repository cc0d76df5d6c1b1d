//! `modules.json`: which folder holds each module that the configuration calls.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use terrane_addr::{ModulePath, Version};
use terrane_config::{ModuleCall, ModuleLocator, clean_path};
use terrane_diag::{Diagnostic, Diagnostics, Reported};

use super::lock::{ModuleLock, Pin, content_hash};
use super::parse_source;
use super::source::Source;
use crate::files;

const MANIFEST: &str = "modules.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Option<Vec<Record>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Record {
    pub key: String,
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    pub dir: String,
    /// Of the package as it was installed, if it is locked. A module may write to its own folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
}

impl Record {
    pub fn serves(&self, call: &ModuleCall, source: &Source) -> Result<(), Diagnostic> {
        if !Source::parse(&self.source).is_ok_and(|recorded| recorded.is_same(source)) {
            return Err(source_changed(call));
        }
        match (&call.version, &self.version) {
            (Some(allowed), version)
                if !version.as_ref().is_some_and(|it| allowed.allows_module(it)) =>
            {
                let detail = format!("The installed version does not meet \"{allowed}\". {ADVICE}");
                let summary = "Module version requirements have changed";
                Err(Diagnostic::error(summary, detail).at(call.source_expr.span()))
            }
            _ => Ok(()),
        }
    }
}

const ADVICE: &str = "Run \"terrane init\".";

fn source_changed(call: &ModuleCall) -> Diagnostic {
    let advice = match call.source_expr.is_literal() {
        true => ADVICE,
        false => "If you mean that, run \"terrane init\" with the same variables.",
    };
    let detail = format!("This module had another source when it was installed. {advice}");
    Diagnostic::error("Module source has changed", detail).at(call.source_expr.span())
}

/// The modules that an `init`, ours or a peer's, has installed.
#[derive(Clone, Debug)]
pub struct Modules {
    pub(super) folder: PathBuf,
    records: BTreeMap<String, Record>,
    /// A damaged manifest matters only once a module is looked up in it.
    damage: Option<String>,
    lock: Result<Option<ModuleLock>, Diagnostic>,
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
        let damage = manifest.as_ref().err().cloned();
        let records = manifest.ok().flatten().and_then(|it| it.modules).into_iter().flatten();
        Self {
            folder,
            records: records.map(|it| (it.key.clone(), it)).collect(),
            damage,
            lock: Ok(None),
        }
    }

    /// Refuses each module that is installed otherwise than this lock file says, if there is one.
    #[must_use]
    pub fn obeying(self, lock_path: &Path) -> Self {
        Self { lock: ModuleLock::read(lock_path), ..self }
    }

    fn check_lock(&self, record: &Record, source: &Source) -> Result<(), Diagnostic> {
        let Some(lock) = self.lock.as_ref().map_err(Diagnostic::clone)? else { return Ok(()) };
        let fault = match lock.pin(&record.key, source) {
            Some(pin)
                if record.hash.as_ref() == Some(&pin.hash) && record.version == pin.version =>
            {
                return Ok(());
            }
            Some(pin) if self.has_content(record, pin) => return Ok(()),
            Some(_) => "has another package for this module than the one that is installed",
            None if source.folder().is_some() => return Ok(()),
            None => "has no entry for this module's source",
        };
        let detail = format!("{} {fault}. {ADVICE}", ModuleLock::NAME);
        Err(Diagnostic::error("Inconsistent module lock file", detail))
    }

    pub(super) fn has_content(&self, record: &Record, pin: &Pin) -> bool {
        record.version == pin.version
            && content_hash(&self.folder.join(&record.key), pin.commit.is_some())
                .is_ok_and(|hash| hash == pin.hash)
    }

    /// The source of a call in its full form, and the version that is installed.
    pub fn record(&self, path: &ModulePath) -> Option<(&str, Option<String>)> {
        let record = self.get(&key(path))?;
        Some((&record.source, record.version.as_ref().map(Version::to_string)))
    }

    /// A source as people may see it.
    pub fn without_credentials(source: &str) -> String {
        let parsed = Source::parse(source).ok().filter(Source::may_hold_credentials);
        parsed.map_or_else(|| source.to_owned(), |parsed| parsed.shown())
    }

    pub(super) fn repaired(self) -> Self {
        Self { damage: None, ..self }
    }

    pub(super) fn get(&self, key: &str) -> Option<&Record> {
        self.records.get(key)
    }

    /// The record of a call, or why it does not serve.
    pub(super) fn find(
        &self,
        path: &ModulePath,
        call: &ModuleCall,
        source: &Source,
    ) -> Result<&Record, Diagnostic> {
        let record = self.get(&key(path)).filter(|record| Path::new(&record.dir).is_dir());
        let record = record.ok_or_else(|| self.missing(path, call))?;
        record.serves(call, source).map(|()| record)
    }

    fn missing(&self, path: &ModulePath, call: &ModuleCall) -> Diagnostic {
        let reason = self.damage.clone().unwrap_or_else(|| format!("{path} is not installed."));
        Diagnostic::error("Module not installed", format!("{reason} {ADVICE}")).at(call.span)
    }

    /// The installed package that a folder is part of, if any.
    pub(super) fn package_of(&self, dir: &Path) -> Option<PathBuf> {
        let folder = PathBuf::from(clean_path(&self.folder));
        Some(folder.join(dir.strip_prefix(&folder).ok()?.iter().next()?))
    }

    /// What the earlier module called is chosen afresh.
    pub(super) fn replace(&mut self, record: Record) {
        self.forget(&record.key);
        self.records.insert(record.key.clone(), record);
    }

    /// As they are while the folders of these calls are being replaced. `None` if none has one yet.
    pub(super) fn without<'k>(&self, keys: impl Iterator<Item = &'k str>) -> Option<Self> {
        let mut replaced = keys.filter(|key| self.records.contains_key(*key)).peekable();
        let mut rest = replaced.peek().map(|_| self.clone())?;
        replaced.for_each(|key| rest.forget(key));
        Some(rest)
    }

    fn forget(&mut self, key: &str) {
        self.records.extract_if(keys_below(key), |_, _| true).for_each(drop);
        self.records.remove(key);
    }

    pub(super) fn write(&self) -> Result<(), Diagnostic> {
        let root = Record {
            key: String::new(),
            source: String::new(),
            version: None,
            dir: ".".into(),
            hash: None,
        };
        let called = self.records.values().filter(|record| !record.key.is_empty()).cloned();
        let manifest = Manifest { modules: Some([root].into_iter().chain(called).collect()) };
        let json = serde_json::to_vec(&manifest).expect("a manifest is only strings");
        let path = self.folder.join(MANIFEST);
        let mut sources = self.records.values().filter_map(|it| Source::parse(&it.source).ok());
        if !sources.any(|source| source.may_hold_credentials()) {
            return files::write(&path, &json);
        }
        files::write_private(&path, &json)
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
        let source = parse_source(call, diags)?;
        let record = self.find(path, call, &source).map_err(|error| diags.fail(error))?;
        self.check_lock(record, &source).map_err(|error| diags.fail(error.at(call.span)))?;
        Ok(record.dir.clone().into())
    }

    fn confirm(
        &self,
        path: &ModulePath,
        call: &ModuleCall,
        _: &Path,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        match self.get(&key(path)) {
            Some(record) if record.source == local_source(&call.source) => Ok(()),
            Some(_) => Err(diags.fail(source_changed(call))),
            None => Err(diags.fail(self.missing(path, call))),
        }
    }
}

/// Also the name of the module's folder. The calls of test files have paths among their names.
pub(super) fn key(path: &ModulePath) -> String {
    path.names().join(".").replace('/', ".")
}

/// The keys of all that a module calls.
pub(super) fn keys_below(key: &str) -> std::ops::Range<String> {
    format!("{key}.")..format!("{key}/")
}

/// The peers compare sources as text, so a local one is recorded in their normal form.
pub(super) fn local_source(source: &str) -> String {
    match clean_path(Path::new(&source.replace('\\', "/"))) {
        clean if clean == "." || clean == ".." => clean + "/",
        clean if clean.starts_with("../") => clean,
        clean => format!("./{clean}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
