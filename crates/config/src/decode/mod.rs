//! Decodes the blocks of one module's files.
//!
//! An override is decoded by the same code as the block that it overrides: each decoder applies
//! the arguments that are present to an item, which is blank the first time.

mod action;
mod call;
mod common;
pub(crate) mod encryption;
mod lifecycle;
mod literal;
mod mock;
mod provider;
mod provisioner;
mod query;
mod refactor;
mod resource;
mod settings;
mod test;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use terrane_addr::{Mode, ResourceInstance};
use terrane_diag::{Diagnostics, Reported, Sources, Span};
use terrane_syntax::{Block, Body, Dialect};

pub(crate) use common::traversals;

use crate::Module;
use crate::content::{Content, Layout};

const FILE: Layout = Layout {
    attributes: &[],
    blocks: &[
        ("action", 2),
        ("check", 1),
        ("data", 2),
        ("ephemeral", 2),
        ("import", 0),
        ("locals", 0),
        ("module", 1),
        ("moved", 0),
        ("output", 1),
        ("provider", 1),
        ("removed", 0),
        ("required_providers", 0),
        ("resource", 2),
        ("terraform", 0),
        ("variable", 1),
    ],
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Root,
    /// A root module under test, which may be written to be called.
    Tested,
    Child,
}

pub(crate) struct Decoder<'a> {
    sources: &'a Sources,
    dialect: Dialect,
    role: Role,
    /// Whether the current file is an override file.
    overriding: bool,
    settings: settings::Seen,
    imported: BTreeSet<ResourceInstance>,
    diags: &'a mut Diagnostics,
    /// Faults that do not prevent installing modules and providers.
    late: &'a mut Diagnostics,
}

/// Something that a module may declare only once under each name.
trait Declared {
    fn span(&self) -> Span;
}

macro_rules! declared {
    ($($name:ident),*) => {$(
        impl Declared for crate::$name {
            fn span(&self) -> Span {
                self.span
            }
        }
    )*};
}

declared!(Check, Local, ModuleCall, Output, ProviderBlock, ResourceBlock, Variable);

impl<'a> Decoder<'a> {
    pub fn new(
        sources: &'a Sources,
        dialect: Dialect,
        role: Role,
        diags: &'a mut Diagnostics,
        late: &'a mut Diagnostics,
    ) -> Self {
        let (settings, imported) = Default::default();
        Self { sources, dialect, role, overriding: false, settings, imported, diags, late }
    }

    /// Override files must come after all the others.
    pub fn file(&mut self, module: &mut Module, body: &Body, is_override: bool) {
        self.overriding = is_override;
        self.settings.start_file(is_override);
        let content = Content::all(body, &FILE, self.diags);
        // When a data source in a check clashes with one outside, the check takes the blame.
        let others = content.blocks.iter().filter(|block| block.kind != "check");
        for block in others.chain(content.blocks("check")) {
            // A block that fails is left out, and the next one is still worth checking.
            let _: Result<(), Reported> = self.block(module, block);
        }
    }

    /// Makes the checks that need every file.
    pub fn finish(mut self, module: &mut Module) {
        self.finish_settings(module);
        self.finish_imports(module);
        self.finish_calls(module);
    }

    fn block(&mut self, module: &mut Module, block: &Block) -> Result<(), Reported> {
        match block.kind.as_str() {
            kind @ ("check" | "import" | "moved" | "removed") if self.overriding => {
                Err(self.not_overridable(kind, block.header))
            }
            "action" => self.action(module, block),
            "check" => self.check(module, block),
            "data" => self.resource(module, block, Mode::Data, None).map(drop),
            "ephemeral" => self.resource(module, block, Mode::Ephemeral, None).map(drop),
            "import" => self.import(block).map(|import| module.imports.push(import)),
            "locals" => self.locals(module, block),
            "module" => self.call(module, block),
            "moved" => self.moved(block).map(|moved| module.moved.push(moved)),
            "output" => self.output(module, block),
            "provider" => self.provider(module, block),
            "removed" => self.removed(block).map(|removed| module.removed.push(removed)),
            "resource" => self.resource(module, block, Mode::Managed, None).map(drop),
            "terraform" => self.settings(module, block),
            "variable" => self.variable(module, block),
            _ => {
                let detail = "Move this block inside a \"terraform\" block.";
                Err(self.diags.error(block.kind_span, "Invalid required_providers block", detail))
            }
        }
    }

    /// Applies a block to the item that it overrides, or else to a blank item that it then adds.
    fn declare<K: Ord + Display, T: Declared>(
        &mut self,
        all: &mut BTreeMap<K, T>,
        (what, key, span): (&str, K, Span),
        blank: impl FnOnce(&mut Self) -> Result<T, Reported>,
        apply: impl FnOnce(&mut Self, &mut T),
    ) -> Result<(), Reported> {
        if self.overriding {
            let base = all.get_mut(&key).ok_or_else(|| {
                let detail = format!(
                    "An override file can only change what an ordinary file declares, and none \
                     declares the {what} {:?}.",
                    key.to_string()
                );
                self.diags.error(span, format!("Missing {what} to override"), detail)
            })?;
            apply(self, base);
            return Ok(());
        }
        let mut item = blank(self)?;
        apply(self, &mut item);
        if let Some(first) = all.get(&key) {
            let first = self.sources.locate(first.span());
            let detail = format!(
                "The {what} {:?} is already declared at {first}. Rename or remove one.",
                key.to_string()
            );
            return Err(self.diags.error(span, format!("Duplicate {what}"), detail));
        }
        all.insert(key, item);
        Ok(())
    }

    fn not_overridable(&mut self, name: &str, span: Span) -> Reported {
        let detail =
            format!("{name:?} is not allowed in an override file. Put it in an ordinary file.");
        self.diags.error(span, "Unsupported override", detail)
    }
}
