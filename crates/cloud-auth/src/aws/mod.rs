//! Amazon Web Services, and servers that speak its protocols.

mod chain;
mod endpoint;
#[cfg(fuzzing)]
pub mod fuzzing;
mod profile;
mod sts;

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use reqsign_aws_v4::{Credential, RequestSigner};
use serde_json::Value;
use terrane_net::{Client, Options, Proxy, Request, Response, Roots, Secret, Url, Verify};

pub use self::endpoint::Service;
use self::profile::Profiles;
pub use self::sts::{Role, WebIdentity, WebToken};
use crate::error::is_busy;
use crate::renewal::Renewed;
use crate::{Environment, Error, Result, error_code, signing};

/// Whatever is not set comes from the environment, and then from the profile.
#[derive(Clone, Default)]
pub struct Settings {
    pub region: Option<String>,
    pub keys: Option<Keys>,
    pub profile: Option<String>,
    pub config_files: Vec<String>,
    pub credentials_files: Vec<String>,
    /// Takes the place of every other source.
    pub web_identity: Option<WebIdentity>,
    /// Assumed last, with whatever credentials were found.
    pub role: Option<Role>,
    pub sts_region: Option<String>,
    pub endpoints: BTreeMap<Service, String>,
    pub uses_fips: bool,
    pub uses_dual_stack: bool,
    pub metadata: Metadata,
    pub ca_bundle: Option<String>,
    pub skips_tls_checks: bool,
    pub proxies: Proxies,
}

#[derive(Clone, Default)]
pub struct Proxies {
    pub http: Option<String>,
    pub https: Option<String>,
    /// A list like `NO_PROXY`.
    pub except: Option<String>,
}

#[derive(Clone)]
pub struct Keys {
    pub id: String,
    pub secret: Secret,
    pub token: Option<Secret>,
}

/// The metadata service of an EC2 instance.
#[derive(Clone, Default)]
pub struct Metadata {
    pub is_skipped: Option<bool>,
    pub endpoint: Option<String>,
    /// `IPv4` or `IPv6`.
    pub mode: Option<String>,
}

pub struct Aws {
    settings: Settings,
    region: String,
    environment: Environment,
    profiles: Profiles,
    http: Client,
    https: Client,
    credential: Renewed<Credential>,
}

