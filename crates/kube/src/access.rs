//! Where a cluster is, and who we are there.

use std::path::{Path, PathBuf};

use terrane_net::Secret;

use crate::{Exec, Result, read};

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Certificates and keys are PEM text. Of the ways to sign in, a token comes first, then a password,
/// then a certificate, then `exec`; a certificate is also presented beside the first two.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub server: Option<String>,
    pub authority: Option<String>,
    pub is_insecure: bool,
    pub server_name: Option<String>,
    pub proxy: Option<Secret>,
    pub token: Option<Secret>,
    /// Read for each request, because its token is rotated.
    pub token_file: Option<PathBuf>,
    pub username: Option<String>,
    pub password: Option<Secret>,
    pub certificate: Option<String>,
    pub key: Option<Secret>,
    pub exec: Option<Exec>,
    /// `Impersonate-…` headers.
    pub impersonation: Vec<(String, String)>,
}

impl Access {
    /// The pod's own cluster and service account, or `None` outside a pod.
    pub fn in_cluster(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        let address = variable("KUBERNETES_SERVICE_HOST").zip(variable("KUBERNETES_SERVICE_PORT"));
        let Some((host, port)) = address else { return Ok(None) };
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        let folder = Path::new(SERVICE_ACCOUNT);
        Ok(Some(Self {
            server: Some(format!("https://{host}:{port}")),
            authority: Some(read(&folder.join("ca.crt"))?),
            token_file: Some(folder.join("token")),
            ..Self::default()
        }))
    }
}
