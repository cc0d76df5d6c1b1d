//! Reads the values of a TOML file, and reports each fault at its line.

use std::ops::Range;

use terrane_diag::{Diagnostics, Reported, SourceFile, Span, did_you_mean, stray};
use toml::de::{DeTable, DeValue};

/// A key and its value. An element of a list has the list's key.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub key: &'a str,
    pub key_span: Span,
    pub span: Span,
    value: &'a DeValue<'a>,
}

fn within(file: Span, range: Range<usize>) -> Span {
    Span { start: range.start as u32, end: range.end as u32, ..file }
}

pub fn parse<'a>(file: &'a SourceFile, diags: &mut Diagnostics) -> Result<DeValue<'a>, Reported> {
    DeTable::parse(&file.text).map(|table| DeValue::Table(table.into_inner())).map_err(|error| {
        let span = within(Entry::start(file), error.span().unwrap_or_default());
        let stray = stray::sentence(file.text.get(span.start as usize..).unwrap_or_default());
        let detail = format!("This cannot be read: {}.{stray}", error.message());
        diags.error(span, "Invalid TOML", detail)
    })
}

impl<'a> Entry<'a> {
    pub fn root(file: &'a SourceFile, value: &'a DeValue<'a>) -> Self {
        let span = Self::start(file);
        Self { key: &file.name, key_span: span, span, value }
    }

    fn start(file: &SourceFile) -> Span {
        Span { file: file.id, start: 0, end: 0 }
    }

    /// The entries of a table whose keys are the user's own.
    pub fn entries(self, diags: &mut Diagnostics) -> Vec<Entry<'a>> {
        let table = self.value.as_table().ok_or_else(|| self.must_be("a table", diags));
        let entries = table.into_iter().flatten().map(|(key, value)| Entry {
            key: key.get_ref(),
            key_span: within(self.span, key.span()),
            span: within(self.span, value.span()),
            value: value.get_ref(),
        });
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|entry| entry.key_span);
        entries
    }

    /// The entries of a table that may have these keys and no others.
    pub fn fields<const N: usize>(
        self,
        keys: [&str; N],
        diags: &mut Diagnostics,
    ) -> [Option<Entry<'a>>; N] {
        let entries = self.entries(diags);
        for stray in entries.iter().filter(|entry| !keys.contains(&entry.key)) {
            let detail = format!(
                "{} has no setting {:?}.{} Its settings are: {}.",
                self.key,
                stray.key,
                did_you_mean(stray.key, keys),
                keys.join(", ")
            );
            diags.error(stray.key_span, "Unknown setting", detail);
        }
        keys.map(|key| entries.iter().find(|entry| entry.key == key).copied())
    }

    /// Reads a list of strings. `parse` says in whole sentences what is wrong with one.
    pub fn strings<T, E: ToString>(
        self,
        parse: impl Fn(&str) -> Result<T, E>,
        diags: &mut Diagnostics,
    ) -> Vec<(T, Span)> {
        const LIST: &str = "a list of strings";
        let list = self.value.as_array().ok_or_else(|| self.must_be(LIST, diags));
        let parsed = list.into_iter().flatten().map(|item| {
            let item =
                Entry { span: within(self.span, item.span()), value: item.get_ref(), ..self };
            let text = item.value.as_str().ok_or_else(|| item.must_be(LIST, diags))?;
            let parsed = parse(text).map_err(|error| item.refuse(error.to_string(), diags))?;
            Ok((parsed, item.span))
        });
        parsed.filter_map(Result::<_, Reported>::ok).collect()
    }

    pub fn count(self, least: usize, diags: &mut Diagnostics) -> Result<usize, Reported> {
        let integer = self.value.as_integer();
        integer
            .and_then(|it| usize::from_str_radix(it.as_str(), it.radix()).ok())
            .filter(|&count| count >= least)
            .ok_or_else(|| self.must_be(&format!("a whole number, {least} or more"), diags))
    }

    fn must_be(self, what: &str, diags: &mut Diagnostics) -> Reported {
        self.refuse(format!("{} must be {what}.", self.key), diags)
    }

    pub fn refuse(self, detail: String, diags: &mut Diagnostics) -> Reported {
        diags.error(self.span, "Invalid setting", detail)
    }
}
