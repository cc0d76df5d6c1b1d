use std::fs;
use std::path::Path;

use serde_json::Value as Json;
use terrane_config::{Config, Loader, Schemas, Snapshot};
use terrane_diag::{Diagnostics, Sources};
use terrane_plan::Plan;
use terrane_render::{Detail, Style, html, human, json, markdown};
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
        let recorded: Json = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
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

fn lifecycle() -> (Plan, Schemas) {
    let recorded: Json = serde_json::from_str(include_str!("recorded/lifecycle.json")).unwrap();
    let schemas = recording::schemas(&recorded["provider_schemas"]);
    (recording::plan(&recorded, &schemas), schemas)
}

#[test]
fn a_summary_and_a_comment_miss_no_change_and_no_drift() {
    let ((plan, schemas), style) = (lifecycle(), Style::default());
    let headings = |detail| {
        let text = human::plan(&plan, &schemas, Style { detail, ..style }).unwrap();
        let is_heading = |line: &&str| line.starts_with("  # ") || line.starts_with(" # ");
        text.lines().filter(is_heading).map(String::from).collect::<Vec<_>>()
    };
    let summary = headings(Detail::Headings);
    assert_eq!(summary, headings(Detail::Differences));
    let comment = markdown::plan(&plan, &schemas, &Default::default(), usize::MAX, style).unwrap();
    let subjects = summary.iter().filter_map(|line| line.split_whitespace().nth(1));
    for subject in subjects.filter(|it| it.contains('.')) {
        assert!(comment.contains(subject), "{subject}\n{comment}");
    }
    assert!(comment.contains("#### Changed outside"), "{comment}");
}

#[test]
fn the_page_marks_the_lines_that_force_a_replacement() {
    let (plan, schemas) = lifecycle();
    let page = html::plan(&plan, &schemas, &Default::default(), "", Style::default()).unwrap();
    let data = page.split_once(r#"id="data">"#).unwrap().1.split_once("</script>").unwrap().0;
    let data: Json = serde_json::from_str(data).unwrap();
    let rows =
        data["groups"].as_array().unwrap().iter().flat_map(|it| it["rows"].as_array().unwrap());
    let mut marked = 0;
    for diff in rows.map(|row| &row["diff"]) {
        let lines = diff["text"].as_str().unwrap().lines().enumerate();
        let forcing = lines.filter(|(_, line)| line.ends_with("# forces replacement"));
        let forcing: Vec<Json> = forcing.map(|(number, _)| number.into()).collect();
        assert_eq!(diff["forcing"].as_array().unwrap_or(&Vec::new()), &forcing, "{diff}");
        marked += forcing.len();
    }
    assert!(marked > 0);
}

fn load(files: &[(&str, &str)]) -> Config {
    let files = files.iter().map(|&(name, text)| (name.to_owned(), text.into())).collect();
    let snapshot = Snapshot { files, ..Snapshot::default() };
    let (sources, mut diags) = (Sources::default(), Diagnostics::default());
    let loader = Loader {
        sources: &sources,
        dialect: Dialect::Terraform,
        files: &snapshot,
        modules: &snapshot,
    };
    let config = loader.load(Path::new("."), &mut diags);
    assert!(!diags.has_errors(), "{diags:?}");
    config
}

fn parse(text: &str) -> Json {
    serde_json::from_str(text).unwrap()
}

#[test]
fn a_configuration_is_described_as_recorded() {
    let config = load(&[
        ("main.tf", include_str!("project/main.tf")),
        ("j.tf.json", include_str!("project/j.tf.json")),
        ("m/main.tf", include_str!("project/m/main.tf")),
    ]);
    let schemas = recording::schemas(&parse(include_str!("project/schemas.json")));
    let document = parse(&json::plan(&Plan::default(), &config, &schemas).unwrap());
    assert_eq!(document["configuration"], parse(include_str!("project/configuration.json")));
}

#[test]
fn changes_as_json_are_as_recorded() {
    let recorded = parse(include_str!("recorded/lifecycle.json"));
    let schemas = recording::schemas(&recorded["provider_schemas"]);
    let document =
        parse(&json::plan(&recording::plan(&recorded, &schemas), &load(&[]), &schemas).unwrap());
    for key in ["output_changes", "relevant_attributes"] {
        assert_eq!(document[key], recorded[key]);
    }
    for key in ["resource_drift", "resource_changes"] {
        let changes = document[key].as_array().unwrap().iter().cloned().map(recording::abridged);
        assert_eq!(Json::from_iter(changes), recorded[key]);
    }
}
