//! Everything that a provider offers, by name.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use terrane_value::{Str, Type};

use crate::Block;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ResourceKind {
    Managed,
    Data,
    Ephemeral,
    Action,
    List,
}

#[derive(Clone, Debug)]
pub struct ResourceSchema {
    pub version: u64,
    pub block: Arc<Block>,
    pub identity: Option<IdentitySchema>,
}

/// The attributes that name a remote object. `required` and `optional` say what an import must give.
#[derive(Clone, Debug)]
pub struct IdentitySchema {
    pub version: u64,
    pub block: Arc<Block>,
}

#[derive(Clone, Debug)]
pub struct FunctionSignature {
    pub parameters: Vec<FunctionParameter>,
    pub variadic: Option<FunctionParameter>,
    pub returns: Type,
    pub summary: Str,
    pub description: Str,
    pub deprecation_message: Str,
}

#[derive(Clone, Debug)]
pub struct FunctionParameter {
    pub name: Str,
    pub ty: Type,
    pub allow_null: bool,
    pub allow_unknown: bool,
    pub description: Str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    /// The provider wants to be asked to plan deletions too.
    pub plan_destroy: bool,
    /// The provider works without first being asked for its schema.
    pub schema_optional: bool,
    pub move_state: bool,
    pub generate_config: bool,
}

type Lazy<T> = LazyLock<Option<Arc<T>>, Box<dyn FnOnce() -> Option<Arc<T>> + Send>>;

/// A provider's schemas. A large provider has thousands and a run uses a few, so each is built on first use.
pub struct ProviderSchema {
    config: Arc<Block>,
    meta: Option<Arc<Block>>,
    capabilities: Capabilities,
    resources: BTreeMap<ResourceKind, BTreeMap<Str, Lazy<ResourceSchema>>>,
    functions: BTreeMap<Str, Lazy<FunctionSignature>>,
}

impl ProviderSchema {
    pub fn new(config: Block, meta: Option<Block>, capabilities: Capabilities) -> Self {
        let (config, meta) = (Arc::new(config), meta.map(Arc::new));
        Self { config, meta, capabilities, resources: BTreeMap::new(), functions: BTreeMap::new() }
    }

    pub fn add_resource(
        &mut self,
        kind: ResourceKind,
        name: Str,
        build: impl FnOnce() -> Option<ResourceSchema> + Send + 'static,
    ) {
        self.resources.entry(kind).or_default().insert(name, lazy(build));
    }

    pub fn add_function(
        &mut self,
        name: Str,
        build: impl FnOnce() -> Option<FunctionSignature> + Send + 'static,
    ) {
        self.functions.insert(name, lazy(build));
    }

    /// The schema of the `provider` block.
    pub fn config(&self) -> Arc<Block> {
        self.config.clone()
    }

    /// The schema of the `provider_meta` block.
    pub fn meta(&self) -> Option<Arc<Block>> {
        self.meta.clone()
    }

    pub fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    pub fn resource(&self, kind: ResourceKind, name: &str) -> Option<Arc<ResourceSchema>> {
        Option::clone(self.resources.get(&kind)?.get(name)?)
    }

    /// In name order.
    pub fn type_names(&self, kind: ResourceKind) -> Vec<Str> {
        self.resources.get(&kind).into_iter().flat_map(BTreeMap::keys).cloned().collect()
    }

    pub fn function(&self, name: &str) -> Option<Arc<FunctionSignature>> {
        Option::clone(self.functions.get(name)?)
    }

    /// In name order.
    pub fn function_names(&self) -> Vec<Str> {
        self.functions.keys().cloned().collect()
    }
}

fn lazy<T>(build: impl FnOnce() -> Option<T> + Send + 'static) -> Lazy<T> {
    LazyLock::new(Box::new(|| build().map(Arc::new)))
}

impl fmt::Debug for ProviderSchema {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ProviderSchema")
            .field("capabilities", &self.capabilities)
            .finish_non_exhaustive()
    }
}

impl fmt::Display for ResourceKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Managed => "resource type",
            Self::Data => "data source",
            Self::Ephemeral => "ephemeral resource type",
            Self::Action => "action type",
            Self::List => "list resource type",
        })
    }
}
