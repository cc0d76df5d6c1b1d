//! The `source` of a module that is not local: which package, and which folder of it.

use std::fmt;
use std::path::Path;

use percent_encoding::percent_decode_str;
use terrane_addr::{ProviderAddr, Str};
use terrane_config::clean_path;
use terrane_syntax::Dialect;

use crate::error::{Result, refuse};

/// The arguments that messages may show. Any other could be a key or a signature.
const HARMLESS: [&str; 8] =
    ["archive", "depth", "digest", "ref", "region", "rev", "tag", "version"];
const FORGES: [&str; 2] = ["github.com", "bitbucket.org"];

#[derive(Clone, Debug)]
pub(super) struct Source {
    pub origin: Origin,
    /// Empty or `.` for the package's root. It never leaves the package.
    pub subdir: String,
}

#[derive(Clone, Debug)]
pub(super) enum Origin {
    Registry(Listed),
    Remote(Remote),
}

/// `[HOST/]NAMESPACE/NAME/SYSTEM`
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Listed {
    /// `None` for the public registry.
    pub host: Option<Str>,
    pub path: [String; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Getter {
    File,
    Gcs,
    Git,
    Http,
    Mercurial,
    Oci,
    S3,
}

/// `[GETTER::]URL[?ARGUMENTS]`, with any shorthand spelt out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Remote {
    pub getter: Getter,
    /// With its `::`, or empty.
    prefix: String,
    pub url: String,
    /// Each `NAME=VALUE` as written: encoding one again could break a signed link.
    query: Vec<String>,
}

impl Source {
    pub fn parse(text: &str) -> Result<Self> {
        terrane_net::check_login(text)?;
        let (address, query) = text.split_once('?').unwrap_or((text, ""));
        let is_scheme = |start: &str| !start.contains('/') && !start.ends_with(':');
        let scheme = address.split_once("://").filter(|(start, _)| is_scheme(start));
        let start = scheme.map_or(0, |(_, rest)| address.len() - rest.len());
        let end = address[start..].find("//").map_or(address.len(), |at| start + at);
        let (package, subdir) = address.split_at(end);
        let (origin, implied) = match Listed::parse(package).filter(|_| query.is_empty()) {
            Some(listed) => (Origin::Registry(listed), ""),
            None => Remote::parse(package, query).map(|(it, inner)| (Origin::Remote(it), inner))?,
        };
        let within = join_subdirs(implied, subdir)?;
        // The peers take `//.` for another source than the bare package.
        let is_dot = within.is_empty() && subdir.len() > "//".len();
        Ok(Self { origin, subdir: if is_dot { ".".into() } else { within } })
    }

    /// Reads where a server says that a package is. It may not name this machine's files.
    pub fn parse_location(text: &str, base: &terrane_net::Url) -> Result<(Remote, String)> {
        let is_relative = ["/", "./", "../"].iter().any(|start| text.starts_with(start));
        let absolute = if is_relative { base.join(text)?.into() } else { text.to_owned() };
        match Self::parse(&absolute)? {
            Self { origin: Origin::Remote(remote), subdir } if remote.getter != Getter::File => {
                Ok((remote, subdir))
            }
            _ => refuse!("the server's answer is not the address of a remote package"),
        }
    }

    /// The peers record a source with its host, and with its arguments sorted and encoded.
    pub fn is_same(&self, other: &Self) -> bool {
        let is_same_package = match (&self.origin, &other.origin) {
            (Origin::Registry(a), Origin::Registry(b)) => {
                a.path == b.path && a.private_host() == b.private_host()
            }
            (Origin::Remote(a), Origin::Remote(b)) => a.essence() == b.essence(),
            _ => false,
        };
        is_same_package && self.subdir == other.subdir
    }

    /// For people: without what could be a credential.
    pub fn shown(&self) -> String {
        let origin = match &self.origin {
            Origin::Remote(remote) => Origin::Remote(remote.without_secrets()),
            listed => listed.clone(),
        };
        Self { origin, subdir: self.subdir.clone() }.to_string()
    }

    pub fn may_hold_credentials(&self) -> bool {
        matches!(&self.origin, Origin::Remote(remote) if remote.without_secrets() != *remote)
    }

    /// Gives a registry address the host that it implies.
    pub fn with_host(mut self, dialect: Dialect) -> Self {
        if let Origin::Registry(listed) = &mut self.origin {
            listed.host.get_or_insert(dialect.default_host().into());
        }
        self
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subdir = if self.subdir.is_empty() { "".into() } else { format!("//{}", self.subdir) };
        match &self.origin {
            Origin::Registry(listed) => write!(f, "{listed}{subdir}"),
            Origin::Remote(it) => {
                write!(f, "{}{}{subdir}{}", it.prefix, it.url, it.query_text(&[]))
            }
        }
    }
}

/// Refuses a folder that is not within the package.
pub(super) fn join_subdirs(outer: &str, inner: &str) -> Result<String> {
    match clean_path(Path::new(&format!("./{outer}/{inner}"))) {
        root if root == "." => Ok(String::new()),
        out if Path::new(&out).starts_with("..") => {
            refuse!("the folder after // leads out of the package")
        }
        within => Ok(within),
    }
}

impl Listed {
    fn parse(text: &str) -> Option<Self> {
        let (host, path) = match text.split('/').collect::<Vec<_>>()[..] {
            [namespace, name, system] => (None, [namespace, name, system]),
            [host, namespace, name, system] => {
                let is_registry = |host: &Str| host.contains('.') && !FORGES.contains(&&**host);
                let host = ProviderAddr::parse_host(host).ok().filter(is_registry)?;
                (Some(host), [namespace, name, system])
            }
            _ => return None,
        };
        let is_name = |name: &&str| {
            let is_inner = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
            let is_edge = |c: char| c.is_ascii_alphanumeric();
            name.chars().all(is_inner) && name.starts_with(is_edge) && name.ends_with(is_edge)
        };
        path.iter().all(is_name).then(|| Self { host, path: path.map(String::from) })
    }

    fn private_host(&self) -> Option<&Str> {
        let public = [Dialect::Terraform, Dialect::OpenTofu].map(Dialect::default_host);
        self.host.as_ref().filter(|host| !public.contains(&host.as_str()))
    }
}

impl fmt::Display for Listed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host.iter().try_for_each(|host| write!(f, "{host}/"))?;
        f.write_str(&self.path.join("/"))
    }
}

