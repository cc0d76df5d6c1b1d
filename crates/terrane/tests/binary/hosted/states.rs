//! States, locks and workspaces.

use terrane_testkit::Result;
use terrane_testkit::hosted::Workspace;

use super::{Rig, Scenario};

const REMOTE: &str = "backend \"remote\"";

pub const SHARED: &[Scenario] = &[
    ("a-state-passes-both-ways-in-the-cloud", |rig| passes_both_ways(rig, "cloud")),
    ("a-state-passes-both-ways-in-the-remote-backend", |rig| passes_both_ways(rig, REMOTE)),
    ("a-lock-is-honoured-and-broken", a_lock_is_honoured_and_broken),
    ("workspaces-by-prefix", workspaces_by_prefix),
    ("workspaces-by-tags-and-project", workspaces_by_tags_and_project),
    ("settings-from-the-environment", settings_from_the_environment),
    ("init-makes-the-workspace-that-is-named", init_makes_the_workspace_that_is_named),
    ("an-unknown-name-among-tags-is-refused", an_unknown_name_among_tags_is_refused),
    ("a-local-state-is-migrated", a_local_state_is_migrated),
    ("another-cloud-block-copies-nothing", another_cloud_block_copies_nothing),
    ("a-new-workspace-may-only-lack-its-tags", a_new_workspace_may_only_lack_its_tags),
    ("the-workspace-version-guards-edits", the_workspace_version_guards_edits),
    ("outputs-need-no-right-to-the-state", outputs_need_no_right_to_the_state),
];

pub const OURS: &[Scenario] = &[
    ("unanswered-requests-lose-nothing", unanswered_requests_lose_nothing),
    ("a-lost-lock-overwrites-nothing", a_lost_lock_overwrites_nothing),
    ("tags-with-values", tags_with_values),
    ("a-prefix-becomes-tags", a_prefix_becomes_tags),
    ("workspaces-move-to-the-server-and-back", workspaces_move_to_the_server_and_back),
    ("a-migration-spares-an-untagged-workspace", a_migration_spares_an_untagged_workspace),
    ("bad-settings-are-explained", bad_settings_are_explained),
];

fn applied(rig: &Rig, block: &str) -> Result<()> {
    rig.configure(block, "name = \"app\"")?;
    rig.ok("$TF init && $TF apply -auto-approve").map(drop)
}

fn passes_both_ways(rig: &Rig, block: &str) -> Result<()> {
    applied(rig, block)?;
    // The colleague has no init of their own, so the record must pass too.
    rig.ok("$OTHER plan -detailed-exitcode && $OTHER apply -auto-approve -var size=2")?;
    rig.ok("$TF plan -detailed-exitcode -var size=2")?;
    rig.expect("$TF output -json && $OTHER output -raw key", 0, &["\"value\": 2", "hunter2"])?;
    let workspace = &rig.fake.organization().workspaces["app"];
    assert_eq!((&workspace.lock, &workspace.outputs["size"]["value"]), (&None, &2.into()));
    Ok(())
}

fn a_lock_is_honoured_and_broken(rig: &Rig) -> Result<()> {
    applied(rig, "cloud")?;
    rig.freeze();
    rig.expect("$TF plan", 1, &["Error acquiring the state lock", "acme/app"])?;
    rig.expect("$TF force-unlock -force acme/other", 1, &[])?;
    rig.ok("$TF force-unlock -force acme/app && $TF plan").map(drop)
}

fn add_workspaces(rig: &Rig, names: &[&str]) {
    let blank = |name: &&str| (name.to_string(), Workspace::default());
    rig.fake.organization().workspaces.extend(names.iter().map(blank));
}

fn names(rig: &Rig) -> Vec<String> {
    rig.fake.organization().workspaces.keys().cloned().collect()
}

fn workspaces_by_prefix(rig: &Rig) -> Result<()> {
    add_workspaces(rig, &["app-a", "app-b", "app-c", "web-app-d"]);
    rig.configure(REMOTE, "prefix = \"app-\"")?;
    rig.ok("echo 2 | $TF init && $TF workspace new e && $TF apply -auto-approve")?;
    assert_eq!(rig.ok("$TF workspace list")?.trim_end(), "  a\n  b\n  c\n* e");
    rig.expect("$TF workspace select a && $TF workspace delete e", 1, &[])?;
    rig.ok("$TF workspace delete -force e && $TF workspace delete b")?;
    assert_eq!(names(rig), ["app-a", "app-c", "web-app-d"]);
    Ok(())
}

