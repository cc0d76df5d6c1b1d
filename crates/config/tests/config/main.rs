mod body;
mod inputs;
mod tables;
mod tree;

use std::collections::BTreeSet;
use std::path::Path;

use terrane_config::{Config, LoadOptions, Loader, Snapshot};
use terrane_diag::{Diagnostics, Sources};
use terrane_syntax::Dialect;
use terrane_value::{Value, json};

/// Splits a text at its `-- NAME --` lines. What comes before the first is left out.
fn sections(text: &str) -> Vec<(&str, String)> {
    let mut found: Vec<(&str, String)> = Vec::new();
    for line in text.lines() {
        let name = line.trim().strip_prefix("-- ").and_then(|it| it.strip_suffix(" --"));
        match (name, found.last_mut()) {
            (Some(name), _) => found.push((name, String::new())),
            (None, Some((_, body))) => body.extend([line, "\n"]),
            (None, None) => {}
        }
    }
    found
}

fn files(text: &str) -> Snapshot {
    let files = sections(text).into_iter().map(|(name, body)| (name.into(), body.into_bytes()));
    Snapshot { files: files.collect(), ..Snapshot::default() }
}

struct Loaded {
    config: Config,
    sources: Sources,
    diags: Diagnostics,
}

impl Loaded {
    fn new(files: &Snapshot, dialect: Dialect, options: LoadOptions) -> Self {
        let (sources, mut diags) = (Sources::default(), Diagnostics::default());
        let loader = Loader { sources: &sources, dialect, files, modules: files };
        let config = loader.load_with(Path::new("."), options, &mut diags);
        Self { config, sources, diags }
    }

    fn of(text: &str, dialect: Dialect) -> Self {
        Self::new(&files(text), dialect, LoadOptions::default())
    }

    fn valid(text: &str, dialect: Dialect) -> Self {
        let loaded = Self::of(text, dialect);
        assert!(!loaded.diags.has_errors(), "{:#?}", loaded.diags);
        loaded
    }

    /// Each diagnostic as `error main.tf:3`, or as `error` if it has no place.
    fn located(&self) -> BTreeSet<String> {
        let lines = self.diags.iter().map(|diagnostic| {
            let severity = if diagnostic.is_error() { "error" } else { "warning" };
            let place = diagnostic.span.map(|span| self.sources.locate(span));
            place.map_or(severity.into(), |place| format!("{severity} {place}"))
        });
        lines.collect()
    }

    fn report(&self) -> String {
        Vec::from_iter(self.located()).join(", ")
    }
}

/// Compact JSON without null attributes, with `?` for an unknown value and `!` before a marked one.
fn show(value: &Value) -> String {
    let mark = if value.marks().is_empty() { "" } else { "!" };
    let text = if let Some(items) = value.as_seq() {
        format!("[{}]", Vec::from_iter(items.iter().map(show)).join(","))
    } else if let Some(fields) = value.as_fields() {
        let set = fields.iter().filter(|(_, value)| !value.is_null());
        let pairs = set.map(|(name, value)| format!("{name}:{}", show(value)));
        format!("{{{}}}", Vec::from_iter(pairs).join(","))
    } else {
        json::encode_plain(value).unwrap_or("?".into())
    };
    format!("{mark}{text}")
}
