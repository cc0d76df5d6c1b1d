//! The arguments of `kubernetes_manifest`, and what can be checked without a server.

use std::sync::Arc;

use terrane_sdk::Identity;
use terrane_sdk::prelude::*;

use super::address::Address;
use super::wait;
use crate::api::FieldPath;

pub fn schema() -> Schema {
    let manager = [
        string("name").doc("Who owns the fields on the server; `Terraform` by default."),
        boolean("force_conflicts").doc("Takes fields that another manager owns."),
    ];
    let limit = |name| {
        string(name)
            .check(check::duration())
            .doc(format!("How long to {name} may take; 10m by default."))
    };
    let path =
        check::text("a path such as spec.ports[0].port", |it| FieldPath::parse(it).is_some());
    let table = Table::new([
        dynamic("manifest").required().doc("The object as it should be."),
        dynamic("object").optional_computed().doc("The object as the server has it, without its status."),
        strings("computed_fields").check(check::each(path)).doc(
            "Fields that the server may rewrite; `metadata.annotations` and `metadata.labels` by default.",
        ),
        block("field_manager", manager).doc("How the manifest is applied."),
        block("timeouts", ["create", "update", "delete"].map(limit)),
        block("wait", wait::table()).doc("What to wait for after a create or an update."),
        object("wait_for", [wait::fields()]).as_attribute().deprecated("Use a wait block."),
    ]);
    Schema::new(table.check(validate))
        .version(1)
        .default_timeout(minutes(10))
        .identity(identity())
        .import("apiVersion={apiVersion},kind={kind},namespace={namespace},name={name}")
        .doc("An object of any kind, written by server-side apply.")
}

fn identity() -> Identity {
    let required = ["api_version", "kind", "name"].map(|name| string(name).required());
    Identity {
        version: 1,
        table: Table::new(required).with([string("namespace")]),
        of: Arc::new(|state| {
            let Address { api_version, kind, namespace, name } = Address::of(state, "object");
            json!({ "api_version": api_version, "kind": kind, "namespace": namespace, "name": name })
        }),
        import_id: Arc::new(|identity| Address::from_arguments(identity, "").to_string()),
    }
}

pub fn missing_field(manifest: &Value) -> Option<&'static str> {
    ["apiVersion", "kind", "metadata"].into_iter().find(|name| manifest.get(name).is_none())
}

fn validate(config: &Value) -> Result<()> {
    let refuse = |reason: &str| Err(Error::new(format!("The manifest {reason}")).at("manifest"));
    let is_set = |path| config.find(path).is_some_and(|value| !value.is_null());
    let is_lacking = |path| config.find(path).is_none_or(Value::is_blank);
    if is_set("object") {
        return Err(Error::new("Only the server sets this. Use manifest.").at("object"));
    }
    let Some(manifest) = config.get("manifest").filter(|it| it.is_known() && !it.is_null()) else {
        return Ok(());
    };
    if manifest.as_fields().is_none() {
        return refuse(
            "must be an object. To use YAML, call provider::kubernetes::manifest_decode.",
        );
    }
    if let Some(name) = missing_field(manifest) {
        return refuse(&format!("is missing the field {name:?}."));
    }
    if is_set("manifest.status") {
        return refuse("cannot have a status, which only the cluster sets.");
    }
    let has_metadata = config.find("manifest.metadata").is_some_and(Value::is_known);
    if has_metadata && is_lacking("manifest.metadata.name") {
        return refuse("needs a metadata.name: server-side apply cannot generate one.");
    }
    Ok(())
}
