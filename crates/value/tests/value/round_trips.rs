//! Properties of random values.

use std::hash::{BuildHasher, RandomState};

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use terrane_value::{Bound, Marks, Number, Refinement, Str, Type, Value, convert, json, msgpack};

fn text() -> impl Strategy<Value = Str> {
    vec(any::<char>(), 0..4).prop_map(|chars| String::from_iter(chars).into())
}

fn number() -> impl Strategy<Value = Number> {
    let decimal = (any::<i128>(), -45..10)
        .prop_map(|(digits, exponent)| Number::parse(&format!("{digits}e{exponent}")).unwrap());
    prop_oneof![
        any::<i64>().prop_map(Number::from),
        (-1e9..1e9).prop_map(|float| Number::from_f64(float).unwrap()),
        decimal
    ]
}

fn any_type() -> impl Strategy<Value = Type> {
    prop_oneof![Just(Type::Bool), Just(Type::Number), Just(Type::String)].prop_recursive(
        3,
        12,
        3,
        |inner| {
            prop_oneof![
                inner.clone().prop_map(Type::list),
                inner.clone().prop_map(Type::set),
                inner.clone().prop_map(Type::map),
                vec(inner.clone(), 0..3).prop_map(Type::tuple),
                btree_map(text(), inner, 0..4).prop_map(Type::object),
            ]
        },
    )
}

fn unknown(ty: Type) -> impl Strategy<Value = Value> {
    let bound = || {
        proptest::option::of(
            (number(), any::<bool>()).prop_map(|(value, inclusive)| Bound { value, inclusive }),
        )
    };
    (any::<bool>(), text(), bound(), bound(), 0..2usize, proptest::option::of(1..4usize)).prop_map(
        move |(not_null, prefix, lower, upper, min_length, max_length)| {
            Value::refined(
                ty.clone(),
                Refinement { not_null, prefix, lower, upper, min_length, max_length },
            )
        },
    )
}

fn value_of(ty: Type, unknowns: u32) -> BoxedStrategy<Value> {
    let children: Vec<_> =
        ty.children().iter().map(|child| value_of(child.clone(), unknowns)).collect();
    let known = match ty.clone() {
        Type::Bool => any::<bool>().prop_map(Value::bool).boxed(),
        Type::Number => number().prop_map(Value::number).boxed(),
        Type::String | Type::Dynamic => text().prop_map(Value::string).boxed(),
        Type::List(element) => vec(children[0].clone(), 0..4)
            .prop_map(move |values| Value::list((*element).clone(), values))
            .boxed(),
        Type::Set(element) => vec(children[0].clone(), 0..4)
            .prop_map(move |values| Value::set((*element).clone(), values))
            .boxed(),
        Type::Map(element) => btree_map(text(), children[0].clone(), 0..4)
            .prop_map(move |entries| Value::map((*element).clone(), entries))
            .boxed(),
        Type::Tuple(_) => children.prop_map(Value::tuple).boxed(),
        Type::Object(object) => {
            children.prop_map(move |values| Value::object_like(&object, values)).boxed()
        }
    };
    let present = prop_oneof![8 => known, 1 => Just(Value::null(ty.clone()))].boxed();
    if unknowns == 0 { present } else { prop_oneof![8 => present, unknowns => unknown(ty)].boxed() }
}

