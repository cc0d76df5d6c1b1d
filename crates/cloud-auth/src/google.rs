//! Google Cloud: a token from a setting, a credentials file or the machine, perhaps exchanged for
//! that of a service account.

use reqsign_core::ProvideCredential;
use reqsign_core::time::Timestamp;
use reqsign_google::{Credential, ServiceAccountTokenCredentialProvider, StaticCredentialProvider};
use serde::Deserialize;
use serde_json::json;
use terrane_net::{Client, Request, Response, Secret, Url, join, parse_url};

use crate::oauth::{Grant, is_unauthorized, signed_token};
use crate::renewal::{Expiring, Renewed};
use crate::signing::pem_key;
use crate::{Environment, Error, Result, accepted, metadata_client, parse_endpoint, signing};

const PUBLIC_UNIVERSE: &str = "googleapis.com";
const PUBLIC_TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

/// With neither a token nor credentials, the application default credentials are used.
#[derive(Clone, Default)]
pub struct Settings {
    pub access_token: Option<Secret>,
    /// A credentials file's name or content.
    pub credentials: Option<Secret>,
    /// The service account to act as, and those through which it is reached.
    pub impersonate: Option<String>,
    pub delegates: Vec<String>,
    pub universe_domain: Option<String>,
}

pub struct Google {
    settings: Settings,
    environment: Environment,
    client: Client,
    token: Renewed<Token>,
}

#[derive(Clone)]
struct Token {
    bearer: Secret,
    /// The project that pays for a user's requests.
    quota_project: Option<String>,
}

/// What is read of a credentials file before its type decides the rest.
#[derive(Deserialize)]
struct File {
    #[serde(rename = "type")]
    kind: String,
    quota_project_id: Option<String>,
    #[serde(alias = "token_url")]
    token_uri: Option<String>,
    refresh_token: Option<String>,
    client_id: Option<String>,
    client_secret: Option<String>,
}

impl Token {
    fn authorize(&self, request: Request) -> Request {
        let request = request.bearer(&self.bearer);
        match &self.quota_project {
            Some(project) => request.header("x-goog-user-project", project),
            None => request,
        }
    }
}

impl Google {
    pub fn new(settings: Settings, environment: &Environment, client: Client) -> Self {
        Self { settings, environment: environment.clone(), client, token: Renewed::default() }
    }

    /// The root of an API such as `storage`, with its version.
    pub fn endpoint(&self, host: &str, path: &str) -> Result<Url> {
        let ambient = || self.environment.get("GOOGLE_CLOUD_UNIVERSE_DOMAIN");
        let universe = self.settings.universe_domain.clone().or_else(ambient);
        parse_endpoint(&format!("{host}.{}/{path}", universe.as_deref().unwrap_or(PUBLIC_UNIVERSE)))
    }

    /// Like [`Self::endpoint`], unless the variable that Google's provider reads names another.
    pub fn endpoint_or(&self, variable: &str, host: &str) -> Result<Url> {
        let custom = self.environment.get(variable);
        custom.map_or_else(|| self.endpoint(host, "v1"), |url| parse_endpoint(&url))
    }

    pub async fn authorize(&self, request: Request) -> Result<Request> {
        Ok(self.token.get(Box::pin(self.find_token())).await?.authorize(request))
    }

    pub async fn send(&self, request: Request) -> Result<Response> {
        self.token.send(&self.client, || self.authorize(request.clone()), is_unauthorized).await
    }

    async fn find_token(&self) -> Result<Expiring<Token>> {
        let own = self.own_token().await?;
        let Some(account) = &self.settings.impersonate else { return Ok(own) };
        let token = self.impersonate(account, &own.value).await;
        token.map_err(|error| error.during(format!("cannot impersonate {account:?}")))
    }

    async fn own_token(&self) -> Result<Expiring<Token>> {
        let plain = |bearer| Token { bearer, quota_project: None };
        if let Some(token) = &self.settings.access_token {
            return Ok(Expiring::never(plain(token.expose().trim().into())));
        }
        let environment = &self.environment;
        let folder = environment.get("CLOUDSDK_CONFIG").unwrap_or("~/.config/gcloud".into());
        let usual = format!("{folder}/application_default_credentials.json");
        let text = if let Some(setting) = &self.settings.credentials {
            environment.file_or_text(setting.expose())?
        } else if let Some(path) = environment.get("GOOGLE_APPLICATION_CREDENTIALS") {
            // The variable is often given the content by mistake, so it is not quoted.
            let unread = "GOOGLE_APPLICATION_CREDENTIALS does not name a file that can be read";
            environment.read_text(&path).map_err(|_| Error::refused(unread))?
        } else if environment.path(&usual).exists() {
            environment.read_text(&usual)?
        } else {
            return Ok(self.machine_token().await?.map(plain));
        };
        self.redeem(&text).await.map_err(|error| error.during("the Google credentials"))
    }

