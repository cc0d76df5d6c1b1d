//! Firewall rules. Their lists are strings with commas here, and arrays in the API.

use std::collections::BTreeSet;

use terrane_sdk::prelude::*;

use super::vpc::network_id;
use crate::Cx;
use crate::api::Collection;
use crate::fields::*;
use crate::plain::Plain;

const ALL_PORTS: &str = "1-65535";

pub const RULE: Plain = Plain {
    patch,
    ..Plain::new(Collection::with_operations("networking/vpc-firewall-rules"), schema)
};

fn schema() -> Schema {
    let choice = |name, allowed| string(name).required().replaces().check(check::one_of(allowed));
    let table = table([
        name(),
        network_id(),
        choice("action", ["allow", "deny"]).doc("`allow` or `deny`."),
        choice("direction", ["ingress", "egress"]).doc("`ingress` or `egress`."),
        list("protocols", |protocol| protocol.into())
            .same(same::by(|list| meaning(&list.to_lowercase(), |protocol| protocol)))
            .doc("Such as `tcp,udp` or `icmp`."),
        addresses("source").api("sources"),
        addresses("destination").api("destinations"),
        ports("source_ports"),
        ports("destination_ports"),
    ]);
    in_collection(table).upgrade(0, keep_strings).doc("A rule of a network's firewall.")
}

fn patch(cx: &Cx) -> Result<Option<Json>> {
    let changeable =
        ["name", "protocols", "sources", "destinations", "source_ports", "destination_ports"];
    let mut body = pick(&cx.body()?, &changeable);
    // In a patch, no ports would mean those that the rule has.
    for side in ["source_ports", "destination_ports"] {
        if cx.changed(side) && items(&body[side]).is_empty() {
            body[side] = json!([ALL_PORTS]);
        }
    }
    Ok(Some(body))
}

fn parts(list: &str) -> impl Iterator<Item = String> {
    list.split(',')
        .map(|part| part.split_whitespace().collect::<String>())
        .filter(|part| !part.is_empty())
}

fn meaning(list: &str, of_part: fn(&str) -> &str) -> Option<BTreeSet<String>> {
    Some(parts(list).map(|part| of_part(&part).to_owned()).collect())
}

fn spelling(element: &Json) -> Option<&str> {
    [element, &element["cidr"], &element["resource_id"]]
        .map(text)
        .into_iter()
        .find(|it| !it.is_empty())
}

fn list(name: &str, element: fn(&str) -> Json) -> Field {
    let split = move |list: Json| Ok(parts(text(&list)).map(|part| element(&part)).collect());
    let join = |list: Json| {
        let mut parts: Vec<_> = items(&list).iter().filter_map(spelling).collect();
        parts.sort_unstable();
        Ok(parts.join(",").into())
    };
    string(name).required().zero_if_absent().convert(split, join)
}

fn addresses(name: &str) -> Field {
    let target = |part: &str| {
        if is_uuid(part) { json!({"resource_id": part}) } else { json!({"cidr": part}) }
    };
    list(name, target)
        .same(same::by(|list| meaning(list, |block| block.trim_end_matches("/32"))))
        .doc("Addresses or CIDR blocks, with commas between.")
}

fn port_range(part: &str) -> &str {
    if part == "*" { ALL_PORTS } else { part }
}

fn ports(name: &str) -> Field {
    list(name, |part| port_range(part).into())
        .same(same::by(|list| {
            meaning(if parts(list).count() == 0 { "*" } else { list }, port_range)
        }))
        .doc("Ports or ranges, such as `22,8000-8080`. `*` or nothing means all.")
}
