//! The provider configurations of a whole module tree, and the keys by which resources name them.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use terrane_addr::{Constraints, ModulePath, ProviderAddr};
use terrane_config::{Config, Module, ModuleId, ProviderRef, Schemas};
use terrane_value::Str;

use super::expression::{self, Expressions};

#[derive(Serialize)]
struct Entry {
    name: String,
    full_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    alias: Option<Str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version_constraint: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    module_address: String,
    #[serde(skip_serializing_if = "Expressions::is_empty")]
    expressions: Expressions,
    /// The key of the configuration in a calling module that this one stands for.
    #[serde(skip)]
    inherits: Option<String>,
}

/// Serializes as the configurations that are not inherited.
#[derive(Default)]
pub(super) struct Providers(BTreeMap<String, Entry>);

impl Serialize for Providers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().filter(|(_, entry)| entry.inherits.is_none()))
    }
}

pub(super) fn key(module: &ModulePath, name: impl std::fmt::Display) -> String {
    if module.is_root() { name.to_string() } else { format!("{module}:{name}") }
}

/// What one module alone asks of a provider's version.
fn version_constraint(module: &Module, provider: &ProviderAddr) -> Option<String> {
    let required = module.required_providers.iter().map(|(name, it)| (name, &it.version));
    let blocks = module.providers.values().map(|block| (&block.reference.name, &block.version));
    let versions =
        required.chain(blocks).filter(|(name, _)| module.provider_for(name) == *provider);
    let all = versions
        .filter_map(|(_, version)| version.as_ref())
        .fold(Constraints::default(), |all, next| all.and(next));
    Some(all.to_string()).filter(|text| !text.is_empty())
}

impl Providers {
    pub fn new(config: &Config, schemas: &Schemas) -> Self {
        let mut providers = Self::default();
        for (id, _) in config.iter() {
            providers.add_module(config, id, schemas);
        }
        providers
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn key_for(&self, module: &ModulePath, reference: &ProviderRef) -> String {
        let own = key(module, reference);
        self.0.get(&own).and_then(|entry| entry.inherits.clone()).unwrap_or(own)
    }

    /// Of several sources for one key, the first that is added stands.
    fn add_module(&mut self, config: &Config, id: ModuleId, schemas: &Schemas) {
        let (path, module) = (&config[id].path, &*config[id].module);
        let entry = |name: &dyn ToString, provider: &ProviderAddr| Entry {
            name: name.to_string(),
            full_name: provider.to_string(),
            alias: None,
            version_constraint: version_constraint(module, provider),
            module_address: path.to_string(),
            expressions: Expressions::new(),
            inherits: None,
        };
        let in_parent = |name: &dyn std::fmt::Display| {
            config[id].parent.map(|parent| key(&config[parent].path, name))
        };
        for (reference, block) in &module.providers {
            let provider = module.provider_for(&reference.name);
            let schema = schemas.0.get(&provider).map(|schema| schema.config());
            let expressions = schema
                .map(|schema| expression::of_arguments(&block.arguments, &schema))
                .unwrap_or_default();
            let own = Entry {
                alias: reference.alias.clone(),
                expressions,
                ..entry(&reference.name, &provider)
            };
            self.add(key(path, reference), own, None);
        }
        for (reference, passed) in config.call(id).into_iter().flat_map(|call| &call.providers) {
            let own = entry(reference, &module.provider_for(&reference.name));
            self.add(key(path, reference), own, in_parent(&passed.in_parent));
        }
        for (name, required) in &module.required_providers {
            for alias in &required.configuration_aliases {
                self.add(
                    key(path, format_args!("{name}.{alias}")),
                    entry(name, &required.addr),
                    None,
                );
            }
            self.add(key(path, name), entry(name, &required.addr), in_parent(name));
        }
        let resources =
            module.resources.values().chain(module.actions.values()).map(|block| &block.provider);
        let references = module.providers.keys().chain(resources).map(|reference| &reference.name);
        let used: std::collections::BTreeSet<_> =
            references.chain(module.required_providers.keys()).collect();
        for provider in used.into_iter().map(|name| module.provider_for(name)) {
            let implied = Entry { version_constraint: None, ..entry(&provider.name, &provider) };
            self.add(key(path, &provider.name), implied, in_parent(&provider.name));
        }
    }

    fn add(&mut self, key: String, entry: Entry, in_parent: Option<String>) {
        let inherits = in_parent.and_then(|key| {
            let parent = self.0.get(&key).filter(|parent| parent.full_name == entry.full_name)?;
            Some(parent.inherits.clone().unwrap_or(key))
        });
        self.0.entry(key).or_insert(Entry { inherits, ..entry });
    }
}
