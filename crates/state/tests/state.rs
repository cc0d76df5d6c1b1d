//! The files in `recorded` were written by Terraform 1.15.5 and OpenTofu 1.11.5.

use std::sync::Arc;

use terrane_addr::InstanceKey;
use terrane_state::file::{decode, encode};
use terrane_state::{Entry, Object, State, StateError};
use terrane_syntax::Dialect;
use terrane_value::{Marks, Type};

const TERRAFORM: &str = include_str!("recorded/terraform.json");
const TOFU: &str = include_str!("recorded/tofu.json");

fn rewritten(text: &str, dialect: Dialect) -> String {
    String::from_utf8(encode(&decode(text).unwrap(), dialect)).unwrap()
}

fn object(state: &State, addr: &str) -> Arc<Object> {
    state.object(&addr.parse().unwrap(), None).unwrap().clone()
}

#[test]
fn recorded_states_are_written_back_byte_for_byte() {
    assert_eq!(rewritten(TERRAFORM, Dialect::Terraform), TERRAFORM);
    assert_eq!(rewritten(TOFU, Dialect::OpenTofu), TOFU);
    assert_eq!(rewritten(&rewritten(TERRAFORM, Dialect::OpenTofu), Dialect::Terraform), TERRAFORM);
}

#[test]
fn the_model_holds_what_the_file_says() {
    let state = decode(TOFU).unwrap().state;
    let replaced = state.instance(&"terraform_data.replaced".parse().unwrap()).unwrap();
    assert!(replaced.current.as_ref().unwrap().tainted);
    assert_eq!(replaced.deposed.len(), 1);
    let regional = object(&state, r#"null_resource.regional["east"]"#);
    assert_eq!(regional.provider_key, InstanceKey::String("east".into()));

    let names = ["id", "input", "output", "triggers_replace"];
    let ty = Type::object(
        names.map(|name| (name.into(), if name == "id" { Type::String } else { Type::Dynamic })),
    );
    let value = object(&state, r#"terraform_data.keyed["9"]"#).decode(&ty).unwrap();
    let hidden: Vec<_> =
        value.marked_paths(Marks::SENSITIVE).iter().map(ToString::to_string).collect();
    assert_eq!(hidden, [".input.hidden[1]", ".input.map[\"k\"]"]);
}

#[test]
fn layout_and_the_order_of_checks_are_not_content() {
    let state = decode(TERRAFORM).unwrap().state;
    let mut other = decode(rewritten(TERRAFORM, Dialect::OpenTofu)).unwrap().state;
    other.checks.as_mut().unwrap().reverse();
    assert_eq!(state, other);
    assert_eq!(state.entries_to(&other), []);
    assert_ne!(state, decode(TERRAFORM.replace("2.5", "2.6")).unwrap().state);

    let from_windows = format!("\u{feff}{}", TERRAFORM.replace('\n', "\r\n"));
    assert_eq!(rewritten(&from_windows, Dialect::Terraform), TERRAFORM);
}

#[test]
fn rare_and_unknown_fields_survive() {
    let text = concat!(
        r#"{"version":4,"terraform_version":"9.0.0","serial":1,"lineage":"l","#,
        r#""outputs":{"o":{"value":null,"type":"string","deprecated":"Old."}},"#,
        r#""resources":[{"mode":"managed","type":"t","name":"n","provider":"provider[\"a.test/b/c\"]","#,
        r#""instances":[{"schema_version":2,"attributes_flat":{"id":"x"},"sensitive_attributes":[],"#,
        r#""identity_schema_version":1,"identity":{"id":"x"},"private":"bnVsbA==","skip_destroy":true}],"#,
        r#""later":[1.10]}],"check_results":null,"future":{"a":null}}"#,
        "\n"
    );
    assert_eq!(rewritten(text, Dialect::OpenTofu), text);
}

#[test]
fn entries_lead_from_any_state_to_any_other() {
    let states = [State::default(), decode(TERRAFORM).unwrap().state, decode(TOFU).unwrap().state];
    for (from, to) in states.iter().flat_map(|from| states.iter().map(move |to| (from, to))) {
        let json = serde_json::to_string(&from.entries_to(to)).unwrap();
        let mut state = from.clone();
        serde_json::from_str::<Vec<Entry>>(&json)
            .unwrap()
            .into_iter()
            .for_each(|entry| state.apply(entry));
        assert_eq!(state, *to);
    }
}

#[test]
fn a_state_cut_at_any_byte_is_refused() {
    for length in 0..TOFU.trim_end().len() {
        let error = decode(&TOFU.as_bytes()[..length]).unwrap_err();
        let inside_number = TOFU.as_bytes()[..length].ends_with(b"2.");
        assert!(error == StateError::Truncated { line: 1 } || inside_number, "{length}: {error}");
    }
}

#[test]
fn other_files_are_refused_by_kind() {
    for (text, expected) in [
        (r#"{"name":"package"}"#, StateError::Foreign),
        (r#"{"version":"1.0.0"}"#, StateError::Foreign),
        (r#"{"version":4}"#, StateError::Foreign),
        ("[4]", StateError::Foreign),
        (r#"{"version":5,"resources":{}}"#, StateError::Newer(5)),
        (r#"{"version":2,"modules":[]}"#, StateError::Older(2)),
        (
            r#"{"serial":1,"lineage":"l","encrypted_data":"AA==","encryption_version":"v0"}"#,
            StateError::Encrypted,
        ),
        ("{\n<<<<<<< HEAD", StateError::Syntax { line: 2, column: 1 }),
    ] {
        assert_eq!(decode(text).unwrap_err(), expected, "{text}");
    }
    assert_eq!(decode(b"\xff\xfe{\0").unwrap_err(), StateError::Utf16);
    assert_eq!(decode(b"{\0}\0").unwrap_err(), StateError::Utf16);
    let latin_1 = b"{\"version\": 4,\n\"lineage\": \"caf\xe9\"}";
    assert_eq!(decode(latin_1).unwrap_err(), StateError::Encoding { line: 2 });
}

#[test]
fn a_bad_record_is_named_without_its_values() {
    for (from, to, expected) in [
        (r#""schema_version":0"#, r#""schema_version":"hunter2""#, "wrong type"),
        (
            r#""value":"x","type":"string""#,
            r#""value":"hunter2","type":"number""#,
            "output \"secret\"",
        ),
        (r#""module":"module.m[\"a b\"]""#, r#""module":"module.m[\"a\"]""#, "appears twice"),
        (r#""check_results""#, r#""resources":[],"check_results""#, "repeated"),
    ] {
        let message = decode(TOFU.replacen(from, to, 1)).unwrap_err().to_string();
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
    }
}
