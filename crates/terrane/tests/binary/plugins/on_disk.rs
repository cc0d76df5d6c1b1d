//! Plugins that change on disk, and damage to what is kept about them.

use terrane_testkit::{Damage, Result, files_under};

use super::{Project, approve, assert_says, ended};
use crate::processes::{Scenario, scenarios};

pub const SCENARIOS: &[(&str, Scenario)] = scenarios![
    a_changed_plugin_neither_plans_nor_applies_a_saved_plan,
    a_plugin_that_changes_during_a_run_is_not_started,
    a_damaged_schema_is_fetched_again,
    a_damaged_backend_record_names_no_other_state,
    the_cache_is_pruned_of_what_is_old,
];

const THING: &str = r#"resource "unruly_thing" "a" { name = "a" }"#;

/// Each leaves a plugin that would work.
const CHANGES: [&str; 4] = [
    "cp -p $PLUGIN old; sed s/one/two/ old > $PLUGIN; touch -r old $PLUGIN",
    "cp -p $PLUGIN new; sed s/one/two/ $PLUGIN > new; touch -r $PLUGIN new; mv new $PLUGIN",
    "ln $PLUGIN link; echo >> link; rm link",
    "touch $PLUGIN.extra",
];

fn a_changed_plugin_neither_plans_nor_applies_a_saved_plan() -> Result<()> {
    for change in CHANGES {
        let project = Project::new(THING)?;
        project.succeed(&format!("$TF plan -out=saved && {change}"))?;
        for command in ["plan", "apply saved", "init"] {
            assert_says(
                &project.fail(&format!("$TF {command}"))?,
                "matches no hash in the lock file",
            );
        }
    }
    Ok(())
}

fn a_plugin_that_changes_during_a_run_is_not_started() -> Result<()> {
    let harmless = ("cp -p $PLUGIN new; mv new $PLUGIN", 0, "1 added");
    let changes =
        CHANGES.map(|change| (change, 1, "its files have changed since this run checked them"));
    for (change, status, words) in changes.into_iter().chain([harmless]) {
        let project = Project::new(THING)?;
        let mut running = project.lose_the_spare_at_the_prompt()?;
        project.succeed(change)?;
        approve(&mut running)?;
        assert_says(&ended(running, status)?, words);
    }
    Ok(())
}

fn a_damaged_schema_is_fetched_again() -> Result<()> {
    let project = Project::new(THING)?;
    // Such a variable gives the package a second entry.
    let show = "$TF providers schema -json && TF_X_ANY=1 $TF providers schema -json";
    let schemas = project.succeed(show)?;
    for damage in Damage::ALL {
        damage.strike(&project.sandbox.folder().join("../home/.cache/terrane/schemas-v1"))?;
        assert_says(&project.fail(&format!("export DEEDS=Start:crash; {show}"))?, "on purpose");
        assert_eq!(project.succeed(show)?, schemas, "{damage:?}");
        assert_eq!(project.succeed(&format!("export DEEDS=Start:crash; {show}"))?, schemas);
    }
    Ok(())
}

fn a_damaged_backend_record_names_no_other_state() -> Result<()> {
    let project = Project::new("terraform {\n backend \"local\" { path = \"ours.tfstate\" }\n}")?;
    let record = project.sandbox.folder().join(".terraform/terraform.tfstate");
    let sound = std::fs::read_to_string(&record)?;
    let flip = |word| Damage::Flipped(sound.len() - sound.find(word).unwrap_or_default());
    for damage in [Damage::Emptied, Damage::Halved, Damage::Zeroed, flip("ours"), flip("config")] {
        damage.strike(&record)?;
        assert_says(&project.fail("$TF plan")?, "terrane init -reconfigure");
        project.succeed("$TF init -reconfigure")?;
        assert_eq!(std::fs::read_to_string(&record)?, sound);
    }
    Ok(())
}

fn the_cache_is_pruned_of_what_is_old() -> Result<()> {
    let project = Project::new(THING)?;
    assert_says(&project.succeed("$TF validate && $TF cache prune")?, "Entries removed: 0");
    let age = "touch -t 200101010000 ~/.cache/terrane/schemas-v1/*";
    assert_says(&project.succeed(&format!("{age} && $TF cache prune"))?, "Entries removed: 1");
    let schemas = project.sandbox.folder().join("../home/.cache/terrane/schemas-v1");
    assert_eq!(files_under(&schemas)?.len(), 0);
    project.succeed("$TF validate").map(drop)
}
