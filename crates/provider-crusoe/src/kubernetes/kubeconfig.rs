//! Credentials for a cluster: fetched once by the resource, and on every run by the data source.

use base64::prelude::{BASE64_STANDARD, Engine};
use terrane_sdk::net::Method;
use terrane_sdk::prelude::*;

use super::{CLUSTERS, cluster_id};
use crate::Cx;
use crate::api::{Crusoe, having, project};
use crate::fields::*;

pub struct Kubeconfig;

fn rows() -> Table {
    let is_oidc = |value: &Value| value.text("") == Some("oidc");
    let part = |name, source| string(name).computed().zero_if_absent().api(source);
    table([
        project_id(),
        cluster_id().local(),
        string("auth_type")
            .local()
            .replaces_if(move |old, new| is_oidc(old) != is_oidc(new))
            .check(check::one_of(["admin_cert", "oidc"]))
            .doc("`admin_cert`, which is the default, or `oidc`."),
        part("cluster_address", "cluster_address").doc("The URL of the cluster's API."),
        part("cluster_ca_certificate", "cluster_ca_certificate")
            .doc("Its certificate authority, in PEM."),
        part("cluster_name", "cluster_name").doc("Its name."),
        part("username", "user_name").doc("The user's name."),
        part("client_certificate", "user_client_certificate")
            .doc("The user's certificate, in PEM."),
        part("client_key", "user_client_key").sensitive().doc("The user's key, in PEM."),
        string("kubeconfig_yaml")
            .computed()
            .sensitive()
            .on_receive(|credentials, _| Ok(file(credentials).into()))
            .doc("All of it, as a file for `kubectl`."),
    ])
}

async fn fetch(cx: &Cx) -> Result<Json> {
    let cluster = CLUSTERS.at(cx, project(cx), cx.text("cluster_id")?);
    let endpoint = cluster.endpoint(&["get-credentials"]);
    let endpoint = cx
        .object
        .text("auth_type")
        .into_iter()
        .fold(endpoint, |it, kind| it.query("auth_type", kind));
    let answer = endpoint.send(Method::POST, None).await?;
    having(
        if text(&answer["kube_config"]).is_empty() { "cluster_address" } else { "kube_config" },
        answer,
    )
}

/// The API's own file, or else one made of the parts. JSON's quoting is valid in YAML.
fn file(credentials: &Json) -> String {
    if let Some(whole) = credentials["kube_config"].as_str().filter(|it| !it.is_empty()) {
        return whole.to_owned();
    }
    let [server, cluster, user] =
        ["cluster_address", "cluster_name", "user_name"].map(|it| &credentials[it]);
    let [authority, certificate, key] =
        ["cluster_ca_certificate", "user_client_certificate", "user_client_key"]
            .map(|part| BASE64_STANDARD.encode(text(&credentials[part])));
    format!(
        "apiVersion: v1
kind: Config
current-context: {cluster}
clusters:
- name: {cluster}
  cluster:
    server: {server}
    certificate-authority-data: {authority}
contexts:
- name: {cluster}
  context:
    cluster: {cluster}
    user: {user}
users:
- name: {user}
  user:
    client-certificate-data: {certificate}
    client-key-data: {key}
"
    )
}

impl Resource for Kubeconfig {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        Schema::new(rows())
            .doc("Credentials for a cluster, fetched once. Destroying it does not revoke them.")
    }

    async fn create(&self, cx: &Cx) -> Result<Json> {
        fetch(cx).await
    }

    async fn read(&self, _: &Cx) -> Result<Option<Json>> {
        Ok(Some(Json::Null))
    }

    async fn delete(&self, _: &Cx) -> Result<()> {
        Ok(())
    }
}

impl DataSource for Kubeconfig {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        Schema::new(rows()).doc("Credentials for a cluster, fetched on every run.")
    }

    async fn read(&self, cx: &Cx) -> Result<Json> {
        fetch(cx).await
    }
}
