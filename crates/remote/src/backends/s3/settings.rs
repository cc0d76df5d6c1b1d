//! The arguments of the `s3` backend.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use terrane_cloud_auth::aws::{Role, Service as Api, Settings};
use terrane_net::encode;
use terrane_syntax::Dialect::{OpenTofu, Terraform};

use super::{Bucket, S3, Table};
use crate::service::objects::{Headers, customer_key};
use crate::settings::accounts::aws;
use crate::settings::argument::{count, flag, joined, map, object, set, text};
use crate::{Argument, Arguments, Fault, Service};

pub(super) const ARGUMENTS: [Argument; aws::ARGUMENTS.len() + OWN.len()] =
    joined(aws::ARGUMENTS, OWN);

const IN_ENDPOINTS: &str = "Set it in \"endpoints\" instead.";
const IN_ROLE: &str = "Set it in \"assume_role\" instead.";

const OWN: &[Argument] = &[
    text("bucket").required(),
    text("key").required(),
    text("workspace_key_prefix"),
    flag("use_lockfile"),
    text("dynamodb_table"),
    flag("encrypt"),
    text("kms_key_id"),
    text("sse_customer_key").env(&["AWS_SSE_CUSTOMER_KEY"]),
    text("acl"),
    map("state_tags").only(OpenTofu),
    map("lock_tags").only(OpenTofu),
    object("endpoints", ENDPOINTS),
    flag("use_path_style"),
    flag("skip_region_validation"),
    flag("skip_s3_checksum"),
    text("endpoint").deprecated(IN_ENDPOINTS),
    text("dynamodb_endpoint").deprecated(IN_ENDPOINTS),
    text("iam_endpoint").deprecated(IN_ENDPOINTS),
    text("sts_endpoint").deprecated(IN_ENDPOINTS),
    flag("force_path_style").deprecated("Use \"use_path_style\" instead."),
    text("shared_credentials_file").deprecated("Use \"shared_credentials_files\" instead."),
    text("role_arn").only(OpenTofu).deprecated(IN_ROLE),
    text("session_name").only(OpenTofu).deprecated(IN_ROLE),
    text("external_id").only(OpenTofu).deprecated(IN_ROLE),
    count("assume_role_duration_seconds").only(OpenTofu).deprecated(IN_ROLE),
    text("assume_role_policy").only(OpenTofu).deprecated(IN_ROLE),
    set("assume_role_policy_arns").only(OpenTofu).deprecated(IN_ROLE),
    map("assume_role_tags").only(OpenTofu).deprecated(IN_ROLE),
    set("assume_role_transitive_tag_keys").only(OpenTofu).deprecated(IN_ROLE),
];

/// The peers may ask IAM for the account's number. We ask only STS.
const ENDPOINTS: &[Argument] =
    &[text("s3"), text("dynamodb"), text("sts"), text("iam"), text("sso").only(Terraform)];

pub(super) async fn connect(arguments: &Arguments) -> Result<Box<dyn Service>, Fault> {
    check(arguments)?;
    let (reading, writing) = headers(arguments)?;
    let aws = Arc::new(aws::connect(account(arguments)?, arguments).await?);
    if !arguments.flag("skip_region_validation") && !is_region(aws.region()) {
        return Err(Fault::Refused(format!(
            "{:?} is not an AWS region. For another server, set skip_region_validation",
            aws.region()
        )));
    }
    let name = arguments.string("bucket");
    let in_path = arguments.flag("use_path_style") || arguments.flag("force_path_style");
    let tags = |name| {
        let pair = |(key, value): (String, String)| format!("{}={}", encode(&key), encode(&value));
        Vec::from_iter(arguments.map(name).into_iter().map(pair)).join("&")
    };
    // Here an empty text is a choice: the workspaces are then folders at the top of the bucket.
    let is_empty = arguments.is_written_empty("workspace_key_prefix");
    let prefix =
        arguments.text("workspace_key_prefix").unwrap_or(if is_empty { "" } else { "env:" });
    Ok(Box::new(Arc::new(S3 {
        table: arguments.owned("dynamodb_table").map(|name| Table { aws: aws.clone(), name }),
        bucket: Bucket {
            url: aws.bucket_url(&name, in_path)?,
            sends_checksums: !arguments.flag("skip_s3_checksum"),
            aws,
            name,
            reading,
            writing,
        },
        key: arguments.string("key"),
        workspace_prefix: prefix.to_owned(),
        uses_lock_file: arguments.flag("use_lockfile"),
        state_tags: tags("state_tags"),
        lock_tags: tags("lock_tags"),
        retries: arguments.count("max_retries").unwrap_or_default(),
    })))
}

