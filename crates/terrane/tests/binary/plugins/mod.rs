//! terrane with a plugin that misbehaves on request. This test program is that plugin too.
//!
//! | Variable | Asks for |
//! | --- | --- |
//! | `DEEDS` | Faults of the process and of the wire: see [`relay::Order`] |
//! | `FLAW` | A breach of the plan contract: see [`provider::Flaw`] |

pub mod failures;
pub mod on_disk;
mod provider;
mod relay;

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::Trial;
use terrane_testkit::{Case, Finished, Result, Running, Sandbox, Stage, find_cases};

/// Set for the process behind the relay.
const BEHIND_RELAY: &str = "BEHIND_RELAY";

const REQUIREMENT: &str = r#"terraform {
  required_providers {
    unruly = { source = "example.com/test/unruly" }
  }
}"#;

pub fn serve() -> Result<ExitCode> {
    match std::env::var_os(BEHIND_RELAY) {
        Some(_) => provider::server().serve(),
        None => relay::serve().map(|()| ExitCode::SUCCESS),
    }
}

pub fn trials() -> Result<Vec<Trial>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/binary/plugins/cases");
    let trial = |path: std::path::PathBuf| {
        let name = format!("plugins/{}", path.file_stem().unwrap_or_default().display());
        Trial::test(name, move || {
            let Project { sandbox, env } = Project::new("")?;
            let fake = &|_: &str| Err("the plugin takes its orders from variables".into());
            Ok(Stage { sandbox, env, fake }.check(&Case::read(&path)?)?)
        })
    };
    Ok(find_cases(&folder)?.into_iter().map(trial).collect())
}

/// A folder in which the plugin is installed, as a link to `$PLUGIN`.
struct Project {
    sandbox: Sandbox,
    env: Vec<(String, String)>,
}

impl Project {
    fn new(config: &str) -> Result<Self> {
        let sandbox = crate::processes::project(config)?;
        sandbox.write("versions.tf", REQUIREMENT)?;
        let platform = terrane_install::platform();
        let plugin =
            format!("../mirror/example.com/test/unruly/1.0.0/{platform}/terraform-provider-unruly");
        sandbox.write(&plugin, "#!/bin/sh\nexec \"$TESTS\"\n# one\n")?;
        let tests = std::env::current_exe()?;
        let env = [
            ("PLUGIN", &*plugin),
            ("TESTS", &tests.to_string_lossy()),
            // The relay has no certificate.
            ("TF_DISABLE_PLUGIN_TLS", "1"),
            ("TF_CLI_ARGS", "-no-color"),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).to_vec();
        let project = Self { sandbox, env };
        project.succeed("chmod +x $PLUGIN && $TF init")?;
        Ok(project)
    }

    fn start(&self, script: &str) -> Result<Running> {
        self.sandbox.start(script, &self.env)
    }

    /// Returns what it printed.
    fn succeed(&self, script: &str) -> Result<String> {
        ended(self.start(script)?, 0).map_err(|error| format!("{script}: {error}").into())
    }

    fn fail(&self, script: &str) -> Result<String> {
        ended(self.start(script)?, 1).map_err(|error| format!("{script}: {error}").into())
    }

    /// Starts an apply, whose plugin for after the approval has started and then crashed.
    fn lose_the_spare_at_the_prompt(&self) -> Result<Running> {
        let running = self.start("TF_INPUT=1 TF_LOG_CORE=debug exec $TF apply")?;
        running.wait_for_output("Enter a value")?;
        self.succeed("until test $(ls serving-* | wc -l) = 2; do sleep 0.02; done; rm serving-*")?;
        running.wait_for_output("has ended (exit status: 2)").map(|()| running)
    }

    fn read(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(self.sandbox.folder().join(name))?)
    }
}

/// What a command printed, without regard to where its lines were wrapped.
fn ended(running: Running, due: i32) -> Result<String> {
    let Finished { status, stdout, stderr } = running.finish()?;
    let printed = stdout + &stderr;
    if status != Some(due) {
        return Err(format!("exit status {status:?}\n{printed}").into());
    }
    Ok(printed.split_whitespace().collect::<Vec<_>>().join(" "))
}

#[track_caller]
fn assert_says(printed: &str, words: &str) {
    assert!(printed.contains(words), "{words:?} is not in: {printed}");
}

fn approve(running: &mut Running) -> Result<()> {
    Ok(running.stdin().ok_or("no input")?.write_all(b"yes\n")?)
}
