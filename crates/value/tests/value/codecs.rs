//! Exact encodings, and bad input.

use terrane_value::{Bound, MAX_DEPTH, Number, Refinement, Type, Value, json, msgpack};

use crate::{object, plain, ty};

#[test]
fn msgpack_has_the_bytes_of_the_protocol() {
    let prefixed = Refinement { prefix: "ab".into(), ..Refinement::not_null() };
    let bounded = Refinement { lower: Some(Bound::inclusive(1)), ..Refinement::default() };
    let cases: [(Value, Type, &[u8]); 11] = [
        (plain("300"), Type::Number, b"\xcd\x01\x2c"),
        (plain("0.5"), Type::Number, b"\xcb\x3f\xe0\0\0\0\0\0\0"),
        (plain("0.1"), Type::Number, b"\xa30.1"),
        (plain("9223372036854775808"), Type::Number, b"\xb39223372036854775808"),
        (Value::number(Number::infinity(false)), Type::Number, b"\xcb\x7f\xf0\0\0\0\0\0\0"),
        (Value::dynamic(), Type::Dynamic, b"\xd4\0\0"),
        (plain("null"), Type::Dynamic, b"\xc0"),
        (plain("true"), Type::Dynamic, b"\x92\xc4\x06\"bool\"\xc3"),
        (Value::unknown(Type::Bool), Type::Dynamic, b"\x92\xc4\x06\"bool\"\xd4\0\0"),
        (
            Value::refined(Type::String, prefixed),
            Type::String,
            b"\xc7\x07\x0c\x82\x01\xc2\x02\xa2ab",
        ),
        (Value::refined(Type::Number, bounded), Type::Number, b"\xc7\x05\x0c\x81\x03\x92\x01\xc3"),
    ];
    for (value, ty, bytes) in cases {
        assert_eq!(msgpack::encode(&value, &ty).unwrap(), bytes, "{value:?}");
        assert_eq!(msgpack::decode(bytes, &ty).unwrap(), value);
    }
}

#[test]
fn msgpack_skips_refinements_that_it_does_not_know() {
    let decoded = msgpack::decode(b"\xc7\x07\x0c\x82\x63\x92\x01\x02\x01\xc2", &Type::String);
    assert_eq!(decoded.unwrap(), Value::unknown_not_null(Type::String));
}

