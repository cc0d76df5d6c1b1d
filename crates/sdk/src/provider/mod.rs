//! A provider as a whole: its types, and the ways to run it.

mod instance;
pub(crate) mod reference;
pub(crate) mod serve;
mod setup;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use terrane_provider::{Capabilities, ProviderSchema, ResourceKind};
use terrane_value::Str;

use self::instance::Instance;
pub use self::setup::{Api, Environment, Setup};
use crate::data::{Data, Leased, Source};
use crate::resource::Managed;
use crate::schema::Style;
use crate::{DataSource, Ephemeral, Function, RawResource, Resource, Schema};

/// A type's handlers, and its schema once something has asked for it.
pub(crate) struct Entry<H: ?Sized> {
    pub handler: Box<H>,
    build: fn(&H) -> Schema,
    schema: OnceLock<Arc<Schema>>,
}

impl<H: ?Sized> Entry<H> {
    fn new(handler: Box<H>, build: fn(&H) -> Schema) -> Self {
        Self { handler, build, schema: OnceLock::new() }
    }

    pub fn schema(&self) -> Arc<Schema> {
        self.schema.get_or_init(|| Arc::new((self.build)(&self.handler))).clone()
    }
}

type Named<T> = BTreeMap<Str, T>;

/// Collects a provider's types. Adding one builds nothing.
#[must_use]
pub struct Builder<A: Api> {
    pub(crate) source: &'static str,
    version: &'static str,
    older_versions: Vec<&'static str>,
    pub(crate) config: Arc<Schema>,
    pub(crate) resources: Named<Entry<dyn RawResource<A>>>,
    pub(crate) data_sources: Named<Entry<dyn Source<A>>>,
    pub(crate) ephemerals: Named<Entry<dyn Source<A>>>,
    pub(crate) functions: Named<LazyLock<Function>>,
}

impl<A: Api> Builder<A> {
    pub fn resource(self, name: impl Into<Str>, resource: impl Resource<Api = A>) -> Self {
        self.raw_resource(name, Managed(resource))
    }

    pub fn raw_resource(mut self, name: impl Into<Str>, resource: impl RawResource<A>) -> Self {
        let handler: Box<dyn RawResource<A>> = Box::new(resource);
        self.resources.insert(name.into(), Entry::new(handler, |it| it.schema()));
        self
    }

    pub fn data_source(mut self, name: impl Into<Str>, source: impl DataSource<Api = A>) -> Self {
        let handler: Box<dyn Source<A>> = Box::new(Data(source));
        self.data_sources.insert(name.into(), Entry::new(handler, |it| it.schema()));
        self
    }

    pub fn ephemeral(mut self, name: impl Into<Str>, resource: impl Ephemeral<Api = A>) -> Self {
        let handler: Box<dyn Source<A>> = Box::new(Leased(resource));
        self.ephemerals.insert(name.into(), Entry::new(handler, |it| it.schema()));
        self
    }

    pub fn function(mut self, name: impl Into<Str>, build: fn() -> Function) -> Self {
        self.functions.insert(name.into(), LazyLock::new(build));
        self
    }

    /// An older version of the official provider with which this one shares states too.
    pub fn also_replaces(mut self, version: &'static str) -> Self {
        self.older_versions.push(version);
        self
    }

    pub fn build(mut self) -> Provider {
        let older_versions = std::mem::take(&mut self.older_versions);
        let (source, version) = (self.source, self.version);
        Provider {
            source,
            version,
            older_versions,
            identities: Identities::Always,
            types: Arc::new(self),
        }
    }
}

/// A provider's types, whatever its [`Api`].
pub(crate) trait Types: Send + Sync {
    fn config(&self) -> Arc<Schema>;
    fn names(&self, kind: ResourceKind) -> Vec<Str>;
    fn schema(&self, kind: ResourceKind, name: &str) -> Option<Arc<Schema>>;
    fn functions(&self) -> &Named<LazyLock<Function>>;
    fn start(
        self: Arc<Self>,
        environment: Environment,
        identities: Identities,
    ) -> Arc<dyn terrane_provider::Provider>;
}

impl<A: Api> Types for Builder<A> {
    fn config(&self) -> Arc<Schema> {
        self.config.clone()
    }

    fn names(&self, kind: ResourceKind) -> Vec<Str> {
        match kind {
            ResourceKind::Managed => self.resources.keys().cloned().collect(),
            ResourceKind::Data => self.data_sources.keys().cloned().collect(),
            ResourceKind::Ephemeral => self.ephemerals.keys().cloned().collect(),
            ResourceKind::Action | ResourceKind::List => Vec::new(),
        }
    }

