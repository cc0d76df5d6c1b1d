//! The `http` backend: one URL that is read with GET, and optionally two more for the lock.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use md5::{Digest, Md5};
use terrane_backend::LockInfo;
use terrane_net::{
    Client, Identity, Method, Options, Request, Response, Retry, Roots, Secret, StatusCode, Tls,
    Verify, parse_url, redact,
};
use terrane_syntax::Dialect;

use crate::service::gzip;
use crate::settings::argument::{count, flag, map, text};
use crate::{
    Argument, Arguments, Expected, Fault, Kind, MAX_STATE_BYTES, Naming, Patience, Service, Slot,
    Stored, Version,
};

pub const KIND: Kind = Kind {
    name: "http",
    arguments: ARGUMENTS,
    connect: |arguments| Box::pin(async { connect(arguments) }),
};

const ARGUMENTS: &[Argument] = &[
    text("address").required().env(&["TF_HTTP_ADDRESS"]),
    text("update_method").env(&["TF_HTTP_UPDATE_METHOD"]).or("POST"),
    text("lock_address").env(&["TF_HTTP_LOCK_ADDRESS"]),
    text("lock_method").env(&["TF_HTTP_LOCK_METHOD"]).or("LOCK"),
    text("unlock_address").env(&["TF_HTTP_UNLOCK_ADDRESS"]),
    text("unlock_method").env(&["TF_HTTP_UNLOCK_METHOD"]).or("UNLOCK"),
    text("username").env(&["TF_HTTP_USERNAME"]),
    text("password").env(&["TF_HTTP_PASSWORD"]),
    map("headers").only(Dialect::OpenTofu),
    flag("skip_cert_verification"),
    text("client_ca_certificate_pem").env(&["TF_HTTP_CLIENT_CA_CERTIFICATE_PEM"]),
    text("client_certificate_pem").env(&["TF_HTTP_CLIENT_CERTIFICATE_PEM"]),
    text("client_private_key_pem").env(&["TF_HTTP_CLIENT_PRIVATE_KEY_PEM"]),
    count("retry_max").env(&["TF_HTTP_RETRY_MAX"]).or("2"),
    count("retry_wait_min").env(&["TF_HTTP_RETRY_WAIT_MIN"]).or("1"),
    count("retry_wait_max").env(&["TF_HTTP_RETRY_WAIT_MAX"]).or("30"),
];

/// Each request has its credentials, and lacks only a body.
struct Endpoints {
    client: Client,
    patience: Patience,
    read: Request,
    update: Request,
    lock: Option<Request>,
    unlock: Option<Request>,
}

#[derive(Clone)]
struct Http {
    endpoints: Arc<Endpoints>,
    held: Option<LockInfo>,
}

fn connect(arguments: &Arguments) -> Result<Box<dyn Service>, Fault> {
    let headers = arguments.map("headers");
    let user = arguments.text("username");
    for name in headers.keys().map(|name| name.to_lowercase()) {
        let clashes = name == "authorization" && user.is_some();
        if clashes || name == "content-type" || name == "content-md5" {
            return Err(Fault::Refused(format!(
                "headers cannot set {name:?}: the backend sets it"
            )));
        }
    }
    let as_configured = |request: Request| {
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        match user {
            Some(user) => request.basic(user, &Secret::new(arguments.string("password"))),
            None => request,
        }
    };
    let endpoint = |method: &str, address: &str| -> Result<_, Fault> {
        let Some(text) = arguments.text(address) else { return Ok(None) };
        let url = parse_url(text).map_err(|error| Fault::Refused(format!("{address}: {error}")))?;
        let method = Method::from_bytes(arguments.string(method).as_bytes())
            .map_err(|_| Fault::Refused(format!("{method} is not an HTTP method")))?;
        Ok(Some(as_configured(Request::new(method, url))))
    };
    let update = endpoint("update_method", "address")?.expect("the address is required");
    let seconds = |name| Duration::from_secs(arguments.count(name).unwrap_or_default().into());
    let endpoints = Endpoints {
        client: Client::new(Options {
            tls: tls(arguments)?,
            retry: Retry::NEVER,
            ..Options::default()
        })?,
        patience: Patience {
            retries: arguments.count("retry_max").unwrap_or_default(),
            first_pause: seconds("retry_wait_min"),
            longest_pause: seconds("retry_wait_max"),
        },
        read: as_configured(Request::get(update.url.clone()).header("accept-encoding", "gzip"))
            .limit(MAX_STATE_BYTES),
        update,
        lock: endpoint("lock_method", "lock_address")?,
        unlock: endpoint("unlock_method", "unlock_address")?,
    };
    Ok(Box::new(Http { endpoints: Arc::new(endpoints), held: None }))
}

