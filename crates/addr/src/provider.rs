//! Providers, and the configurations of them that resources belong to.

use std::fmt::{self, Display};
use std::str::FromStr;

use arcstr::literal;
use terrane_syntax::Dialect;

use crate::parse::{Cursor, traversal, without_keys};
use crate::{AddrError, InstanceKey, ModulePath, Str};

const LEGACY: &str = "-";

/// `registry.terraform.io/hashicorp/aws`, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderAddr {
    pub host: Str,
    pub namespace: Str,
    pub name: Str,
}

impl ProviderAddr {
    pub fn builtin() -> Self {
        Self {
            host: literal!("terraform.io"),
            namespace: literal!("builtin"),
            name: literal!("terraform"),
        }
    }

    pub fn is_builtin(&self) -> bool {
        *self == Self::builtin()
    }

    /// What a state from before Terraform 0.13 means by a bare name: `-/NAME`.
    pub fn legacy(name: &str) -> Result<Self, AddrError> {
        match name {
            "terraform" => Ok(Self::builtin()),
            _ => Self::from_parts(Dialect::Terraform.default_host(), LEGACY, name),
        }
    }

    pub fn is_legacy(&self) -> bool {
        self.namespace == LEGACY
    }

    /// The provider that a local name means when `required_providers` does not say.
    pub fn implied(name: &str, dialect: Dialect) -> Self {
        if name == "terraform" {
            return Self::builtin();
        }
        let name = name.to_lowercase().into();
        Self { host: dialect.default_host().into(), namespace: literal!("hashicorp"), name }
    }

    /// Reads a `source` argument: `[[host/]namespace/]name`.
    pub fn parse_source(source: &str, dialect: Dialect) -> Result<Self, AddrError> {
        let addr = Self::parse_stored(source, dialect)?;
        Self::parse_part(&addr.namespace).map(|_| addr)
    }

    /// The same, where the namespace may also be that of a [legacy](Self::legacy) provider.
    pub fn parse_stored(source: &str, dialect: Dialect) -> Result<Self, AddrError> {
        match source.matches('/').count() {
            0 => Self::from_parts(dialect.default_host(), "hashicorp", source),
            1 => format!("{}/{source}", dialect.default_host()).parse(),
            _ => source.parse(),
        }
    }

    fn from_parts(host: &str, namespace: &str, name: &str) -> Result<Self, AddrError> {
        let name = Self::parse_part(name)?;
        if let Some(rest) = name.strip_prefix("terraform-") {
            let bare = rest.strip_prefix("provider-").unwrap_or(rest);
            return Err(AddrError::new(format!(
                "A provider's name cannot start with \"terraform-\". Did you mean {bare:?}?"
            )));
        }
        let namespace =
            if namespace == LEGACY { LEGACY.into() } else { Self::parse_part(namespace)? };
        Ok(Self { host: Self::parse_host(host)?, namespace, name })
    }

    /// Checks and normalises a namespace or a name.
    pub fn parse_part(part: &str) -> Result<Str, AddrError> {
        let lower = part.to_lowercase();
        if is_label(&lower) && !lower.contains("--") {
            return Ok(lower.into());
        }
        Err(AddrError::new(format!(
            "{part:?} cannot be a provider's name or namespace: use letters, digits and single \
             dashes, with no dash at either end."
        )))
    }

    /// Checks and normalises a host name, which may have a port.
    pub fn parse_host(host: &str) -> Result<Str, AddrError> {
        let (name, port) = host.split_once(':').unwrap_or((host, "443"));
        let name = name.to_lowercase();
        match port.parse::<u16>().ok().filter(|_| name.split('.').all(is_label)) {
            Some(443) => Ok(name.into()),
            Some(port) => Ok(format!("{name}:{port}").into()),
            None => Err(AddrError::new(format!("{host:?} is not a host name."))),
        }
    }

    /// The dialect whose public registry this comes from, if either.
    pub fn dialect(&self) -> Option<Dialect> {
        [Dialect::Terraform, Dialect::OpenTofu].into_iter().find(|d| self.host == d.default_host())
    }

    /// For people: without the host of a public registry.
    pub fn short(&self) -> String {
        match self.dialect() {
            Some(_) => format!("{}/{}", self.namespace, self.name),
            None => self.to_string(),
        }
    }
}

fn is_label(text: &str) -> bool {
    let allowed = text.chars().all(|c| c.is_alphanumeric() || c == '-');
    allowed && !text.is_empty() && !text.starts_with('-') && !text.ends_with('-')
}

impl Display for ProviderAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.name)
    }
}

impl FromStr for ProviderAddr {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        match text.split('/').collect::<Vec<_>>()[..] {
            [host, namespace, name] => Self::from_parts(host, namespace, name),
            _ => Err(AddrError::new(format!(
                "{text:?} is not a provider's address, which has the form HOST/NAMESPACE/NAME."
            ))),
        }
    }
}

/// `module.m.provider["host/namespace/name"].alias`
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderConfig {
    pub module: ModulePath,
    pub provider: ProviderAddr,
    pub alias: Option<Str>,
}

impl ProviderConfig {
    /// The root module's configuration that has no alias.
    pub fn default_for(provider: ProviderAddr) -> Self {
        Self { module: ModulePath::root(), provider, alias: None }
    }

    /// Reads an address that may end in the key of an OpenTofu provider instance.
    pub fn parse_instance(text: &str) -> Result<(Self, InstanceKey), AddrError> {
        let traversal = traversal(text)?;
        let mut cursor = Cursor::new(&traversal);
        let module = without_keys(&cursor.module()?)?;
        let misshapen = || {
            AddrError::new(
                "A provider configuration is written as provider[\"HOST/NAMESPACE/NAME\"].",
            )
        };
        let provider = match (cursor.take("provider"), cursor.key()?) {
            (true, InstanceKey::String(source)) => source.parse()?,
            (true, InstanceKey::None) => {
                ProviderAddr::legacy(&cursor.name().ok_or_else(misshapen)?)?
            }
            _ => return Err(misshapen()),
        };
        let config = Self { module, provider, alias: cursor.name() };
        let key = cursor.key()?;
        cursor.finish().map(|()| (config, key))
    }
}

impl Display for ProviderConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}provider[\"{}\"]", self.module, self.module.separator(), self.provider)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

impl FromStr for ProviderConfig {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        match Self::parse_instance(text)? {
            (config, InstanceKey::None) => Ok(config),
            (config, _) => Err(AddrError::new(format!("{config} cannot have a key here."))),
        }
    }
}