impl Remote {
    /// Also returns the folder that a shorthand names after its repository.
    fn parse<'a>(text: &'a str, query: &str) -> Result<(Self, &'a str)> {
        let is_word = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric());
        let (forced, rest) = match text.split_once("::") {
            Some((name, rest)) if !name.is_empty() && is_word(name) => (name, rest),
            _ => ("", text),
        };
        let (implied, url, subdir) = spell_out(rest)?;
        let name = if forced.is_empty() { implied } else { forced };
        let scheme = url.split(':').next().unwrap_or_default().to_lowercase();
        let getter = match if name.is_empty() { &scheme } else { name } {
            "file" => Getter::File,
            "gcs" => Getter::Gcs,
            "git" => Getter::Git,
            "hg" => Getter::Mercurial,
            "http" | "https" => Getter::Http,
            "oci" => Getter::Oci,
            "s3" => Getter::S3,
            other => refuse!(
                "{other:?} is not a kind of source: use git::, hg::, s3::, gcs::, oci:// or https://"
            ),
        };
        let prefix = if name.is_empty() { String::new() } else { format!("{name}::") };
        let query = query.split('&').filter(|pair| !pair.is_empty()).map(String::from).collect();
        let remote = Self { getter, prefix, url, query };
        remote.check(&scheme)?;
        remote.check_checksum().map(|()| (remote, subdir))
    }

    /// Parts of an address become arguments of `git`, `hg` and `ssh`.
    fn check(&self, scheme: &str) -> Result<()> {
        let url = decode(&self.url);
        let after_scheme = url.split_once("://").unwrap_or_default().1;
        let authority = after_scheme.split('/').next().unwrap_or_default();
        let revisions = ["ref", "rev"].map(|name| self.argument(name).unwrap_or_default());
        let mut words = authority.split(['@', '[']).chain(revisions.iter().map(String::as_str));
        if url.starts_with('-') || words.any(|word| word.starts_with('-')) {
            refuse!("a part of it starts with a dash, and would be taken for a program's option");
        }
        if url.contains(char::is_control) || revisions.concat().contains(char::is_control) {
            refuse!("it holds a control character");
        }
        if matches!(scheme, "ext" | "fd") {
            refuse!("Git's {scheme} transport would run a command");
        }
        Ok(())
    }

    /// A checksum that nothing is held against would only seem to pin the package.
    fn check_checksum(&self) -> Result<()> {
        let gets_files = !matches!(self.getter, Getter::Git | Getter::Mercurial | Getter::Oci);
        if self.argument("checksum").is_some() && !(gets_files && self.format()?.is_some()) {
            refuse!(
                "only an archive can have a checksum. If it is one, add archive=zip or its like; \
                 to pin a repository, give a commit as its ref"
            );
        }
        Ok(())
    }

    /// A Git source with a commit in place of its `ref`. Any other stays as it is.
    pub fn at_commit(&self, commit: Option<&str>) -> Self {
        let mut pinned = self.clone();
        if let Some(commit) = commit.filter(|_| self.getter == Getter::Git) {
            pinned.query.retain(|pair| name_of(pair) != "ref");
            pinned.query.push(format!("ref={commit}"));
        }
        pinned
    }

    pub fn argument(&self, name: &str) -> Option<String> {
        let value = self.query.iter().find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        value.map(decode).filter(|value| !value.is_empty())
    }

    /// The URL with the arguments that are meant for the server: all but `ours`.
    pub fn url_without(&self, ours: &[&str]) -> String {
        format!("{}{}", self.url, self.query_text(ours))
    }

    fn query_text(&self, left_out: &[&str]) -> String {
        let kept = self.query.iter().filter(|pair| !left_out.contains(&name_of(pair)));
        let text = kept.map(String::as_str).collect::<Vec<_>>().join("&");
        if text.is_empty() { text } else { format!("?{text}") }
    }

    pub fn argument_names(&self) -> impl Iterator<Item = &str> {
        self.query.iter().map(|pair| name_of(pair))
    }

    /// Over HTTP, a user name is often a token.
    pub fn without_secrets(&self) -> Self {
        let mut shown = self.clone();
        shown.query.retain(|pair| HARMLESS.contains(&name_of(pair)));
        if let Some((scheme, rest)) = self.url.split_once("://")
            && let Some((user, after)) = rest.rsplit_once('@')
            && (user.contains(':') || !user.contains('/') && scheme != "ssh")
        {
            shown.url = format!("{scheme}://{after}");
        }
        shown
    }

    fn essence(&self) -> (Getter, String, Vec<String>) {
        let mut query: Vec<_> = self.query.iter().map(|pair| decode(pair)).collect();
        query.sort();
        (self.getter, decode(&self.url), query)
    }
}

