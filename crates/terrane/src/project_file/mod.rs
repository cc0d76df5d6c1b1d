//! `terrane.toml`: the optional settings of a project, which `.tf` files cannot hold.

mod entry;
pub mod guard;

use std::io::ErrorKind;
use std::num::NonZeroUsize;

use terrane_addr::{Pattern, ProviderAddr};
use terrane_config::{Disk, Files};
use terrane_diag::{Diagnostics, Reported, Secrecy, Sources, Span};
use terrane_plan::Guard;

use self::entry::Entry;
use crate::io_error;
use crate::providers::native::Native;

pub const NAME: &str = "terrane.toml";

#[derive(Default)]
pub struct ProjectFile {
    pub guard: Guard,
    pub concurrency: Vec<Limit>,
    pub native: Vec<Native>,
}

/// The most objects that a provider may work on at once.
pub struct Limit {
    /// The end of the provider's address, as written.
    pub provider: String,
    pub most: NonZeroUsize,
    pub span: Span,
}

impl ProjectFile {
    /// Reads the working folder's file, if it has one.
    pub fn read(sources: &Sources, diags: &mut Diagnostics) -> Result<Self, Reported> {
        let bytes = match Disk.read(NAME.as_ref()) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => return Err(diags.fail(io_error("read", NAME, error))),
        };
        let file = terrane_syntax::read_source(sources, NAME, bytes, Secrecy::Quotable, diags)?;
        let root = entry::parse(&file, diags)?;
        let [concurrency, guard, native] =
            Entry::root(&file, &root).fields(["concurrency", "guard", "native"], diags);
        let native = native.map(|list| list.strings(Native::named, diags)).unwrap_or_default();
        let settings = Self {
            native: native.into_iter().map(|(native, _)| native).collect(),
            guard: guard.map(|table| read_guard(table, diags)).unwrap_or_default(),
            concurrency: concurrency.map(|table| Limit::read_all(table, diags)).unwrap_or_default(),
        };
        diags.check().map(|()| settings)
    }
}

fn read_guard(table: Entry, diags: &mut Diagnostics) -> Guard {
    let [max_destroy, protect] = table.fields(["max_destroy", "protect"], diags);
    let pattern = |text: &str| text.parse().map(Pattern::for_any_keys);
    Guard {
        protect: protect.map(|list| list.strings(pattern, diags)).unwrap_or_default(),
        max_destroy: max_destroy.and_then(|it| Some((it.count(0, diags).ok()?, it.span))),
    }
}

impl Limit {
    pub fn applies_to(&self, provider: &ProviderAddr) -> bool {
        format!("/{provider}").ends_with(&format!("/{}", self.provider))
    }

    fn read_all(table: Entry, diags: &mut Diagnostics) -> Vec<Self> {
        let entries = table.entries(diags).into_iter();
        let limits = entries.filter_map(|entry| {
            let most = NonZeroUsize::new(entry.count(1, diags).ok()?)?;
            Some(Self { provider: entry.key.to_lowercase(), most, span: entry.key_span })
        });
        limits.collect()
    }
}
