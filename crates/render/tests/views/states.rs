use serde_json::Value as Json;
use terrane_render::{Style, human, json};
use terrane_state::State;
use terrane_syntax::Dialect;

use crate::recording::builtin_schemas;

fn state() -> State {
    terrane_state::file::decode(*include_bytes!("state/state.json")).unwrap().state
}

#[test]
fn a_state_reads_as_recorded() {
    let text = human::state(&state(), &builtin_schemas(), Style::default()).unwrap();
    assert_eq!(text, include_str!("state/show.txt"));
}

#[test]
fn one_instance_reads_as_in_the_whole_state() {
    let show = |addr: &str| {
        human::instance(&state(), &addr.parse().unwrap(), &builtin_schemas(), Style::default())
    };
    let text = show("terraform_data.b[\"k\"]").unwrap().unwrap();
    assert!(
        text.starts_with("# terraform_data.b[\"k\"]:\n")
            && include_str!("state/show.txt").contains(&text)
    );
    assert_eq!(show("terraform_data.b"), Ok(None));
}

#[test]
fn a_state_as_json_is_as_recorded() {
    let parse = |text: &str| serde_json::from_str::<Json>(text).unwrap();
    let text = json::state(&state(), &builtin_schemas(), Dialect::Terraform).unwrap();
    assert_eq!(parse(&text), parse(include_str!("state/show.json")));
    let empty = json::state(&State::default(), &builtin_schemas(), Dialect::Terraform).unwrap();
    assert_eq!(empty, "{\"format_version\":\"1.0\"}\n");
}

#[test]
fn outputs_are_as_recorded() {
    assert_eq!(human::outputs(&state(), Style::default()), include_str!("state/output.txt"));
    assert_eq!(json::outputs(&state().outputs), include_str!("state/output.json"));
}

#[test]
fn a_missing_schema_is_an_error() {
    let error =
        human::state(&state(), &terrane_config::Schemas([].into()), Style::default()).unwrap_err();
    assert_eq!(error.summary, "Missing schema");
}
