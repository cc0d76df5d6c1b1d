//! The resources that manage a part of an object.

use terrane_sdk::protocol::Remote;
use terrane_sdk::{Json, json};
use terrane_testkit::http::{Reply, Server};

use crate::api::status;
use crate::session::{Session, quiet, said};

/// Has this one object, or none if it is null, and does not change it.
fn cluster(object: Json) -> Server {
    let kinds = json!({ "resources": [
        { "name": "configmaps", "kind": "ConfigMap", "namespaced": true },
        { "name": "nodes", "kind": "Node", "namespaced": false },
    ] });
    Server::start(move |request| match request.path() {
        "/api/v1" => Reply::json(200, &kinds),
        _ if object.is_null() => status(404, "NotFound", "absent"),
        _ => Reply::json(200, &object),
    })
}

#[tokio::test]
async fn a_missing_config_map_is_named_and_not_made() {
    let (server, name) = (cluster(Json::Null), "kubernetes_config_map_v1_data");
    let session = Session::on(&server).await;
    let config = session.config(name, &json!({ "metadata": [{ "name": "c" }], "data": {} }));
    let refused = said(&session.apply(name, None, &config).await);
    assert!(refused.contains(r#"ConfigMap "default/c" does not exist"#), "{refused}");
    assert!(server.received().iter().all(|it| it.method == "GET"));
}

#[tokio::test]
async fn a_taint_whose_node_was_deleted_warns() {
    let (server, name) = (cluster(Json::Null), "kubernetes_node_taint");
    let session = Session::on(&server).await;
    let taint = json!({ "key": "k", "value": "v", "effect": "NoSchedule" });
    let stored = json!({ "id": "n", "metadata": [{ "name": "n" }], "taint": [taint] });
    let read = session.provider.read(name, &Remote::new(session.config(name, &stored)), None).await;
    assert!(!read.has_errors() && said(&read).contains("no longer exists"), "{read:?}");
    assert!(!read.value.unwrap().value.is_null());
}

#[tokio::test]
async fn a_claim_on_an_emptied_map_takes_no_keys_of_others() {
    for claim in [
        json!({ "f:metadata": { "f:labels": {}, "f:annotations": {} }, "f:data": {} }),
        json!({ "f:other": {} }),
    ] {
        let theirs = json!({ "theirs": "1" });
        let owners = json!([{ "manager": "Terraform", "operation": "Apply", "fieldsV1": claim }]);
        let metadata = json!({ "name": "c", "labels": theirs, "annotations": theirs, "managedFields": owners });
        let server = cluster(json!({ "metadata": metadata, "data": theirs }));
        let (session, name) = (Session::on(&server).await, "kubernetes_labels");
        let arguments = json!({
            "api_version": "v1", "kind": "ConfigMap",
            "metadata": [{ "name": "c" }], "labels": { "ours": "1" },
        });
        quiet(session.apply(name, None, &session.config(name, &arguments)).await);
        let sent = server.received().pop().unwrap().json();
        assert_eq!(sent["metadata"]["labels"], arguments["labels"]);
        assert!(!sent.to_string().contains("theirs"), "{sent}");
    }
}
