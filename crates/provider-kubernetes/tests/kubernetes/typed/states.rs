//! Old states, imports and identities.

use terrane_sdk::harness::Action;
use terrane_sdk::{Access, Json, json};

use super::cluster::{Cluster, assert_settled};
use super::{cron_job, named, stateful_set, with, workload};

#[tokio::test]
async fn a_state_from_before_templates_had_a_namespace_plans_nothing() {
    for (name, version, config, template) in [
        ("daemon_set_v1", 1, workload(json!({})), "template"),
        ("stateful_set_v1", 1, stateful_set(json!({})), "template"),
        ("cron_job_v1", 0, cron_job(), "job_template"),
    ] {
        let cluster = Cluster::new().await;
        let mut object = cluster.create(name, &config).await;
        let mut old = object.state().json("");
        old["spec"][0][template][0]["metadata"][0]
            .as_object_mut()
            .unwrap()
            .remove("namespace")
            .unwrap();
        object.load(version, &old).await.unwrap();
        assert_settled(&mut object, &config).await;
    }
}

#[tokio::test]
async fn states_of_version_0_load() {
    let cluster = Cluster::new().await;
    let resources = json!([{ "limits": [{ "cpu": "1", "memory": "" }], "requests": [] }]);
    let old = json!({ "metadata": { "self_link": "/a" }, "spec": { "replicas": 2 } });
    let mut object = cluster.object("deployment");
    object
        .load(0, &with(workload(json!({ "container": { "resources": resources } })), old))
        .await
        .unwrap();
    let resources = object.state().json("spec.template.spec.container.resources");
    assert_eq!(resources, json!([{ "limits": { "cpu": "1" }, "requests": {} }]));
    assert_eq!(object.state().text("spec.replicas"), Some("2"));

    for name in ["service", "ingress"] {
        let mut object = cluster.object(name);
        object.load(0, &json!({ "id": "a/b", "load_balancer_ingress": [] })).await.unwrap();
        assert_eq!(object.state().text("id"), Some("a/b"));
    }
}

#[tokio::test]
async fn an_object_is_imported_by_id_or_identity() {
    let identity = json!({ "api_version": "v1", "kind": "ConfigMap", "name": "a" });
    let (cluster, config) = (Cluster::new().await, named(json!({ "data": { "a": "b" } })));
    cluster.create("config_map_v1", &config).await;
    let (mut by_id, mut by_identity) =
        (cluster.object("config_map"), cluster.object("config_map_v1"));
    by_id.import("default/a").await.unwrap();
    by_identity.import_identity(&identity).await.unwrap();
    for object in [&mut by_id, &mut by_identity] {
        assert_eq!(object.plan(&config).await.unwrap().action, Action::None);
        let stored: Json = object.stored.identity.as_ref().unwrap().json("");
        assert_eq!(stored, with(identity.clone(), json!({ "namespace": "default" })));
    }
    let last = cluster.server.received().pop().unwrap();
    assert_eq!(last.path(), "/api/v1/namespaces/default/configmaps/a");
    for id in ["a", "/a", "a/b/c"] {
        let said = cluster.object("config_map_v1").import(id).await.unwrap_err().to_string();
        assert!(said.contains("NAMESPACE/NAME"), "{said}");
    }
}
