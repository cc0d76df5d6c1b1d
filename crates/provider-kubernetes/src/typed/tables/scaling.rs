//! Autoscalers and disruption budgets.

use super::metadata::{self, described, selector};
use super::rows::*;
use super::rules;

pub const CPU_TARGET: &str = "target_cpu_utilization_percentage";

fn reference(name: &str, api_version: Field) -> Field {
    one(name, [api_version, string("kind").required(), string("name").required()]).required()
}

fn autoscaler_of(more: impl IntoIterator<Item = Field>, spec: fn(Table) -> Table) -> Table {
    let shared = table([
        count("max_replicas").required(),
        int("min_replicas").default(1),
        reference("scale_target_ref", string("api_version")),
    ]);
    described(metadata::namespaced(), [block("spec", spec(shared.with(more))).required()])
}

pub fn first_autoscaler() -> Table {
    autoscaler_of(
        [int(CPU_TARGET).optional_computed().api("targetCPUUtilizationPercentage")],
        |it| it,
    )
}

fn metric() -> Table {
    let amounts = ["average_value", "value"].map(quantity);
    let target = table(amounts).with([int("average_utilization"), string("type").required()]);
    let source = |name, fields: Vec<Field>| {
        block(name, table(fields).with([block("target", target.clone())]))
    };
    let name = || string("name").required();
    let metric = one("metric", [name(), block("selector", selector(false)).unbounded()]).required();
    let object = reference("described_object", string("api_version").required());
    table([
        choice("type", ["ContainerResource", "External", "Object", "Pods", "Resource"]).required(),
        source("container_resource", vec![name(), string("container").required()]),
        source("external", vec![metric.clone()]),
        source("object", vec![metric.clone(), object]),
        source("pods", vec![metric]),
        source("resource", vec![name()]),
    ])
}

fn behavior() -> Field {
    let policy = [count("period_seconds"), string("type"), count("value")].map(Field::required);
    let rules = table([
        many("policy", policy).required().api("policies"),
        string("select_policy").same(|old, new| new.is_blank() && old.text("") == Some("Max")),
        count("stabilization_window_seconds"),
    ]);
    let ways = ["scale_up", "scale_down"];
    one("behavior", ways.map(|name| block(name, rules.clone()).optional_computed().unbounded()))
        .optional_computed()
}

fn cpu_metrics(percentage: &Json) -> Json {
    let target = json!({ "type": "Utilization", "averageUtilization": percentage });
    json!([{ "type": "Resource", "resource": { "name": "cpu", "target": target } }])
}

/// The second version of the API has a target for the processor only as a metric. It is shown in
/// the short form where it was written so, or `by_default`.
fn cpu_target<'a>(spec: &'a Json, prior: &Value, by_default: bool) -> Option<&'a Json> {
    let percentage = &spec["metrics"][0]["resource"]["target"]["averageUtilization"];
    let was_short = prior.get(CPU_TARGET).is_some_and(|it| it.is_known() && !it.is_blank());
    let is_wanted = was_short || (by_default && spec["behavior"].is_null());
    (is_wanted && prior.items("metric").is_empty() && spec["metrics"] == cpu_metrics(percentage))
        .then_some(percentage)
}

fn with_metrics(is_short_by_default: bool, spec: fn(Table) -> Table) -> Table {
    let short = int(CPU_TARGET)
        .optional_computed()
        .conflicts_with("metric")
        .doc("Short for one metric: the share of the requested processor time to aim at.")
        .on_send(|spec, out| {
            let percentage = spec.json(CPU_TARGET);
            if spec.items("metric").is_empty() && percentage.as_i64() > Some(0) {
                out["metrics"] = cpu_metrics(&percentage);
            }
            Ok(())
        })
        .on_receive(move |spec, prior| {
            Ok(cpu_target(spec, prior, is_short_by_default).cloned().into())
        });
    let metrics = blocks("metric", metric()).optional_computed().api("metrics").on_receive(
        move |spec, prior| match cpu_target(spec, prior, is_short_by_default) {
            Some(_) => Ok(Json::Null),
            None => Ok(spec["metrics"].clone()),
        },
    );
    autoscaler_of([short, metrics, behavior()], spec)
}

/// Looks like the first version until it has a metric or a behaviour.
pub fn either_autoscaler() -> Table {
    with_metrics(true, |it| it)
}

pub fn second_autoscaler() -> Table {
    // As with the official provider, the server is asked to spell out its default behaviour.
    with_metrics(false, |spec| {
        spec.after_send(|_, out| {
            out["behavior"] = or(&out["behavior"], json!({}));
            Ok(())
        })
    })
}

pub fn budget() -> Table {
    let limit = |name| int_or_string(name).check(rules::number_or_share());
    let spec = [
        limit("max_unavailable"),
        limit("min_available"),
        block("selector", selector(true)).required(),
    ];
    described(metadata::namespaced(), [one("spec", fixed(true, spec)).required().replaces()])
}

pub fn beta_budget() -> Table {
    let selects_some = |selectors: &Value| match selectors.children().iter().any(Value::is_blank) {
        true => {
            Err("cannot be empty: that once meant no pods, and now means all of them".to_owned())
        }
        false => Ok(()),
    };
    budget().edit("spec.selector", |it| it.check(selects_some))
}
