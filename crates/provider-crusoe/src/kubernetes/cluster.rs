//! Clusters.

use terrane_sdk::prelude::*;

use super::{CLUSTERS, subnet_id, version};
use crate::fields::*;
use crate::lookup::Lookup;
use crate::plain::Plain;
use crate::{Cx, Plan};

const EXTRA_ARGUMENTS: [&str; 3] =
    ["apiserver_extra_args", "scheduler_extra_args", "controller_manager_extra_args"];
const DEFAULT_CLAIM: &str = "sub";

pub const CLUSTER: Plain = Plain { collection: CLUSTERS, schema, plan, patch };

pub const LOOKUP: Lookup = Lookup {
    collection: CLUSTERS,
    doc: "A Kubernetes cluster, by its ID.",
    table: || rows().with([sorted_strings("add_ons").doc("Its add-ons.")]),
    settable: &[
        "name",
        "version",
        "subnet_id",
        "cluster_cidr",
        "node_cidr_mask_size",
        "service_cluster_ip_range",
        "add_ons",
        "location",
    ],
};

fn rows() -> Table {
    let range = |name| settled(string(name)).zero_if_absent();
    let extra = |name| {
        string_map(name).doc("More flags for that component, in effect from its next rotation.")
    };
    table([
        name().replaces(),
        version().required(),
        location(),
        subnet_id(),
        range("cluster_cidr").doc("The addresses of pods."),
        range("service_cluster_ip_range").doc("The addresses of services."),
        settled(int("node_cidr_mask_size"))
            .zero_if_absent()
            .check(check::between(0, 128))
            .doc("The prefix length of each node's part of `cluster_cidr`."),
        strings("add_ons")
            .default(json!([]))
            .replaces()
            .same(same::unordered())
            .doc("Such as `nvidia_gpu_operator`."),
        boolean("private").default(false).replaces().doc("Whether its API has no public address."),
        string("dns_name").computed().doc("The name of its API."),
        sorted_strings("nodepool_ids").api("node_pools").doc("The IDs of its node pools."),
    ])
    .with(EXTRA_ARGUMENTS.map(extra))
}

fn oidc(part: &'static str) -> Field {
    let field = string(&format!("oidc_{part}")).replaces().api(&format!("auth_config.oidc.{part}"));
    at_import(field, "name", move |cluster| cluster["auth_config"]["oidc"][part].clone())
}

fn claim(value: &Value) -> &str {
    value.text("").filter(|claim| !claim.is_empty()).unwrap_or(DEFAULT_CLAIM)
}

fn schema() -> Schema {
    let table = rows().with([
        oidc("issuer_url").needs("oidc_client_id").doc("The URL of an OpenID Connect issuer."),
        oidc("client_id").needs("oidc_issuer_url").doc("The client ID that its tokens are for."),
        oidc("username_claim")
            .replaces_if(|old, new| claim(old) != claim(new))
            .doc("The claim with the user's name; `sub` by default."),
        oidc("username_prefix").doc("What is put before users' names."),
        oidc("groups_claim").doc("The claim with the user's groups."),
        oidc("ca_cert").same(same::trimmed()).doc("The issuer's certificate authority, in PEM."),
    ]);
    // Flags that the configuration does not speak of are someone else's.
    let if_configured = |table: Table, name: &'static str| {
        let receive = move |cluster: &Json, prior: &Value| {
            Ok(prior
                .get(name)
                .filter(|it| !it.is_null())
                .map(|_| cluster.get(name).cloned().unwrap_or(json!({})))
                .into())
        };
        table.edit(name, |field| field.on_receive(receive))
    };
    let table =
        EXTRA_ARGUMENTS.into_iter().fold(table, if_configured).after_send(|cluster, json| {
            if json["auth_config"]["oidc"]["issuer_url"].is_string() {
                json["auth_config"]["oidc"]["username_claim"] =
                    cluster.get("oidc_username_claim").map(claim).into();
            } else if let Some(all) = json.as_object_mut() {
                all.remove("auth_config");
            }
            Ok(())
        });
    in_collection(table).doc("A Kubernetes cluster. Its version cannot change.")
}

fn plan(plan: &mut Plan) -> Result<()> {
    if plan.is_create() && plan.planned.flag("private") {
        plan.warn(
            "Private clusters need access",
            "Crusoe's support must have turned them on for the account.",
        );
    }
    match plan.prior.text("version").zip(plan.planned.text("version")) {
        Some((old, new)) if old != new && stays(plan) => {
            let detail = format!(
                "It is {old:?}, and the API has no way to make it {new:?}. Crusoe's support can \
                 upgrade a cluster; change the version here after that."
            );
            Err(Error::new(detail).titled("The version of a cluster cannot change").at("version"))
        }
        _ => Ok(()),
    }
}

/// An empty map clears flags, and an absent one keeps them.
fn patch(cx: &Cx) -> Result<Option<Json>> {
    let (wanted, mut body) = (cx.body()?, json!({"kubelogin_args": null}));
    let changed: Vec<_> = EXTRA_ARGUMENTS.into_iter().filter(|name| cx.changed(name)).collect();
    for &name in &changed {
        body[name] = wanted.get(name).cloned().unwrap_or(json!({}));
    }
    Ok((!changed.is_empty()).then_some(body))
}
