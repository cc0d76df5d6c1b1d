//! Arguments reach the server, read back, and leave an empty plan.

use terrane_sdk::{Access, Json, json};

use super::cluster::{Cluster, assert_settled};
use super::{claim, claim_spec, job, named, stateful_set, with, workload};

/// Returns what the server was given.
async fn stored(name: &str, config: Json) -> Json {
    let cluster = Cluster::adding(json!({ "status": { "phase": "Available" } })).await;
    cluster.create(name, &config).await;
    cluster.stored("")
}

#[tokio::test]
async fn in_a_pod_spec() {
    let term = json!([{ "topology_key": "zone", "namespace_selector": [{ "match_labels": { "a": "b" } }] }]);
    let pods = json!([{ "required_during_scheduling_ignored_during_execution": term }]);
    let fields = json!([{ "match_fields": [{ "key": "metadata.name", "operator": "In", "values": ["n"] }] }]);
    let nodes = json!([{ "preferred_during_scheduling_ignored_during_execution": [{ "weight": 1, "preference": fields }] }]);
    let config = workload(json!({
        "os": [{ "name": "linux" }],
        "affinity": [{ "node_affinity": nodes, "pod_affinity": pods, "pod_anti_affinity": pods }],
        "container": { "volume_device": [{ "name": "v", "device_path": "/dev/x" }] },
        "volume": [
            { "empty_dir": [{ "medium": "HugePages" }] },
            { "empty_dir": [{ "medium": "HugePages-1Gi" }] },
            { "secret": [{ "default_mode": "0440" }] },
        ],
        "topology_spread_constraint": [{
            "node_affinity_policy": "Honor", "node_taints_policy": "Ignore",
            "match_label_keys": ["k"], "min_domains": 2,
        }],
        "termination_grace_period_seconds": 0,
    }));
    let object = stored("deployment_v1", config).await;
    let term = "requiredDuringSchedulingIgnoredDuringExecution/0/namespaceSelector/matchLabels/a";
    let preference = "preferredDuringSchedulingIgnoredDuringExecution/0/preference";
    let expected = [
        ("os/name", json!("linux")),
        (&format!("affinity/nodeAffinity/{preference}/matchFields/0/values"), json!(["n"])),
        (&format!("affinity/podAffinity/{term}"), json!("b")),
        (&format!("affinity/podAntiAffinity/{term}"), json!("b")),
        ("containers/0/volumeDevices", json!([{ "name": "v", "devicePath": "/dev/x" }])),
        ("volumes/0/emptyDir/medium", json!("HugePages")),
        ("volumes/1/emptyDir/medium", json!("HugePages-1Gi")),
        ("volumes/2/secret/defaultMode", json!(0o440)),
        ("topologySpreadConstraints/0/nodeAffinityPolicy", json!("Honor")),
        ("topologySpreadConstraints/0/nodeTaintsPolicy", json!("Ignore")),
        ("topologySpreadConstraints/0/matchLabelKeys", json!(["k"])),
        ("topologySpreadConstraints/0/minDomains", json!(2)),
        ("terminationGracePeriodSeconds", json!(0)),
    ];
    for (path, value) in expected {
        assert_eq!(object.pointer(&format!("/spec/template/spec/{path}")), Some(&value), "{path}");
    }
}

#[tokio::test]
async fn limits_by_index_are_sent_only_for_an_indexed_job() {
    let rule =
        json!([{ "action": "FailJob", "on_exit_codes": [{ "operator": "In", "values": [3] }] }]);
    let limits = json!({ "backoff_limit_per_index": 1, "max_failed_indexes": 2, "pod_failure_policy": [{ "rule": rule }] });
    for (mode, expected) in [("Indexed", json!([1, 2])), ("NonIndexed", json!([null, null]))] {
        let config = job(with(limits.clone(), json!({ "completion_mode": mode })));
        let spec = &stored("job_v1", config).await["spec"];
        assert_eq!(json!([spec["backoffLimitPerIndex"], spec["maxFailedIndexes"]]), expected);
        assert_eq!(spec["podFailurePolicy"]["rules"][0]["onExitCodes"]["values"], json!([3]));
    }
}

