//! Where configuration files come from, and which files of a folder count.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use terrane_addr::ModulePath;
use terrane_diag::{Diagnostics, Reported, Secrecy, Sources, input};
use terrane_syntax::{Dialect, MAX_FILE_BYTES, parse_file, read_source};

use crate::content::{Content, Layout};
use crate::{ModuleCall, ModuleLocator};

pub trait Files {
    /// The names of the entries in a folder that are not folders themselves, in any order.
    fn list(&self, dir: &Path) -> io::Result<Vec<String>>;
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
}

#[derive(Clone, Copy, Debug)]
pub struct Disk;

impl Files for Disk {
    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in std::fs::read_dir(dir).map_err(|error| input::explain(dir, error))? {
            let entry = entry?;
            let kind = entry.file_type()?;
            if !(kind.is_dir() || kind.is_symlink() && entry.path().is_dir()) {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        Ok(names)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        input::read_up_to(path, MAX_FILE_BYTES)
    }
}

/// Whether this is Emacs's lock on another file, or macOS's record of another's attributes.
/// Their names end as the other's does.
pub fn is_companion_file(name: &str) -> bool {
    name.starts_with(".#") || name.starts_with("._")
}

/// A configuration's files as they were loaded, so that a saved plan applies what was reviewed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// By the names that diagnostics show.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The folder of each module, by its address: `module.a.module.b`.
    pub module_dirs: BTreeMap<String, String>,
}

impl Files for Snapshot {
    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let dir = clean(dir);
        let prefix = if dir == "." { String::new() } else { format!("{dir}/") };
        let below =
            self.files.range(prefix.clone()..).map_while(|(it, _)| it.strip_prefix(&prefix));
        Ok(below.filter(|name| !name.contains('/')).map(String::from).collect())
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.files.get(&clean(path)).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

impl ModuleLocator for Snapshot {
    fn locate(
        &self,
        path: &ModulePath,
        call: &ModuleCall,
        _parent_dir: &Path,
        diags: &mut Diagnostics,
    ) -> Result<PathBuf, Reported> {
        self.module_dirs.get(&path.to_string()).map(PathBuf::from).ok_or_else(|| {
            let detail = format!("The saved plan has no copy of {path}. Make a new plan.");
            diags.error(call.span, "Module missing from the saved plan", detail)
        })
    }
}

/// The shortest spelling of a path, found without following links, as `path.module` gives it.
pub fn clean(path: &Path) -> String {
    terrane_expr::functions::clean_path(&path.to_string_lossy())
}

/// The name of a configuration file, taken apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FileName<'a> {
    /// First, so that override files sort last.
    pub is_override: bool,
    pub name: &'a str,
    stem: &'a str,
    is_json: bool,
    is_tofu: bool,
}

impl<'a> FileName<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let native = name.strip_suffix(".json");
        let (stem, extension) = native.unwrap_or(name).rsplit_once('.')?;
        let is_override = stem == "override" || stem.ends_with("_override");
        let (is_json, is_tofu) = (native.is_some(), extension == "tofu");
        ((is_tofu || extension == "tf") && !name.starts_with('.')).then_some(Self {
            is_override,
            name,
            stem,
            is_json,
            is_tofu,
        })
    }
}

/// The files of a module, in the order in which they apply.
pub(crate) fn select(names: &[String], dialect: Dialect) -> Vec<FileName<'_>> {
    let mut files: Vec<_> = names.iter().filter_map(|name| FileName::parse(name)).collect();
    files.retain(|file| !file.is_tofu || dialect == Dialect::OpenTofu);
    let tofu_files = files.iter().filter(|file| file.is_tofu);
    let shadowed: BTreeSet<_> = tofu_files.map(|file| (file.stem, file.is_json)).collect();
    files.retain(|file| file.is_tofu || !shadowed.contains(&(file.stem, file.is_json)));
    files.sort_unstable();
    files
}

/// The query files of a root module, in name order.
pub(crate) fn select_queries(names: &[String]) -> BTreeSet<&str> {
    let is_query = |name: &&str| name.ends_with(".tfquery.hcl") || name.ends_with(".tfquery.json");
    names.iter().map(String::as_str).filter(is_query).filter(|it| !it.starts_with('.')).collect()
}

/// What in a root module's folder shows that it was written for OpenTofu.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DialectSigns {
    pub tofu_files: bool,
    pub encryption: bool,
}

impl DialectSigns {
    pub fn dialect(self) -> Option<Dialect> {
        (self.tofu_files || self.encryption).then_some(Dialect::OpenTofu)
    }
}

/// Looks for signs without loading the module. What cannot be read is left for the loader to report.
pub fn dialect_signs(files: &dyn Files, root: &Path) -> DialectSigns {
    let names = files.list(root).unwrap_or_default();
    let selected = select(&names, Dialect::OpenTofu);
    let mut texts =
        selected.iter().filter_map(|it| Some((it, files.read(&root.join(it.name)).ok()?)));
    DialectSigns {
        tofu_files: selected.iter().any(|file| file.is_tofu)
            || crate::suite::is_for_tofu(files, root, &names),
        encryption: texts.any(|(file, bytes)| has_encryption_block(file.name, bytes)),
    }
}

fn has_encryption_block(name: &str, bytes: Vec<u8>) -> bool {
    const FILE: Layout = Layout { attributes: &[], blocks: &[("terraform", 0)] };
    const SETTINGS: Layout = Layout { attributes: &[], blocks: &[("encryption", 0)] };
    let ignored = &mut Diagnostics::default();
    let Ok(file) = read_source(&Sources::default(), name, bytes, Secrecy::Quotable, ignored) else {
        return false;
    };
    // Many resources have "encryption" in an argument's name; those files need no parsing.
    let is_word = |at: usize| !file.text[at..].starts_with('_');
    if !file.text.match_indices("encryption").any(|(at, word)| is_word(at + word.len())) {
        return false;
    }
    let (top, _) = Content::part(&parse_file(&file, ignored), &FILE, ignored);
    top.blocks.iter().any(|it| !Content::part(&it.body, &SETTINGS, ignored).0.blocks.is_empty())
}
