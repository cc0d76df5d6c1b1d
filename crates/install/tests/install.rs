use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::TempDir;
use terrane_config::{Disk, Loader, ModuleLocator};
use terrane_diag::{Diagnostics, Reported, Sources};
use terrane_install::{
    CliConfig, InitOptions, LockChange, LockFile, ModuleInstaller, Modules, Package, Project,
    Requirements, platform,
};
use terrane_syntax::Dialect;

const FILES: [(&str, &str); 3] =
    [("terraform-provider-b_v1.0.0", "program\n"), ("docs/LICENSE", "text\n"), ("docs.txt", "x\n")];

/// What Terraform 1.15.5 wrote for a zip of `FILES`.
const RECORDED: &str = r#"# This file is maintained automatically by "terraform init".
# Manual edits may be lost in future updates.

provider "example.com/a/b" {
  version     = "1.0.0"
  constraints = ">= 1.0.0"
  hashes = [
    "h1:X2vmkoC88dykJAVo+/ctr201Gr0EB8y7S9se3sQ2DJc=",
  ]
}
"#;

const UPGRADE: InitOptions =
    InitOptions { upgrade: true, readonly: false, plugin_dirs: Vec::new() };
const READONLY: InitOptions =
    InitOptions { upgrade: false, readonly: true, plugin_dirs: Vec::new() };

/// A project that is also the user's home. `ROOT` in its files stands for its path.
struct Home(TempDir);

fn attempt<T>(action: impl FnOnce(&mut Diagnostics) -> Result<T, Reported>) -> Result<T, String> {
    let mut diags = Diagnostics::default();
    action(&mut diags).map_err(|_| {
        diags.iter().map(|item| format!("{}: {}\n", item.summary, item.detail)).collect()
    })
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, String>, words: &str) {
    let message = result.unwrap_err();
    assert!(message.contains(words), "{message}");
}

fn required(constraints: &str) -> Requirements {
    [("example.com/a/b".parse().unwrap(), constraints.parse().unwrap())].into()
}

impl Home {
    fn new() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        home.put(
            ".terraformrc",
            r#"provider_installation { filesystem_mirror { path = "ROOT/mirror" } }"#,
        );
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn root(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    fn put(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text.replace("ROOT", self.root())).unwrap();
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap().replace(self.root(), "ROOT")
    }

    fn publish(&self, mirror: &str, version: &str) {
        self.put(
            &format!("{mirror}/example.com/a/b/{version}/{}/terraform-provider-b", platform()),
            version,
        );
    }

