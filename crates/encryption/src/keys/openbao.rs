//! A data key from the transit engine of OpenBao or Vault.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use terrane_cloud_auth::{Error, Result, accepted};
use terrane_net::{Client, Identity, Options, Request, Roots, Tls, Url, Verify, join, parse_url};
use terrane_remote::argument::{count, text};
use terrane_remote::{Arguments, block_on};

use super::{Created, Description, Keys, Kind, Metadata, Provider, encoded, required};
use crate::binary::Binary;

pub(super) const KIND: Kind = Kind {
    name: "openbao",
    arguments: &[
        text("key_name"),
        count("key_length").or("32"),
        text("address").env(&["BAO_ADDR", "VAULT_ADDR"]).or("https://127.0.0.1:8200"),
        text("token").env(&["BAO_TOKEN", "VAULT_TOKEN"]),
        text("transit_engine_path").or("/transit"),
        text("associated_data"),
    ],
    is_chained: false,
    build,
};

struct Transit {
    arguments: Arguments,
    client: Client,
    engine: Url,
    key_name: String,
    length: usize,
    associated_data: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Wrapped {
    ciphertext: Binary,
    #[serde(skip_serializing_if = "Option::is_none")]
    associated_data: Option<String>,
}

#[derive(Deserialize)]
struct Answer<T> {
    data: T,
}

fn build(arguments: &Arguments, _: Option<Keys>) -> Result<Box<dyn Provider>> {
    let Some(length @ (16 | 32 | 64)) = arguments.count("key_length") else {
        return Err(Error::refused("key_length must be 16, 32 or 64"));
    };
    let path = format!("v1/{}", arguments.string("transit_engine_path"));
    let address = parse_url(&arguments.string("address"))?;
    Ok(Box::new(Transit {
        client: Client::new(Options { tls: tls(arguments)?, ..Options::default() })?,
        engine: join(&address, path.split('/').filter(|segment| !segment.is_empty()))?,
        key_name: required(arguments, "key_name")?,
        length: length as usize,
        associated_data: encoded(arguments, "associated_data")?,
        arguments: arguments.clone(),
    }))
}

fn variable(arguments: &Arguments, name: &str) -> Option<String> {
    arguments.environment().first(&[&format!("BAO_{name}"), &format!("VAULT_{name}")])
}

fn tls(arguments: &Arguments) -> Result<Tls> {
    let setting = |name| variable(arguments, name);
    let file =
        |name| setting(name).map(|path| arguments.environment().read_text(&path)).transpose();
    let identity = file("CLIENT_CERT")?.zip(file("CLIENT_KEY")?);
    let skips = matches!(setting("SKIP_VERIFY").as_deref(), Some("1" | "true" | "True" | "TRUE"));
    Ok(Tls {
        roots: file("CACERT")?.or(setting("CACERT_BYTES")).map_or(Roots::System, Roots::Only),
        identity: identity.map(|(certificate, key)| Identity { certificate, key: key.into() }),
        verify: if skips { Verify::Nothing } else { Verify::Full },
        server_name: setting("TLS_SERVER_NAME"),
    })
}

impl Transit {
    fn call<T: DeserializeOwned>(
        &self,
        operation: &str,
        mut input: serde_json::Value,
        associated_data: &Option<String>,
    ) -> Result<T> {
        if let Some(data) = associated_data {
            input["associated_data"] = json!(data);
        }
        let url = join(&self.engine, operation.split('/').chain([&*self.key_name]))?;
        let headers = [
            ("x-vault-request", Some("true".to_owned())),
            ("x-vault-token", self.arguments.owned("token")),
            ("x-vault-namespace", variable(&self.arguments, "NAMESPACE")),
        ];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let request = headers.fold(Request::put(url), |it, (name, value)| it.header(name, value));
        Ok(accepted(block_on(self.client.send(request.json(&input)))?)?.json::<Answer<T>>()?.data)
    }
}

impl Provider for Transit {
    fn create(&self, _: &mut Metadata) -> Result<Created> {
        #[derive(Deserialize)]
        struct Generated {
            plaintext: Binary,
            ciphertext: String,
        }
        let (input, associated_data) = (json!({ "bits": self.length * 8 }), &self.associated_data);
        let key: Generated = self.call("datakey/plaintext", input, associated_data)?;
        let ciphertext = Binary(key.ciphertext.into());
        let wrapped = Wrapped { ciphertext, associated_data: associated_data.clone() };
        Ok(Created::new(key.plaintext, wrapped))
    }

    fn recover(&self, description: Description, _: &Metadata) -> Result<Binary> {
        #[derive(Deserialize)]
        struct Decrypted {
            plaintext: Binary,
        }
        let Wrapped { ciphertext, associated_data } = description.read()?;
        let input = json!({ "ciphertext": String::from_utf8_lossy(&ciphertext.0) });
        Ok(self.call::<Decrypted>("decrypt", input, &associated_data)?.plaintext)
    }

    fn length(&self) -> Option<usize> {
        Some(self.length)
    }
}
