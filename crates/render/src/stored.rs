//! The objects of a state, decoded and arranged by module.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_addr::{DeposedKey, ModuleInstance, ProviderAddr, Resource, ResourceInstance};
use terrane_config::Schemas;
use terrane_diag::Diagnostic;
use terrane_provider::ResourceSchema;
use terrane_state::{Object, ResourceState, State};
use terrane_value::Value;

pub(crate) fn schema_of(
    schemas: &Schemas,
    provider: &ProviderAddr,
    resource: &Resource,
) -> Result<Arc<ResourceSchema>, Diagnostic> {
    schemas.resource(provider, resource).ok_or_else(|| {
        let detail = format!(
            "The installed provider {provider} does not describe {}, so {resource} cannot be shown. \
             Run `terrane init` with a version of the provider that has this type.",
            resource.type_name
        );
        Diagnostic::error("Missing schema", detail)
    })
}

pub(crate) struct Stored<'a> {
    pub addr: ResourceInstance,
    pub deposed: Option<DeposedKey>,
    pub provider: &'a ProviderAddr,
    pub object: &'a Object,
    pub schema: Arc<ResourceSchema>,
    /// Marked where either the state or the schema says that it is sensitive.
    pub value: Value,
}

impl<'a> Stored<'a> {
    pub fn all(state: &'a State, schemas: &Schemas) -> Result<Vec<Self>, Diagnostic> {
        let decode = |(addr, deposed, resource, object): (_, _, _, &'a Arc<Object>)| {
            Self::decode(addr, deposed, resource, object, schemas)
        };
        state.objects().map(decode).collect()
    }

    pub fn decode(
        addr: ResourceInstance,
        deposed: Option<DeposedKey>,
        resource: &'a ResourceState,
        object: &'a Object,
        schemas: &Schemas,
    ) -> Result<Self, Diagnostic> {
        let provider = &resource.provider.provider;
        let schema = schema_of(schemas, provider, &addr.resource)?;
        let value = object.decode(schema.block.ty()).map_err(|error| {
            let detail = format!(
                "The state of {addr} does not fit the installed version of {provider}: {error}. \
                 Run `terrane apply -refresh-only` to upgrade it, or `terrane state pull` to read it as it is."
            );
            Diagnostic::error("Object does not fit its schema", detail)
        })?;
        Ok(Self {
            value: schema.block.mark_sensitive(&value),
            addr,
            deposed,
            provider,
            object,
            schema,
        })
    }
}

/// Items under their module instances, which are in the order of their addresses as text.
pub(crate) struct ModuleTree<T> {
    pub items: Vec<T>,
    pub children: BTreeMap<String, ModuleTree<T>>,
}

impl<T> ModuleTree<T> {
    pub fn of(items: Vec<T>, module_of: impl Fn(&T) -> &ModuleInstance) -> Self {
        let mut root = Self::empty();
        for item in items {
            let steps = module_of(&item).steps();
            let node = (1..=steps.len()).fold(&mut root, |node, depth| {
                let address =
                    ModuleInstance::from_steps(steps[..depth].iter().cloned()).to_string();
                node.children.entry(address).or_insert_with(Self::empty)
            });
            node.items.push(item);
        }
        root
    }

    fn empty() -> Self {
        Self { items: Vec::new(), children: BTreeMap::new() }
    }
}