#[test]
fn encoders_convert_to_the_type() {
    let list = Type::list(Type::String);
    assert_eq!(json::encode(&plain("[1,null]"), &list).unwrap(), r#"["1",null]"#);
    assert_eq!(msgpack::encode(&plain("[1,null]"), &list).unwrap(), b"\x92\xa11\xc0");
}

#[test]
fn json_strings_follow_go() {
    let value = plain(r#""<&>\u2028\b\u0001\ud83d\ude00\ud83d-e\u0301\/""#);
    assert_eq!(
        json::encode_plain(&value).unwrap(),
        "\"\\u003c\\u0026\\u003e\\u2028\\b\\u0001😀\u{fffd}-\u{e9}/\""
    );
}

#[test]
fn json_fills_in_missing_attributes_and_reads_old_primitives() {
    let ty = ty(r#"["object",{"a":"number","b":"string","c":"bool"}]"#);
    let wanted = object([
        ("a", Value::number(1)),
        ("b", Value::string("1.50")),
        ("c", Value::null(Type::Bool)),
    ]);
    assert_eq!(json::decode(r#" {"b": 1.50, "a": "1"} "#, &ty).unwrap(), wanted);
    assert_eq!(
        json::decode(r#"{"d":1}"#, &ty).unwrap_err().to_string(),
        r#"unsupported attribute "d""#
    );
    assert_eq!(
        json::decode(r#"{"a":[]}"#, &ty).unwrap_err().to_string(),
        ".a: a number is required"
    );
}

#[test]
fn bad_json_is_refused() {
    let bad = [
        "",
        "01",
        "1.",
        "-",
        "1e",
        "[1,]",
        "[1 2]",
        "{a:1}",
        r#"{"a":1,}"#,
        "\"\n\"",
        r#""\x""#,
        r#""\u+123""#,
        "nul",
        "1 1",
        "1e99999",
        r#"{"a":1,"a":""}"#,
    ];
    for text in bad {
        assert!(json::decode_implied(text).is_err(), "{text}");
    }
    assert_eq!(
        json::decode_implied("[\n  x").unwrap_err().message,
        "invalid JSON at line 2, column 3: expected a value"
    );
    let mixed = r#"[{"value":1,"type":"number"},{"value":true,"type":"bool"}]"#;
    assert!(json::decode(mixed, &Type::list(Type::Dynamic)).is_err());
}

#[test]
fn whatever_depth_is_written_can_be_read() {
    let nested = |depth| (0..depth).fold(Value::bool(true), |inner, _| object([("a", inner)]));
    let check = move || {
        let (deepest, too_deep) = (nested(MAX_DEPTH - 1), nested(MAX_DEPTH));
        let any = &Type::Dynamic;
        assert_eq!(json::decode(&json::encode(&deepest, any).unwrap(), any).unwrap(), deepest);
        assert_eq!(
            msgpack::decode(&msgpack::encode(&deepest, any).unwrap(), any).unwrap(),
            deepest
        );
        assert_eq!(
            serde_json::from_str::<Type>(&serde_json::to_string(&deepest.ty()).unwrap()).unwrap(),
            deepest.ty()
        );
        assert!(json::encode(&too_deep, any).is_err() && msgpack::encode(&too_deep, any).is_err());
        assert!(
            json::decode_implied(&"[".repeat(1_000_000))
                .unwrap_err()
                .message
                .contains("levels deep")
        );
        assert!(
            json::decode_type(&r#"["list","#.repeat(100_000))
                .unwrap_err()
                .message
                .contains("levels deep")
        );
        assert!(
            msgpack::decode(&b"\x92\xc4\x09\"dynamic\"".repeat(100_000), any)
                .unwrap_err()
                .message
                .contains("levels deep")
        );
    };
    std::thread::Builder::new().stack_size(8 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn an_empty_tuple_type_may_be_written_with_null() {
    assert_eq!(ty(r#"["tuple",null]"#), Type::tuple([]));
}

#[test]
fn a_short_message_cannot_stand_for_endless_unknown_elements() {
    // Not null, and both the least and the greatest length are 600,000.
    let list = b"\xc7\x0f\x0c\x83\x01\xc2\x05\xce\x00\x09\x27\xc0\x06\xce\x00\x09\x27\xc0";
    let lists = Type::list(Type::list(Type::Bool));
    let one = msgpack::decode(&[&b"\x91"[..], list].concat(), &lists).unwrap();
    assert_eq!(one.children()[0].children().len(), 600_000);
    let two = msgpack::decode(&[&b"\x92"[..], list, list].concat(), &lists);
    assert!(two.unwrap_err().message.contains("more than 1048576 elements"));
}

#[test]
fn only_terminals_get_the_upper_controls_escaped() {
    let (document, mut stored) = ("[\"<\u{9b}£\u{2028}…\"]", String::new());
    terrane_value::json::write_safe_for_html(&mut stored, document);
    assert_eq!(stored, "[\"\\u003c\u{9b}£\\u2028…\"]");
    let shown = terrane_value::json::safe_for_terminals(document.into());
    assert_eq!(shown, r#"["\u003c\u009b£\u2028…"]"#);
}

#[test]
fn json_for_terminals_has_no_delete_and_no_override_of_direction() {
    let shown = terrane_value::json::safe_for_terminals("[\n\"\x7f\u{202e}\u{2066}→\"]".into());
    assert_eq!(shown, "[\n\"\\u007f\\u202e\\u2066→\"]");
}
