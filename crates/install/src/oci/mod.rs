//! The part of the OCI distribution protocol that reads tags, manifests and blobs.

pub(crate) mod credentials;

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use terrane_hosts::Host;
use terrane_net::{Request, Response, Secret, StatusCode, Url, all_pages, join};

pub(crate) use self::credentials::{Credential, Credentials};
use crate::error::{Error, Result, refuse};
use crate::installer::link_in;
use crate::{Installer, hash};

const MANIFEST_TYPES: &str =
    "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json";
const MAX_MANIFEST_BYTES: u64 = 4 << 20;

/// `HOST/NAME`, where the name may have several parts.
pub(crate) struct Repository {
    host: Host,
    name: String,
}

impl Repository {
    pub fn parse(text: &str) -> Result<Self> {
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '.' | '_' | '-'))
        };
        let (host, name) = text.split_once('/').unwrap_or((text, ""));
        match Host::parse(host) {
            Ok(host) if name.split('/').all(is_part) => Ok(Self { host, name: name.into() }),
            _ => refuse!("an OCI repository is written HOST/NAME, in lower case and without a tag"),
        }
    }

    fn url(&self, kind: &str, item: &str) -> Result<Url> {
        let host = match self.host.as_str() {
            "docker.io" => Host::parse("registry-1.docker.io")?,
            _ => self.host.clone(),
        };
        let mut url = join(&host.url(), ["v2"].into_iter().chain(self.name.split('/')))?;
        url.set_path(&format!("{}/{kind}/{item}", url.path()));
        Ok(url)
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.name)
    }
}

/// An image manifest, or an index of them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Manifest {
    artifact_type: String,
    pub manifests: Vec<Descriptor>,
    layers: Vec<Descriptor>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Descriptor {
    media_type: String,
    pub artifact_type: String,
    pub digest: String,
    pub platform: Option<Target>,
}

#[derive(Deserialize)]
pub(crate) struct Target {
    pub os: String,
    pub architecture: String,
}

/// What a registry takes as leave to read one repository.
#[derive(Clone)]
pub(crate) enum Access {
    Basic(String, Secret),
    Bearer(Secret),
}

impl Access {
    fn sign(&self, request: Request) -> Request {
        match self {
            Self::Basic(user, password) => request.basic(user, password),
            Self::Bearer(token) => request.bearer(token),
        }
    }
}

/// The target with the relation `next`, among those of a `Link` header.
pub(crate) fn next_link(header: &str) -> Option<&str> {
    let is_next = |parameter: &str| {
        let words = parameter.split(['=', '"', ',', ' ']).filter(|word| !word.is_empty());
        let mut words = words.map(str::to_ascii_lowercase);
        words.next().is_some_and(|name| name == "rel") && words.any(|word| word == "next")
    };
    let mut links = header.split('<').skip(1).filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.split(';').any(is_next)).map(|(target, _)| target)
}

