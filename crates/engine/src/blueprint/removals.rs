//! `removed` blocks: what becomes of objects whose resource block is gone.

use terrane_addr::{ConfigResource, ModulePath, Target};
use terrane_config::{ModuleId, Removed};
use terrane_diag::Diagnostics;

use super::{Blueprint, BoundProvisioner};

pub struct Removal<'a> {
    pub module: ModuleId,
    pub block: &'a Removed,
    pub provisioners: Vec<BoundProvisioner<'a>>,
}

impl<'a> Blueprint<'a> {
    /// The module that a block removes, or that holds the resource which it removes.
    fn removed_path(&self, removal: &Removal) -> ModulePath {
        let steps = removal.block.from.module().steps().iter().map(|step| &step.name);
        let names = self.project.config[removal.module].path.names().iter().chain(steps);
        ModulePath::from_names(names.cloned())
    }

    /// The block that covers a resource; of several, the one that names it most closely.
    pub fn removal(&self, addr: &ConfigResource) -> Option<&Removal<'a>> {
        let covering = self.removals.iter().filter_map(|removal| {
            let closeness = match &removal.block.from {
                Target::Resource(named) if named.resource == addr.resource => {
                    (self.removed_path(removal) == addr.module).then_some(usize::MAX)
                }
                Target::Module(_) => {
                    let path = self.removed_path(removal);
                    addr.module.starts_with(&path).then(|| path.names().len())
                }
                _ => None,
            };
            Some((closeness?, removal))
        });
        // Between equals, the one that does not destroy wins.
        let best = covering.max_by_key(|(closeness, removal)| (*closeness, !removal.block.destroy));
        best.map(|(_, removal)| removal)
    }

    pub fn forgets(&self, addr: &ConfigResource) -> bool {
        self.removal(addr).is_some_and(|removal| !removal.block.destroy)
    }

    pub(super) fn check_removals(&self, diags: &mut Diagnostics) {
        let config = self.project.config;
        for removal in &self.removals {
            let Some(module) = config.find(&self.removed_path(removal)) else { continue };
            let (summary, declared) = match &removal.block.from {
                Target::Resource(named) => {
                    let block = config[module].module.resources.get(&named.resource);
                    ("Removed resource still exists", block.map(|block| block.span))
                }
                _ => ("Removed module still exists", config.call(module).map(|call| call.span)),
            };
            if let Some(span) = declared {
                let place = self.project.sources.locate(removal.block.span);
                let detail = format!(
                    "The block at {place} says that {} is removed, but it is still declared here. \
                     Delete one of the two.",
                    removal.block.from
                );
                diags.error(span, summary, detail);
            }
        }
    }
}
