//! The `provider` block, and the client that it becomes.

use regex::Regex;
use terrane_kube::{Access as Credentials, Cluster, Exec, Selection, config_paths};
use terrane_net::{Retry, Secret};
use terrane_sdk::prelude::*;

use crate::api::{Api, ApiError, ApiResult};
use crate::manifest::Catalog;

/// A busy server throttles with `Retry-After: 1`.
const RETRY: Retry = Retry::times(6);

pub struct Client {
    pub api: Api,
    pub catalog: Catalog,
    /// The official 2.33.0 would send manifests to another cluster: for them its variables win.
    pub has_rival_cluster: bool,
    pub ignore_annotations: Vec<Regex>,
    pub ignore_labels: Vec<Regex>,
}

impl terrane_sdk::Api for Client {
    fn schema() -> Schema {
        let setting = |name, variable, doc| string(name).env(variable).doc(doc);
        let exec = [
            string("api_version").required().doc("`client.authentication.k8s.io/v1` or `v1beta1`."),
            string("command").required().doc("The program."),
            strings("args").doc("Its arguments."),
            string_map("env").doc("Variables to add to its environment."),
        ];
        let experiments = [boolean("manifest_resource").deprecated("It has no effect. Remove it.")];
        let table = Table::new([
            setting("host", "KUBE_HOST", "The API server's address."),
            setting("token", "KUBE_TOKEN", "A bearer token."),
            setting("username", "KUBE_USER", "The name for basic authentication."),
            setting("password", "KUBE_PASSWORD", "The password for basic authentication."),
            setting("client_certificate", "KUBE_CLIENT_CERT_DATA", "A certificate, as PEM text."),
            setting("client_key", "KUBE_CLIENT_KEY_DATA", "That certificate's key, as PEM text."),
            setting("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA", "Whom to trust, as PEM text."),
            boolean("insecure").env("KUBE_INSECURE").doc("Accepts any certificate from the server."),
            setting("tls_server_name", "KUBE_TLS_SERVER_NAME", "The name on the server's certificate."),
            setting("config_path", "KUBE_CONFIG_PATH", "A kubeconfig file. None is read unless named.")
                .conflicts_with("config_paths"),
            strings("config_paths")
                .doc("Kubeconfig files, or those in `KUBE_CONFIG_PATHS`. The first to define a name wins."),
            setting("config_context", "KUBE_CTX", "The kubeconfig's context to use."),
            setting("config_context_auth_info", "KUBE_CTX_AUTH_INFO", "The kubeconfig's user to use."),
            setting("config_context_cluster", "KUBE_CTX_CLUSTER", "The kubeconfig's cluster to use."),
            setting("proxy_url", "KUBE_PROXY_URL", "An HTTP or SOCKS5 proxy, unless the kubeconfig has one."),
            blocks("exec", exec).doc("A program that prints credentials."),
            strings("ignore_annotations").doc("Regular expressions for annotations that are not managed here."),
            strings("ignore_labels").doc("Regular expressions for labels that are not managed here."),
            blocks("experiments", experiments).doc("Accepted for old configurations."),
        ]);
        Schema::new(table.check(|config| match config.items("exec") {
            [_, _, ..] => Err(Error::new("Only one exec block is allowed.").at("exec.1")),
            _ => Ok(()),
        }))
    }

    async fn configure(setup: &Setup) -> Result<Self> {
        // Validation does not see the environment, and the two may name different clusters.
        let is_set = |name| setup.config.get(name).is_some_and(|value| !value.is_blank());
        if is_set("config_path") && is_set("config_paths") {
            let reason =
                "This conflicts with KUBE_CONFIG_PATH in the environment. Unset one of them.";
            return Err(Error::new(reason).at("config_paths"));
        }
        let ours = cluster(setup, &setup.config);
        let by_variables = overridden(setup)?.map(|config| cluster(setup, &config));
        Ok(Self {
            has_rival_cluster: matches!(
                (&ours, by_variables), (Ok(ours), Some(Ok(theirs))) if ours.server() != theirs.server()
            ),
            api: Api::new(ours),
            catalog: Catalog::default(),
            ignore_annotations: patterns(&setup.config, "ignore_annotations")?,
            ignore_labels: patterns(&setup.config, "ignore_labels")?,
        })
    }
}

