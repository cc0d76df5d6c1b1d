//! A random key, encrypted by Google's Cloud KMS.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use terrane_cloud_auth::google::{Google, method_url};
use terrane_cloud_auth::{Result, accepted};
use terrane_net::{Client, Request};
use terrane_remote::accounts::google;
use terrane_remote::argument::{count, joined, text};
use terrane_remote::{Argument, Arguments, block_on};

use super::{Created, Description, Keys, Kind, Metadata, Provider, encoded, required, within};
use crate::binary::Binary;

pub(super) const KIND: Kind =
    Kind { name: "gcp_kms", arguments: &ARGUMENTS, is_chained: false, build };

const ARGUMENTS: [Argument; google::ARGUMENTS.len() + OWN.len()] = joined(google::ARGUMENTS, OWN);

const OWN: &[Argument] = &[
    text("kms_encryption_key"),
    count("key_length"),
    text("additional_authenticated_data"),
    text("credentials").env(&["GOOGLE_CREDENTIALS"]),
];

struct Kms {
    google: Google,
    key_name: String,
    length: usize,
    authenticated: Option<String>,
}

/// As the service answers, and as it is stored.
#[derive(Serialize, Deserialize)]
struct Wrapped {
    ciphertext: Binary,
}

#[derive(Serialize, Deserialize)]
struct Unwrapped {
    plaintext: Binary,
}

fn build(arguments: &Arguments, _: Option<Keys>) -> Result<Box<dyn Provider>> {
    let settings = google::settings(arguments);
    Ok(Box::new(Kms {
        google: Google::new(settings, &arguments.environment(), Client::default()),
        key_name: required(arguments, "kms_encryption_key")?,
        length: within(arguments, "key_length", 1..=1024)? as usize,
        authenticated: encoded(arguments, "additional_authenticated_data")?,
    }))
}

impl Kms {
    fn call<T: DeserializeOwned>(&self, method: &str, mut input: serde_json::Value) -> Result<T> {
        if let Some(data) = &self.authenticated {
            input["additionalAuthenticatedData"] = json!(data);
        }
        let api = self.google.endpoint_or("GOOGLE_KMS_CUSTOM_ENDPOINT", "cloudkms")?;
        let request = Request::post(method_url(&api, self.key_name.split('/'), method)?);
        Ok(accepted(block_on(self.google.send(request.json(&input).repeatable()))?)?.json()?)
    }
}

impl Provider for Kms {
    fn create(&self, _: &mut Metadata) -> Result<Created> {
        let key = Unwrapped { plaintext: Binary::random(self.length) };
        let wrapped: Wrapped = self.call("encrypt", json!(key))?;
        Ok(Created::new(key.plaintext, wrapped))
    }

    fn recover(&self, description: Description, _: &Metadata) -> Result<Binary> {
        Ok(self.call::<Unwrapped>("decrypt", json!(description.read::<Wrapped>()?))?.plaintext)
    }

    fn length(&self) -> Option<usize> {
        Some(self.length)
    }
}
