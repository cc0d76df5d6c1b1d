//! Signed-in requests to a cluster's API.

use std::sync::Arc;

use terrane_net::header::{HeaderName, HeaderValue};
use terrane_net::{
    Client, HeaderMap, Identity, Options, Proxy, Request, Response, Retry, Roots, Secret,
    StatusCode, Tls, Url, Verify, parse_url,
};
use tokio::sync::Mutex;

use crate::exec::Credential;
use crate::{Access, Error, Exec, Result, read};

pub struct Cluster {
    server: Url,
    access: Access,
    options: Options,
    client: Client,
    impersonation: HeaderMap,
    /// What the credential plugin last gave, and a client that presents its certificate.
    issued: Mutex<Option<Arc<(Credential, Client)>>>,
}

impl Cluster {
    /// Makes no request, and runs no plugin.
    pub fn new(access: Access, retry: Retry) -> Result<Self> {
        let setup = |message: &str| Error::Setup(message.to_owned());
        let server = access.server.as_deref().ok_or_else(|| setup("No cluster is named."))?;
        let scheme = if server.contains("://") { "" } else { "https://" };
        let identity = match (access.certificate.clone(), access.key.clone()) {
            (Some(certificate), Some(key)) => Some(Identity { certificate, key }),
            (None, None) => None,
            _ => return Err(setup("A client certificate and its key must be given together.")),
        };
        let proxy = match access.proxy.as_ref().map(|url| Url::parse(url.expose())) {
            Some(Ok(url)) => Proxy::Given { url, except: None },
            Some(Err(_)) => return Err(setup("The proxy's address is not a URL.")),
            None => Proxy::Environment,
        };
        let tls = Tls {
            roots: access.authority.clone().map_or(Roots::System, Roots::Only),
            identity,
            verify: if access.is_insecure { Verify::Nothing } else { Verify::Full },
            server_name: access.server_name.clone(),
        };
        let headers = access.impersonation.iter().map(|(name, value)| {
            HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok())
        });
        let impersonation = headers
            .collect::<Option<_>>()
            .ok_or_else(|| setup("A name to impersonate holds a control character."))?;
        let options = Options { tls, proxy, retry, ..Options::default() };
        Ok(Self {
            server: parse_url(&format!("{scheme}{server}"))?,
            client: Client::new(options.clone())?,
            access,
            options,
            impersonation,
            issued: Mutex::default(),
        })
    }

    pub fn server(&self) -> &Url {
        &self.server
    }

    pub async fn send(&self, mut request: Request) -> Result<Response> {
        request.headers.extend(self.impersonation.clone());
        let Access { token, token_file, username, password, certificate, exec, .. } = &self.access;
        if let Some(path) = token_file {
            request = request.bearer(&read(path)?.trim().into());
        } else if let Some(token) = token {
            request = request.bearer(token);
        } else if let Some(username) = username {
            request = request.basic(username, password.as_ref().unwrap_or(&Secret::default()));
        } else if let (None, Some(exec)) = (certificate, exec) {
            let response = self.send_as_issued(exec, request.clone()).await?;
            if response.status != StatusCode::UNAUTHORIZED {
                return Ok(response);
            }
            // The credential may have been revoked before its time.
            self.issued.lock().await.take();
            return self.send_as_issued(exec, request).await;
        }
        Ok(self.client.send(request).await?)
    }

    async fn send_as_issued(&self, exec: &Exec, mut request: Request) -> Result<Response> {
        let issued = self.issue(exec).await?;
        let (credential, client) = &*issued;
        if let Some(token) = &credential.token {
            request = request.bearer(token);
        }
        Ok(client.send(request).await?)
    }

    async fn issue(&self, exec: &Exec) -> Result<Arc<(Credential, Client)>> {
        let mut issued = self.issued.lock().await;
        if let Some(current) = issued.as_ref().filter(|current| !current.0.has_expired()) {
            return Ok(current.clone());
        }
        let credential = exec.run(&self.access).await?;
        let client = match credential.identity() {
            None => self.client.clone(),
            identity => {
                let tls = Tls { identity, ..self.options.tls.clone() };
                Client::new(Options { tls, ..self.options.clone() })?
            }
        };
        Ok(issued.insert(Arc::new((credential, client))).clone())
    }
}
