//! `kubernetes_nodes`.

use terrane_sdk::prelude::*;

use super::{CAMEL, digest};
use crate::Client;
use crate::api::Filter;
use crate::parts::taint;

pub struct Nodes;

fn texts(names: &str) -> Table {
    CAMEL.table(names.split(' ').map(string))
}

/// The official provider gives times as Go prints them.
fn time(name: &str, field: &'static str) -> Field {
    string(name).on_receive(move |condition, _| {
        let time = condition[field].as_str().unwrap_or("0001-01-01T00:00:00Z");
        Ok(time.replace('T', " ").replace('Z', " +0000 UTC").into())
    })
}

fn node() -> Table {
    let metadata = texts("name resource_version uid").with([
        string_map("annotations"),
        string_map("labels"),
        int("generation"),
    ]);
    let spec = [
        string("pod_cidr").api("podCIDR"),
        strings("pod_cidrs").api("podCIDRs"),
        string("provider_id").api("providerID"),
        boolean("unschedulable"),
        blocks("taints", taint()),
    ];
    let system = texts(
        "architecture container_runtime_version kernel_version kube_proxy_version kubelet_version \
         operating_system os_image",
    )
    .with([
        string("boot_id").api("bootID"),
        string("machine_id").api("machineID"),
        string("system_uuid").api("systemUUID"),
    ]);
    let condition = texts("message reason status type").with([
        time("last_heartbeat_time", "lastHeartbeatTime"),
        time("last_transition_time", "lastTransitionTime"),
    ]);
    let status = CAMEL.table([
        blocks("addresses", texts("address type")),
        string_map("allocatable"),
        string_map("capacity"),
        blocks("conditions", condition),
        block("node_info", system),
    ]);
    Table::new([block("metadata", metadata), block("spec", spec), block("status", status)])
        .computed()
}

impl DataSource for Nodes {
    type Api = Client;

    fn schema(&self) -> Schema {
        // Anything more would be read as part of the selector.
        let is_plain =
            |it: &str| it.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
        let plain = || check::text("made of letters, digits and -_./", is_plain);
        let labels =
            string_map("labels").required().check(check::keys(plain())).check(check::each(plain()));
        Schema::legacy([
            block("metadata", [labels.doc("Labels that each must have.")])
                .local()
                .doc("Which nodes."),
            blocks("nodes", node()).computed().doc("Their metadata, spec and status."),
        ])
        .doc("The cluster's nodes.")
    }

    async fn read(&self, cx: &Call<Client>) -> Result<Json> {
        let wanted = cx.object.find("metadata.labels").and_then(Value::as_fields).into_iter();
        let terms: Vec<_> = (wanted.flat_map(|labels| labels.iter()))
            .filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?)))
            .collect();
        let filter = Filter { labels: &terms.join(","), ..Filter::default() };
        let nodes = cx.api.api.objects("v1", "nodes", None).list(filter).await?;
        cx.set("id", digest(&nodes));
        Ok(json!({ "nodes": nodes }))
    }
}
