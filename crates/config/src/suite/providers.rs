//! Puts a test file's providers in the place of those of the module under test.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use terrane_addr::{ModulePath, ProviderAddr, ProviderConfig};
use terrane_diag::{Diagnostics, Reported, did_you_mean};
use terrane_syntax::Dialect;
use terrane_value::Str;

use super::{TestFile, TestProvider, TestRun};
use crate::{
    Arguments, Config, ProviderBlock, ProviderRef, RequiredProvider, Schemas, without_errors,
};

/// The configuration of one run.
pub struct Wired<'a> {
    /// Its root module has an empty block for each of `providers`.
    pub config: Cow<'a, Config>,
    pub providers: BTreeMap<ProviderConfig, &'a TestProvider>,
}

impl TestFile {
    /// Providers that the run's module lacks are given too, for what other runs left in its state.
    pub fn wire<'a>(
        &'a self,
        run: &'a TestRun,
        main: &'a Config,
        schemas: &Schemas,
        diags: &mut Diagnostics,
    ) -> Result<Wired<'a>, Reported> {
        let original = run.config(main);
        let passed = run.providers.iter();
        let offered: Vec<_> = match run.providers.is_empty() {
            true => self.providers.iter().collect(),
            false => passed
                .filter_map(|(name, it)| Some((name, self.providers.get(&it.in_parent)?)))
                .collect(),
        };
        let mut wired = Wired { config: Cow::Borrowed(original), providers: BTreeMap::new() };
        for (name, provider) in offered {
            let addr = self.provider_named(&name.name, original, main);
            if schemas.0.contains_key(&addr) {
                wired.add(addr, name, provider);
            }
        }
        without_errors(diags, |diags| wired.check_aliases(run, diags)).map(|()| wired)
    }

    /// A name that only another module declares still means that module's provider. Otherwise its
    /// mock would be passed over, and the real one used.
    fn provider_named(&self, name: &Str, config: &Config, main: &Config) -> ProviderAddr {
        let own = config.root().provider_for(name);
        if config.root().required_providers.contains_key(name)
            || config.requirements().contains_key(&own)
        {
            return own;
        }
        let configs =
            [config, main].into_iter().chain(self.runs.iter().map(|run| run.config(main)));
        let mut modules = configs.flat_map(Config::iter).map(|(_, node)| &node.module);
        modules.find_map(|it| it.required_providers.get(name)).map_or(own, |it| it.addr.clone())
    }

    /// OpenTofu installs the provider of each `provider` block, whether or not a module uses it.
    pub fn own_requirements(&self, main: &Config) -> BTreeSet<ProviderAddr> {
        let real = self
            .providers
            .iter()
            .filter(|(_, it)| it.mock.is_none() && main.dialect() == Dialect::OpenTofu);
        real.map(|(name, _)| self.provider_named(&name.name, main, main)).collect()
    }

    pub(super) fn check_passed_providers(&self, run: &TestRun, diags: &mut Diagnostics) {
        for passed in run.providers.values() {
            let name = &passed.in_parent;
            if !self.providers.contains_key(name) {
                let hint =
                    did_you_mean(&name.to_string(), self.providers.keys().map(|it| it.to_string()));
                let detail =
                    format!("This file has no provider or mock_provider block for it.{hint}");
                diags.error(
                    passed.parent_span,
                    format!("Missing provider definition for {name}"),
                    detail,
                );
            } else if let Some(key) = &passed.key {
                let detail = "A run takes all the instances of a provider. Remove the key.";
                diags.error(key.span(), "Invalid provider configuration reference", detail);
            }
        }
    }
}

impl<'a> Wired<'a> {
    fn add(&mut self, addr: ProviderAddr, name: &ProviderRef, provider: &'a TestProvider) {
        let root = Arc::make_mut(&mut self.config.to_mut().nodes[0].module);
        let span = provider.block.span;
        root.required_providers.entry(name.name.clone()).or_insert_with(|| RequiredProvider {
            addr: addr.clone(),
            version: None,
            configuration_aliases: Vec::new(),
            span,
        });
        let is_replaced =
            |it: &&ProviderRef| it.alias == name.alias && root.provider_for(&it.name) == addr;
        let replaced = root.providers.keys().find(is_replaced).cloned();
        let replaced = replaced.and_then(|name| root.providers.remove(&name));
        let block = ProviderBlock {
            reference: name.clone(),
            version: None,
            for_each: provider.block.for_each.clone().or(replaced.and_then(|it| it.for_each)),
            arguments: Arguments::empty(span),
            span,
        };
        root.providers.insert(name.clone(), block);
        let config = ProviderConfig {
            module: ModulePath::root(),
            provider: addr,
            alias: name.alias.clone(),
        };
        self.providers.insert(config, provider);
    }

    /// An empty configuration in the place of an expected alias could pick the wrong account.
    fn check_aliases(&self, run: &TestRun, diags: &mut Diagnostics) {
        let config = &*self.config;
        for (id, node) in config.iter() {
            let blocks = node.module.resources.values().chain(node.module.actions.values());
            for block in blocks {
                let used = config.resolve_provider(id, &block.provider);
                if used.alias.is_some() && config.provider_block(&used).is_none() {
                    let detail = format!(
                        "The module expects {used}, which the run {:?} does not give it. Add a \
                         provider or mock_provider block with that alias.",
                        run.name
                    );
                    diags.error(block.span, "Provider configuration not present", detail);
                }
            }
        }
    }
}
