//! Which credentials to use, in the order of the peers.

use std::collections::BTreeSet;
use std::time::Duration;

use reqsign_aws_v4::{
    Credential, ECSCredentialProvider, IMDSv2CredentialProvider, Profile, SSOCredentialProvider,
};
use reqsign_core::ProvideCredential;
use terrane_net::{Client, Secret, join};

use super::sts::Issued;
use super::{Aws, Keys, Metadata, Role, Service, WebIdentity, WebToken};
use crate::program::{self, Command};
use crate::renewal::Expiring;
use crate::{Error, Result, metadata_client, parse_endpoint, signing};

const CONTAINER_VARIABLES: [&str; 2] =
    ["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];

enum Source {
    Keys(Keys),
    WebIdentity(WebIdentity),
    Sso { profile: String },
    Process { command: String },
    Container,
    Instance,
}

impl Aws {
    pub(super) async fn find_credential(&self) -> Result<Expiring<Credential>> {
        // The role that is assumed last comes first.
        let mut roles = Vec::from_iter(self.settings.role.clone());
        let source = self.source(&mut roles).await?;
        let mut credential = self.fetch(source).await?;
        for role in roles.iter().rev() {
            credential = self.assume(role, &credential).await?;
        }
        let expires = credential.expires_in.map(|time| time.as_system_time());
        Ok(Expiring { value: credential, expires })
    }

    async fn source(&self, roles: &mut Vec<Role>) -> Result<Source> {
        let settings = &self.settings;
        let given = settings.web_identity.clone().map(Source::WebIdentity);
        let given = given.or_else(|| settings.keys.clone().map(Source::Keys));
        let ambient = || {
            let source = self.ambient_keys().or_else(|| self.ambient_web_identity());
            source.filter(|_| settings.profile.is_none())
        };
        if let Some(source) = given.or_else(ambient) {
            return Ok(source);
        }
        let mut profile = self.profiles.selected().await?;
        let mut seen = BTreeSet::new();
        loop {
            let name = profile.name().to_owned();
            let fault = |text: &str| Error::refused(format!("the AWS profile {name:?} {text}"));
            // A profile that is the source of another gives its own keys, if it has any.
            if let Some(keys) = keys_of(&profile).filter(|_| !seen.is_empty()) {
                return Ok(keys);
            }
            if !seen.insert(name.clone()) {
                return Err(fault("leads back to itself through source_profile"));
            }
            let Some(role) = role_of(&profile).map_err(fault)? else {
                return self.own_source(&profile).map_err(fault);
            };
            if let Some(path) = profile.get("web_identity_token_file") {
                let token = WebToken::File(path.to_owned());
                return Ok(Source::WebIdentity(WebIdentity { role, token }));
            }
            roles.push(role);
            let next = match (profile.get("source_profile"), profile.get("credential_source")) {
                (Some(next), None) => next,
                (None, None) => return self.own_source(&profile).map_err(fault),
                (None, Some("Ec2InstanceMetadata")) => return Ok(Source::Instance),
                (None, Some("EcsContainer")) => return Ok(Source::Container),
                (None, Some("Environment")) => {
                    return self.ambient_keys().ok_or_else(|| fault("needs AWS_ACCESS_KEY_ID"));
                }
                (None, Some(_)) => return Err(fault("has an unknown credential_source")),
                _ => return Err(fault("has both a source_profile and a credential_source")),
            };
            profile = self.profiles.named(next).await?;
        }
    }

    fn own_source(&self, profile: &Profile) -> std::result::Result<Source, &'static str> {
        let has = |name| profile.get(name).is_some();
        Ok(if let Some(keys) = keys_of(profile) {
            keys
        } else if has("aws_access_key_id") || has("aws_secret_access_key") {
            return Err("needs both aws_access_key_id and aws_secret_access_key");
        } else if has("sso_session") || has("sso_start_url") {
            Source::Sso { profile: profile.name().to_owned() }
        } else if let Some(command) = profile.get("credential_process") {
            Source::Process { command: command.to_owned() }
        } else if has("login_session") {
            return Err("comes from \"aws login\". Use it through another profile, with \
                        credential_process = aws configure export-credentials --profile NAME");
        } else if self.environment.first(&CONTAINER_VARIABLES).is_some() {
            Source::Container
        } else {
            Source::Instance
        })
    }

    fn ambient_keys(&self) -> Option<Source> {
        let environment = &self.environment;
        Some(Source::Keys(Keys {
            id: environment.first(&["AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"])?,
            secret: environment.first(&["AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"])?.into(),
            token: environment.get("AWS_SESSION_TOKEN").map(Secret::new),
        }))
    }

    fn ambient_web_identity(&self) -> Option<Source> {
        let token = WebToken::File(self.environment.get("AWS_WEB_IDENTITY_TOKEN_FILE")?);
        let role = Role {
            arn: self.environment.get("AWS_ROLE_ARN").unwrap_or_default(),
            session_name: self.environment.get("AWS_ROLE_SESSION_NAME"),
            ..Role::default()
        };
        Some(Source::WebIdentity(WebIdentity { role, token }))
    }

    async fn fetch(&self, source: Source) -> Result<Credential> {
        match source {
            Source::Keys(Keys { id, secret, token }) => Ok(Credential {
                access_key_id: id,
                secret_access_key: secret.expose().to_owned(),
                session_token: token.map(|token| token.expose().to_owned()),
                expires_in: None,
            }),
            Source::WebIdentity(identity) => self.assume_with_web_identity(&identity).await,
            Source::Sso { profile } => {
                let mut provider = SSOCredentialProvider::new().with_profile(&profile);
                if let Some(url) = self.custom_url(Service::Sso) {
                    provider = provider.with_endpoint(join(&url?, ["federation", "credentials"])?);
                }
                let found = self.ask(provider, &self.https).await;
                found.map_err(|error| error.during(format!("the AWS profile {profile:?}")))
            }
            Source::Process { command } => {
                let found = run_process(&command).await;
                found.map_err(|error| error.during("the AWS profile's credential_process"))
            }
            Source::Container => {
                let found = self.ask(ECSCredentialProvider::new(), &metadata_client()?).await;
                found.map_err(|error| error.during("the container's AWS credentials"))
            }
            Source::Instance => self.instance_credential().await.map_err(|error| {
                Error::refused(format!(
                    "no AWS credentials were found in the settings, the environment or a profile. \
                     Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. As for an \
                     instance role: {error}"
                ))
            }),
        }
    }

    async fn instance_credential(&self) -> Result<Credential> {
        let Metadata { is_skipped, endpoint, mode } = &self.settings.metadata;
        let variable = self.environment.get("AWS_EC2_METADATA_DISABLED").unwrap_or_default();
        if is_skipped.unwrap_or(variable.eq_ignore_ascii_case("true")) {
            return Err(Error::refused("the metadata service is switched off"));
        }
        let endpoint = match (endpoint, mode.as_ref().map(|it| it.to_lowercase()).as_deref()) {
            (Some(endpoint), _) => endpoint,
            (None, None | Some("ipv4")) => "http://169.254.169.254",
            (None, Some("ipv6")) => "http://[fd00:ec2::254]",
            _ => return Err(Error::refused("the endpoint's mode must be IPv4 or IPv6")),
        };
        let origin = parse_endpoint(endpoint)?.origin().ascii_serialization();
        let provider = IMDSv2CredentialProvider::new().with_endpoint(origin).with_imdsv1_fallback();
        let environment = self.environment.with("AWS_EC2_METADATA_DISABLED", "false");
        let context = signing::context(&environment, &metadata_client()?);
        present(provider.provide_credential(&context).await?)
    }

    async fn ask(
        &self,
        provider: impl ProvideCredential<Credential = Credential>,
        client: &Client,
    ) -> Result<Credential> {
        present(provider.provide_credential(&self.profiles.context(client)).await?)
    }
}

