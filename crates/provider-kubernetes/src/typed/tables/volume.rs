//! A volume of a pod.

use super::container::{field_ref, resource_field_ref};
use super::metadata::labels_and_annotations;
use super::rows::*;
use super::sources::{Owner, sources};
use super::{rules, storage};

/// The kinds of projection, by their names in the schema and in the API, in the order of sending.
const PROJECTIONS: [(&str, &str); 4] = [
    ("secret", "secret"),
    ("config_map", "configMap"),
    ("downward_api", "downwardAPI"),
    ("service_account_token", "serviceAccountToken"),
];

fn path(name: &str) -> Field {
    string(name).check(rules::relative_path())
}

fn default_mode() -> Field {
    mode("default_mode").default("0644")
}

/// Files from the keys of a config map or a secret.
fn keys(name: &str) -> Table {
    let items = many("items", [string("key"), mode("mode"), path("path")]);
    table([string(name), flag("optional"), items])
}

fn pod_facts() -> Table {
    let resource =
        resource_field_ref(false).map_table(|it| it.edit("container_name", Field::required));
    table([many("items", [field_ref(false), resource, mode("mode"), path("path").required()])])
}

/// A `sources` block may hold several projections, where the API has one to a source.
fn projected() -> Field {
    let token = [
        string("audience"),
        count("expiration_seconds").default(3600).check(check::at_least(600)),
        string("path").required(),
    ];
    let source = [
        blocks("secret", keys("name")),
        blocks("config_map", keys("name")),
        blocks("downward_api", pod_facts()).max(1).api("downwardAPI"),
        many("service_account_token", token).max(1),
    ];
    let sources = many("sources", source)
        .required()
        .convert(|groups| Ok(separate(&groups)), Ok)
        .on_receive(|around, prior| Ok(regroup(&around["sources"], prior.items("sources"))));
    one("projected", [default_mode(), sources]).unbounded()
}

fn separate(groups: &Json) -> Json {
    let groups = groups.as_array().into_iter().flatten();
    let each = groups.flat_map(|group| PROJECTIONS.map(|(_, api)| (api, group[api].as_array())));
    each.flat_map(|(api, items)| items.into_iter().flatten().map(move |it| json!({ api: it })))
        .collect()
}

/// Puts projections back in the blocks that they came from, as far as they still fit.
fn regroup(sources: &Json, prior: &[Value]) -> Json {
    let mut sources = sources.as_array().into_iter().flatten().peekable();
    let mut groups = Vec::new();
    for block in prior {
        let group = PROJECTIONS.map(|(name, api)| {
            let next = || sources.next_if(|it| !it[api].is_null()).map(|it| it[api].clone());
            (api, std::iter::from_fn(next).take(block.items(name).len()).collect::<Json>())
        });
        groups.push(Json::from_iter(group));
    }
    let alone = |source: &Json| {
        Json::from_iter(
            PROJECTIONS.map(|(_, api)| (api, Json::from_iter(source.get(api).cloned()))),
        )
    };
    groups.into_iter().chain(sources.map(alone)).collect()
}

pub fn volume(is_fixed: bool) -> Table {
    let medium =
        check::text("\"\", \"Memory\", \"HugePages\" or such as \"HugePages-2Mi\"", |it| {
            matches!(it, "" | "Memory" | "HugePages") || it.starts_with("HugePages-")
        });
    let scratch = [string("medium").default("").check(medium), quantity("size_limit")];
    let claim = [
        one("metadata", labels_and_annotations()).absent_if_blank(),
        block("spec", storage::claim_spec()).required(),
    ];
    let driver = [
        string("driver").required(),
        string("fs_type").always_sent(),
        flag("read_only"),
        string_map("volume_attributes"),
        one("node_publish_secret_ref", [string("name")]),
    ];
    let facts = pod_facts().edit("items.field_ref", Field::required).with([default_mode()]);
    sources(Owner::Pod).with([
        string("name"),
        block("config_map", keys("name").with([default_mode()])),
        block("secret", keys("secret_name").with([default_mode()])),
        block("downward_api", facts).api("downwardAPI"),
        one("empty_dir", fixed(is_fixed, scratch)),
        one("ephemeral", [one("volume_claim_template", claim).required()]),
        one("git_repo", [path("directory"), string("repository"), string("revision")]),
        one("persistent_volume_claim", [string("claim_name"), boolean("read_only").default(false)]),
        one("csi", driver),
        projected(),
    ])
}
