//! What a plan must never print, even where the peers do.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use terrane_addr::{ModulePath, ProviderAddr, ProviderConfig};
use terrane_plan::{Action, Change, Plan};
use terrane_render::{Style, human};
use terrane_value::{Marks, Type, Value};

use crate::recording::builtin_schemas;

/// The plan for a `terraform_data` whose input changes.
fn update(before: Value, after: Value) -> String {
    let object = |input: Value, output: Value| {
        let others = [("id", Value::string("i")), ("triggers_replace", Value::null(Type::Dynamic))];
        Value::object(
            others
                .into_iter()
                .chain([("input", input), ("output", output)])
                .map(|(name, it)| (name.into(), it)),
        )
    };
    let provider = ProviderConfig {
        module: ModulePath::root(),
        provider: ProviderAddr::builtin(),
        alias: None,
    };
    let (before, after) =
        (object(before.clone(), before.unmarked_deep()), object(after, Value::dynamic()));
    let change =
        Change::new("terraform_data.a".parse().unwrap(), provider, Action::Update, before, after);
    human::plan(
        &Plan { changes: vec![change], ..Plan::default() },
        &builtin_schemas(),
        Style::default(),
    )
    .unwrap()
}

fn secret(value: Value) -> Value {
    value.with_marks(Marks::SENSITIVE)
}

#[test]
fn a_sensitive_input_is_not_shown_as_the_output() {
    let text = update(secret(Value::string("hunter2")), secret(Value::string("hunter3")));
    assert!(
        text.contains("      ~ input  = (sensitive value)\n      ~ output = (sensitive value)\n"),
        "{text}"
    );
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(secret(Value::string("hunter2"))),
        Just(secret(Value::object([("hunter2".into(), Value::string("{\"hunter2\":\n1}"))]))),
        Just(Value::null(Type::Dynamic)),
        "[a\n\r\x1b\u{9b}]{0,4}".prop_map(Value::string),
        Just(Value::string("[\"\\u001b\\n\\r\"]")),
    ];
    leaf.prop_recursive(3, 16, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::tuple),
            prop::collection::vec(("[ab\x1b]".prop_map(Into::into), inner), 0..3)
                .prop_map(Value::object),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn neither_secrets_nor_controls_are_printed(before in values(), after in values()) {
        let text = human::value(&before) + &update(before, after);
        prop_assert!(!text.contains("hunter2") && !text.contains(|c: char| c.is_control() && c != '\n'), "{text}");
    }
}
