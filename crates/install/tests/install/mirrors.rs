//! Providers from filesystem and network mirrors, the lock file, and the CLI configuration.

use std::fs;

use serde_json::json;
use terrane_install::{
    InitOptions, LockChange, LockFile, LockOptions, LockSource, Package, Requirements, platform,
};
use terrane_testkit::http::{Reply, Server};

use crate::home::*;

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

const READONLY: InitOptions =
    InitOptions { upgrade: false, readonly: true, plugin_dirs: Vec::new() };

fn publish(home: &Home, mirror: &str, version: &str) {
    let program = format!("{mirror}/example.com/a/b/{version}/{}/terraform-provider-b", platform());
    home.put(&program, version);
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
    let zh = format!("zh:{}", sha256(fs::read(home.publish_zip(&FILES)).unwrap()));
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
        assert!(!home.path(".terraform").exists());
        assert_eq!(home.text(LockFile::NAME), locked);
    }
}

#[test]
fn the_locked_version_stays_until_an_upgrade() {
    let home = Home::new();
    publish(&home, "mirror", "1.0.0");
    assert_refused(home.init_with(&required("~> 1.0"), &READONLY), "changes detected");
    home.init("~> 1.0").unwrap();
    ["1.10.0", "1.9.0", "1.11.0-beta", "2.0.0"]
        .iter()
        .for_each(|version| publish(&home, "mirror", version));
    assert_eq!(home.init_with(&required("~> 1.0"), &READONLY), Ok(LockChange::None));
    assert_refused(home.init("~> 1.5"), "init -upgrade");
    assert_refused(home.package("~> 1.5"), "init -upgrade");
    assert_eq!(home.version(), "1.0.0");

    assert_eq!(home.init_with(&required("~> 1.5"), &UPGRADE), Ok(LockChange::Updated));
    assert_eq!(home.version(), "1.10.0");
    assert_refused(home.init_with(&required("> 7"), &UPGRADE), "versions are 1.0.0, 1.9.0, 1.10.0");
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
        publish(&home, "one", "1.0.0");
        publish(&home, "two", "2.0.0");
        publish(&home, ".terraform.d/plugins", "3.0.0");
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
        (
            ".terraformrc",
            "provider_installation { network_mirror { url = \"http://a/\" } }",
            "https://",
        ),
        (
            ".terraformrc",
            "provider_installation { oci_mirror { repository_template = \"a/b\" } }",
            "must use ${hostname}",
        ),
        (".terraformrc", "oci_credentials \"a\" { username = \"u\" }", "Give either"),
        (".terraformrc", "registry_protocols { retry_cont = 1 }", "Did you mean \"retry_count\"?"),
        (".terraformrc", "credentials \"https://a\" { token = \"t\" }", "not a host name"),
        (".terraformrc", "credentials_helper \"a\" {}\ncredentials_helper \"b\" {}", "only one"),
        (".terraformrc", "provider_installation {}", "no method"),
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
    assert_refused(home.init(">= 1"), "no such package");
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
    let Package { executable: found, version, verified } = home.package("> 0").unwrap();
    assert_eq!((found, version, verified.is_none()), (executable, None, true));
}

#[test]
fn a_running_provider_is_not_installed() {
    let mut home = Home::new();
    let entry = json!({"Protocol": "grpc", "Pid": 1, "Addr": {"Network": "unix", "String": "/s"}});
    let setting = json!({"example.com/a/b": entry, "example.com/-/b": entry});
    home.variables.push(("TF_REATTACH_PROVIDERS", setting.to_string()));
    assert_eq!(home.init("> 0"), Ok(LockChange::None));
    let running = attempt(async |diags| Ok(home.open(diags)?.0.cli.reattached)).unwrap();
    assert_eq!(Vec::from_iter(running.values().map(|it| (it.version, &*it.address))), [(5, "/s")]);

    home.variables.last_mut().unwrap().1 = "{".into();
    assert_refused(home.init("> 0"), "Invalid TF_REATTACH_PROVIDERS");
}

