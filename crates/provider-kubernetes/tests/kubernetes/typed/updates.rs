//! Updates of objects in which the server has chosen some of the values.

use terrane_sdk::harness::{Action, UNKNOWN};
use terrane_sdk::{Json, json};
use terrane_testkit::http::Reply;

use super::cluster::Cluster;
use super::{named, with, workload};

/// Creates an object to which the server adds `chosen`, and updates it.
async fn updated(name: &str, chosen: Json, before: Json, after: Json) -> Json {
    let cluster = Cluster::adding(chosen).await;
    let mut object = cluster.create(name, &before).await;
    assert_eq!(object.apply(&after).await, Ok(Action::Update));
    cluster.stored("")
}

#[tokio::test]
async fn a_port_keeps_its_own_target_and_node_port() {
    let service = |ports| named(json!({ "spec": [{ "type": "NodePort", "port": ports }] }));
    let chosen = json!({ "spec": { "ports": { "targetPort": 80, "nodePort": 30080 } } });
    let both = json!([{ "name": "https", "port": 443 }, { "name": "http", "port": 80 }]);
    for (before, after, expected) in [
        (json!([{ "name": "http", "port": 80 }]), both.clone(), json!([[null, null], [80, 30080]])),
        (json!([{ "port": 80 }]), both, json!([[null, null], [80, 30080]])),
        (json!([{ "name": "a", "port": 80 }]), json!([{ "port": 81 }]), json!([[80, 30080]])),
    ] {
        let object = updated("service_v1", chosen.clone(), service(before), service(after)).await;
        let ports = object["spec"]["ports"].as_array().unwrap().iter();
        let found: Json = ports.map(|it| json!([it["targetPort"], it["nodePort"]])).collect();
        assert_eq!(found, expected);
    }
}

#[tokio::test]
async fn a_new_container_inherits_nothing_from_the_one_that_it_displaces() {
    let proxy = json!({ "name": "proxy", "image": "i" });
    let sidecar = with(proxy.clone(), json!({ "restart_policy": "Always" }));
    let limits = json!({ "limits": { "cpu": "1" } });
    let chosen = json!({ "spec": { "template": { "spec": { "initContainers": { "resources": limits } } } } });
    let config = |containers| workload(json!({ "init_container": containers }));
    let once = json!({ "name": "once", "image": "i", "resources": [{}] });
    let (before, after) = (config(json!([sidecar])), config(json!([once, sidecar])));
    let object = updated("deployment_v1", chosen.clone(), before.clone(), after).await;
    let containers = &object["spec"]["template"]["spec"]["initContainers"];
    assert_eq!(containers[0]["restartPolicy"], Json::Null);
    assert_eq!(containers[0]["resources"]["limits"], Json::Null);
    assert_eq!(containers[1]["resources"], limits);

    let cluster = Cluster::adding(chosen).await;
    let mut object = cluster.create("deployment_v1", &before).await;
    let unnamed = config(json!([with(proxy, json!({ "name": UNKNOWN }))]));
    let changes = object.plan(&unnamed).await.unwrap().differences();
    assert!(changes.iter().any(|it| it.contains("restart_policy")), "{changes:?}");
}

#[tokio::test]
async fn a_subject_of_another_kind_gets_its_own_api_group() {
    let role = json!([{ "api_group": "rbac.authorization.k8s.io", "kind": "Role", "name": "r" }]);
    let binding =
        |kind| named(json!({ "role_ref": role, "subject": [{ "kind": kind, "name": "s" }] }));
    let chosen = json!({ "subjects": { "apiGroup": "rbac.authorization.k8s.io" } });
    let object =
        updated("role_binding_v1", chosen, binding("Group"), binding("ServiceAccount")).await;
    assert_eq!(object["subjects"][0]["apiGroup"], Json::Null);
}

#[tokio::test]
async fn a_volume_forgets_its_binding_only_for_another_claim() {
    let volume = |claim, size| {
        named(json!({ "spec": [{
            "access_modes": ["ReadWriteOnce"],
            "capacity": { "storage": size },
            "claim_ref": [{ "name": claim }],
            "persistent_volume_source": [{ "host_path": [{ "path": "/a" }] }],
        }] }))
    };
    let bound = json!({ "spec": { "claimRef": { "uid": "u" } }, "status": { "phase": "Bound" } });
    for (claim, uid) in [("old", json!("u")), ("new", Json::Null)] {
        let (before, after) = (volume("old", "1Gi"), volume(claim, "2Gi"));
        let object = updated("persistent_volume_v1", bound.clone(), before, after).await;
        let found = &object["spec"]["claimRef"];
        assert_eq!((&found["name"], &found["uid"]), (&json!(claim), &uid));
    }
}

#[tokio::test]
async fn a_refused_patch_does_not_quote_the_object() {
    let message = r#"Invalid value: "{\"data\":{\"k\":\"aHVudGVyMg==\"}}": unknown field "x""#;
    let details = json!({ "causes": [{ "field": "patch", "message": message }] });
    let invalid =
        json!({ "kind": "Status", "reason": "Invalid", "message": message, "details": details });
    let cluster = Cluster::new().await;
    let mut secret = cluster.create("secret_v1", &named(json!({}))).await;
    cluster.state().refusals.push(("PATCH", Reply::json(422, &invalid)));
    let changed = named(json!({ "data": { "k": "hunter2" } }));
    let said = secret.apply(&changed).await.unwrap_err().to_string();
    assert!(said.contains(r#"unknown field "x""#) && !said.contains("aHVudGVyMg"), "{said}");
}

#[tokio::test]
async fn the_path_that_a_probe_is_given_is_no_change() {
    let container = json!({ "livenessProbe": { "httpGet": { "path": "/" } } });
    let chosen = json!({ "spec": { "template": { "spec": { "containers": container } } } });
    let probe = json!([{ "http_get": [{ "port": "80" }] }]);
    let config = workload(json!({ "container": { "liveness_probe": probe } }));
    let cluster = Cluster::adding(chosen).await;
    let mut object = cluster.create("deployment_v1", &config).await;
    assert_eq!(object.plan(&config).await.unwrap().action, Action::None);
}
