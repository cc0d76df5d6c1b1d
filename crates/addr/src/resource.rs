//! Resources, from a block within one module to one instance within the whole run.

use std::fmt::{self, Display};

use crate::{InstanceKey, ModuleInstance, ModulePath, Str};

/// Declared in the order that listings use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    Ephemeral,
    Data,
    Managed,
    /// Actions and lists are addressed as resources are, but no state has them.
    Action,
    List,
}

impl Mode {
    /// As states and plans spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ephemeral => "ephemeral",
            Self::Data => "data",
            Self::Managed => "managed",
            Self::Action => "action",
            Self::List => "list",
        }
    }

    /// The kind of block that declares such a resource.
    pub fn keyword(self) -> &'static str {
        if self == Self::Managed { "resource" } else { self.name() }
    }

    pub fn from_keyword(word: &str) -> Option<Self> {
        [Self::Managed, Self::Data, Self::Ephemeral, Self::Action, Self::List]
            .into_iter()
            .find(|mode| mode.keyword() == word)
    }
}

impl Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A block within its module: `data.aws_ami.base`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    pub mode: Mode,
    pub type_name: Str,
    pub name: Str,
}

impl Resource {
    /// The local name of the provider that serves this type when the block names none.
    pub fn implied_provider(&self) -> &str {
        self.type_name.split_once('_').map_or(&self.type_name, |(prefix, _)| prefix)
    }
}

/// A block within the configuration: `module.a.aws_instance.web`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConfigResource {
    pub module: ModulePath,
    pub resource: Resource,
}

/// A block within one instance of its module: `module.a[0].aws_instance.web`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AbsResource {
    pub module: ModuleInstance,
    pub resource: Resource,
}

impl AbsResource {
    pub fn config(&self) -> ConfigResource {
        ConfigResource { module: self.module.path(), resource: self.resource.clone() }
    }

    pub fn instance(&self, key: InstanceKey) -> ResourceInstance {
        ResourceInstance { module: self.module.clone(), resource: self.resource.clone(), key }
    }
}

/// One instance: `module.a[0].aws_instance.web["blue"]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceInstance {
    pub module: ModuleInstance,
    pub resource: Resource,
    pub key: InstanceKey,
}

impl ResourceInstance {
    pub fn config(&self) -> ConfigResource {
        ConfigResource { module: self.module.path(), resource: self.resource.clone() }
    }

    pub fn abs_resource(&self) -> AbsResource {
        AbsResource { module: self.module.clone(), resource: self.resource.clone() }
    }
}

impl Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.mode != Mode::Managed {
            write!(f, "{}.", self.mode)?;
        }
        write!(f, "{}.{}", self.type_name, self.name)
    }
}

impl Display for ConfigResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.module, self.module.separator(), self.resource)
    }
}

impl Display for AbsResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.module, self.module.separator(), self.resource)
    }
}

impl Display for ResourceInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}{}", self.module, self.module.separator(), self.resource, self.key)
    }
}
