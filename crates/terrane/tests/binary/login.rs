//! `login` and `logout`, against a fake host and with the test in the place of the browser.

use std::collections::HashMap;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use terrane_net::Url;
use terrane_testkit::http::{Reply, Server};
use terrane_testkit::{Finished, Result, Running, Sandbox};

use crate::processes::{Scenario, scenarios};

pub const SCENARIOS: &[(&str, Scenario)] = scenarios![
    oauth_proves_its_key_and_logout_forgets,
    a_refusal_by_the_host_keeps_nothing,
    a_pasted_token_is_checked_first,
    nothing_happens_without_consent_or_https,
];

const TOKEN: &str = "heron.token";
const OAUTH: &str = r#""login.v1" = { client = "cli", authz = "URL/authz", token = "URL/token", scopes = ["a", "b"] }"#;
const API: &str = r#""tfe.v2" = "URL/api/v2/""#;

struct Fake {
    sandbox: Sandbox,
    server: Server,
}

impl Fake {
    fn offering(services: &str) -> Result<Self> {
        let server = Server::start(|request| match request.path() {
            "/token" => Reply::ok(format!(r#"{{"access_token": "{TOKEN}"}}"#)),
            "/api/v2/account/details"
                if request.header("authorization") == Some(&format!("Bearer {TOKEN}")) =>
            {
                Reply::ok(r#"{"data": {"attributes": {"username": "builder"}}}"#)
            }
            _ => Reply::status(401),
        });
        let sandbox = Sandbox::new(crate::TERRANE.as_ref())?;
        let services = services.replace("URL/", server.url("/").as_ref());
        sandbox.write(
            "cli.tfrc",
            format!("host \"fake.test\" {{\nservices = {{ {services} }}\n}}\n"),
        )?;
        sandbox.run("mv cli.tfrc ~/.terraformrc")?;
        for opener in ["bin/xdg-open", "bin/open"] {
            sandbox
                .write(opener, "#!/bin/sh\nprintf %s \"$1\" > page.new && mv page.new page\n")?;
            fs::set_permissions(sandbox.folder().join(opener), PermissionsExt::from_mode(0o755))?;
        }
        Ok(Self { sandbox, server })
    }

    fn start(&self, command: &str, typed: &str) -> Result<Running> {
        let setting = "unset TF_INPUT TF_CLI_CONFIG_FILE; PATH=$PWD/bin:$PATH TF_LOG=trace";
        let setting = format!("{setting} OPENTOFU_USER_AGENT=wrapper/1 TF_APPEND_USER_AGENT=job/2");
        self.sandbox.start(&format!("{setting} exec $TF {command} fake.test <<<'{typed}'"), &[])
    }

    /// The query of the page that was opened.
    fn page(&self) -> Result<HashMap<String, String>> {
        self.sandbox.wait_for_file("page")?;
        let url = Url::parse(&fs::read_to_string(self.sandbox.folder().join("page"))?)?;
        Ok(url.query_pairs().into_owned().collect())
    }

    fn keeps_token(&self) -> Result<bool> {
        Ok(self.sandbox.run("cat ~/.terraform.d/credentials.tfrc.json")?.stdout.contains(TOKEN))
    }
}

fn connect(page: &HashMap<String, String>) -> Result<TcpStream> {
    let port = Url::parse(&page["redirect_uri"])?.port().ok_or("no port")?;
    Ok(TcpStream::connect(("127.0.0.1", port))?)
}

fn redirect(page: &HashMap<String, String>, query: &str) -> Result<String> {
    let (mut stream, mut reply) = (connect(page)?, String::new());
    write!(stream, "GET /login?{query} HTTP/1.1\r\nHost: localhost\r\n\r\n")?;
    stream.read_to_string(&mut reply)?;
    Ok(reply)
}

fn finish(running: Running, status: i32, text: &str) -> Result<()> {
    let Finished { status: found, stdout, stderr } = running.finish()?;
    let output = (stdout + &stderr).replace('\n', " ");
    assert!(found == Some(status) && output.contains(text) && !output.contains(TOKEN), "{output}");
    Ok(())
}

fn oauth_proves_its_key_and_logout_forgets() -> Result<()> {
    let fake = Fake::offering(OAUTH)?;
    let running = fake.start("login", "yes")?;
    let page = fake.page()?;
    let _idle = connect(&page)?;
    assert!(redirect(&page, "code=stray&state=other")?.starts_with("HTTP/1.1 400"));
    assert!(redirect(&page, &format!("code=a%2Bb&state={}", page["state"]))?.contains("200 OK"));
    finish(running, 0, "Success!")?;

    let exchange = &fake.server.received()[0];
    let field = |name| exchange.form(name).unwrap_or_default();
    let proof = URL_SAFE_NO_PAD.encode(Sha256::digest(field("code_verifier")));
    assert_eq!([&proof, "S256"], [&page["code_challenge"], &page["code_challenge_method"]]);
    assert_eq!([&field("code"), &field("client_id"), &page["scope"]], ["a+b", "cli", "a b"]);
    assert_eq!(exchange.header("user-agent"), Some("wrapper/1 job/2"));
    assert_eq!(field("redirect_uri"), page["redirect_uri"]);
    assert!(fake.keeps_token()?);
    finish(fake.start("logout", "")?, 0, "Success!")?;
    assert!(!fake.keeps_token()?);
    Ok(())
}

fn a_refusal_by_the_host_keeps_nothing() -> Result<()> {
    let fake = Fake::offering(OAUTH)?;
    let running = fake.start("login", "yes")?;
    let page = fake.page()?;
    redirect(&page, &format!("error=access_denied&state={}", page["state"]))?;
    finish(running, 1, "access_denied")?;
    assert!(fake.server.received().is_empty() && !fake.keeps_token()?);
    Ok(())
}

fn a_pasted_token_is_checked_first() -> Result<()> {
    let fake = Fake::offering(API)?;
    finish(fake.start("login", "yes\nmistyped")?, 1, "does not accept")?;
    finish(fake.start("login", &format!("yes\n {TOKEN}\r"))?, 0, "belongs to builder")?;
    assert!(fake.keeps_token()?);
    Ok(())
}

fn nothing_happens_without_consent_or_https() -> Result<()> {
    for (services, command, reason) in [
        (OAUTH, "login", "the answer was not"),
        (OAUTH, "login -input=false", "needs a person"),
        (&OAUTH.replace("URL/token", "http://fake.test/token"), "login", "HTTPS"),
        (&OAUTH.replace("scopes", "grant_types"), "login", "authz_code"),
        (&API.replace("tfe.v2", "modules.v1"), "login", "no way to log in"),
    ] {
        let fake = Fake::offering(services)?;
        finish(fake.start(command, "no")?, 1, reason)?;
        assert!(fake.server.received().is_empty() && !fake.sandbox.folder().join("page").exists());
    }
    Ok(())
}
