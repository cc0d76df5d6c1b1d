//! Plugins that hang, crash, flood their output or garble their replies.

use rustix::process::Signal;
use terrane_testkit::{Result, Running};

use super::{Project, approve, assert_says, ended};
use crate::processes::{Scenario, scenarios};

pub const SCENARIOS: &[(&str, Scenario)] = scenarios![
    one_interrupt_ends_a_hang_before_the_first_plan,
    one_interrupt_ends_a_hang_while_planning,
    two_interrupts_end_a_hang_in_a_call_with_effects,
    one_interrupt_waits_for_a_result_even_if_the_stop_fails,
    an_action_that_never_stops_talking_can_be_interrupted,
    an_action_that_says_too_much_is_cut_off,
    a_crash_while_planning_changes_nothing,
    a_create_without_a_sound_answer_is_named_by_the_next_run,
    deletes_that_never_reached_a_crashed_plugin_are_not_in_doubt,
    a_child_that_holds_the_pipes_hides_no_crash,
    a_plugin_that_died_before_the_approval_is_started_again,
    floods_take_no_memory,
];

/// The calls up to the provider's configuration.
const EARLY_CALLS: [&str; 6] = [
    "Start",
    "GetProviderSchema",
    "GetResourceIdentitySchemas",
    "ValidateProviderConfig",
    "ValidateResourceConfig",
    "ConfigureProvider",
];
const PLANNING_CALLS: [&str; 8] = [
    "CallFunction",
    "UpgradeResourceState",
    "ReadResource",
    "PlanResourceChange",
    "ReadDataSource",
    "ImportResourceState",
    "MoveResourceState",
    "PlanAction",
];

const BEFORE: &str = r#"
resource "unruly_thing" "kept" { name = "kept" }
resource "unruly_thing" "old" { name = "moved" }
"#;

/// After [`BEFORE`], this takes every call.
const EVERYTHING: &str = r#"
provider "unruly" {}
resource "unruly_thing" "kept" { name = "kept" }
resource "unruly_other" "new" { name = "moved" }
moved {
  from = unruly_thing.old
  to   = unruly_other.new
}
resource "unruly_thing" "found" { name = "found" }
import {
  to = unruly_thing.found
  id = "found"
}
data "unruly_thing" "a" { name = provider::unruly::greet() }
ephemeral "unruly_thing" "a" { name = "token" }
action "unruly_ring" "a" {}
resource "unruly_thing" "rung" {
  name = "rung"
  lifecycle {
    action_trigger {
      events  = [after_create]
      actions = [action.unruly_ring.a]
    }
  }
}
"#;

const CHAIN: &str = r#"
resource "unruly_thing" "first" { name = "first" }
resource "unruly_thing" "second" {
  name       = "second"
  depends_on = [unruly_thing.first]
}
resource "unruly_thing" "third" {
  name       = "third"
  depends_on = [unruly_thing.second]
}
"#;

const APPLY: &str = "$TF apply -auto-approve";

fn with_everything() -> Result<Project> {
    let project = Project::new(BEFORE)?;
    project.succeed(APPLY)?;
    project.sandbox.write("main.tf", EVERYTHING)?;
    Ok(project)
}

/// Applies with no schema in the cache, until the plugin hangs, and interrupts once.
fn interrupted(project: &Project, deeds: &str) -> Result<Running> {
    project.succeed("rm -rf waiting ~/.cache")?;
    let running = project.start(&format!("DEEDS='{deeds}' exec {APPLY}"))?;
    project.sandbox.wait_for_file("waiting")?;
    running.signal(Signal::INT)?;
    running.wait_for_output("Interrupt received").map(|()| running)
}

fn assert_unlocked(project: &Project) {
    assert!(!project.sandbox.folder().join(".terraform.tfstate.lock.info").exists());
}

fn one_interrupt_ends_a_hang_in(calls: &[&str]) -> Result<()> {
    let project = with_everything()?;
    let state = project.read("terraform.tfstate")?;
    for call in calls {
        let printed = ended(interrupted(&project, &format!("{call}:hang"))?, 1)?;
        let deed = if *call == "Start" { "started".into() } else { format!("answered {call}") };
        assert_says(&printed, &format!("had not {deed}"));
        assert_unlocked(&project);
        assert_eq!(project.read("terraform.tfstate")?, state);
    }
    Ok(())
}

fn one_interrupt_ends_a_hang_before_the_first_plan() -> Result<()> {
    one_interrupt_ends_a_hang_in(&EARLY_CALLS)
}

fn one_interrupt_ends_a_hang_while_planning() -> Result<()> {
    one_interrupt_ends_a_hang_in(&PLANNING_CALLS)
}

fn two_interrupts_end_a_hang_in_a_call_with_effects() -> Result<()> {
    let stop = |project: &Project, deeds: &str| {
        let running = interrupted(project, &format!("{deeds} StopProvider:hang"))?;
        running.signal(Signal::INT)?;
        ended(running, 1).map(|_| assert_unlocked(project))
    };
    let project = with_everything()?;
    for call in ["OpenEphemeralResource", "CloseEphemeralResource", "InvokeAction"] {
        stop(&project, &format!("{call}:hang"))?;
    }
    assert_says(&project.read("terraform.tfstate")?, "rung");

    let project = Project::new(CHAIN)?;
    stop(&project, "ApplyResourceChange:hang:second")?;
    assert_only_the_second_is_in_doubt(&project)
}

fn assert_only_the_second_is_in_doubt(project: &Project) -> Result<()> {
    assert_says(&project.read("terraform.tfstate")?, "first");
    let printed = project.succeed("$TF plan")?;
    assert_says(&printed, "unruly_thing.second may have been created");
    assert_says(&printed, "2 to add");
    assert_eq!(printed.matches("may have been").count(), 1, "{printed}");
    Ok(())
}

