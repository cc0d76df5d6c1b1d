//! Reads addresses from traversals, and so from text.

use std::str::FromStr;

use terrane_syntax::{StepKey, Traversal, parse_traversal};

use crate::{
    AbsResource, ConfigResource, InstanceKey, Mode, ModuleInstance, ModulePath, ModuleStep,
    Resource, ResourceInstance, Str, Target,
};

/// Why some text is not an address or a version, in whole sentences.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct AddrError(String);

impl AddrError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

/// Walks a traversal, whose root counts as its first name.
pub(crate) struct Cursor<'a> {
    traversal: &'a Traversal,
    position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(traversal: &'a Traversal) -> Self {
        Self { traversal, position: 0 }
    }

    /// How many steps after the root have been read.
    pub fn consumed(&self) -> usize {
        self.position.saturating_sub(1)
    }

    pub fn is_done(&self) -> bool {
        self.position > self.traversal.steps.len()
    }

    fn peek_name(&self) -> Option<&'a Str> {
        let Some(index) = self.position.checked_sub(1) else { return Some(&self.traversal.root) };
        match &self.traversal.steps.get(index)?.key {
            StepKey::Attribute(name) => Some(name),
            _ => None,
        }
    }

    pub fn name(&mut self) -> Option<Str> {
        self.peek_name().inspect(|_| self.position += 1).cloned()
    }

    pub fn take(&mut self, keyword: &str) -> bool {
        self.peek_name().is_some_and(|name| name == keyword) && self.name().is_some()
    }

    /// The key at this place, if there is one.
    pub fn key(&mut self) -> Result<InstanceKey, AddrError> {
        let step = self.traversal.steps.get(self.consumed());
        match step.and_then(|step| InstanceKey::from_step(&step.key)) {
            Some(key) => key.inspect(|_| self.position += 1),
            None => Ok(InstanceKey::None),
        }
    }

    pub fn module_step(&mut self) -> Result<ModuleStep, AddrError> {
        let name = self.name().ok_or_else(|| {
            AddrError::new(
                "\"module\" must be followed by the name of a call, as in module.network.",
            )
        })?;
        Ok(ModuleStep { name, key: self.key()? })
    }

    pub fn module(&mut self) -> Result<ModuleInstance, AddrError> {
        let mut steps = Vec::new();
        while self.take("module") {
            steps.push(self.module_step()?);
        }
        Ok(if steps.is_empty() {
            ModuleInstance::root()
        } else {
            ModuleInstance::from_steps(steps)
        })
    }

    pub fn resource(&mut self) -> Result<Resource, AddrError> {
        let mode = self.peek_name().and_then(|word| Mode::from_keyword(word));
        self.position += usize::from(mode.is_some());
        match (self.name(), self.name()) {
            (Some(type_name), Some(name)) => {
                Ok(Resource { mode: mode.unwrap_or(Mode::Managed), type_name, name })
            }
            _ => Err(AddrError::new(match mode {
                Some(mode) => format!(
                    "\"{0}\" must be followed by a type and a name, as in {0}.TYPE.NAME.",
                    mode.keyword()
                ),
                None => {
                    "A resource is named by its type and its name, as in aws_instance.web.".into()
                }
            })),
        }
    }

    pub fn finish(&self) -> Result<(), AddrError> {
        if self.is_done() {
            return Ok(());
        }
        Err(AddrError::new(
            "The address goes on after its end. Remove the attribute or extra index.",
        ))
    }
}

pub(crate) fn traversal(text: &str) -> Result<Traversal, AddrError> {
    parse_traversal(text).map_err(AddrError)
}

pub(crate) fn without_keys(module: &ModuleInstance) -> Result<ModulePath, AddrError> {
    if module.steps().iter().all(|step| step.key.is_none()) {
        return Ok(module.path());
    }
    Err(AddrError::new(format!("{module} has an instance key, but a whole module is needed here.")))
}

impl FromStr for Target {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        Self::from_traversal(&traversal(text)?)
    }
}

impl FromStr for ModuleInstance {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        if text.is_empty() {
            return Ok(Self::root());
        }
        match text.parse()? {
            Target::Module(module) => Ok(module),
            other => Err(AddrError::new(format!("{other} is a resource, not a module."))),
        }
    }
}

impl FromStr for ModulePath {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        without_keys(&text.parse()?)
    }
}

impl TryFrom<Target> for ResourceInstance {
    type Error = AddrError;

    fn try_from(target: Target) -> Result<Self, AddrError> {
        match target {
            Target::Instance(instance) => Ok(instance),
            Target::Resource(resource) => Ok(resource.instance(InstanceKey::None)),
            Target::Module(module) => Err(AddrError::new(format!(
                "{module} is a module. Name a resource in it, as in {module}.TYPE.NAME."
            ))),
        }
    }
}

impl FromStr for ResourceInstance {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        text.parse::<Target>()?.try_into()
    }
}

impl FromStr for AbsResource {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        let instance: ResourceInstance = text.parse()?;
        if instance.key.is_none() {
            return Ok(instance.abs_resource());
        }
        Err(AddrError::new(format!(
            "{instance} is one instance, but a whole resource is needed here."
        )))
    }
}

impl FromStr for ConfigResource {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        let AbsResource { module, resource } = text.parse()?;
        Ok(Self { module: without_keys(&module)?, resource })
    }
}

impl FromStr for Resource {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        let found: AbsResource = text.parse()?;
        if found.module.is_root() {
            return Ok(found.resource);
        }
        Err(AddrError::new(format!("{found} is in another module, which is not allowed here.")))
    }
}

impl FromStr for InstanceKey {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        let traversal = traversal(&format!("key{text}"))?;
        let mut cursor = Cursor::new(&traversal);
        if !cursor.take("key") {
            return Err(AddrError::new("An instance key is written as [0] or [\"name\"]."));
        }
        let key = cursor.key()?;
        cursor.finish().map(|()| key)
    }
}
