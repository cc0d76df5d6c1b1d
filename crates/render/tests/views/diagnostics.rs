use serde_json::json;
use terrane_diag::{Diagnostic, Secrecy, Sources, Span, ValueNote};
use terrane_render::human::{self, Warnings};
use terrane_render::{Style, json};

const SOURCE: &str = r#"resource "terraform_data" "a" {
  input = (var.n >
    3)
  triggers_replace = 1
}
check "c" {
  assert { condition = false }
  assert { condition = null }
}
"#;

fn span_of(sources: &Sources, text: &str, secrecy: Secrecy, part: &str) -> Span {
    let start = text.find(part).unwrap() as u32;
    Span {
        file: sources.add("main.tf", text.into(), secrecy).id,
        start,
        end: start + part.len() as u32,
    }
}

fn error(sources: &Sources, text: &str, secrecy: Secrecy, part: &str) -> Diagnostic {
    let detail =
        "A long message that goes on and on and on and on and on and on and on and on and on.";
    Diagnostic::error("Too small", detail)
        .at(span_of(sources, text, secrecy, part))
        .about("terraform_data.a")
        .with_values(vec![ValueNote { traversal: "var.n".into(), statement: "is -1".into() }])
}

#[test]
fn an_error_shows_its_place_and_values() {
    let expected = r#"
Error: Too small

  with terraform_data.a,
  on main.tf line 2, in resource "terraform_data" "a":
   2:   input = (var.n >
   3:     3)
    ├────────────────
    │ var.n is -1

A long message that goes on and on and on and on and on and on and on and on
and on.
"#;
    let windows = format!("\u{feff}{}", SOURCE.replace('\n', "\r\n"));
    for (text, part) in [(SOURCE, "(var.n >\n    3)"), (&windows, "(var.n >\r\n    3)")] {
        let sources = Sources::default();
        let error = error(&sources, text, Secrecy::Quotable, part);
        assert_eq!(human::diagnostic(&error, &sources, Style::default()), expected);
    }
}

#[test]
fn colour_draws_a_box() {
    let sources = Sources::default();
    let warning =
        Diagnostic::warning("Odd", "Why.").at(span_of(&sources, "a = 1\n", Secrecy::Quotable, "1"));
    let text = human::diagnostic(&warning, &sources, Style { color: true, ..Style::default() });
    let expected = "\
^[33m╷^[0m
^[33m│^[0m ^[1m^[33mWarning: ^[0m^[1mOdd^[0m
^[33m│^[0m\x20
^[33m│^[0m   on main.tf line 1:
^[33m│^[0m    1: a = ^[4m1^[0m
^[33m│^[0m\x20
^[33m│^[0m Why.
^[33m╵^[0m
";
    assert_eq!(text.replace('\x1b', "^"), expected);
}

#[test]
fn a_secret_file_is_never_quoted() {
    let sources = Sources::default();
    let error = error(&sources, "token \"hunter2\" {}\n", Secrecy::Secret, "hunter2");
    let text = human::diagnostic(&error, &sources, Style::default());
    assert!(text.contains("  on main.tf line 1:\n"), "{text}");
    assert!(!(text + &json::diagnostic(&error, &sources)).contains("hunter2"));
}

#[test]
fn a_huge_line_is_quoted_in_part() {
    let sources = Sources::default();
    let text = format!("a = [{0}\"here\", {0}]", "\"é\", ".repeat(20_000));
    let shown = human::diagnostic(
        &error(&sources, &text, Secrecy::Quotable, "here"),
        &sources,
        Style::default(),
    );
    assert!(shown.contains("here") && shown.len() < 2_000);
}

#[test]
fn similar_warnings_merge_except_in_checks() {
    let sources = Sources::default();
    let file = span_of(&sources, SOURCE, Secrecy::Quotable, "").file;
    let warning = |summary, part| {
        let start = SOURCE.find(part).unwrap() as u32;
        Diagnostic::warning(summary, "").at(Span { file, start, end: start + 1 })
    };
    let all = [
        warning("Failed", "null"),
        warning("Old", "triggers_replace"),
        warning("Old", "input"),
        warning("Old", "input"),
        warning("Failed", "false"),
    ];
    let report = |mode| human::diagnostics(&all, &sources, mode, Style::default());
    let compact = "\nWarnings:\n\n- Old\n  on main.tf line 2 (and 1 more)\n- Failed\n  on main.tf line 7\n- Failed\n  on main.tf line 8\n";
    assert!(report(Warnings::Compact).warnings.starts_with(compact));
    assert_eq!(
        report(Warnings::Full).warnings.matches("(and one more similar warning elsewhere)").count(),
        1
    );
    assert_eq!(report(Warnings::Full).errors, "");
}

#[test]
fn validation_reports_ranges_and_snippets() {
    let sources = Sources::default();
    let report = json::validation(&[error(&sources, SOURCE, Secrecy::Quotable, "var.n")], &sources);
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert_eq!(
        [&report["valid"], &report["error_count"], &report["warning_count"]],
        [&json!(false), &json!(1), &json!(0)]
    );
    let range = json!({
        "filename": "main.tf",
        "start": {"line": 2, "column": 12, "byte": 43},
        "end": {"line": 2, "column": 17, "byte": 48},
    });
    let snippet = json!({
        "context": "resource \"terraform_data\" \"a\"", "code": "  input = (var.n >", "start_line": 2,
        "highlight_start_offset": 11, "highlight_end_offset": 16,
        "values": [{"traversal": "var.n", "statement": "is -1"}],
    });
    assert_eq!(report["diagnostics"][0]["range"], range);
    assert_eq!(report["diagnostics"][0]["snippet"], snippet);
}
