//! `.terraform.lock.hcl`: the version and the hashes that were chosen for each provider.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::str::FromStr;

use terrane_addr::{AddrError, Constraints, ProviderAddr, Quoted, Version};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Secrecy, Sources, Span, did_you_mean};
use terrane_syntax::{
    Block, Body, Content, Dialect, Expr, ExprKind, ItemKind, parse_file, read_source,
};

use crate::files;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LockFile {
    pub providers: BTreeMap<ProviderAddr, Locked>,
}

#[derive(Clone, Debug, Eq)]
pub struct Locked {
    pub version: Version,
    /// A note for people. It decides nothing, so a change in it alone rewrites no file.
    pub constraints: Constraints,
    pub hashes: BTreeSet<String>,
}

impl PartialEq for Locked {
    fn eq(&self, other: &Self) -> bool {
        self.version == other.version && self.hashes == other.hashes
    }
}

impl Locked {
    /// An entry without hashes pins only the version.
    pub(crate) fn accepts(&self, hash: &str) -> bool {
        self.hashes.is_empty() || self.hashes.contains(hash)
    }
}

impl LockFile {
    pub const NAME: &str = ".terraform.lock.hcl";

    /// A file that does not exist locks nothing.
    pub fn read(path: &Path, sources: &Sources, diags: &mut Diagnostics) -> Result<Self, Reported> {
        let mut lock = Self::default();
        let Some(bytes) = files::read_if_exists(path).map_err(|error| diags.fail(error))? else {
            return Ok(lock);
        };
        let errors = diags.error_count();
        let file = read_source(sources, &path.to_string_lossy(), bytes, Secrecy::Quotable, diags)?;
        let body = parse_file(&file, diags);
        for block in only(&body, &["provider"], ItemKind::Block { labels: 1 }, diags).blocks {
            let label = &block.labels[0];
            let addr = label.text.parse().map_err(|error| invalid(label.span, error, diags));
            if let (Ok(addr), Ok(locked)) = (addr, entry(&block, diags))
                && lock.providers.insert(addr, locked).is_some()
            {
                invalid(
                    block.header,
                    "This provider is already locked above. Keep one block.",
                    diags,
                );
            }
        }
        if diags.error_count() > errors { Err(Reported) } else { Ok(lock) }
    }

    /// The text that the dialect's own tool writes, so that taking turns with it makes no diff.
    pub fn text(&self, dialect: Dialect) -> String {
        let program = if dialect == Dialect::OpenTofu { "tofu" } else { "terraform" };
        let mut text = format!(
            "# This file is maintained automatically by \"{program} init\".\n\
             # Manual edits may be lost in future updates.\n"
        );
        for (addr, Locked { version, constraints, hashes }) in &self.providers {
            text += &format!("\nprovider \"{addr}\" {{\n");
            text += &if constraints.is_empty() {
                format!("  version = \"{version}\"\n")
            } else {
                format!("  version     = \"{version}\"\n  constraints = \"{constraints}\"\n")
            };
            if !hashes.is_empty() {
                let lines: String =
                    hashes.iter().map(|hash| format!("    {},\n", Quoted(hash))).collect();
                text += &format!("  hashes = [\n{lines}  ]\n");
            }
            text += "}\n";
        }
        text
    }
}

fn invalid(span: Span, detail: impl ToString, diags: &mut Diagnostics) -> Reported {
    diags.fail(Diagnostic::error("Invalid dependency lock file", detail.to_string()).at(span))
}

fn only(body: &Body, names: &[&str], kind: ItemKind, diags: &mut Diagnostics) -> Content {
    let content = body.content(&|name: &str| names.contains(&name).then_some(kind), diags);
    for (name, span, _) in content.rest.names() {
        invalid(
            span,
            format!("{name:?} does not belong here.{}", did_you_mean(name, names)),
            diags,
        );
    }
    content
}

fn entry(block: &Block, diags: &mut Diagnostics) -> Result<Locked, Reported> {
    let content =
        only(&block.body, &["version", "constraints", "hashes"], ItemKind::Attribute, diags);
    let find =
        |name| content.attributes.iter().find(|item| item.name == name).map(|item| &item.expr);
    let version = match find("version") {
        Some(expr) => parsed(expr, diags),
        None => Err(invalid(block.header, "This block needs a version.", diags)),
    };
    let constraints = find("constraints").map(|expr| parsed(expr, diags)).transpose();
    let hashes = find("hashes").map(|expr| hashes(expr, diags)).transpose();
    Ok(Locked {
        version: version?,
        constraints: constraints?.unwrap_or_default(),
        hashes: hashes?.unwrap_or_default(),
    })
}

fn hashes(expr: &Expr, diags: &mut Diagnostics) -> Result<BTreeSet<String>, Reported> {
    let items = expr
        .as_list()
        .ok_or_else(|| invalid(expr.span(), "This must be a list of hashes.", diags))?;
    let hash = |item: &Expr| match text(item, diags)? {
        hash if hash.contains(':') => Ok(hash.to_owned()),
        _ => Err(invalid(item.span(), "A hash starts with its scheme, such as h1: or zh:.", diags)),
    };
    items.iter().map(hash).collect()
}

fn parsed<T: FromStr<Err = AddrError>>(
    expr: &Expr,
    diags: &mut Diagnostics,
) -> Result<T, Reported> {
    text(expr, diags)?.parse().map_err(|error| invalid(expr.span(), error, diags))
}

fn text<'a>(expr: &'a Expr, diags: &mut Diagnostics) -> Result<&'a str, Reported> {
    match expr.kind() {
        ExprKind::String(text) => Ok(text),
        _ => Err(invalid(expr.span(), "This must be a plain quoted string.", diags)),
    }
}
