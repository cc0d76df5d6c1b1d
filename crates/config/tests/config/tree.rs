//! What a valid configuration loads as.

use std::collections::BTreeMap;
use std::path::Path;

use terrane_config::*;
use terrane_diag::Diagnostics;
use terrane_expr::{Constant, Environment, Phase, evaluate_literal};
use terrane_syntax::Dialect::{self, OpenTofu, Terraform};
use terrane_value::Value;

use crate::{Loaded, files, show};

const MIXED_FOLDER: &str = "
-- z.tf --
-- main.tf --
-- main.tofu --
-- main.tf.json --
{}
-- override.tf --
-- a_override.tofu.json --
{}
-- a_override.tf.json --
{}
-- notoverride.tf --
-- .hidden.tf --
-- main.tf~ --
-- #main.tf# --
-- upper.TF --
-- plain.json --
-- sub/deep.tf --
";

fn file_names(dialect: Dialect) -> String {
    let config = Loaded::valid(MIXED_FOLDER, dialect).config;
    Vec::from_iter(config.root().files.iter().map(|file| file.name.as_str())).join(" ")
}

#[test]
fn files_load_in_name_order_with_overrides_last() {
    assert_eq!(
        file_names(Terraform),
        "main.tf main.tf.json notoverride.tf z.tf a_override.tf.json override.tf"
    );
    assert_eq!(
        file_names(OpenTofu),
        "main.tf.json main.tofu notoverride.tf z.tf a_override.tofu.json override.tf"
    );
    assert!(Loaded::valid("-- notes.txt --", Terraform).config.is_empty());
}

#[test]
fn signs_of_dialect() {
    let signs = |text| {
        let signs = dialect_signs(&files(text), Path::new("."));
        (signs.tofu_files, signs.encryption)
    };
    assert_eq!(signs(MIXED_FOLDER), (true, false));
    assert_eq!(signs("-- a.tf --\nterraform {\n  encryption {}\n}"), (false, true));
    assert_eq!(signs("-- a.tf.json --\n{\"terraform\": {\"encryption\": {}}}"), (false, true));
    assert_eq!(signs("-- a.tf --\nresource \"a_b\" \"c\" {\n  encryption {}\n}"), (false, false));
}

