//! Consul's HTTP API: finding the agent, keys and transactions.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use terrane_net::{
    Client, Identity, Method, Options, Request, Response, Retry, Roots, Secret, StatusCode, Tls,
    Url, Verify, join, parse_url, redact,
};

use crate::settings::arguments::read_file;
use crate::{Arguments, Fault, MAX_STATE_BYTES};

pub(super) struct Agent {
    client: Client,
    base: Url,
    token: Option<Secret>,
    login: Option<Secret>,
    /// The datacenter, namespace and partition, as query parameters.
    scope: Vec<(&'static str, String)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Entry {
    pub modify_index: u64,
    /// The holder of the key's lock.
    pub session: Option<String>,
    #[serde(default, deserialize_with = "from_base64")]
    pub value: Vec<u8>,
}

fn from_base64<'de, D: serde::Deserializer<'de>>(text: D) -> Result<Vec<u8>, D::Error> {
    let text = Option::<String>::deserialize(text)?.unwrap_or_default();
    BASE64_STANDARD.decode(text).map_err(serde::de::Error::custom)
}

pub(super) enum Outcome {
    /// With the index of the last key that was written.
    Done(u64),
    /// Nothing was done, because of the operation at this position.
    Stopped(usize),
}

impl Agent {
    pub fn new(arguments: &Arguments) -> Result<Self, Fault> {
        let variable = |name| arguments.surroundings.variable(name);
        let is_set_to = |name, words: [&str; 3]| {
            variable(name).is_some_and(|text| words.contains(&text.to_lowercase().as_str()))
        };
        let usual = if is_set_to("CONSUL_HTTP_SSL", ["1", "t", "true"]) { "https" } else { "http" };
        let scheme = arguments.text("scheme").unwrap_or(usual);
        let address = arguments.string("address");
        let (url, unix_socket) = match address.split_once("://") {
            Some(("unix", path)) => (format!("{scheme}://localhost"), Some(path.into())),
            // Asking for TLS in either place is enough.
            Some(("http", rest)) => (format!("{scheme}://{rest}"), None),
            Some(_) => (address.clone(), None),
            None => (format!("{scheme}://{address}"), None),
        };

        let file = |name| arguments.text(name).map(|path| read_file(path.as_ref())).transpose();
        let identity = match (file("cert_file")?, file("key_file")?) {
            (Some(certificate), Some(key)) => Some(Identity { certificate, key: key.into() }),
            (None, None) => None,
            _ => return Err(Fault::Refused("cert_file and key_file go together.".into())),
        };
        let roots = match (file("ca_file")?, variable("CONSUL_CAPATH")) {
            (Some(pem), _) => Roots::Only(pem),
            (None, Some(folder)) => Roots::Only(read_folder(folder.as_ref())?),
            (None, None) => Roots::System,
        };
        let is_trusting = is_set_to("CONSUL_HTTP_SSL_VERIFY", ["0", "f", "false"]);
        let verify = if is_trusting { Verify::Nothing } else { Verify::Full };
        let tls = Tls { roots, identity, verify, server_name: variable("CONSUL_TLS_SERVER_NAME") };

        let token = match (arguments.text("access_token"), variable("CONSUL_HTTP_TOKEN_FILE")) {
            (Some(token), _) => Some(token.into()),
            (None, Some(path)) => Some(read_file(path.as_ref())?.trim().into()),
            (None, None) => variable("CONSUL_HTTP_TOKEN").map(Secret::new),
        };
        let scope = [
            ("dc", arguments.owned("datacenter")),
            ("ns", variable("CONSUL_NAMESPACE")),
            ("partition", variable("CONSUL_PARTITION")),
        ];
        let options = Options { tls, unix_socket, retry: Retry::NEVER, ..Options::default() };
        Ok(Self {
            client: Client::new(options)?,
            base: parse_url(&url)?,
            token,
            login: arguments.secret("http_auth"),
            scope: scope.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
        })
    }

    pub fn location(&self, key: &str) -> String {
        let scope: String = self.scope.iter().map(|(name, it)| format!(" ({name} {it})")).collect();
        format!("{}/v1/kv/{key}{scope}", redact(&self.base).trim_end_matches('/'))
    }

    /// `path` follows `/v1/`.
    pub fn request(&self, method: Method, path: &str) -> Result<Request, Fault> {
        let url = join(&self.base, ["v1"].into_iter().chain(path.split('/')))?;
        let mut request = Request::new(method, url);
        for (name, value) in &self.scope {
            request = request.query(name, value);
        }
        if let Some(token) = &self.token {
            request = request.header("x-consul-token", token.expose());
        }
        if let Some(login) = self.login.as_ref().map(Secret::expose) {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            request = request.basic(user, &password.into());
        }
        Ok(request)
    }

    pub fn key(&self, method: Method, key: &str) -> Result<Request, Fault> {
        self.request(method, &format!("kv/{key}"))
    }

    /// `None` for a 404.
    pub async fn find(&self, request: Request) -> Result<Option<Response>, Fault> {
        let response = self.client.send(request).await?;
        if response.status == StatusCode::NOT_FOUND {
            Ok(None)
        } else {
            checked(response).map(Some)
        }
    }

    pub async fn send(&self, request: Request) -> Result<Response, Fault> {
        checked(self.client.send(request).await?)
    }

    pub async fn entry(&self, key: &str) -> Result<Option<Entry>, Fault> {
        // Without `consistent`, a deposed leader may answer with an old state.
        let request = self.key(Method::GET, key)?.query("consistent", "").limit(MAX_STATE_BYTES);
        let Some(response) = self.find(request).await? else { return Ok(None) };
        Ok(response.json::<Vec<Entry>>()?.pop())
    }

    pub async fn transact(&self, operations: &[Value]) -> Result<Outcome, Fault> {
        let body: Vec<_> = operations.iter().map(|operation| json!({ "KV": operation })).collect();
        let response = self.client.send(self.request(Method::PUT, "txn")?.json(&body)).await?;
        if response.status == StatusCode::CONFLICT {
            let error = &response.json::<Value>()?["Errors"][0];
            if error["What"].as_str().is_some_and(|what| what.contains("Permission denied")) {
                return Err(Fault::Refused("Consul's token may not write this state.".into()));
            }
            return Ok(Outcome::Stopped(error["OpIndex"].as_u64().unwrap_or_default() as usize));
        }
        let answer = checked(response)?.json::<Value>()?;
        let last = answer["Results"].as_array().and_then(|results| results.last());
        Ok(Outcome::Done(last.and_then(|last| last["KV"]["ModifyIndex"].as_u64()).unwrap_or(0)))
    }
}

/// An operation of a transaction that writes a key.
pub(super) fn write(verb: &str, key: &str, value: &[u8], index: u64) -> Value {
    json!({ "Verb": verb, "Key": key, "Value": BASE64_STANDARD.encode(value), "Index": index })
}

fn checked(response: Response) -> Result<Response, Fault> {
    if response.status.is_success() {
        return Ok(response);
    }
    Err(Fault::from(response.error()).explained(&response.excerpt()))
}

fn read_folder(folder: &Path) -> Result<String, Fault> {
    let unreadable = |error| Fault::Refused(format!("Cannot read CONSUL_CAPATH: {error}."));
    let mut pem = String::new();
    for entry in folder.read_dir().map_err(unreadable)? {
        let path = entry.map_err(unreadable)?.path();
        pem += &if path.is_dir() { read_folder(&path)? } else { read_file(&path)? + "\n" };
    }
    Ok(pem)
}
