//! The shared files `~/.aws/config` and `~/.aws/credentials`. They are read anew for each
//! credential, because tools that log in rewrite them.

use std::collections::BTreeMap;

use reqsign_aws_v4::{Profile, SharedConfig};
use reqsign_core::{Context, FileRead};
use terrane_net::Client;

use super::{Service, Settings};
use crate::{Environment, Error, Result, signing};

/// The library reads one file of each kind. Under these names it gets all of that kind, joined.
const CONFIG: &str = "<config>";
const CREDENTIALS: &str = "<credentials>";

#[derive(Clone, Debug)]
pub(super) struct Profiles {
    name: Option<String>,
    config_files: Vec<String>,
    credentials_files: Vec<String>,
    environment: Environment,
}

impl Profiles {
    pub fn new(settings: &Settings, environment: &Environment) -> Self {
        let files = |given: &[String], variables: &[&str], usual: &str| match given {
            [] => vec![environment.first(variables).unwrap_or_else(|| usual.to_owned())],
            given => given.to_vec(),
        };
        let config_variables = ["AWS_SHARED_CONFIG_FILE", "AWS_CONFIG_FILE"];
        let named = || environment.first(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]);
        Self {
            name: settings.profile.clone().or_else(named),
            config_files: files(&settings.config_files, &config_variables, "~/.aws/config"),
            credentials_files: files(
                &settings.credentials_files,
                &["AWS_SHARED_CREDENTIALS_FILE"],
                "~/.aws/credentials",
            ),
            environment: environment
                .with("AWS_CONFIG_FILE", CONFIG)
                .with("AWS_SHARED_CREDENTIALS_FILE", CREDENTIALS),
        }
    }

    pub fn context(&self, client: &Client) -> Context {
        signing::context(&self.environment, client).with_file_read(self.clone())
    }

    /// The profile that was asked for, which must exist, or else `default`, which need not.
    pub async fn selected(&self) -> Result<Profile> {
        self.named(self.name.as_deref().unwrap_or("default")).await
    }

    pub async fn named(&self, name: &str) -> Result<Profile> {
        let has = |files: &[String], header: &[&str]| {
            let text = self.joined(files);
            let mut headers = text.lines().filter_map(|it| it.strip_prefix('[')?.split_once(']'));
            headers.any(|(found, _)| found.split_whitespace().eq(header.iter().copied()))
        };
        let words = Vec::from_iter(["profile"].into_iter().chain(name.split_whitespace()));
        if name != "default"
            && !has(&self.config_files, &words)
            && !has(&self.credentials_files, &words[1..])
        {
            let files = [&self.config_files[..], &self.credentials_files].concat().join(" or ");
            return Err(Error::refused(format!("there is no AWS profile {name:?} in {files}")));
        }
        self.load(SharedConfig::new().with_profile(name)).await
    }

    /// The endpoints that the environment and a profile set.
    pub async fn endpoints(
        &self,
        profile: &Profile,
        environment: &Environment,
    ) -> Result<BTreeMap<Service, String>> {
        // Only in a credentials file does the library find a section by its whole header.
        let header = format!("services {}", profile.get("services").unwrap_or_default());
        let section = SharedConfig::new().with_credentials_file(CONFIG).with_profile(header);
        let section = self.load(section).await?;
        let endpoint = |service: Service| {
            let variable = format!("AWS_ENDPOINT_URL_{}", service.name().to_uppercase());
            let lines = section.get(service.name()).unwrap_or_default().lines();
            let mut settings = lines.filter_map(|line| line.split_once('='));
            let own = settings.find(|(name, _)| name.trim() == "endpoint_url");
            let configured = own.map(|(_, url)| url.trim()).or(profile.get("endpoint_url"));
            let url = environment.first(&[&variable, "AWS_ENDPOINT_URL"]);
            Some((service, url.or(configured.map(Into::into))?))
        };
        Ok(Service::ALL.into_iter().filter_map(endpoint).collect())
    }

    async fn load(&self, config: SharedConfig) -> Result<Profile> {
        Ok(config.load(&self.context(&Client::default())).await?)
    }

    /// Later files win. As in the peers, a missing file and a line that means nothing are passed
    /// over, and an indented line belongs to the one above only if that has no value.
    fn joined(&self, files: &[String]) -> String {
        let mut joined = String::new();
        for text in files.iter().filter_map(|path| self.environment.read_text(path).ok()) {
            let (mut has_section, mut is_nesting) = (false, false);
            for line in text.lines() {
                let bare = line.trim();
                let is_header = bare.starts_with('[');
                has_section |= is_header;
                if !has_section
                    || bare.starts_with(['#', ';'])
                    || !(is_header || bare.contains('='))
                {
                    continue;
                }
                if is_nesting && !is_header && line.starts_with([' ', '\t']) {
                    joined.push(' ');
                } else {
                    is_nesting = bare.split_once('=').is_some_and(|(_, value)| value.is_empty());
                }
                joined.extend([bare, "\n"]);
            }
        }
        joined
    }
}

impl FileRead for Profiles {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        match path {
            CONFIG => Ok(self.joined(&self.config_files).into()),
            CREDENTIALS => Ok(self.joined(&self.credentials_files).into()),
            _ => self.environment.file_read(path).await,
        }
    }
}
