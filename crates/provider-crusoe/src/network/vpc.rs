//! Networks and subnets.

use terrane_sdk::prelude::*;

use crate::api::Collection;
use crate::fields::*;
use crate::lookup::{BY_NAME, Listing, listed};
use crate::plain::Plain;
use crate::{Cx, Plan};

const NETWORKS: Collection =
    Collection::with_operations("networking/vpc-networks").wrapped_in("network");
const SUBNETS: Collection =
    Collection::with_operations("networking/vpc-subnets").wrapped_in("subnet");

pub const NETWORK: Plain = Plain {
    patch: |cx| Ok(Some(json!({"name": cx.text("name")?}))),
    ..Plain::new(NETWORKS, || {
        in_collection(network()).upgrade(0, keep_strings).doc("A private network.")
    })
};

pub const NETWORK_LISTING: Listing = Listing {
    collection: NETWORKS,
    doc: "The networks of a project.",
    list: || listed("vpc_networks", network(), BY_NAME),
};

pub const SUBNET: Plain =
    Plain { collection: SUBNETS, schema: subnet_schema, plan: plan_subnet, patch: patch_subnet };

pub const SUBNET_LISTING: Listing = Listing {
    collection: SUBNETS,
    doc: "The subnets of a project.",
    list: || listed("vpc_subnets", subnet(), BY_NAME),
};

fn cidr() -> Field {
    string("cidr").required().replaces().doc("Its addresses, such as `10.0.0.0/16`.")
}

pub fn network_id() -> Field {
    string("network").required().replaces().api("vpc_network_id").doc("The ID of its network.")
}

fn network() -> Table {
    table([
        id(),
        name(),
        cidr(),
        string("gateway").computed().doc("The ID of its gateway."),
        sorted_strings("subnets").doc("The IDs of its subnets."),
    ])
}

fn subnet() -> Table {
    table([id(), name(), cidr(), location(), network_id()])
}

fn subnet_schema() -> Schema {
    let gateway = table([
        id(),
        string("public_ipv4_address").doc("The address that traffic leaves from."),
        string("public_ipv4_id").doc("The ID of that address."),
    ]);
    let table = subnet().with([
        boolean("nat_gateway_enabled")
            .default(false)
            .send_zero()
            .on_receive(|subnet, _| Ok((!items(&subnet["nat_gateways"]).is_empty()).into()))
            .doc("Whether VMs with no public address can reach the internet."),
        sorted_objects("nat_gateways", gateway, &["id"]).doc("Its NAT gateways."),
    ]);
    in_collection(table)
        .upgrade(0, keep_strings)
        .version(2)
        .doc("A part of a network, in one location.")
}

fn plan_subnet(plan: &mut Plan) -> Result<()> {
    if plan.changed("nat_gateway_enabled") { plan.unknown("nat_gateways") } else { Ok(()) }
}

fn patch_subnet(cx: &Cx) -> Result<Option<Json>> {
    let mut body = json!({"name": cx.text("name")?});
    if cx.changed("nat_gateway_enabled") {
        let action = if cx.object.flag("nat_gateway_enabled") { "enable" } else { "disable" };
        body["nat_gateway_action"] = action.into();
    }
    Ok(Some(body))
}
