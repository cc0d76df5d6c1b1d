//! The name that users give a host.

use std::fmt;

use terrane_net::Url;

use crate::{Error, Result};

/// In the form that compares: lower case, punycode, and without the port 443.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host(String);

impl Host {
    /// Reads `NAME` or `NAME:PORT`.
    pub fn parse(text: &str) -> Result<Self> {
        let is_plain = !text.contains(|c: char| c.is_whitespace() || "/\\?#@%".contains(c));
        let url = Url::parse(&format!("https://{text}")).ok().filter(|_| is_plain);
        url.as_ref().and_then(Self::of_url).ok_or_else(|| Error::Name(text.to_owned()))
    }

    pub fn of_url(url: &Url) -> Option<Self> {
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        Some(Self(format!("{}{port}", url.host_str()?)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `https://HOST/`
    pub fn url(&self) -> Url {
        Url::parse(&format!("https://{self}/")).expect("a host comes from a URL")
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
