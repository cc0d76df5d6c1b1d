//! Where a pod may be placed.

use super::metadata::selector;
use super::rows::*;

const REQUIRED: &str = "required_during_scheduling_ignored_during_execution";
const PREFERRED: &str = "preferred_during_scheduling_ignored_during_execution";

pub fn node_requirements(name: &str) -> Field {
    let fields = [string("key").required(), string("operator").required(), set("values")];
    many(name, fixed(true, fields)).replaces()
}

fn node_term() -> [Field; 2] {
    let operator = choice("operator", ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);
    [
        many("match_expressions", [string("key"), operator, set("values")]),
        node_requirements("match_fields"),
    ]
}

pub fn affinity() -> Field {
    let weight = || count("weight").required();
    let nodes = [
        one(REQUIRED, [many("node_selector_term", node_term()).api("nodeSelectorTerms")]),
        many(PREFERRED, [weight(), one("preference", node_term()).required()]),
    ];
    let term = table([
        block("label_selector", selector(false)).unbounded(),
        block("namespace_selector", selector(false)).unbounded(),
        set("namespaces"),
        string("topology_key").required(),
    ]);
    let pods = table([
        blocks(REQUIRED, term.clone()),
        many(PREFERRED, [weight(), block("pod_affinity_term", term).required()]),
    ]);
    let kinds = [
        one("node_affinity", nodes),
        block("pod_affinity", pods.clone()),
        block("pod_anti_affinity", pods),
    ];
    one("affinity", kinds.map(Field::absent_if_blank)).absent_if_blank()
}

pub fn toleration(is_fixed: bool) -> Field {
    let fields = [
        choice("effect", ["NoSchedule", "PreferNoSchedule", "NoExecute"]),
        string("key"),
        choice("operator", ["Exists", "Equal"]).default("Equal"),
        numeral("toleration_seconds"),
        string("value"),
    ];
    many("toleration", fixed(is_fixed, fields)).api("tolerations")
}

pub fn spread(is_fixed: bool) -> Field {
    let fields = table([
        block("label_selector", selector(false)).unbounded(),
        count("max_skew").default(1).check(check::at_least(1)),
        string("topology_key"),
        choice("when_unsatisfiable", ["DoNotSchedule", "ScheduleAnyway"]).default("DoNotSchedule"),
    ]);
    let more = [
        set_of("match_label_keys", Type::String),
        int("min_domains").check(check::at_least(1)),
        choice("node_affinity_policy", ["Honor", "Ignore"]),
        choice("node_taints_policy", ["Honor", "Ignore"]),
    ];
    blocks("topology_spread_constraint", fields.with(fixed(is_fixed, more)))
        .api("topologySpreadConstraints")
}
