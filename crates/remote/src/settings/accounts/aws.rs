//! AWS credentials, roles, proxies and the accounts that may be used.

use std::time::Duration;

use terrane_cloud_auth::aws::{
    Aws, Keys, Metadata, Proxies, Role, Settings, WebIdentity, WebToken,
};
use terrane_cloud_auth::{Error, Result};
use terrane_syntax::Dialect;

use crate::settings::argument::{count, flag, map, object, set, text};
use crate::{Argument, Arguments};

pub const ARGUMENTS: &[Argument] = &[
    text("region").env(&["AWS_REGION", "AWS_DEFAULT_REGION"]),
    text("access_key"),
    text("secret_key"),
    text("token"),
    text("profile"),
    set("shared_config_files"),
    set("shared_credentials_files"),
    object("assume_role", ROLE),
    object("assume_role_with_web_identity", WEB_IDENTITY),
    text("sts_region"),
    set("allowed_account_ids"),
    set("forbidden_account_ids"),
    // We never make the requests that these two skip: the first real one checks the credentials.
    flag("skip_credentials_validation"),
    flag("skip_requesting_account_id"),
    flag("skip_metadata_api_check"),
    text("ec2_metadata_service_endpoint"),
    text("ec2_metadata_service_endpoint_mode"),
    flag("use_dualstack_endpoint"),
    flag("use_fips_endpoint"),
    text("custom_ca_bundle"),
    flag("insecure"),
    text("http_proxy"),
    text("https_proxy"),
    text("no_proxy"),
    count("max_retries").or("5"),
    text("retry_mode").or("standard"),
];

const ROLE: &[Argument] = &[
    text("role_arn").required(),
    text("session_name"),
    text("duration"),
    text("policy"),
    set("policy_arns"),
    text("external_id"),
    text("source_identity").only(Dialect::Terraform),
    map("tags"),
    set("transitive_tag_keys"),
];

const WEB_IDENTITY: &[Argument] = &[
    text("role_arn").required().env(&["AWS_ROLE_ARN"]),
    text("session_name").env(&["AWS_ROLE_SESSION_NAME"]),
    text("duration"),
    text("policy"),
    set("policy_arns"),
    text("web_identity_token"),
    text("web_identity_token_file"),
];

pub fn settings(arguments: &Arguments) -> Result<Settings> {
    arguments.exclusive("allowed_account_ids", "forbidden_account_ids")?;
    if !matches!(arguments.text("retry_mode"), Some("standard" | "adaptive")) {
        return Err(Error::refused("retry_mode must be \"standard\" or \"adaptive\""));
    }
    let keys = match (arguments.owned("access_key"), arguments.secret("secret_key")) {
        (Some(id), Some(secret)) => Some(Keys { id, secret, token: arguments.secret("token") }),
        (None, None) => None,
        _ => return Err(Error::refused("access_key and secret_key must be set together")),
    };
    let http = arguments.owned("http_proxy");
    // Terraform sends everything through this one, unless the other is set somewhere.
    let serves_both = arguments.surroundings.dialect == Dialect::Terraform
        && arguments.environment().first(&["HTTPS_PROXY", "https_proxy"]).is_none();
    let https = arguments.owned("https_proxy").or(http.clone().filter(|_| serves_both));
    let web_identity = arguments.nested("assume_role_with_web_identity");
    Ok(Settings {
        region: arguments.owned("region"),
        keys,
        profile: arguments.owned("profile"),
        config_files: arguments.texts("shared_config_files"),
        credentials_files: arguments.texts("shared_credentials_files"),
        web_identity: web_identity.map(read_web_identity).transpose()?,
        role: arguments.nested("assume_role").map(read_role).transpose()?,
        sts_region: arguments.owned("sts_region"),
        uses_fips: arguments.flag("use_fips_endpoint"),
        uses_dual_stack: arguments.flag("use_dualstack_endpoint"),
        metadata: Metadata {
            is_skipped: arguments.value("skip_metadata_api_check").as_bool(),
            endpoint: arguments.owned("ec2_metadata_service_endpoint"),
            mode: arguments.owned("ec2_metadata_service_endpoint_mode"),
        },
        ca_bundle: arguments.owned("custom_ca_bundle"),
        skips_tls_checks: arguments.flag("insecure"),
        proxies: Proxies { http, https, except: arguments.owned("no_proxy") },
        ..Settings::default()
    })
}

/// Makes a request only if the account is restricted.
pub async fn connect(settings: Settings, arguments: &Arguments) -> Result<Aws> {
    let aws = Aws::new(settings, &arguments.environment()).await?;
    let allowed = arguments.texts("allowed_account_ids");
    let forbidden = arguments.texts("forbidden_account_ids");
    if allowed.is_empty() && forbidden.is_empty() {
        return Ok(aws);
    }
    let account = aws.account().await?;
    let fault = if forbidden.contains(&account) {
        "is in forbidden_account_ids"
    } else if forbidden.is_empty() && !allowed.contains(&account) {
        "is not in allowed_account_ids"
    } else {
        return Ok(aws);
    };
    Err(Error::refused(format!("the credentials are of the account {account:?}, which {fault}")))
}

fn read_session(arguments: &Arguments) -> Result<Role> {
    let duration = arguments.text("duration").map(|text| {
        let duration = terrane_value::parse_duration(text);
        let allowed = Duration::from_mins(15)..=Duration::from_hours(12);
        duration.filter(|duration| allowed.contains(duration)).ok_or_else(|| {
            Error::refused("a role's duration must be from \"15m\" to \"12h\", such as \"1h30m\"")
        })
    });
    Ok(Role {
        arn: arguments.string("role_arn"),
        session_name: arguments.owned("session_name"),
        duration: duration.transpose()?,
        policy: arguments.owned("policy"),
        policy_arns: arguments.texts("policy_arns"),
        ..Role::default()
    })
}

fn read_role(arguments: &Arguments) -> Result<Role> {
    Ok(Role {
        external_id: arguments.owned("external_id"),
        source_identity: arguments.owned("source_identity"),
        tags: arguments.map("tags"),
        transitive_tag_keys: arguments.texts("transitive_tag_keys"),
        ..read_session(arguments)?
    })
}

fn read_web_identity(arguments: &Arguments) -> Result<WebIdentity> {
    arguments.exclusive("web_identity_token", "web_identity_token_file")?;
    let variable = |name| arguments.surroundings.variable(name);
    let token = (arguments.secret("web_identity_token").map(WebToken::Given))
        .or(arguments.owned("web_identity_token_file").map(WebToken::File))
        .or(variable("AWS_WEB_IDENTITY_TOKEN").map(|token| WebToken::Given(token.into())))
        .or(variable("AWS_WEB_IDENTITY_TOKEN_FILE").map(WebToken::File))
        .ok_or_else(|| Error::refused("set web_identity_token or web_identity_token_file"))?;
    Ok(WebIdentity { role: read_session(arguments)?, token })
}