fn present(credential: Option<Credential>) -> Result<Credential> {
    credential.ok_or_else(|| Error::refused("there are none"))
}

async fn run_process(line: &str) -> Result<Credential> {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    program::read_json::<Issued>(&program::run(command, None).await?)?.try_into()
}

fn keys_of(profile: &Profile) -> Option<Source> {
    Some(Source::Keys(Keys {
        id: profile.get("aws_access_key_id")?.to_owned(),
        secret: profile.get("aws_secret_access_key")?.into(),
        token: profile.get("aws_session_token").filter(|it| !it.is_empty()).map(Secret::new),
    }))
}

fn role_of(profile: &Profile) -> std::result::Result<Option<Role>, &'static str> {
    let Some(arn) = profile.get("role_arn") else { return Ok(None) };
    if profile.get("mfa_serial").is_some() {
        return Err("needs a one-time code (mfa_serial). Get its credentials through a \
                    credential_process");
    }
    let seconds = profile.get("duration_seconds").map(str::parse).transpose();
    let seconds = seconds.map_err(|_| "has a duration_seconds that is not a number")?;
    Ok(Some(Role {
        arn: arn.to_owned(),
        session_name: profile.get("role_session_name").map(Into::into),
        external_id: profile.get("external_id").map(Into::into),
        duration: seconds.map(Duration::from_secs),
        ..Role::default()
    }))
}
