//! Bodies bound to schemas, and their values.

use std::cell::Cell;
use std::sync::Arc;

use terrane_config::BoundBody;
use terrane_diag::{Diagnostics, Reported};
use terrane_expr::{Environment, Phase, Scope};
use terrane_provider::{Attribute, Block, NestedBlock, Nesting};
use terrane_syntax::{Dialect, Free, Traversal};
use terrane_value::{Path, Step, Type, Value};

use crate::{Loaded, show};

fn optional_strings<const N: usize>(names: [&str; N]) -> Block {
    Block::of(names.map(|name| (name, Attribute::optional(Type::String))))
}

/// As the first plugin SDK makes them.
fn legacy() -> Block {
    let rule = Type::object([("port".into(), Type::Number), ("note".into(), Type::String)]);
    let inner = || optional_strings(["v"]);
    let list = Block::new(
        inner().attributes,
        [("inner".into(), NestedBlock::new(Nesting::List, inner()))],
    );
    let attributes = Block::of([
        ("name", Attribute::optional(Type::String)),
        ("count", Attribute::optional(Type::Number)),
        ("tags", Attribute::optional(Type::map(Type::String))),
        ("rule", Attribute::optional(Type::list(rule))),
    ]);
    let blocks = [
        ("list", NestedBlock { max_items: 3, ..NestedBlock::new(Nesting::List, list) }),
        ("single", NestedBlock::new(Nesting::Single, inner())),
    ];
    Block::new(attributes.attributes, blocks.map(|(name, block)| (name.into(), block)))
}

fn modern() -> Block {
    let member = Block::of([
        ("id", Attribute::required(Type::Number)),
        ("note", Attribute::optional(Type::String)),
    ]);
    let mut attributes = legacy().attributes;
    attributes.insert(
        "members".into(),
        Attribute { optional: true, ..Attribute::nested(Nesting::List, member) },
    );
    let nested = |nesting| NestedBlock::new(nesting, optional_strings(["v"]));
    let any = Block::of([("v", Attribute::optional(Type::Dynamic))]);
    let blocks = [
        ("map", nested(Nesting::Map)),
        ("mixed", NestedBlock::new(Nesting::List, any)),
        ("set", nested(Nesting::Set)),
    ];
    Block::new(attributes, blocks.map(|(name, block)| (name.into(), block)))
}

fn demanding() -> Block {
    let needed = NestedBlock { min_items: 1, ..NestedBlock::new(Nesting::List, Block::default()) };
    let group = NestedBlock::new(Nesting::Group, optional_strings(["v"]));
    let attributes = Block::of([("id", Attribute::required(Type::String))]).attributes;
    Block::new(attributes, [("needed".into(), needed), ("group".into(), group)])
}

/// Everything under `var` is unknown, and anything else is the number of lookups so far.
struct Counting(Environment, Cell<i64>);

impl Scope for Counting {
    fn lookup(
        &self,
        traversal: &Traversal,
        _: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported> {
        self.1.set(self.1.get() + 1);
        let value =
            if traversal.root == "var" { Value::dynamic() } else { Value::number(self.1.get()) };
        Ok((value, 1))
    }

    fn environment(&self) -> &Environment {
        &self.0
    }
}

fn bind_files(schema: Block, text: &str) -> (BoundBody, Counting, Loaded) {
    let mut loaded = Loaded::valid(text, Dialect::Terraform);
    let resource = loaded.config.root().resources.values().next().unwrap();
    let bound = resource.arguments.bind(&Arc::new(schema), &mut loaded.diags);
    let environment = Environment::new(Dialect::Terraform, Phase::Validate, loaded.sources.clone());
    (bound, Counting(environment, Cell::new(0)), loaded)
}

/// A resource whose header is on line 1. Each `;` starts a line.
fn resource(file: &str, body: &str) -> String {
    format!("-- {file} --\nresource \"a_b\" \"c\" {{\n{}\n}}\n", body.replace(';', "\n"))
}

/// The value, or else the diagnostics.
fn outcome(schema: Block, text: &str) -> String {
    let (bound, scope, mut loaded) = bind_files(schema, text);
    let value = bound.evaluate(&scope, &mut loaded.diags);
    if loaded.diags.is_empty() {
        show(&value)
    } else {
        loaded.report().replace("error main.tf:", "line ")
    }
}

fn check(schema: fn() -> Block, cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        assert_eq!(outcome(schema(), &resource("main.tf", body)), *expected, "{body}");
    }
}