    fn schema(&self, kind: ResourceKind, name: &str) -> Option<Arc<Schema>> {
        match kind {
            ResourceKind::Managed => self.resources.get(name).map(Entry::schema),
            ResourceKind::Data => self.data_sources.get(name).map(Entry::schema),
            ResourceKind::Ephemeral => self.ephemerals.get(name).map(Entry::schema),
            ResourceKind::Action | ResourceKind::List => None,
        }
    }

    fn functions(&self) -> &Named<LazyLock<Function>> {
        &self.functions
    }

    fn start(
        self: Arc<Self>,
        environment: Environment,
        identities: Identities,
    ) -> Arc<dyn terrane_provider::Provider> {
        Arc::new(Instance::new(self, environment, identities))
    }
}

const PUBLIC_HOSTS: [&str; 2] = ["registry.terraform.io", "registry.opentofu.org"];

pub(crate) const KINDS: [ResourceKind; 3] =
    [ResourceKind::Managed, ResourceKind::Data, ResourceKind::Ephemeral];

/// Which objects get an identity. Terraform refuses a state that has any, or that comes from a
/// plugin which declares any, to an [older version](Builder::also_replaces) that knows none.
#[derive(Clone, Copy, PartialEq)]
pub enum Identities {
    Always,
    /// Those that have one already, or are imported by it.
    WhereStored,
    Never,
}

/// A provider, ready to be run in process or served as a plugin.
#[derive(Clone)]
pub struct Provider {
    /// Its place in a registry, as `namespace/name` or `host/namespace/name`.
    pub source: &'static str,
    /// Its version, or that of the official provider whose schema it has.
    pub version: &'static str,
    older_versions: Vec<&'static str>,
    identities: Identities,
    pub(crate) types: Arc<dyn Types>,
}

impl Provider {
    pub fn builder<A: Api>(source: &'static str, version: &'static str) -> Builder<A> {
        Builder {
            source,
            version,
            older_versions: Vec::new(),
            config: Arc::new(A::schema()),
            resources: Named::new(),
            data_sources: Named::new(),
            ephemerals: Named::new(),
            functions: Named::new(),
        }
    }

    /// The last part of the source.
    pub fn name(&self) -> &'static str {
        self.source.rsplit('/').next().unwrap_or(self.source)
    }

    /// In full. A source without a host is in both public registries.
    pub fn addresses(&self) -> Vec<String> {
        match self.source.matches('/').count() {
            1 => PUBLIC_HOSTS.iter().map(|host| format!("{host}/{}", self.source)).collect(),
            _ => vec![self.source.to_owned()],
        }
    }

    /// Each version that it can stand in for.
    pub fn versions(&self) -> Vec<&'static str> {
        [&self.older_versions[..], &[self.version]].concat()
    }

    /// Makes states that the older versions can open, if there are any such versions.
    pub fn for_older_versions(self, identities: Identities) -> Self {
        if self.older_versions.is_empty() { self } else { Self { identities, ..self } }
    }

    /// Each type's schema is built when it is first asked for.
    pub fn schema(&self) -> ProviderSchema {
        let capabilities =
            Capabilities { schema_optional: true, move_state: true, ..Default::default() };
        // The provider fills in these defaults itself, so they need not be computed.
        let config = Schema { style: Style::Legacy, ..Schema::clone(&self.types.config()) };
        let config = Arc::unwrap_or_clone(config.for_engine().block);
        let mut schema = ProviderSchema::new(config, None, capabilities);
        for kind in KINDS {
            for name in self.types.names(kind) {
                let (types, key) = (self.types.clone(), name.clone());
                let has_identities = self.identities != Identities::Never;
                schema.add_resource(kind, name, move || {
                    let mut schema = types.schema(kind, &key)?.for_engine();
                    schema.identity.take_if(|_| !has_identities);
                    Some(schema)
                });
            }
        }
        for name in self.types.functions().keys() {
            let (types, key) = (self.types.clone(), name.clone());
            schema.add_function(name.clone(), move || {
                Some(types.functions()[&key].signature.clone())
            });
        }
        schema
    }

    /// A new, unconfigured instance, which reads the environment of this process.
    pub fn start(&self) -> Arc<dyn terrane_provider::Provider> {
        self.start_in(Arc::new(|name| std::env::var(name).ok()))
    }

    pub fn start_in(&self, environment: Environment) -> Arc<dyn terrane_provider::Provider> {
        self.types.clone().start(environment, self.identities)
    }
}
