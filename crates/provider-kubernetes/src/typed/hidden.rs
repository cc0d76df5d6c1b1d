//! What the cluster and its tools add to an object. It is no drift, unless it is configured too.

use regex::Regex;
use terrane_sdk::prelude::*;

use crate::Client;

/// Prefixes under `kubernetes.io` that are meant for users.
const PUBLIC_PREFIXES: [&str; 2] = ["app.kubernetes.io", "service.beta.kubernetes.io"];

const TOKEN_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

const NODE_TAINTS: [&str; 7] = [
    "disk-pressure",
    "memory-pressure",
    "network-unavailable",
    "not-ready",
    "pid-pressure",
    "unreachable",
    "unschedulable",
];

fn is_internal(key: &str) -> bool {
    let prefix = key.split('/').next().unwrap_or(key);
    (prefix.ends_with("kubernetes.io") && !PUBLIC_PREFIXES.contains(&prefix))
        || key == "deprecated.daemonset.template.generation"
}

/// Removes the keys of a map that `is_hidden` picks and `own` lacks.
fn hide_keys(map: Option<&mut Json>, own: Option<&Value>, is_hidden: impl Fn(&str) -> bool) {
    if let Some(Json::Object(entries)) = map {
        entries.retain(|key, _| !is_hidden(key) || own.is_some_and(|own| own.get(key).is_some()));
    }
}

/// The same for the items of a list, which `key` tells apart on both sides.
fn hide_items(
    list: Option<&mut Json>,
    own: &[Value],
    key: &str,
    is_hidden: impl Fn(&Json) -> bool,
) {
    if let Some(Json::Array(items)) = list {
        items
            .retain(|it| !is_hidden(it) || own.iter().any(|own| own.text(key) == it[key].as_str()));
    }
}

pub fn in_metadata(object: &mut Json, resource: &Value, client: &Client) {
    let maps: [(_, _, &[Regex]); 2] = [
        ("/metadata/annotations", "metadata.annotations", &client.ignore_annotations),
        ("/metadata/labels", "metadata.labels", &client.ignore_labels),
    ];
    for (pointer, path, ignored) in maps {
        let is_hidden = |key: &str| is_internal(key) || ignored.iter().any(|it| it.is_match(key));
        hide_keys(object.pointer_mut(pointer), resource.find(path), is_hidden);
    }
}

fn is_job_label(key: &str) -> bool {
    matches!(key.trim_start_matches("batch.kubernetes.io/"), "controller-uid" | "job-name")
}

fn in_job_spec(spec: &mut Json, own: Option<&Value>) {
    let find = |path| own?.find(path);
    let labels = spec.pointer_mut("/template/metadata/labels");
    hide_keys(labels, find("template.metadata.labels"), is_job_label);
    if spec["manualSelector"] != true
        && let Some(Json::Object(selector)) = spec.get_mut("selector")
    {
        hide_keys(selector.get_mut("matchLabels"), find("selector.match_labels"), is_job_label);
        selector.retain(|_, part| *part != json!({}));
    }
}

pub fn in_job(job: &mut Json, resource: &Value) {
    if job["spec"]["manualSelector"] != true {
        hide_keys(
            job.pointer_mut("/metadata/labels"),
            resource.find("metadata.labels"),
            is_job_label,
        );
    }
    in_job_spec(&mut job["spec"], resource.find("spec"));
}

pub fn in_cron_job(job: &mut Json, resource: &Value) {
    hide_keys(job.pointer_mut("/metadata/labels"), resource.find("metadata.labels"), is_job_label);
    if let Some(spec) = job.pointer_mut("/spec/jobTemplate/spec") {
        in_job_spec(spec, resource.find("spec.job_template.spec"));
    }
}

/// The volume through which a pod gets its service account's token.
pub fn token_volume(pod: &mut Json, resource: &Value) {
    let Some(spec) = pod.get_mut("spec") else { return };
    let older = format!("{}-token-", spec["serviceAccountName"].as_str().unwrap_or("default"));
    let is_token = |item: &Json| {
        let name = item["name"].as_str().unwrap_or_default();
        let suffix = name.strip_prefix("kube-api-access-").or(name.strip_prefix(&older));
        suffix.is_some_and(|suffix| suffix.len() == 5)
    };
    let own = resource.items("spec.volume");
    for list in ["containers", "initContainers"] {
        for container in spec.get_mut(list).and_then(Json::as_array_mut).into_iter().flatten() {
            let is_added = |mount: &Json| is_token(mount) && mount["mountPath"] == TOKEN_FOLDER;
            hide_items(container.get_mut("volumeMounts"), own, "name", is_added);
        }
    }
    hide_items(spec.get_mut("volumes"), own, "name", is_token);
}

pub fn in_pod(pod: &mut Json, resource: &Value) {
    token_volume(pod, resource);
    hide_items(
        pod.pointer_mut("/spec/tolerations"),
        resource.items("spec.toleration"),
        "key",
        |it| {
            let taint = it["key"].as_str().and_then(|key| key.strip_prefix("node.kubernetes.io/"));
            taint.is_some_and(|taint| NODE_TAINTS.contains(&taint))
        },
    );
}