    async fn machine_token(&self) -> Result<Expiring<Secret>> {
        let host = self.environment.get("GCE_METADATA_HOST").unwrap_or("169.254.169.254".into());
        let path = "computeMetadata/v1/instance/service-accounts/default/token";
        let request = Request::get(parse_url(&format!("http://{host}/{path}"))?);
        let request = request.header("metadata-flavor", "Google");
        Grant::request(&metadata_client()?, request).await.map_err(|error| {
            Error::refused(format!(
                "no Google credentials were found. Run \"gcloud auth application-default login\", \
                 or set GOOGLE_APPLICATION_CREDENTIALS. As for the machine's own account: {error}"
            ))
        })
    }

    async fn redeem(&self, text: &str) -> Result<Expiring<Token>> {
        let file: File = serde_json::from_str(text).map_err(|_| {
            Error::refused("they are neither a credentials file's name nor its JSON content")
        })?;
        let token_url = file.token_uri.as_deref().unwrap_or(PUBLIC_TOKEN_URL);
        let bearer = if file.kind.ends_with("authorized_user") {
            let [token, id, secret] = [&file.refresh_token, &file.client_id, &file.client_secret]
                .map(|text| text.as_deref().unwrap_or_default());
            let request = Request::post(parse_url(token_url)?);
            let grant = [("grant_type", "refresh_token"), ("refresh_token", token)];
            let request = match file.kind.as_str() {
                "authorized_user" => {
                    request.form([grant, [("client_id", id), ("client_secret", secret)]].concat())
                }
                _ => request.basic(id, &secret.into()).form(grant),
            };
            Grant::request(&self.client, request).await?
        } else {
            self.exchange(text, token_url).await?
        };
        let billed = self.environment.get("GOOGLE_CLOUD_QUOTA_PROJECT").or(file.quota_project_id);
        Ok(bearer.map(|bearer| Token { bearer, quota_project: billed }))
    }

    /// Keys of service accounts, external accounts and impersonated accounts.
    async fn exchange(&self, text: &str, token_url: &str) -> Result<Expiring<Secret>> {
        let context = signing::context(&self.environment, &self.client);
        let present = |it: Option<Credential>| it.ok_or_else(|| Error::refused("they are empty"));
        let file = StaticCredentialProvider::new(text).with_scope(SCOPE);
        let mut credential = present(file.provide_credential(&context).await?)?;
        if let Some(account) = credential.service_account().cloned() {
            // Other universes have no token server, and accept what the key itself has signed.
            if credential.universe_domain() != PUBLIC_UNIVERSE {
                let (name, key) = (account.client_email(), pem_key(account.private_key())?);
                let claims = json!({ "iss": name, "sub": name, "scope": SCOPE });
                return signed_token(&key, json!({ "kid": account.private_key_id() }), claims);
            }
            let provider = ServiceAccountTokenCredentialProvider::new(account).with_scope(SCOPE);
            let provider = provider.with_token_uri(token_url)?;
            credential = present(provider.provide_credential(&context).await?)?;
        }
        let token = credential.token().ok_or_else(|| Error::refused("they give no token"))?;
        let expires = token.expires_at().map(Timestamp::as_system_time);
        Ok(Expiring { value: token.access_token().into(), expires })
    }

    async fn impersonate(&self, account: &str, own: &Token) -> Result<Expiring<Token>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Generated {
            access_token: Secret,
            expire_time: String,
        }
        let api = self.endpoint_or("GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT", "iamcredentials")?;
        let url =
            method_url(&api, ["projects", "-", "serviceAccounts", account], "generateAccessToken")?;
        let full_name = |name: &String| match name.starts_with("projects/") {
            true => name.clone(),
            false => format!("projects/-/serviceAccounts/{name}"),
        };
        let delegates = Vec::from_iter(self.settings.delegates.iter().map(full_name));
        let request = Request::post(url).json(&json!({ "scope": [SCOPE], "delegates": delegates }));
        let response = self.client.send(own.authorize(request).repeatable()).await?;
        let generated: Generated = accepted(response)?.json()?;
        Ok(Expiring {
            value: Token { bearer: generated.access_token, quota_project: None },
            expires: Some(generated.expire_time.parse::<Timestamp>()?.as_system_time()),
        })
    }
}

/// The URL of a call such as `keys/k:encrypt`.
pub fn method_url<'a>(
    api: &Url,
    resource: impl IntoIterator<Item = &'a str>,
    method: &str,
) -> Result<Url> {
    let mut url = join(api, resource)?;
    url.set_path(&format!("{}:{method}", url.path()));
    Ok(url)
}
