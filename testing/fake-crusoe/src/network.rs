//! Networks, subnets, firewall rules, load balancers and InfiniBand.

use serde_json::{Value as Json, json};

use crate::account::MAIN;
use crate::cloud::{Call, Cloud, LOCATION, Result, empty, items, merge, ok, or, require, text};

pub const NETWORKS: &str = "networking/vpc-networks";
pub const SUBNETS: &str = "networking/vpc-subnets";
pub const FABRICS: &str = "networking/ib-networks";
pub const PARTITIONS: &str = "networking/ib-partitions";

pub fn seed(cloud: &mut Cloud) {
    for (name, location) in [("fabric-b", "eu-iceland1-a"), ("fabric-a", LOCATION)] {
        let capacities = json!([
            {"slice_type": "h100-80gb-sxm-ib.8x", "quantity": 32},
            {"slice_type": "a100-80gb-sxm-ib.8x", "quantity": 4},
        ]);
        let fabric = json!({"name": name, "location": location, "capacities": capacities});
        cloud.add(FABRICS, MAIN, fabric);
    }
}

pub fn addresses(cloud: &mut Cloud, kind: Json) -> Json {
    json!({
        "private_ipv4": {"address": cloud.new_address("10.0.0")},
        "public_ipv4": {"id": cloud.new_id(), "address": cloud.new_address("203.0.113"), "type": kind},
    })
}

pub fn networks(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    match (call.method(), rest) {
        ("POST", []) => {
            let network = json!({
                "name": call.body["name"], "cidr": call.required("cidr")?, "gateway": cloud.new_id(),
            });
            ok(json!({"network": cloud.create(call, network)?}))
        }
        ("PATCH", [id]) => {
            let network = cloud.change(call, id, json!({"name": call.required("name")?}))?;
            cloud.operation(NETWORKS, network)
        }
        ("DELETE", [id]) => cloud.remove_by_operation(call, id),
        _ => cloud.read(call, rest),
    }
}

fn gateways(cloud: &mut Cloud) -> Json {
    json!([{
        "id": cloud.new_id(), "public_ipv4_id": cloud.new_id(),
        "public_ipv4_address": cloud.new_address("198.51.100"),
    }])
}

pub fn subnets(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    match (call.method(), rest) {
        ("POST", []) => {
            cloud.referenced(call, NETWORKS, &call.body["vpc_network_id"])?;
            let mut subnet = call.pick(&["name", "cidr", "location", "vpc_network_id"]);
            if call.body["nat_gateway_enabled"] == true {
                subnet["nat_gateways"] = gateways(cloud);
            }
            ok(json!({"subnet": cloud.create(call, subnet)?}))
        }
        ("PATCH", [id]) => {
            let has_gateway =
                !items(&cloud.get(SUBNETS, call.owner, id)?["nat_gateways"]).is_empty();
            let gateways = match (text(&call.body["nat_gateway_action"]), has_gateway) {
                ("enable", false) => gateways(cloud),
                ("disable", true) => json!([]),
                (action, _) => {
                    require(action.is_empty(), "it is so already").map(|()| Json::Null)?
                }
            };
            let changes = json!({"name": call.required("name")?, "nat_gateways": gateways});
            let subnet = cloud.change(call, id, changes)?;
            cloud.operation(SUBNETS, subnet)
        }
        ("DELETE", [id]) => cloud.remove_by_operation(call, id),
        _ => cloud.read(call, rest),
    }
}

/// Each is a block or an object's ID. A lone address becomes a block.
fn targets(given: &Json) -> Result<Json> {
    let target = |target: &Json| match (text(&target["cidr"]), text(&target["resource_id"])) {
        ("", id) => require(!id.is_empty(), "a target is empty").map(|()| target.clone()),
        (block, id) => {
            require(id.is_empty(), "give cidr or resource_id, not both")?;
            let (address, length) = block.split_once('/').unwrap_or((block, "32"));
            require(address.parse::<std::net::Ipv4Addr>().is_ok(), "no such address")?;
            Ok(json!({"cidr": format!("{address}/{length}")}))
        }
    };
    items(given).iter().map(target).collect()
}

fn rule_fields(call: &Call) -> Result<Json> {
    let mut rule = call.pick(&["name", "protocols"]);
    for side in ["sources", "destinations"] {
        rule[side] = targets(&call.body[side])?;
    }
    for side in ["source_ports", "destination_ports"] {
        let ports = items(&call.body[side]);
        let is_range = |port| text(port).split('-').all(|end| end.parse::<u16>().is_ok());
        require(ports.iter().all(is_range), "no such port")?;
        if !ports.is_empty() {
            rule[side] = ports.into();
        } else if call.method() == "POST" {
            rule[side] = json!(["1-65535"]);
        }
    }
    Ok(rule)
}

pub fn rules(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    let rule = match (call.method(), rest) {
        ("POST", []) => {
            cloud.referenced(call, NETWORKS, &call.body["vpc_network_id"])?;
            let mut rule = rule_fields(call)?;
            merge(&mut rule, call.pick(&["action", "direction", "vpc_network_id"]));
            rule["state"] = "active".into();
            cloud.create(call, rule)?
        }
        ("PATCH", [id]) => cloud.change(call, id, rule_fields(call)?)?,
        ("DELETE", [id]) => cloud.remove(call, id)?,
        _ => return cloud.read(call, rest),
    };
    cloud.operation(call.collection, rule)
}

/// A destination that is given by ID comes back with its address too.
fn destinations(call: &Call) -> Result<Json> {
    let mut destinations = targets(&call.body["destinations"])?;
    for destination in destinations.as_array_mut().into_iter().flatten() {
        destination["cidr"] = or(&destination["cidr"], "10.0.0.200/32");
    }
    Ok(destinations)
}

pub fn balancers(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    let mut fields = call.pick(&["name", "health_check"]);
    let balancer = match (call.method(), rest) {
        ("POST", []) => {
            let interfaces = items(&call.body["network_interfaces"]).iter().map(|wanted| {
                let subnet = cloud.referenced(call, SUBNETS, &wanted["subnet"])?;
                Ok(json!({"subnet": subnet["id"], "network": subnet["vpc_network_id"]}))
            });
            fields["network_interfaces"] = interfaces.collect::<Result<_>>()?;
            fields["destinations"] = destinations(call)?;
            fields["type"] = or(&call.body["type"], "internal_ipv4");
            fields["ips"] = json!([addresses(cloud, "static".into())]);
            merge(&mut fields, call.pick(&["algorithm", "location", "protocols"]));
            cloud.create(call, fields)?
        }
        ("PATCH", [id]) => {
            fields["destinations"] = destinations(call)?;
            cloud.change(call, id, fields)?
        }
        ("DELETE", [id]) => cloud.remove(call, id)?,
        _ => return cloud.read(call, rest),
    };
    cloud.operation(call.collection, balancer)
}

pub fn partitions(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    match (call.method(), rest) {
        ("POST", []) => {
            cloud.referenced(call, FABRICS, &call.body["ib_network_id"])?;
            ok(cloud.create(call, call.pick(&["name", "ib_network_id"]))?)
        }
        ("DELETE", [id]) => cloud.remove(call, id).and(empty(200)),
        _ => cloud.read(call, rest),
    }
}