fn workspaces_by_tags_and_project(rig: &Rig) -> Result<()> {
    add_workspaces(rig, &["untagged"]);
    rig.fake.organization().projects.push("shop".into());
    rig.configure("cloud", "tags = [\"a\", \"b\"]\nproject = \"shop\"")?;
    rig.ok("echo first | $TF init && $TF workspace new second && $TF apply -auto-approve")?;
    rig.expect("TF_WORKSPACE=untagged $TF plan", 1, &["tags"])?;
    assert_eq!(rig.ok("$OTHER workspace list")?.trim_end(), "  first\n* second");
    let workspace = &rig.fake.organization().workspaces["second"];
    assert_eq!((workspace.tags.len(), workspace.project.as_deref()), (2, Some("shop")));
    Ok(())
}

fn init_makes_the_workspace_that_is_named(rig: &Rig) -> Result<()> {
    add_workspaces(rig, &["app-first"]);
    rig.configure(REMOTE, "prefix = \"app-\"")?;
    rig.ok("TF_WORKSPACE=second $TF init -input=false")?;
    assert!(rig.fake.organization().workspaces.contains_key("app-second"));
    Ok(())
}

fn an_unknown_name_among_tags_is_refused(rig: &Rig) -> Result<()> {
    rig.fake.organization().projects.push("shop".into());
    rig.configure("cloud", "tags = [\"a\"]")?;
    rig.expect("echo first | TF_WORKSPACE=frist $TF init", 1, &["frist"])?;
    rig.ok("echo first | TF_CLOUD_PROJECT=shop $TF init")?;
    rig.expect("TF_WORKSPACE=frist $TF init", 1, &["frist"])?;
    let workspaces = &rig.fake.organization().workspaces;
    assert_eq!((workspaces.len(), workspaces["first"].project.as_deref()), (1, Some("shop")));
    Ok(())
}

fn settings_from_the_environment(rig: &Rig) -> Result<()> {
    add_workspaces(rig, &["chosen"]);
    rig.sandbox.write("backend.tf", "terraform {\n  cloud {}\n}\n")?;
    let host = rig.fake.server.host();
    rig.ok(&format!(
        "export TF_CLOUD_HOSTNAME={host} TF_CLOUD_ORGANIZATION=acme TF_WORKSPACE=chosen
         $TF init && $TF apply -auto-approve && $OTHER plan -detailed-exitcode"
    ))?;
    assert_eq!(rig.fake.organization().workspaces["chosen"].outputs["size"]["value"], 1);
    Ok(())
}

fn a_local_state_is_migrated(rig: &Rig) -> Result<()> {
    rig.ok("$TF init && $TF apply -auto-approve")?;
    rig.configure("cloud", "name = \"app\"")?;
    rig.ok("echo yes | $TF init && $OTHER plan -detailed-exitcode").map(drop)
}

fn another_cloud_block_copies_nothing(rig: &Rig) -> Result<()> {
    applied(rig, "cloud")?;
    rig.configure("cloud", "name = \"other\"")?;
    rig.expect("$TF init -input=false && $TF state pull", 0, &["\"serial\""])?;
    rig.expect("$TF plan", 0, &["1 to add"]).map(drop)
}

fn a_new_workspace_may_only_lack_its_tags(rig: &Rig) -> Result<()> {
    applied(rig, "cloud")?;
    rig.configure("cloud", "tags = [\"a\"]")?;
    rig.ok("echo first | $TF init && $TF workspace new app && $TF plan -detailed-exitcode")
        .map(drop)
}

fn the_workspace_version_guards_edits(rig: &Rig) -> Result<()> {
    applied(rig, "cloud")?;
    rig.fake.organization().workspaces.entry("app".into()).and_modify(|workspace| {
        (workspace.runs_remotely, workspace.version) = (true, "1.3.0".into());
    });
    rig.expect("$TF taint 'terraform_data.item[0]'", 1, &["-ignore-remote-version"])?;
    rig.ok("$TF state list && $TF taint -ignore-remote-version 'terraform_data.item[0]'")?;
    rig.expect(
        "TF_FORCE_LOCAL_BACKEND=1 $TF apply -auto-approve",
        0,
        &["1 added, 0 changed, 1 destroyed"],
    )?;
    assert!(rig.fake.organization().runs.is_empty());
    Ok(())
}

fn outputs_need_no_right_to_the_state(rig: &Rig) -> Result<()> {
    applied(rig, "cloud")?;
    rig.fake.organization().hides_states = true;
    rig.expect(
        "$TF output && $TF output -raw key",
        0,
        &["size = 1", "key = <sensitive>", "hunter2"],
    )
    .map(drop)
}

