//! Credential plugins: programs that print an `ExecCredential`.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::json;
use terrane_net::{Identity, Secret, printable};

use crate::{Access, Error, Result};

const VERSIONS: [&str; 2] =
    ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];

/// A credential this close to its end could lapse on the way.
const MARGIN: SignedDuration = SignedDuration::from_secs(10);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exec {
    api_version: String,
    command: PathBuf,
    args: Vec<Secret>,
    env: Vec<Variable>,
    install_hint: String,
    provide_cluster_info: bool,
}

#[derive(Clone, Debug, Deserialize)]
struct Variable {
    name: String,
    #[serde(default)]
    value: Secret,
}

#[derive(Deserialize)]
struct Printed {
    status: Credential,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Credential {
    pub token: Option<Secret>,
    client_certificate_data: Option<String>,
    client_key_data: Option<Secret>,
    expiration_timestamp: Option<String>,
}

impl Credential {
    pub fn identity(&self) -> Option<Identity> {
        let certificate = self.client_certificate_data.clone()?;
        Some(Identity { certificate, key: self.client_key_data.clone()? })
    }

    pub fn has_expired(&self) -> bool {
        let end = self.expiration_timestamp.as_ref().and_then(|text| text.parse().ok());
        end.is_some_and(|end| Timestamp::now().duration_until(end) < MARGIN)
    }
}

impl Exec {
    pub fn new(
        api_version: String,
        command: PathBuf,
        args: Vec<String>,
        env: impl IntoIterator<Item = (String, String)>,
    ) -> Self {
        let args = args.into_iter().map(Secret::new).collect();
        let env = env.into_iter().map(|(name, value)| Variable { name, value: value.into() });
        Self { api_version, command, args, env: env.collect(), ..Self::default() }
    }

    /// A bare name is still looked for on `PATH`.
    pub(crate) fn relative_to(mut self, folder: &Path) -> Self {
        if self.command.components().count() > 1 {
            self.command = folder.join(&self.command);
        }
        self
    }

    pub(crate) async fn run(&self, access: &Access) -> Result<Credential> {
        let failure = |what: String| {
            Error::Setup(format!("The credential plugin {} {what}", self.command.display()))
        };
        if !VERSIONS.contains(&self.api_version.as_str()) {
            return Err(failure(format!("needs the API version {}.", VERSIONS.join(" or "))));
        }
        let mut spec = json!({ "interactive": false });
        if self.provide_cluster_info {
            spec["cluster"] = json!({
                "server": access.server,
                "tls-server-name": access.server_name,
                "insecure-skip-tls-verify": access.is_insecure,
                "certificate-authority-data": access.authority.as_ref().map(|pem| BASE64_STANDARD.encode(pem)),
                "proxy-url": access.proxy.as_ref().map(Secret::expose),
            });
        }
        let info =
            json!({ "apiVersion": self.api_version, "kind": "ExecCredential", "spec": spec });
        let run = async {
            let child = tokio::process::Command::new(&self.command)
                .args(self.args.iter().map(Secret::expose))
                .envs(self.env.iter().map(|variable| (&variable.name, variable.value.expose())))
                .env("KUBERNETES_EXEC_INFO", info.to_string())
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .kill_on_drop(true)
                .spawn()?;
            child.wait_with_output().await
        };
        let output = run.await.map_err(|error| {
            let text = format!("cannot be run: {error}. {}", printable(&self.install_hint));
            failure(text.trim_end().to_owned())
        })?;
        if !output.status.success() {
            return Err(failure(format!("failed ({}).", output.status)));
        }
        let printed = serde_json::from_slice(&output.stdout).map(|it: Printed| it.status).ok();
        printed
            .filter(|credential| credential.token.is_some() || credential.identity().is_some())
            .ok_or_else(|| {
                failure("did not print an ExecCredential with a token or a certificate.".into())
            })
    }
}
