//! Microsoft Azure: its clouds, identities in Entra ID, and access to a storage account.

mod identity;
mod storage;

use serde::Deserialize;
use terrane_net::{Client, Request, Response, Secret, Url, join, parse_url};

pub use self::identity::{Identity, Oidc, Text};
pub use self::storage::{Access, Account, Storage};
use crate::oauth::is_unauthorized;
use crate::renewal::Renewed;
use crate::{Environment, Error, Result, accepted, parse_endpoint};

/// One of Azure's separate installations.
#[derive(Clone)]
pub struct Cloud {
    login: Url,
    manager: Url,
    /// What tokens for the resource manager are made out to.
    manager_audience: String,
    storage_domain: String,
    /// What tokens from another issuer must be made out to.
    exchange_audience: String,
}

impl Cloud {
    pub fn named(name: &str) -> Result<Self> {
        let (login, manager, domain, exchange) = match name.to_lowercase().as_str() {
            "public" | "global" | "canary" => {
                ("login.microsoftonline.com", "management.azure.com", "core.windows.net", "")
            }
            "usgovernment" | "usgovernmentl4" | "usgovernmentl5" | "dod" => (
                "login.microsoftonline.us",
                "management.usgovcloudapi.net",
                "core.usgovcloudapi.net",
                "USGov",
            ),
            "china" => (
                "login.chinacloudapi.cn",
                "management.chinacloudapi.cn",
                "core.chinacloudapi.cn",
                "China",
            ),
            _ => {
                return Err(Error::refused(format!(
                    "{name:?} is not an Azure environment: choose public, usgovernment or china"
                )));
            }
        };
        Ok(Self {
            login: parse_endpoint(login)?,
            manager: parse_endpoint(manager)?,
            manager_audience: format!("https://{manager}"),
            storage_domain: domain.to_owned(),
            exchange_audience: format!("api://AzureADTokenExchange{exchange}"),
        })
    }

    /// Asks a cloud's resource manager to describe it.
    pub async fn discover(host: &str, client: &Client) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Description {
            resource_manager: Option<String>,
            authentication: Authentication,
            suffixes: Suffixes,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Authentication {
            login_endpoint: String,
            audiences: Vec<String>,
        }
        #[derive(Deserialize)]
        struct Suffixes {
            storage: String,
        }
        let host = parse_endpoint(host)?;
        let request = Request::get(join(&host, ["metadata", "endpoints"])?);
        let response = accepted(client.send(request.query("api-version", "2022-09-01")).await?)?;
        let Description { resource_manager, authentication, suffixes } = response.json()?;
        let manager = resource_manager.map_or(Ok(host), |url| parse_url(&url))?;
        let login = parse_url(&authentication.login_endpoint)?;
        let mut known = ["usgovernment", "china"].into_iter().flat_map(Self::named);
        let like = known.find(|cloud| cloud.login == login).map_or(Self::named("public"), Ok)?;
        let audience = authentication.audiences.into_iter().next();
        Ok(Self {
            manager_audience: audience.unwrap_or_else(|| manager.to_string()),
            storage_domain: suffixes.storage,
            login,
            manager,
            ..like
        })
    }
}

/// An identity's requests to one service.
pub struct Azure {
    cloud: Cloud,
    identity: Identity,
    audience: String,
    environment: Environment,
    client: Client,
    token: Renewed<Secret>,
}

impl Azure {
    /// `audience` names the service, such as `https://vault.azure.net`.
    pub fn new(
        cloud: &Cloud,
        identity: &Identity,
        audience: &str,
        environment: &Environment,
        client: &Client,
    ) -> Self {
        Self {
            cloud: cloud.clone(),
            identity: identity.clone(),
            audience: audience.to_owned(),
            environment: environment.clone(),
            client: client.clone(),
            token: Renewed::default(),
        }
    }

    pub async fn send(&self, request: Request) -> Result<Response> {
        let authorized = || async {
            Ok(request.clone().bearer(&self.token.get(Box::pin(self.find_token())).await?))
        };
        self.token.send(&self.client, authorized, is_unauthorized).await
    }
}