fn patterns(config: &Value, name: &str) -> Result<Vec<Regex>> {
    let compile = |text| Regex::new(text).map_err(|error| Error::from(error).at(name));
    config.texts(name).into_iter().map(compile).collect()
}

/// The settings if the variables that pick a cluster went before their arguments, where that differs.
fn overridden(setup: &Setup) -> Result<Option<Value>> {
    let mut config = setup.config.clone();
    for (name, variable) in [
        ("host", "KUBE_HOST"),
        ("config_path", "KUBE_CONFIG_PATH"),
        ("config_context", "KUBE_CTX"),
        ("config_context_cluster", "KUBE_CTX_CLUSTER"),
    ] {
        if let Some(text) = setup.env(variable) {
            config = config.with(name, Value::string(text))?;
        }
    }
    if setup.env("KUBE_CONFIG_PATHS").is_some() {
        config = config.with("config_paths", Value::null(Type::list(Type::String)))?;
    }
    Ok(Some(config).filter(|config| *config != setup.config))
}

fn cluster(setup: &Setup, config: &Value) -> ApiResult<Cluster> {
    let text = |name| config.text(name).filter(|text| !text.is_empty()).map(str::to_owned);
    let texts = |name| config.texts(name).into_iter().map(str::to_owned).collect();
    let secret = |name| text(name).map(Secret::new);
    let variable = |name: &str| setup.env(name);
    let exec = text("exec.command").map(|command| {
        let variables = config.find("exec.env").and_then(Value::as_fields).into_iter();
        let variables = (variables.flat_map(|fields| fields.iter()))
            .filter_map(|(name, value)| Some((name.to_string(), value.as_str()?.to_string())));
        let version = text("exec.api_version").unwrap_or_default();
        Exec::new(version, command.into(), texts("exec.args"), variables)
    });
    let overrides = Credentials {
        server: text("host"),
        server_name: text("tls_server_name"),
        is_insecure: config.flag("insecure"),
        authority: text("cluster_ca_certificate"),
        certificate: text("client_certificate"),
        key: secret("client_key"),
        token: secret("token"),
        username: text("username"),
        password: secret("password"),
        exec,
        ..Credentials::default()
    };
    let selection = Selection {
        user: text("config_context_auth_info"),
        cluster: text("config_context_cluster"),
        context: text("config_context"),
    };
    let paths = config_paths(text("config_path"), texts("config_paths"), variable);
    let base = overrides.base(&paths, &selection, variable)?.ok_or_else(|| {
        ApiError::new(match paths.iter().find(|path| !path.exists()) {
            Some(path) => format!("The kubeconfig {} does not exist.", path.display()),
            None => {
                "No cluster is named. In the provider block, set host, or set config_path to a \
                     kubeconfig with a current context. KUBECONFIG and ~/.kube/config are not read."
                    .into()
            }
        })
    })?;
    let mut access = overrides.over(base);
    access.proxy = access.proxy.or(secret("proxy_url"));
    Ok(Cluster::new(with_scheme(access), RETRY)?)
}

/// A bare host is reached by TLS only if there is a certificate to use. Without TLS, no credential is sent.
fn with_scheme(access: Credentials) -> Credentials {
    let host = access.server.clone().unwrap_or_default();
    let has_certificate = access.authority.is_some() || access.certificate.is_some();
    let scheme = if has_certificate && !access.is_insecure { "https" } else { "http" };
    let server = if host.contains("://") { host } else { format!("{scheme}://{host}") };
    if server.to_ascii_lowercase().starts_with("https://") {
        Credentials { server: Some(server), ..access }
    } else {
        Credentials { server: Some(server), proxy: access.proxy, ..Credentials::default() }
    }
}
