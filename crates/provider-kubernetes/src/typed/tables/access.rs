//! Accounts, their credentials, and roles.

use super::metadata::{self, described, loosely_named, selector, without_prefix};
use super::rows::*;

/// The token that clusters before 1.24 add to each account by themselves.
fn generated_token<'a>(account: &'a Json, prior: &Value) -> Option<&'a str> {
    let start = format!("{}-token-", account["metadata"]["name"].as_str()?);
    let is_ours = |name| prior.items("secret").iter().any(|it| it.text("name") == Some(name));
    let mut names = account["secrets"].as_array()?.iter().filter_map(|it| it["name"].as_str());
    names.find(|name| name.strip_prefix(&start).is_some_and(|it| it.len() == 5) && !is_ours(name))
}

fn other_secrets(account: &Json, prior: &Value) -> Result<Json> {
    let (token, all) = (generated_token(account, prior), account["secrets"].as_array());
    Ok(all.into_iter().flatten().filter(|it| it["name"].as_str() != token).cloned().collect())
}

pub fn service_account() -> Table {
    let token = string("default_secret_name")
        .computed()
        .deprecated("It is empty since Kubernetes 1.24, which makes no token by itself.")
        .doc("The token that a cluster before 1.24 made for the account.")
        .on_receive(|account, prior| Ok(generated_token(account, prior).into()));
    let fields = [
        flag("automount_service_account_token").default(true),
        unordered("image_pull_secret", "imagePullSecrets", table([string("name")])),
        unordered("secret", "secrets", table([string("name")])).on_receive(other_secrets),
        token,
    ];
    described(metadata::namespaced(), fields)
}

pub fn default_service_account() -> Table {
    let name = choice("name", ["default"]).default("default").replaces();
    without_prefix(service_account()).edit("metadata.name", |_| name)
}

pub fn found_service_account() -> Table {
    without_prefix(service_account()).edit("automount_service_account_token", Field::computed).with(
        [
            many("image_pull_secret", [string("name")]).computed().api("imagePullSecrets"),
            many("secret", [string("name")]).computed().api("secrets").on_receive(other_secrets),
        ],
    )
}

pub fn token_request() -> Table {
    let bound = fixed(true, ["api_version", "kind", "name", "uid"].map(string));
    let spec = [
        list("audiences"),
        one("bound_object_ref", bound),
        int("expiration_seconds").check(check::at_least(600)),
    ];
    let spec = one("spec", fixed(true, spec.map(Field::optional_computed)));
    let token = string("token").computed().sensitive().api("status.token");
    described(metadata::namespaced(), [spec.optional_computed().replaces(), token])
}

pub fn certificate_request() -> Table {
    let spec = [
        int("expiration_seconds").check(check::at_least(600)),
        bytes("request").required(),
        string("signer_name").required(),
        set("usages"),
    ];
    let approve = boolean("auto_approve").default(true).replaces().local();
    let fields = [
        approve.doc("Approves the request, instead of waiting for somebody to."),
        bytes("certificate").computed().api("status.certificate"),
        one("spec", fixed(true, spec)).required().replaces(),
    ];
    described(metadata::cluster_scoped(), fields)
}

pub fn beta_certificate_request() -> Table {
    certificate_request()
        .edit("spec.signer_name", Field::optional)
        .edit("spec", |spec| spec.map_table(|it| it.without(["expiration_seconds"])))
}

pub fn role() -> Table {
    let needed = ["api_groups", "resources", "verbs"].map(|name| set(name).required());
    let rules = blocks("rule", table(needed).with([set("resource_names")]));
    described(loosely_named(metadata::namespaced()), [rules.required().api("rules")])
}

pub fn cluster_role() -> Table {
    let rule = [
        list("api_groups").min(1),
        list("non_resource_urls").api("nonResourceURLs"),
        list("resource_names"),
        list("resources"),
        list("verbs").required(),
    ];
    let fields = [
        many("rule", rule).optional_computed().api("rules"),
        one("aggregation_rule", [blocks("cluster_role_selectors", selector(false))]),
    ];
    described(loosely_named(metadata::cluster_scoped()), fields)
}

fn binding(metadata: Table) -> Table {
    let role = [
        choice("api_group", ["rbac.authorization.k8s.io"]),
        choice("kind", ["Role", "ClusterRole"]),
        string("name"),
    ];
    let subject = [
        string("api_group").optional_computed(),
        string("kind").required(),
        string("name").required(),
        string("namespace").default("default"),
    ];
    let fields = [
        one("role_ref", fixed(true, role.map(Field::required))).required().replaces(),
        many("subject", subject).required().api("subjects"),
    ];
    described(loosely_named(metadata), fields)
}

pub fn role_binding() -> Table {
    binding(metadata::namespaced())
}

pub fn cluster_role_binding() -> Table {
    binding(metadata::cluster_scoped())
}