fn network_mirror(hash: &'static str, options: &str) -> (Server, Home) {
    let server = Server::start_tls(move |request| match request.path() {
        "/m/example.com/a/b/index.json" => Reply::json(200, &json!({"versions": {"1.0.0": {}}})),
        "/m/example.com/a/b/1.0.0.json" => {
            let archives = json!({
                platform().to_string(): {"url": "b.zip", "hashes": [hash]},
                "plan9_386": {"url": "b.zip", "hashes": ["h1:other="]},
            });
            Reply::json(200, &json!({ "archives": archives }))
        }
        "/m/example.com/a/b/b.zip" => Reply::ok(zip_of(&FILES)),
        _ => Reply::status(404),
    });
    let home = Home::with(&format!(
        "credentials {:?} {{ token = \"t\" }}
         provider_installation {{ network_mirror {{ url = {:?} {options} }} }}",
        server.host(),
        server.url("/m/")
    ));
    let home = home.trusting(&server);
    (server, home)
}

#[test]
fn a_network_mirror_gets_its_token_and_is_held_to_its_hashes() {
    let (server, home) = network_mirror(H1, "");
    home.init(">= 1").unwrap();
    assert_eq!(home.text(LockFile::NAME), RECORDED);
    for request in server.received() {
        let is_listing = request.path().ends_with(".json");
        assert_eq!(request.header("authorization"), is_listing.then_some("Bearer t"));
    }
    home.sibling().init(">= 1").unwrap();
    assert_eq!(hits(&server, ".zip"), 1);

    let (_server, home) = network_mirror(H1, "trust_all_hashes = true");
    home.init(">= 1").unwrap();
    assert!(home.text(LockFile::NAME).contains("h1:other="));

    let (_server, home) = network_mirror("h1:wrong=", "");
    assert_refused(home.init(">= 1"), "does not match the checksum");
    home.assert_untouched();
}

#[test]
fn locking_takes_a_mirror_of_either_kind() {
    let (server, home) = network_mirror(H1, "");
    home.publish_zip(&FILES);
    for source in [LockSource::Folder(home.path("mirror")), LockSource::Mirror(server.url("/m/"))] {
        let lock = |platform| {
            let options = LockOptions {
                platforms: vec![platform],
                source: source.clone(),
                use_plugin_cache: false,
            };
            home.run(async |it, lock, diags| {
                it.lock_providers(&required(">= 1"), lock, &options, diags).await
            })
        };
        assert_refused(lock("aix_ppc64".parse().unwrap()), "no such package");
        assert_eq!(lock(platform()), Ok(LockChange::Created));
        assert_eq!(home.text(LockFile::NAME), RECORDED);
        assert!(!home.path(".terraform").exists());
        fs::remove_file(home.path(LockFile::NAME)).unwrap();
    }
}

#[test]
fn the_plugin_cache_serves_an_unlocked_provider_if_told_to() {
    let variable = ("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "1");
    let setting = "plugin_cache_may_break_dependency_lock_file = true";
    for (variable, setting) in [(Some(variable), ""), (None, setting)] {
        let mut home = Home::new();
        home.variables.push(("TF_PLUGIN_CACHE_DIR", format!("{}/cache", home.root())));
        let zip = home.publish_zip(&FILES);
        home.init(">= 1").unwrap();
        fs::write(zip, "no zip").unwrap();
        fs::remove_dir_all(home.path(".terraform")).unwrap();
        fs::remove_file(home.path(LockFile::NAME)).unwrap();
        assert_refused(home.init(">= 1"), "zip file was refused");

        home.variables.extend(variable.map(|(name, value)| (name, value.into())));
        home.put(".terraform.d/cache.tfrc", setting);
        assert_eq!(home.init(">= 1"), Ok(LockChange::Created));
    }
}
