//! An Azure cloud, and an identity in it.

use terrane_cloud_auth::Result;
use terrane_cloud_auth::azure::{Cloud, Identity, Oidc, Text};
use terrane_net::Client;
use terrane_syntax::Dialect;

use crate::settings::argument::{flag, text};
use crate::{Argument, Arguments};

pub const ARGUMENTS: &[Argument] = &[
    text("environment").env(&["ARM_ENVIRONMENT"]).or("public"),
    text("metadata_host").env(&["ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST"]),
    text("subscription_id").env(&["ARM_SUBSCRIPTION_ID"]),
    text("tenant_id").env(&["ARM_TENANT_ID"]),
    text("client_id").env(&["ARM_CLIENT_ID"]),
    text("client_id_file_path").env(&["ARM_CLIENT_ID_FILE_PATH"]),
    text("client_secret").env(&["ARM_CLIENT_SECRET"]),
    text("client_secret_file_path").env(&["ARM_CLIENT_SECRET_FILE_PATH"]),
    text("client_certificate").env(&["ARM_CLIENT_CERTIFICATE"]),
    text("client_certificate_path").env(&["ARM_CLIENT_CERTIFICATE_PATH"]),
    text("client_certificate_password").env(&["ARM_CLIENT_CERTIFICATE_PASSWORD"]),
    flag("use_oidc").env(&["ARM_USE_OIDC"]),
    text("oidc_token").env(&["ARM_OIDC_TOKEN"]),
    text("oidc_token_file_path").env(&["ARM_OIDC_TOKEN_FILE_PATH"]),
    text("oidc_request_url").env(&[
        "ARM_OIDC_REQUEST_URL",
        "ACTIONS_ID_TOKEN_REQUEST_URL",
        "SYSTEM_OIDCREQUESTURI",
    ]),
    text("oidc_request_token").env(&[
        "ARM_OIDC_REQUEST_TOKEN",
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
        "SYSTEM_ACCESSTOKEN",
    ]),
    text("ado_pipeline_service_connection_id").only(Dialect::Terraform).env(&[
        "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
        "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
        "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
    ]),
    flag("use_aks_workload_identity").env(&["ARM_USE_AKS_WORKLOAD_IDENTITY"]),
    flag("use_msi").env(&["ARM_USE_MSI"]),
    text("msi_endpoint").env(&["ARM_MSI_ENDPOINT"]),
    flag("use_cli").env(&["ARM_USE_CLI"]).or("true"),
];

pub async fn cloud(arguments: &Arguments, client: &Client) -> Result<Cloud> {
    match arguments.text("metadata_host") {
        Some(host) => Cloud::discover(host, client).await,
        None => Cloud::named(&arguments.string("environment")),
    }
}

pub fn identity(arguments: &Arguments) -> Identity {
    let either = |given, file| Text { given: arguments.secret(given), file: arguments.owned(file) };
    Identity {
        tenant: arguments.owned("tenant_id"),
        subscription: arguments.owned("subscription_id"),
        client_id: either("client_id", "client_id_file_path"),
        client_secret: either("client_secret", "client_secret_file_path"),
        certificate: either("client_certificate", "client_certificate_path"),
        certificate_password: arguments.secret("client_certificate_password").unwrap_or_default(),
        oidc: arguments.flag("use_oidc").then(|| Oidc {
            token: either("oidc_token", "oidc_token_file_path"),
            request_url: arguments.owned("oidc_request_url"),
            request_token: arguments.secret("oidc_request_token"),
            service_connection: arguments.owned("ado_pipeline_service_connection_id"),
        }),
        uses_aks: arguments.flag("use_aks_workload_identity"),
        uses_managed: arguments.flag("use_msi"),
        managed_endpoint: arguments.owned("msi_endpoint"),
        uses_cli: arguments.flag("use_cli"),
    }
}
