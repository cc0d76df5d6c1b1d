//! What servers answer, and short readers of lines.
#![no_main]

// `terrane` is not a library, so its parsers are compiled here, over stand-ins for the rest of it.
#[allow(unused)]
#[path = "../../../crates/terrane/src/args/mod.rs"]
mod args;
#[allow(unused)]
#[path = "../../../crates/terrane/src/commands/login/callback.rs"]
mod callback;
#[allow(unused)]
#[path = "../../../crates/terrane/src/commands/console/editor.rs"]
mod editor;
#[allow(unused)]
#[path = "../../../crates/terrane/src/project_file/mod.rs"]
mod project_file;
mod ssh;
#[allow(unused)]
#[path = "../settings/stand_ins.rs"]
mod stand_ins;

use args::{Flag, Request};
use stand_ins::*;
use terrane_fuzz::{at_once, scratch, with_sources};
use terrane_plan::PlanMode;
use terrane_render::hosted::{self, Line};
use terrane_render::{Detail, Style};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const FILE: &str = "input";

fn assert_inert(shown: &str) {
    assert_eq!(terrane_value::inert(shown), shown);
}

fn hosted_run(text: &str) {
    let plain = Style::default();
    let full = Style { color: true, show_sensitive: true, detail: Detail::Everything, ..plain };
    if let Some(shown) = hosted::plan(text.as_bytes(), PlanMode::Normal, plain) {
        assert_inert(&shown);
        hosted::plan(text.as_bytes(), PlanMode::RefreshOnly, full);
    }
    let (Line::Show(shown) | Line::Outline(shown)) = hosted::log_line(text, true, plain);
    assert_inert(&shown);
    hosted::log_line(text, false, full);
}

fn http_answer(bytes: &[u8]) {
    let Some(response) = terrane_net::fuzzing::answer(bytes) else { return };
    assert_inert(&response.excerpt());
    let Err(refusal) = terrane_cloud_auth::accepted(response) else { return };
    assert_inert(&refusal.to_string());
}

fn login(text: &str) {
    let Some(fields) = callback::awaited_fields(text, "s") else { return };
    assert!(fields["state"] == "s" && text.contains('?'));
}

fn console(text: &str) {
    let mut nesting = editor::Nesting::default();
    text.lines().for_each(|line| nesting.read_line(line));
    assert!(text.ends_with(editor::name_at_end(text)));
}

fn target_file() {
    let words = vec!["plan".to_owned(), format!("-target-file={FILE}")];
    let Ok(Request::Run(args)) = args::parse(words, |_| None) else { unreachable!() };
    with_sources(|sources, diags| {
        let context = context::Context { args: &args, sources };
        let targets = args::addresses::targets(&context, Flag::Target, Flag::TargetFile, diags);
        assert!(!targets.is_empty() || diags.has_errors(), "no target means everything");
    });
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = &*String::from_utf8_lossy(bytes);
    hosted_run(text);
    http_answer(bytes);
    terrane_remote::fuzzing::log_pages(bytes);
    terrane_install::fuzzing::link_header(text);
    login(text);
    console(text);
    at_once(ssh::upload(bytes));
    // A file costs more than all of the above, and JSON would learn nothing from it.
    if !text.starts_with('{') {
        scratch::file(FILE, bytes);
        target_file();
        at_once(terrane_cloud_auth::aws::fuzzing::shared_files(FILE));
    }
});