fn name_of(pair: &str) -> &str {
    pair.split_once('=').map_or(pair, |(name, _)| name)
}

pub(super) fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The getter, URL and folder that an address stands for.
fn spell_out(text: &str) -> Result<(&'static str, String, &str)> {
    let (host, path) = text.split_once('/').unwrap_or((text, ""));
    let scp = text.split_once(':').filter(|(login, _)| login.contains('@') && !login.contains('/'));
    let is_cloud = host.ends_with(".googleapis.com") || host.ends_with(".amazonaws.com");
    if scp.map_or(is_cloud && host == text, |(_, path)| path.is_empty()) {
        refuse!("it names a host, but no repository or archive on it");
    }
    Ok(match (host, scp) {
        _ if text.starts_with('/') => ("", format!("file://{text}"), ""),
        _ if text.contains("://") => ("", text.into(), ""),
        (_, Some((login, path))) => {
            ("git", format!("ssh://{login}/{}", path.strip_prefix('/').unwrap_or(path)), "")
        }
        _ if FORGES.contains(&host) => {
            let mut parts = path.splitn(3, '/');
            let (Some(owner), Some(name)) = (parts.next(), parts.next()) else {
                refuse!("a repository is written {host}/OWNER/NAME")
            };
            let name = name.strip_suffix(".git").unwrap_or(name);
            ("git", format!("https://{host}/{owner}/{name}.git"), parts.next().unwrap_or_default())
        }
        _ if host.ends_with(".googleapis.com") => {
            ("gcs", format!("https://www.googleapis.com/{path}"), "")
        }
        _ if host.ends_with(".amazonaws.com") => {
            let url = match super::bucket::split_aws_host(host) {
                Some((Some(bucket), endpoint)) => format!("https://{endpoint}/{bucket}/{path}"),
                _ => format!("https://{text}"),
            };
            ("s3", url, "")
        }
        _ => refuse!(
            "it is not a registry address (NAMESPACE/NAME/SYSTEM) or a URL. If it is a local path, \
             start it with ./ or ../"
        ),
    })
}

#[cfg(test)]
mod tests;
