//! How far an object has come, read from its status.

use serde_json::Value as Json;

use super::quantity::Quantity;

/// Why an object is not ready.
#[derive(Debug, PartialEq)]
pub enum Unready {
    Pending(String),
    /// Waiting longer would not help.
    Failed(String),
}

pub type Progress = Result<(), Unready>;

fn until(ready: bool, otherwise: impl Into<String>) -> Progress {
    if ready { Ok(()) } else { Err(Unready::Pending(otherwise.into())) }
}

fn count(number: &Json) -> i64 {
    number.as_i64().unwrap_or(0)
}

fn reached(actual: &Json, wanted: i64, what: &str) -> Progress {
    until(count(actual) >= wanted, format!("{} of {wanted} pods are {what}", count(actual)))
}

/// Until this holds, the status describes an earlier version of the object.
fn observed(object: &Json) -> Progress {
    let seen = count(&object["status"]["observedGeneration"]);
    until(seen >= count(&object["metadata"]["generation"]), "its controller has not seen it yet")
}

fn condition<'a>(object: &'a Json, name: &str) -> Option<&'a Json> {
    object["status"]["conditions"].as_array()?.iter().find(|it| it["type"] == name)
}

fn holding<'a>(object: &'a Json, name: &str) -> Option<&'a Json> {
    condition(object, name).filter(|it| it["status"] == "True")
}

/// Fails with the words of a condition, if there is one.
fn unless(condition: Option<&Json>) -> Progress {
    let Some(condition) = condition else { return Ok(()) };
    let words = ["type", "reason", "message"].into_iter().filter_map(|it| condition[it].as_str());
    Err(Unready::Failed(words.collect::<Vec<_>>().join(": ")))
}

pub fn deployment(object: &Json) -> Progress {
    observed(object)?;
    let progressing = condition(object, "Progressing");
    unless(progressing.filter(|it| it["reason"] == "ProgressDeadlineExceeded"))?;
    let (status, wanted) = (&object["status"], count(&object["spec"]["replicas"]));
    reached(&status["updatedReplicas"], wanted, "up to date")?;
    let (all, updated) = (count(&status["replicas"]), count(&status["updatedReplicas"]));
    until(all <= updated, format!("{} old pods have yet to stop", all - updated))?;
    reached(&status["readyReplicas"], all, "ready")?;
    reached(&status["availableReplicas"], updated, "available")
}

pub fn daemon_set(object: &Json) -> Progress {
    observed(object)?;
    let (status, wanted) = (&object["status"], count(&object["status"]["desiredNumberScheduled"]));
    if object["spec"]["updateStrategy"]["type"] != "OnDelete" {
        reached(&status["updatedNumberScheduled"], wanted, "up to date")?;
    }
    reached(&status["numberReady"], wanted, "ready")
}

pub fn stateful_set(object: &Json) -> Progress {
    observed(object)?;
    let (status, wanted) = (&object["status"], count(&object["spec"]["replicas"]));
    reached(&status["readyReplicas"], wanted, "ready")?;
    let extra = count(&status["readyReplicas"]) - wanted;
    until(extra == 0, format!("{extra} pods have yet to stop"))?;
    let strategy = &object["spec"]["updateStrategy"];
    if strategy["type"] == "OnDelete" {
        return Ok(());
    }
    let held_back = count(&strategy["rollingUpdate"]["partition"]);
    reached(&status["updatedReplicas"], wanted - held_back, "up to date")
}

pub fn replication_controller(object: &Json) -> Progress {
    let wanted = count(&object["spec"]["replicas"]);
    let actual = count(&object["status"]["fullyLabeledReplicas"]);
    until(actual == wanted, format!("it has {actual} pods and wants {wanted}"))
}

pub fn job(object: &Json) -> Progress {
    unless(holding(object, "Failed"))?;
    until(holding(object, "Complete").is_some(), "it has not completed")
}

