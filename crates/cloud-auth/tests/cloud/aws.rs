use std::time::Duration;

use reqsign_core::time::Timestamp;
use serde_json::json;
use terrane_cloud_auth::Result;
use terrane_cloud_auth::aws::{Aws, Keys, Role, Service, Settings, WebIdentity, WebToken};
use terrane_net::{Request, parse_url};
use terrane_testkit::http::{Received, Reply};

use crate::{Machine, expect};

const LATER: &str = "2999-01-01T00:00:00Z";

const CONFIG: &str = "\u{feff}# Saved on Windows\r
[profile role]\r
role_arn = arn:aws:iam::1:role/inner\r
source_profile = plain\r
[profile twice]
role_arn = arn:aws:iam::1:role/outer
source_profile = role
[profile itself]
role_arn = arn:aws:iam::1:role/own
source_profile = itself
aws_access_key_id = itself
aws_secret_access_key = hush
[profile circle]
role_arn = arn:aws:iam::1:role/own
source_profile = circle
[profile hosted]
role_arn = arn:aws:iam::1:role/hosted
credential_source = Ec2InstanceMetadata
[profile web]
role_arn = arn:aws:iam::1:role/web
web_identity_token_file = <home>/token
[profile from-web]
role_arn = arn:aws:iam::1:role/next
source_profile = web
[profile process]
credential_process = cat '<home>/issued json'
[profile failing]
credential_process = false
[profile garbled]
credential_process = echo hush
[profile sso]
sso_session = work
sso_account_id = 1
sso_role_name = Admin
[sso-session work]
sso_region = eu-west-1
sso_start_url = <url>/start
[profile logged-out]
sso_start_url = <url>/start
sso_region = eu-west-1
sso_account_id = 1
sso_role_name = Admin
[profile mfa]
role_arn = arn:aws:iam::1:role/mfa
source_profile = plain
mfa_serial = arn:aws:iam::1:mfa/me
[profile denied]
role_arn = arn:aws:iam::1:role/denied
source_profile = plain
[profile served]
services = local
endpoint_url = <url>/all
[services local]
s3 =
  endpoint_url = <url>/s3
";

const CREDENTIALS: &str = "
[plain]
  aws_access_key_id = plain
  aws_secret_access_key = hush
[half]
aws_access_key_id = half
";

fn key_id(request: &Received) -> Option<&str> {
    request.header("authorization")?.split_once("Credential=")?.1.split('/').next()
}

/// Each key's ID tells how it was got, as in `plain+inner`.
fn amazon(request: &Received) -> Reply {
    let issued = |id| {
        let keys = json!({
            "Code": "Success", "AccessKeyId": id, "SecretAccessKey": "hush", "Token": "hush",
            "Expiration": LATER,
        });
        Reply::json(200, &keys)
    };
    let has = |name, value| request.header(name) == Some(value);
    match request.path() {
        "/latest/api/token" => Reply::ok("pass"),
        "/latest/meta-data/iam/security-credentials/" => Reply::ok("vm"),
        "/latest/meta-data/iam/security-credentials/vm"
            if has("x-aws-ec2-metadata-token", "pass") =>
        {
            issued("instance")
        }
        "/task" if has("authorization", "jwt") => issued("container"),
        "/federation/credentials" if has("x-amz-sso_bearer_token", "signed-in") => {
            let keys = json!({
                "accessKeyId": "sso", "secretAccessKey": "hush", "sessionToken": "hush",
                "expiration": 32472144000000_u64,
            });
            Reply::json(200, &json!({ "roleCredentials": keys }))
        }
        "/" => token_service(request),
        "/data" => Reply::ok(""),
        _ => Reply::status(404),
    }
}

fn token_service(request: &Received) -> Reply {
    let action = request.form("Action").unwrap();
    let arn = request.form("RoleArn").unwrap_or_default();
    let role = arn.rsplit('/').next().unwrap();
    if role == "denied" {
        let error = "<Code>AccessDenied</Code><Message>Not you</Message><Signed>hush</Signed>";
        return Reply::new(403, format!("<ErrorResponse><Error>{error}</Error></ErrorResponse>"));
    }
    let holder = request.form("WebIdentityToken").or(key_id(request).map(Into::into)).unwrap();
    let minutes = if role == "brief" { 1 } else { 60 };
    let expiry = Timestamp::now() + Duration::from_mins(minutes);
    Reply::ok(format!(
        "<{action}Response><{action}Result><Account>42</Account><Credentials>\
         <AccessKeyId>{holder}+{role}</AccessKeyId><SecretAccessKey>hush</SecretAccessKey>\
         <SessionToken>session</SessionToken><Expiration>{expiry}</Expiration>\
         </Credentials></{action}Result></{action}Response>"
    ))
}

