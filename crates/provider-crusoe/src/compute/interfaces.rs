//! A VM's network interfaces and InfiniBand adapters.

use terrane_sdk::prelude::*;

use crate::api::Place;
use crate::fields::*;
use crate::network::addresses;
use crate::{Cx, Plan};

const INTERFACES: &str = "network_interfaces";
pub const ADAPTERS: &str = "host_channel_adapters";

pub fn interfaces() -> Field {
    let [public, private] = addresses();
    let public =
        public.optional_computed().map_table(|it| it.edit("type", Field::optional_computed));
    let first = |name: &'static str| {
        // Never null, which the official provider cannot read from a state.
        move |it: &Json, _: &Value| {
            Ok(it["ips"][0][name].as_object().cloned().unwrap_or_default().into())
        }
    };
    let rows = table([
        id(),
        string("name").computed().doc("Its name."),
        string("network").computed().doc("The ID of its network."),
        settled(string("subnet")).doc("The ID of its subnet, if not the location's default."),
        string("interface_type").computed().doc("Its type."),
        public.on_receive(first("public_ipv4")),
        private.on_receive(first("private_ipv4")),
    ]);
    let rows = rows.map_all(&Field::zero_if_absent).after_send(|interface, json| {
        *json = request(interface.text("subnet"), "", interface.text("public_ipv4.type"));
        Ok(())
    });
    objects(INTERFACES, rows)
        .optional_computed()
        // Every VM has one, so an answer with none must not look like a change of subnet.
        .on_receive(|vm, _| Ok(Some(items(&vm[INTERFACES])).filter(|it| !it.is_empty()).into()))
        .kept_if_absent()
        .doc("Its interfaces. Only the type of a public address changes in place.")
}

/// The API wants every field of an interface, with what it is to choose left empty.
fn request(subnet: Option<&str>, address_id: &str, address_type: Option<&str>) -> Json {
    let public = json!({"id": address_id, "address": "", "type": address_type.unwrap_or_default()});
    json!({
        "id": "", "name": "", "network": "", "interface_type": "", "mac_address": "", "external_dns_name": "",
        "subnet": subnet.unwrap_or_default(), "ips": [{"public_ipv4": public, "private_ipv4": null}],
    })
}

/// A VM has an adapter for each GPU, all in one partition, and a configuration names that once.
pub fn adapters() -> Field {
    let rows = table([string("ib_partition_id").doc("The InfiniBand partition.")]);
    let receive = |vm: &Json, prior: &Value| {
        let stored = prior.get(ADAPTERS).filter(|it| it.is_known() && prior.text("name").is_some());
        let count = stored.map_or(usize::from(partition(vm).is_some()), |it| it.children().len());
        Ok((count > 0).then(|| vec![json!({"ib_partition_id": partition(vm)}); count]).into())
    };
    objects(ADAPTERS, rows)
        .on_receive(receive)
        .doc("Its InfiniBand adapters. Leaving them out changes nothing.")
}

fn partition(vm: &Json) -> Option<&str> {
    vm[ADAPTERS][0]["ib_partition_id"].as_str().filter(|id| !id.is_empty())
}

pub fn plan(plan: &mut Plan) -> Result<()> {
    keep_while_unknown(plan, INTERFACES);
    let [stored, planned] = [&plan.prior, &plan.planned].map(|vm| vm.items(INTERFACES).len());
    if stored != planned && stored > 0 && planned > 0 {
        plan.replace(INTERFACES);
    }
    for index in 0..stored.min(planned) {
        let address = format!("{INTERFACES}.{index}.public_ipv4");
        if plan.changed(&format!("{address}.type"))
            && plan.planned.find(&address).is_some_and(Value::is_known)
        {
            plan.unknown(&format!("{address}.id"))?;
            plan.unknown(&format!("{address}.address"))?;
        }
    }
    Ok(())
}

/// Gives the VM the types of address and the partition that are planned, where it lacks them.
pub async fn update(cx: &Cx, place: &Place<'_>, vm: &Json) -> Result<()> {
    let planned = cx.object.items(INTERFACES);
    if planned.len() > items(&vm[INTERFACES]).len() {
        return Err(Error::new("The VM has fewer interfaces than are configured.").at(INTERFACES));
    }
    let wanted_partition =
        cx.object.text("host_channel_adapters.ib_partition_id").or(partition(vm));
    let mut is_due = wanted_partition != partition(vm);
    let mut requests = Vec::new();
    for (index, interface) in items(&vm[INTERFACES]).iter().enumerate() {
        let address = &interface["ips"][0]["public_ipv4"];
        let wanted = planned
            .get(index)
            .and_then(|it| it.text("public_ipv4.type"))
            .unwrap_or(text(&address["type"]));
        is_due |= wanted != text(&address["type"]);
        requests.push(request(None, text(&address["id"]), Some(wanted)));
    }
    if !is_due {
        return Ok(());
    }
    let mut body = json!({"action": "UPDATE", INTERFACES: requests});
    if let Some(partition) = wanted_partition {
        body[ADAPTERS] = json!([{"ib_partition_id": partition}]);
    }
    place.patch(&body).await
}
