//! Addresses of modules, resources and providers, references to them, and version constraints.
//!
//! Every address prints and sorts as Terraform's does, and parses back from what it prints.

mod key;
mod module;
mod parse;
mod pattern;
mod provider;
mod reference;
mod resource;
mod target;
mod version;

#[cfg(test)]
mod tests;

pub use key::{DeposedKey, InstanceKey, Quoted};
pub use module::{ModuleInstance, ModulePath, ModuleStep};
pub use parse::AddrError;
pub use pattern::{Glob, Pattern, fits_wildcards};
pub use provider::{ProviderAddr, ProviderConfig};
pub use reference::{PathKind, Reference, Subject};
pub use resource::{AbsResource, ConfigResource, Mode, Resource, ResourceInstance};
pub use target::Target;
pub use version::{Constraints, Version};

pub type Str = arcstr::ArcStr;

/// Serialises each type as the text that it prints and parses.
macro_rules! serde_as_text {
    ($($name:ty),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

serde_as_text!(
    AbsResource,
    ConfigResource,
    DeposedKey,
    ModuleInstance,
    ModulePath,
    Pattern,
    ProviderAddr,
    ProviderConfig,
    Resource,
    ResourceInstance,
    Target,
    Version
);