fn tls(arguments: &Arguments) -> Result<Tls, Fault> {
    let owned = |name| arguments.text(name).map(str::to_owned);
    let identity = match (owned("client_certificate_pem"), owned("client_private_key_pem")) {
        (Some(certificate), Some(key)) => Some(Identity { certificate, key: Secret::new(key) }),
        (None, None) => None,
        _ => {
            let reason = "client_certificate_pem and client_private_key_pem must be set together";
            return Err(Fault::Refused(reason.into()));
        }
    };
    let skips = arguments.flag("skip_cert_verification");
    Ok(Tls {
        roots: owned("client_ca_certificate_pem").map_or(Roots::System, Roots::Only),
        identity,
        verify: if skips { Verify::Nothing } else { Verify::Full },
        ..Tls::default()
    })
}

fn checksum(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(Md5::digest(bytes))
}

impl Http {
    /// Servers answer a lock, an unlock and a write alike when somebody else has the lock.
    async fn send(&self, request: Request, body: Bytes) -> Result<(), Fault> {
        let request = request
            .header("content-type", "application/json")
            .header("content-md5", checksum(&body))
            .body(body);
        let response = self.endpoints.client.send(request).await?;
        match response.status {
            StatusCode::OK | StatusCode::CREATED | StatusCode::NO_CONTENT => Ok(()),
            StatusCode::CONFLICT | StatusCode::LOCKED => Err(Fault::Locked(holder(&response))),
            _ => Err(response.error().into()),
        }
    }

    async fn send_info(&self, request: Option<&Request>, info: &LockInfo) -> Result<(), Fault> {
        let Some(request) = request else { return Ok(()) };
        let body = serde_json::to_vec(info).expect("lock information is only strings");
        self.send(request.clone(), body.into()).await
    }
}

fn holder(response: &Response) -> Option<Box<LockInfo>> {
    response.json::<Box<LockInfo>>().ok().filter(|info| !info.id.is_empty())
}

#[async_trait]
impl Service for Http {
    fn slot(&self, _: &str) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(self.clone()))
    }

    async fn workspaces(&self) -> Result<Vec<String>, Fault> {
        Ok(Vec::new())
    }

    fn naming(&self) -> Naming {
        Naming::OnlyDefault
    }

    fn patience(&self) -> Patience {
        self.endpoints.patience
    }
}

#[async_trait]
impl Slot for Http {
    fn location(&self) -> String {
        redact(&self.endpoints.read.url)
    }

    fn distinction(&self) -> String {
        self.endpoints.read.url.query().unwrap_or_default().to_owned()
    }

    async fn get(&mut self) -> Result<Option<Stored>, Fault> {
        let response = self.endpoints.client.send(self.endpoints.read.clone()).await?;
        match response.status {
            StatusCode::OK => {
                Ok(Some(Stored { bytes: gzip::unpack_if_packed(response.body)?, version: None }))
            }
            StatusCode::NO_CONTENT | StatusCode::NOT_FOUND => Ok(None),
            _ => Err(response.error().into()),
        }
    }

    async fn put(&mut self, bytes: Bytes, _: &Expected) -> Result<Option<Version>, Fault> {
        let request = self.endpoints.update.clone();
        let request = self.held.iter().fold(request, |request, info| request.query("ID", &info.id));
        self.send(request, bytes).await.map(|()| None)
    }

    async fn delete(&mut self) -> Result<(), Fault> {
        Err(Fault::Refused("its only workspace cannot be deleted".into()))
    }

    fn locks(&self) -> bool {
        self.endpoints.lock.is_some()
    }

    async fn lock(&mut self, info: &LockInfo) -> Result<(), Fault> {
        self.send_info(self.endpoints.lock.as_ref(), info).await?;
        self.held = Some(info.clone());
        Ok(())
    }

    /// The protocol has no way to ask, but each write names the lock.
    async fn holds_lock(&mut self) -> Result<bool, Fault> {
        Ok(true)
    }

    async fn unlock(&mut self) -> Result<(), Fault> {
        let Some(info) = &self.held else { return Ok(()) };
        self.send_info(self.endpoints.unlock.as_ref(), info).await
    }

    async fn force_unlock(&mut self, id: &str) -> Result<(), Fault> {
        let unset = || Fault::Refused("unlock_address is not set".into());
        let request = self.endpoints.unlock.as_ref().ok_or_else(unset)?;
        // Servers written in Go refuse a time that is empty.
        let created = "0001-01-01T00:00:00Z".into();
        self.send_info(Some(request), &LockInfo { id: id.into(), created, ..LockInfo::default() })
            .await
    }
}
