//! What a server reports of a run that it carries out: its log, and its plan in JSON.

mod plan;
mod schema;

use serde_json::Value as Json;
use terrane_diag::{Diagnostic, Severity, Sources};
use terrane_value::json::{decode, decode_implied, decode_type};

pub use plan::plan;

use crate::text::{Ink, Text};
use crate::{Style, human};

/// A line of a log, for people.
pub enum Line {
    Show(String),
    /// An event that tells in brief what the plan tells in full.
    Outline(String),
}

/// The log is text, or the events of `-json`.
pub fn log_line(line: &str, is_apply: bool, style: Style) -> Line {
    let mut out = Text::new(style.color);
    let Some(event) = event(line) else { return Line::Show(text(line, style)) };
    let message = event["@message"].as_str().unwrap_or_default();
    match (event["type"].as_str().unwrap_or_default(), is_apply) {
        ("version", _) | ("planned_change" | "resource_drift", true) => {}
        ("planned_change" | "resource_drift" | "change_summary" | "outputs", false) => {
            return Line::Outline(text(message, style));
        }
        ("diagnostic", _) => return Line::Show(diagnostic(&event["diagnostic"], style)),
        ("change_summary", _) => {
            out.push("\n").inked(&[Ink::Bold, Ink::Green], message).push("\n");
        }
        ("outputs", _) => outputs(&mut out, &event["outputs"]),
        _ => return Line::Show(text(message, style)),
    }
    Line::Show(out.finish())
}

pub fn is_event(line: &str) -> bool {
    event(line).is_some()
}

fn event(line: &str) -> Option<Json> {
    serde_json::from_str::<Json>(line).ok().filter(|event| event["@message"].is_string())
}

/// A server's text with a line end. It may set colours if we do, and can do nothing else to a terminal.
pub fn text(text: &str, style: Style) -> String {
    let mut out = Text::new(style.color);
    let mut pieces = text.split("\x1b[");
    out.foreign(pieces.next().unwrap_or_default());
    for piece in pieces {
        let is_code = |code: &str| code.chars().all(|c| c.is_ascii_digit() || c == ';');
        match piece.split_once('m').filter(|(code, _)| is_code(code)) {
            Some((code, rest)) if style.color => out.push(&format!("\x1b[{code}m")).foreign(rest),
            Some((_, rest)) => out.foreign(rest),
            None => out.foreign(format_args!("\x1b[{piece}")),
        };
    }
    out.push("\n");
    out.finish()
}

fn diagnostic(json: &Json, style: Style) -> String {
    let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
    let mut detail = String::new();
    if let Some(file) = json["range"]["filename"].as_str() {
        let snippet = &json["snippet"];
        let block = snippet["context"].as_str().map(|it| format!(", in {it}")).unwrap_or_default();
        detail = format!("  on {file} line {}{block}:\n", json["range"]["start"]["line"]);
        let first = snippet["start_line"].as_u64().unwrap_or_default();
        for (number, line) in (first..=u64::MAX).zip(text(&snippet["code"]).lines()) {
            detail += &format!(" {number:3}: {line}\n");
        }
        detail.push('\n');
    }
    let severity = if json["severity"] == "warning" { Severity::Warning } else { Severity::Error };
    let mut diagnostic =
        Diagnostic::new(severity, text(&json["summary"]), detail + &text(&json["detail"]));
    if let Some(address) = json["address"].as_str() {
        diagnostic = diagnostic.about(address);
    }
    human::diagnostic(&diagnostic, &Sources::default(), style)
}

fn outputs(out: &mut Text, outputs: &Json) {
    let Some(outputs) = outputs.as_object().filter(|outputs| !outputs.is_empty()) else { return };
    out.inked(&[Ink::Bold, Ink::Green], "\nOutputs:").push("\n\n");
    for (name, output) in outputs {
        let json = output["value"].to_string();
        let typed = decode_type(&output["type"].to_string()).and_then(|ty| decode(&json, &ty));
        let value =
            typed.or_else(|_| decode_implied(&json)).ok().filter(|_| output["sensitive"] != true);
        let shown = value.map_or("<sensitive>".to_owned(), |value| human::value(&value));
        out.foreign(name).push(" = ").push(&shown).push("\n");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snippet_can_start_at_the_last_line_number() {
        let json = serde_json::json!({
            "range": {"filename": "main.tf", "start": {"line": 1}},
            "snippet": {"start_line": u64::MAX, "code": "a = 1"},
        });
        assert!(diagnostic(&json, Style::default()).contains(" 18446744073709551615: a = 1\n"));
    }
}
