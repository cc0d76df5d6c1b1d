//! A random key, encrypted by an Azure key vault or managed HSM.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::json;
use terrane_cloud_auth::azure::Azure;
use terrane_cloud_auth::{Error, Result, accepted};
use terrane_net::{Client, Request, Url, join, parse_url};
use terrane_remote::accounts::azure;
use terrane_remote::argument::{count, flag, joined, text};
use terrane_remote::{Argument, Arguments, block_on};
use tokio::sync::OnceCell;

use super::{Created, Description, Keys, Kind, Metadata, Provider, required, within};
use crate::binary::Binary;

pub(super) const KIND: Kind =
    Kind { name: "azure_vault", arguments: &ARGUMENTS, is_chained: false, build };

const ARGUMENTS: [Argument; azure::ARGUMENTS.len() + OWN.len()] = joined(azure::ARGUMENTS, OWN);

const OWN: &[Argument] = &[
    text("vault_uri"),
    text("vault_key_name"),
    count("key_length"),
    flag("symmetric"),
    count("symmetric_key_size"),
];

struct Vault {
    arguments: Arguments,
    url: Url,
    key_name: String,
    algorithm: String,
    length: usize,
    azure: OnceCell<Azure>,
}

#[derive(Serialize, Deserialize)]
struct Wrapped {
    ciphertext: Binary,
    iv: Option<Binary>,
    authentication_tag: Option<Binary>,
    additional_authenticated_data: Option<Binary>,
    #[serde(default)]
    key_version: String,
    #[serde(default)]
    algo: String,
}

/// Its bytes are in the base 64 of URLs.
#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    kid: String,
    value: String,
    iv: Option<String>,
    tag: Option<String>,
    aad: Option<String>,
}

fn build(arguments: &Arguments, _: Option<Keys>) -> Result<Box<dyn Provider>> {
    let algorithm = match (arguments.flag("symmetric"), arguments.count("symmetric_key_size")) {
        (false, _) => "RSA-OAEP-256".to_owned(),
        (true, Some(bits @ (128 | 192 | 256))) => format!("A{bits}GCM"),
        (true, _) => return Err(Error::refused("symmetric_key_size must be 128, 192 or 256")),
    };
    Ok(Box::new(Vault {
        url: parse_url(&required(arguments, "vault_uri")?)?,
        key_name: required(arguments, "vault_key_name")?,
        length: within(arguments, "key_length", 1..=1024)? as usize,
        algorithm,
        arguments: arguments.clone(),
        azure: OnceCell::new(),
    }))
}

fn encode(bytes: &Binary) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(&bytes.0)
}

fn decode(text: &str) -> Result<Binary> {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('='));
    bytes.map(Binary).map_err(|_| Error::refused("the vault's answer is not in base 64"))
}

impl Vault {
    async fn connect(&self) -> Result<Azure> {
        let (arguments, client) = (&self.arguments, Client::default());
        // Tokens are made out to the domain that all vaults of its cloud share.
        let host = self.url.host_str().unwrap_or_default();
        let audience = format!("https://{}", host.split_once('.').map_or(host, |it| it.1));
        let (cloud, identity) =
            (azure::cloud(arguments, &client).await?, azure::identity(arguments));
        Ok(Azure::new(&cloud, &identity, &audience, &arguments.environment(), &client))
    }

    /// An empty version means the present one.
    fn call(&self, version: &str, operation: &str, input: serde_json::Value) -> Result<Answer> {
        let path = ["keys", &self.key_name, version, operation];
        let request = Request::post(join(&self.url, path.iter().filter(|it| !it.is_empty()))?);
        let request = request.query("api-version", "7.5").json(&input).repeatable();
        let sent =
            async { self.azure.get_or_try_init(|| self.connect()).await?.send(request).await };
        Ok(accepted(block_on(sent)?)?.json()?)
    }
}

impl Provider for Vault {
    fn create(&self, _: &mut Metadata) -> Result<Created> {
        let key = Binary::random(self.length);
        let input = json!({ "alg": self.algorithm, "value": encode(&key) });
        let answer = self.call("", "encrypt", input)?;
        let optional = |text: Option<String>| text.as_deref().map(decode).transpose();
        let wrapped = Wrapped {
            ciphertext: decode(&answer.value)?,
            iv: optional(answer.iv)?,
            authentication_tag: optional(answer.tag)?,
            additional_authenticated_data: optional(answer.aad)?,
            // The ID is `https://HOST/keys/NAME/VERSION`.
            key_version: answer.kid.split('/').nth(5).unwrap_or_default().to_owned(),
            algo: self.algorithm.clone(),
        };
        Ok(Created::new(key, wrapped))
    }

    fn recover(&self, description: Description, _: &Metadata) -> Result<Binary> {
        let wrapped: Wrapped = description.read()?;
        let algorithm = if wrapped.algo.is_empty() { &self.algorithm } else { &wrapped.algo };
        let mut input = json!({ "alg": algorithm, "value": encode(&wrapped.ciphertext) });
        for (name, bytes) in [
            ("iv", &wrapped.iv),
            ("tag", &wrapped.authentication_tag),
            ("aad", &wrapped.additional_authenticated_data),
        ] {
            if let Some(bytes) = bytes {
                input[name] = encode(bytes).into();
            }
        }
        decode(&self.call(&wrapped.key_version, "decrypt", input)?.value)
    }

    fn length(&self) -> Option<usize> {
        Some(self.length)
    }
}
