//! Work grows no faster than the input, and reusing results changes none of them.

use terrane_syntax::MAX_NESTING;
use terrane_value::{Marks, Value};

use crate::Locals;

#[test]
fn a_long_chain_of_operators_needs_no_stack() {
    let locals = Locals::new("");
    assert_eq!(locals.value(&locals.parse(&["1"; 100_000].join(" + "))), Value::number(100_000));
}

#[test]
fn the_deepest_nesting_allowed_evaluates() {
    let evaluate = || {
        let (locals, depth) = (Locals::new("one = 1"), MAX_NESTING - 1);
        let text = format!("{}local.one{}", "try(0 + ".repeat(depth), ")".repeat(depth));
        locals.value(&locals.parse(&text))
    };
    let thread = std::thread::Builder::new().stack_size(64 << 20).spawn(evaluate).unwrap();
    assert_eq!(thread.join().unwrap(), Value::number(1));
}

#[test]
fn an_invariant_inside_a_loop_is_computed_once() {
    let locals = Locals::new("all = range(200)\nprefix = \"n\"");
    let expr =
        locals.parse("[for i in local.all : [for n in local.all : \"${local.prefix}${n}\"][i]]");
    assert_eq!(locals.value(&expr).children()[199], Value::string("n199"));
    assert!(locals.lookups.get() < 2_000, "{} lookups", locals.lookups.get());
}

#[test]
fn a_result_is_reused_only_while_its_references_are_the_same() {
    let mut locals = Locals::new("rows = [for n in range(100) : { id = n }]\nkey = \"id\"");
    let expr = locals.parse("local.rows[*][local.key]");
    let (first, rows) = (locals.value(&expr), locals.values["rows"].clone());
    assert!(std::ptr::eq(first.children(), locals.value(&expr).children()));

    locals.values.insert("rows".into(), rows.with_marks(Marks::SENSITIVE));
    assert_eq!(locals.value(&expr), first.with_marks(Marks::SENSITIVE));
    locals.values.insert("rows".into(), locals.value(&locals.parse("reverse(local.rows)")));
    assert_eq!(locals.value(&expr).children()[0], Value::number(99));
    locals.values.insert("key".into(), Value::string("other"));
    assert!(locals.evaluate(&expr).is_err());
}

#[test]
fn a_file_is_decoded_again_only_if_its_text_or_its_marks_differ() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut locals = Locals::new("");
    let path = Value::string(file.path().to_str().unwrap());
    for (decode, text) in
        [("jsondecode", r#"[{"a": "?"}]"#), ("yamldecode", "- a: '?'"), ("csvdecode", "a\n?")]
    {
        let expr = locals.parse(&format!("{decode}(file(local.path))"));
        let mut read = |letter: &str, marks| {
            std::fs::write(&file, text.replace('?', &letter.repeat(300))).unwrap();
            locals.values.insert("path".into(), path.with_marks(marks));
            locals.value(&expr)
        };
        let first = read("x", Marks::empty());
        assert!(std::ptr::eq(first.children(), read("x", Marks::empty()).children()), "{decode}");
        assert_eq!(read("x", Marks::SENSITIVE), first.with_marks(Marks::SENSITIVE));
        let changed = read("y", Marks::empty());
        assert_eq!(changed.children()[0].children(), [Value::string("y".repeat(300))]);
    }
}

#[test]
fn an_impure_result_is_never_reused() {
    let locals = Locals::new("");
    let expr = locals.parse("[for n in range(100) : uuid()]");
    let (first, second) = (locals.value(&expr), locals.value(&expr));
    assert!(!std::ptr::eq(first.children(), second.children()));
}

#[test]
fn values_that_repeat_the_one_before_are_refused_before_anything_walks_them() {
    for (step, allowed) in [("[local.a, local.a]", 25), ("{ a = local.a }", MAX_NESTING)] {
        let mut locals = Locals::new("a = 1");
        let expr = locals.parse(&format!("try({step}, null)"));
        for _ in 0..allowed {
            locals.values.insert("a".into(), locals.value(&expr));
        }
        let errors = locals.evaluate(&expr).expect_err(step);
        assert_eq!(errors.iter().next().unwrap().summary, "Value too large");
    }
}

#[test]
fn a_template_has_a_greatest_length() {
    let mut locals = Locals::new("");
    locals.values.insert("long".into(), Value::string("a".repeat(1 << 20)));
    let errors = locals.errors("\"%{for n in range(257)}${local.long}%{endfor}\"");
    assert_eq!(errors.iter().next().unwrap().summary, "String too long");
}
