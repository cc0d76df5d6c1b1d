//! What is drift, what an update touches, and what needs a new object.

use terrane_sdk::harness::{Action, UNKNOWN};
use terrane_sdk::{Access, Json, json};

use super::cluster::{Cluster, assert_settled};
use super::{claim, cron_job, job, named, pod_spec, stateful_set, with, workload};
use crate::api::status;

fn labelled(labels: Json) -> Json {
    named(json!({ "metadata": { "labels": labels } }))
}

#[tokio::test]
async fn others_keys_are_hidden_from_resources_and_left_alone() {
    let settings = json!({ "ignore_labels": ["^tool/"], "ignore_annotations": ["noise$"] });
    let cluster = Cluster::configured(settings).await;
    let config = labelled(json!({ "tool/ours": "1", "kubernetes.io/ours": "1" }));
    let mut object = cluster.create("config_map_v1", &config).await;
    let labels = json!({ "tool/theirs": "1", "pv.kubernetes.io/bound": "1" });
    let annotations = json!({ "some-noise": "1", "kubectl.kubernetes.io/applied": "1" });
    cluster.meddle(json!({ "metadata": { "labels": labels, "annotations": annotations } }));
    assert_settled(&mut object, &config).await;

    let found = cluster.provider.read("kubernetes_config_map_v1", named(json!({}))).await.unwrap();
    assert_eq!(found.items("metadata.labels").len(), 4);
    assert_eq!(found.json("metadata.annotations"), annotations);

    object.apply(&named(json!({}))).await.unwrap();
    assert_eq!(cluster.stored("/metadata/labels"), labels);
    assert_eq!(cluster.stored("/metadata/annotations"), annotations);

    for key in ["plain", "app.kubernetes.io/name", "service.beta.kubernetes.io/x", "some-noise"] {
        cluster.meddle(json!({ "metadata": { "labels": { key: "1" } } }));
        assert_eq!(object.apply(&named(json!({}))).await, Ok(Action::Update), "{key}");
        assert_eq!(cluster.stored("/metadata/labels"), labels);
    }
}

#[tokio::test]
async fn the_labels_that_a_job_is_given_are_hidden() {
    let labels = json!({
        "controller-uid": "u", "job-name": "a",
        "batch.kubernetes.io/controller-uid": "u", "batch.kubernetes.io/job-name": "a",
    });
    let metadata = json!({ "labels": labels });
    let spec =
        json!({ "selector": { "matchLabels": labels }, "template": { "metadata": metadata } });
    for (name, config, spec) in [
        ("job_v1", job(json!({})), spec.clone()),
        ("cron_job_v1", cron_job(), json!({ "jobTemplate": { "spec": spec } })),
    ] {
        let cluster = Cluster::adding(json!({ "metadata": metadata, "spec": spec })).await;
        let state = cluster.create(name, &config).await.state().json("").to_string();
        assert!(!state.contains("controller-uid") && !state.contains("job-name"), "{state}");
    }
}

#[tokio::test]
async fn an_update_keeps_what_it_does_not_know_and_outlasts_a_conflict() {
    let image = |image| workload(json!({ "container": { "image": image } }));
    let cluster = Cluster::new().await;
    let mut object = cluster.create("deployment_v1", &image("old")).await;
    let pod = json!({ "hostUsers": false, "containers": { "resizePolicy": [] } });
    let spec = json!({ "replicas": 7, "template": { "spec": pod } });
    cluster.meddle(json!({ "metadata": { "resourceVersion": "5" }, "spec": spec }));
    let newer = json!({ "spec": { "template": { "spec": { "containers": { "image": "new" } } } } });
    let expected = with(cluster.stored(""), newer);
    cluster.state().refusals.push(("PATCH", status(409, "Conflict", "it has changed")));
    object.apply(&image("new")).await.unwrap();
    assert_eq!(cluster.stored(""), expected);
    let patch = cluster.server.received().pop().unwrap();
    assert_eq!(patch.json()["metadata"], json!({ "resourceVersion": "5" }));
    assert_eq!(patch.query("fieldValidation").as_deref(), Some("Strict"));
}

#[tokio::test]
async fn a_templates_namespace_moves_nothing_and_replaces() {
    let template = |namespace| json!({ "metadata": { "namespace": namespace } });
    for (name, config, key) in [
        ("daemon_set_v1", workload(json!({})), "template"),
        ("stateful_set_v1", stateful_set(json!({})), "template"),
        ("cron_job_v1", cron_job(), "job_template"),
    ] {
        let config =
            |namespace| with(config.clone(), json!({ "spec": { key: template(namespace) } }));
        let cluster = Cluster::new().await;
        let mut object = cluster.create(name, &config("x")).await;
        assert!(cluster.server.received()[0].path().contains("/namespaces/default/"), "{name}");
        assert_eq!(object.plan(&config("y")).await.unwrap().action, Action::Replace, "{name}");
    }
}

#[tokio::test]
async fn only_what_cannot_change_replaces() {
    use Action::{Replace, Update};
    let pod = || named(json!({ "spec": pod_spec(json!({})) }));
    let data = |immutable: bool| named(json!({ "immutable": immutable, "data": { "a": "1" } }));
    let size = |size| json!({ "spec": { "resources": { "requests": { "storage": size } } } });
    let image = json!({ "container": { "image": "other" } });
    let in_template = json!({ "spec": { "template": { "spec": image } } });
    let cases = [
        ("config_map_v1", data(false), json!({ "data": { "a": "2" } }), Update),
        ("config_map_v1", data(false), json!({ "immutable": true }), Update),
        ("config_map_v1", data(false), json!({ "metadata": { "name": UNKNOWN } }), Replace),
        ("config_map_v1", data(false), json!({ "metadata": { "namespace": "other" } }), Replace),
        ("config_map_v1", data(false), json!({ "data": { "absent": null } }), Action::None),
        ("config_map_v1", data(true), json!({ "data": { "a": "2" } }), Replace),
        ("config_map_v1", data(true), labelled(json!({ "a": "b" })), Update),
        ("secret_v1", data(true), json!({ "immutable": false }), Replace),
        ("persistent_volume_claim_v1", claim("2Gi"), size("3Gi"), Update),
        ("persistent_volume_claim_v1", claim("2Gi"), size("2048Mi"), Action::None),
        ("persistent_volume_claim_v1", claim("2Gi"), size("2G"), Update),
        ("persistent_volume_claim_v1", claim("2Gi"), size(UNKNOWN), Update),
        ("pod_v1", pod(), json!({ "spec": image }), Replace),
        ("pod_v1", pod(), json!({ "spec": { "active_deadline_seconds": 5 } }), Update),
        ("job_v1", job(json!({})), in_template.clone(), Replace),
        ("deployment_v1", workload(json!({})), in_template, Update),
    ];
    for (name, config, change, action) in cases {
        let cluster = Cluster::adding(json!({ "status": { "phase": "Running" } })).await;
        let mut object = cluster.create(name, &config).await;
        let planned = object.plan(&with(config, change.clone())).await.unwrap();
        assert_eq!(planned.action, action, "{name}: {change}");
    }
}

#[tokio::test]
async fn an_absent_object_gives_a_data_source_only_an_id() {
    let cluster = Cluster::new().await;
    let found = cluster.provider.read("kubernetes_config_map_v1", named(json!({}))).await.unwrap();
    assert_eq!((found.text("id"), found.json("data")), (Some("default/a"), Json::Null));
}
