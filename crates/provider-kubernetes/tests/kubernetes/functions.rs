//! `compare/functions.tf` holds these against the official provider's, scalar by scalar.

use terrane_sdk::{Json, Value, json};

use crate::session::{Session, value};

const HEAD: &str = "apiVersion: v1\nkind: A\nmetadata: {}\n";

fn call(name: &str, argument: Value) -> Result<Value, String> {
    Session::unconfigured(&[]).provider.call_function(name, &[argument]).map_err(|it| it.message)
}

fn manifest(spec: Json) -> Json {
    json!({ "apiVersion": "v1", "kind": "A", "metadata": {}, "spec": spec })
}

#[test]
fn decoding_reads_scalars_as_kubernetes_does() {
    let yaml = format!("\u{feff}{HEAD}spec:\n- [0644, ~, 2030-01-31, on, 1e999]\n- |-\n  12\n");
    let expected = manifest(json!([[420, null, "2030-01-31", true, "1e999"], "12"]));
    for yaml in [yaml.replace('\n', "\r\n"), yaml] {
        assert_eq!(call("manifest_decode", Value::string(yaml)), Ok(value(&expected)));
    }
}

#[test]
fn documents_split_at_dashes_and_empty_ones_are_skipped() {
    let yaml =
        format!("---\n# none\n---\n{HEAD}spec: |\n  a\n  ---\n---\n{{}}\n---\n{HEAD}spec: 2\n---");
    let expected = json!([manifest(json!("a\n---\n")), manifest(json!(2))]);
    assert_eq!(call("manifest_decode_multi", Value::string(yaml)), Ok(value(&expected)));
}

#[test]
fn encoding_then_decoding_changes_nothing() {
    let strings =
        ["", "0644", "no", "a: b", "it's", "- a", " a", "a\n", "12:30", "*", &"long ".repeat(40)];
    let one = manifest(json!({ "strings": strings, "others": [1.5, null, [], {}], "1": true }));
    for (decoder, original) in
        [("manifest_decode_multi", json!([one, one])), ("manifest_decode", one)]
    {
        let yaml = call("manifest_encode", value(&original)).unwrap();
        assert_eq!(call(decoder, yaml), Ok(value(&original)));
    }
    let plain = call("manifest_encode", value(&manifest(json!(["a", "1"]))));
    assert_eq!(plain, Ok(Value::string(format!("{HEAD}spec:\n- a\n- \"1\"\n"))));
}

#[test]
fn what_is_no_manifest_is_refused() {
    for (name, argument, words) in [
        ("manifest_decode", json!("apiVersion: v1\nkind: A"), "missing the field \"metadata\""),
        ("manifest_decode", json!("# none"), "holds no manifest"),
        ("manifest_decode", json!(format!("{HEAD}---\n{HEAD}")), "use manifest_decode_multi"),
        ("manifest_decode", json!("a: ["), "not valid YAML (line"),
        ("manifest_decode_multi", json!(format!("{HEAD}---\n- 1")), "manifest 2 is not a mapping"),
        ("manifest_encode", json!({ "kind": "A" }), "missing the field \"apiVersion\""),
    ] {
        let message = call(name, value(&argument)).unwrap_err();
        assert!(message.contains(words), "{message}");
    }
}