    fn publish_zip(&self, files: &[(&str, &str)]) -> PathBuf {
        let name = format!("mirror/example.com/a/b/terraform-provider-b_1.0.0_{}.zip", platform());
        self.put(&name, "");
        let mut zip = zip::ZipWriter::new(fs::File::create(self.path(&name)).unwrap());
        for (name, text) in files {
            zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        zip.finish().unwrap();
        self.path(&name)
    }

    fn open(&self, diags: &mut Diagnostics) -> Result<(Project, LockFile), Reported> {
        let (dialect, sources, lock_path) =
            (Dialect::Terraform, Sources::default(), self.path(LockFile::NAME));
        let env =
            |name: &str| ["HOME", "XDG_DATA_DIRS"].contains(&name).then(|| self.root().to_owned());
        let cli = CliConfig::load(dialect, &env, self.0.path(), &sources, diags)?;
        let lock = LockFile::read(&lock_path, &sources, diags)?;
        Ok((
            Project { dialect, cli, data_dir: self.path(".terraform"), lock_path, cache_dir: None },
            lock,
        ))
    }

    fn init_with(
        &self,
        required: &Requirements,
        options: &InitOptions,
    ) -> Result<LockChange, String> {
        attempt(|diags| {
            let (project, lock) = self.open(diags)?;
            project.install_providers(required, &lock, options, &mut |_| {}, diags)
        })
    }

    fn init(&self, constraints: &str) -> Result<LockChange, String> {
        self.init_with(&required(constraints), &InitOptions::default())
    }

    fn package(&self, constraints: &str) -> Result<Package, String> {
        attempt(|diags| {
            let (project, lock) = self.open(diags)?;
            Ok(project.packages(&required(constraints), &lock, diags)?.pop_first().unwrap().1)
        })
    }

    fn version(&self) -> String {
        self.package("> 0").unwrap().version.unwrap().to_string()
    }

    fn load(&self, modules: &dyn ModuleLocator) -> Result<terrane_config::Config, String> {
        let loader = Loader {
            sources: &Sources::default(),
            dialect: Dialect::Terraform,
            files: &Disk,
            modules,
        };
        attempt(|diags| {
            let config = loader.load(self.0.path(), diags);
            diags.check().map(|()| config)
        })
    }

    fn get(&self) -> Result<(), String> {
        let installer = ModuleInstaller::new(&self.path(".terraform"), false);
        let config = self.load(&installer)?;
        attempt(|diags| installer.finish(&config, &mut |_| {}, diags))
    }
}

#[test]
fn a_zip_gives_the_lock_file_that_terraform_wrote() {
    let home = Home::new();
    home.publish_zip(&FILES);
    assert_refused(home.package(">= 1"), "terrane init");
    assert_eq!(home.init(">= 1"), Ok(LockChange::Created));
    assert_eq!(home.text(LockFile::NAME), RECORDED);
    let program =
        format!(".terraform/providers/example.com/a/b/1.0.0/{}/{}", platform(), FILES[0].0);
    assert_eq!(home.package(">= 1").unwrap().executable, home.path(&program));

    home.put(&program, "altered\n");
    assert_refused(home.package(">= 1"), "matches no hash");
    assert_eq!(home.init(">= 1"), Ok(LockChange::None));
    assert_eq!(home.text(&program), "program\n");

    fs::remove_dir_all(home.path("mirror")).unwrap();
    assert_eq!(home.init(">= 1"), Ok(LockChange::None));
    fs::remove_dir_all(home.path(".terraform")).unwrap();
    assert_refused(home.package(">= 1"), "not installed");
}

#[test]
fn a_zip_hash_vouches_for_the_unpacked_files() {
    let home = Home::new();
    let zh =
        format!("zh:{}", hex::encode(Sha256::digest(fs::read(home.publish_zip(&FILES)).unwrap())));
    home.put(
        LockFile::NAME,
        &format!("provider \"example.com/a/b\" {{\nversion = \"1.0.0\"\nhashes = [\"{zh}\"]\n}}"),
    );
    assert_eq!(home.init(">= 1"), Ok(LockChange::Updated));
    assert_eq!(home.text(LockFile::NAME), RECORDED.replace("  ]", &format!("    \"{zh}\",\n  ]")));
}

#[test]
fn a_bad_package_installs_nothing() {
    for (locked, files, reason) in [
        (RECORDED, &FILES[..2], "matches no hash"),
        ("", &[FILES[0], ("../escaped", "")][..], "leaves the package's folder"),
        ("", &FILES[1..], "no program named"),
    ] {
        let home = Home::new();
        home.put(LockFile::NAME, locked);
        home.publish_zip(files);
        assert_refused(home.init(">= 1"), reason);
        assert_eq!(
            fs::read_dir(home.path(".terraform/providers/example.com/a/b/1.0.0")).unwrap().count(),
            0
        );
        assert_eq!(home.text(LockFile::NAME), locked);
    }
}

#[test]
fn the_locked_version_stays_until_an_upgrade() {
    let home = Home::new();
    home.publish("mirror", "1.0.0");
    assert_refused(home.init_with(&required("~> 1.0"), &READONLY), "changes detected");
    home.init("~> 1.0").unwrap();
    ["1.10.0", "1.9.0", "1.11.0-beta", "2.0.0"]
        .iter()
        .for_each(|version| home.publish("mirror", version));
    assert_eq!(home.init_with(&required("~> 1.0"), &READONLY), Ok(LockChange::None));
    assert_refused(home.init("~> 1.5"), "init -upgrade");
    assert_refused(home.package("~> 1.5"), "init -upgrade");
    assert_eq!(home.version(), "1.0.0");

    assert_eq!(home.init_with(&required("~> 1.5"), &UPGRADE), Ok(LockChange::Updated));
    assert_eq!(home.version(), "1.10.0");
    assert_refused(home.init_with(&required("> 7"), &UPGRADE), "They have 1.0.0, 1.9.0, 1.10.0");
    assert_refused(home.init_with(&Requirements::new(), &READONLY), "changes detected");
    home.init_with(&Requirements::new(), &InitOptions::default()).unwrap();
    assert!(!home.text(LockFile::NAME).contains("provider"));
}

#[test]
fn the_cli_configuration_decides_where_providers_come_from() {
    let native = r#"
        /* comments */ credentials "example.com" { token = "t" } // of every kind
        provider_installation {
          filesystem_mirror { path = "ROOT/two", exclude = ["example.com/*/*"] }
          filesystem_mirror { path = "ROOT/one"  include = ["example.com/a/*",] } # last
        }"#;
    let json = r#"{"provider_installation": [{"filesystem_mirror": [{"path": "ROOT/one"}, {"path": "ROOT/two"}]}]}"#;
    for (text, version) in
        [(native, "1.0.0"), (json, "2.0.0"), ("\u{feff}disable_checkpoint = true\r\n", "3.0.0")]
    {
        let home = Home::new();
        home.publish("one", "1.0.0");
        home.publish("two", "2.0.0");
        home.publish(".terraform.d/plugins", "3.0.0");
        home.put(".terraformrc", text);
        home.init("> 0").unwrap();
        assert_eq!(home.version(), version);

        let only_one = InitOptions { plugin_dirs: vec![home.path("one")], ..UPGRADE };
        home.init_with(&required("> 0"), &only_one).unwrap();
        assert_eq!(home.version(), "1.0.0");
    }
}

#[test]
fn bad_settings_are_explained() {
    for (file, text, reason) in [
        (".terraformrc", "", "cannot download providers"),
        (".terraformrc", "provider_installation {}", "No method"),
        (
            ".terraformrc",
            "provider_installation { filesystem_miror {} }",
            "Did you mean \"filesystem_mirror\"?",
        ),
        (".terraformrc", "provider_installation { direct { include = [\"a\"] } }", "not a pattern"),
        (".terraformrc", "provider_installation {", "Expected a name"),
        (".terraformrc", &"a ".repeat(100_000), "levels of nesting"),
        (".terraform.d/more.tfrc", "provider_installation {}", "only one"),
        (LockFile::NAME, &RECORDED.replace("hashes", "hashs"), "Did you mean \"hashes\"?"),
        (LockFile::NAME, &RECORDED.repeat(2), "already locked"),
    ] {
        let home = Home::new();
        home.put(file, text);
        assert_refused(home.init("> 0"), reason);
    }
}

#[test]
fn the_plugin_cache_serves_only_what_the_lock_file_vouches_for() {
    let home = Home::new();
    home.put(".terraform.d/cache.tfrc", r#"plugin_cache_dir = "${HOME}/cache$UNSET""#);
    let zip = home.publish_zip(&FILES);
    home.init(">= 1").unwrap();
    fs::remove_file(zip).unwrap();
    fs::remove_dir_all(home.path(".terraform")).unwrap();
    home.init(">= 1").unwrap();
    let program = home.package(">= 1").unwrap().executable.canonicalize().unwrap();
    assert!(program.starts_with(home.path("cache").canonicalize().unwrap()));

    fs::write(program, "altered\n").unwrap();
    assert_refused(home.init(">= 1"), "Cannot find");
}

#[test]
fn a_development_override_needs_no_lock() {
    let home = Home::new();
    home.put(
        ".terraformrc",
        r#"provider_installation { dev_overrides { "example.com/a/b" = "ROOT/build" } }"#,
    );
    assert_eq!(home.init("> 0"), Ok(LockChange::None));
    assert_refused(home.package("> 0"), "no program named");
    home.put("build/terraform-provider-b", "");
    let executable = home.path("build/terraform-provider-b");
    assert_eq!(home.package("> 0"), Ok(Package { executable, version: None, hash: None }));
}

#[test]
fn modules_that_a_peer_installed_are_used_while_they_fit() {
    let home = Home::new();
    let call = |source, version| {
        format!("module \"net\" {{\nsource = \"{source}\"\nversion = \"{version}\"\n}}")
    };
    let plan =
        || home.load(&Modules::read(&home.path(".terraform"))).map(|config| config.iter().len());
    home.put("main.tf", &call("acme/vpc/aws", "~> 1.0"));
    assert_refused(plan(), "Module not installed");
    assert_refused(home.get(), "terraform get");

    let record = r#"{"Key":"net","Source":"registry.terraform.io/acme/vpc/aws","Version":"1.2.0","Dir":"ROOT/net"}"#;
    home.put(".terraform/modules/modules.json", &format!(r#"{{"Modules":[{record}]}}"#));
    home.put("net/main.tf", "module \"inner\" { source = \"./inner/\" }");
    home.put("net/inner/main.tf", "");
    assert_eq!(plan(), Ok(3));
    home.get().unwrap();
    let inner = r#"{"Key":"net.inner","Source":"./inner","Dir":"ROOT/net/inner"}"#;
    let expected =
        format!(r#"{{"Modules":[{{"Key":"","Source":"","Dir":"ROOT"}},{record},{inner}]}}"#);
    assert_eq!(home.text(".terraform/modules/modules.json"), expected);

    home.put("main.tf", &call("acme/vpc/aws", "~> 2.0"));
    assert_refused(plan(), "version requirements have changed");
    home.put("main.tf", &call("other/vpc/aws", "~> 1.0"));
    assert_refused(plan(), "source has changed");
}

#[test]
fn an_absolute_source_is_linked() {
    let home = Home::new();
    home.put("main.tf", "module \"near\" { source = \"ROOT/library//inner\" }");
    home.put("library/inner/main.tf", "");
    home.get().unwrap();
    let config = home.load(&Modules::read(&home.path(".terraform"))).unwrap();
    let (_, node) = config.iter().last().unwrap();
    assert_eq!(Path::new(node.dir.as_str()), home.path(".terraform/modules/near/inner"));
}
