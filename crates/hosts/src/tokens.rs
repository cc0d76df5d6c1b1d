//! Finding, saving and forgetting a host's token.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use terrane_diag::input;
use terrane_net::Secret;

use crate::{Error, Helper, Host, Hosts, Result};

/// A `credentials` block, and the file that it is in.
#[derive(Clone, Debug)]
pub struct StoredToken {
    pub token: Secret,
    pub file: PathBuf,
}

/// Where a host's token is, or would be, kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TokenPlace {
    /// `credentials.tfrc.json`
    File(PathBuf),
    /// The credentials helper of this name.
    Helper(String),
    /// A file that the user wrote, and that is not ours to change.
    Configuration(PathBuf),
}

/// Reads `TF_TOKEN_*`, in whose names `_` stands for a dot and `__` for a hyphen.
pub fn tokens_in_environment(
    variables: impl IntoIterator<Item = (OsString, OsString)>,
) -> BTreeMap<Host, Secret> {
    let token = |(name, value): (OsString, OsString)| {
        let host = name.to_str()?.strip_prefix("TF_TOKEN_")?.replace("__", "-").replace('_', ".");
        let value = value.to_str().map(str::trim).filter(|value| !value.is_empty())?;
        Some((Host::parse(&host).ok()?, value.into()))
    };
    variables.into_iter().filter_map(token).collect()
}

impl Hosts {
    /// From the environment, or else the CLI configuration, or else the helper.
    pub async fn token(&self, host: &Host) -> Result<Option<Secret>> {
        let settings = &self.0.settings;
        let stored = settings.tokens.get(host).map(|stored| &stored.token);
        match (settings.environment_tokens.get(host).or(stored), &settings.helper) {
            (None, Some(helper)) => self.0.helper_tokens.get(host, ask(helper, host)).await,
            (known, _) => Ok(known.cloned()),
        }
    }

    pub fn token_place(&self, host: &Host) -> Result<TokenPlace> {
        let settings = &self.0.settings;
        let own_file = settings.credentials_file.as_ref();
        Ok(match (settings.tokens.get(host), &settings.helper) {
            (Some(stored), _) if Some(&stored.file) != own_file => {
                TokenPlace::Configuration(stored.file.clone())
            }
            (None, Some(helper)) => TokenPlace::Helper(helper.name.clone()),
            _ => TokenPlace::File(own_file.cloned().ok_or_else(|| {
                Error::Credentials("there is no home folder to keep tokens in; set HOME".into())
            })?),
        })
    }

    pub async fn store_token(&self, host: &Host, token: &Secret) -> Result<()> {
        self.change_token(host, Some(json!({ "token": token.expose() }))).await
    }

    /// Succeeds if there was none.
    pub async fn forget_token(&self, host: &Host) -> Result<()> {
        self.change_token(host, None).await
    }

    async fn change_token(&self, host: &Host, entry: Option<Value>) -> Result<()> {
        match self.token_place(host)? {
            TokenPlace::File(path) => rewrite(&path, host, entry).map_err(|error| {
                Error::Credentials(format!("cannot update {}: {error}", path.display()))
            }),
            TokenPlace::Helper(_) => {
                let helper = self.0.settings.helper.as_ref().expect("it is the token's place");
                self.0.helper_tokens.forget(host);
                match entry {
                    Some(entry) => helper.run("store", host, entry.to_string().as_bytes()).await,
                    None => helper.run("forget", host, b"").await,
                }
                .map(drop)
            }
            TokenPlace::Configuration(path) => Err(Error::Credentials(format!(
                "the token for {host} is set in {}; change its credentials block there",
                path.display()
            ))),
        }
    }
}

async fn ask(helper: &Helper, host: &Host) -> Result<Option<Secret>> {
    #[derive(serde::Deserialize)]
    struct Answer {
        token: Option<Secret>,
    }
    let answer: Answer = serde_json::from_slice(&helper.run("get", host, b"").await?)
        .map_err(|_| helper.failed("its answer is not a JSON object with a token"))?;
    Ok(answer.token)
}

/// Keeps everything else in the file, and leaves it readable only by its owner.
fn rewrite(path: &Path, host: &Host, entry: Option<Value>) -> io::Result<()> {
    let malformed = || io::Error::other("it is not a JSON object of credentials");
    let text = input::if_exists(std::fs::read_to_string(path))?.unwrap_or_default();
    let mut document: Map<String, Value> = match text.trim_start_matches('\u{feff}').trim() {
        "" => Map::new(),
        text => serde_json::from_str(text).map_err(|_| malformed())?,
    };
    let hosts = document.entry("credentials").or_insert_with(|| json!({}));
    let hosts = hosts.as_object_mut().ok_or_else(malformed)?;
    hosts.retain(|name, _| Host::parse(name).ok().as_ref() != Some(host));
    hosts.extend(entry.map(|entry| (host.to_string(), entry)));

    // A file that is kept with other dotfiles is often a link.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{:#}", Value::Object(document))?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}
