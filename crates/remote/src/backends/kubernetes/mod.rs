//! The `kubernetes` backend: secrets for each workspace, locked by a lease.

mod lease;
mod objects;
mod secrets;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use terrane_backend::LockInfo;
use terrane_kube::{Access, Cluster, Exec, Selection, config_paths};
use terrane_net::Retry;
use terrane_syntax::Dialect::{OpenTofu, Terraform};

use self::lease::Lease;
use self::objects::Collection;
use self::secrets::Secrets;
use crate::settings::argument::{block, flag, list, listed_block, map, text};
use crate::{Argument, Arguments, Expected, Fault, Kind, Service, Slot, Stored, Version};

pub const KIND: Kind = Kind {
    name: "kubernetes",
    arguments: ARGUMENTS,
    connect: |arguments| Box::pin(async { connect(arguments) }),
};

const ARGUMENTS: &[Argument] = &[
    text("secret_suffix").required(),
    text("namespace").env(&["KUBE_NAMESPACE"]).or("default"),
    map("labels"),
    flag("in_cluster_config").env(&["KUBE_IN_CLUSTER_CONFIG"]),
    // Both peers accept this and ignore it: a file is loaded if one is named.
    flag("load_config_file"),
    text("config_path").env(&["KUBE_CONFIG_PATH"]),
    list("config_paths"),
    text("config_context").env(&["KUBE_CTX"]),
    text("config_context_auth_info").env(&["KUBE_CTX_AUTH_INFO"]),
    text("config_context_cluster").env(&["KUBE_CTX_CLUSTER"]),
    text("host").env(&["KUBE_HOST"]),
    text("proxy_url").env(&["KUBE_PROXY_URL"]).only(Terraform),
    flag("insecure").env(&["KUBE_INSECURE"]),
    text("cluster_ca_certificate").env(&["KUBE_CLUSTER_CA_CERT_DATA"]),
    text("client_certificate").env(&["KUBE_CLIENT_CERT_DATA"]),
    text("client_key").env(&["KUBE_CLIENT_KEY_DATA"]),
    text("username").env(&["KUBE_USER"]),
    text("password").env(&["KUBE_PASSWORD"]),
    text("token").env(&["KUBE_TOKEN"]),
    block("exec", EXEC).only(Terraform),
    listed_block("exec", EXEC).only(OpenTofu),
];

const EXEC: &[Argument] =
    &[text("api_version").required(), text("command").required(), list("args"), map("env")];

const STATE_LABEL: &str = "tfstate";
const SUFFIX_LABEL: &str = "tfstateSecretSuffix";
const WORKSPACE_LABEL: &str = "tfstateWorkspace";

type Labels = BTreeMap<String, String>;

struct Kubernetes {
    secrets: Collection,
    leases: Collection,
    suffix: String,
    labels: Labels,
}

fn connect(arguments: &Arguments) -> Result<Box<dyn Service>, Fault> {
    let suffix = arguments.string("secret_suffix");
    let ends_in_number =
        suffix.rsplit_once('-').is_some_and(|(_, last)| last.parse::<u64>().is_ok());
    if ends_in_number && arguments.surroundings.dialect == Terraform {
        return Err(Fault::Refused(
            "secret_suffix must not end with a dash and a number, as the parts of a state do."
                .into(),
        ));
    }
    let cluster = Arc::new(Cluster::new(access(arguments)?, Retry::NEVER)?);
    let namespace = arguments.string("namespace");
    Ok(Box::new(Kubernetes {
        secrets: Collection::new(&cluster, "v1", &namespace, "Secret")?,
        leases: Collection::new(&cluster, "coordination.k8s.io/v1", &namespace, "Lease")?,
        suffix,
        labels: arguments.map("labels"),
    }))
}

