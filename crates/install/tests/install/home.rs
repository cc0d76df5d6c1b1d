//! A user's home with a project in it, and the packages that tests publish.

use std::cell::RefCell;
use std::fs;
use std::io::{Cursor, Write};
use std::path::PathBuf;

use sha2::{Digest, Sha256};
use tempfile::TempDir;
use terrane_config::{Config, Disk, Loader, ModuleLocator};
use terrane_diag::{Diagnostics, Reported, Sources};
use terrane_hosts::Hosts;
use terrane_install::{
    CliConfig, Event, InitOptions, Installer, LockChange, LockFile, ModuleInstaller, ModuleLock,
    ModuleOptions, Modules, Observer, Package, Project, Requirements, platform,
};
use terrane_net::{Client, Options, Roots, Tls};
use terrane_syntax::Dialect;
use terrane_testkit::http::Server;

pub const FILES: [(&str, &str); 3] =
    [("terraform-provider-b_v1.0.0", "program\n"), ("docs/LICENSE", "text\n"), ("docs.txt", "x\n")];
/// What Terraform 1.15.5 made of `FILES`.
pub const H1: &str = "h1:X2vmkoC88dykJAVo+/ctr201Gr0EB8y7S9se3sQ2DJc=";
pub const UPGRADE: InitOptions =
    InitOptions { upgrade: true, readonly: false, plugin_dirs: Vec::new() };

/// `ROOT` in its files stands for its path.
pub struct Home {
    folder: TempDir,
    /// Another user's, to share a store with.
    pub cache: PathBuf,
    pub variables: Vec<(&'static str, String)>,
    certificates: String,
    events: RefCell<String>,
}

impl Observer for Home {
    fn observe(&self, event: Event<'_>) {
        *self.events.borrow_mut() += &format!("{event:?}\n");
    }
}

pub fn attempt<T>(
    action: impl AsyncFnOnce(&mut Diagnostics) -> Result<T, Reported>,
) -> Result<T, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut diags = Diagnostics::default();
    runtime.block_on(action(&mut diags)).map_err(|_| {
        diags.iter().map(|item| format!("{}: {}\n", item.summary, item.detail)).collect()
    })
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T, String>, words: &str) {
    let message = result.unwrap_err();
    assert!(message.contains(words), "{message}");
}

pub fn required(constraints: &str) -> Requirements {
    [("example.com/a/b".parse().unwrap(), constraints.parse().unwrap())].into()
}