fn machine(variables: &str) -> Machine {
    let mut machine = Machine::new(amazon);
    machine.set(variables);
    machine.write(".aws/config", CONFIG);
    machine.write(".aws/credentials", CREDENTIALS);
    machine.write("token", "jwt\n");
    machine.write("issued json", r#"{"Version":1,"AccessKeyId":"process","SecretAccessKey":"s"}"#);
    // The name is the SHA-1 of "work".
    let cached = json!({ "accessToken": "signed-in", "expiresAt": LATER }).to_string();
    machine.write(".aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json", &cached);
    machine
}

async fn identity(machine: &Machine, settings: Settings) -> Result<String> {
    let aws = Aws::new(settings, &machine.environment()).await?;
    aws.send(Service::S3, machine.request()).await?;
    Ok(key_id(&machine.last()).unwrap().to_owned())
}

fn with_keys() -> Settings {
    let keys = Keys { id: "given".into(), secret: "hush".into(), token: None };
    Settings { keys: Some(keys), ..Settings::default() }
}

fn role(name: &str) -> Role {
    Role { arn: format!("arn:aws:iam::1:role/{name}"), ..Role::default() }
}

const KEYS: &str = "AWS_ACCESS_KEY_ID=ambient AWS_SECRET_ACCESS_KEY=hush";

#[tokio::test]
async fn the_environment_chooses_a_source() {
    for (variables, expected) in [
        ("", "instance"),
        ("AWS_EC2_METADATA_DISABLED=true", "error: no AWS credentials were found"),
        (KEYS, "ambient"),
        ("AWS_PROFILE=plain AWS_ACCESS_KEY=old AWS_SECRET_KEY=hush", "old"),
        ("AWS_WEB_IDENTITY_TOKEN_FILE=<home>/token AWS_ROLE_ARN=role/pod", "jwt+pod"),
        (
            "AWS_CONTAINER_CREDENTIALS_FULL_URI=<url>/task \
             AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=<home>/token",
            "container",
        ),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI=<url>/gone", "error: the container's"),
        ("AWS_PROFILE=plain", "plain"),
        ("AWS_PROFILE=role", "plain+inner"),
        ("AWS_PROFILE=twice", "plain+inner+outer"),
        ("AWS_PROFILE=itself", "itself+own"),
        ("AWS_PROFILE=hosted", "instance+hosted"),
        ("AWS_PROFILE=from-web", "jwt+web+next"),
        ("AWS_PROFILE=process", "process"),
        ("AWS_PROFILE=sso", "sso"),
        // None of these may end up as the instance.
        ("AWS_PROFILE=absent", "error: there is no AWS profile \"absent\""),
        ("AWS_PROFILE=half", "error: needs both"),
        ("AWS_PROFILE=circle", "error: leads back to itself"),
        ("AWS_PROFILE=failing", "error: credential_process"),
        ("AWS_PROFILE=garbled", "error: expected JSON"),
        ("AWS_PROFILE=logged-out", "error: aws sso login"),
        ("AWS_PROFILE=mfa", "error: one-time code"),
        ("AWS_PROFILE=denied", "error: AccessDenied: Not you"),
    ] {
        expect(identity(&machine(variables), Settings::default()).await, expected, variables);
    }
}

#[tokio::test]
async fn settings_win_over_the_environment() {
    let machine = machine(KEYS);
    machine.write("more", "[plain]\naws_access_key_id = later");
    let profile = || Settings { profile: Some("plain".into()), ..Settings::default() };
    let files = vec!["~/.aws/credentials".into(), "~/none".into(), "~/more".into()];
    let web = WebIdentity { role: role("web"), token: WebToken::Given("ci".into()) };
    for (settings, expected) in [
        (with_keys(), "given"),
        (profile(), "plain"),
        (Settings { credentials_files: files, ..profile() }, "later"),
        (Settings { role: Some(role("last")), ..Settings::default() }, "ambient+last"),
        (
            Settings { web_identity: Some(web), role: Some(role("last")), ..with_keys() },
            "ci+web+last",
        ),
    ] {
        expect(identity(&machine, settings).await, expected, expected);
    }
}

#[tokio::test]
async fn a_role_is_assumed_with_all_its_settings() {
    let machine = machine("");
    let role = Role {
        session_name: Some("deploy".into()),
        duration: Some(Duration::from_mins(90)),
        external_id: Some("a&b=c".into()),
        source_identity: Some("ci".into()),
        policy: Some(" {} \n".into()),
        policy_arns: vec!["first".into(), "second".into()],
        tags: [("größe".into(), "3".into())].into(),
        transitive_tag_keys: vec!["größe".into()],
        ..role("full")
    };
    let settings =
        Settings { role: Some(role), sts_region: Some("us-east-2".into()), ..with_keys() };
    identity(&machine, settings).await.unwrap();
    let [assume, data] = &machine.server.received()[..] else { panic!("two requests") };
    for (name, value) in [
        ("RoleSessionName", "deploy"),
        ("DurationSeconds", "5400"),
        ("ExternalId", "a&b=c"),
        ("SourceIdentity", "ci"),
        ("Policy", "{}"),
        ("PolicyArns.member.2.arn", "second"),
        ("Tags.member.1.Key", "größe"),
        ("Tags.member.1.Value", "3"),
        ("TransitiveTagKeys.member.1", "größe"),
    ] {
        assert_eq!(assume.form(name).as_deref(), Some(value), "{name}");
    }
    assert!(assume.header("authorization").unwrap().contains("/us-east-2/sts/"));
    assert!(data.header("authorization").unwrap().contains("/eu-west-1/s3/"));
    assert_eq!(data.header("x-amz-security-token"), Some("session"));
}

#[tokio::test]
async fn credentials_are_kept_until_they_expire() {
    for (name, assumptions) in [("lasting", 1), ("brief", 3)] {
        let machine = machine("");
        let settings = Settings { role: Some(role(name)), ..with_keys() };
        let aws = Aws::new(settings, &machine.environment()).await.unwrap();
        for _ in 0..3 {
            aws.send(Service::S3, machine.request()).await.unwrap();
        }
        assert_eq!(machine.server.received().len(), 3 + assumptions, "{name}");
    }
}

#[tokio::test]
async fn rejected_credentials_are_read_again() {
    let mut requests = 0;
    let machine = Machine::new(move |request| {
        requests += 1;
        match requests > 1 && key_id(request) == Some("old") {
            true => Reply::new(400, "<Error><Code>ExpiredToken</Code></Error>"),
            false => Reply::ok(""),
        }
    });
    let aws = Aws::new(Settings::default(), &machine.environment()).await.unwrap();
    for id in ["old", "new"] {
        let keys = format!("[default]\naws_access_key_id={id}\naws_secret_access_key=hush");
        machine.write(".aws/credentials", &keys);
        assert!(aws.send(Service::S3, machine.request()).await.unwrap().status.is_success());
        assert_eq!(key_id(&machine.last()), Some(id));
    }
}

#[tokio::test]
async fn a_proxy_of_the_settings_carries_the_request() {
    let machine = machine("");
    let mut settings = with_keys();
    settings.proxies.http = Some(machine.server.host());
    let aws = Aws::new(settings, &machine.environment()).await.unwrap();
    aws.send(Service::S3, Request::get(parse_url("http://store.invalid/b").unwrap()))
        .await
        .unwrap();
    assert_eq!(machine.last().target, "http://store.invalid/b");
}

/// Only names are worked out here. No request is made.
#[tokio::test]
async fn endpoints_follow_the_region_and_the_settings() {
    for (variables, bucket, s3, sts) in [
        ("", "b", "https://b.s3.eu-west-1.amazonaws.com/", "https://sts.eu-west-1.amazonaws.com/"),
        (
            "",
            "a.b",
            "https://s3.eu-west-1.amazonaws.com/a.b",
            "https://sts.eu-west-1.amazonaws.com/",
        ),
        (
            "AWS_REGION=cn-north-1",
            "b",
            "https://b.s3.cn-north-1.amazonaws.com.cn/",
            "https://sts.cn-north-1.amazonaws.com.cn/",
        ),
        (
            "AWS_REGION=us-east-1 AWS_USE_FIPS_ENDPOINT=true AWS_USE_DUALSTACK_ENDPOINT=true",
            "b",
            "https://b.s3-fips.dualstack.us-east-1.amazonaws.com/",
            "https://sts-fips.us-east-1.api.aws/",
        ),
        ("AWS_PROFILE=served", "b", "<url>/s3/b", "<url>/all"),
        (
            "AWS_PROFILE=served AWS_ENDPOINT_URL_S3=store.invalid",
            "b",
            "https://b.store.invalid/",
            "<url>/all",
        ),
    ] {
        let machine = machine(&format!("AWS_ENDPOINT_URL= {variables}"));
        let aws = Aws::new(with_keys(), &machine.environment()).await.unwrap();
        assert_eq!(aws.bucket_url(bucket, false).unwrap().as_str(), machine.fill(s3));
        assert_eq!(aws.endpoint(Service::Sts).unwrap().as_str(), machine.fill(sts));
    }
    let machine = machine("AWS_ENDPOINT_URL= AWS_REGION=elsewhere.invalid/");
    let aws = Aws::new(with_keys(), &machine.environment()).await.unwrap();
    assert!(aws.endpoint(Service::S3).is_err());
}
