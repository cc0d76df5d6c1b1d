//! What errors say, and what they must never say.

use terrane_diag::{Diagnostics, Secrecy, Sources};
use terrane_expr::{evaluate_literal, explain};
use terrane_syntax::parse_file;
use terrane_value::Value;

use crate::Locals;

const SECRETS: &str = r#"
    word    = sensitive("hunter2")
    words   = sensitive(["hunter2", "hunter2"])
    by_word = sensitive({ hunter2 = { hunter2 = 1 } })
    inside  = { a = sensitive("hunter2") }
"#;

#[test]
fn no_error_shows_a_marked_value() {
    let locals = Locals::new(SECRETS);
    for expression in [
        "{}[local.word]",
        "{ a = 1 }[local.word]",
        "[1][local.word]",
        "local.by_word.hunter3",
        "local.by_word[\"hunter3\"]",
        "local.by_word + 1",
        "local.inside.a + 1",
        "local.inside.a.b",
        "local.word ? 1 : 2",
        "true ? local.by_word : { b = [], c = 1 }",
        "true ? { a = local.by_word, b = 1 } : { a = { b = [], c = 1 }, b = 1 }",
        "{ for word in local.words : word => 1 }",
        "{ for word in [local.word, \"hunter${2}\"] : word => 1 }",
        "[for word in local.words : tonumber(word)]",
        "[for word in local.words : {}[word]]",
        "[for word in local.words : try({}[word], tobool(word))]",
        "[for word in local.words : [for copy in [upper(word), word] : copy + 1]]",
        "[for word in local.words : convert({ (word) = [] }, map(number))]",
        "[for key, value in local.by_word : value.hunter3]",
        "[for key, value in local.by_word : true ? value : { a = [], b = 1 }]",
        "\"%{ for word in local.words }${word.a}%{ endfor }\"",
        "convert(local.by_word, map(number))",
        "max(local.words...)",
    ] {
        let errors = format!("{:?}", locals.errors(expression));
        assert!(!errors.to_lowercase().contains("hunter2"), "{expression}: {errors}");
    }
}

#[test]
fn errors_in_literals_show_no_values() {
    for (name, text) in [
        ("a.tfvars", "a = hunter2"),
        ("a.tfvars", "a = hunter2(1)"),
        ("a.tfvars", "a = {}[\"hunter2\"]"),
        ("a.tfvars.json", r#"{"a": {"hunter2": 1, "hunter2": 2}}"#),
    ] {
        let file = Sources::default().add(name, text.into(), Secrecy::Secret);
        let mut diags = Diagnostics::default();
        evaluate_literal(&parse_file(&file, &mut diags).attributes(&mut diags)[0].expr, &mut diags);
        assert!(diags.has_errors() && !format!("{diags:?}").contains("hunter2"), "{diags:?}");
    }
}

#[test]
fn errors_give_advice() {
    let locals = Locals::new("site = { region = \"north\" }");
    for (expression, advice) in [
        ("local.site.regoin", "Did you mean \"region\"?"),
        ("lenght([])", "Did you mean \"length\"?"),
        ("tyr(1)", "Did you mean \"try\"?"),
        ("list(1, 2)", "written [a, b]"),
        ("\"a\" + \"b\"", "use a template"),
        ("[1, 2][2]", "from 0 to 1"),
        ("[local.site].region", "[*].name"),
        ("true ? { a = [] } : { a = 1 }", "in attribute \"a\", the true result is a tuple"),
        ("convert(1, \"map\")", "map(string)"),
        ("convert(1, strng)", "Did you mean \"string\"?"),
    ] {
        let errors = locals.errors(expression);
        assert!(errors[0].detail.contains(advice), "{expression}: {errors:?}");
    }
}

#[test]
fn a_bad_reference_cannot_be_caught() {
    let locals = Locals::new("");
    for expression in
        ["try(local.no, 1)", "can(local.no)", "true ? 1 : local.no", "false && local.no"]
    {
        assert_eq!(locals.errors(expression)[0].summary, "Undeclared");
    }
}

#[test]
fn every_fault_is_reported_once_on_its_own_line() {
    let locals = Locals::new("");
    let errors = locals.errors("[\n{}.a,\n[for n in range(100) : [local.no,\nn.a]],\nupper(\n[])]");
    let line = |span| locals.environment.sources().locate(span);
    let mut lines: Vec<_> = errors.iter().filter_map(|error| error.span.map(line)).collect();
    lines.sort();
    assert_eq!(lines, ["main.tf:2", "main.tf:3", "main.tf:4", "main.tf:6"]);
}

#[test]
fn notes_say_what_references_hold() {
    let locals = Locals::new(&format!("{SECRETS}\nports = [80, 443]\nlater = timestamp()"));
    let expr =
        locals.parse("[local.ports[0], local.ports[5], local.inside.a, local.later, local.no]");
    let notes =
        explain(&expr, &locals).into_iter().map(|note| note.traversal + " " + &note.statement);
    let expected = [
        "local.inside.a has a sensitive value",
        "local.later is a string, not yet known",
        "local.ports is tuple with 2 elements",
        "local.ports[0] is 80",
    ];
    assert_eq!(notes.collect::<Vec<_>>(), expected);

    let note = &locals.errors("[for port in local.ports : port.name]")[0].values[0];
    assert_eq!((&note.traversal[..], &note.statement[..]), ("port", "is 80"));
}

#[test]
fn json_strings_are_templates_unless_read_literally() {
    let locals = Locals::new("n = 2");
    let text = r#"{"a": {"k${local.n}": ["${local.n}", "$${x}"]}, "b": "${1 +}"}"#;
    let file = locals.environment.sources().add("a.tf.json", text.into(), Secrecy::Quotable);
    let mut diags = Diagnostics::default();
    let attributes = parse_file(&file, &mut diags).attributes(&mut diags);
    assert_eq!(
        locals.value(&attributes[0].expr),
        locals.value(&locals.parse("{ k2 = [2, \"$${x}\"] }"))
    );
    assert!(locals.evaluate(&attributes[1].expr).is_err());
    assert_eq!(evaluate_literal(&attributes[1].expr, &mut diags), Value::string("${1 +}"));
    assert!(diags.is_empty());
}