/// `unknowns` is their weight against 8 for known values.
fn value(unknowns: u32) -> impl Strategy<Value = Value> {
    any_type().prop_flat_map(move |ty| value_of(ty, unknowns))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn skipping_accepts_exactly_what_is_json(value in value(0), at: usize, noise in r#"[]\[{}",:\\\n 0e.-]{0,2}"#, cut in 0..3_usize) {
        let pretty = serde_json::from_str::<serde_json::Value>(&json::encode(&value, &Type::Dynamic)?)?;
        let mut text: Vec<char> = format!("{pretty:#}").chars().collect();
        let at = at % text.len();
        text.splice(at..text.len().min(at + cut), noise.chars());
        let text = String::from_iter(text);
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        prop_assert_eq!(json::Reader::whole(&text, json::Reader::skip).is_ok(), is_json, "{}", text);
    }

    #[test]
    fn json_gives_the_value_back(value in value(0)) {
        let hasher = RandomState::new();
        for ty in [value.ty(), Type::Dynamic] {
            let decoded = json::decode(&json::encode(&value, &ty)?, &ty)?;
            prop_assert_eq!(&decoded, &value);
            prop_assert_eq!(hasher.hash_one(&decoded), hasher.hash_one(&value));
        }
    }

    #[test]
    fn msgpack_gives_the_value_back(value in value(2)) {
        for ty in [value.ty(), Type::Dynamic] {
            prop_assert_eq!(&msgpack::decode(&msgpack::encode(&value, &ty)?, &ty)?, &value);
        }
    }

    #[test]
    fn plain_json_converts_back(value in value(0)) {
        let text = json::encode_plain(&value)?;
        serde_json::from_str::<serde_json::Value>(&text)?;
        prop_assert_eq!(convert(&json::decode_implied(&text)?, &value.ty())?, value);
    }

    #[test]
    fn types_survive_serde(ty in any_type()) {
        prop_assert_eq!(serde_json::from_str::<Type>(&serde_json::to_string_pretty(&ty)?)?, ty);
    }

    #[test]
    fn cut_input_is_refused(value in value(0), cut in any::<prop::sample::Index>()) {
        let bytes = msgpack::encode(&value, &Type::Dynamic)?;
        prop_assert!(msgpack::decode(&bytes[..cut.index(bytes.len())], &Type::Dynamic).is_err());
        let text = json::encode(&value, &Type::Dynamic)?;
        prop_assert!(json::decode(&text[..text.floor_char_boundary(cut.index(text.len()))], &Type::Dynamic).is_err());
    }

    #[test]
    fn damaged_msgpack_conforms_or_is_refused(value in value(2), at in any::<prop::sample::Index>(), byte: u8) {
        let mut bytes = msgpack::encode(&value, &value.ty())?;
        *at.get_mut(&mut bytes) = byte;
        if let Ok(decoded) = msgpack::decode(&bytes, &value.ty()) {
            prop_assert_eq!(decoded.ty(), value.ty());
        }
    }

    #[test]
    fn marks_come_back_from_their_paths(value in value(2), choice: u64) {
        fn scatter(value: &Value, choice: &mut u64) -> Value {
            *choice = choice.rotate_right(2);
            let marks = if choice.is_multiple_of(4) { Marks::SENSITIVE } else { Marks::empty() };
            value.map_children(|_, child| scatter(child, choice)).with_marks(marks)
        }
        let marked = scatter(&value, &mut { choice });
        prop_assert_eq!(&marked.unmarked_deep(), &value);
        prop_assert_eq!(value.with_marked_paths(&marked.marked_paths(Marks::SENSITIVE), Marks::SENSITIVE), marked);
    }

    #[test]
    fn sets_have_one_order(values in any_type().prop_flat_map(|ty| vec(value_of(ty, 0), 0..8))) {
        let set = Value::set(Type::Dynamic, values.clone());
        prop_assert_eq!(&Value::set(Type::Dynamic, values.iter().rev().chain(&values).cloned().collect()), &set);
        for value in values {
            prop_assert_eq!(set.child(&terrane_value::Step::Element(value.clone())), Some(&value));
        }
    }

    #[test]
    fn floats_are_kept_exactly(float in prop::num::f64::ANY.prop_filter("finite", |float| float.is_finite())) {
        prop_assert_eq!(Number::from_f64(float).unwrap().to_f64().to_bits(), float.to_bits());
        prop_assert_eq!(Number::parse(&format!("{float:e}")).unwrap().to_f64().to_bits(), float.to_bits());
    }
}
