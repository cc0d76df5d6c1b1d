//! The ways to get a token from Entra ID, in the order of the peers.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use terrane_net::{Request, Secret, Url, join, parse_url};

use super::Azure;
use crate::oauth::{Grant, signed_token};
use crate::program::{self, Command};
use crate::renewal::Expiring;
use crate::{Environment, Error, Result, accepted, metadata_client};

#[derive(Clone, Default)]
pub struct Identity {
    pub tenant: Option<String>,
    pub subscription: Option<String>,
    pub client_id: Text,
    pub client_secret: Text,
    /// A PKCS #12 archive: in base 64, or a file.
    pub certificate: Text,
    pub certificate_password: Secret,
    pub oidc: Option<Oidc>,
    pub uses_aks: bool,
    pub uses_managed: bool,
    pub managed_endpoint: Option<String>,
    pub uses_cli: bool,
}

/// A setting that may be given itself, in a file, or both ways alike.
#[derive(Clone, Default)]
pub struct Text {
    pub given: Option<Secret>,
    pub file: Option<String>,
}

/// A token from another issuer, or where a CI service hands one out.
#[derive(Clone, Default)]
pub struct Oidc {
    pub token: Text,
    pub request_url: Option<String>,
    pub request_token: Option<Secret>,
    /// Azure DevOps needs this; without it, the request is that of GitHub Actions.
    pub service_connection: Option<String>,
}

enum Proof {
    Secret(Secret),
    Assertion(Secret),
}

impl Text {
    fn read(&self, what: &str, environment: &Environment) -> Result<Option<Secret>> {
        let stored = self.file.as_ref().map(|path| environment.read_text(path)).transpose()?;
        match (&self.given, stored.map(Secret::new)) {
            (Some(given), Some(stored)) if given.expose().trim() != stored.expose() => {
                Err(Error::refused(format!(
                    "the {what} differs from the one in its file: give only one"
                )))
            }
            (given, stored) => Ok(stored.or_else(|| given.clone())),
        }
    }
}

impl Azure {
    pub(super) async fn find_token(&self) -> Result<Expiring<Secret>> {
        let (identity, environment) = (&self.identity, &self.environment);
        let from_aks = |name| environment.get(name).filter(|_| identity.uses_aks);
        let client_id = identity.client_id.read("client ID", environment)?;
        let client_id = client_id.map(|id| id.expose().to_owned()).or(from_aks("AZURE_CLIENT_ID"));
        let tenant = identity.tenant.clone().or(from_aks("AZURE_TENANT_ID"));
        if let Some((client_id, tenant)) = client_id.as_ref().zip(tenant.as_ref()) {
            let url = join(&self.cloud.login, [tenant, "oauth2", "v2.0", "token"])?;
            if let Some(proof) = self.proof(client_id, &url).await? {
                let token = self.sign_in(client_id, url, &proof).await;
                return token.map_err(|it| it.during(format!("cannot sign in as {client_id:?}")));
            }
        }
        if identity.uses_managed {
            let token = self.managed_token(client_id).await;
            return token.map_err(|error| error.during("the managed identity"));
        }
        let advice = "no Azure credentials were found. Run \"az login\", or set client_id and \
                      tenant_id with a secret, a certificate or use_oidc, or set use_msi";
        if !identity.uses_cli {
            return Err(Error::refused(advice));
        }
        self.cli_token().await.map_err(|error| error.during(format!("{advice}. As for the CLI")))
    }

    async fn proof(&self, client_id: &str, token_url: &Url) -> Result<Option<Proof>> {
        let (identity, environment) = (&self.identity, &self.environment);
        if let Some(archive) = self.certificate_archive()? {
            let password = identity.certificate_password.expose();
            let assertion = certify(&archive, password, client_id, token_url)?;
            return Ok(Some(Proof::Assertion(assertion)));
        }
        if let Some(secret) = identity.client_secret.read("client secret", environment)? {
            return Ok(Some(Proof::Secret(secret)));
        }
        if let Some(oidc) = &identity.oidc
            && let Some(token) = self.oidc_token(oidc).await?
        {
            return Ok(Some(Proof::Assertion(token)));
        }
        let file = environment.get("AZURE_FEDERATED_TOKEN_FILE").filter(|_| identity.uses_aks);
        file.map(|path| Ok(Proof::Assertion(environment.read_text(&path)?.into()))).transpose()
    }

    fn certificate_archive(&self) -> Result<Option<Vec<u8>>> {
        let Text { given, file } = &self.identity.certificate;
        let Some(text) = given else {
            return file.as_ref().map(|path| self.environment.read(path)).transpose();
        };
        let archive = BASE64_STANDARD.decode(text.expose().replace(char::is_whitespace, ""));
        archive.map(Some).map_err(|_| Error::refused("the client certificate is not in base 64"))
    }

