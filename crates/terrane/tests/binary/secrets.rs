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
    git_signs_in_with_no_login_on_a_command_line,
    a_password_with_a_slash_is_not_quoted,
    a_mistyped_assignment_is_not_quoted,
    quoted_source_shows_no_secret_default,
    no_key_of_a_secret_map_is_shown,
    no_error_shows_a_secret_that_terraform_data_copied,
    a_remote_states_secret_default_is_hidden,
    azure_and_crusoe_show_no_credential,
    a_proxys_password_is_sent_and_not_shown,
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

/// `m.git` has the submodule `../inner.git`. Both can be served as plain files.
const REPOSITORIES: &str = r#"set -e; mkdir ../git; cd ../git
    git config --global user.name n; git config --global user.email n@example.com
    git init -q inner; echo 'output "o" { value = 1 }' > inner/main.tf
    git -C inner add .; git -C inner commit -qm one; git clone -q --bare inner inner.git
    git init -q m; cd m; echo 'module "i" { source = "./inner" }' > main.tf
    git -c protocol.file.allow=always submodule -q add ../inner.git inner
    git add .; git commit -qm one; cd ..; git clone -q --bare m m.git
    for it in *.git; do git -C $it update-server-info; done"#;

fn git_signs_in_with_no_login_on_a_command_line() -> Result<()> {
    // The logins are u:CANARY/$'x, CANARY: and u:asked.
    for (login, sent) in [
        ("u:CANARY%2F$'x", "Basic dTpDQU5BUlkvJCd4"),
        ("CANARY", "Basic Q0FOQVJZOg=="),
        ("u", "Basic dTphc2tlZA=="),
    ] {
        let sandbox = project("")?;
        said(&sandbox, &format!("{REPOSITORIES}; echo made"), "made")?;
        let (root, work) = (sandbox.folder().with_file_name("git"), sandbox.folder());
        let server = Server::start(move |request| {
            let staged = work.join(".terraform/modules").read_dir().into_iter().flatten().flatten();
            let mut settings =
                staged.flat_map(|it| std::fs::read_to_string(it.path().join(".git/config")));
            if settings.any(|text| text.contains("CANARY")) {
                return Reply::status(400);
            }
            if request.header("authorization") != Some(sent) {
                return Reply::status(401).header("www-authenticate", "Basic realm=\"git\"");
            }
            std::fs::read(root.join(&request.path()[1..])).map_or(Reply::status(404), Reply::ok)
        });
        let call = |login: &str| {
            format!("module \"m\" {{ source = \"git::http://{login}@{}/m.git\" }}", server.host())
        };
        // Git's trace has the command line of each program that it starts.
        let init = "GIT_TERMINAL_PROMPT=0 GIT_TRACE=$PWD/trace $TF init; cat trace";
        sandbox.write("main.tf", call("CANARY-wrong"))?;
        assert_no_secret(&sandbox, &[(init, "could not read")])?;
        sandbox.write("main.tf", call(login))?;
        let helper = "git config --global credential.helper '!f() { cat >> ~/told; echo password=asked; }; f'";
        let commands =
            [(&*format!("{helper}; {init}"), "initialized"), ("cat trace", "remote-http")];
        assert_no_secret(&sandbox, &commands)?;
        assert!(holders(&sandbox, "CANARY")?.iter().all(|name| name.ends_with("modules.json")));
    }
    Ok(())
}

fn a_password_with_a_slash_is_not_quoted() -> Result<()> {
    let server = Server::start(|_| Reply::status(403));
    let host = server.host();
    // The last reads as our server's name and port, and a path.
    for (login, expected) in [("u:CANARY/CANARY", "%2F"), (&format!("{host}/CANARY"), "403")] {
        let url = format!("http://{login}@{host}/m.zip");
        for config in [
            format!("module \"m\" {{ source = \"{url}\" }}"),
            format!("module \"m\" {{ source = \"git::{url}\" }}"),
            format!("terraform {{\nbackend \"http\" {{ address = \"{url}\" }}\n}}"),
        ] {
            assert_no_secret(&project(&config)?, &[("$TF init", expected)])?;
        }
    }
    Ok(())
}

fn a_mistyped_assignment_is_not_quoted() -> Result<()> {
    let commands = [
        ("$TF plan -var-file password=CANARY", "\"password=...\" is neither"),
        ("$TF apply -var sensitive=a password=CANARY", "Misplaced assignment"),
        ("$TF apply –var=password=CANARY", "Misplaced assignment"),
        ("$TF import password=CANARY id", "Misplaced assignment"),
        ("$TF apply -var sensitive= CANARY", "No such plan file"),
        ("$TF 'apply -var password=CANARY'", "one word"),
        ("$TF password=CANARY plan", "Unknown command"),
        ("$TF plan -lock-timeout -var=password=CANARY", "a duration"),
        ("touch a=b; $TF plan -var-file a=b -out=c=d && $TF apply c=d", "Apply complete"),
    ];
    assert_no_secret(&project(VARIABLES)?, &commands)
}

