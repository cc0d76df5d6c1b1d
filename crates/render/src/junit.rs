//! The results of tests as JUnit XML.

use std::fmt::{self, Display, Write as _};

use terrane_diag::{Diagnostic, Sources};
use terrane_plan::report::{FileReport, RunReport, Status, Tally};
use terrane_value::inert;

use crate::Style;
use crate::human;
use crate::human::test::{explained, leftovers};

pub fn junit(files: &[FileReport], sources: &Sources) -> String {
    let mut out = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?><testsuites>\n");
    for file in files {
        write_file(&mut out, file, sources).expect("a string takes any text");
    }
    out + "</testsuites>\n"
}

fn write_file(out: &mut String, file: &FileReport, sources: &Sources) -> fmt::Result {
    let Tally { failed, errored, skipped, .. } = Tally::of(std::slice::from_ref(file));
    let (name, tests) = (Escaped(&file.name), file.runs.len());
    writeln!(
        out,
        r#"  <testsuite name="{name}" tests="{tests}" skipped="{skipped}" failures="{failed}" errors="{errored}">"#
    )?;
    for run in &file.runs {
        write!(out, r#"    <testcase name="{}" classname="{name}""#, Escaped(&run.name))?;
        if let Some((started, elapsed)) = run.timing {
            write!(out, r#" time="{}" timestamp="{started:.0}""#, elapsed.as_secs_f64())?;
        }
        write!(out, ">")?;
        write_run(out, run, sources)?;
        writeln!(out, "</testcase>")?;
    }
    let left = file.leftovers.iter().map(|left| {
        prose(left.diagnostics.iter(), sources) + &leftovers(&file.name, left, Style::default())
    });
    let news = prose(file.diagnostics.iter(), sources) + &left.collect::<String>();
    if !news.is_empty() {
        writeln!(out, "    <system-err>{}</system-err>", Escaped(&news))?;
    }
    writeln!(out, "  </testsuite>")
}

fn write_run(out: &mut String, run: &RunReport, sources: &Sources) -> fmt::Result {
    let all = run.findings.iter().map(|finding| explained(finding, Style::default()));
    let (errors, warnings): (Vec<_>, Vec<_>) = all.partition(Diagnostic::is_error);
    let details = prose(errors.iter(), sources);
    let mut element = |tag: &str, message: &str, text: &str| {
        write!(out, r#"<{tag} message="{}">{}</{tag}>"#, Escaped(message), Escaped(text))
    };
    match (run.status, errors.first()) {
        (Status::Skip, _) => {
            element("skipped", "Testcase skipped", run.excuse.as_deref().unwrap_or_default())?
        }
        (Status::Fail, Some(first)) => {
            let message = format!(
                "{} of {} assertions failed{}: {}",
                errors.len(),
                run.assertions,
                if errors.len() > 1 { ", including" } else { "" },
                first.detail
            );
            element("failure", &message, &details)?;
        }
        (Status::Fail | Status::Error, _) => element("error", "Encountered an error", &details)?,
        (Status::Pass, _) => {}
    }
    if !warnings.is_empty() {
        write!(out, "<system-err>{}</system-err>", Escaped(&prose(warnings.iter(), sources)))?;
    }
    Ok(())
}

fn prose<'d>(all: impl Iterator<Item = &'d Diagnostic>, sources: &Sources) -> String {
    all.map(|diagnostic| human::diagnostic(diagnostic, sources, Style::default())).collect()
}

/// Text that is safe in an element or an attribute. XML cannot hold most control characters at all.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        inert(self.0).chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' => write!(f, "&#{};", u32::from(c)),
            '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    }
}