#[test]
fn overrides_merge_as_the_peers_do() {
    let config = Loaded::valid(
        r#"
        -- z.tf --
        variable "size" {
          type    = string
          default = "08"
        }
        variable "shape" {
          type    = object({})
          default = {}
        }
        locals { a = "base" }
        resource "a_b" "c" {
          count = 2
          provisioner "one" {}
          provisioner "two" {}
          lifecycle {
            prevent_destroy = true
            ignore_changes  = [tags["k"], rule[0].port]
          }
        }
        module "m" {
          source = "./old"
          x      = "base"
          y      = "base"
        }
        output "o" { value = "base" }
        -- a_override.tf --
        variable "size" { type = number }
        variable "shape" { type = object({ n = optional(number, 5) }) }
        locals { a = "first" }
        resource "a_b" "c" {
          for_each = {}
          provisioner "three" {}
          lifecycle {
            create_before_destroy = true
            ignore_changes        = []
            replace_triggered_by  = [a_b.d]
          }
        }
        output "o" { sensitive = true }
        -- b_override.tf.json --
        { "locals": { "a": "second" }, "module": { "m": { "source": "./new", "y": "new" } } }
        -- new/main.tf --
        variable "x" {}
        variable "y" {}
        "#,
        Terraform,
    )
    .config;
    let root = config.root();
    let literal = |expr| show(&evaluate_literal(expr, &mut Diagnostics::default()));
    assert_eq!(root.variables["size"].default, Some(Value::number(8_i64)));
    assert_eq!(show(root.variables["shape"].default.as_ref().unwrap()), "{}");
    assert_eq!(literal(&root.locals["a"].expr), r#""second""#);
    assert!(root.outputs["o"].sensitive);
    assert_eq!(literal(&root.outputs["o"].expr), r#""base""#);
    let arguments = root.calls["m"].arguments.values().map(|it| literal(&it.expr));
    assert_eq!(Vec::from_iter(arguments), [r#""base""#, r#""new""#]);
    assert_eq!(config[ModuleId(1)].dir, "new");

    let ResourceBlock { repetition, provisioners, lifecycle, .. } =
        root.resources.values().next().unwrap();
    assert!(matches!(repetition, Repetition::Count(_)));
    assert_eq!(Vec::from_iter(provisioners.iter().map(|it| it.kind.as_str())), ["three"]);
    assert!(lifecycle.prevent_destroy && lifecycle.create_before_destroy);
    assert!(lifecycle.replace_triggered_by.is_empty());
    let IgnoreChanges::Paths(ignored) = &lifecycle.ignore_changes else { panic!("{lifecycle:?}") };
    let ignored = ignored.iter().map(|it| it.path.to_string());
    assert_eq!(Vec::from_iter(ignored), [r#".tags["k"]"#, ".rule[0].port"]);
}

const PROVIDERS: &str = r#"
-- main.tf --
terraform {
  required_providers {
    nothing = { source = "hashicorp/null", version = ">= 3" }
  }
}
provider "nothing" { alias = "spare" }
resource "terraform_data" "a" {}
import {
  to = tls_thing.generated
  id = "x"
}
module "heir" { source = "./lib/leaf" }
module "own" { source = "./lib/own" }
module "pair" {
  source    = "./lib/pair"
  providers = { null = nothing.spare, null.second = nothing }
}
-- lib/own/main.tf --
provider "null" {}
module "heir" { source = "../leaf/" }
-- lib/pair/main.tf --
terraform {
  required_providers {
    null = { version = "< 4", configuration_aliases = [null.second] }
  }
}
module "heir" { source = "../leaf" }
module "swapped" {
  source    = "../leaf"
  providers = { null = null.second }
}
-- lib/leaf/main.tf --
resource "null_resource" "leaf" {}
"#;

#[test]
fn providers_are_passed_and_inherited() {
    let config = Loaded::valid(PROVIDERS, Terraform).config;
    let leaves = config.iter().filter(|(_, node)| node.dir == "lib/leaf").map(|(id, node)| {
        let found = config.resolve_provider(id, &ProviderRef::implied_by("null_resource"));
        let has_block = config.provider_block(&found).is_some();
        let found = found.to_string().replace(r#"["registry.terraform.io/hashicorp/null"]"#, "");
        format!("{} {found} {has_block}", node.path)
    });
    let expected = [
        "module.heir provider false",
        "module.own.module.heir module.own.provider true",
        "module.pair.module.heir provider.spare true",
        "module.pair.module.swapped provider false",
    ];
    assert_eq!(Vec::from_iter(leaves), expected);
}

#[test]
fn requirements_gather_declared_and_implied_providers() {
    let all = Loaded::valid(PROVIDERS, OpenTofu).config.requirements();
    let expected = [
        "registry.opentofu.org/hashicorp/null >= 3.0.0, < 4.0.0",
        "registry.opentofu.org/hashicorp/tls ",
        "terraform.io/builtin/terraform ",
    ];
    assert_eq!(
        Vec::from_iter(all.iter().map(|(addr, allowed)| format!("{addr} {allowed}"))),
        expected
    );
}

#[test]
fn a_snapshot_loads_as_the_same_tree() {
    let mut original = files(
        r#"
        -- main.tf --
        module "far" { source = "acme/far/aws" }
        -- .terraform/modules/far/main.tf --
        module "near" { source = "./near" }
        -- .terraform/modules/far/near/main.tf --
        "#,
    );
    original.module_dirs.insert("module.far".into(), ".terraform/modules/far".into());
    let load =
        |files: &Snapshot| Loaded::new(files, Terraform, LoadOptions::default()).config.snapshot();
    let snapshot = load(&original);
    assert_eq!(snapshot.files, original.files);
    assert_eq!(snapshot.module_dirs["module.far.module.near"], ".terraform/modules/far/near");
    assert_eq!(load(&snapshot), snapshot);
}

#[test]
fn a_bare_removed_block_follows_the_dialect_unless_that_is_a_guess() {
    let text = "-- main.tf --
        removed { from = a_b.bare }
        removed {
          from = a_b.stated
          lifecycle { destroy = true }
        }";
    let destroys = |dialect| {
        Vec::from_iter(
            Loaded::valid(text, dialect).config.root().removed.iter().map(|it| it.destroy),
        )
    };
    assert_eq!(destroys(Terraform), [true, true]);
    assert_eq!(destroys(OpenTofu), [false, true]);
    let mut loaded = Loaded::valid(text, Terraform);
    loaded.config.refuse_bare_removed(&mut loaded.diags);
    assert_eq!(loaded.report(), "error main.tf:1");
}

#[test]
fn variables_choose_sources_through_nested_calls() {
    let files = files(
        r#"
        -- main.tf --
        variable "edition" { type = string }
        locals { kit = "./kit" }
        module "a" {
          source = local.kit
          finish = lower(var.edition)
        }
        module "b" { source = local.kit }
        -- kit/main.tf --
        variable "finish" { default = "plain" }
        module "finish" { source = "../${var.finish}" }
        "#,
    );
    let values: EarlyValues = &|_, _| BTreeMap::from([("edition".into(), Value::string("GLOSS"))]);
    let loaded = Loaded::new(&files, OpenTofu, LoadOptions { values, ..LoadOptions::default() });
    let dirs = loaded.config.iter().map(|(_, node)| node.dir.as_str());
    assert_eq!(Vec::from_iter(dirs), [".", "kit", "gloss", "kit", "plain"]);
    assert_eq!(loaded.config.call(ModuleId(2)).unwrap().source, "../gloss");
    assert_eq!(Loaded::new(&files, OpenTofu, LoadOptions::default()).report(), "error main.tf:1");
}

#[test]
fn endless_and_secret_sources_are_refused() {
    let cases = [
        ("module \"m\" { source = \"./\" }", "Module calls itself"),
        ("module \"m\" { source = \"./${\"\"}\" }", "Too many modules"),
        ("locals { a = local.a }\nmodule \"m\" { source = local.a }", "Cycle"),
        (
            "variable \"v\" {\ndefault = \"./m\"\nsensitive = true\n}\nmodule \"m\" { source = var.v }",
            "Invalid module source or version",
        ),
    ];
    for (text, summary) in cases {
        let diags = Loaded::of(&format!("-- main.tf --\n{text}"), OpenTofu).diags;
        assert_eq!(Vec::from_iter(diags.iter().map(|it| it.summary.as_str())), [summary]);
    }
}

#[test]
fn modules_that_multiply_are_refused() {
    let folder = |level: u8| {
        let call = |n| format!("module \"m{n}\" {{ source = \"../{}\" }}\n", level + 1);
        format!("-- {level}/main.tf --\n{}", String::from_iter((0..10).map(call)))
    };
    let root = "-- main.tf --\nmodule \"m\" { source = \"./0\" }\n";
    let text = format!("{root}{}-- 5/main.tf --\n", String::from_iter((0..5).map(folder)));
    let diags = Loaded::of(&text, Terraform).diags;
    assert_eq!(
        Vec::from_iter(diags.iter().map(|it| it.detail.as_str())),
        ["A configuration may have 100000 module calls, counting nested ones."]
    );
}

fn report(files: &Snapshot, purpose: Purpose) -> String {
    Loaded::new(files, Terraform, LoadOptions { purpose, ..LoadOptions::default() }).report()
}

#[test]
fn installing_ignores_faults_that_only_matter_to_a_plan() {
    let files = files("-- main.tf --\nresource \"a_b\" \"c\" { depends_on = [a_b.d.id] }");
    assert_eq!(report(&files, Purpose::Install), "");
    assert_eq!(report(&files, Purpose::Evaluate), "error main.tf:1");
}

#[test]
fn a_reusable_module_validates_without_its_caller_but_does_not_plan() {
    let files = files(
        r#"-- main.tf --
        resource "null_resource" "a" { provider = null.x }
        terraform {
          required_providers { null = { configuration_aliases = [null.x] } }
        }"#,
    );
    assert_eq!(report(&files, Purpose::Validate), "");
    assert_eq!(report(&files, Purpose::Evaluate), "error main.tf:1");
}

#[test]
fn import_addresses_take_computed_keys() {
    let import = |to: &str| {
        let mut loaded =
            Loaded::valid(&format!("-- main.tf --\nimport {{\nid = 1\nto = {to}\n}}"), Terraform);
        let environment = Environment::new(Terraform, Phase::Validate, loaded.sources.clone());
        let import = &loaded.config.root().imports[0];
        let instance =
            import.to_address.resource_instance(&Constant(&environment), &mut loaded.diags);
        (import.to_resource.to_string(), instance.ok().map(|it| it.to_string()))
    };
    let (block, instance) = import(r#"module.m[lower("K")].a_b.c[1 + 1]"#);
    assert_eq!(
        (block.as_str(), instance.as_deref()),
        ("module.m.a_b.c", Some(r#"module.m["k"].a_b.c[2]"#))
    );
    assert_eq!(import(r#"a_b.c[sensitive("k")]"#).1, None);
    assert_eq!(import("a_b.c[uuid()]").1, None);
}

#[test]
fn misspelt_names_get_suggestions() {
    let cases = [
        ("resorce \"a_b\" \"c\" {}", "resource"),
        ("variable \"v\" { defualt = 1 }", "default"),
        ("module \"m\" {\nsource = \"./m\"\nnmae = 1\n}", "name"),
        ("terraform {\nrequired_providers {\na = { sorce = \"a/b\" }\n}\n}", "source"),
        (
            "provider \"a\" { alias = \"west\" }\nresource \"a_b\" \"c\" { provider = a.wets }",
            "a.west",
        ),
    ];
    for (text, meant) in cases {
        let child = "-- m/main.tf --\nvariable \"name\" { default = 1 }";
        let diags = Loaded::of(&format!("{child}\n-- main.tf --\n{text}"), Terraform).diags;
        assert!(diags[0].detail.ends_with(&format!("Did you mean {meant:?}?")), "{diags:?}");
    }
}
