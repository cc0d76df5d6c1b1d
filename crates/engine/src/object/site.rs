//! Turns what a provider says into diagnostics that point into the configuration.

use std::fmt::Display;

use terrane_config::BoundBody;
use terrane_diag::{Diagnostic, Diagnostics, Reported, Span, without_errors};
use terrane_provider::{Problem, Reply, Secrets};
use terrane_value::{PathError, Value};

/// The subject of a provider call, and the block that describes it.
#[derive(Clone, Copy)]
pub struct Site<'s> {
    subject: &'s dyn Display,
    written: Option<(&'s BoundBody, Span)>,
    hidden: [Option<&'s Value>; 2],
}

impl<'s> Site<'s> {
    pub fn new(subject: &'s dyn Display, written: Option<(&'s BoundBody, Span)>) -> Self {
        Site { subject, written, hidden: [None; 2] }
    }

    /// Providers do not know what is sensitive, and quote what they are sent.
    /// What marks or the schema call secret in the last two values given here is cut out of their messages.
    pub fn hiding(self, sent: &'s Value) -> Self {
        Site { hidden: [Some(sent), self.hidden[0]], ..self }
    }

    /// Reports a reply's problems, and fails if one is an error.
    pub fn accept<T>(&self, reply: Reply<T>, diags: &mut Diagnostics) -> Result<T, Reported> {
        self.report(reply.problems, diags)?;
        reply.value.ok_or_else(|| {
            self.provider_bug("Provider gave no answer", "answered with nothing", diags)
        })
    }

    pub fn report(&self, problems: Vec<Problem>, diags: &mut Diagnostics) -> Result<(), Reported> {
        without_errors(diags, |diags| {
            diags.extend(problems.into_iter().map(|problem| self.diagnostic(problem)))
        })
    }

    pub fn error(&self, summary: &str, detail: String, diags: &mut Diagnostics) -> Reported {
        let span = self.written.map(|(_, span)| span);
        diags.fail(Diagnostic::error(summary, self.censor(detail)).at(span).about(self.subject))
    }

    pub fn provider_bug(&self, summary: &str, deed: &str, diags: &mut Diagnostics) -> Reported {
        let detail = format!(
            "For {}, the provider {deed}.\n\nThis is a bug in the provider. Please report it to its authors.",
            self.subject
        );
        self.error(summary, detail, diags)
    }

    /// Fails if the provider broke its contract in any of these ways.
    pub fn require_none(
        &self,
        breaches: Vec<PathError>,
        summary: &str,
        deed: &str,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        without_errors(diags, |diags| {
            for breach in breaches {
                self.provider_bug(summary, &format!("{deed}: {breach}"), diags);
            }
        })
    }

    fn diagnostic(&self, problem: Problem) -> Diagnostic {
        let span = self.written.map(|(body, header)| {
            problem.path.as_ref().and_then(|path| body.span_of(path)).unwrap_or(header)
        });
        let (summary, detail) = (self.censor(problem.summary), self.censor(problem.detail));
        let diagnostic = Diagnostic::new(problem.severity, summary, detail);
        diagnostic.at(span).about(self.subject).deferrable_if(problem.deferral.is_some())
    }

    pub fn censor(&self, text: String) -> String {
        let mut secrets = Secrets::default();
        for value in self.hidden.iter().flatten() {
            match self.written {
                Some((body, _)) => secrets.add_object(value, body.schema()),
                None => secrets.add(value),
            }
        }
        secrets.censor(&text)
    }
}

#[cfg(test)]
mod tests {
    use terrane_value::Marks;

    use super::*;

    #[test]
    fn marked_parts_are_cut_out_of_messages() {
        let secret = |text| Value::string(text).with_marks(Marks::SENSITIVE);
        let sent = Value::tuple(vec![Value::string("open"), secret("hunter\"2"), secret("a")]);
        let site = Site::new(&"subject", None).hiding(&sent);
        assert_eq!(
            site.censor(r#"bad "a", open, xhunter"2 and "hunter\"2""#.into()),
            r#"bad "(sensitive value)", open, x(sensitive value) and "(sensitive value)""#
        );
    }
}
