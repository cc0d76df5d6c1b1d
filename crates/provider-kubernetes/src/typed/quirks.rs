//! The rules of single kinds that no table can state.

use terrane_sdk::prelude::*;

use super::quantity::Quantity;
use super::tables::config::{REVISIONS, has_write_only, secret_data};
use super::tables::scaling::CPU_TARGET;
use crate::Client;

pub fn replace_if_immutable(plan: &mut Plan<Client>) -> Result<()> {
    if plan.prior.flag("immutable") {
        for path in ["data", "binary_data", "immutable"].into_iter().chain(REVISIONS) {
            if plan.changed(path) {
                plan.replace(path);
            }
        }
    }
    Ok(())
}

pub fn plan_secret(plan: &mut Plan<Client>) -> Result<()> {
    // Otherwise `data` would go on holding what has moved to `data_wo`.
    let is_written = plan.config.find("data").is_some_and(|data| !data.is_null());
    if has_write_only(&plan.config) && !is_written && !plan.planned.items("data").is_empty() {
        plan.set("data", Json::Null)?;
    }
    replace_if_immutable(plan)
}

/// No state tells which keys were write-only, so a new revision replaces all of a secret's data.
pub fn add_write_only_data(secret: &mut Json, cx: &Call<Client>) {
    if REVISIONS.iter().any(|revision| cx.changed(revision)) {
        let mut data = secret_data(&cx.object, "data", "binary_data");
        data.extend(secret_data(&cx.object, "data_wo", "binary_data_wo"));
        secret["data"] = data.into();
    }
}

/// The server fills in the limits of a rolling update, and refuses them with any other strategy.
pub fn drop_unused_limits(spec: &mut Json, strategy: &str) {
    if let Some(Json::Object(strategy)) = spec.get_mut(strategy)
        && strategy.get("type").is_some_and(|kind| kind != "RollingUpdate")
    {
        strategy.remove("rollingUpdate");
    }
}

/// The server gives a controller with no labels those of its pods, which is no change.
pub fn plan_controller(plan: &mut Plan<Client>) -> Result<()> {
    let labels = plan.prior.json("metadata.labels");
    let is_copy = labels.is_object() && labels == plan.prior.json("spec.template.metadata.labels");
    if is_copy && plan.planned.find("metadata.labels").is_some_and(Value::is_blank) {
        plan.set("metadata.labels", plan.planned.json("spec.template.metadata.labels"))?;
    }
    Ok(())
}

/// A claim that was grown elsewhere looks like one to shrink, and replacing it would lose its data.
pub fn plan_claim(plan: &mut Plan<Client>) -> Result<()> {
    const SIZE: &str = "spec.resources.requests.storage";
    let size = |claim: &Value| claim.text(SIZE).and_then(Quantity::parse);
    if size(&plan.planned).zip(size(&plan.prior)).is_some_and(|(new, old)| new < old) {
        plan.warn(
            "A claim cannot shrink",
            "Kubernetes refuses a size below the volume's. If it was grown elsewhere, write its \
             present size. To start again with an empty volume, use -replace.",
        );
    }
    Ok(())
}

/// The UID that a binding added is the old claim's, and would keep the new one from binding.
pub fn renew_claim_ref(volume: &mut Json, cx: &Call<Client>) {
    if cx.changed("spec.claim_ref")
        && let Some(Json::Object(claim)) = volume.pointer_mut("/spec/claimRef")
    {
        claim.retain(|key, _| key == "name" || key == "namespace");
    }
}

/// The short form takes the place of the metrics that were stored.
pub fn plan_autoscaler(plan: &mut Plan<Client>) -> Result<()> {
    let is_short = plan.config.find(&format!("spec.{CPU_TARGET}")).is_some_and(|it| !it.is_blank());
    if is_short && !plan.planned.items("spec.metric").is_empty() {
        plan.set("spec.metric", json!([]))?;
    }
    Ok(())
}
