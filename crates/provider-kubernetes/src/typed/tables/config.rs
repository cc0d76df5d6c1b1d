//! Namespaces, and the settings, secrets and limits within them.

use serde_json::Map;
use terrane_sdk::plain_json;

use super::metadata::{self, described, without_prefix};
use super::rows::*;
use super::rules;

pub fn namespace() -> Table {
    let switch = boolean("wait_for_default_service_account").default(false).local();
    let switch = switch.doc("Waits until a new namespace has its default service account.");
    described(metadata::cluster_scoped(), [switch])
}

pub fn found_namespace() -> Table {
    described(metadata::named(), [one("spec", [list("finalizers")]).computed().absent_if_blank()])
}

fn binary(name: &str) -> Field {
    string_map(name).check(check::each(rules::base64()))
}

pub fn config_map() -> Table {
    let fields = [string_map("data"), binary("binary_data"), boolean("immutable")];
    described(metadata::namespaced(), fields.map(Field::always_sent))
}

pub fn found_config_map() -> Table {
    without_prefix(config_map()).edit("data", Field::computed).edit("binary_data", Field::computed)
}

/// The arguments that say when write-only data is sent.
pub const REVISIONS: [&str; 2] = ["data_wo_revision", "binary_data_wo_revision"];

/// Whether some of a secret's keys must stay out of the state.
pub fn has_write_only(secret: &Value) -> bool {
    REVISIONS.iter().any(|name| secret.get(name).is_some_and(|it| !it.is_blank()))
}

/// A secret's data as the API has it, from a map of text and one of Base64.
pub fn secret_data(secret: &Value, text: &str, binary: &str) -> Map<String, Json> {
    let entries = |name| {
        let all = secret.get(name).and_then(Value::as_fields).into_iter().flat_map(|it| it.iter());
        all.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.to_string(), value))
    };
    let text = entries(text).map(|(key, value)| (key, encode(value.text("").unwrap_or_default())));
    text.chain(entries(binary).map(|(key, value)| (key, plain_json(value)))).collect()
}

fn text_data(secret: &Json, prior: &Value) -> Result<Json> {
    let has = |name, key: &str| prior.get(name).is_some_and(|map| map.get(key).is_some());
    let is_guarded = has_write_only(prior);
    if is_guarded && prior.items("data").is_empty() {
        return Ok(Json::Null);
    }
    let entries = secret["data"].as_object().into_iter().flatten();
    entries
        .filter(|(key, _)| if is_guarded { has("data", key) } else { !has("binary_data", key) })
        .map(|(key, value)| Ok((key.as_str(), decode(value)?)))
        .collect()
}

/// Only the configuration can say which keys are binary.
fn binary_data(secret: &Json, prior: &Value) -> Result<Json> {
    let keys = prior.get("binary_data").and_then(Value::as_fields).map(|map| map.keys());
    let entry = |key: &str| (key.to_owned(), or(&secret["data"][key], ""));
    Ok(keys.map_or(Json::Null, |keys| keys.iter().map(|key| entry(key)).collect()))
}

fn secret_contents(binary: Field) -> [Field; 2] {
    let text =
        string_map("data").optional_computed().on_receive(text_data).on_send(|secret, out| {
            out["data"] = secret_data(secret, "data", "binary_data").into();
            Ok(())
        });
    let binary =
        binary.not_sent().on_receive(binary_data).doc("The keys of `data` that are in Base64.");
    [text, binary].map(|it| it.sensitive().nullable())
}

pub fn secret() -> Table {
    let write_only = |field: Field, plain, revision| {
        let number = int(revision).check(check::at_least(1)).local();
        let field = field.write_only().not_sent().conflicts_with(plain).needs(revision);
        [field.doc(format!("Like `{plain}`, but never stored.")), number]
    };
    let [text, text_revision] = write_only(string_map("data_wo"), "data", REVISIONS[0]);
    let [bytes, bytes_revision] = write_only(binary("binary_data_wo"), "binary_data", REVISIONS[1]);
    let switch = boolean("wait_for_service_account_token").default(true).local();
    described(metadata::namespaced(), secret_contents(binary("binary_data"))).with([
        text,
        text_revision.needs("data_wo").doc("Change it to send `data_wo` again."),
        bytes,
        bytes_revision.needs("binary_data_wo").doc("Change it to send `binary_data_wo` again."),
        boolean("immutable"),
        string("type").default("Opaque").replaces(),
        switch.doc("Waits until a new service account token has been filled in."),
    ])
}

pub fn found_secret() -> Table {
    described(metadata::namespaced(), secret_contents(string_map("binary_data")))
        .edit("data", Field::computed)
        .with([boolean("immutable").computed(), string("type").computed()])
}

pub fn limit_range() -> Table {
    let amounts = ["default", "max", "max_limit_request_ratio", "min"].map(quantities);
    let limit =
        table(amounts).with([quantities("default_request").optional_computed(), string("type")]);
    let spec = one("spec", [blocks("limit", limit).api("limits")]).absent_if_blank();
    described(metadata::namespaced(), [spec])
}

pub fn resource_quota() -> Table {
    let scopes = ["Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass"];
    let expression = [
        choice("scope_name", scopes).required(),
        choice("operator", ["In", "NotIn", "Exists", "DoesNotExist"]).required(),
        set_of("values", Type::String),
    ];
    let spec = [
        quantities("hard"),
        set("scopes").replaces().check(check::each(check::one_of(scopes))),
        one("scope_selector", [many("match_expression", expression).api("matchExpressions")]),
    ];
    described(metadata::namespaced(), [one("spec", spec).absent_if_blank()])
}
