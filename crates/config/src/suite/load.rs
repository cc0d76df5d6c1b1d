//! Finds and reads test files, the sources of their mocks, and the modules of their runs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrane_addr::ModulePath;
use terrane_diag::{Diagnostic, Diagnostics, Reported, Secrecy, Span};
use terrane_syntax::{Body, Dialect, parse_file, read_source};

use super::{Mock, RunModule, Suite, TestFile};
use crate::decode::{Decoder, Role};
use crate::files::clean;
use crate::{
    Config, Files, LoadOptions, Loader, ModuleCall, ModuleLocator, Purpose, without_errors,
};

const DEFAULT_FOLDER: &str = "tests";

impl Suite {
    /// The folder that holds test files besides the root, given the value of `-test-directory`.
    pub fn folder(option: Option<&str>) -> Result<String, Diagnostic> {
        let folder = clean(Path::new(option.unwrap_or(DEFAULT_FOLDER)));
        if Path::new(&folder).is_absolute() || Path::new(&folder).starts_with("..") {
            let detail =
                "Give -test-directory a relative path that stays inside the module's folder.";
            return Err(Diagnostic::error("Invalid testing directory", detail));
        }
        Ok(folder)
    }

    /// Keeps the files that these paths name, and returns the paths that name none.
    pub fn keep_only<'p>(&mut self, paths: &[&'p str]) -> Vec<&'p str> {
        let names = |path: &str, file: &TestFile| clean(Path::new(path)) == file.name.as_str();
        self.files.retain(|file| paths.iter().any(|path| names(path, file)));
        let is_idle = |path: &&str| !self.files.iter().any(|file| names(path, file));
        paths.iter().copied().filter(is_idle).collect()
    }
}

impl Loader<'_> {
    /// Loads the tests of the module in the working folder. `folder` is from [`Suite::folder`].
    pub fn load_suite(
        &self,
        main: &Config,
        folder: &str,
        options: LoadOptions,
        diags: &mut Diagnostics,
    ) -> Suite {
        let mut names = BTreeSet::new();
        for dir in [".", folder] {
            match self.files.list(Path::new(dir)) {
                Ok(found) => {
                    let path = |name| clean(&Path::new(dir).join(name));
                    names.extend(select(&found, self.dialect).map(path));
                    let is_due =
                        options.purpose == Purpose::Test && self.dialect == Dialect::Terraform;
                    diags.extend(tofu_only(&found).filter(|_| is_due).map(path).map(|name| {
                        let detail = format!("{name} runs only in the OpenTofu dialect. Set TERRANE_DIALECT=opentofu.");
                        Diagnostic::warning("Test file passed over", detail)
                    }));
                }
                Err(error)
                    if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
                {
                    let detail = format!("Cannot read {dir:?}: {error}.");
                    diags.push(Diagnostic::error("Unreadable test directory", detail));
                }
                Err(_) if dir == DEFAULT_FOLDER => {}
                Err(_) => {
                    let detail = format!("There is no folder {dir:?}, so only the root has tests.");
                    diags.push(Diagnostic::warning("Test directory does not exist", detail));
                }
            }
        }
        let purpose =
            if options.purpose == Purpose::Install { Purpose::Install } else { Purpose::Test };
        let options = LoadOptions { purpose, queries: false, ..options };
        let mut reader = Reader { loader: self, options, configs: BTreeMap::new(), diags };
        let files = names.iter().filter_map(|name| reader.test_file(name, main).ok());
        let place = |file: TestFile| TestFile {
            is_in_test_folder: Path::new(file.name.as_str()).starts_with(folder),
            ..file
        };
        Suite { files: files.map(place).collect() }
    }
}

/// The stem of a test file's name, whether it is JSON, and whether it is for OpenTofu alone.
fn parse_name(name: &str) -> Option<(&str, bool, bool)> {
    let (rest, syntax) = name.rsplit_once('.').filter(|(_, it)| matches!(*it, "hcl" | "json"))?;
    let (stem, kind) =
        rest.rsplit_once('.').filter(|(_, it)| matches!(*it, "tftest" | "tofutest"))?;
    Some((stem, syntax == "json", kind == "tofutest"))
}

/// Whether a module has tests, and only such as OpenTofu alone would run. `names` are its own files.
pub(crate) fn is_for_tofu(files: &dyn Files, root: &Path, names: &[String]) -> bool {
    let nested = files.list(&root.join(DEFAULT_FOLDER)).unwrap_or_default();
    let kinds = names.iter().chain(&nested).filter_map(|name| Some(parse_name(name)?.2));
    kinds.reduce(|all, is_tofu| all && is_tofu).unwrap_or(false)
}

fn select(names: &[String], dialect: Dialect) -> impl Iterator<Item = &String> {
    let all: BTreeSet<_> = names.iter().filter_map(|name| parse_name(name)).collect();
    let reads_tofu = dialect == Dialect::OpenTofu;
    names.iter().filter(|name| !name.starts_with('.')).filter(move |name| {
        parse_name(name).is_some_and(|(stem, is_json, is_tofu)| {
            is_tofu == (reads_tofu && all.contains(&(stem, is_json, true)))
        })
    })
}

/// The files for OpenTofu that have no counterpart.
fn tofu_only(names: &[String]) -> impl Iterator<Item = &String> {
    let has_counterpart = |name: &str| names.contains(&name.replace(".tofutest.", ".tftest."));
    select(names, Dialect::OpenTofu).filter(move |name| !has_counterpart(name))
}

