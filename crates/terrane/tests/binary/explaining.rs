//! `explain` must name what was changed, and be sure of nothing else, whatever the expression.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};
use terrane_testkit::{Result, Sandbox};

use crate::processes::{Scenario, project, scenarios};

pub const SCENARIOS: &[(&str, Scenario)] = scenarios![
    an_edited_variable_is_found_through_every_expression,
    another_answer_is_found_through_every_expression,
    explanations_grow_no_faster_than_the_plan,
];

/// Each with whether the old value leaves no doubt about which variable it is.
const EXPRESSIONS: &[(&str, bool)] = &[
    (r#""${var.a}-${var.b}""#, false),
    (r#""${var.a}.${var.b}""#, true),
    (r#""x-${var.a}:${var.n}/${var.list[0]}""#, false),
    (r#""${var.a}${var.b}""#, false),
    (r#"format("%s=%d", var.a, var.n)"#, true),
    (r#"format("%05d %s", var.n, var.a)"#, false),
    (r#"upper("${var.a} ${var.b}")"#, false),
    (r#"var.on ? var.a : var.b"#, false),
    (r#"var.on ? "yes" : "no""#, true),
    (r#"[var.a, var.b, var.n]"#, true),
    (r#"toset([var.a, var.b])"#, false),
    (r#"{ one = var.a, two = { three = var.b } }"#, true),
    (r#"{ (var.a) = var.b }"#, false),
    (r#"merge({ k = var.a }, var.map, { z = var.b })"#, false),
    (r#"merge({ y = var.a }, var.map)"#, false),
    (r#"merge([for k, v in var.map : { (k) = "${v}-${var.a}" }]...)"#, false),
    (r#"concat(var.list, [var.a])"#, false),
    (r#"flatten([for x in var.list : [for k, v in var.map : "${x}/${v}"]])"#, false),
    (r#"element(var.list, var.n)"#, false),
    (r#"var.list[var.n]"#, false),
    (r#"lookup(var.map, "y", var.b)"#, false),
    (r#"try(var.map["y"], var.a)"#, false),
    (r#"coalesce(var.on ? "" : var.a, var.b)"#, false),
    (r#"{ for k, v in var.map : k => "${v}.${var.a}" }"#, false),
    (r#"{ for k, v in var.map : v => k if var.on || k == "x" }"#, false),
    (r#"[for i, x in var.list : "${i}:${x}" if i < var.n]"#, false),
    (r#"{ for x in var.list : var.a => x... }"#, false),
    (r#"var.things[*].name"#, true),
    (r#"{ for t in var.things : t.name => t.size + var.n }"#, false),
    (r#"length(var.list) + length([for k, v in var.map : k if var.on])"#, false),
    (r#"length(toset(var.list))"#, true),
    (r#"jsonencode({ name = var.a, sizes = var.things[*].size, b = var.b })"#, true),
    (r#"zipmap([var.a, "k"], [var.b, var.n])"#, false),
    (r#"sort(concat(var.list, [var.b]))"#, false),
    (r#"slice(var.list, var.n - 1, var.n)"#, false),
    (r#"values(var.map)"#, true),
    (r#"sort([var.a, var.b])"#, false),
    (r#"lookup({ for k, v in var.map : k => var.a }, "k", var.b)"#, false),
    (r#"[for x in (var.on ? [] : var.list) : var.a]"#, false),
    (r#"element(concat(var.on ? [] : var.list, ["last"]), 1)"#, false),
    (r#"var.maybe != "" ? var.maybe : "none""#, true),
    (r#"length(var.list) > 2 ? var.list[2] : var.b"#, false),
    (r#"merge({ k = "name-off" }, var.on ? { k = "name-on" } : {})"#, true),
    (r#"merge({ k = "name-on" }, var.on ? {} : { k = "name-off" })"#, true),
    (r#"lookup(var.on ? {} : var.map, "x", var.a)"#, false),
    (r#"concat(var.list, [var.a, var.b])[3]"#, false),
    (r#"element(flatten([var.list, [var.a, var.b]]), 3)"#, false),
    (r#"element(var.list, 5)"#, true),
    (r#"[for x in var.list : upper(x) if x != "p" || var.on][0]"#, false),
    (r#"sort([var.a, var.b, "b"])[0]"#, false),
    (r#"compact([var.on ? var.a : "", var.b])"#, false),
    (r#"concat(var.on ? [] : [var.a], [var.b])"#, false),
    (r#"concat(var.on ? [] : ["x"], ["y"])"#, true),
    (r#"[for x in toset(var.list) : "${x}${var.n}"]"#, false),
    (r#"flatten([for t in var.things : var.on ? [] : [t.name]])"#, false),
    (r#"one([for x in [var.a, var.b] : x if x == var.a])"#, false),
    (r#""%{for x in var.list}${x}%{if var.on}${var.a}%{endif} %{endfor}""#, false),
];

fn original() -> Json {
    json!({
        "a": "ash-grey", "maybe": "some", "b": "birch", "n": 1, "on": true, "list": ["p", "q", "r"],
        "map": { "x": "ex", "y": "why" },
        "things": [{ "name": "s", "size": 1 }, { "name": "t", "size": 2 }],
    })
}

fn edits() -> Vec<(&'static str, Json)> {
    vec![
        ("a", json!("alder")),
        ("a", json!("ash")),
        ("a", json!("zelkova")),
        ("maybe", json!("")),
        ("b", json!("beech")),
        ("n", json!(2)),
        ("on", json!(false)),
        ("list", json!(["p", "z", "r"])),
        ("list", json!(["o", "p", "q", "r"])),
        ("list", json!(["p", "r"])),
        ("list", json!(["p", "p", "r"])),
        ("map", json!({ "x": "ex", "y": "wye" })),
        ("map", json!({ "x": "ex" })),
        ("map", json!({ "k": "kay", "x": "ex", "y": "why" })),
        ("things", json!([{ "name": "s", "size": 1 }, { "name": "u", "size": 3 }])),
    ]
}

/// A module with a resource for each expression, which gets its inputs from under `source`.
fn expressions(root: &str, source: &str) -> Result<Sandbox> {
    let inputs = original();
    let names = || inputs.as_object().into_iter().flat_map(|inputs| inputs.keys());
    let variables: String = names().map(|name| format!("variable {name:?} {{}}\n")).collect();
    let arguments: String = names().map(|name| format!("{name} = {source}.{name}\n")).collect();
    let root = if root.is_empty() { &variables } else { root };
    let sandbox = project(&format!("{root}module \"m\" {{\nsource = \"./m\"\n{arguments}}}\n"))?;
    let resources = EXPRESSIONS.iter().enumerate().map(|(number, (expr, _))| {
        format!("resource \"terraform_data\" \"e{number}\" {{ input = {expr} }}\n")
    });
    sandbox.write("m/main.tf", variables.clone() + &resources.collect::<String>())?;
    Ok(sandbox)
}

fn output(sandbox: &Sandbox, script: &str) -> Result<String> {
    let finished = sandbox.run(script)?;
    assert_eq!(finished.status, Some(0), "{}", finished.stderr);
    Ok(finished.stdout)
}

/// Applies the original inputs, and has `judge` look at what is said of each expression after each edit.
fn after_each_edit(
    sandbox: &Sandbox,
    set: impl Fn(&Json) -> Result<()>,
    judge: impl Fn(&str, bool, &Json, &[Json]) -> bool,
) -> Result<()> {
    set(&original())?;
    output(sandbox, "$TF init && $TF apply -auto-approve")?;
    let (mut seen, mut wrong) = (BTreeSet::new(), Vec::new());
    for (name, value) in edits() {
        let mut inputs = original();
        inputs[name] = value.clone();
        set(&inputs)?;
        let told: Json = serde_json::from_str(&output(sandbox, "$TF explain -json module.m")?)?;
        let causes = told["causes"].as_array().ok_or("no causes")?;
        for explanation in told["explanations"].as_array().ok_or("no explanations")? {
            let address = explanation["address"].as_str().ok_or("no address")?;
            let Some(number) = address.strip_prefix("module.m.terraform_data.e") else { continue };
            let (expr, is_plain) = EXPRESSIONS[number.parse::<usize>()?];
            seen.insert(expr);
            if !judge(name, is_plain, explanation, causes) {
                let text = output(sandbox, &format!("$TF explain {address}"))?;
                wrong.push(format!("{name} = {value} in {expr}\n{text}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.concat());
    assert_eq!(seen.len(), EXPRESSIONS.len());
    Ok(())
}

fn named<'c>(ids: &'c Json, causes: &'c [Json]) -> impl Iterator<Item = &'c Json> {
    ids.as_array().into_iter().flatten().filter_map(|id| causes.get(id.as_u64()? as usize))
}

fn an_edited_variable_is_found_through_every_expression() -> Result<()> {
    let sandbox = expressions("", "var")?;
    let set = |inputs: &Json| sandbox.write("terraform.tfvars.json", inputs.to_string());
    after_each_edit(&sandbox, set, |name, is_plain, explanation, causes| {
        let is_edited = |cause: &Json| cause["subject"] == format!("var.{name}");
        let [sure, possible] = ["roots", "possible_roots"]
            .map(|list| named(&explanation[list], causes).collect::<Vec<_>>());
        let is_other_variable = |cause: &&Json| cause["kind"] == "variable" && !is_edited(cause);
        sure.iter().all(|cause| is_edited(cause))
            && sure.iter().chain(&possible).any(|cause| is_edited(cause))
            && !(is_plain && possible.iter().any(is_other_variable))
    })
}

/// Here the old inputs are known, so there is never a doubt.
fn another_answer_is_found_through_every_expression() -> Result<()> {
    let reader = r#"data "terraform_remote_state" "s" {
        backend = "local"
        config  = { path = "other/terraform.tfstate" }
    }
    "#;
    let sandbox = expressions(reader, "data.terraform_remote_state.s.outputs")?;
    let set = |inputs: &Json| {
        let outputs = inputs.as_object().into_iter().flatten();
        let outputs =
            outputs.map(|(name, value)| format!("output {name:?} {{ value = {value} }}\n"));
        sandbox.write("other/main.tf", outputs.collect::<String>())?;
        output(&sandbox, "$TF -chdir=other apply -auto-approve").map(drop)
    };
    after_each_edit(&sandbox, set, |name, _, explanation, causes| {
        let mut reached = vec![&causes[explanation["cause"].as_u64().unwrap_or_default() as usize]];
        let mut read = Vec::new();
        while let Some(cause) = reached.pop() {
            reached.extend(named(&cause["because"], causes));
            if cause["subject"] == "data.terraform_remote_state.s" && cause["kind"] != "data" {
                read.push(&cause["path"][1]);
            }
        }
        named(&explanation["roots"], causes).map(|root| &root["kind"]).eq(["data"])
            && explanation["possible_roots"] == json!([])
            && !read.is_empty()
            && read.iter().all(|output| *output == name)
    })
}

fn explanations_grow_no_faster_than_the_plan() -> Result<()> {
    let size = |count: usize| -> Result<usize> {
        let sandbox = project("variable \"v\" {}\nmodule \"m\" {\nsource = \"./m\"\nv = var.v\n}")?;
        let module = format!(
            r#"variable "v" {{}}
            resource "terraform_data" "a" {{
              count            = {count}
              triggers_replace = var.v
            }}
            resource "terraform_data" "b" {{
              count = {count}
              input = "${{count.index}}${{join("", terraform_data.a[*].id)}}"
            }}"#
        );
        sandbox.write("m/main.tf", module)?;
        output(&sandbox, "$TF init && $TF apply -auto-approve -var v=1")?;
        Ok(output(&sandbox, "$TF explain -json -var v=2 module.m")?.len())
    };
    assert!(size(200)? < 5 * size(50)?);
    Ok(())
}
