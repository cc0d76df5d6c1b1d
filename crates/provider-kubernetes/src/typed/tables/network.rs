//! Services, their endpoints, ingresses and network policies.

use super::metadata::{self, described, selector, without_prefix};
use super::rows::*;
use super::rules;

fn protocol() -> Field {
    choice("protocol", ["TCP", "UDP", "SCTP"]).default("TCP")
}

fn status(more: impl IntoIterator<Item = Field>) -> Field {
    let address = [string("ip"), string("hostname")].into_iter().chain(more);
    one("status", [one("load_balancer", [many("ingress", address)])]).computed()
}

fn wait_for_load_balancer() -> Field {
    boolean("wait_for_load_balancer").local().doc("Waits until a new load balancer has an address.")
}

/// The server refuses it on other types of service, and the schema gives it a default on all.
fn allocate_node_ports() -> Field {
    const NAME: &str = "allocate_load_balancer_node_ports";
    const API: &str = "allocateLoadBalancerNodePorts";
    boolean(NAME)
        .default(true)
        .doc("Counts only when `type` is LoadBalancer.")
        .on_send(|spec, out| {
            if spec.text("type") == Some("LoadBalancer") {
                out[API] = or(&spec.json(NAME), true);
            }
            Ok(())
        })
        .on_receive(|spec, prior| Ok(or(&spec[API], or(&prior.json(NAME), true))))
}

pub fn service() -> Table {
    let port = [
        string("app_protocol"),
        string("name"),
        int("node_port").optional_computed().check(check::between(0, 65535)),
        count("port").required().check(rules::port()),
        protocol(),
        int_or_string("target_port").optional_computed(),
    ];
    let timeout = int("timeout_seconds").optional_computed().check(check::between(1, 86400));
    let client = one("client_ip", [timeout]).optional_computed().api("clientIP");
    let left_to_the_server = [
        string("cluster_ip").replaces().check(rules::cluster_address()).api("clusterIP"),
        list("cluster_ips")
            .max(2)
            .replaces()
            .check(check::each(rules::cluster_address()))
            .api("clusterIPs"),
        choice("external_traffic_policy", ["Cluster", "Local"]),
        int("health_check_node_port").replaces().check(rules::port()),
        choice("internal_traffic_policy", ["Cluster", "Local"]),
        list("ip_families").max(2).check(check::each(check::one_of(["IPv4", "IPv6"]))),
        choice("ip_family_policy", ["SingleStack", "PreferDualStack", "RequireDualStack"]),
        one("session_affinity_config", [client]),
    ];
    let spec = table(left_to_the_server.map(Field::optional_computed)).with([
        allocate_node_ports(),
        set_of("external_ips", Type::String)
            .check(check::each(rules::address()))
            .api("externalIPs"),
        string("external_name"),
        string("load_balancer_class").replaces(),
        string("load_balancer_ip").check(rules::address()).api("loadBalancerIP"),
        set_of("load_balancer_source_ranges", Type::String).check(check::each(rules::network())),
        many("port", port).api("ports"),
        boolean("publish_not_ready_addresses").default(false),
        string_map("selector"),
        choice("session_affinity", ["ClientIP", "None"]).default("None"),
        choice("type", ["ClusterIP", "ExternalName", "NodePort", "LoadBalancer"])
            .default("ClusterIP"),
    ]);
    let fields = [
        block("spec", spec).required(),
        status([string("ip_mode")]),
        wait_for_load_balancer().default(true),
    ];
    described(metadata::namespaced(), fields)
}

/// A service or an ingress, as its data source has it.
pub fn found(object: Table) -> Table {
    without_prefix(object).without(["wait_for_load_balancer"]).edit("spec", Field::computed)
}

pub fn endpoints() -> Table {
    let address = table([string("ip").required(), string("hostname"), string("node_name")]);
    let subset = table([
        unordered("address", "addresses", address.clone()),
        unordered("not_ready_address", "notReadyAddresses", address),
        unordered("port", "ports", table([string("name"), count("port").required(), protocol()])),
    ]);
    described(metadata::namespaced(), [unordered("subset", "subsets", subset)])
}

