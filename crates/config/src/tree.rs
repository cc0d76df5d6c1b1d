//! A loaded configuration: one node for each module call, unexpanded.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;

use terrane_addr::{Constraints, ModulePath, ProviderAddr, ProviderConfig};
use terrane_diag::Diagnostics;
use terrane_syntax::Dialect;
use terrane_value::Str;

use crate::{Module, ModuleCall, PassedProvider, ProviderBlock, ProviderRef, Snapshot};

/// Dense, with parents before their children, and the same whenever the same files are loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(pub u32);

impl ModuleId {
    pub const ROOT: Self = Self(0);
}

#[derive(Clone, Debug)]
pub struct ModuleNode {
    pub path: ModulePath,
    pub parent: Option<ModuleId>,
    /// As `path.module` gives it.
    pub dir: Str,
    pub module: Arc<Module>,
    pub children: BTreeMap<Str, ModuleId>,
}

#[derive(Clone, Debug)]
pub struct Config {
    /// Never empty.
    pub(crate) nodes: Vec<ModuleNode>,
}

impl Index<ModuleId> for Config {
    type Output = ModuleNode;

    fn index(&self, id: ModuleId) -> &ModuleNode {
        &self.nodes[id.0 as usize]
    }
}

impl Config {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (ModuleId, &ModuleNode)> {
        self.nodes.iter().enumerate().map(|(index, node)| (ModuleId(index as u32), node))
    }

    pub fn root(&self) -> &Module {
        &self[ModuleId::ROOT].module
    }

    pub fn find(&self, path: &ModulePath) -> Option<ModuleId> {
        path.names()
            .iter()
            .try_fold(ModuleId::ROOT, |id, name| self[id].children.get(name).copied())
    }

    /// The block that calls a module, which the root lacks.
    pub fn call(&self, id: ModuleId) -> Option<&ModuleCall> {
        self[self[id].parent?].module.calls.get(self[id].path.names().last()?)
    }

    pub fn dialect(&self) -> Dialect {
        self.root().dialect
    }

    /// Whether the root folder has no configuration files at all.
    pub fn is_empty(&self) -> bool {
        self.root().files.is_empty()
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot::default();
        for node in &self.nodes {
            snapshot.module_dirs.insert(node.path.to_string(), node.dir.to_string());
            for file in &node.module.files {
                snapshot.files.entry(file.name.clone()).or_insert_with(|| file.text.clone().into());
            }
        }
        snapshot
    }

    /// Every provider that is declared or used, the built-in one included, and its allowed versions.
    pub fn requirements(&self) -> BTreeMap<ProviderAddr, Constraints> {
        let mut all = BTreeMap::<ProviderAddr, Constraints>::new();
        for ModuleNode { module, .. } in &self.nodes {
            for (provider, versions) in module.requirements() {
                let allowed = all.entry(provider).or_default();
                *allowed = allowed.clone().and(&versions);
            }
        }
        all
    }

    /// Follows `providers` maps and inheritance to the configuration that a reference means: one
    /// with a block, or else the root's implied empty one.
    pub fn resolve_provider(&self, id: ModuleId, reference: &ProviderRef) -> ProviderConfig {
        self.trace_provider(id, reference, |_, _| {})
    }

    /// The `providers` entries on that way, innermost first, each with the module that it is passed to.
    pub fn provider_passings(
        &self,
        id: ModuleId,
        reference: &ProviderRef,
    ) -> impl Iterator<Item = (ModuleId, &PassedProvider)> + use<'_> {
        let mut passings = Vec::new();
        self.trace_provider(id, reference, |module, passed| passings.push((module, passed)));
        passings.into_iter()
    }

    fn trace_provider<'a>(
        &'a self,
        mut id: ModuleId,
        reference: &ProviderRef,
        mut visit: impl FnMut(ModuleId, &'a PassedProvider),
    ) -> ProviderConfig {
        let mut provider = self[id].module.provider_for(&reference.name);
        let mut alias = reference.alias.clone();
        while let (Some(parent), Some(call)) = (self[id].parent, self.call(id)) {
            let module = &self[id].module;
            if let Some(passed) = find_config(&call.providers, module, &provider, &alias) {
                visit(id, passed);
                provider = self[parent].module.provider_for(&passed.in_parent.name);
                alias.clone_from(&passed.in_parent.alias);
            } else if alias.is_some()
                || find_config(&module.providers, module, &provider, &alias).is_some()
            {
                break;
            }
            id = parent;
        }
        ProviderConfig { module: self[id].path.clone(), provider, alias }
    }

    pub fn provider_block(&self, config: &ProviderConfig) -> Option<&ProviderBlock> {
        let module = &self[self.find(&config.module)?].module;
        find_config(&module.providers, module, &config.provider, &config.alias)
    }

    /// For when the dialect is a guess from signs that disagree: the two tools give a bare
    /// `removed` block opposite meanings, and a guess must never destroy.
    pub fn refuse_bare_removed(&self, diags: &mut Diagnostics) {
        let blocks = self.nodes.iter().flat_map(|node| &node.module.removed);
        let bare: BTreeMap<_, _> =
            blocks.filter(|it| it.bare).map(|it| (it.span, &it.from)).collect();
        for (span, from) in bare {
            let detail = format!(
                "Terraform would destroy {from}, OpenTofu would only forget it, and the signs of \
                 which tool this project follows disagree. Add `lifecycle {{ destroy = true }}` or \
                 `lifecycle {{ destroy = false }}` to this block, or set TERRANE_DIALECT."
            );
            diags.error(span, "Ambiguous removed block", detail);
        }
    }
}

impl Module {
    /// The providers that this module alone declares or uses, and their allowed versions.
    pub fn requirements(&self) -> BTreeMap<ProviderAddr, Constraints> {
        let mut all = BTreeMap::<ProviderAddr, Constraints>::new();
        let declared = self.required_providers.iter().map(|(name, it)| (name, &it.version));
        let blocks = self.providers.values().map(|it| (&it.reference.name, &it.version));
        let blockless = self.imports.iter().filter(|import| self.lacks_target(import));
        let imported: Vec<_> = blockless.map(|import| import.provider_or_implied()).collect();
        let used = (self.resources.values().map(|resource| &resource.provider))
            .chain(self.actions.values().map(|action| &action.provider))
            .chain(self.lists.values().map(|list| &list.block.provider))
            .chain(&imported);
        let mut names = BTreeMap::<&Str, Vec<&Constraints>>::new();
        for (name, version) in declared.chain(blocks).chain(used.map(|it| (&it.name, &None))) {
            names.entry(name).or_default().extend(version);
        }
        for (name, versions) in names {
            let allowed = all.entry(self.provider_for(name)).or_default();
            for version in versions {
                *allowed = allowed.clone().and(version);
            }
        }
        all
    }
}

/// Looks a configuration up by provider, because one provider may have several local names.
fn find_config<'a, T>(
    configs: &'a BTreeMap<ProviderRef, T>,
    module: &Module,
    provider: &ProviderAddr,
    alias: &Option<Str>,
) -> Option<&'a T> {
    let matches =
        |it: &ProviderRef| it.alias == *alias && module.provider_for(&it.name) == *provider;
    configs.iter().find(|(reference, _)| matches(reference)).map(|(_, config)| config)
}