#[tokio::test]
async fn on_volumes_and_claims() {
    let block = json!({ "volume_mode": "Block" });
    let spec = &stored("stateful_set_v1", stateful_set(json!({
        "persistent_volume_claim_retention_policy": [{ "when_scaled": "Delete" }],
        "volume_claim_template": [named(json!({ "spec": with(claim_spec("1Gi"), block.clone()) }))],
    })))
    .await["spec"];
    let retention = json!({ "whenDeleted": "Retain", "whenScaled": "Delete" });
    assert_eq!(spec["persistentVolumeClaimRetentionPolicy"], retention);
    assert_eq!(spec["volumeClaimTemplates"][0]["spec"]["volumeMode"], "Block");

    let cluster = Cluster::new().await;
    cluster
        .create("persistent_volume_claim_v1", &with(claim("1Gi"), json!({ "spec": block })))
        .await;
    assert_eq!(cluster.stored("/spec/volumeMode"), "Block");
    for name in ["kubernetes_persistent_volume_claim", "kubernetes_persistent_volume_claim_v1"] {
        let found = cluster.provider.read(name, named(json!({}))).await.unwrap();
        assert_eq!(found.text("spec.volume_mode"), Some("Block"));
    }

    let volume = named(json!({ "spec": [{
        "access_modes": ["ReadWriteOncePod"],
        "capacity": { "storage": "1Gi" },
        "persistent_volume_source": [{ "host_path": [{ "path": "/a" }] }],
    }] }));
    let spec = &stored("persistent_volume_v1", volume).await["spec"];
    assert_eq!(spec["accessModes"], json!(["ReadWriteOncePod"]));
    assert_eq!(spec["hostPath"], json!({ "path": "/a" }));
}

#[tokio::test]
async fn a_certificate_is_approved_and_outlives_its_request() {
    let approved = json!([{ "type": "Approved", "status": "True" }]);
    let cluster =
        Cluster::adding(json!({ "status": { "conditions": approved, "certificate": "UEVN" } }))
            .await;
    let spec =
        json!([{ "request": "CSR", "signer_name": "a.example/b", "expiration_seconds": 700 }]);
    let mut object =
        cluster.create("certificate_signing_request_v1", &named(json!({ "spec": spec }))).await;
    assert_eq!(object.state().text("certificate"), Some("PEM"));
    object.destroy().await.unwrap();
    let requests = cluster.server.received();
    assert_eq!(Vec::from_iter(requests.iter().map(|it| &it.method)), ["POST", "PUT", "DELETE"]);
    let sent = json!({ "request": "Q1NS", "signerName": "a.example/b", "expirationSeconds": 700 });
    assert_eq!(requests[0].json()["spec"], sent);
    assert!(requests[1].path().ends_with("/a/approval"));
}

#[tokio::test]
async fn an_empty_tls_block_makes_an_ingress_with_no_tls_settings() {
    for name in ["ingress", "ingress_v1"] {
        let object = stored(name, named(json!({ "spec": [{ "tls": [{}] }] }))).await;
        assert_eq!(object["apiVersion"], "networking.k8s.io/v1");
        assert_eq!(object["spec"], json!({ "tls": [{}] }));
    }
}

#[tokio::test]
async fn numbers_and_names_keep_their_form() {
    let ports = json!([{ "port": 1, "target_port": "8080" }, { "port": 2, "target_port": "http" }]);
    let object = stored("service_v1", named(json!({ "spec": [{ "port": ports }] }))).await;
    let target = |index: usize| &object["spec"]["ports"][index]["targetPort"];
    assert_eq!(json!([target(0), target(1)]), json!([8080, "http"]));
}

#[tokio::test]
async fn quantities_compare_by_value_and_defaults_are_no_change() {
    let limits = |cpu, memory| json!({ "limits": { "cpu": cpu, "memory": memory } });
    let config =
        |memory| workload(json!({ "container": { "resources": [limits("0.5", memory)] } }));
    let container = json!({ "resources": limits("500m", "1Gi"), "imagePullPolicy": "Always" });
    let pod = json!({ "containers": container, "securityContext": {}, "schedulerName": "default" });
    let spec = json!({ "replicas": 1, "strategy": { "type": "RollingUpdate" }, "template": { "spec": pod } });
    let cluster = Cluster::adding(json!({ "spec": spec })).await;
    let mut object = cluster.create("deployment_v1", &config("1024Mi")).await;
    let changes = object.plan(&config("1G")).await.unwrap().differences();
    assert!(
        matches!(&changes[..], [only] if only.ends_with(r#"["memory"]: "1Gi" -> "1G""#)),
        "{changes:?}"
    );
}

#[tokio::test]
async fn write_only_data_is_sent_with_each_revision_and_never_stored() {
    let config =
        |text, revision| named(json!({ "data_wo": { "k": text }, "data_wo_revision": revision }));
    let cluster = Cluster::new().await;
    let mut secret = cluster.create("secret_v1", &named(json!({ "data": { "k": "old" } }))).await;
    for (config, expected) in [
        (config("a", 1), "YQ=="),
        (with(config("b", 1), json!({ "metadata": { "labels": { "x": "y" } } })), "YQ=="),
        (config("b", 2), "Yg=="),
    ] {
        secret.apply(&config).await.unwrap();
        assert_eq!(cluster.stored("/data"), json!({ "k": expected }));
        assert_settled(&mut secret, &config).await;
        assert_eq!(secret.state().json("data"), Json::Null);
    }
}
