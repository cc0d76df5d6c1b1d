//! Bad arguments, refusals and waits that fail.

use terrane_sdk::{Access, json};
use terrane_testkit::http::Reply;

use super::cluster::Cluster;
use super::{job, named, with, workload};
use crate::api::status;

#[tokio::test]
async fn slips_are_found_before_any_request() {
    let labels = |labels| named(json!({ "metadata": { "labels": labels } }));
    let container = |more| workload(json!({ "container": more }));
    let volume = |volume| workload(json!({ "volume": [volume] }));
    let probe = json!([{ "tcp_socket": [{ "port": "1" }, { "port": "2" }] }]);
    let recreate =
        json!({ "spec": { "strategy": [{ "type": "Recreate", "rolling_update": [{}] }] } });
    let cases = [
        ("config_map_v1", json!({ "metadata": [{ "name": "A" }] }), "a DNS name", "name"),
        ("config_map_v1", labels(json!({ "a/b/c": "" })), "has a key that", "labels"),
        ("config_map_v1", labels(json!({ "a": "b c" })), "has an element that", "labels"),
        ("secret_v1", named(json!({ "binary_data": { "a": "!" } })), "Base64", "binary_data"),
        ("secret_v1", named(json!({ "data_wo": { "a": "b" } })), "data_wo_revision", "data_wo"),
        ("deployment_v1", container(json!({ "args": [null] })), "cannot hold null", "args"),
        (
            "deployment_v1",
            container(json!({ "resources": [{ "limits": { "cpu": "1K" } }] })),
            "a quantity",
            "limits",
        ),
        ("deployment_v1", container(json!({ "liveness_probe": probe })), "only once", "tcp_socket"),
        (
            "deployment_v1",
            volume(json!({ "secret": [{ "default_mode": "644" }] })),
            "octal",
            "default_mode",
        ),
        (
            "deployment_v1",
            volume(json!({ "local": [{ "path": "/" }] })),
            "only a persistent volume",
            "local",
        ),
        ("deployment_v1", with(workload(json!({})), recreate), "RollingUpdate", "rolling_update"),
        (
            "pod_disruption_budget",
            named(json!({ "spec": [{ "selector": [{}] }] })),
            "all of them",
            "selector",
        ),
    ];
    let cluster = Cluster::new().await;
    for (name, config, words, argument) in cases {
        let said = cluster.object(name).apply(&config).await.unwrap_err().to_string();
        assert!(said.contains(words) && said.ends_with(&format!(".{argument})")), "{said}");
    }
    assert_eq!(cluster.server.received().len(), 0);
}

#[tokio::test]
async fn a_refusal_is_shown_at_its_argument() {
    let causes =
        json!([{ "field": "spec.template.spec.containers[0].image", "message": "Required value" }]);
    let invalid = json!({ "kind": "Status", "reason": "Invalid", "details": { "causes": causes } });
    let cases = [
        (
            Reply::json(422, &invalid),
            "Required value (at .spec[0].template[0].spec[0].container[0].image)",
        ),
        (status(409, "AlreadyExists", "taken"), "ID \"default/a\". (at .metadata[0].name)"),
        (
            status(404, "NotFound", "namespaces \"default\" not found"),
            "(at .metadata[0].namespace)",
        ),
    ];
    let cluster = Cluster::new().await;
    for (reply, ending) in cases {
        cluster.state().refusals.push(("POST", reply));
        let mut object = cluster.object("deployment_v1");
        let said = object.apply(&workload(json!({}))).await.unwrap_err().to_string();
        assert!(said.ends_with(ending) && object.state().is_null(), "{said}");
    }
}

#[tokio::test]
async fn only_the_servers_404_removes_an_object() {
    let cluster = Cluster::new().await;
    let mut object = cluster.create("config_map_v1", &named(json!({}))).await;
    for reply in
        [status(403, "Forbidden", "no"), status(410, "Gone", "no"), Reply::new(404, "proxy")]
    {
        cluster.state().refusals.push(("GET", reply));
        assert!(object.refresh().await.is_err() && !object.state().is_null());
    }
    cluster.state().object.take();
    assert_eq!(object.clone().refresh().await, Ok(false));
    assert_eq!(object.destroy().await, Ok(()));
}

#[tokio::test]
async fn a_cluster_without_the_stable_version_is_not_taken_for_empty() {
    let said = Cluster::new().await.object("cron_job").import("default/a").await.unwrap_err();
    assert!(said.to_string().contains("does not serve CronJob in batch/v1"), "{said}");
}

#[tokio::test]
async fn a_failed_wait_keeps_the_object_and_says_why() {
    let late = json!({ "wait_for_rollout": true, "timeouts": { "create": "1s" }, "spec": { "replicas": "2" } });
    let failed = json!([{ "type": "Failed", "status": "True", "reason": "BackoffLimitExceeded" }]);
    let cases = [
        ("deployment_v1", with(workload(json!({})), late), "time limit of 1s"),
        (
            "job_v1",
            with(job(json!({})), json!({ "wait_for_completion": true })),
            "BackoffLimitExceeded",
        ),
    ];
    for (name, config, words) in cases {
        let cluster = Cluster::adding(json!({ "status": { "conditions": failed } })).await;
        let mut object = cluster.object(name);
        let said = object.apply(&config).await.unwrap_err().to_string();
        assert!(said.contains(words) && said.contains("Failed: no such image"), "{said}");
        assert_eq!(object.state().text("id"), Some("default/a"));
    }
}

#[tokio::test]
async fn a_load_balancer_is_awaited() {
    let cluster = Cluster::new().await;
    let ready = json!({
        "metadata": { "namespace": "default", "name": "a" },
        "status": { "loadBalancer": { "ingress": [{ "ip": "192.0.2.1" }] } },
    });
    cluster.state().refusals =
        vec![("GET", Reply::json(200, &json!({}))), ("GET", Reply::json(200, &ready))];
    let mut service = cluster.object("service_v1");
    service.apply(&named(json!({ "spec": [{ "type": "LoadBalancer" }] }))).await.unwrap();
    assert_eq!(service.state().text("status.load_balancer.ingress.ip"), Some("192.0.2.1"));
}
