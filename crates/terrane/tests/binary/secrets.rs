//! Sweeps: made-up secrets and control characters go in by each route, and are looked for in all
//! that comes out.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use terrane_testkit::http::{Received, Reply, Server};
use terrane_testkit::{Result, Sandbox};

use crate::processes::{Scenario, project, scenarios};

pub const SCENARIOS: &[(&str, Scenario)] = scenarios![
    no_view_shows_a_secret_and_only_private_files_hold_one,
    a_providers_refusal_shows_no_secret,
    a_killed_run_leaves_no_ephemeral_value,
    a_provisioner_shows_no_secret_that_terraform_data_copied,
    faults_in_backends_and_encryption_show_no_credential,
    module_sources_show_no_credential,
    no_view_passes_on_a_control_character,
];

/// Each secret starts with this word. The others are its base64, at each alignment.
const TRACES: [&str; 4] = ["CANARY", "Q0FOQVJZ", "QU5BUl", "TkFSW"];

const SETTINGS: &str = "export TF_LOG=trace TERRANE_NATIVE=kubernetes TMPDIR=$HOME \
    TF_VAR_sensitive=CANARY-stored TF_VAR_ephemeral=CANARY-fleeting \
    TF_VAR_flagged=CANARY-stored-too TF_VAR_write_only=CANARY-planned";

const VARIABLES: &str = r#"
variable "sensitive" { sensitive = true }
variable "ephemeral" { ephemeral = true }
"#;

const CLUSTER: &str = r#"
variable "flagged" {}
variable "write_only" {}
variable "revision" { default = 1 }
provider "kubernetes" {
  host  = "SERVER"
  token = "token-${var.ephemeral}"
}
resource "kubernetes_secret_v1" "stored" {
  metadata { name = "stored-${var.revision}" }
  data = { a = var.sensitive, b = var.flagged, c = "of ${var.revision}" }
}
resource "kubernetes_secret_v1" "unstored" {
  metadata { name = "unstored-${var.revision}" }
  data_wo          = { a = "${var.ephemeral}-${var.revision}", b = var.write_only }
  data_wo_revision = var.revision
}
output "data" {
  value     = kubernetes_secret_v1.stored.data
  sensitive = true
}
"#;

const FAILING_TEST: &str = r#"
run "fails" {
  command = plan
  assert {
    condition     = output.data.a == var.ephemeral
    error_message = "Not ${var.sensitive}"
  }
}
"#;

/// All that a command prints, which must include `expected`.
fn said(sandbox: &Sandbox, command: &str, expected: &str) -> Result<String> {
    let said = sandbox.run(&format!("{SETTINGS}; exec 2>&1; {command}"))?.stdout;
    assert!(said.contains(expected), "{command}: no {expected:?} in:\n{said}");
    Ok(said)
}

fn assert_no_secret(sandbox: &Sandbox, commands: &[(&str, &str)]) -> Result<()> {
    for (command, expected) in commands {
        let said = said(sandbox, command, expected)?;
        assert!(!TRACES.iter().any(|trace| said.contains(trace)), "{command}:\n{said}");
    }
    Ok(())
}

/// The files in the working and home folders that hold a text, but for sources. All must be private.
fn holders(sandbox: &Sandbox, text: &str) -> Result<Vec<String>> {
    let search = format!("grep -rlF --exclude='*.tf' {text} . $HOME | sort");
    let names: Vec<String> = sandbox.run(&search)?.stdout.lines().map(String::from).collect();
    for name in &names {
        let mode = sandbox.folder().join(name).metadata()?.permissions().mode();
        assert_eq!(mode & 0o077, 0, "{name} is not private");
    }
    Ok(names)
}

fn cluster_project(server: &Server) -> Result<Sandbox> {
    project(&(VARIABLES.to_owned() + &CLUSTER.replace("SERVER", &server.url(""))))
}

fn quoting(request: &Received) -> String {
    format!("Refused {:?} {}", request.headers, request.text())
}