struct Reader<'r> {
    loader: &'r Loader<'r>,
    options: LoadOptions<'r>,
    /// By folder.
    configs: BTreeMap<String, Arc<Config>>,
    diags: &'r mut Diagnostics,
}

impl Reader<'_> {
    fn parse(&mut self, name: &str, named_at: Option<Span>) -> Result<Body, Reported> {
        let bytes = self.loader.files.read(Path::new(name)).map_err(|error| {
            let detail = format!("Cannot read {name:?}: {error}.");
            self.diags.fail(Diagnostic::error("Unreadable file", detail).at(named_at))
        })?;
        let file = read_source(self.loader.sources, name, bytes, Secrecy::Quotable, self.diags)?;
        without_errors(self.diags, |diags| parse_file(&file, diags))
    }

    fn decode<T>(&mut self, work: impl FnOnce(&mut Decoder) -> T) -> Result<T, Reported> {
        let Loader { sources, dialect, .. } = *self.loader;
        let mut late = Diagnostics::default();
        let result = without_errors(self.diags, |diags| {
            work(&mut Decoder::new(sources, dialect, Role::Tested, diags, &mut late))
        });
        self.diags.extend(late);
        result
    }

    fn test_file(&mut self, name: &str, main: &Config) -> Result<TestFile, Reported> {
        let body = self.parse(name, None)?;
        let stem = parse_name(name).map_or(name, |(stem, ..)| stem);
        let path =
            ModulePath::from_names(["test"].into_iter().chain(stem.split('/')).map(Into::into));
        let mut file = self.decode(|decoder| decoder.test_file(name, &path, &body))?;
        for mock in file.providers.values_mut().filter_map(|provider| provider.mock.as_mut()) {
            self.add_source(mock)?;
            mock.inherit_timing();
        }
        let mut runs = std::mem::take(&mut file.runs);
        for run in &mut runs {
            if let Some(module) = &mut run.module {
                module.config = self.config(module).ok();
            }
            let mut faults = Diagnostics::default();
            file.check_passed_providers(run, &mut faults);
            file.check_overrides(run, run.config(main), &mut faults);
            run.faults.extend(faults);
        }
        Ok(TestFile { runs, ..file })
    }

    /// What the block says itself wins over its source.
    fn add_source(&mut self, mock: &mut Mock) -> Result<(), Reported> {
        let Some((dir, span)) = mock.source.clone() else { return Ok(()) };
        let mut names = self.loader.files.list(Path::new(dir.as_str())).map_err(|error| {
            let detail =
                format!("Cannot read {dir:?}, which is a path from the root module: {error}.");
            self.diags.error(span, "Failed to read mock data directory", detail)
        })?;
        names.retain(|name| name.ends_with(".tfmock.hcl") || name.ends_with(".tfmock.json"));
        names.sort_unstable();
        let mut shared = Mock::default();
        for name in names.iter().filter(|name| !name.starts_with('.')) {
            let body = self.parse(&clean(&Path::new(dir.as_str()).join(name)), Some(span))?;
            self.decode(|decoder| decoder.mock_file(&mut shared, &body))?;
        }
        shared.defaults.append(&mut mock.defaults);
        mock.defaults = shared.defaults;
        mock.overrides.append(&mut shared.overrides);
        Ok(())
    }

    fn config(&mut self, module: &RunModule) -> Result<Arc<Config>, Reported> {
        let RunModule { call, path, .. } = module;
        let locator = self.loader.modules;
        let dir = match call.is_local() {
            true => locator
                .confirm(path, call, Path::new("."), self.diags)
                .map(|()| call.source.replace('\\', "/").into())?,
            false => locator.locate(path, call, Path::new("."), self.diags)?,
        };
        let dir = clean(&dir);
        // Each run has its own entries among the installed modules, but one reading serves them all.
        let known = self.configs.get(&dir).filter(|_| self.options.purpose != Purpose::Install);
        if let Some(config) = known {
            return Ok(config.clone());
        }
        let loader = Loader { modules: &Below { path, locator }, ..*self.loader };
        let mut found = Diagnostics::default();
        let config = Arc::new(loader.load_with(Path::new(&dir), self.options, &mut found));
        let place =
            |fault: Diagnostic| Diagnostic { span: fault.span.or(Some(call.span)), ..fault };
        self.diags.extend(found.into_iter().map(place));
        self.configs.insert(dir, config.clone());
        Ok(config)
    }
}

impl Mock {
    fn inherit_timing(&mut self) {
        let overrides = self.overrides.iter_mut().map(|it| &mut it.canned);
        for canned in self.defaults.values_mut().chain(overrides) {
            canned.during = canned.during.or(self.during);
        }
    }
}

/// Finds the modules that a run's module calls.
struct Below<'b> {
    path: &'b ModulePath,
    locator: &'b dyn ModuleLocator,
}

impl Below<'_> {
    fn whole(&self, path: &ModulePath) -> ModulePath {
        ModulePath::from_names(self.path.names().iter().chain(path.names()).cloned())
    }
}

impl ModuleLocator for Below<'_> {
    fn locate(
        &self,
        path: &ModulePath,
        call: &ModuleCall,
        parent_dir: &Path,
        diags: &mut Diagnostics,
    ) -> Result<PathBuf, Reported> {
        self.locator.locate(&self.whole(path), call, parent_dir, diags)
    }

    fn confirm(
        &self,
        path: &ModulePath,
        call: &ModuleCall,
        parent_dir: &Path,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        self.locator.confirm(&self.whole(path), call, parent_dir, diags)
    }
}
