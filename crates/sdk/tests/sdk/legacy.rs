//! The rules of the older plugin SDK.

use terrane_sdk::prelude::*;

use crate::{Echo, harness, plan};

fn service() -> Echo {
    let port =
        [int("number").required(), string("protocol").default("TCP").replaces(), string("name")];
    let spec = [
        string_map("labels"),
        boolean("paused"),
        string("ip").optional_computed(),
        blocks("port", port),
        block("policy", [int("limit")]).optional_computed(),
    ];
    let schema = Schema::legacy([block("spec", spec).required(), boolean("wait").local()]);
    Echo::new(schema, |json| {
        json["spec"]["ip"] = "10.0.0.1".into();
        json["spec"]["policy"] = json!({ "limit": 3 });
    })
}

#[tokio::test]
async fn what_the_api_leaves_out_is_a_zero_value() {
    let harness = harness(service()).await;
    let mut object = harness.object("t");
    object.apply(&json!({ "spec": [{ "port": [{ "number": 80 }] }] })).await.unwrap();
    let mut expected = json!({ "id": "it", "wait": null, "spec": [{
        "labels": null, "paused": false, "ip": "10.0.0.1", "policy": [{ "limit": 3 }],
        "port": [{ "name": "", "number": 80, "protocol": "TCP" }],
    }] });
    assert_eq!(object.state().json(""), expected);
    object.refresh().await.unwrap();
    expected["spec"][0]["labels"] = json!({});
    assert_eq!(object.state().json(""), expected);
}

#[tokio::test]
async fn null_and_zero_values_are_no_change() {
    let spec = |spec| json!({ "spec": [spec] });
    for (before, after, expected) in [
        (json!({}), json!({}), "None"),
        (json!({}), json!({ "labels": {}, "paused": false, "ip": "" }), "None"),
        (json!({ "paused": true }), json!({}), "Update .spec[0].paused: true -> null"),
        (
            json!({}),
            json!({ "policy": [{ "limit": 4 }] }),
            "Update .spec[0].policy[0].limit: 3 -> 4",
        ),
        (
            json!({ "port": [{ "number": 1 }] }),
            json!({ "port": [{ "number": 1, "protocol": "UDP" }] }),
            "Replace .spec[0].port[0].protocol: 'TCP' -> 'UDP'",
        ),
    ] {
        assert_eq!(plan(service(), &spec(before), &spec(after)).await, expected);
    }
}
