//! Signals, locks, pipes and prompts, which need a process that is still running.

use std::io::Write;
use std::path::Path;

use rustix::process::Signal;
use terrane_testkit::{Result, Running, Sandbox};

macro_rules! scenarios {
    ($($name:ident),* $(,)?) => { &[$((stringify!($name), $name)),*] };
}
pub(crate) use scenarios;

pub type Scenario = fn() -> Result<()>;

pub const SCENARIOS: &[(&str, Scenario)] = scenarios![
    each_signal_stops_gracefully_and_saves,
    a_second_signal_stops_at_once,
    a_kill_loses_no_reported_result,
    an_ignored_hangup_stays_ignored,
    an_interrupt_at_the_prompt_changes_nothing,
    a_held_lock_excludes_writers_but_not_readers,
    a_closed_pipe_does_not_abort_an_apply,
    no_library_is_torn_down_under_running_threads,
    the_quickstart_works,
];

/// `slow` waits for a file named `release`, after `first` is made and before `last` is.
pub const CHAIN: &str = r#"
resource "terraform_data" "first" {}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" {
    command = "touch started; while test -e started -a ! -e release; do sleep 0.02; done"
  }
}
resource "terraform_data" "last" { depends_on = [terraform_data.slow] }
"#;

pub const APPLY: &str = r#"exec "$TF" apply -auto-approve"#;

pub fn project(config: &str) -> Result<Sandbox> {
    let sandbox = Sandbox::new(Path::new(crate::TERRANE))?;
    sandbox.write("main.tf", config)?;
    Ok(sandbox)
}

fn apply_until_slow(script: &str) -> Result<(Sandbox, Running)> {
    let sandbox = project(CHAIN)?;
    let running = sandbox.start(script, &[])?;
    sandbox.wait_for_file("started")?;
    Ok((sandbox, running))
}

/// The names in the state file itself, which is all that another tool would see.
fn saved_names(sandbox: &Sandbox) -> Result<Vec<String>> {
    let text = std::fs::read(sandbox.folder().join("terraform.tfstate"))?;
    let state: serde_json::Value = serde_json::from_slice(&text)?;
    let resources = state["resources"].as_array().into_iter().flatten();
    Ok(resources.filter_map(|resource| Some(resource["name"].as_str()?.to_owned())).collect())
}

fn finish_the_chain(sandbox: &Sandbox) -> Result<()> {
    sandbox.write("release", "")?;
    let rest = sandbox.run(APPLY)?;
    assert_eq!(rest.status, Some(0), "{}", rest.stderr);
    assert!(!rest.stdout.contains("first: Creating"), "{}", rest.stdout);
    assert_eq!(saved_names(sandbox)?, ["first", "last", "slow"]);
    Ok(())
}

fn each_signal_stops_gracefully_and_saves() -> Result<()> {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let (sandbox, running) = apply_until_slow(APPLY)?;
        running.signal(signal)?;
        assert_eq!(running.finish()?.status, Some(1));
        assert_eq!(saved_names(&sandbox)?, ["first", "slow"]);
        assert!(!sandbox.folder().join(".terraform.tfstate.lock.info").exists());
        finish_the_chain(&sandbox)?;
    }
    Ok(())
}

fn a_second_signal_stops_at_once() -> Result<()> {
    // Reading a pipe whose writer stays silent never ends, and a graceful stop waits for it.
    let sandbox = project(
        r#"
        resource "terraform_data" "first" { input = "pipe" }
        resource "terraform_data" "stuck" { input = file(terraform_data.first.output) }"#,
    )?;
    sandbox.run("mkfifo pipe")?;
    let _writer = sandbox.start("exec 3>pipe; touch reading; exec sleep 120", &[])?;
    let running = sandbox.start(APPLY, &[])?;
    sandbox.wait_for_file("reading")?;
    running.signal(Signal::INT)?;
    running.wait_for_output("Interrupt received")?;
    running.signal(Signal::TERM)?;
    assert_eq!(running.finish()?.status, Some(1));
    assert_eq!(sandbox.run("$TF state list")?.stdout, "terraform_data.first\n");
    Ok(())
}

fn a_kill_loses_no_reported_result() -> Result<()> {
    let (sandbox, running) = apply_until_slow(APPLY)?;
    running.wait_for_output("first: Creation complete")?;
    running.signal(Signal::KILL)?;
    assert_eq!(running.finish()?.status, None);
    assert!(sandbox.run("$TF state list")?.stdout.contains("terraform_data.first"));
    finish_the_chain(&sandbox)
}

