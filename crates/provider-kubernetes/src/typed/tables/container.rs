//! A container. With `is_fixed` it belongs to a pod that cannot change, and not to a template.

use super::rows::*;
use super::rules;

pub fn field_ref(is_fixed: bool) -> Field {
    one("field_ref", fixed(is_fixed, [string("api_version").default("v1"), string("field_path")]))
}

pub fn resource_field_ref(is_fixed: bool) -> Field {
    let names = fixed(is_fixed, [string("container_name"), string("resource").required()]);
    block("resource_field_ref", table(names).with([quantity("divisor").default("1")]))
}

/// What the security contexts of pods and of containers share.
pub fn security(is_fixed: bool) -> Table {
    let seccomp = [
        string("localhost_profile").default(""),
        choice("type", ["Localhost", "RuntimeDefault", "Unconfined"]).default("Unconfined"),
    ];
    let user = [numeral("run_as_group"), flag("run_as_non_root"), numeral("run_as_user")];
    table(fixed(is_fixed, user)).with([
        one("seccomp_profile", fixed(is_fixed, seccomp)),
        one("se_linux_options", fixed(is_fixed, ["level", "role", "type", "user"].map(string))),
    ])
}

fn security_context(is_fixed: bool) -> Table {
    let powers = [
        flag("allow_privilege_escalation").default(true),
        flag("privileged").default(false),
        flag("read_only_root_filesystem").default(false),
    ];
    let capabilities = one("capabilities", fixed(is_fixed, [list("add"), list("drop")]));
    security(is_fixed).with(fixed(is_fixed, powers)).with([capabilities])
}

fn handler() -> Table {
    let port = || int_or_string("port").check(rules::port_or_name());
    let request = [
        string("host"),
        // The server fills it in, although the schema does not leave it to the server.
        string("path").same(|old, new| new.is_blank() && old.text("") == Some("/")),
        port(),
        choice("scheme", ["HTTP", "HTTPS"]).default("HTTP"),
        many("http_header", [string("name"), string("value")]).api("httpHeaders"),
    ];
    table([
        one("exec", [list("command")]),
        one("http_get", request),
        one("tcp_socket", [port().required()]).unbounded(),
    ])
}

fn probe() -> Table {
    let positive = |name, default: i32| count(name).default(default).check(check::at_least(1));
    let grpc = [count("port").required().check(rules::port()), string("service").always_sent()];
    handler().with([
        one("grpc", grpc).unbounded(),
        int("initial_delay_seconds"),
        positive("failure_threshold", 3),
        positive("period_seconds", 10),
        positive("success_threshold", 1),
        positive("timeout_seconds", 1),
    ])
}

pub fn variable(is_fixed: bool) -> Table {
    let key = |name| one(name, fixed(is_fixed, [string("key"), string("name"), flag("optional")]));
    let sources = [
        key("config_map_key_ref"),
        key("secret_key_ref"),
        field_ref(is_fixed),
        resource_field_ref(is_fixed),
    ];
    table(fixed(is_fixed, [string("name").required(), string("value")]))
        .with([one("value_from", sources)])
}

fn environment(is_fixed: bool) -> [Field; 2] {
    let whole = |name| one(name, fixed(is_fixed, [string("name").required(), flag("optional")]));
    let prefix = string("prefix").replaces_when(is_fixed);
    [
        blocks("env", variable(is_fixed)),
        many("env_from", [whole("config_map_ref"), whole("secret_ref"), prefix]),
    ]
}

fn port(is_fixed: bool) -> Field {
    let fields = [
        count("container_port").required().check(rules::port()),
        string("host_ip").api("hostIP"),
        int("host_port").check(rules::port()),
        string("name").check(rules::port_or_name()),
        choice("protocol", ["TCP", "UDP", "SCTP"]).default("TCP"),
    ];
    many("port", fixed(is_fixed, fields)).api("ports")
}

fn mount() -> Field {
    let propagation = choice("mount_propagation", ["None", "HostToContainer", "Bidirectional"])
        .default("None")
        .on_receive(|around, _| Ok(or(&around["mountPropagation"], "None")));
    let fields = [
        string("name").required(),
        string("mount_path").required(),
        boolean("read_only").default(false),
        string("sub_path"),
        string("sub_path_expr"),
        propagation,
    ];
    many("volume_mount", fields).api("volumeMounts")
}

pub fn container(is_fixed: bool) -> Table {
    let (handler, probe) = (handler(), probe());
    let hooks = ["post_start", "pre_stop"].map(|name| block(name, handler.clone()).unbounded());
    let amounts = ["limits", "requests"].map(|name| quantities(name).optional_computed());
    let device = [string("name").required(), string("device_path").required()];
    let fields = [
        string("name").required(),
        string("image"),
        string("image_pull_policy").optional_computed(),
        list("command"),
        list("args"),
        string("working_dir"),
        boolean("stdin").default(false),
        boolean("stdin_once").default(false),
        boolean("tty").default(false),
        string("termination_message_path").default("/dev/termination-log"),
        choice("termination_message_policy", ["File", "FallbackToLogsOnError"]).optional_computed(),
        choice("restart_policy", ["Always"]).optional_computed(),
        one("resources", fixed(is_fixed, amounts)).optional_computed(),
        block("security_context", security_context(is_fixed)),
        block("liveness_probe", probe.clone()),
        block("readiness_probe", probe.clone()),
        block("startup_probe", probe),
        mount(),
        many("volume_device", device).api("volumeDevices"),
    ];
    let parts = [one("lifecycle", fixed(is_fixed, hooks)), port(is_fixed)];
    table(fixed(is_fixed, fields).into_iter().chain(parts).chain(environment(is_fixed)))
}
