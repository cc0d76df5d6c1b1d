//! The kinds that make pods from a template.

use super::metadata::{self, described, selector};
use super::rows::*;
use super::{pod, rules, storage};

fn workload(spec: Table, switches: impl IntoIterator<Item = Field>) -> Table {
    described(metadata::namespaced(), [block("spec", spec).required()]).with(switches)
}

fn wait_for_rollout() -> [Field; 1] {
    let switch = boolean("wait_for_rollout").default(true).local();
    [switch.doc("Waits until all pods are up to date and ready.")]
}

fn template(spec: Field) -> Field {
    block("template", described(metadata::template(), [spec])).required()
}

fn replicas() -> Field {
    numeral("replicas").optional_computed()
}

fn min_ready_seconds() -> Field {
    int("min_ready_seconds").default(0).check(check::at_least(0))
}

fn strategy(other: &'static str, surge: &str, unavailable: &str) -> Field {
    let limits = [("max_surge", surge), ("max_unavailable", unavailable)].map(|(name, default)| {
        int_or_string(name).default(default).check(rules::number_or_share())
    });
    let kind = choice("type", ["RollingUpdate", other]).default("RollingUpdate");
    one("strategy", [kind, one("rolling_update", limits).optional_computed()]).optional_computed()
}

/// Only a rolling update has limits.
fn check_strategy(strategy: Table) -> Table {
    strategy.check(|strategy| match (strategy.text("type"), strategy.items("rolling_update")) {
        (Some("RollingUpdate") | None, _) | (_, []) => Ok(()),
        _ => Err(Error::new("This block needs the type \"RollingUpdate\".").at("rolling_update")),
    })
}

pub fn deployment() -> Table {
    let pod = pod::spec(false).with([choice("restart_policy", ["Always"]).default("Always")]);
    let spec = table([
        min_ready_seconds(),
        boolean("paused").default(false),
        count("progress_deadline_seconds").default(600),
        replicas(),
        count("revision_history_limit").default(10),
        block("selector", selector(true)).replaces(),
        strategy("Recreate", "25%", "25%").map_table(check_strategy),
        template(block("spec", pod).required()),
    ]);
    workload(spec, wait_for_rollout())
}

pub fn daemon_set() -> Table {
    let spec = table([
        min_ready_seconds(),
        count("revision_history_limit").default(10),
        block("selector", selector(false)).replaces(),
        strategy("OnDelete", "0", "1").api("updateStrategy"),
        template(block("spec", pod::spec(false))),
    ]);
    workload(spec, wait_for_rollout())
}

fn update_strategy() -> Field {
    let kind = choice("type", ["RollingUpdate", "OnDelete"]).default("RollingUpdate");
    let rolling = one("rolling_update", [count("partition").default(0)]).unbounded();
    // The server fills it in and the schema does not expect that, so it is read only where it is used.
    one("update_strategy", [kind, rolling.absent_if_blank()]).unbounded().on_receive(
        |around, prior| match prior.items("update_strategy") {
            [] => Ok(Json::Null),
            _ => Ok(around["updateStrategy"].clone()),
        },
    )
}

pub fn stateful_set() -> Table {
    let retention = ["when_deleted", "when_scaled"]
        .map(|name| choice(name, ["Retain", "Delete"]).default("Retain"));
    let spec = table([
        min_ready_seconds(),
        one("persistent_volume_claim_retention_policy", retention).optional_computed().unbounded(),
        choice("pod_management_policy", ["OrderedReady", "Parallel"])
            .optional_computed()
            .replaces(),
        replicas(),
        count("revision_history_limit").optional_computed().replaces().check(check::at_least(1)),
        block("selector", selector(true)).required().replaces(),
        string("service_name").required().replaces(),
        template(block("spec", pod::spec(false))),
        update_strategy().map_table(check_strategy),
        blocks("volume_claim_template", storage::claim_template())
            .replaces()
            .api("volumeClaimTemplates"),
    ]);
    workload(spec, wait_for_rollout())
}

