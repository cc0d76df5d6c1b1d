//! The `remote` backend and the `cloud` block, against a fake of the service.
//!
//! `TERRANE_PEERS="terraform tofu"` adds the scenarios in which those programs take a part: as the
//! client, which checks the fake, or as a colleague and the server's worker, which checks us.

mod runs;
mod states;

use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use terrane_testkit::hosted::{Hosted, TOKEN};
use terrane_testkit::{Finished, Result, Running, Sandbox};

use crate::TERRANE;

type Scenario = (&'static str, fn(&Rig) -> Result<()>);

const MAIN: &str = r#"
variable "size" {
  type    = number
  default = 1
}
resource "terraform_data" "item" {
  count = var.size
  input = { name = "größe ${count.index}" }
}
output "size" { value = var.size }
output "key" {
  value     = "hunter2"
  sensitive = true
}
"#;

pub fn trials() -> Vec<Trial> {
    let trial = |group: &str, &(name, scenario): &Scenario, client: &str, other: &str| {
        let (client, other) = (PathBuf::from(client), PathBuf::from(other));
        Trial::test(format!("{group}/{name}"), move || Ok(scenario(&Rig::new(&client, &other)?)?))
    };
    let shared = || states::SHARED.iter().chain(runs::SHARED);
    let all = shared().chain(states::OURS).chain(runs::OURS);
    let mut trials: Vec<_> =
        all.map(|scenario| trial("hosted", scenario, TERRANE, TERRANE)).collect();
    for peer in std::env::var("TERRANE_PEERS").unwrap_or_default().split_whitespace() {
        trials.extend(
            shared().map(|it| trial(&format!("peers/{peer}-as-client"), it, peer, TERRANE)),
        );
        trials
            .extend(shared().map(|it| trial(&format!("peers/{peer}-as-other"), it, TERRANE, peer)));
    }
    trials
}

/// A project whose client is `$TF`. `$OTHER` is a colleague's program, and the server's.
pub struct Rig {
    sandbox: Sandbox,
    fake: Hosted,
    env: Vec<(String, String)>,
}

impl Rig {
    fn new(client: &Path, other: &Path) -> Result<Self> {
        let (sandbox, fake) = (Sandbox::new(client)?, Hosted::start(other));
        let host = fake.server.host();
        sandbox.write("../ca.pem", fake.server.certificate())?;
        sandbox.write("../hosts.tfrc", format!("credentials {host:?} {{ token = {TOKEN:?} }}"))?;
        sandbox.write("main.tf", MAIN)?;
        let beside = |name| sandbox.folder().with_file_name(name);
        // The fake's workspaces are pinned to their creator's version, and so the dialects must agree.
        let dialect =
            if [client, other].contains(&Path::new("tofu")) { "opentofu" } else { "terraform" };
        let env = [
            ("SSL_CERT_FILE", beside("ca.pem")),
            ("TF_CLI_CONFIG_FILE", beside("hosts.tfrc")),
            ("OTHER", other.to_owned()),
            ("TERRANE_DIALECT", dialect.into()),
            ("TF_CLI_ARGS", "-no-color".into()),
            ("TF_INPUT", "1".into()),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value.display().to_string())).into();
        Ok(Self { sandbox, fake, env })
    }

    /// `block` is `cloud` or `backend "remote"`.
    fn configure(&self, block: &str, workspaces: &str) -> Result<()> {
        let host = self.fake.server.host();
        let inside = format!(
            "hostname = {host:?}\norganization = \"acme\"\nworkspaces {{\n{workspaces}\n}}"
        );
        self.sandbox.write("backend.tf", format!("terraform {{\n{block} {{\n{inside}\n}}\n}}\n"))
    }

    /// Locks the workspace `app`, as a person would in a browser.
    fn freeze(&self) {
        let workspaces = &mut self.fake.organization().workspaces;
        workspaces.entry("app".into()).or_default().lock = Some("A freeze".into());
    }

    fn start(&self, script: &str) -> Result<Running> {
        self.sandbox.start(script, &self.env)
    }

    /// Runs a script, and checks its status and that it prints each of `texts`. Returns its output.
    fn expect(&self, script: &str, status: i32, texts: &[&str]) -> Result<String> {
        check(script, self.start(script)?.finish()?, status, texts)
    }

    fn ok(&self, script: &str) -> Result<String> {
        self.expect(script, 0, &[])
    }
}

fn check(script: &str, finished: Finished, status: i32, texts: &[&str]) -> Result<String> {
    let all = format!("{}{}", finished.stdout, finished.stderr);
    if finished.status == Some(status)
        && texts.iter().all(|it| all.contains(it))
        && !all.contains(TOKEN)
    {
        return Ok(finished.stdout);
    }
    Err(format!(
        "`{script}` should give {status} and {texts:?}, but gave {:?}:\n{all}",
        finished.status
    )
    .into())
}