fn quoted_source_shows_no_secret_default() -> Result<()> {
    let commands = |expected| [("$TF validate", expected), ("$TF validate -json", "\"error\"")];
    for (inside, expected) in [
        ("type = number\ndefault = \"CANARY\"\nsensitive = true", "default = \"******\""),
        ("type = map(number)\ndefault = {\nCANARY = \"a\"\n}\nephemeral = true", "does not fit"),
        ("type = number\ndefault = <<E\nCANARY é\nE\nsensitive = true", "does not fit"),
        ("default = \"CANARY\", sensitive = true", "Missing newline"),
        ("default = \"CANARY\nsensitive = true", "Unclosed string"),
        ("default = \"a\"CANARY\nsensitive = true", "found (hidden)"),
        ("default: \"CANARY\"\nsensitive = true", "Error"),
        ("defualt = \"CANARY\"\nsensitive = true", "defualt = \"******\""),
        ("default = CANARY\nsensitive = true", "default = ******"),
        ("type = number\ndefault = \"open\"\nsensitive = false", "default = \"open\""),
    ] {
        let sandbox = project(&format!("variable \"v\" {{\n{inside}\n}}\n"))?;
        assert_no_secret(&sandbox, &commands(expected))?;
    }
    let sandbox = project("variable \"v\" { default = \"CANARY\" + 1 }")?;
    sandbox.write("override.tf", "variable \"v\" { sensitive = true }")?;
    assert_no_secret(&sandbox, &commands("default = \"******"))?;
    let json = r#"{"variable": {"v": {"type": "number", "default": "CANARY", "sensitive": true}}}"#;
    for (json, expected) in
        [(json, r#""default": "******""#), (&json[..json.len() - 1], "a.tf.json")]
    {
        let sandbox = project("")?;
        sandbox.write("a.tf.json", json)?;
        assert_no_secret(&sandbox, &commands(expected))?;
    }
    Ok(())
}

fn no_key_of_a_secret_map_is_shown() -> Result<()> {
    let sandbox = project("locals { map = sensitive({ CANARY = { CANARY = 1 } }) }")?;
    let commands = [
        ("$TF console <<<'type(local.map)'", "object(/* hidden */)"),
        ("$TF console <<<'type({ open = { a = 1 }, z = [local.map] })'", "a: number"),
        ("$TF console <<<'type(tolist([tomap(local.map)]))'", "object(/* hidden */)"),
    ];
    assert_no_secret(&sandbox, &commands)?;
    let reader =
        "data \"terraform_remote_state\" \"a\" {\nbackend = \"local\"\nconfig = local.map\n}";
    sandbox.write("reader.tf", reader)?;
    assert_no_secret(&sandbox, &[("$TF plan", "does not suit the backend")])
}

fn no_error_shows_a_secret_that_terraform_data_copied() -> Result<()> {
    let config = r#"
        resource "terraform_data" "a" {
          input = { text = var.sensitive, long = "${var.sensitive}${format("%300s", "")}.", pin = sensitive(tostring(70 * 70)) }
          lifecycle { ignore_changes = all }
        }
        locals { copy = terraform_data.a.output }
        check "c" {
          assert {
            condition     = local.copy.text == local.copy.long
            error_message = "Not ${local.copy.text}."
          }
        }"#;
    let sandbox = project(&(VARIABLES.to_owned() + config))?;
    let commands = [
        ("$TF apply -auto-approve", "local.copy.long has a sensitive value"),
        ("$TF plan -var sensitive=another", "Not (sensitive value)."),
        ("$TF plan -json", "has a sensitive value"),
        ("$TF console <<<'tonumber(upper(local.copy.text))'", "has a sensitive value"),
        ("$TF console <<<'{ a = 1 }[local.copy.text]'", "has a sensitive value"),
        ("$TF console <<<'file(local.copy.text)'", "has a sensitive value"),
        ("$TF console <<<'[for it in [local.copy.text] : it + 1]'", "it has a sensitive value"),
        ("$TF console <<<'[local.copy, 1]'", "(sensitive value),\n  1"),
        ("$TF console <<<'type(terraform_data.a)'", "output: object(/* hidden */)"),
        ("$TF console <<<'nonsensitive(terraform_data.a.input.pin)'", "4900"),
        ("$TF console <<<'!local.copy.pin'", "pin has a sensitive value"),
    ];
    assert_no_secret(&sandbox, &commands)
}

fn a_remote_states_secret_default_is_hidden() -> Result<()> {
    let config = r#"
        data "terraform_remote_state" "a" {
          backend  = "local"
          config   = { path = "other.tfstate" }
          defaults = { key = var.sensitive }
        }
        resource "terraform_data" "b" { input = data.terraform_remote_state.a.outputs.key }
        output "o" { value = data.terraform_remote_state.a.outputs }"#;
    let sandbox = project(&(VARIABLES.to_owned() + config))?;
    sandbox.write("other.tfstate", r#"{"version": 4, "serial": 1, "lineage": "a"}"#)?;
    let commands = [
        ("$TF apply -auto-approve", "key = (sensitive value)"),
        ("$TF show", "key = (sensitive value)"),
        ("$TF console <<<'!data.terraform_remote_state.a.outputs.key'", "has a sensitive value"),
    ];
    assert_no_secret(&sandbox, &commands)
}

fn azure_and_crusoe_show_no_credential() -> Result<()> {
    let server = Server::start_tls(|request| {
        let said = format!("{} {}", request.target, quoting(request));
        if request.path() != "/metadata/endpoints" {
            let refusal = json!({ "error": "no", "error_description": said, "message": said });
            return Reply::json(400, &refusal);
        }
        let own = format!("https://{}/", request.header("host").unwrap_or_default());
        let login = json!({ "loginEndpoint": own, "audiences": [own] });
        Reply::json(200, &json!({ "authentication": login, "suffixes": { "storage": "invalid" } }))
    });
    let azure = project(
        "terraform {\nbackend \"azurerm\" {\nstorage_account_name = \"acme\"\n\
         container_name = \"states\"\nkey = \"k\"\nuse_azuread_auth = true\nuse_cli = false\n}\n}",
    )?;
    azure.write("ca.pem", server.certificate())?;
    let (host, url) = (server.host(), server.url("/"));
    let settings = format!(
        "SSL_CERT_FILE=ca.pem ARM_METADATA_HOSTNAME={host} ARM_TENANT_ID=t ARM_CLIENT_ID=c"
    );
    let oidc = format!("ARM_USE_OIDC=true ARM_OIDC_REQUEST_URL={url}");
    for (credential, expected) in [
        ("ARM_CLIENT_SECRET=CANARY~a/b+c", "Refused"),
        ("ARM_USE_OIDC=true ARM_OIDC_TOKEN=CANARY-token", "Refused"),
        (&format!("{oidc} ARM_OIDC_REQUEST_TOKEN=CANARY-token"), "Refused"),
        (
            &format!("ARM_USE_MSI=true IDENTITY_ENDPOINT={url} IDENTITY_HEADER=CANARY-key"),
            "Refused",
        ),
        ("ARM_CLIENT_CERTIFICATE=CANARYAA ARM_CLIENT_CERTIFICATE_PASSWORD=CANARY", "certificate"),
    ] {
        assert_no_secret(&azure, &[(&format!("{settings} {credential} $TF init"), expected)])?;
        assert!(holders(&azure, "CANARY")?.is_empty());
    }
    // The storage account's own host is only ever asked for through this.
    let proxy = Server::start(|_| Reply::status(403));
    let settings = format!("{settings} HTTPS_PROXY={} NO_PROXY=127.0.0.1,localhost", proxy.url(""));
    for (credential, expected) in [
        ("ARM_SAS_TOKEN='?sv=2022-11-02&sig=CANARY%2Fa'", "acme.blob.invalid"),
        ("ARM_ACCESS_KEY=CANARYAA", "acme.blob.invalid"),
        ("ARM_ACCESS_KEY=CANARY!", "Base64"),
    ] {
        assert_no_secret(&azure, &[(&format!("{settings} {credential} $TF init"), expected)])?;
        assert!(holders(&azure, "CANARY")?.is_empty());
    }
    let crusoe = project(
        "terraform {\nrequired_providers {\ncrusoe = { source = \"crusoecloud/crusoe\" }\n}\n}\n\
         data \"crusoe_projects\" \"all\" {}",
    )?;
    crusoe.write("ca.pem", server.certificate())?;
    let settings = format!(
        "export SSL_CERT_FILE=ca.pem TERRANE_NATIVE=crusoe CRUSOE_API_ENDPOINT={url} CRUSOE_ACCESS_KEY_ID=CANARY-id"
    );
    for (secret, expected) in [("CANARYAA", "Refused"), ("CANARY!", "Base64")] {
        let command = format!("{settings} CRUSOE_SECRET_KEY={secret}; $TF init && $TF plan");
        assert_no_secret(&crusoe, &[(&command, expected)])?;
    }
    assert!(holders(&crusoe, "CANARY")?.is_empty());
    Ok(())
}

fn a_proxys_password_is_sent_and_not_shown() -> Result<()> {
    let proxy = Server::start(|request| Reply::new(407, quoting(request)));
    // The same server, under a name that is not known for loopback and so is proxied.
    let target = proxy.host().replace("127.0.0.1", "[::ffff:127.0.0.1]");
    for (scheme, expected) in [("http", "407"), ("https", "proxy")] {
        let arguments = format!("address = \"{target}\"\nscheme = \"{scheme}\"\npath = \"a\"");
        let sandbox =
            project(&format!("terraform {{\nbackend \"consul\" {{\n{arguments}\n}}\n}}"))?;
        let variable = format!("{scheme}_proxy=http://u:CANARY-proxy@{}", proxy.host());
        assert_no_secret(&sandbox, &[(&format!("{variable} $TF init"), expected)])?;
        assert!(holders(&sandbox, "CANARY")?.is_empty());
    }
    let login = Some("Basic dTpDQU5BUlktcHJveHk=");
    assert!(proxy.received().iter().all(|it| it.header("proxy-authorization") == login));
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
