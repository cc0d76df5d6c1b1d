//! Credentials for OCI registries: the CLI configuration's, and those that `docker login` left.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use terrane_net::Secret;
use tokio::process::Command;

use super::Repository;
use crate::error::{Error, Result, refuse};
use crate::files;

/// The name under which Docker keeps Docker Hub's credentials.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

#[derive(Clone, Debug)]
pub(crate) enum Credential {
    Password(String, Secret),
    Tokens {
        access: Option<Secret>,
        refresh: Option<Secret>,
    },
    /// What follows `docker-credential-` in the name of a program that has them.
    Helper(String),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Credentials {
    /// Each for a host, a host and path, or with an empty prefix for everything.
    pub explicit: Vec<(String, Credential)>,
    pub docker_files: Vec<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DockerFile {
    auths: BTreeMap<String, DockerAuth>,
    cred_helpers: BTreeMap<String, String>,
    creds_store: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DockerAuth {
    auth: Secret,
    identitytoken: Secret,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HelperAnswer {
    username: String,
    secret: Secret,
}

impl Credentials {
    /// The longest prefix wins, and among equals the first. The result is never a helper.
    pub(super) async fn find(&self, repository: &Repository) -> Result<Option<Credential>> {
        let mut all = self.explicit.clone();
        for path in &self.docker_files {
            all.extend(read_docker_file(path)?);
        }
        let name = repository.to_string();
        all.retain(|(prefix, _)| Path::new(&name).starts_with(prefix));
        match all.into_iter().rev().max_by_key(|(prefix, _)| prefix.len()) {
            Some((_, Credential::Helper(helper))) => ask(&helper, repository.host.as_str()).await,
            found => Ok(found.map(|(_, credential)| credential)),
        }
    }
}

pub(crate) fn read_docker_file(path: &Path) -> Result<Vec<(String, Credential)>> {
    // The file is another program's, so even a link to nothing means only that there is no login.
    if matches!(path.try_exists(), Ok(false)) {
        return Ok(Vec::new());
    }
    let bytes = files::read_if_exists(path).map_err(|error| Error::new(error.detail))?;
    let bytes = bytes.unwrap_or_default();
    let text = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes);
    let Ok(file) = serde_json::from_slice::<DockerFile>(text) else {
        refuse!("{} is not a Docker configuration in JSON", path.display())
    };
    let helpers = file.cred_helpers.into_iter().chain([(String::new(), file.creds_store)]);
    let helpers = helpers.filter(|(_, helper)| !helper.is_empty());
    let helpers = helpers.map(|(name, helper)| (name, Credential::Helper(helper)));
    let auths = file.auths.into_iter().filter_map(|(name, auth)| Some((name, auth.credential()?)));
    Ok(helpers.chain(auths).map(|(name, credential)| (prefix_of(&name), credential)).collect())
}

impl DockerAuth {
    /// An entry is empty where a helper has the real thing.
    fn credential(self) -> Option<Credential> {
        if !self.identitytoken.is_empty() {
            return Some(Credential::Tokens { access: None, refresh: Some(self.identitytoken) });
        }
        let pair = String::from_utf8(BASE64_STANDARD.decode(self.auth.expose()).ok()?).ok()?;
        pair.split_once(':')
            .map(|(user, password)| Credential::Password(user.into(), password.into()))
    }
}

/// Older files name a registry by a URL, whose path means nothing.
fn prefix_of(name: &str) -> String {
    match name.split_once("://") {
        _ if name == DOCKER_HUB => "docker.io".into(),
        Some((_, rest)) => rest.split('/').next().unwrap_or(rest).into(),
        None => name.into(),
    }
}

async fn ask(helper: &str, host: &str) -> Result<Option<Credential>> {
    let program = format!("docker-credential-{helper}");
    let mut command = Command::new(&program);
    command.arg("get");
    let server = if host == "docker.io" { DOCKER_HUB } else { host };
    let output = match terrane_net::run_program(command, Some(server.as_bytes())).await {
        Ok(output) => output,
        // A helper fails when it has nothing for a host, and the repository may well be public.
        Err(reason) => {
            log::debug!("{program} gave no credentials for {host}: {reason}");
            return Ok(None);
        }
    };
    let Ok(HelperAnswer { username, secret }) = serde_json::from_slice(&output) else {
        refuse!("{program} did not answer with a user name and a secret")
    };
    Ok(Some(match username.as_str() {
        "<token>" => Credential::Tokens { access: None, refresh: Some(secret) },
        _ => Credential::Password(username, secret),
    }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_link_to_nothing_holds_no_credentials() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.json");
        std::os::unix::fs::symlink("nowhere", &path).unwrap();
        assert!(super::read_docker_file(&path).is_ok_and(|found| found.is_empty()));
    }
}
