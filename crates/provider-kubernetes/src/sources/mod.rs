//! Data sources about the cluster as a whole, and about objects of any kind.

mod any_kind;
mod nodes;

use sha2::{Digest, Sha256};
use terrane_sdk::Builder;
use terrane_sdk::prelude::*;

use crate::Client;
use crate::api::Filter;

const CAMEL: Convention = Convention { naming: Naming::Camel, omit_zero: false };

pub fn register(provider: Builder<Client>) -> Builder<Client> {
    provider
        .data_source("kubernetes_all_namespaces", AllNamespaces)
        .data_source("kubernetes_nodes", nodes::Nodes)
        .data_source("kubernetes_resource", any_kind::One)
        .data_source("kubernetes_resources", any_kind::Several)
        .data_source("kubernetes_server_version", ServerVersion)
}

fn names(objects: &[Json]) -> Vec<&str> {
    objects.iter().filter_map(|object| object["metadata"]["name"].as_str()).collect()
}

fn digest(objects: &[Json]) -> String {
    hex::encode(Sha256::digest(names(objects).concat()))
}

struct AllNamespaces;

impl DataSource for AllNamespaces {
    type Api = Client;

    fn schema(&self) -> Schema {
        Schema::legacy([strings("namespaces").computed().doc("Their names.")])
            .doc("Every namespace.")
    }

    async fn read(&self, cx: &Call<Client>) -> Result<Json> {
        let all = cx.api.api.objects("v1", "namespaces", None).list(Filter::default()).await?;
        cx.set("id", digest(&all));
        Ok(json!({ "namespaces": names(&all) }))
    }
}

struct ServerVersion;

impl DataSource for ServerVersion {
    type Api = Client;

    fn schema(&self) -> Schema {
        let fields = [
            ("version", "Such as `1.34.3`."),
            ("major", "The first number of the version."),
            ("minor", "The second number, to which some vendors add a `+`."),
            ("git_version", "The tag that the server was built from."),
            ("git_commit", "The commit that it was built from."),
            ("git_tree_state", "`clean` or `dirty`."),
            ("build_date", "When it was built."),
            ("go_version", "The version of Go that built it."),
            ("compiler", "The compiler that built it."),
            ("platform", "Such as `linux/amd64`."),
        ];
        Schema::legacy(CAMEL.table(fields.map(|(name, doc)| string(name).computed().doc(doc))))
            .doc("The version of the API server.")
    }

    async fn read(&self, cx: &Call<Client>) -> Result<Json> {
        let build: Json = cx.api.api.get(["version"]).await?;
        let version = build["gitVersion"].as_str().unwrap_or_default().trim_start_matches('v');
        cx.set("id", version);
        cx.set("version", version);
        Ok(build)
    }
}
