//! The typed resources and data sources, on a server that stores what it is given.

mod cluster;
mod failures;
mod fields;
mod planning;
mod schemas;
mod states;
mod updates;

use terrane_sdk::{Json, json};

/// Writes `more` over `base`. An object is written into the first element of an array.
fn with(mut base: Json, more: Json) -> Json {
    fn write(base: &mut Json, more: Json) {
        match (base, more) {
            (Json::Array(items), more @ Json::Object(_)) => write(&mut items[0], more),
            (base @ Json::Object(_), Json::Object(members)) => {
                members.into_iter().for_each(|(key, value)| write(&mut base[key], value));
            }
            (base, more) => *base = more,
        }
    }
    write(&mut base, more);
    base
}

/// The arguments of an object named `a`.
fn named(more: Json) -> Json {
    with(json!({ "metadata": [{ "name": "a" }] }), more)
}

fn pod_spec(more: Json) -> Json {
    with(json!([{ "container": [{ "name": "c", "image": "i" }] }]), more)
}

fn template(pod: Json) -> Json {
    json!([{ "metadata": [{}], "spec": pod_spec(pod) }])
}

/// A deployment or a daemon set.
fn workload(pod: Json) -> Json {
    named(json!({ "wait_for_rollout": false, "spec": [{ "template": template(pod) }] }))
}

fn stateful_set(spec: Json) -> Json {
    let needed = json!({ "spec": { "service_name": "s", "selector": [{}] } });
    with(with(workload(json!({})), needed), json!({ "spec": spec }))
}

fn job(spec: Json) -> Json {
    let spec = with(json!([{ "template": template(json!({})) }]), spec);
    named(json!({ "wait_for_completion": false, "spec": spec }))
}

fn cron_job() -> Json {
    let job = json!([{ "metadata": [{}], "spec": job(json!({}))["spec"] }]);
    named(json!({ "spec": [{ "schedule": "@daily", "job_template": job }] }))
}

fn claim_spec(size: &str) -> Json {
    let resources = json!([{ "requests": { "storage": size } }]);
    json!([{ "access_modes": ["ReadWriteOnce"], "resources": resources }])
}

fn claim(size: &str) -> Json {
    named(json!({ "wait_until_bound": false, "spec": claim_spec(size) }))
}
