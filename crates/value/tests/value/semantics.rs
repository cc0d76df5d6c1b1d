//! Unknowns, marks, limits and messages, which recorded values cannot show.

use terrane_value::{
    ArithmeticError, Bound, Marks, Number, Refinement, Type, Value, convert, safe_prefix, unify,
};

use crate::{object, plain, ty, typed};

fn secret(value: Value) -> Value {
    value.with_marks(Marks::SENSITIVE)
}

#[test]
fn values_are_small() {
    assert!(size_of::<Value>() <= 32);
}

#[test]
fn equality_knows_what_it_can() {
    let unknown = || Value::unknown(Type::String);
    let prefixed =
        Value::refined(Type::String, Refinement { prefix: "p-".into(), ..Refinement::not_null() });
    let positive = Value::refined(
        Type::Number,
        Refinement {
            lower: Some(Bound { value: 0.into(), inclusive: false }),
            ..Refinement::default()
        },
    );
    let set_of = |value| Value::set(Type::Dynamic, vec![object([("a", value)])]);
    let cases = [
        (plain("null"), Value::null(Type::String), Some(true)),
        (plain("[null]"), Value::tuple(vec![Value::null(Type::String)]), Some(false)),
        (plain("[1]"), typed("[1]", r#"["list","number"]"#), Some(false)),
        (unknown(), unknown(), None),
        (Value::unknown(Type::tuple([Type::String])), plain("[null]"), Some(false)),
        (unknown(), plain("null"), None),
        (unknown(), plain("1"), Some(false)),
        (Value::dynamic(), plain("1"), None),
        (prefixed.clone(), plain("null"), Some(false)),
        (prefixed.clone(), plain(r#""q-1""#), Some(false)),
        (prefixed, plain(r#""p-1""#), None),
        (positive.clone(), plain("0"), Some(false)),
        (positive, plain("1"), None),
        (Value::tuple(vec![plain("1"), unknown()]), plain(r#"[2,"a"]"#), Some(false)),
        (Value::tuple(vec![plain("1"), unknown()]), plain(r#"[1,"a"]"#), None),
        (Value::tuple(vec![Value::dynamic()]), plain("[]"), Some(false)),
        (set_of(unknown()), set_of(plain(r#""a""#)), None),
        (set_of(unknown()), typed("[]", r#"["set",["object",{"a":"string"}]]"#), Some(false)),
    ];
    for (a, b, equal) in cases {
        assert_eq!(
            (a.equals(&b).as_bool(), b.equals(&a).as_bool()),
            (equal, equal),
            "{a:?} == {b:?}"
        );
        assert_eq!(a.same(&b), equal == Some(true));
    }
}

#[test]
fn unknown_set_elements_stay_apart() {
    let (null, unknown, known) =
        (Value::null(Type::String), Value::unknown(Type::String), Value::string("a"));
    let set = Value::set(
        Type::String,
        vec![null.clone(), Value::dynamic(), known.clone(), unknown.clone(), known.clone()],
    );
    assert_eq!(set.children(), [known, unknown.clone(), unknown, null]);
    assert_eq!(set.length_range(), (1, Some(4)));
    assert_eq!(
        convert(&set, &Type::list(Type::Dynamic)).unwrap(),
        Value::unknown(Type::list(Type::String))
    );
}

#[test]
fn converting_an_unknown_keeps_its_length() {
    let pair = Value::unknown_not_null(ty(r#"["tuple",["number","string"]]"#));
    let list = Value::list(Type::String, vec![Value::unknown(Type::String); 2]);
    assert_eq!(convert(&pair, &Type::list(Type::Dynamic)).unwrap(), list);
    assert_eq!(convert(&pair, &Type::set(Type::String)).unwrap().length_range(), (1, Some(2)));
}

#[test]
fn marks_follow_values() {
    let inner = Value::tuple(vec![secret(plain("1"))]);
    assert_eq!(
        convert(&inner, &Type::set(Type::String)).unwrap(),
        secret(typed("[1]", r#"["set","string"]"#))
    );
    assert_eq!(
        convert(&inner, &Type::list(Type::String)).unwrap().children(),
        [secret(Value::string("1"))]
    );
    assert_eq!(inner.equals(&plain("[1]")), secret(Value::bool(true)));
    assert_eq!(inner.equals(&plain("null")), secret(Value::bool(false)));
}

#[test]
fn a_rebuilt_object_unmarks_its_nulls() {
    let given = object([("a", secret(plain("null")))]);
    assert_eq!(
        convert(&given, &ty(r#"["object",{"a":"string"}]"#)).unwrap().deep_marks(),
        Marks::empty()
    );
    let typed = Value::tuple(vec![object([("a", secret(Value::null(Type::String)))])]);
    for (optional, marks) in [("", Marks::SENSITIVE), (r#",["a"]"#, Marks::empty())] {
        let list = ty(&format!(r#"["list",["object",{{"a":"string"}}{optional}]]"#));
        assert_eq!(convert(&typed, &list).unwrap().deep_marks(), marks);
    }
    assert_eq!(convert(&given, &Type::map(Type::String)).unwrap().deep_marks(), Marks::SENSITIVE);
}

#[test]
fn errors_and_debug_output_hide_marked_content() {
    let value = object([("a", secret(plain(r#"{"hunter2":"hunter2"}"#)))]);
    let wanted = ty(r#"["object",{"a":["map","number"]}]"#);
    for error in [convert(&value, &wanted).unwrap_err(), value.conforms_to(&wanted).unwrap_err()] {
        assert_eq!(error.path.to_string(), ".a");
        assert!(!format!("{error:?} {value:?}").contains("hunter2"));
    }
}

#[test]
fn conversion_errors_say_where_and_why() {
    let cases = [
        (
            r#"[{"a":[]}]"#,
            r#"["list",["map","string"]]"#,
            "[0].a: a string is required, but this is a tuple",
        ),
        (
            "{}",
            r#"["object",{"a":"bool","b":"bool","c":"bool"},["b"]]"#,
            r#"attributes "a" and "c" are required"#,
        ),
        ("[1]", r#"["tuple",[]]"#, "a tuple of length 0 is required, but this one has length 1"),
        (
            "[1,[]]",
            r#"["set","dynamic"]"#,
            "all elements of a set must have the same type, and no type fits all of these",
        ),
    ];
    for (value, to, message) in cases {
        assert_eq!(convert(&plain(value), &ty(to)).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_conversion_that_changes_nothing_shares_the_value() {
    let value = object([("a", typed("[1]", r#"["list","number"]"#))]);
    let converted = convert(&value, &ty(r#"["object",{"a":["list","number"]},["a"]]"#)).unwrap();
    assert!(std::ptr::eq(value.children(), converted.children()));
}

#[test]
fn large_inputs_unify_and_sort() {
    let item = |index: i64| {
        object([("n", if index == 0 { plain("null") } else { Value::number(index % 50_000) })])
    };
    let items = Value::tuple((0..100_000).map(item).collect());
    assert_eq!(convert(&items, &Type::set(Type::Dynamic)).unwrap().children().len(), 50_001);
    let shapes: Vec<_> =
        (0..20_000).map(|index| Type::object([(index.to_string().into(), Type::Bool)])).collect();
    assert_eq!(unify(&shapes), Some(Type::map(Type::Bool)));
}

#[test]
fn huge_magnitudes_are_refused() {
    for text in ["1e20000", "1e-20000", "1e999999999", "1e99999999999", "1p999999999"] {
        assert_eq!(Number::parse(text), None, "{text}");
    }
    let large = Number::parse("1e19000").unwrap();
    assert_eq!(large.mul(&large), Err(ArithmeticError::OutOfRange));
    assert_eq!(large.to_f64(), f64::INFINITY);
}

#[test]
fn a_safe_prefix_drops_what_may_combine() {
    for (text, prefix) in [("", ""), ("ab", "a"), ("ab-", "ab-"), ("ae\u{301}", "a"), ("a\r", "a")]
    {
        assert_eq!(safe_prefix(text), prefix);
    }
}