fn unanswered_requests_lose_nothing(rig: &Rig) -> Result<()> {
    rig.fake.organization().unanswered = vec!["/workspaces", "/lock", "/state-versions", "/unlock"];
    applied(rig, "cloud")?;
    assert_eq!(rig.fake.organization().unanswered, [""; 0]);
    rig.ok("$TF plan -detailed-exitcode && $TF apply -auto-approve -lock=false -var size=2")?;
    let workspace = &rig.fake.organization().workspaces["app"];
    assert_eq!((&workspace.lock, workspace.states.len()), (&None, 2));
    Ok(())
}

fn a_lost_lock_overwrites_nothing(rig: &Rig) -> Result<()> {
    applied(rig, "cloud")?;
    let colleague = "export TF_DATA_DIR=theirs; mkdir c && cp main.tf backend.tf c && cd c && $TF init && \
                     $TF force-unlock -force acme/app && $TF apply -auto-approve -var size=3";
    let slow = format!(
        "resource \"terraform_data\" \"slow\" {{\n provisioner \"local-exec\" {{ command = {colleague:?} }}\n}}"
    );
    rig.sandbox.write("slow.tf", slow)?;
    rig.expect("$TF apply -auto-approve", 1, &["errored.tfstate"])?;
    assert_eq!(rig.fake.organization().workspaces["app"].outputs["size"]["value"], 3);
    Ok(())
}

fn tags_with_values(rig: &Rig) -> Result<()> {
    add_workspaces(rig, &["untagged"]);
    rig.configure("cloud", "tags = { team = \"a&b\" }")?;
    assert!(
        rig.ok("echo first | $TF init && $TF workspace list")?.trim_end().ends_with("\n* first")
    );
    assert_eq!(rig.fake.organization().workspaces["first"].tags["team"], "a&b");
    Ok(())
}

fn a_prefix_becomes_tags(rig: &Rig) -> Result<()> {
    rig.configure(REMOTE, "prefix = \"app-\"")?;
    rig.ok("echo prod | $TF init && $TF apply -auto-approve")?;
    rig.configure("cloud", "tags = [\"app\"]")?;
    rig.expect(
        "$TF init && $TF workspace list && $TF plan -detailed-exitcode",
        0,
        &["* app-prod"],
    )?;
    assert_eq!(names(rig), ["app-prod"]);
    Ok(())
}

fn workspaces_move_to_the_server_and_back(rig: &Rig) -> Result<()> {
    let apply = "$TF apply -auto-approve";
    rig.ok(&format!("{apply} && $TF workspace new blue && {apply} -var size=2"))?;
    let both = "$TF plan -detailed-exitcode -var size=2 && \
                TF_WORKSPACE=main $TF plan -detailed-exitcode";
    rig.configure(REMOTE, "prefix = \"app-\"")?;
    rig.ok(&format!("printf 'yes\\nmain\\n' | $TF init && {both}"))?;
    let local = format!("rm -r backend.tf terraform.tfstate.d && $TF init -force-copy && {both}");
    rig.ok(&local)?;
    rig.configure("cloud", "tags = [\"app\"]")?;
    rig.ok(&format!("echo yes | $TF init && {both}"))?;
    assert_eq!(names(rig), ["app-blue", "app-main", "blue", "main"]);
    rig.ok(&local).map(drop)
}

fn a_migration_spares_an_untagged_workspace(rig: &Rig) -> Result<()> {
    applied(rig, "cloud")?;
    rig.ok("rm -r backend.tf .terraform && $TF workspace new app")?;
    rig.ok("$TF apply -auto-approve -var size=2")?;
    rig.configure("cloud", "tags = [\"ours\"]")?;
    rig.expect("yes yes | $TF init", 1, &["State migration stopped"])?;
    let workspace = &rig.fake.organization().workspaces["app"];
    assert_eq!((workspace.tags.len(), &workspace.outputs["size"]["value"]), (0, &1.into()));
    Ok(())
}

fn bad_settings_are_explained(rig: &Rig) -> Result<()> {
    for (block, workspaces, complaint) in [
        ("cloud", "", "name or tags"),
        ("cloud", "name = \"a\"\ntags = [\"b\"]", "both"),
        ("cloud", "tags = 5", "tags must be"),
        (REMOTE, "name = \"a\"\nprefix = \"b\"", "either"),
    ] {
        rig.configure(block, workspaces)?;
        rig.expect("$TF init", 1, &[complaint])?;
    }
    applied(rig, "cloud")?;
    rig.expect("TF_CLI_CONFIG_FILE=/dev/null $TF plan", 1, &["no token"])?;
    rig.expect("SSL_CERT_FILE=/dev/null $TF plan", 1, &["certificate"])?;
    // A state that cannot be read must not pass for an empty one.
    rig.fake.organization().hides_states = true;
    rig.expect("$TF plan", 1, &["may not read"]).map(drop)
}
