//! Errors and warnings for people: what happened, where, and what to do.

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Warning,
    Error,
}

/// What a diagnostic is about, where that changes what is done with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    General,
    /// A deprecated variable or output of a module in the project's own folders.
    LocalDeprecation,
    /// The same, of a module that was downloaded.
    RemoteDeprecation,
    /// An error that may pass once other changes have been applied.
    Deferrable,
}

/// What a reference in a failed expression held, such as `var.size` and `is -1`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ValueNote {
    pub traversal: String,
    pub statement: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    pub topic: Topic,
    pub summary: String,
    pub detail: String,
    pub span: Option<Span>,
    /// The object that was being worked on, such as a resource instance.
    pub address: Option<Box<str>>,
    pub values: Box<[ValueNote]>,
}

impl Diagnostic {
    pub fn new(severity: Severity, summary: impl Into<String>, detail: impl Into<String>) -> Self {
        let (summary, detail) = (summary.into(), detail.into());
        Self {
            severity,
            topic: Topic::General,
            summary,
            detail,
            span: None,
            address: None,
            values: Box::default(),
        }
    }

    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(Severity::Error, summary, detail)
    }

    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(Severity::Warning, summary, detail)
    }

    #[must_use]
    pub fn at(self, span: impl Into<Option<Span>>) -> Self {
        Self { span: span.into(), ..self }
    }

    #[must_use]
    pub fn about(self, address: impl ToString) -> Self {
        Self { address: Some(address.to_string().into()), ..self }
    }

    #[must_use]
    pub fn with_values(self, values: Vec<ValueNote>) -> Self {
        Self { values: values.into(), ..self }
    }

    #[must_use]
    pub fn deferrable_if(self, may_pass: bool) -> Self {
        if may_pass { Self { topic: Topic::Deferrable, ..self } } else { self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// The error of a function that has already said why it failed, in a [`Diagnostics`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reported;

/// Collects diagnostics while work carries on, so that one run reports every fault.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    items: Vec<Diagnostic>,
    errors: usize,
}

impl Diagnostics {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.errors += usize::from(diagnostic.is_error());
        self.items.push(diagnostic);
    }

    /// Adds an error and returns the proof, for `return Err(diags.fail(...))`.
    pub fn fail(&mut self, diagnostic: Diagnostic) -> Reported {
        self.push(diagnostic);
        Reported
    }

    /// Adds an error at a place in the source.
    pub fn error(
        &mut self,
        span: Span,
        summary: impl Into<String>,
        detail: impl Into<String>,
    ) -> Reported {
        self.fail(Diagnostic::error(summary, detail).at(span))
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    pub fn check(&self) -> Result<(), Reported> {
        if self.has_errors() { Err(Reported) } else { Ok(()) }
    }
}

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.items
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        diagnostics.into_iter().for_each(|diagnostic| self.push(diagnostic));
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        let mut all = Self::default();
        all.extend(diagnostics);
        all
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::from_iter([diagnostic])
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.into_iter()
    }
}

/// The result of some work, unless that work reported an error.
pub fn without_errors<T>(
    diags: &mut Diagnostics,
    work: impl FnOnce(&mut Diagnostics) -> T,
) -> Result<T, Reported> {
    let before = diags.error_count();
    let result = work(diags);
    if diags.error_count() == before { Ok(result) } else { Err(Reported) }
}
