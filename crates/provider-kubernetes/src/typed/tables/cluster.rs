//! What extends or tunes the cluster itself.

use super::metadata::{self, described, selector, without_prefix};
use super::rows::*;
use super::rules;

fn service() -> Table {
    table([
        string("name").required(),
        string("namespace").required(),
        int("port").default(443).check(rules::port()),
    ])
}

pub fn api_service() -> Table {
    let spec = [
        bytes("ca_bundle"),
        string("group").required(),
        count("group_priority_minimum").required().check(check::between(0, 20000)),
        boolean("insecure_skip_tls_verify").default(false).api("insecureSkipTLSVerify"),
        block("service", service()).replaces(),
        string("version").required(),
        count("version_priority").required().check(check::between(0, 1000)),
    ];
    described(metadata::cluster_scoped(), [one("spec", spec).required()])
}

fn webhooks(more: impl IntoIterator<Item = Field>) -> Table {
    let client = [
        bytes("ca_bundle"),
        block("service", service().with([string("path")])),
        string("url").check(rules::webhook_url()),
    ];
    let needed = |name| list(name).required().min(1);
    let operations = check::one_of(["*", "CREATE", "UPDATE", "DELETE", "CONNECT"]);
    let rule = [
        needed("api_groups"),
        needed("api_versions"),
        needed("operations").check(check::each(operations)),
        needed("resources"),
        string("scope").default("*"),
    ];
    let webhook = table([
        list("admission_review_versions"),
        one("client_config", client).required(),
        choice("failure_policy", ["Fail", "Ignore"]).default("Fail"),
        choice("match_policy", ["Equivalent", "Exact"]).default("Equivalent"),
        string("name").required(),
        block("namespace_selector", selector(false)).absent_if_blank(),
        block("object_selector", selector(false)).absent_if_blank(),
        many("rule", rule).api("rules"),
        choice("side_effects", ["Unknown", "None", "Some", "NoneOnDryRun"]),
        int("timeout_seconds").default(10).check(check::between(1, 30)),
    ]);
    let webhooks = blocks("webhook", webhook.with(more)).required().api("webhooks");
    described(metadata::cluster_scoped(), [webhooks])
}

pub fn validating_webhooks() -> Table {
    webhooks([])
}

pub fn mutating_webhooks() -> Table {
    webhooks([choice("reinvocation_policy", ["Never", "IfNeeded"]).default("Never")])
}

pub fn found_mutating_webhooks() -> Table {
    without_prefix(mutating_webhooks()).edit("webhook", Field::computed)
}

pub fn priority_class() -> Table {
    let fields = [
        string("description").default(""),
        boolean("global_default").default(false),
        choice("preemption_policy", ["Never", "PreemptLowerPriority"])
            .default("PreemptLowerPriority")
            .replaces(),
        count("value").required().replaces(),
    ];
    described(metadata::cluster_scoped(), fields)
}

pub fn runtime_class() -> Table {
    let handler = string("handler").required().replaces().check(rules::dns_label());
    described(metadata::cluster_scoped(), [handler])
}
