//! Reading bodies by shape, and static analysis, in both syntaxes.

use terrane_diag::Diagnostics;
use terrane_syntax::{Body, Expr, Free, ItemKind, parse_traversal};

use crate::parse;

fn shape(name: &str) -> Option<ItemKind> {
    match name {
        "size" => Some(ItemKind::Attribute),
        "rule" => Some(ItemKind::Either),
        "disk" => Some(ItemKind::Block { labels: 2 }),
        _ => None,
    }
}

/// The attributes, blocks, leftovers and errors that `shape` finds.
fn outline(body: &Body) -> Vec<String> {
    let mut diags = Diagnostics::default();
    let content = body.content(&shape, &mut diags);
    let attributes = content.attributes.iter().map(|attribute| format!("{} =", attribute.name));
    let blocks = content.blocks.iter().map(|block| {
        block.labels.iter().fold(block.kind.to_string(), |header, label| header + " " + &label.text)
    });
    let rest = content.rest.names().map(|(name, ..)| format!("{name}?"));
    attributes
        .chain(blocks)
        .chain(rest)
        .chain(diags.into_iter().map(|error| error.summary))
        .collect()
}

fn value(name: &str, text: &str) -> Expr {
    parse(name, text).attributes(&mut Diagnostics::default()).remove(0).expr
}

#[test]
fn a_native_body_is_split_by_its_shape() {
    let body = parse("a.tf", "size = 1\nrule {}\ndisk a \"b\" {}\ndisk a {}\nsize {}\nother = 2\n");
    assert_eq!(
        outline(&body),
        ["size =", "rule", "disk a b", "size?", "other?", "Missing block label"]
    );
}

#[test]
fn json_repeats_blocks_with_arrays_and_repeated_keys() {
    let text = r#"[{"//": "note", "size": 1, "rule": [{}], "other": 2, "size": 3},
        {"disk": {"a": [{"b": [{}, {}]}, {"c": {}, "d": null}], "e": {}, "f": {"g": 1}}}]"#;
    let errors = ["Duplicate argument", "Missing block label", "Incorrect JSON value type"];
    let items = ["size =", "rule =", "disk a b", "disk a b", "disk a c", "other?"];
    assert_eq!(outline(&parse("a.tf.json", text)), [&items[..], &errors].concat());
}

#[test]
fn free_references_leave_out_what_a_for_binds() {
    let text = r#"a = f([for k, v in v.all : { k = k, (n) = v.x[i.j].y } if c[0]["z"]], k, "%{ for s in l[*].m }${s}${t}%{ endfor }")"#;
    let mut found = Vec::new();
    value("a.tf", text).visit_free(&mut |free| {
        found.push(match free {
            Free::Traversal(traversal) => traversal.to_string(),
            Free::Call { name, .. } => format!("{name}()"),
        });
    });
    assert_eq!(found, ["f()", "v.all", "n", "i.j", "c[0][\"z\"]", "k", "l", "t"]);
}

#[test]
fn json_strings_can_be_read_as_references_and_calls() {
    let text = r#"{"a": ["b.c[\"d\"]", "list(string)", "${e}"]}"#;
    let items = value("a.tf.json", text).as_list().unwrap();
    assert_eq!(items[0].as_traversal().unwrap().to_string(), "b.c[\"d\"]");
    let argument = &items[1].as_call().unwrap().arguments[0];
    assert_eq!(argument.as_keyword().unwrap(), "string");
    assert_eq!(&text[argument.span().start as usize..argument.span().end as usize], "string");
    assert!(items[2].as_traversal().is_none());
}

#[test]
fn an_address_has_only_static_steps() {
    let address = "module.a[\"k\\n\"].b[0]";
    assert_eq!(parse_traversal(address).unwrap().to_string(), address);
    for invalid in ["", "a.", "a.0", "a[b]", "a[*]", "a[\"${b}\"]", "a[\"b]", "a b", "a[-1]", "1a"]
    {
        assert!(!parse_traversal(invalid).unwrap_err().is_empty(), "{invalid}");
    }
}