impl Installer<'_> {
    pub(crate) async fn oci_tags(&self, repository: &Repository) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }
        let first = &repository.url("tags", "list")?;
        all_pages(|next: Option<Url>| async move {
            let request = Request::get(next.unwrap_or_else(|| first.clone()));
            let Some(response) = self.oci_send(repository, request).await?.0.found()? else {
                return Ok((Vec::new(), None));
            };
            let link = response.header("link").and_then(next_link);
            let next = link.map(|link| link_in(&response, link)).transpose()?;
            if next.as_ref().is_some_and(|next| next.origin() != first.origin()) {
                refuse!("{repository} continues its list of tags on another host");
            }
            Ok((response.json::<Page>()?.tags.unwrap_or_default(), next))
        })
        .await
    }

    /// `reference` is a tag or a digest. `kind` is the artifact type that it must have.
    pub(crate) async fn oci_manifest(
        &self,
        repository: &Repository,
        reference: &str,
        kind: &str,
    ) -> Result<Option<Manifest>> {
        let digest = reference.contains(':').then(|| parse_digest(reference)).transpose()?;
        let is_tag = !reference.starts_with(['.', '-'])
            && reference.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if digest.is_none() && (reference.is_empty() || !is_tag) {
            refuse!("{reference:?} is not a valid tag");
        }
        let request = Request::get(repository.url("manifests", reference)?);
        let request = request.header("accept", MANIFEST_TYPES).limit(MAX_MANIFEST_BYTES);
        let Some(response) = self.oci_send(repository, request).await?.0.found()? else {
            return Ok(None);
        };
        if digest.is_some_and(|digest| digest != hash::sha256(&response.body)) {
            refuse!("the manifest from {repository} does not match its digest");
        }
        let manifest: Manifest = response.json()?;
        if manifest.artifact_type != kind {
            let found = &manifest.artifact_type;
            refuse!("{reference} in {repository} has the artifact type {found:?}, not {kind:?}");
        }
        Ok(Some(manifest))
    }

    /// The request for a manifest's one zip file, and the SHA-256 that the file must have.
    pub(crate) async fn oci_zip(
        &self,
        repository: &Repository,
        manifest: &Manifest,
    ) -> Result<(Request, String)> {
        let zips: Vec<_> =
            manifest.layers.iter().filter(|layer| layer.media_type == "archive/zip").collect();
        let [layer] = zips[..] else {
            refuse!("the manifest in {repository} must have exactly one archive/zip layer")
        };
        let sha256 = parse_digest(&layer.digest)?;
        let url = repository.url("blobs", &layer.digest)?;
        // Tokens last for minutes only, so a probe finds out what the download needs.
        let probe = Request::new(terrane_net::Method::HEAD, url.clone()).no_redirects();
        let (_, access) = self.oci_send(repository, probe.limit(u64::MAX)).await?;
        Ok((access.iter().fold(Request::get(url), |request, it| it.sign(request)), sha256))
    }

    /// Credentials are looked up, and sent, only once the registry asks for them.
    async fn oci_send(
        &self,
        repository: &Repository,
        request: Request,
    ) -> Result<(Response, Option<Access>)> {
        let key = repository.to_string();
        let known = self.oci_access.borrow().get(&key).cloned();
        let signed = known.iter().fold(request.clone(), |request, it| it.sign(request));
        let response = self.send(signed).await?;
        let is_own_demand = response.status == StatusCode::UNAUTHORIZED
            && response.url.origin() == request.url.origin();
        if !is_own_demand {
            return Ok((response, known));
        }
        let access = self.oci_log_in(repository, &response).await?;
        let response = self.send(access.sign(request)).await?;
        if matches!(response.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Err(denied(repository, response.error()));
        }
        self.oci_access.borrow_mut().insert(key, access.clone());
        Ok((response, Some(access)))
    }

    async fn oci_log_in(&self, repository: &Repository, demand: &Response) -> Result<Access> {
        #[derive(Deserialize)]
        struct Grant {
            token: Option<Secret>,
            access_token: Option<Secret>,
        }
        let login = self.project.cli.oci.find(repository).await?;
        let (scheme, fields) = challenge(demand.header("www-authenticate").unwrap_or_default());
        let realm = match (fields.get("realm"), &login) {
            (Some(realm), _) if scheme.eq_ignore_ascii_case("bearer") => link_in(demand, realm)?,
            (_, Some(Credential::Password(user, password))) => {
                return Ok(Access::Basic(user.clone(), password.clone()));
            }
            _ => return Err(denied(repository, demand.error())),
        };
        if realm.scheme() != "https" {
            refuse!("{repository} asks for credentials at a URL that is not https");
        }
        let service = fields.get("service").copied().unwrap_or_default();
        let scope = format!("repository:{}:pull", repository.name);
        let anonymous =
            Request::get(realm.clone()).query("service", service).query("scope", &scope);
        let request = match login {
            Some(Credential::Password(user, password)) => anonymous.basic(&user, &password),
            Some(Credential::Tokens { refresh: Some(token), .. }) => Request::post(realm).form([
                ("grant_type", "refresh_token"),
                ("refresh_token", token.expose()),
                ("service", service),
                ("scope", &scope),
                ("client_id", "terrane"),
            ]),
            Some(Credential::Tokens { access: Some(token), .. }) => {
                return Ok(Access::Bearer(token));
            }
            _ => anonymous,
        };
        let response = self.send(request.repeatable()).await?.success();
        let response = response.map_err(|error| denied(repository, error))?;
        let Grant { token, access_token } = response.json()?;
        let token = token.or(access_token).ok_or_else(|| response.malformed("it has no token"))?;
        Ok(Access::Bearer(token))
    }
}

fn denied(repository: &Repository, error: terrane_net::Error) -> Error {
    Error::new(format!(
        "{error}. Log in to {} with docker or oras, or add an oci_credentials block to the CLI \
         configuration",
        repository.host
    ))
}

fn parse_digest(text: &str) -> Result<String> {
    let sha256 = text.strip_prefix("sha256:").and_then(hash::parse_sha256);
    sha256.ok_or_else(|| Error::new(format!("{text:?} is not a sha256: digest")))
}

/// Reads `Bearer realm="https://...",service="..."`. Only the scope, which is not used, has commas.
pub(crate) fn challenge(header: &str) -> (&str, BTreeMap<&str, &str>) {
    let (scheme, rest) = header.split_once(' ').unwrap_or((header, ""));
    let fields = rest.split(',').filter_map(|field| field.trim().split_once('='));
    (scheme, fields.map(|(name, value)| (name, value.trim_matches('"'))).collect())
}
