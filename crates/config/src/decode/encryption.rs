//! The `encryption` block: which key providers, methods and targets it declares.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use terrane_diag::{Diagnostics, Span};
use terrane_syntax::{Block, Body, Expr};
use terrane_value::{Str, Type, convert};

use super::literal::{constant, to_text};
use crate::Arguments;
use crate::content::{Content, Layout};

const ENCRYPTION: Layout = Layout {
    attributes: &[],
    blocks: &[
        ("key_provider", 2),
        ("method", 2),
        ("plan", 0),
        ("remote_state_data_sources", 0),
        ("state", 0),
    ],
};
const ALIAS: Layout = Layout { attributes: &["encrypted_metadata_alias"], blocks: &[] };
const OWN_TARGET: Layout =
    Layout { attributes: &["enforced", "method"], blocks: &[("fallback", 0)] };
const TARGET: Layout = Layout { attributes: &["method"], blocks: &[("fallback", 0)] };
const REMOTE: Layout =
    Layout { attributes: &[], blocks: &[("default", 0), ("remote_state_data_source", 1)] };

/// Key providers and methods are known by their type and name.
#[derive(Clone, Debug)]
pub struct Encryption {
    span: Span,
    pub key_providers: BTreeMap<(Str, Str), KeyProvider>,
    pub methods: BTreeMap<(Str, Str), Arguments>,
    pub targets: BTreeMap<Protected, Protection>,
}

#[derive(Clone, Debug)]
pub struct KeyProvider {
    pub arguments: Arguments,
    /// The name under which encrypted files describe its key, in place of its address.
    pub alias: Option<Str>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protected {
    State,
    Plan,
    /// What one `terraform_remote_state` reads, or without a name, all the others.
    RemoteState(Option<Str>),
}

#[derive(Clone, Debug)]
pub struct Protection {
    pub span: Span,
    pub is_enforced: bool,
    /// An override or the environment may still supply it.
    pub method: Option<Expr>,
    pub fallbacks: Vec<Expr>,
}

impl Encryption {
    pub fn decode(body: &Body, span: Span, diags: &mut Diagnostics) -> Self {
        let content = Content::all(body, &ENCRYPTION, diags);
        let (key_providers, methods, targets) = Default::default();
        let mut all = Self { span, key_providers, methods, targets };
        let address = |block: &Block| (block.labels[0].text.clone(), block.labels[1].text.clone());
        let labelled = |kind| content.blocks(kind).filter(|block| block.labels.len() == 2);
        for block in labelled("key_provider") {
            let (own, body) = Content::part(&block.body, &ALIAS, diags);
            let alias = own.attributes.first().and_then(|alias| {
                to_text(&constant(&alias.expr, diags).ok()?, &alias.expr, diags).ok()
            });
            let arguments = Arguments::of(&Block { body, ..block.clone() });
            let provider = KeyProvider { arguments, alias: alias.filter(|it| !it.is_empty()) };
            declare(all.key_providers.entry(address(block)), provider, block, diags);
        }
        for block in labelled("method") {
            declare(all.methods.entry(address(block)), Arguments::of(block), block, diags);
        }
        let mut protect = |protected, block: &Block, layout, diags: &mut Diagnostics| {
            let protection = Protection::decode(block, layout, diags);
            declare(all.targets.entry(protected), protection, block, diags);
        };
        for (kind, protected) in [("state", Protected::State), ("plan", Protected::Plan)] {
            content.blocks(kind).for_each(|it| protect(protected.clone(), it, &OWN_TARGET, diags));
        }
        if let Some(remote) = content.single("remote_state_data_sources", diags) {
            for block in Content::all(&remote.body, &REMOTE, diags).blocks {
                let name = block.labels.first().map(|label| label.text.clone());
                protect(Protected::RemoteState(name), &block, &TARGET, diags);
            }
        }
        all
    }

    /// The header of the block.
    pub fn span(&self) -> Span {
        self.span
    }

    /// Nothing that `other` sets can lift `enforced`, or rename a key provider's metadata.
    pub fn overridden_by(mut self, other: Self) -> Self {
        merge(&mut self.key_providers, other.key_providers, |old, new| KeyProvider {
            arguments: old.arguments.overridden_by(new.arguments),
            alias: old.alias,
        });
        merge(&mut self.methods, other.methods, Arguments::overridden_by);
        merge(&mut self.targets, other.targets, |old, new| Protection {
            span: old.span,
            is_enforced: old.is_enforced || new.is_enforced,
            method: new.method.or(old.method),
            fallbacks: if new.fallbacks.is_empty() { old.fallbacks } else { new.fallbacks },
        });
        self
    }
}

impl Protection {
    fn decode(block: &Block, layout: &Layout, diags: &mut Diagnostics) -> Self {
        let mut content = Content::all(&block.body, layout, diags);
        let is_enforced = content.get("enforced").is_some_and(|enforced| {
            let Ok(value) = constant(&enforced.expr, diags) else { return false };
            convert(&value, &Type::Bool).ok().and_then(|it| it.as_bool()).unwrap_or_else(|| {
                let detail = "\"enforced\" must be true or false.";
                diags.error(enforced.expr.span(), "Unsuitable value type", detail);
                false
            })
        });
        let method = content.get("method").map(|method| method.expr.clone());
        let mut fallbacks = Vec::new();
        while let Some(fallback) = content.single("fallback", diags) {
            content = Content::all(&fallback.body, &TARGET, diags);
            fallbacks.extend(content.require("method", diags).map(|method| method.expr.clone()));
        }
        Self { span: block.header, is_enforced, method, fallbacks }
    }
}

fn declare<K: Ord, V>(place: Entry<K, V>, value: V, block: &Block, diags: &mut Diagnostics) {
    if let Entry::Vacant(place) = place {
        place.insert(value);
    } else {
        let detail = "The encryption settings already have this block. Merge the two.";
        diags.error(block.header, format!("Duplicate {} block", block.kind), detail);
    }
}

fn merge<K: Ord, V>(all: &mut BTreeMap<K, V>, more: BTreeMap<K, V>, combine: impl Fn(V, V) -> V) {
    for (key, new) in more {
        let merged = match all.remove(&key) {
            Some(old) => combine(old, new),
            None => new,
        };
        all.insert(key, merged);
    }
}
