//! An address that selects instances, as `-target`, `state list` and `moved` read it.

use std::fmt::{self, Display};

use terrane_syntax::Traversal;

use crate::parse::Cursor;
use crate::{AbsResource, AddrError, ConfigResource, Mode, ModuleInstance, ResourceInstance};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// With no key on its last step, this is every instance of that call.
    Module(ModuleInstance),
    Resource(AbsResource),
    Instance(ResourceInstance),
}

impl Target {
    pub fn from_traversal(traversal: &Traversal) -> Result<Self, AddrError> {
        let mut cursor = Cursor::new(traversal);
        let module = cursor.module()?;
        if cursor.is_done() {
            return Ok(Self::Module(module));
        }
        let resource = AbsResource { module, resource: cursor.resource()? };
        let key = cursor.key()?;
        cursor.finish()?;
        Ok(if key.is_none() {
            Self::Resource(resource)
        } else {
            Self::Instance(resource.instance(key))
        })
    }

    /// `None` for a module.
    pub fn mode(&self) -> Option<Mode> {
        match self {
            Self::Module(_) => None,
            Self::Resource(AbsResource { resource, .. })
            | Self::Instance(ResourceInstance { resource, .. }) => Some(resource.mode),
        }
    }

    /// The module that this is, or that it lies in.
    pub fn module(&self) -> &ModuleInstance {
        match self {
            Self::Module(module)
            | Self::Resource(AbsResource { module, .. })
            | Self::Instance(ResourceInstance { module, .. }) => module,
        }
    }

    pub fn contains(&self, instance: &ResourceInstance) -> bool {
        match self {
            Self::Module(_) => self.contains_module(&instance.module),
            Self::Resource(target) => {
                target.module == instance.module && target.resource == instance.resource
            }
            Self::Instance(target) => target == instance,
        }
    }

    /// Whether this selects the whole of a module instance.
    pub fn contains_module(&self, module: &ModuleInstance) -> bool {
        let Self::Module(target) = self else { return false };
        let Some((last, parents)) = target.steps().split_last() else { return true };
        let inside = module.steps().strip_prefix(parents).and_then(<[_]>::first);
        inside.is_some_and(|step| {
            step.name == last.name && (last.key.is_none() || step.key == last.key)
        })
    }

    /// Whether this could select an instance of a block, whatever its keys turn out to be.
    pub fn may_contain(&self, block: &ConfigResource) -> bool {
        match self {
            Self::Module(target) => block.module.starts_with(&target.path()),
            Self::Resource(target) => target.config() == *block,
            Self::Instance(target) => target.config() == *block,
        }
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(module) => module.fmt(f),
            Self::Resource(resource) => resource.fmt(f),
            Self::Instance(instance) => instance.fmt(f),
        }
    }
}
