//! Recovery, advice, secrecy and limits.

use terrane_diag::{Diagnostics, Secrecy, Sources};
use terrane_syntax::{MAX_NESTING, format, parse_file, read_source};

use crate::{formatted, lines, source};

fn errors(name: &str, bytes: &[u8], secrecy: Secrecy) -> Diagnostics {
    let mut diags = Diagnostics::default();
    if let Ok(file) = read_source(&Sources::default(), name, bytes.to_vec(), secrecy, &mut diags) {
        parse_file(&file, &mut diags).attributes(&mut diags);
    }
    diags
}

#[test]
fn each_fault_is_reported_once() {
    for (text, expected) in [
        ("a = 1 +\nb {\n  c = [1 2]\n  d = 1\n}\ne = \"\\q\"\n", &[1, 3, 6][..]),
        ("a = {\n  b = 1 2\n  c = 3\n  d = )\n}\n", &[2, 4]),
        ("a {\n  b = \"open\n  c = \"closed\"\n}\nd = ?\n", &[2, 5]),
        ("a {\n  b = \"${c\"\n  d = \"e\"\n}\n", &[2]),
        ("a {\n  b = [1,\n}\nc = 1 1\n", &[3, 4]),
        ("a = <<E \nnot; code\nE\n", &[1]),
        ("a = b\n  ? 1\n  : 2\n", &[2]),
    ] {
        assert_eq!(formatted(text).unwrap_err(), expected, "{text:?}");
    }
}

#[test]
fn json_errors_are_on_their_lines() {
    for (text, expected) in [
        ("{\"a\": 1,\n}", &[1][..]),
        ("{\"a\": True,\n\"b\": \"\\q\",\n\"c\": 01}", &[1, 2, 3]),
        ("{}\n\n{}", &[3]),
        ("\n\"text\"", &[2]),
        ("{\n\"a\": 1\n\"b\": 2}", &[3]),
        ("{\n\"a\": [\n1", &[2]),
        ("{\n\"a\": \"b\n}", &[2]),
        ("{\n// note\n}", &[2]),
        ("", &[1]),
        ("\u{feff}{\r\n\"a\": [1e400, -0.5, null, \"\\u00e9\"]\r\n}", &[]),
    ] {
        let (file, mut diags) = (source("main.tf.json", text), Diagnostics::default());
        parse_file(&file, &mut diags);
        assert_eq!(lines(&file, &diags), expected, "{text:?}");
    }
}

#[test]
fn old_syntax_is_answered_with_the_present_form() {
    for (text, advice) in [
        ("tags {\n  \"Name\" = 1\n}\n", "tags = { \"Name\""),
        ("tags {\n}\n", "name = { ... }"),
        ("a = 1, b = 2\n", "line of its own"),
        ("a = { b { } }\n", "name = { ... }"),
        ("a \"b\" = {\n}\n", "kind \"label\" { ... }"),
        ("a = b.0.1\n", "list[0][1]"),
        ("a = 0x1f\n", "parseint"),
        ("a = \"b\nc\"\n", "<<-EOT"),
        ("a = \"${f(\\\"b\\\")}\"\n", "need no escaping"),
    ] {
        let errors = errors("main.tf", text.as_bytes(), Secrecy::Quotable);
        assert!(errors[0].detail.contains(advice), "{text:?}: {errors:?}");
    }
}

#[test]
fn errors_never_quote_a_secret_file() {
    for (name, text) in [
        ("a.tfvars", "a = 1 hunter2"),
        ("a.tfvars", "a = [\"b\" hunter2]"),
        ("a.tfvars", "a = \"${b hunter2}\""),
        ("a.tfvars", "a = \"%{hunter2}\""),
        ("a.tfvars", "a = <<hunter2\n"),
        ("a.tfvars", "a = ☃"),
        ("a.tfvars", "hunter2 = 1\nhunter2 = 2"),
        ("a.tfvars", "hunter2 {}"),
        ("a.tfvars.json", "{\"a\": hunter2}"),
        ("a.tfvars.json", "{\"hunter2\": 1, \"hunter2\": 2}"),
    ] {
        let errors = errors(name, text.as_bytes(), Secrecy::Secret);
        let said = format!("{errors:?}");
        assert!(errors.has_errors() && !said.contains("hunter2") && !said.contains('☃'), "{said}");
    }
}

#[test]
fn other_encodings_are_named() {
    let detail = |name, bytes| errors(name, bytes, Secrecy::Quotable)[0].detail.clone();
    assert!(detail("a.tf", b"\xff\xfea\0=\x001\0").contains("UTF-16"));
    assert!(detail("a.tf.json", b"{\0}\0").contains("UTF-16"));
    assert!(detail("a.tf", b"a = \"caf\xe9\"").contains("Latin-1"));
    assert!(detail("a.tf", b"a = <<E\n# caf\xe9\nE\n").contains("Latin-1"));
}

#[test]
fn a_comment_may_be_in_latin_1_but_is_never_rewritten() {
    let formats = |bytes: &[u8]| {
        let (sources, mut diags) = (Sources::default(), Diagnostics::default());
        let file = read_source(&sources, "a.tf", bytes.into(), Secrecy::Quotable, &mut diags);
        format(&file.unwrap(), &mut diags).is_ok()
    };
    assert!(formats(b"a = 1 # caf\xe9\n"));
    assert!(!formats(b"a=1 # caf\xe9\n"));
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let check = || {
        for (name, start, open, middle, close) in [
            ("a.tf", "a = ", "[", "1", "]"),
            ("a.tf", "a = ", "(", "1", ")"),
            ("a.tf", "a = ", "{a=", "1", "}"),
            ("a.tf", "a = ", "f(", "1", ")"),
            ("a.tf", "a = ", "!", "a", ""),
            ("a.tf", "a = ", "a?1:", "2", ""),
            ("a.tf", "a = a", "[*]", "", ""),
            ("a.tf", "a = ", "\"${", "1", "}\""),
            ("a.tf", "", "a {\n", "", "}\n"),
            ("a.tf.json", "", "{\"a\":", "1", "}"),
        ] {
            let summaries = |depth| {
                let text = [start, &open.repeat(depth), middle, &close.repeat(depth)].concat();
                let mut diags = Diagnostics::default();
                parse_file(&source(name, &text), &mut diags);
                diags.into_iter().map(|error| error.summary).collect::<Vec<_>>()
            };
            assert_eq!(summaries(MAX_NESTING - 1), [""; 0], "{open}");
            assert_eq!(summaries(MAX_NESTING * 20), ["Nested too deeply"], "{open}");
        }
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(check).unwrap().join().unwrap();
}
