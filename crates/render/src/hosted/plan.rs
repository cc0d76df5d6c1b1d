//! Shows a plan that arrives as JSON with its providers' schemas, as we show our own.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use terrane_addr::{ProviderConfig, ResourceInstance};
use terrane_config::Schemas;
use terrane_plan::{
    Action, Change, Importing, OutputChange, Plan, PlanMode, Reason, RelevantAttribute,
};
use terrane_value::json::decode_implied;
use terrane_value::{Marks, Path, Step, Type, Value};

use super::schema::{entries, schemas};
use crate::json::action_names;
use crate::{Style, human};

const ACTIONS: [Action; 8] = {
    use Action::*;
    [NoOp, Create, Read, Update, DeleteThenCreate, CreateThenDelete, Delete, Forget]
};

/// `None` unless all of the plan can be shown.
pub fn plan(json: &[u8], mode: PlanMode, style: Style) -> Option<String> {
    let mut json: Json = serde_json::from_slice(json).ok()?;
    let schemas = schemas(json.as_object_mut()?.remove("provider_schemas").unwrap_or_default())?;
    if items(&json["action_invocations"]).next().is_some() {
        return None;
    }
    let changes =
        |name: &str| items(&json[name]).map(|it| change(it, &schemas)).collect::<Option<_>>();
    let outputs =
        entries(&json["output_changes"]).map(|(name, it)| Some((name.into(), output(it)?)));
    let plan = Plan {
        mode,
        changes: changes("resource_changes")?,
        drift: changes("resource_drift")?,
        outputs: outputs.collect::<Option<_>>()?,
        ..Plan::default()
    };
    let relevant = items(&json["relevant_attributes"]).filter_map(|it| {
        let resource: ResourceInstance = it["resource"].as_str()?.parse().ok()?;
        let drifted = plan.drift.iter().find(|change| change.addr == resource)?;
        Some(RelevantAttribute { path: path(&it["attribute"], &drifted.before), resource })
    });
    human::plan(&Plan { relevant_attributes: relevant.collect(), ..plan }, &schemas, style).ok()
}

fn items(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_array().into_iter().flatten()
}

fn action(change: &Json) -> Option<Action> {
    ACTIONS.into_iter().find(|&action| items(&change["actions"]).eq(action_names(action)))
}

/// The format's names are the variants', in snake case.
fn reason(name: &str) -> Option<Reason> {
    let words = name.split('_').map(|word| Some(word.get(..1)?.to_uppercase() + &word[1..]));
    serde_json::from_value(words.collect::<Option<String>>()?.into()).ok()
}

fn sides(change: &Json, ty: &Type) -> Option<(Value, Value)> {
    let before = value(&change["before"], &Json::Null, &change["before_sensitive"], ty)?;
    Some((
        before,
        value(&change["after"], &change["after_unknown"], &change["after_sensitive"], ty)?,
    ))
}

fn output(json: &Json) -> Option<OutputChange> {
    let (before, after) = sides(json, &Type::Dynamic)?;
    Some(OutputChange {
        action: action(json)?,
        before,
        after,
        sensitive: json["after_sensitive"] == true,
    })
}

fn change(json: &Json, schemas: &Schemas) -> Option<Change> {
    let addr: ResourceInstance = json["address"].as_str()?.parse().ok()?;
    let provider = ProviderConfig::default_for(json["provider_name"].as_str()?.parse().ok()?);
    let (schema, inner) = (schemas.resource(&provider.provider, &addr.resource)?, &json["change"]);
    let (before, after) = sides(inner, schema.block.ty())?;
    let importing =
        inner.get("importing").filter(|it| it.is_object()).map(|it| match it["id"].as_str() {
            Some(id) => Some(Importing::Id(id.into())),
            None => decode_implied(&it["identity"].to_string()).ok().map(Importing::Identity),
        });
    Some(Change {
        deposed: json["deposed"].as_str().and_then(|key| key.parse().ok()),
        moved_from: json["previous_address"]
            .as_str()
            .and_then(|it| it.parse().ok())
            .filter(|it| *it != addr),
        reason: json["action_reason"].as_str().and_then(reason),
        replace_paths: items(&inner["replace_paths"]).map(|steps| path(steps, &after)).collect(),
        importing: importing.flatten(),
        ..Change::new(addr, provider, action(inner)?, before, after)
    })
}

/// JSON does not tell an attribute from a key, but the value that the path leads into does.
fn path(steps: &Json, within: &Value) -> Path {
    let mut at = Some(within);
    let steps = items(steps).map_while(|step| {
        let step = match step {
            Json::String(key) if at.is_some_and(|it| matches!(it.ty_ref(), Type::Map(_))) => {
                Step::Key(key.into())
            }
            Json::String(name) => Step::Attribute(name.into()),
            other => Step::Index(other.as_u64()?.try_into().ok()?),
        };
        at = at.and_then(|value| value.child(&step));
        Some(step)
    });
    Path(steps.collect())
}

/// `unknown` and `sensitive` mirror the value, with `true` at the places that are so.
fn value(json: &Json, unknown: &Json, sensitive: &Json, ty: &Type) -> Option<Value> {
    let is_sensitive = sensitive == true;
    let value = match json {
        _ if unknown == true => Value::unknown(ty.clone()),
        Json::Null => Value::null(ty.clone()),
        Json::Array(elements) => {
            let element = |(index, json)| {
                let ty = ty.element().or(ty.children().get(index)).unwrap_or(&Type::Dynamic);
                value(json, &unknown[index], &sensitive[index], ty)
            };
            let elements = elements.iter().enumerate().map(element).collect::<Option<_>>()?;
            match ty {
                Type::List(_) if !ty.has_dynamic() => Value::list(ty.element()?.clone(), elements),
                Type::Set(_) if !ty.has_dynamic() => Value::set(ty.element()?.clone(), elements),
                _ => Value::tuple(elements),
            }
        }
        Json::Object(_) => {
            // What is unknown is left out of the value itself.
            let declared =
                ty.as_object().into_iter().flat_map(|it| it.names()).map(|name| name.as_str());
            let given = entries(json).chain(entries(unknown)).map(|(name, _)| name);
            let field = |name: &str| {
                let ty = ty.element().or(ty.attribute(name)).unwrap_or(&Type::Dynamic);
                Some((name.into(), value(&json[name], &unknown[name], &sensitive[name], ty)?))
            };
            let names: BTreeSet<_> = declared.chain(given).collect();
            let fields = names.into_iter().map(field).collect::<Option<Vec<_>>>()?;
            match ty {
                Type::Map(_) if !ty.has_dynamic() => Value::map(ty.element()?.clone(), fields),
                _ => Value::object(fields),
            }
        }
        scalar => decode_implied(&scalar.to_string()).ok()?,
    };
    if !value.ty_ref().conforms_to(ty) && !ty.has_dynamic() {
        // The server may have put a placeholder of another type where a secret was.
        return is_sensitive.then(|| Value::unknown(ty.clone()).with_marks(Marks::SENSITIVE));
    }
    Some(if is_sensitive { value.with_marks(Marks::SENSITIVE) } else { value })
}