/// The arguments of a pod that a replication controller leaves to the server.
const LEFT_OPEN: [&str; 13] = [
    "active_deadline_seconds",
    "dns_policy",
    "host_aliases",
    "host_ipc",
    "host_network",
    "host_pid",
    "node_selector",
    "priority_class_name",
    "restart_policy",
    "runtime_class_name",
    "security_context",
    "subdomain",
    "termination_grace_period_seconds",
];

pub fn replication_controller() -> Table {
    let open = |pod: Table, name| pod.edit(name, |it| it.computed().optional_computed());
    let spec = table([
        min_ready_seconds(),
        count("replicas").default(1),
        string_map("selector").required(),
        template(block("spec", LEFT_OPEN.into_iter().fold(pod::spec(true), open)).required()),
    ]);
    workload(spec, [])
}

/// A limit that only an indexed job has. For others it stays out of requests, and as it was written.
fn per_index(name: &'static str, api: &'static str) -> Field {
    int(name)
        .check(check::at_least(0))
        .doc("Counts only when `completion_mode` is Indexed.")
        .on_send(move |spec, out| {
            if spec.text("completion_mode") == Some("Indexed") {
                out[api] = or(&spec.json(name), 0);
            }
            Ok(())
        })
        .on_receive(move |spec, prior| match spec["completionMode"] == "Indexed" {
            true => Ok(spec[api].clone()),
            false => Ok(prior.json(name)),
        })
}

fn failure_policy() -> Field {
    let codes = attribute("values", Type::list(Type::Number)).required().min(1).max(255);
    let rule = [
        string("action"),
        one("on_exit_codes", [string("container_name"), string("operator"), codes]),
        many("on_pod_condition", [string("status").default("True"), string("type")])
            .api("onPodConditions"),
    ];
    one("pod_failure_policy", [many("rule", rule).required().api("rules")]).replaces()
}

fn job_spec(is_fixed: bool) -> Table {
    let pod = pod::spec(is_fixed).edit("restart_policy", |it| it.default("Never"));
    let template = described(metadata::cluster_scoped(), [block("spec", pod).replaces()]);
    table([
        int("active_deadline_seconds").check(check::at_least(1)),
        count("backoff_limit").default(6).check(check::at_least(0)),
        per_index("backoff_limit_per_index", "backoffLimitPerIndex").replaces(),
        choice("completion_mode", ["Indexed", "NonIndexed"]).optional_computed().replaces(),
        int("completions").default(1).replaces().check(check::at_least(1)),
        flag("manual_selector"),
        per_index("max_failed_indexes", "maxFailedIndexes"),
        count("parallelism").default(1).check(check::at_least(0)),
        failure_policy(),
        block("selector", selector(true)).optional_computed().replaces(),
        block("template", template).required().replaces(),
        numeral("ttl_seconds_after_finished"),
    ])
}

pub fn job() -> Table {
    let switch = boolean("wait_for_completion").default(true).local();
    workload(job_spec(true), [switch.doc("Waits until the job has completed.")])
        .edit("metadata.labels", Field::optional_computed)
}

pub fn cron_job() -> Table {
    let template = described(metadata::template(), [block("spec", job_spec(false)).required()]);
    let spec = table([
        choice("concurrency_policy", ["Allow", "Forbid", "Replace"]).default("Allow"),
        count("failed_jobs_history_limit").default(1),
        block("job_template", template).required(),
        string("schedule").required().check(rules::schedule()),
        int("starting_deadline_seconds").default(0),
        count("successful_jobs_history_limit").default(3),
        flag("suspend").default(false),
        string("timezone").api("timeZone"),
    ]);
    workload(spec, [])
}

pub fn beta_cron_job() -> Table {
    cron_job().edit("spec", |spec| spec.map_table(|it| it.without(["timezone"])))
}