impl Aws {
    /// Reads the shared files, and makes no request.
    pub async fn new(mut settings: Settings, environment: &Environment) -> Result<Self> {
        let profiles = Profiles::new(&settings, environment);
        let profile = profiles.selected().await?;
        let complete = |given: &mut Option<String>, variables: &[&str], property| {
            let ambient = || environment.first(variables).or(profile.get(property).map(Into::into));
            *given = given.take().or_else(ambient);
        };
        complete(&mut settings.region, &["AWS_REGION", "AWS_DEFAULT_REGION"], "region");
        complete(&mut settings.ca_bundle, &["AWS_CA_BUNDLE"], "ca_bundle");
        let Metadata { endpoint, mode, .. } = &mut settings.metadata;
        let variables = ["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_METADATA_URL"];
        complete(endpoint, &variables, "ec2_metadata_service_endpoint");
        let variables = ["AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"];
        complete(mode, &variables, "ec2_metadata_service_endpoint_mode");

        let is_on = |variable, property| {
            let mut text = None;
            complete(&mut text, &[variable], property);
            text.is_some_and(|text| text.eq_ignore_ascii_case("true"))
        };
        settings.uses_fips |= is_on("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint");
        settings.uses_dual_stack |= is_on("AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint");
        if !is_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls") {
            let ambient = profiles.endpoints(&profile, environment).await?;
            settings.endpoints = ambient.into_iter().chain(settings.endpoints).collect();
        }
        let region = settings.region.clone().ok_or_else(|| {
            Error::refused("no AWS region is set: give \"region\", or set AWS_REGION")
        })?;
        let Proxies { http, https, .. } = &settings.proxies;
        Ok(Self {
            http: settings.client(http, ["HTTP_PROXY", "http_proxy"], environment)?,
            https: settings.client(https, ["HTTPS_PROXY", "https_proxy"], environment)?,
            environment: environment.clone(),
            credential: Renewed::default(),
            settings,
            region,
            profiles,
        })
    }

    pub fn region(&self) -> &str {
        &self.region
    }

    pub async fn sign(&self, service: Service, request: Request) -> Result<Request> {
        let credential = self.credential.get(Box::pin(self.find_credential())).await?;
        self.sign_as(&credential, service, request).await
    }

    pub async fn send(&self, service: Service, request: Request) -> Result<Response> {
        let signed = || self.sign(service, request.clone().retry_if(is_busy));
        self.credential.send(self.client_for(&request), signed, has_expired).await
    }

    /// A request to DynamoDB or KMS.
    pub fn operation(&self, service: Service, name: &str, input: &Value) -> Result<Request> {
        let (api, protocol) = match service {
            Service::Kms => ("TrentService", "1.1"),
            _ => ("DynamoDB_20120810", "1.0"),
        };
        Ok(Request::post(self.endpoint(service)?)
            .json(input)
            .header("content-type", format!("application/x-amz-json-{protocol}"))
            .header("x-amz-target", format!("{api}.{name}")))
    }

    async fn sign_as(
        &self,
        credential: &Credential,
        service: Service,
        mut request: Request,
    ) -> Result<Request> {
        const CONTENT_HASH: &str = "x-amz-content-sha256";
        if !request.headers.contains_key(CONTENT_HASH) {
            let hash = hex::encode(digest(&SHA256, &request.body));
            request = request.header(CONTENT_HASH, hash);
        }
        let signer = RequestSigner::new(service.name(), self.region_of(service));
        signing::sign(request, signer, credential).await
    }

    fn client_for(&self, request: &Request) -> &Client {
        if request.url.scheme() == "http" { &self.http } else { &self.https }
    }

    fn region_of(&self, service: Service) -> &str {
        let special = self.settings.sts_region.as_ref().filter(|_| service == Service::Sts);
        special.unwrap_or(&self.region)
    }

    fn custom_url(&self, service: Service) -> Option<Result<Url>> {
        let url = crate::parse_endpoint(self.settings.endpoints.get(&service)?);
        Some(url.map_err(|error| error.during(format!("the {} endpoint", service.name()))))
    }
}

impl Settings {
    fn client(
        &self,
        proxy: &Option<String>,
        variables: [&str; 2],
        environment: &Environment,
    ) -> Result<Client> {
        let mut options = Options::default();
        if let Some(path) = &self.ca_bundle {
            options.tls.roots = Roots::Only(environment.read_text(path)?);
        }
        if self.skips_tls_checks {
            options.tls.verify = Verify::Nothing;
        }
        let except = self.proxies.except.clone();
        let ambient = || environment.first(&variables).filter(|_| except.is_some());
        if let Some(text) = proxy.clone().or_else(ambient) {
            let scheme = if text.contains("://") { "" } else { "http://" };
            let url = Url::parse(&format!("{scheme}{text}")).map_err(|error| {
                Error::refused(format!("the proxy's URL is not valid: {error}"))
            })?;
            let except = except.or(environment.first(&["NO_PROXY", "no_proxy"]));
            let except = format!("{},localhost,127.0.0.0/8,::1", except.unwrap_or_default());
            options.proxy = Proxy::Given { url, except: Some(except) };
        }
        Ok(Client::new(options)?)
    }
}

fn has_expired(response: &Response) -> bool {
    let code = error_code(response);
    // The answer to a HEAD has no body to say so in.
    let may_have = response.status == 400 && response.body.is_empty();
    may_have || code.starts_with("ExpiredToken") || code == "TokenRefreshRequired"
}
