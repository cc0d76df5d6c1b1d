//! What installing takes from the environment and from other programs, and what `init` prints.

use serde_json::{Value, json};
use terrane_testkit::http::{Reply, Server};
use terrane_testkit::{Finished, Result, Sandbox};

use crate::processes::{Scenario, scenarios};

pub const SCENARIOS: &[(&str, Scenario)] = scenarios![
    a_registry_is_discovered_with_the_best_token,
    a_docker_helper_gives_its_password,
    mercurial_and_google_storage_are_sources,
    the_modules_of_tests_are_installed_and_announced,
];

fn calling(source: &str) -> Result<Sandbox> {
    let sandbox = Sandbox::new(crate::TERRANE.as_ref())?;
    sandbox.write("main.tf", format!("module \"m\" {{\n  source = {source:?}\n}}\n"))?;
    Ok(sandbox)
}

#[track_caller]
fn succeeded(finished: Finished) -> String {
    assert_eq!(finished.status, Some(0), "{}{}", finished.stdout, finished.stderr);
    finished.stdout
}

fn last_authorization(server: &Server) -> Option<String> {
    server.received().last()?.header("authorization").map(String::from)
}

fn a_registry_is_discovered_with_the_best_token() -> Result<()> {
    let server = Server::start_tls(|request| match request.path() {
        "/.well-known/terraform.json" => Reply::json(200, &json!({"modules.v1": "/modules/"})),
        _ => Reply::status(403),
    });
    let host = server.host();
    let sandbox = calling(&format!("{host}/acme/vpc/aws"))?;
    sandbox.write("ca.pem", server.certificate())?;
    sandbox.write(".terraformrc", r#"credentials_helper "box" { args = ["from-helper"] }"#)?;
    let helper = "#!/bin/sh\necho \"{\\\"token\\\": \\\"$1 $2 $3\\\"}\"\n";
    sandbox.write("helper", helper)?;
    sandbox.run("install -D helper .terraform.d/plugins/terraform-credentials-box")?;
    let token_with = |variable: &str| {
        let script =
            format!("env -u TF_CLI_CONFIG_FILE HOME=$PWD SSL_CERT_FILE=ca.pem {variable} $TF get");
        let refused = sandbox.run(&script)?;
        assert!(
            refused.stderr.contains("403") && !refused.stderr.contains("from-"),
            "{}",
            refused.stderr
        );
        Result::Ok(last_authorization(&server).unwrap_or_default())
    };

    assert_eq!(token_with("")?, format!("Bearer from-helper get {host}"));
    let saved = json!({"credentials": {&host: {"token": "from-file"}}});
    sandbox.write(".terraform.d/credentials.tfrc.json", saved.to_string())?;
    assert_eq!(token_with("")?, "Bearer from-file");
    let variable = format!("TF_TOKEN_{}=from-variable", host.replace('.', "_"));
    assert_eq!(token_with(&variable)?, "Bearer from-variable");
    Ok(())
}

fn a_docker_helper_gives_its_password() -> Result<()> {
    let server = Server::start_tls(|_| Reply::status(401).header("www-authenticate", "Basic"));
    let sandbox = calling(&format!("oci://{}/m", server.host()))?;
    sandbox.write("ca.pem", server.certificate())?;
    sandbox.write("config.json", r#"{"credsStore": "box"}"#)?;
    sandbox.write("helper", "#!/bin/sh\necho '{\"Username\": \"me\", \"Secret\": \"pw\"}'\n")?;
    sandbox.run("install -D helper bin/docker-credential-box")?;
    sandbox.run("PATH=$PWD/bin:$PATH DOCKER_CONFIG=. SSL_CERT_FILE=ca.pem $TF get")?;
    assert_eq!(last_authorization(&server).as_deref(), Some("Basic bWU6cHc="));
    Ok(())
}

fn mercurial_and_google_storage_are_sources() -> Result<()> {
    let server = Server::start(|request| match request.path() {
        "/b/bucket/o" if request.query("prefix").as_deref() == Some("dir/") => {
            Reply::json(200, &json!({"items": [{"name": "dir/main.tf", "size": "99"}]}))
        }
        "/b/bucket/o/dir%2Fmain.tf" => {
            Reply::ok(r#"module "n" { source = "hg::file:///r?ref=v1" }"#)
        }
        _ => Reply::status(404),
    });
    let sandbox = calling("gcs::https://www.googleapis.com/storage/v1/bucket/dir")?;
    sandbox
        .write("hg", "#!/bin/sh\necho \"# $1 $3 $4 $5\" > \"$6/main.tf\"; mkdir \"$6/.hg\"\n")?;
    let printed = succeeded(sandbox.run(&format!(
        "install -D hg bin/hg && PATH=$PWD/bin:$PATH GOOGLE_OAUTH_ACCESS_TOKEN=t \
         GOOGLE_STORAGE_CUSTOM_ENDPOINT={} $TF get && cd .terraform/modules/m.n && ! test -e .hg && cat main.tf",
        server.url("/")
    ))?);
    assert!(printed.ends_with("# clone --updaterev=v1 -- file:///r\n"), "{printed}");
    assert_eq!(last_authorization(&server).as_deref(), Some("Bearer t"));
    Ok(())
}

fn the_modules_of_tests_are_installed_and_announced() -> Result<()> {
    let sandbox = calling("./part")?;
    sandbox.write("part/main.tf", "output \"word\" { value = \"one\" }")?;
    let source = sandbox.folder().join("part");
    let test = format!("run \"first\" {{\n  module {{\n    source = {source:?}\n  }}\n}}\n");
    sandbox.write("tests/main.tftest.hcl", test)?;
    let printed = succeeded(sandbox.run("$TF init -json")?);
    let events: Vec<Value> =
        printed.lines().map(serde_json::from_str).collect::<serde_json::Result<_>>()?;
    let codes: Vec<_> = events.iter().filter_map(|event| event["message_code"].as_str()).collect();
    assert_eq!(codes.first(), Some(&"initializing_modules_message"));
    assert_eq!(codes.last(), Some(&"output_init_success_message"));
    assert!(printed.contains("in .terraform/modules/test.tests.main.first"), "{printed}");
    assert!(succeeded(sandbox.run("$TF test")?).contains("1 passed"));
    Ok(())
}
