//! Internal load balancers.

use terrane_sdk::prelude::*;

use super::{addresses, only_address};
use crate::api::Collection;
use crate::fields::*;
use crate::lookup::{BY_NAME, Listing, listed};
use crate::plain::Plain;
use crate::{Cx, Plan};

const BALANCERS: Collection = Collection::with_operations("networking/internal-load-balancers");

pub const BALANCER: Plain = Plain {
    collection: BALANCERS,
    schema: || in_collection(rows()).version(1).doc("A load balancer inside a network."),
    plan,
    patch,
};

pub const LISTING: Listing = Listing {
    collection: BALANCERS,
    doc: "The load balancers of a project.",
    list: || listed("load_balancers", rows().edit("ips.public_ipv4", only_address), BY_NAME),
};

fn rows() -> Table {
    let open = |name| string(name).optional_computed().zero_if_absent();
    let interface = table([
        settled(open("network")).doc("The ID of the network."),
        settled(open("subnet")).doc("The ID of the subnet."),
    ]);
    let one_address =
        check::matches(r"^(\d{1,3}(\.\d{1,3}){3}/32)?$", "one address, such as \"10.0.0.1/32\"");
    let destination = table([
        open("cidr").check(one_address).doc("An address, with `/32`."),
        open("resource_id").doc("The ID of a VM, in place of an address."),
    ])
    // The API takes one or the other, though it may answer with both.
    .after_send(|_, json| {
        if json.get("resource_id").is_some() {
            *json = pick(json, &["resource_id"]);
        }
        Ok(())
    });
    let health_check = table([
        open("port").doc("The port to ask."),
        open("timeout").doc("The seconds to wait for an answer."),
        open("interval").doc("The seconds between checks."),
        open("success_count").doc("How many answers make a destination healthy."),
        open("failure_count").doc("How many failures make it unhealthy."),
    ]);
    table([
        id(),
        name(),
        location(),
        string("algorithm").required().replaces().check(check::one_of(["random"])).doc("`random`."),
        settled(open("type")).doc("Such as `internal_ipv4`."),
        strings("protocols").required().replaces().same(same::unordered()).doc("`tcp` or `udp`."),
        objects("network_interfaces", interface).required().doc("Where it listens."),
        objects("destinations", destination)
            .required()
            .send_zero()
            .on_receive(in_stored_order)
            .doc("Where traffic goes."),
        objects("ips", addresses()).computed().zero_if_absent().doc("Its own addresses."),
        object("health_check", health_check)
            .optional_computed()
            .doc("How destinations are checked."),
    ])
    .after_send(|_, json| {
        json.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| *value != json!({})));
        Ok(())
    })
}

/// The order of destinations means nothing to the API.
fn in_stored_order(balancer: &Json, prior: &Value) -> Result<Json> {
    let mut found = items(&balancer["destinations"]).to_vec();
    sort(&mut found, &["cidr", "resource_id"]);
    found.sort_by_cached_key(|found| {
        let is_it = |stored: &Value| {
            let key = if stored.text("resource_id").is_some_and(|id| !id.is_empty()) {
                "resource_id"
            } else {
                "cidr"
            };
            stored.text(key) == found[key].as_str()
        };
        prior.items("destinations").iter().position(is_it).unwrap_or(usize::MAX)
    });
    Ok(found.into())
}

fn plan(plan: &mut Plan) -> Result<()> {
    keep_while_unknown(plan, "network_interfaces");
    if !plan.changed("destinations") {
        return Ok(());
    }
    // What was at the same position says nothing about another destination.
    for (index, configured) in plan.config.items("destinations").to_vec().iter().enumerate() {
        for key in ["cidr", "resource_id"] {
            if configured.get(key).is_some_and(Value::is_null) {
                plan.unknown(&format!("destinations.{index}.{key}"))?;
            }
        }
    }
    Ok(())
}

fn patch(cx: &Cx) -> Result<Option<Json>> {
    let mut body = pick(&cx.body()?, &["name", "health_check"]);
    // As configured, without the halves that the API has added.
    body["destinations"] = cx.schema().table().to_json(&cx.config)?["destinations"].take();
    Ok(Some(body))
}