fn check(arguments: &Arguments) -> Result<(), Fault> {
    for (one, other) in [
        ("kms_key_id", "sse_customer_key"),
        ("use_path_style", "force_path_style"),
        ("shared_credentials_files", "shared_credentials_file"),
        ("assume_role", "role_arn"),
    ] {
        arguments.exclusive(one, other)?;
    }
    for name in ["key", "workspace_key_prefix"] {
        if arguments.text(name).is_some_and(|text| text.starts_with('/') || text.ends_with('/')) {
            return Err(Fault::Refused(format!("{name} must not start or end with \"/\"")));
        }
    }
    let bucket = arguments.string("bucket");
    if bucket.starts_with("arn:") || bucket.ends_with("--x-s3") {
        let reason = "bucket must be a general purpose bucket's name, or an access point's alias";
        return Err(Fault::Refused(reason.into()));
    }
    Ok(())
}

/// By its form, so that a new region needs no new release.
fn is_region(text: &str) -> bool {
    let Some((place, number)) = text.rsplit_once('-') else { return false };
    place.contains('-')
        && place.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
        && number.parse::<u8>().is_ok()
}

fn account(arguments: &Arguments) -> Result<Settings, Fault> {
    let mut settings = aws::settings(arguments)?;
    settings.credentials_files.extend(arguments.owned("shared_credentials_file"));
    if let Some(arn) = arguments.owned("role_arn") {
        let seconds = arguments.count("assume_role_duration_seconds").filter(|&it| it > 0);
        settings.role = Some(Role {
            arn,
            session_name: arguments.owned("session_name"),
            duration: seconds.map(|seconds| Duration::from_secs(seconds.into())),
            external_id: arguments.owned("external_id"),
            source_identity: None,
            policy: arguments.owned("assume_role_policy"),
            policy_arns: arguments.texts("assume_role_policy_arns"),
            tags: arguments.map("assume_role_tags"),
            transitive_tag_keys: arguments.texts("assume_role_transitive_tag_keys"),
        });
    }
    let environment = arguments.environment();
    for (api, old_name) in [
        (Api::S3, Some("endpoint")),
        (Api::DynamoDb, Some("dynamodb_endpoint")),
        (Api::Sts, Some("sts_endpoint")),
        (Api::Sso, None),
    ] {
        let new = arguments.nested("endpoints").and_then(|it| it.owned(api.name()));
        let old = old_name.and_then(|name| Some((name, arguments.owned(name)?)));
        if let (Some(_), Some((name, _))) = (&new, &old) {
            let reason = format!("only one of endpoints.{} and {name} may be set", api.name());
            return Err(Fault::Refused(reason));
        }
        let word = api.name().to_uppercase();
        let variables = [&format!("AWS_ENDPOINT_URL_{word}"), &format!("AWS_{word}_ENDPOINT")];
        let ambient = || old_name.and_then(|_| environment.first(&variables.map(String::as_str)));
        settings.endpoints.extend(new.or(old.map(|it| it.1)).or_else(ambient).map(|it| (api, it)));
    }
    Ok(settings)
}

/// Those for reading, and for writing. As in the peers, a key counts only with `encrypt`.
fn headers(arguments: &Arguments) -> Result<(Headers, Headers), Fault> {
    const METHOD: &str = "x-amz-server-side-encryption";
    let key = arguments.secret("sse_customer_key");
    let key = key.map(|text| customer_key("sse_customer_key", &text)).transpose()?;
    let mut reading = Vec::new();
    let mut writing = Vec::from_iter(arguments.owned("acl").map(|acl| ("x-amz-acl", acl)));
    match (key, arguments.owned("kms_key_id")) {
        _ if !arguments.flag("encrypt") => {}
        (Some(key), _) => reading.extend([
            ("x-amz-server-side-encryption-customer-algorithm", "AES256".to_owned()),
            ("x-amz-server-side-encryption-customer-key", BASE64_STANDARD.encode(&key)),
            (
                "x-amz-server-side-encryption-customer-key-md5",
                BASE64_STANDARD.encode(Md5::digest(&key)),
            ),
        ]),
        (_, Some(id)) => writing.extend([
            (METHOD, "aws:kms".to_owned()),
            ("x-amz-server-side-encryption-aws-kms-key-id", id),
        ]),
        _ => writing.push((METHOD, "AES256".to_owned())),
    }
    writing.extend(reading.clone());
    Ok((Headers(reading), Headers(writing)))
}
