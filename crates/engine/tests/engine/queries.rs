use std::cell::RefCell;

use serde_json::json;
use terrane_engine::{Inputs, PlanOptions, Query};
use terrane_plan::QueryEvent;
use terrane_render::human;
use terrane_render::json::Stream;
use terrane_state::State;
use terrane_syntax::Dialect;

use crate::fake::{events, run};

/// Returns the text for people, the stream of events and the errors.
fn query(text: &str, generate: bool) -> (String, String, Vec<String>) {
    query_file("q.tfquery.hcl", text, generate)
}

fn query_file(name: &str, text: &str, generate: bool) -> (String, String, Vec<String>) {
    let (table, stream) = (RefCell::new(String::new()), RefCell::new(String::new()));
    let observe = |event: QueryEvent| {
        stream.borrow_mut().push_str(&Stream::new(Dialect::Terraform).query(event));
        if let QueryEvent::Finished(listing) = event {
            table.borrow_mut().push_str(&human::listing(listing));
        }
    };
    let files = [("main.tf", r#"resource "terraform_data" "unmade" {}"#), (name, text)];
    let (_, errors) = run(&files, async |engine, _, diags| {
        let query = Query { inputs: Inputs::new(), generate, observe: &observe };
        engine.query(State::default(), &query, diags).await
    });
    (table.take(), stream.take(), errors)
}

fn list(arguments: &str) -> String {
    format!("list \"fake_bell\" \"all\" {{\n{arguments}\nprovider = fake\n}}")
}

#[test]
fn one_list_can_feed_another() {
    let text = r#"
        variable "most" { default = 2 }
        list "fake_bell" "first" {
          provider         = fake
          limit            = var.most
          include_resource = true
        }
        list "fake_bell" "alike" {
          provider = fake
          for_each = toset([substr(list.fake_bell.first.data[1].state.name, 0, 1)])
          config { prefix = each.key }
        }"#;
    let expected = r#"list.fake_bell.first   name=alto   ALTO
list.fake_bell.first   name=bass   BASS

list.fake_bell.alike["b"]   name=bass       BASS
list.fake_bell.alike["b"]   name=baritone   BARITONE

"#;
    assert_eq!(query(text, false).0, expected);

    let lists = json!({
        "first": {"provider": "fake", "limit": "${var.most}", "include_resource": true},
        "alike": {
            "provider": "fake",
            "for_each": "${toset([substr(list.fake_bell.first.data[1].state.name, 0, 1)])}",
            "config": {"prefix": "${each.key}"},
        },
    });
    let text = json!({"variable": {"most": {"default": 2}}, "list": {"fake_bell": lists}});
    let (table, _, errors) = query_file("q.tfquery.json", &text.to_string(), false);
    assert_eq!((table.as_str(), errors), (expected, vec![]));
}

#[test]
fn results_come_with_their_blocks_and_without_secrets() {
    let (_, stream, _) = query(&list("count = 1\nconfig { prefix = sensitive(\"a\") }"), true);
    let start = json!({"address": "list.fake_bell.all[0]", "resource_type": "fake_bell",
        "input_config": {"prefix": null}, "sensitive_attribute_paths": [".prefix"]});
    assert_eq!(events(&stream, "list_start")[0]["list_start"], start);
    let found = json!({
        "address": "list.fake_bell.all[0]", "resource_type": "fake_bell", "display_name": "ALTO",
        "identity": {"name": "alto"}, "identity_version": 2,
        "resource_object": {"code": null, "name": "alto", "weight": 0},
        "config": "resource \"fake_bell\" \"all_0_0\" {\n  provider = fake\n  code     = null # sensitive\n  name     = \"alto\"\n  weight   = null\n}",
        "import_config": "import {\n  to       = fake_bell.all_0_0\n  provider = fake\n  identity = {\n    name = \"alto\"\n  }\n}",
    });
    assert_eq!(events(&stream, "list_resource_found")[0]["list_resource_found"], found);
    assert_eq!(events(&stream, "list_complete")[0]["list_complete"]["total"], 1);
}

#[test]
fn faulty_queries_list_nothing() {
    let table = [
        (list("limit = -1"), "2: Invalid list argument"),
        (list("include_resource = \"x\""), "2: Invalid list argument"),
        (list("limit = length(list.fake_bell.other.data)"), "2: Reference to undeclared list"),
        (list("config { prefix = terraform_data.unmade.id }"), "1: Unknown list configuration"),
        (list("count = length(terraform_data.unmade.id)"), "2: Unknown list configuration"),
        (list("depends_on = []"), "2: Unsupported argument"),
        ("list \"fake_bell\" \"a\" {}".into(), "1: Missing required argument"),
        ("output \"a\" { value = 1 }".into(), "1: Unsupported block type"),
    ];
    for (text, error) in table {
        assert_eq!(query(&text, false), (String::new(), String::new(), vec![error.to_owned()]));
    }
}

#[test]
fn a_generated_block_leaves_out_the_zero_that_its_provider_would_refuse() {
    let config = "import {\nto = fake_bell.big\nid = \"ben\"\n}\nimport {\nto = fake_bell.many[0]\nid = \"x\"\n}";
    let (generated, _) = run(&[("main.tf", config)], async |engine, _, diags| {
        engine.generate_config(State::default(), &PlanOptions::default(), diags).await.unwrap()
    });
    let blocks: Vec<_> = generated.unwrap().into_iter().map(|it| it.block).collect();
    let expected = r#"resource "fake_bell" "big" {
  code   = null # sensitive
  name   = "ben"
  weight = null
}"#;
    assert_eq!(blocks, [expected]);
}