pub fn endpoint_slice() -> Table {
    let target = [
        string("field_path"),
        string("name").required(),
        string("namespace").default("default"),
        string("resource_version"),
        string("uid"),
    ];
    let endpoint = [
        list("addresses").required(),
        one("condition", ["ready", "serving", "terminating"].map(flag)).unless_empty("conditions"),
        string("hostname").check(rules::dns_label()),
        string("node_name"),
        one("target_ref", target),
        string("zone"),
    ];
    let port =
        [string("app_protocol").required(), string("name"), numeral("port").required(), protocol()];
    let fields = [
        choice("address_type", ["IPv4", "IPv6", "FQDN"]).required().replaces(),
        many("endpoint", endpoint).required().max(1000).api("endpoints"),
        many("port", port).required().max(100).api("ports"),
    ];
    described(metadata::namespaced(), fields)
}

fn ingress_of(spec: [Field; 2], path: Table, http: fn(Field) -> Field) -> Table {
    let paths = blocks("path", path).required().api("paths");
    let spec = table(spec).with([
        many("rule", [string("host"), http(one("http", [paths]))]).api("rules"),
        many("tls", [list("hosts"), string("secret_name")]),
    ]);
    let fields = [block("spec", spec).required(), status([]), wait_for_load_balancer()];
    described(metadata::namespaced(), fields)
}

pub fn ingress() -> Table {
    let port = one("port", [int("number"), string("name")]).required();
    let backend = table([
        one("resource", ["api_group", "kind", "name"].map(|name| string(name).required())),
        one("service", [string("name").required(), port]),
    ]);
    let kind = choice("path_type", ["ImplementationSpecific", "Prefix", "Exact"]);
    let path =
        [string("path"), kind.default("ImplementationSpecific"), block("backend", backend.clone())];
    let spec =
        [string("ingress_class_name").optional_computed(), block("default_backend", backend)];
    ingress_of(spec, table(path), Field::optional)
}

/// The shape of `extensions/v1beta1`, sent to the stable API.
pub fn beta_ingress() -> Table {
    let port = string("service_port").optional_computed().api("service.port").convert(
        |port| match port.as_str().and_then(|text| text.parse::<i64>().ok()) {
            Some(number) => Ok(json!({ "number": number })),
            None => Ok(json!({ "name": port })),
        },
        |port| Ok(or(&port["name"], or(&port["number"], 0).to_string())),
    );
    let backend = one("backend", [string("service_name").api("service.name"), port]);
    let path = table([string("path"), backend.clone()]).after_send(|_, out| {
        out["pathType"] = "ImplementationSpecific".into();
        Ok(())
    });
    ingress_of([string("ingress_class_name"), backend.api("defaultBackend")], path, Field::required)
}

pub fn ingress_class() -> Table {
    let parameters = [
        string("api_group"),
        string("kind").required(),
        string("name").required(),
        string("namespace"),
        choice("scope", ["Cluster", "Namespace"]).optional_computed(),
    ];
    let spec = one("spec", [string("controller"), one("parameters", parameters).unbounded()]);
    described(metadata::cluster_scoped(), [spec.required()])
}

pub fn policy() -> Table {
    let ports = many("ports", [int_or_string("port"), int("end_port"), protocol()]);
    let peer = table([
        one("ip_block", [string("cidr"), list("except")]),
        block("namespace_selector", selector(false)),
        block("pod_selector", selector(false)),
    ]);
    let spec = [
        many("egress", [ports.clone(), blocks("to", peer.clone())]),
        many("ingress", [ports, blocks("from", peer)]),
        block("pod_selector", selector(false)).required(),
        list("policy_types").required().min(1).max(2),
    ];
    described(metadata::namespaced(), [one("spec", spec).required()])
}