pub fn zip_of(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Stored);
    for (name, text) in files {
        zip.start_file(*name, stored).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// How many requests a server has had for paths that end so.
pub fn hits(server: &Server, ending: &str) -> usize {
    server.received().iter().filter(|request| request.path().ends_with(ending)).count()
}

impl Home {
    pub fn new() -> Self {
        Self::with(r#"provider_installation { filesystem_mirror { path = "ROOT/mirror" } }"#)
    }

    pub fn with(settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (cache, root) = (folder.path().join("cache-home"), folder.path().display().to_string());
        let variables = vec![("HOME", root.clone()), ("XDG_DATA_DIRS", root)];
        let (certificates, events) = Default::default();
        let home = Self { folder, cache, variables, certificates, events };
        home.put(".terraformrc", settings);
        home
    }

    /// Another project with the same settings and the same store.
    pub fn sibling(&self) -> Self {
        let (cache, certificates) = (self.cache.clone(), self.certificates.clone());
        Self { cache, certificates, ..Self::with(&self.text(".terraformrc")) }
    }

    pub fn trusting(mut self, server: &Server) -> Self {
        self.certificates += server.certificate();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn root(&self) -> &str {
        self.folder.path().to_str().unwrap()
    }

    pub fn put(&self, name: &str, text: &str) {
        self.put_bytes(name, text.replace("ROOT", self.root()).as_bytes());
    }

    pub fn put_bytes(&self, name: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap().replace(self.root(), "ROOT")
    }

    /// What has been reported since the last call.
    pub fn events(&self) -> String {
        self.events.take()
    }

    pub fn publish_zip(&self, files: &[(&str, &str)]) -> PathBuf {
        let name = format!("mirror/example.com/a/b/terraform-provider-b_1.0.0_{}.zip", platform());
        self.put_bytes(&name, &zip_of(files));
        self.path(&name)
    }

    pub fn open(&self, diags: &mut Diagnostics) -> Result<(Project, LockFile), Reported> {
        let (dialect, sources, lock_path) =
            (Dialect::Terraform, Sources::default(), self.path(LockFile::NAME));
        let env = |name: &str| Some(self.variables.iter().find(|it| it.0 == name)?.1.clone());
        let mut cli = CliConfig::load(dialect, &env, self.folder.path(), &sources, diags)?;
        if !self.certificates.is_empty() {
            let tls = Tls { roots: Roots::Only(self.certificates.clone()), ..Tls::default() };
            let client = Client::new(Options { tls, ..Options::default() }).unwrap();
            cli.hosts = Hosts::with_client(cli.hosts.settings().clone(), client);
        }
        let lock = LockFile::read(&lock_path, &sources, diags)?;
        let (data_dir, cache_dir) = (self.path(".terraform"), Some(self.cache.clone()));
        Ok((Project { dialect, cli, data_dir, lock_path, cache_dir }, lock))
    }

    pub fn run<T>(
        &self,
        work: impl AsyncFnOnce(&Installer, &LockFile, &mut Diagnostics) -> Result<T, Reported>,
    ) -> Result<T, String> {
        attempt(async |diags| {
            let (project, lock) = self.open(diags)?;
            work(&Installer::new(&project, self), &lock, diags).await
        })
    }

    pub fn init_with(
        &self,
        required: &Requirements,
        options: &InitOptions,
    ) -> Result<LockChange, String> {
        self.run(async |it, lock, diags| it.install_providers(required, lock, options, diags).await)
    }

    pub fn init(&self, constraints: &str) -> Result<LockChange, String> {
        self.init_with(&required(constraints), &InitOptions::default())
    }

    pub fn package(&self, constraints: &str) -> Result<Package, String> {
        attempt(async |diags| {
            let (project, lock) = self.open(diags)?;
            Ok(project.packages(&required(constraints), &lock, diags)?.pop_first().unwrap().1)
        })
    }

    pub fn version(&self) -> String {
        self.package("> 0").unwrap().version.unwrap().to_string()
    }

    /// A failed `init` must leave neither a provider nor a lock file.
    #[track_caller]
    pub fn assert_untouched(&self) {
        assert!(!self.path(".terraform/providers").exists());
        assert!(!self.path(LockFile::NAME).exists());
        let unfinished = self.cache.join("store-v1/tmp").read_dir();
        assert_eq!(unfinished.into_iter().flatten().count(), 0);
    }

    fn load(
        &self,
        modules: &dyn ModuleLocator,
        diags: &mut Diagnostics,
    ) -> Result<Config, Reported> {
        let sources = &Sources::default();
        let loader = Loader { sources, dialect: Dialect::Terraform, files: &Disk, modules };
        let config = loader.load(self.folder.path(), diags);
        diags.check().map(|()| config)
    }

    /// Loads as `plan` does, and gives the number of modules.
    pub fn plan(&self) -> Result<usize, String> {
        let modules = Modules::read(&self.path(".terraform")).obeying(&self.path(ModuleLock::NAME));
        attempt(async |diags| Ok(self.load(&modules, diags)?.iter().len()))
    }

    pub fn get_with(&self, upgrade: bool) -> Result<Config, String> {
        self.install_modules(ModuleOptions { upgrade, ..ModuleOptions::default() })
    }

    pub fn install_modules(&self, options: ModuleOptions) -> Result<Config, String> {
        self.run(async |installer, _, diags| {
            let modules = ModuleInstaller::new(installer, options).map_err(|it| diags.fail(it))?;
            let config = modules.load(|modules, diags| self.load(modules, diags), diags).await?;
            modules.save_lock().map(|_| config).map_err(|it| diags.fail(it))
        })
    }

    /// Calls one module, `m`, and gives the text of its `main.tf`.
    pub fn get(&self, source: &str) -> Result<String, String> {
        self.put("main.tf", &format!("module \"m\" {{\nsource = \"{source}\"\n}}"));
        let config = self.get_with(false)?;
        self.plan()?;
        let (_, module) = config.iter().nth(1).unwrap();
        Ok(module.module.files[0].text.clone())
    }

    #[track_caller]
    pub fn assert_no_modules(&self) {
        assert_eq!(self.path(".terraform/modules").read_dir().into_iter().flatten().count(), 0);
    }
}