#[test]
fn attributes_and_static_blocks() {
    check(
        legacy,
        &[
            ("", "{list:[]}"),
            ("name = 1; tags = { a = true }", r#"{list:[],name:"1",tags:{a:"true"}}"#),
            ("count = 5; _ { count = 7 }", "{count:7,list:[]}"),
            (
                "list { v = 1 }; single {}; list {; inner {}; }",
                r#"{list:[{inner:[],v:"1"},{inner:[{}]}],single:{}}"#,
            ),
            ("nmae = 1; name {}; single = {}", "line 2, line 3, line 4"),
            ("; name = []", "line 3"),
            ("name = 1; _ { name = 2 }", "line 3"),
            ("single {}; single {}", "line 3"),
            ("list {}; list {}; list {}; list {}", "line 5"),
            ("list \"label\" {}", "line 2"),
        ],
    );
    check(
        modern,
        &[
            ("members = [{ id = \"1\" }]", "{map:{},members:[{id:1}],mixed:[],set:[]}"),
            ("members = [{ note = 1 }]", "line 2"),
            (
                "set { v = 2 }; set { v = 1 }; set { v = \"2\" }",
                r#"{map:{},mixed:[],set:[{v:"1"},{v:"2"}]}"#,
            ),
            (
                "map \"k\" { v = 1 }; mixed { v = 1 }; mixed { v = [] }",
                r#"{map:{k:{v:"1"}},mixed:[{v:1},{v:[]}],set:[]}"#,
            ),
            ("map \"k\" {}; map \"k\" {}", "line 3"),
        ],
    );
    check(
        demanding,
        &[
            ("id = 1; needed {}", r#"{group:{},id:"1",needed:[{}]}"#),
            ("id = 1", "line 1"),
            ("needed {}", "line 1"),
        ],
    );
}

#[test]
fn attributes_written_as_blocks() {
    check(
        legacy,
        &[
            ("rule = []", "{list:[],rule:[]}"),
            ("rule { port = 1 }; rule { note = 2 }", r#"{list:[],rule:[{port:1},{note:"2"}]}"#),
            ("dynamic \"rule\" {; for_each = []; content {}; }", "{list:[]}"),
            (
                "dynamic \"rule\" {; for_each = var.x; content { port = 1 }; }",
                "{list:[],rule:[{port:?}]}",
            ),
            ("rule = [{ port = 1 }]", "line 2"),
            ("rule = []; rule {}", "line 3"),
        ],
    );
    check(modern, &[("rule { port = 1 }", "line 2")]);
}

#[test]
fn dynamic_blocks() {
    let dynamic = |kind: &str, for_each: &str, content: &str| {
        format!("dynamic \"{kind}\" {{; for_each = {for_each}; content {{; {content}; }}; }}")
    };
    let inner = dynamic("inner", "list.value", "v = \"${list.key}${inner.value}\"");
    check(
        legacy,
        &[
            (
                &format!("list {{ v = 0 }}; {}", dynamic("list", "{ a = [1, 2] }", &inner)),
                r#"{list:[{inner:[],v:"0"},{inner:[{v:"a1"},{v:"a2"}]}]}"#,
            ),
            (&dynamic("list", "toset([\"k\"])", "v = list.key"), r#"{list:[{inner:[],v:"k"}]}"#),
            (
                &dynamic("list", "[7]; iterator = it", "v = it.value"),
                r#"{list:[{inner:[],v:"7"}]}"#,
            ),
            (&dynamic("list", "var.x", "v = 1"), "{list:?}"),
            (&dynamic("single", "var.x", "v = 1"), "{list:[],single:{v:?}}"),
            (
                &dynamic("list", "sensitive([1])", "v = 0; inner { v = list.value }"),
                r#"{list:[{inner:[{v:!"1"}],v:!"0"}]}"#,
            ),
            (&dynamic("list", "[]", "newer = 1"), "{list:[]}"),
            (&dynamic("list", "var.x", "newer = 1"), "line 5"),
            (&dynamic("list", "null", ""), "line 3"),
            (&dynamic("list", "3", ""), "line 3"),
            (&dynamic("list", "[1, 2, 3, 4]", ""), "line 4"),
            (&dynamic("single", "[1, 2]", ""), "line 2"),
            (&dynamic("absent", "[]", ""), "line 2"),
            (&dynamic("list", "[]; iterator = \"it\"", ""), "line 4"),
            ("dynamic \"list\" { for_each = [] }", "line 2"),
        ],
    );
    check(
        modern,
        &[
            (&dynamic("map", "[1]; labels = [map.value]", ""), "{map:{1:{}},mixed:[],set:[]}"),
            (&dynamic("map", "[1]; labels = [sensitive(1)]", ""), "line 4"),
            (&dynamic("set", "sensitive([1])", ""), "{map:{},mixed:[],set:![{}]}"),
        ],
    );
    check(demanding, &[(&format!("id = 1; {}", dynamic("needed", "[]", "")), "line 1")]);
}

#[test]
fn dynamic_blocks_have_a_limit() {
    let body = "dynamic \"list\" {; for_each = flatten([for n in range(1001) : range(1000)]); content {}; }";
    check(legacy, &[(body, "line 2")]);
}

#[test]
fn json_tells_blocks_from_attributes_by_the_schema() {
    let text = r#"-- main.tf.json --
    { "resource": { "a_b": { "c": {
      "//": "a comment",
      "single": { "v": "${1 + 1}" },
      "rule": [{ "port": 1, "note": null }],
      "dynamic": { "list": { "for_each": [5], "iterator": "it", "content": { "v": "${it.value}" } } }
    } } } }"#;
    assert_eq!(
        outcome(legacy(), text),
        r#"{list:[{inner:[],v:"5"}],rule:[{port:1}],single:{v:"2"}}"#
    );
}

#[test]
fn an_override_replaces_arguments_and_whole_groups_of_blocks() {
    let base = resource("main.tf", "name = 1; tags = { a = 1 }; single {}; list {}; list {}");
    let change = resource(
        "override.tf",
        "tags = { b = 2 }; dynamic \"list\" {; for_each = []; content {}; }",
    );
    assert_eq!(
        outcome(legacy(), &(base + &change)),
        r#"{list:[],name:"1",single:{},tags:{b:"2"}}"#
    );
}

#[test]
fn iterators_are_not_free() {
    let body = "name = list.a; dynamic \"list\" {; for_each = list.b; content { v = f(list.value, var.c) }; }";
    let mut found = Vec::new();
    bind_files(legacy(), &resource("main.tf", body)).0.visit_free(&mut |free| match free {
        Free::Traversal(traversal) => found.push(traversal.to_string()),
        Free::Call { name, .. } => found.push(name.to_string()),
    });
    assert_eq!(found, ["list.b", "f", "var.c", "list.a"]);
}

#[test]
fn a_memo_keeps_only_what_all_instances_share() {
    let (bound, scope, mut loaded) =
        bind_files(legacy(), &resource("main.tf", "name = local.a; single { v = each.key }"));
    let mut evaluate = |memo| show(&bound.evaluate_with(memo, &scope, &mut loaded.diags));
    let (first, second) = (bound.memo(), bound.memo());
    assert_eq!(evaluate(&first), r#"{list:[],name:"1",single:{v:"2"}}"#);
    assert_eq!(evaluate(&first), r#"{list:[],name:"1",single:{v:"3"}}"#);
    assert_eq!(evaluate(&second), r#"{list:[],name:"4",single:{v:"5"}}"#);
}

#[test]
fn paths_lead_to_the_nearest_line() {
    let body =
        "name = 1; tags = {; a = 1; }; list {}; list {; inner {; v = 1; }; }; single {; v = 1; }";
    let (bound, _, loaded) = bind_files(legacy(), &resource("main.tf", body));
    let step = |text: &str| match (text.parse(), text.strip_prefix('@')) {
        (Ok(index), _) => Step::Index(index),
        (_, Some(key)) => Step::Key(key.into()),
        _ => Step::Attribute(text.into()),
    };
    let cases = [
        ("name", 2),
        ("tags @a", 4),
        ("list 1 inner 0 v", 9),
        ("list 0 v", 6),
        ("list 2 v", 1),
        ("single v", 13),
        ("rule", 1),
    ];
    for (path, line) in cases {
        let span = bound.span_of(&Path(path.split(' ').map(step).collect())).unwrap();
        assert_eq!(loaded.sources.locate(span), format!("main.tf:{line}"), "{path}");
    }
}