fn access(arguments: &Arguments) -> Result<Access, Fault> {
    let (text, secret) = (|name| arguments.owned(name), |name| arguments.secret(name));
    let variable = |name: &str| arguments.surroundings.variable(name);
    let exec = arguments.nested("exec").map(|exec| {
        let command = exec.string("command").into();
        Exec::new(exec.string("api_version"), command, exec.texts("args"), exec.map("env"))
    });
    let overrides = Access {
        server: text("host"),
        authority: text("cluster_ca_certificate"),
        is_insecure: arguments.flag("insecure"),
        proxy: secret("proxy_url"),
        token: secret("token"),
        username: text("username"),
        password: secret("password"),
        certificate: text("client_certificate"),
        key: secret("client_key"),
        exec,
        ..Access::default()
    };
    let base = if arguments.flag("in_cluster_config") {
        let outside = || Fault::Refused("in_cluster_config is set, but this is not a pod.".into());
        Access::in_cluster(variable)?.ok_or_else(outside)?
    } else {
        let selection = Selection {
            context: text("config_context"),
            cluster: text("config_context_cluster"),
            user: text("config_context_auth_info"),
        };
        let paths = config_paths(text("config_path"), arguments.texts("config_paths"), variable);
        overrides.base(&paths, &selection, variable)?.ok_or_else(|| {
            Fault::Refused(
                "No cluster is named. Set config_path to a kubeconfig that exists and has a \
                 current context, or set host or in_cluster_config."
                    .into(),
            )
        })?
    };
    Ok(overrides.over(base))
}

/// Whether this may be part of an object's name, and a label's value.
fn is_name(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.len() <= 63
        && text.split('.').all(|word| {
            word.starts_with(is_plain)
                && word.ends_with(is_plain)
                && word.chars().all(|c| is_plain(c) || c == '-')
        })
}

#[async_trait]
impl Service for Kubernetes {
    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>, Fault> {
        if let Some(bad) = [workspace, &self.suffix].into_iter().find(|part| !is_name(part)) {
            return Err(Fault::Refused(format!(
                "{bad:?} cannot be part of a secret's name. Use at most 63 lower-case letters, \
                 digits, dashes and dots, with a letter or digit at each end."
            )));
        }
        let name = format!("tfstate-{workspace}-{}", self.suffix);
        let mut labels =
            Labels::from([("app.kubernetes.io/managed-by".into(), "terraform".into())]);
        labels.extend(self.labels.clone());
        let own =
            [(STATE_LABEL, "true"), (SUFFIX_LABEL, &self.suffix), (WORKSPACE_LABEL, workspace)];
        labels.extend(own.map(|(key, value)| (key.to_owned(), value.to_owned())));
        Ok(Box::new(Workspace {
            lease: Lease::new(self.leases.clone(), format!("lock-{name}"), labels.clone()),
            secrets: Secrets::new(self.secrets.clone(), name, labels),
        }))
    }

    fn starts_empty(&self, _: &str) -> bool {
        true
    }

    async fn workspaces(&self) -> Result<Vec<String>, Fault> {
        let found = self.secrets.list(&format!("{STATE_LABEL}=true")).await?;
        let ours = found.into_iter().filter(|it| it.labels.get(SUFFIX_LABEL) == Some(&self.suffix));
        let mut names: Vec<_> =
            ours.filter_map(|mut it| it.labels.remove(WORKSPACE_LABEL)).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }
}

struct Workspace {
    secrets: Secrets,
    lease: Lease,
}

#[async_trait]
impl Slot for Workspace {
    fn location(&self) -> String {
        self.secrets.location()
    }

    fn has_versions(&self) -> bool {
        true
    }

    async fn get(&mut self) -> Result<Option<Stored>, Fault> {
        self.secrets.read(self.lease.was_taken()).await
    }

    async fn put(&mut self, bytes: Bytes, expected: &Expected) -> Result<Option<Version>, Fault> {
        self.secrets.write(&bytes, expected).await.map(Some)
    }

    async fn delete(&mut self) -> Result<(), Fault> {
        self.secrets.delete().await?;
        self.lease.delete().await
    }

    async fn lock(&mut self, info: &LockInfo) -> Result<(), Fault> {
        self.lease.take(info).await
    }

    async fn holds_lock(&mut self) -> Result<bool, Fault> {
        self.lease.is_ours().await
    }

    async fn unlock(&mut self) -> Result<(), Fault> {
        self.lease.release().await
    }

    async fn force_unlock(&mut self, id: &str) -> Result<(), Fault> {
        self.lease.force(id).await
    }
}