fn one_interrupt_waits_for_a_result_even_if_the_stop_fails() -> Result<()> {
    let project = Project::new(CHAIN)?;
    let running = interrupted(&project, "ApplyResourceChange:hang:second StopProvider:oversize")?;
    // Longer than a call without effects is given.
    project.succeed("sleep 1.5; touch release")?;
    assert_says(&ended(running, 1)?, "second: Creation complete");
    assert_eq!(project.succeed("$TF state list")?, "unruly_thing.first unruly_thing.second");
    Ok(())
}

fn an_action_that_never_stops_talking_can_be_interrupted() -> Result<()> {
    let project = with_everything()?;
    let running = project.start(&format!("DEEDS=InvokeAction:chatter exec {APPLY}"))?;
    running.wait_for_output(": ding")?;
    running.signal(Signal::INT)?;
    running.wait_for_output("Interrupt received")?;
    running.signal(Signal::INT)?;
    assert_says(&running.finish()?.stderr, "Stopped by a second interrupt");
    assert_says(&project.read("terraform.tfstate")?, "rung");
    Ok(())
}

fn an_action_that_says_too_much_is_cut_off() -> Result<()> {
    let project = with_everything()?;
    let printed = project.fail(&format!("DEEDS=InvokeAction:ramble {APPLY}"))?;
    assert_says(&printed, "larger than the limit of 256 MiB");
    assert_says(&project.read("terraform.tfstate")?, "rung");
    Ok(())
}

fn a_crash_while_planning_changes_nothing() -> Result<()> {
    let project = with_everything()?;
    let state = project.read("terraform.tfstate")?;
    let leases = ["OpenEphemeralResource", "CloseEphemeralResource"];
    for call in EARLY_CALLS.iter().chain(&PLANNING_CALLS).chain(&leases) {
        let printed = project.fail(&format!("rm -rf ~/.cache; DEEDS={call}:crash {APPLY}"))?;
        assert_says(&printed, "(exit status: 2)");
        assert_says(&printed, "panic: on purpose");
        assert_eq!(project.read("terraform.tfstate")?, state, "{call}");
    }
    assert_says(&project.succeed(APPLY)?, "1 imported, 1 added");
    Ok(())
}

fn a_create_without_a_sound_answer_is_named_by_the_next_run() -> Result<()> {
    for (deed, words) in [
        ("crash", "Provider crashed"),
        ("crash-late", "Provider crashed"),
        ("orphan", "Provider crashed"),
        ("hang-up", "could not answer ApplyResourceChange"),
        ("reset", "could not answer ApplyResourceChange"),
        ("garbage", "its reply is malformed"),
        ("cut-short", "not one plain message"),
        ("endless", "not one plain message"),
        ("no-status", "it has no status"),
        ("oversize", "larger than the limit of 256 MiB"),
    ] {
        let project = Project::new(CHAIN)?;
        let printed = project.fail(&format!("DEEDS=ApplyResourceChange:{deed}:second {APPLY}"))?;
        assert_says(&printed, words);
        assert_says(&printed, "unruly_thing.second may have been created");
        assert_only_the_second_is_in_doubt(&project)?;
    }
    Ok(())
}

fn deletes_that_never_reached_a_crashed_plugin_are_not_in_doubt() -> Result<()> {
    let project = Project::new("resource \"unruly_thing\" \"a\" {\n count = 30\n name = \"a\"\n}")?;
    project.succeed(APPLY)?;
    let printed = project
        .fail(&format!("DEEDS=ApplyResourceChange:crash {APPLY} -destroy -parallelism=1"))?;
    assert_eq!(printed.matches("panic: on purpose").count(), 20);
    let printed = project.succeed("$TF plan -destroy")?;
    assert_says(&printed, "30 to destroy");
    assert_eq!(printed.matches("may have been destroyed").count(), 1, "{printed}");
    Ok(())
}

fn a_child_that_holds_the_pipes_hides_no_crash() -> Result<()> {
    let project = Project::new(CHAIN)?;
    assert_says(&project.fail("DEEDS=Start:orphan $TF plan")?, "it ended before its handshake");
    assert_says(&project.fail("DEEDS=PlanResourceChange:orphan $TF plan")?, "Provider crashed");
    Ok(())
}

fn a_plugin_that_died_before_the_approval_is_started_again() -> Result<()> {
    let project = Project::new(CHAIN)?;
    let mut running = project.lose_the_spare_at_the_prompt()?;
    approve(&mut running)?;
    assert_says(&ended(running, 0)?, "3 added");
    Ok(())
}

fn floods_take_no_memory() -> Result<()> {
    let project = Project::new(CHAIN)?;
    let printed = project.fail("DEEDS=Start:flood $TF plan")?;
    assert_says(&printed, "not a plugin's handshake");
    assert!(printed.len() < 2000, "{} bytes", printed.len());

    let printed = project.succeed(&format!("DEEDS=ApplyResourceChange:flood:second {APPLY}"))?;
    assert!(printed.contains("3 added") && !printed.contains("noise"), "{printed}");
    if cfg!(target_os = "linux") {
        let peak_kib = |name| {
            let status = project.read(name)?;
            let mut words = status.split_whitespace().skip_while(|word| *word != "VmHWM:");
            Result::Ok(words.nth(1).ok_or("no peak")?.parse::<u64>()?)
        };
        // The connection's window is 16 MiB, and 192 MiB were sent.
        let growth = peak_kib("after")? - peak_kib("before")?;
        assert!(growth < 48 << 10, "{growth} KiB");
    }
    Ok(())
}
