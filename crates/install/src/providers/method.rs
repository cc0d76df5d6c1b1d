//! The methods of `provider_installation`: which places serve which providers.

use std::fmt;
use std::path::PathBuf;

use terrane_addr::{AddrError, ProviderAddr, Str};
use terrane_net::{Url, redact};
use terrane_syntax::Dialect;

use super::Template;

/// A provider's address in which any part may be `*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pattern([Option<Str>; 3]);

impl Pattern {
    pub fn parse(text: &str, dialect: Dialect) -> Result<Self, String> {
        let (host, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [namespace, name] => (dialect.default_host(), namespace, name),
            [host, namespace, name] => (host, namespace, name),
            _ => {
                return Err(format!(
                    "{text:?} is not a pattern such as hashicorp/* or example.com/*/*."
                ));
            }
        };
        let part = |text, parse: fn(&str) -> Result<Str, AddrError>| {
            (text != "*").then(|| parse(text)).transpose().map_err(|error| error.to_string())
        };
        Ok(Self([
            part(host, ProviderAddr::parse_host)?,
            part(namespace, ProviderAddr::parse_part)?,
            part(name, ProviderAddr::parse_part)?,
        ]))
    }

    /// Whether the host, the namespace and the name are each left open.
    pub fn wildcards(&self) -> [bool; 3] {
        self.0.each_ref().map(Option::is_none)
    }

    fn matches(&self, addr: &ProviderAddr) -> bool {
        let mut parts = self.0.iter().zip([&addr.host, &addr.namespace, &addr.name]);
        parts.all(|(wanted, part)| wanted.as_ref().is_none_or(|wanted| wanted == part))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Place {
    Folder(PathBuf),
    /// The provider's own.
    Registry,
    Mirror {
        url: Url,
        /// Whether the hashes that it lists for other platforms go into the lock file.
        is_trusted: bool,
    },
    Oci(Template),
}

impl Place {
    /// A mirror's word is all that vouches for a new provider, so it must come over TLS.
    pub fn mirror(url: &str, is_trusted: bool) -> Result<Self, &'static str> {
        let url = terrane_net::parse_url(url).ok().filter(|url| url.scheme() == "https");
        Ok(Self::Mirror { url: url.ok_or("A network mirror needs an https:// URL.")?, is_trusted })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            Self::Registry => f.write_str("its registry"),
            Self::Mirror { url, .. } => redact(url).fmt(f),
            Self::Oci(template) => template.fmt(f),
        }
    }
}

/// One block of `provider_installation`.
#[derive(Clone, Debug)]
pub(crate) struct Method {
    pub place: Place,
    pub include: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
    /// How often a failed download is tried again.
    pub retries: Option<u32>,
}

impl Method {
    pub fn for_all(place: Place) -> Self {
        Self { place, include: Vec::new(), exclude: Vec::new(), retries: None }
    }

    pub fn serves(&self, addr: &ProviderAddr) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(addr));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}