fn an_ignored_hangup_stays_ignored() -> Result<()> {
    let (sandbox, running) = apply_until_slow(&format!("trap '' HUP; {APPLY}"))?;
    running.signal(Signal::HUP)?;
    sandbox.write("release", "")?;
    assert_eq!(running.finish()?.status, Some(0));
    Ok(())
}

fn an_interrupt_at_the_prompt_changes_nothing() -> Result<()> {
    let sandbox = project(r#"resource "terraform_data" "one" {}"#)?;
    let ask = || {
        let running = sandbox.start(r#"TF_INPUT=1 exec "$TF" apply"#, &[])?;
        running.wait_for_output("Enter a value:").map(|()| running)
    };
    let running = ask()?;
    running.signal(Signal::INT)?;
    running.wait_for_output("Apply cancelled")?;
    assert_eq!(running.finish()?.status, Some(1));
    assert_eq!(sandbox.run("$TF state list")?.stdout, "");

    let mut running = ask()?;
    running.stdin().ok_or("no input")?.write_all(b"yes\r\n")?;
    assert_eq!(running.finish()?.status, Some(0));
    assert_eq!(saved_names(&sandbox)?, ["one"]);
    Ok(())
}

fn a_held_lock_excludes_writers_but_not_readers() -> Result<()> {
    let (sandbox, holder) = apply_until_slow(APPLY)?;
    for writer in [
        "plan",
        "plan -lock-timeout=50ms",
        "destroy -auto-approve",
        "refresh",
        "taint terraform_data.first",
        "state rm terraform_data.first",
        "state mv terraform_data.first terraform_data.other",
    ] {
        let refused = sandbox.run(&format!("$TF {writer}"))?;
        assert_eq!(refused.status, Some(1), "{writer}");
        assert!(refused.stderr.contains("state lock"), "{writer}: {}", refused.stderr);
    }
    assert_eq!(sandbox.run("$TF plan -lock=false")?.status, Some(0));
    assert!(sandbox.run("$TF state list")?.stdout.contains("terraform_data.first"));

    let waiter = sandbox.start("$TF plan -lock-timeout=100s -detailed-exitcode", &[])?;
    sandbox.write("release", "")?;
    assert_eq!(holder.finish()?.status, Some(0));
    assert_eq!(waiter.finish()?.status, Some(0));
    Ok(())
}

fn a_closed_pipe_does_not_abort_an_apply() -> Result<()> {
    let script = "set -o pipefail; $TF apply -auto-approve 2>&1 | { exec <&-; touch closed; }";
    let (sandbox, running) = apply_until_slow(script)?;
    sandbox.wait_for_file("closed")?;
    sandbox.write("release", "")?;
    assert_eq!(running.finish()?.status, Some(0));
    assert_eq!(saved_names(&sandbox)?, ["first", "last", "slow"]);
    Ok(())
}

/// AWS-LC's destructor makes a TLS handshake on another thread abort the process, after a command
/// that went well. Only glibc's loader tells when it runs destructors.
fn no_library_is_torn_down_under_running_threads() -> Result<()> {
    let run = project("")?.run("LD_DEBUG=libs $TF workspace list")?;
    assert_eq!(run.status, Some(0), "{}", run.stderr);
    assert_eq!(run.stderr.contains("calling init"), cfg!(target_env = "gnu"));
    assert!(!run.stderr.contains("calling fini"), "{}", run.stderr);
    Ok(())
}

fn the_quickstart_works() -> Result<()> {
    let sandbox = Sandbox::new(Path::new(crate::TERRANE))?;
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/quickstart");
    for name in ["main.tf", "variables.tf"] {
        sandbox.write(name, std::fs::read(example.join(name))?)?;
    }
    let applied = sandbox.run("echo yes | TF_INPUT=1 $TF apply")?;
    assert!(applied.stdout.contains("4 added"), "{}", applied.stderr);
    assert!(applied.stdout.contains("\"10.20.1.11\""), "{}", applied.stdout);
    assert_eq!(
        sandbox.run("$TF plan -detailed-exitcode && $TF fmt -check -recursive")?.status,
        Some(0)
    );
    Ok(())
}