/// For the kinds that leave `Pending` once, for better or worse.
pub fn phase(object: &Json, wanted: &[&str]) -> Progress {
    let actual = object["status"]["phase"].as_str().unwrap_or("Pending");
    let words = format!("it is {actual}, not {}", wanted.join(" or "));
    match actual {
        _ if wanted.contains(&actual) => Ok(()),
        "Pending" | "Running" => Err(Unready::Pending(words)),
        _ => Err(Unready::Failed(words)),
    }
}

pub fn load_balancer(object: &Json) -> Progress {
    let first = &object["status"]["loadBalancer"]["ingress"][0];
    until(!first.is_null(), "its load balancer has no address")
}

pub fn quota(object: &Json) -> Progress {
    let limits = |part: &str| {
        let hard = object[part]["hard"].as_object().into_iter().flatten();
        hard.map(|(name, size)| (name, size.as_str().and_then(Quantity::parse))).collect::<Vec<_>>()
    };
    until(limits("spec") == limits("status"), "its limits are not in force")
}

pub fn token(object: &Json) -> Progress {
    until(object["data"]["token"].is_string(), "it holds no token")
}

pub fn certificate(object: &Json) -> Progress {
    unless(holding(object, "Denied").or(holding(object, "Failed")))?;
    until(holding(object, "Approved").is_some(), "it is not approved")?;
    until(object["status"]["certificate"].is_string(), "its signer has issued no certificate")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn words(progress: Progress) -> String {
        match progress {
            Ok(()) => "ready".into(),
            Err(Unready::Pending(words)) => words,
            Err(Unready::Failed(words)) => format!("failed: {words}"),
        }
    }

    /// An object of two replicas whose rollout is over, but for `changes` to its status.
    fn workload(strategy: Json, changes: Json) -> Json {
        let mut status = json!({
            "observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2,
            "availableReplicas": 2, "desiredNumberScheduled": 2, "updatedNumberScheduled": 2,
            "numberReady": 2
        });
        status.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let spec = json!({"replicas": 2, "updateStrategy": strategy});
        json!({"metadata": {"generation": 2}, "spec": spec, "status": status})
    }

    #[test]
    fn a_rollout_ends_when_only_new_pods_serve() {
        let late = json!([{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]);
        let cases = [
            (json!({}), "ready"),
            (
                json!({"observedGeneration": 1, "conditions": late}),
                "its controller has not seen it yet",
            ),
            (json!({"conditions": late}), "failed: Progressing: ProgressDeadlineExceeded"),
            (json!({"updatedReplicas": 1}), "1 of 2 pods are up to date"),
            (json!({"replicas": 4}), "2 old pods have yet to stop"),
            (json!({"readyReplicas": null}), "0 of 2 pods are ready"),
            (json!({"availableReplicas": 1}), "1 of 2 pods are available"),
        ];
        for (changes, expected) in cases {
            assert_eq!(words(deployment(&workload(Json::Null, changes))), expected);
        }
    }

    #[test]
    fn pods_that_a_strategy_leaves_alone_are_not_awaited() {
        let stale = || json!({"updatedReplicas": 1, "updatedNumberScheduled": 1});
        for judge in [stateful_set, daemon_set] {
            assert_eq!(words(judge(&workload(Json::Null, stale()))), "1 of 2 pods are up to date");
            assert_eq!(judge(&workload(json!({"type": "OnDelete"}), stale())), Ok(()));
        }
        let partition = json!({"rollingUpdate": {"partition": 1}});
        assert_eq!(stateful_set(&workload(partition, stale())), Ok(()));
    }

    #[test]
    fn a_final_failure_ends_the_wait() {
        let with = |name| json!({"status": {"conditions": [{"type": name, "status": "True"}]}});
        assert_eq!(words(job(&with("Failed"))), "failed: Failed");
        assert_eq!(words(job(&with("Suspended"))), "it has not completed");
        assert_eq!(words(certificate(&with("Denied"))), "failed: Denied");
        let lost = json!({"status": {"phase": "Lost"}});
        assert_eq!(words(phase(&lost, &["Bound"])), "failed: it is Lost, not Bound");
    }
}
