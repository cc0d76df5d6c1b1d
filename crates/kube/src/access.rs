//! Where a cluster is, and who we are there.

use std::path::{Path, PathBuf};

use terrane_net::{Secret, under_home};

use crate::{Exec, Result, Selection, read};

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

/// The kubeconfig files that `config_path`, or else `config_paths`, or else the environment names.
pub fn config_paths(
    single: Option<String>,
    several: Vec<String>,
    variable: impl Fn(&str) -> Option<String>,
) -> Vec<PathBuf> {
    let paths = match single {
        Some(path) => vec![path],
        None if !several.is_empty() => several,
        None => variable("KUBE_CONFIG_PATHS")
            .unwrap_or_default()
            .split_terminator(':')
            .map(Into::into)
            .collect(),
    };
    paths.iter().map(|path| under_home(path, variable("HOME"))).collect()
}

impl Access {
    /// What these overrides are to be laid over: the files, or with none the pod. `None` if nothing
    /// names a cluster.
    pub fn base(
        &self,
        paths: &[PathBuf],
        selection: &Selection,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>> {
        match Self::from_files(paths, selection)? {
            base if base.server.is_some() || self.server.is_some() => Ok(Some(base)),
            _ if paths.is_empty() => Self::in_cluster(variable),
            // A kubeconfig that is named but absent must not lead to another cluster.
            _ => Ok(None),
        }
    }

    /// These settings, and those of `base` where they have none.
    pub fn over(self, base: Self) -> Self {
        Self {
            // Whoever names an authority wants it checked, and another server has its own name.
            is_insecure: self.is_insecure || (base.is_insecure && self.authority.is_none()),
            server_name: self.server_name.or(base.server_name.filter(|_| self.server.is_none())),
            server: self.server.or(base.server),
            authority: self.authority.or(base.authority),
            proxy: self.proxy.or(base.proxy),
            token_file: self.token_file.or(base.token_file.filter(|_| self.token.is_none())),
            token: self.token.or(base.token),
            username: self.username.or(base.username),
            password: self.password.or(base.password),
            certificate: self.certificate.or(base.certificate),
            key: self.key.or(base.key),
            exec: self.exec.or(base.exec),
            impersonation: [self.impersonation, base.impersonation].concat(),
        }
    }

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