fn no_view_shows_a_secret_and_only_private_files_hold_one() -> Result<()> {
    let mut objects = BTreeMap::new();
    let server = Server::start(move |request| {
        if request.method == "POST" {
            let object = request.json();
            let name = object["metadata"]["name"].as_str().unwrap_or_default();
            objects.insert(format!("{}/{name}", request.path()), object.clone());
            return Reply::json(201, &object);
        }
        objects.get(request.path()).map_or(Reply::status(404), |it| Reply::json(200, it))
    });
    let sandbox = cluster_project(&server)?;
    sandbox.write("main.tftest.hcl", FAILING_TEST)?;
    let commands = [
        ("touch p terraform.tfstate.backup; chmod 644 p *.backup; $TF init", "initialized"),
        ("$TF plan -out=p -timings", "2 to add"),
        ("$TF show -markdown p", "unstored"),
        ("$TF show -html p", "unstored"),
        ("$TF apply -json p", "2 added"),
        ("$TF show", "unstored-1"),
        ("$TF output", "<sensitive>"),
        ("$TF graph", "unstored"),
        ("$TF plan -var revision=2 -show-unchanged", "2 to destroy"),
        ("$TF explain -var revision=2 '*'", "data_wo_revision changes"),
        ("$TF explain -var revision=2 -json '*'", "data_wo_revision"),
        ("$TF explain -var revision=2 -show-sensitive kubernetes_secret_v1.unstored", "Root cause"),
        ("$TF console <<<'[var.sensitive, var.ephemeral]'", "(ephemeral value)"),
        ("$TF console <<<'tonumber(var.ephemeral)'", "Invalid function argument"),
        ("$TF test -verbose -junit-xml=report.xml; cat report.xml", "<failure"),
        ("$TF test -json", "Test assertion failed"),
        ("$TF apply -auto-approve -refresh-only; $TF taint kubernetes_secret_v1.stored", "tainted"),
    ];
    assert_no_secret(&sandbox, &commands)?;
    let expected = ["./p", "./terraform.tfstate", "./terraform.tfstate.backup"];
    assert_eq!(holders(&sandbox, "CANARY")?, expected);
    assert_eq!(holders(&sandbox, "CANARY-planned")?, ["./p"]);
    assert!(holders(&sandbox, "CANARY-fleeting")?.is_empty());
    Ok(())
}

fn a_providers_refusal_shows_no_secret() -> Result<()> {
    let server = Server::start(|request| {
        let message = format!("{} token-CANARY-fleeting", quoting(request));
        Reply::json(422, &json!({ "kind": "Status", "message": message }))
    });
    let commands = [
        ("$TF init; $TF apply -auto-approve", "Refused"),
        ("$TF apply -auto-approve -json", "Refused"),
    ];
    assert_no_secret(&cluster_project(&server)?, &commands)
}

fn a_killed_run_leaves_no_ephemeral_value() -> Result<()> {
    let config = r#"
        resource "terraform_data" "first" { input = var.sensitive }
        resource "terraform_data" "second" {
          depends_on = [terraform_data.first]
          provisioner "local-exec" {
            command     = "kill -KILL $PPID"
            environment = { TOKEN = var.ephemeral }
          }
        }"#;
    let sandbox = project(&(VARIABLES.to_owned() + config))?;
    assert_no_secret(&sandbox, &[("$TF apply -auto-approve; echo ended $?", "ended 137")])?;
    assert!(holders(&sandbox, "CANARY")?.iter().any(|name| name.ends_with(".journal")));
    assert!(holders(&sandbox, "CANARY-fleeting")?.is_empty());
    assert_no_secret(&sandbox, &[("$TF plan", "terraform_data.second")])
}

fn a_provisioner_shows_no_secret_that_terraform_data_copied() -> Result<()> {
    let config = r#"
        resource "terraform_data" "a" {
          input = var.sensitive
          provisioner "local-exec" { command = "echo made ${self.output}" }
          provisioner "local-exec" {
            when    = destroy
            command = "echo gone ${self.output}; false"
          }
        }"#;
    let commands = [
        ("$TF apply -auto-approve", "made (sensitive value)"),
        ("$TF destroy -auto-approve", "gone (sensitive value)"),
    ];
    assert_no_secret(&project(&(VARIABLES.to_owned() + config))?, &commands)
}

