//! Requests to the blobs of a storage account.

use base64::prelude::*;
use reqsign_azure_storage::{Credential, RequestSigner};
use serde::Deserialize;
use serde_json::Value;
use terrane_net::{Client, Request, Response, Secret, Url, join, parse_url};

use super::{Azure, Cloud, Identity};
use crate::renewal::{Expiring, Renewed};
use crate::{Environment, Error, Result, accepted, error_code, signing};

const BLOB_API: &str = "2023-11-03";
const MANAGER_API: &str = "2023-05-01";

pub struct Account {
    pub name: String,
    pub resource_group: Option<String>,
    pub access: Access,
    /// Whether to ask the resource manager for the account's address, as DNS zone endpoints need.
    pub looks_up_endpoint: bool,
}

pub enum Access {
    Key(Secret),
    /// A shared access signature.
    Signature(Secret),
    /// The identity's own token.
    Token,
    /// The account's key, which the identity asks the resource manager for.
    LookedUpKey,
}

pub struct Storage {
    account: Account,
    endpoint: Url,
    manager: Azure,
    blobs: Azure,
    key: Renewed<Secret>,
}

impl Storage {
    pub async fn new(
        account: Account,
        cloud: &Cloud,
        identity: &Identity,
        environment: &Environment,
        client: &Client,
    ) -> Result<Self> {
        if let Access::Key(key) = &account.access
            && BASE64_STANDARD.decode(key.expose().trim()).is_err()
        {
            return Err(Error::refused(
                "access_key (or ARM_ACCESS_KEY) is not Base64. Give the account's whole key, and \
                 not its connection string",
            ));
        }
        let service = |audience| Azure::new(cloud, identity, audience, environment, client);
        let mut storage = Self {
            endpoint: parse_url(&format!(
                "https://{}.blob.{}",
                account.name, cloud.storage_domain
            ))?,
            manager: service(&cloud.manager_audience),
            blobs: service("https://storage.azure.com"),
            key: Renewed::default(),
            account,
        };
        if storage.account.looks_up_endpoint {
            let response = storage.manage(Request::get, None).await?;
            let account: Value = response.json()?;
            let url = account.pointer("/properties/primaryEndpoints/blob").and_then(Value::as_str);
            storage.endpoint =
                parse_url(url.ok_or(response.malformed("it has no blob endpoint"))?)?;
        }
        Ok(storage)
    }

    pub fn endpoint(&self) -> &Url {
        &self.endpoint
    }

    pub async fn send(&self, request: Request) -> Result<Response> {
        let (mut request, client) = (request.header("x-ms-version", BLOB_API), &self.blobs.client);
        match &self.account.access {
            Access::Token => self.blobs.send(request).await,
            Access::Signature(signature) => {
                let own = request.url.query().into_iter();
                let query = own.chain([signature.expose().trim().trim_start_matches('?')]);
                let query = Vec::from_iter(query).join("&");
                request.url.set_query(Some(&query));
                Ok(client.send(request).await?)
            }
            Access::Key(key) => client.send_with(|| self.sign(request.clone(), key)).await,
            Access::LookedUpKey => {
                let signed = || async {
                    let key = self.key.get(self.look_up_key()).await?;
                    self.sign(request.clone(), &key).await
                };
                let was_rotated = |it: &Response| error_code(it) == "AuthenticationFailed";
                self.key.send(client, signed, was_rotated).await
            }
        }
    }

    async fn sign(&self, request: Request, key: &Secret) -> Result<Request> {
        let length = request.body.len();
        let request = match length {
            0 => request,
            _ => request.header("content-length", length.to_string()),
        };
        let credential = Credential::with_shared_key(&self.account.name, key.expose().trim());
        signing::sign(request, RequestSigner::new(), &credential).await
    }

    async fn look_up_key(&self) -> Result<Expiring<Secret>> {
        #[derive(Deserialize)]
        struct Keys {
            keys: Vec<Key>,
        }
        #[derive(Deserialize)]
        struct Key {
            value: Secret,
        }
        let response = self.manage(Request::post, Some("listKeys")).await?;
        let key = response.json::<Keys>()?.keys.into_iter().next();
        Ok(Expiring::never(key.ok_or(response.malformed("it has no keys"))?.value))
    }

    async fn manage(&self, method: fn(Url) -> Request, action: Option<&str>) -> Result<Response> {
        let group = self.account.resource_group.as_ref().ok_or_else(|| {
            Error::refused(
                "resource_group_name is needed to look up the storage account. To do without, \
                 give access_key or sas_token, or set use_azuread_auth",
            )
        })?;
        let subscription = self.manager.subscription().await?;
        let path = ["subscriptions", &subscription, "resourceGroups", group, "providers"];
        let path = path.into_iter().chain(["Microsoft.Storage", "storageAccounts"]);
        let url =
            join(&self.manager.cloud.manager, path.chain([&*self.account.name]).chain(action))?;
        let request = method(url).query("api-version", MANAGER_API).repeatable();
        accepted(self.manager.send(request).await?)
    }
}
