//! The pod spec, which pods and every kind of workload share.

use super::affinity::{affinity, spread, toleration};
use super::container::{container, security};
use super::metadata::{self, described};
use super::rows::*;
use super::rules;
use super::volume::volume;

fn security_context(is_fixed: bool) -> Field {
    let groups = [
        numeral("fs_group"),
        choice("fs_group_change_policy", ["Always", "OnRootMismatch"]),
        set_of("supplemental_groups", Type::Number),
    ];
    let windows = [
        string("gmsa_credential_spec"),
        string("gmsa_credential_spec_name"),
        flag("host_process").default(false),
        string("run_as_username").api("runAsUserName"),
    ];
    let sysctl = fixed(is_fixed, [string("name").required(), string("value").required()]);
    let parts = [one("windows_options", windows), many("sysctl", sysctl).api("sysctls")];
    block("security_context", security(is_fixed).with(fixed(is_fixed, groups)).with(parts))
        .unless_empty("securityContext")
}

fn dns_config(is_fixed: bool) -> Field {
    let option = fixed(is_fixed, [string("name").required(), string("value").always_sent()]);
    let fields = [
        list("nameservers").check(check::each(rules::address())).replaces_when(is_fixed),
        list("searches").check(check::each(rules::dns_name())),
        many("option", option).api("options"),
    ];
    one("dns_config", fields).absent_if_blank()
}

/// With `is_fixed`, what a running pod cannot change replaces it.
pub fn spec(is_fixed: bool) -> Table {
    let container = container(is_fixed);
    let needed = |name| string(name).required().replaces_when(is_fixed);
    let aliases = [
        needed("ip").check(rules::address()),
        list("hostnames").required().replaces_when(is_fixed),
    ];
    let settings = [
        affinity(),
        flag("automount_service_account_token").default(true),
        choice("dns_policy", ["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"])
            .default("ClusterFirst"),
        flag("enable_service_links").default(true),
        many("host_aliases", aliases),
        boolean("host_ipc").default(false).api("hostIPC"),
        boolean("host_network").default(false),
        boolean("host_pid").default(false).api("hostPID"),
        string("hostname").optional_computed(),
        blocks("init_container", container.clone()).api("initContainers"),
        string("node_name").optional_computed(),
        string_map("node_selector"),
        string("priority_class_name"),
        choice("restart_policy", ["Always", "OnFailure", "Never"]).default("Always"),
        string("runtime_class_name"),
        string("scheduler_name").optional_computed(),
        string("service_account_name").optional_computed(),
        flag("share_process_namespace").default(false),
        string("subdomain"),
        count("termination_grace_period_seconds").default(30).check(check::at_least(0)),
    ];
    let parts = [
        int("active_deadline_seconds").check(check::at_least(1)),
        blocks("container", container).api("containers"),
        dns_config(is_fixed),
        many("image_pull_secrets", [needed("name")]).optional_computed(),
        one("os", [choice("name", ["linux", "windows"]).required()]),
        many("readiness_gate", [needed("condition_type")])
            .optional_computed()
            .api("readinessGates"),
        security_context(is_fixed),
        spread(is_fixed),
        toleration(is_fixed),
        blocks("volume", volume(is_fixed)).api("volumes"),
    ];
    table(fixed(is_fixed, settings).into_iter().chain(parts)).after_send(|spec, out| {
        // A Windows pod must not mention it, and the schema gives it a default.
        if spec.text("os.name") == Some("windows") && !spec.flag("share_process_namespace") {
            out.as_object_mut().and_then(|members| members.remove("shareProcessNamespace"));
        }
        Ok(())
    })
}

pub fn pod() -> Table {
    let phases = check::one_of(["Pending", "Running", "Succeeded", "Failed", "Unknown"]);
    let target = list("target_state").min(1).check(check::each(phases)).local();
    let target =
        target.doc("The phases, any of which ends the wait for a new pod. Running by default.");
    described(metadata::namespaced(), [block("spec", spec(true)).required(), target])
}

pub fn found_pod() -> Table {
    let phase = string("status").computed().api("status.phase");
    described(metadata::namespaced(), [block("spec", spec(false)).computed(), phase])
}