fn faults_in_backends_and_encryption_show_no_credential() -> Result<()> {
    let server = Server::start(|request| Reply::new(403, quoting(request)));
    let credentials = "TF_HTTP_PASSWORD=CANARY-a CONSUL_HTTP_TOKEN=CANARY-b \
        CONSUL_HTTP_AUTH=u:CANARY-c TF_VAR_plain=CANARY-d";
    let key = |passphrase: &str| {
        format!(
            "encryption {{\nkey_provider \"pbkdf2\" \"k\" {{ passphrase = {passphrase} }}\n\
             method \"aes_gcm\" \"m\" {{ keys = key_provider.pbkdf2.k }}\n\
             state {{ method = method.aes_gcm.m }}\n}}"
        )
    };
    let backend = |kind: &str, arguments: &str| {
        format!("backend {kind:?} {{\n{}\n}}", arguments.replace("HOST", &server.host()))
    };
    for (settings, expected) in [
        (backend("http", "address = \"http://u:CANARY@HOST/s?key=CANARY\""), "403"),
        (backend("http", "address = \"http://HOST/s\"\nusername = \"u\""), "403"),
        (backend("http", "password = [\"CANARY\"]"), "password = [\"******\"]"),
        (backend("http", "password = \"CANARY"), "Unclosed string"),
        (backend("consul", "address = \"HOST\"\npath = \"a\""), "Refused"),
        (backend("pg", "conn_str = \"postgres://u:CANARY@127.0.0.1:x/d\""), "Cannot use"),
        (key("\"CANARY\""), "Invalid encryption settings"),
        (key("var.plain + 1"), "Invalid operand"),
    ] {
        let sandbox = project(&format!("variable \"plain\" {{}}\nterraform {{\n{settings}\n}}\n"))?;
        let command = format!("export {credentials}; $TF init && $TF plan");
        assert_no_secret(&sandbox, &[(&command, expected)])?;
        holders(&sandbox, "CANARY")?;
    }
    Ok(())
}

fn module_sources_show_no_credential() -> Result<()> {
    // The end record alone is a zip file with nothing in it.
    let empty_zip = [b"PK\x05\x06".as_slice(), &[0; 18]].concat();
    let server = Server::start(move |request| match request.path() {
        "/m.zip" => Reply::ok(empty_zip.clone()),
        _ => Reply::status(404),
    });
    let call = |kind: &str, name: &str| {
        let source = format!("{kind}http://u:CANARY@{}/{name}?token=CANARY", server.host());
        format!("module \"m\" {{ source = {source:?} }}\n")
    };
    let sandbox = project(&call("", "m.zip"))?;
    assert_no_secret(&sandbox, &[("$TF init", "m.zip"), ("$TF modules", "m.zip]")])?;
    assert_eq!(holders(&sandbox, "CANARY")?, ["./.terraform/modules/modules.json"]);
    for (kind, command, expected) in [
        ("", "$TF plan", "Module source has changed"),
        ("", "$TF init", "404"),
        ("git::", "$TF init", "Failed to download module"),
        ("typo::", "$TF init -json", "Invalid module source"),
    ] {
        sandbox.write("main.tf", call(kind, "gone.zip"))?;
        assert_no_secret(&sandbox, &[(command, expected)])?;
    }
    Ok(())
}

const CONTROLS: [char; 7] = ['\x1b', '\x07', '\x08', '\r', '\x7f', '\u{9b}', '\u{202e}'];

const ODD_PROJECT: &str = r#"
variable "v" {
  default = "ODD"
  validation {
    condition     = var.v != "bad"
    error_message = "ODD."
  }
}
resource "terraform_data" "a" {
  for_each = toset(["ODD"])
  input    = { "ODD" = var.v, lines = "a\nODD.\nb", json = jsonencode({ "ODD" = "ODD" }) }
  provisioner "local-exec" { command = "echo 'ODD.'" }
}
import {
  to = terraform_data.imported
  id = "ODD\nforged"
}
resource "terraform_data" "imported" {}
module "m" { source = "./mODD" }
output "o" { value = { "ODD" = "ODD" } }
"#;

fn no_view_passes_on_a_control_character() -> Result<()> {
    let odd = String::from_iter(CONTROLS);
    let escaped = CONTROLS.map(|c| format!("\\u{:04x}", u32::from(c))).concat();
    let sandbox = project(&ODD_PROJECT.replace("ODD", &escaped))?;
    sandbox.write(&format!("m{odd}/{odd}.tf"), "locals   {}\n")?;
    sandbox.write(&format!("{odd}.tftest.hcl"), "run \"a\" {}\n")?;
    let commands = "init; plan -out=p -timings; plan -json; show -json p; show -markdown p; \
        show -html p; explain '*'; explain -json '*'; apply p; show; show -json; output; \
        output -json; state list; modules; modules -json; fmt -check -diff -recursive; \
        plan -var v=bad; plan -destroy; console <<<'type(terraform_data.a)'; test -verbose; \
        test -json; workspace new \"$ODD\"; \"$ODD\"; plan -target=\"$ODD\"; destroy -auto-approve";
    for command in commands.split("; ") {
        let said = said(&sandbox, &format!("ODD='{odd}'; $TF {command}"), "202e")?;
        assert!(!said.contains(CONTROLS) && !said.contains("\nforged"), "{command}: {said:?}");
    }
    Ok(())
}
