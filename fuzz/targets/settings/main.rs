//! Settings, credentials files, lock files, addresses of packages, and the command line.
#![no_main]

// `terrane` is not a library, so its parsers are compiled here, over stand-ins for the rest of it.
#[allow(unused)]
#[path = "../../../crates/terrane/src/args/mod.rs"]
mod args;
#[allow(unused)]
#[path = "../../../crates/terrane/src/project_file/mod.rs"]
mod project_file;
#[allow(unused)]
mod stand_ins;

use std::path::Path;

use stand_ins::*;
use terrane_addr::{Pattern, ResourceInstance};
use terrane_fuzz::{at_once, scratch, with_sources};
use terrane_hosts::Host;
use terrane_install::{CliConfig, LockFile, Modules};
use terrane_syntax::Dialect;

fn command_line(text: &str) {
    // Completion lists folders, and a spare operand is looked for.
    if !text.contains(['/', '\\', '\'', '"']) && !text.contains("..") {
        args::complete(text, |_| Vec::new());
        let words = text.split(' ').map(String::from).collect();
        let _ = args::parse(words, |_| text.split('\n').nth(1).map(String::from));
    }
}

/// The first line is a pattern, and the last an address to hold against it.
fn patterns(text: &str) {
    let Some(Ok(pattern)) = text.lines().next().map(args::addresses::pattern) else { return };
    assert_eq!(pattern.to_string().parse::<Pattern>().unwrap(), pattern);
    let Some(Ok(instance)) = text.lines().last().map(str::parse::<ResourceInstance>) else {
        return;
    };
    if pattern.contains(&instance) {
        assert!(pattern.may_contain(&instance.config(), |_| true));
        assert!(pattern.for_any_keys().contains(&instance));
    }
}

fn lock_file(file: &Path) {
    let read = |file| with_sources(|sources, diags| LockFile::read(file, sources, diags)).ok();
    let Some(lock) = read(file).filter(|lock| !lock.providers.is_empty()) else { return };
    let written = scratch::file("written", lock.text(Dialect::Terraform).as_bytes());
    assert_eq!(read(&written), Some(lock));
}

fn cli_config(file: &str, reattach: Option<&str>) {
    let variable = |name: &str| match name {
        "TF_CLI_CONFIG_FILE" => Some(file.to_owned()),
        "TF_REATTACH_PROVIDERS" => reattach.map(String::from),
        "XDG_DATA_DIRS" => Some("none".to_owned()),
        _ => None,
    };
    let _ = with_sources(|sources, diags| {
        CliConfig::load(Dialect::OpenTofu, &variable, scratch::folder(), sources, diags)
    });
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = &*String::from_utf8_lossy(bytes);
    let file = &scratch::file(project_file::NAME, bytes);
    command_line(text);
    patterns(text);
    let _ = with_sources(project_file::ProjectFile::read);
    lock_file(file);
    cli_config(project_file::NAME, text.contains("\"Addr\"").then_some(text));
    terrane_install::fuzzing::modules(text, file);
    terrane_install::fuzzing::downloads(text, file);
    terrane_kube::fuzzing::kubeconfig(text, file);
    at_once(terrane_cloud_auth::aws::fuzzing::shared_files(project_file::NAME));
    terrane_remote::fuzzing::postgres(text);
    if let Ok(host) = Host::parse(text) {
        assert_eq!(Host::of_url(&host.url()), Some(host));
    }
    // These cost more than all the others together, so an input must ask for them.
    if let Some(rules) = text.strip_prefix("ignore ") {
        terrane_remote::fuzzing::ignore_rules(rules);
    }
    if text.contains("\"Modules\"") {
        scratch::file("modules/modules.json", bytes);
        Modules::read(scratch::folder());
    }
});
