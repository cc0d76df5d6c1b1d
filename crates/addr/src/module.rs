//! Modules: as configured, and as expanded by `count` and `for_each`.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::sync::Arc;

use crate::{InstanceKey, Str};

/// A module in the configuration: `module.a.module.b`. The root prints as nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModulePath(Arc<[Str]>);

impl ModulePath {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn from_names(names: impl IntoIterator<Item = Str>) -> Self {
        Self(names.into_iter().collect())
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> &[Str] {
        &self.0
    }

    #[must_use]
    pub fn child(&self, name: Str) -> Self {
        Self::from_names(self.0.iter().cloned().chain([name]))
    }

    /// Nothing for the root.
    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, rest)| Self(rest.into()))
    }

    /// Whether `self` is `ancestor` or lies inside it.
    pub fn starts_with(&self, ancestor: &Self) -> bool {
        self.0.starts_with(&ancestor.0)
    }

    /// The instance that has no key at any step.
    pub fn unkeyed(&self) -> ModuleInstance {
        let step = |name: &Str| ModuleStep { name: name.clone(), key: InstanceKey::None };
        ModuleInstance::from_steps(self.0.iter().map(step))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleStep {
    pub name: Str,
    pub key: InstanceKey,
}

/// One instance of a module: `module.a[0].module.b`. The root prints as nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModuleInstance(Arc<[ModuleStep]>);

impl ModuleInstance {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn from_steps(steps: impl IntoIterator<Item = ModuleStep>) -> Self {
        Self(steps.into_iter().collect())
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn steps(&self) -> &[ModuleStep] {
        &self.0
    }

    #[must_use]
    pub fn child(&self, name: Str, key: InstanceKey) -> Self {
        Self::from_steps(self.0.iter().cloned().chain([ModuleStep { name, key }]))
    }

    /// Nothing for the root.
    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, rest)| Self(rest.into()))
    }

    /// Whether `self` is `ancestor` or lies inside it.
    pub fn starts_with(&self, ancestor: &Self) -> bool {
        self.0.starts_with(&ancestor.0)
    }

    pub fn path(&self) -> ModulePath {
        if self.is_root() {
            return ModulePath::root();
        }
        ModulePath::from_names(self.0.iter().map(|step| step.name.clone()))
    }
}

/// Both kinds of module sort by depth first, and print their steps joined by dots.
macro_rules! module_traits {
    ($name:ty) => {
        impl Ord for $name {
            fn cmp(&self, other: &Self) -> Ordering {
                if Arc::ptr_eq(&self.0, &other.0) {
                    return Ordering::Equal;
                }
                self.0.len().cmp(&other.0.len()).then_with(|| self.0.cmp(&other.0))
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                for (position, step) in self.0.iter().enumerate() {
                    write!(f, "{}module.{step}", if position == 0 { "" } else { "." })?;
                }
                Ok(())
            }
        }

        impl $name {
            /// What goes between this module and an address inside it.
            pub fn separator(&self) -> &'static str {
                if self.is_root() { "" } else { "." }
            }
        }
    };
}

module_traits!(ModulePath);
module_traits!(ModuleInstance);

impl Display for ModuleStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, self.key)
    }
}
