//! Plans a manifest.

use terrane_sdk::prelude::*;
use terrane_sdk::protocol::{PlanRequest, Planned, Remote};
use terrane_sdk::value::{Path, Step};

use super::forecast::{Place, forecast, given, paths};
use super::wait::Goal;
use super::{Address, misfit};
use crate::Client;
use crate::api::{FieldPath, Kind};

pub async fn plan(client: Option<&Client>, request: PlanRequest<'_>) -> Result<Planned> {
    let (prior, config) = (&request.prior.value, request.config);
    let requires_replace = if prior.is_null() { Vec::new() } else { new_address(prior, config) };
    let is_known = |path| config.find(path).is_some_and(Value::is_wholly_known);
    let has_kind =
        ["manifest.apiVersion", "manifest.kind", "computed_fields"].into_iter().all(is_known);
    let object = if let Some(client) = client.filter(|_| has_kind) {
        let kind = Address::of(config, "manifest").served(&client.api, "manifest").await?;
        check_namespace(&kind, config)?;
        Goal::of(config, &kind.name)?;
        let before = |name| given(prior.get(name)).filter(|_| requires_replace.is_empty());
        let place = Place {
            wanted: config.get("manifest"),
            applied: before("manifest"),
            stored: before("object"),
        };
        let shapes = client.catalog.shapes(&client.api, &kind).await?;
        forecast(&shapes.settable, place, &paths(&computed_fields(config))).map_err(misfit)?
    } else {
        Value::dynamic()
    };
    let value = config.with("object", object)?;
    Ok(Planned {
        object: Remote { value, ..request.prior.clone() },
        requires_replace,
        legacy: false,
    })
}

/// A manifest that is wholly unknown is taken to keep its name. If it does not, the apply stops
/// before it does anything, which costs less than a needless replacement.
fn new_address(prior: &Value, config: &Value) -> Vec<Path> {
    let parts = Address::paths("manifest").into_iter().zip(Address::paths("object"));
    let changed = parts.filter(|(new, old)| match config.find(new) {
        Some(value) if !value.is_known() => true,
        Some(value) if !value.is_blank() => {
            terrane_sdk::value::convert(value, &Type::String).ok().as_ref() != prior.find(old)
        }
        _ => false,
    });
    let has_manifest = given(prior.get("manifest")).is_some();
    let path = |(new, _): (String, String)| {
        // The engine refuses a path that leads nowhere, or into a map by an attribute's name.
        let names = new.split('.').take(if has_manifest { usize::MAX } else { 1 });
        let mut around = Some(config);
        let step = |name: &str| {
            let is_map = around.is_some_and(|it| matches!(it.ty_ref(), Type::Map(_)));
            around = around.and_then(|it| it.get(name));
            if is_map { Step::Key(name.into()) } else { Step::Attribute(name.into()) }
        };
        Path(names.map(step).collect())
    };
    changed.map(path).collect()
}

fn check_namespace(kind: &Kind, config: &Value) -> Result<()> {
    if !config.find("manifest.metadata").is_some_and(Value::is_known) {
        return Ok(());
    }
    let has_one = config.find("manifest.metadata.namespace").is_some_and(|it| !it.is_blank());
    let reason = match (kind.is_namespaced, has_one) {
        (true, false) => "lives in a namespace. Set metadata.namespace",
        (false, true) => "belongs to the whole cluster. Remove metadata.namespace",
        _ => return Ok(()),
    };
    Err(Error::new(format!("A {} {reason}.", kind.name)).titled("Invalid manifest").at("manifest"))
}

fn computed_fields(config: &Value) -> Vec<FieldPath> {
    let texts = match given(config.get("computed_fields")) {
        Some(list) => list.texts(""),
        None => vec!["metadata.annotations", "metadata.labels"],
    };
    texts.into_iter().filter_map(FieldPath::parse).collect()
}
