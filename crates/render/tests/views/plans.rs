use std::fs;
use std::path::Path;

use terrane_render::{Style, human};
use terrane_syntax::Dialect;

use crate::recording;

/// The paragraphs of a plan that are not prose, with escape characters written as `␛`.
fn body(text: &str) -> Vec<String> {
    let text =
        text.replace('\x1b', "␛").replace("Terraform", "Terrane").replace("OpenTofu", "Terrane");
    let is_body = |paragraph: &&str| {
        paragraph.contains("  ") || paragraph.contains("Plan:") || paragraph.contains(" # ")
    };
    let without_lead = |paragraph: &str| {
        paragraph.rsplit("symbols:\n").next().unwrap().trim_matches('\n').to_owned()
    };
    text.split("\n\n").filter(is_body).map(without_lead).collect()
}

#[test]
fn plans_read_as_recorded() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/views/recorded");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let recordings: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "json")).collect();
    assert!(!recordings.is_empty());
    for path in recordings {
        let recorded: serde_json::Value =
            serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let expected = fs::read_to_string(path.with_extension("txt")).unwrap();
        let is_tofu = recorded["terraform_version"] == Dialect::OpenTofu.version();
        let dialect = if is_tofu { Dialect::OpenTofu } else { Dialect::Terraform };
        let style = Style { color: expected.contains('␛'), dialect, ..Style::default() };
        let schemas = recording::schemas(&recorded["provider_schemas"]);
        let actual = human::plan(&recording::plan(&recorded, &schemas), &schemas, style).unwrap();
        let (actual, expected) = (body(&actual), body(&expected));
        for (actual, expected) in actual.iter().zip(&expected) {
            assert!(
                actual == expected,
                "{}: expected\n{expected}\nbut got\n{actual}",
                path.display()
            );
        }
        assert_eq!(actual.len(), expected.len(), "{}", path.display());
    }
}