    async fn oidc_token(&self, oidc: &Oidc) -> Result<Option<Secret>> {
        #[derive(Deserialize)]
        struct Issued {
            #[serde(alias = "oidcToken")]
            value: Secret,
        }
        if let Some(token) = oidc.token.read("OIDC token", &self.environment)? {
            return Ok(Some(token));
        }
        let (Some(url), Some(bearer)) = (&oidc.request_url, &oidc.request_token) else {
            return Ok(None);
        };
        let url = parse_url(url)?;
        let request = match &oidc.service_connection {
            Some(id) => Request::post(url)
                .query("api-version", "7.1")
                .query("serviceConnectionId", id)
                .header("content-type", "application/json"),
            None if url.query_pairs().any(|(name, _)| name == "audience") => Request::get(url),
            None => Request::get(url).query("audience", &self.cloud.exchange_audience),
        };
        let response = self.client.send(request.bearer(bearer).repeatable()).await?;
        let response = accepted(response).map_err(|it| it.during("cannot get an OIDC token"))?;
        Ok(Some(response.json::<Issued>()?.value))
    }

    async fn sign_in(&self, client_id: &str, url: Url, proof: &Proof) -> Result<Expiring<Secret>> {
        let scope = format!("{}/.default", self.audience);
        let mut form =
            vec![("grant_type", "client_credentials"), ("client_id", client_id), ("scope", &scope)];
        match proof {
            Proof::Secret(secret) => form.push(("client_secret", secret.expose())),
            Proof::Assertion(token) => form.extend([
                ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
                ("client_assertion", token.expose()),
            ]),
        }
        Grant::request(&self.client, Request::post(url).form(form)).await
    }

    async fn managed_token(&self, client_id: Option<String>) -> Result<Expiring<Secret>> {
        let (given, environment) = (&self.identity.managed_endpoint, &self.environment);
        // App Service and Container Apps have an endpoint of their own, behind a secret.
        let hosted = environment.get("IDENTITY_ENDPOINT").zip(environment.get("IDENTITY_HEADER"));
        let is_other = environment.get("IDENTITY_SERVER_THUMBPRINT").is_some()
            || (hosted.is_none() && environment.get("IDENTITY_ENDPOINT").is_some());
        if is_other && environment.get("MSI_ENDPOINT").is_none() {
            return Err(Error::refused("those of Azure Arc and Service Fabric are not supported"));
        }
        let mut request = match hosted {
            Some((url, secret)) => Request::get(parse_url(given.as_ref().unwrap_or(&url))?)
                .query("api-version", "2019-08-01")
                .header("x-identity-header", secret),
            None => {
                let url = given.clone().or_else(|| environment.get("MSI_ENDPOINT"));
                let usual = "http://169.254.169.254/metadata/identity/oauth2/token";
                Request::get(parse_url(url.as_deref().unwrap_or(usual))?)
                    .query("api-version", "2018-02-01")
                    .header("metadata", "true")
            }
        };
        if let Some(id) = client_id {
            request = request.query("client_id", id);
        }
        Grant::request(&metadata_client()?, request.query("resource", &self.audience)).await
    }

    async fn cli_token(&self) -> Result<Expiring<Secret>> {
        // The CLI takes one or the other, and a subscription implies its tenant.
        let account = self.identity.subscription.as_ref().map(|id| format!("--subscription={id}"));
        let account = account.or(self.identity.tenant.as_ref().map(|id| format!("--tenant={id}")));
        let resource = format!("--resource={}", self.audience);
        let arguments = ["get-access-token", &resource].into_iter().chain(account.as_deref());
        Ok(self.ask_cli::<Grant>(arguments.collect()).await?.into_token())
    }

    /// The subscription that is set, or else the one that the CLI has selected.
    pub(super) async fn subscription(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Selected {
            id: String,
        }
        let advice = "subscription_id is needed to look up the storage account";
        match &self.identity.subscription {
            Some(id) => Ok(id.clone()),
            None if !self.identity.uses_cli => Err(Error::refused(advice)),
            None => match self.ask_cli::<Selected>(vec!["show"]).await {
                Ok(selected) => Ok(selected.id),
                Err(error) => Err(error.during(format!("{advice}. As for the CLI's"))),
            },
        }
    }

    async fn ask_cli<T: DeserializeOwned>(&self, arguments: Vec<&str>) -> Result<T> {
        let mut command = Command::new("az");
        command.envs(self.environment.get("PATH").map(|path| ("PATH", path)));
        command.arg("account").args(arguments).arg("--output=json");
        program::read_json(&program::run(command, Some(&[])).await?)
    }
}

/// An assertion signed with the key of a PKCS #12 archive.
fn certify(archive: &[u8], password: &str, client_id: &str, token_url: &Url) -> Result<Secret> {
    let fault = |text| Error::refused(format!("the client certificate {text}"));
    let store = KeyStore::from_pkcs12(archive, password, Pkcs12ImportPolicy::Strict)
        .map_err(|_| fault("is not a PKCS #12 archive, or its password is wrong"))?;
    let (_, chain) = store.private_key_chain().ok_or_else(|| fault("has no private key"))?;
    let certificate = chain.certs().first().ok_or_else(|| fault("has only a key"))?;
    let thumbprint = digest(&SHA1_FOR_LEGACY_USE_ONLY, certificate.as_der());
    let header = json!({ "x5t": BASE64_URL_SAFE_NO_PAD.encode(thumbprint) });
    let id = uuid::Uuid::new_v4().to_string();
    let claims =
        json!({ "aud": token_url.as_str(), "iss": client_id, "sub": client_id, "jti": id });
    Ok(signed_token(chain.key().as_der(), header, claims)?.value)
}
