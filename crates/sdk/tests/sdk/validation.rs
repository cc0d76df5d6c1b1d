//! Rules on configurations.

use terrane_sdk::harness::UNKNOWN;
use terrane_sdk::prelude::*;

use crate::{Echo, harness};

fn schema() -> Schema {
    let rule =
        Table::new([string("cidr"), string("group"), int("port").check(check::between(1, 9))]);
    Schema::new([
        string("mode").check(check::one_of(["a", "b"])).conflicts_with("old"),
        string("old").deprecated("Use mode."),
        string("key").needs("mode").check(check::matches("^k", "a key")),
        strings("zones").max(2).check(check::each(check::length(1, 2))),
        blocks("rule", rule.check(check::exactly_one_of(["cidr", "group"]))),
    ])
    .timeout(Operation::Create, minutes(1))
}

#[tokio::test]
async fn each_fault_is_reported_at_its_argument() {
    let harness = harness(Echo::new(schema(), |_| ())).await;
    for (config, expected) in [
        (json!({ "mode": "c" }), r#""mode" must be one of "a", "b". (at .mode)"#),
        (
            json!({ "mode": "a", "old": "x" }),
            r#""mode" cannot be set together with "old". (at .mode)"#,
        ),
        (json!({ "key": "k" }), r#""key" can be set only together with "mode". (at .key)"#),
        (json!({ "key": "x", "mode": UNKNOWN }), r#""key" must be a key. (at .key)"#),
        (json!({ "zones": ["a", "b", "c"] }), "takes at most 2 element(s). (at .zones)"),
        (
            json!({ "zones": ["abc"] }),
            "has an element that must have between 1 and 2 characters. (at .zones)",
        ),
        (
            json!({ "rule": [{ "cidr": "c" }, {}] }),
            r#"Set exactly one of "cidr", "group". (at .rule[1])"#,
        ),
        (json!({ "rule": [{ "cidr": "c", "port": 1.5 }] }), "fits in 64 bits. (at .rule[0].port)"),
        (json!({ "rule": [{ "cidr": "c", "port": 10 }] }), "must be at most 9. (at .rule[0].port)"),
        (json!({ "timeouts": { "create": "-1m" } }), "(at .timeouts.create)"),
    ] {
        let failure = harness.object("t").plan(&config).await.unwrap_err();
        assert!(
            failure.0.len() == 1 && failure.to_string().ends_with(expected),
            "{config}: {failure}"
        );
    }
    assert_eq!(harness.warnings(), [r#"Argument "old" is deprecated: Use mode. (at .old)"#]);
}

#[tokio::test]
async fn what_is_unknown_is_not_judged() {
    let harness = harness(Echo::new(schema(), |_| ())).await;
    let config = json!({
        "mode": "a", "old": UNKNOWN, "zones": [UNKNOWN, "abc"], "rule": [{ "cidr": UNKNOWN, "group": "g" }],
        "timeouts": { "create": "1h30m" },
    });
    harness.object("t").plan(&config).await.unwrap();
}
