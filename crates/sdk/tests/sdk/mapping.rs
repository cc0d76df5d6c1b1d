//! Both directions between an object and its API's JSON.

use terrane_sdk::prelude::*;

use crate::{Echo, harness};

const CAMEL: Convention = Convention { naming: Naming::Camel, omit_zero: true };

fn pod() -> Table {
    let number_if_it_can = |json: Json| {
        Ok(json.as_str().and_then(|it| it.parse::<i64>().ok()).map_or(json, Json::from))
    };
    let container = CAMEL.table([
        string("image_name"),
        string("port").convert(number_if_it_can, Ok),
        block("source", CAMEL.table([string("host_path")])).inline(),
    ]);
    CAMEL.table([
        blocks("container", container).api("spec.containers"),
        int("replicas").api("spec.replicas").send_zero(),
        string_map("node_labels").api("spec.nodeLabels"),
        boolean("is_paused"),
        string("uid").computed(),
        string("token").computed().kept_if_absent(),
        string("script").not_returned(),
        boolean("wait").local(),
        int("big"),
    ])
}

#[tokio::test]
async fn an_object_is_sent_as_its_api_spells_it_and_read_back() {
    let echo = Echo::new(Schema::new(pod()), |json| json["token"] = "once".into());
    let harness = harness(echo.clone()).await;
    let config = json!({
        "container": [{ "image_name": "a", "port": "80" }, { "port": "http", "source": [{ "host_path": "/" }] }],
        "replicas": 0, "is_paused": false, "node_labels": {}, "script": "s", "wait": true, "big": i64::MAX,
    });
    let mut object = harness.object("t");
    object.apply(&config).await.unwrap();
    let containers = json!([{ "imageName": "a", "port": 80 }, { "port": "http", "hostPath": "/" }]);
    let spec = json!({ "containers": containers, "replicas": 0 });
    assert_eq!(
        echo.held(),
        json!({ "spec": spec, "script": "s", "token": "once", "big": i64::MAX })
    );

    let applied = object.state().clone();
    echo.hold(json!({ "spec": spec, "big": i64::MAX.to_string(), "extra": 1 }));
    object.refresh().await.unwrap();
    assert_eq!(object.state().json(""), applied.json(""));
    assert_eq!(applied.text("token"), Some("once"));
}

#[test]
fn a_field_of_the_api_leads_back_to_its_argument() {
    for (field, expected) in [
        ("spec.containers[1].imageName", ".container[1].image_name"),
        ("spec.containers[0].hostPath", ".container[0].source[0].host_path"),
        ("spec.containers[0].other", ".container[0]"),
        ("spec.nodeLabels[a.io/b]", ".node_labels[\"a.io/b\"]"),
        ("wait", ""),
        ("", ""),
    ] {
        assert_eq!(pod().locate(field).to_string(), expected, "{field}");
    }
}

#[test]
fn an_answer_of_another_shape_is_an_error_that_quotes_nothing() {
    for (json, expected) in [
        (
            json!({ "big": "hush" }),
            "The API's value for \"big\" cannot be used: it is not of the type number.",
        ),
        (json!({ "spec": { "containers": "hush" } }), "\"container\" cannot be used"),
        (json!(["hush"]), "where an object was expected"),
    ] {
        let error = pod().from_json(&json, &pod().empty()).unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("hush"), "{error}");
    }
}

#[test]
fn a_variant_leaves_the_original_alone() {
    let original = pod();
    let variant = original.clone().edit("container.port", Field::computed).without(["uid"]);
    let is_computed = |it: &Table| {
        it.field("container").unwrap().table().unwrap().field("port").unwrap().is_computed()
    };
    assert!(is_computed(&variant) && !is_computed(&original));
    assert_eq!(variant.fields().len() + 1, original.fields().len());
}
