//! Plans and applies on the server.

use std::io::Write;

use rustix::process::Signal;
use terrane_testkit::hosted::Policy;
use terrane_testkit::{Result, Running};

use super::{Rig, Scenario, check};

pub const SHARED: &[Scenario] = &[
    ("plan-and-apply-in-the-cloud", |rig| plan_and_apply(rig, "cloud")),
    ("plan-and-apply-in-the-remote-backend", |rig| plan_and_apply(rig, "backend \"remote\"")),
    ("structured-logs-show-the-whole-plan", structured_logs_show_the_whole_plan),
    ("options-and-variables-reach-the-run", options_and_variables_reach_the_run),
    ("the-upload-leaves-out-what-is-ignored", the_upload_leaves_out_what_is_ignored),
    ("costs-tasks-and-policies", costs_tasks_and_policies),
    ("a-saved-plan-passes-between-programs", a_saved_plan_passes_between_programs),
    ("a-failed-run-fails-the-command", a_failed_run_fails_the_command),
    ("a-waiting-run-is-cancelled", a_waiting_run_is_cancelled),
];

pub const OURS: &[Scenario] = &[
    ("approval-in-the-browser-ends-the-question", approval_in_the_browser_ends_the_question),
    ("console-gets-stored-variables", console_gets_stored_variables),
    ("an-apply-that-fails-at-once-shows-its-log", |rig| {
        rig.fake.organization().is_hasty = true;
        a_failed_run_fails_the_command(rig)
    }),
    ("a-lock-timeout-cancels-the-run", a_lock_timeout_cancels_the_run),
    ("guards-hold-on-the-server", guards_hold_on_the_server),
    ("a-run-shows-and-leaves-no-secret", a_run_shows_and_leaves_no_secret),
    ("lost-ignore-rules-stop-the-upload", lost_ignore_rules_stop_the_upload),
    ("json-events-pass-through", json_events_pass_through),
    ("local-options-are-refused", local_options_are_refused),
    ("the-run-and-the-upload-have-their-own-logs", the_run_and_the_upload_have_their_own_logs),
];

fn prepare(rig: &Rig, block: &str) -> Result<()> {
    rig.fake.organization().runs_remotely = true;
    rig.configure(block, "name = \"app\"")?;
    rig.ok("$TF init").map(drop)
}

fn statuses(rig: &Rig) -> Vec<&'static str> {
    rig.fake.organization().runs.iter().map(|run| run.status).collect()
}

fn answer(running: &mut Running, question: &str, word: &str) -> Result<()> {
    running.wait_for_output(question)?;
    Ok(writeln!(running.stdin().ok_or("no input")?, "{word}")?)
}

fn plan_and_apply(rig: &Rig, block: &str) -> Result<()> {
    prepare(rig, block)?;
    let texts = ["/app/acme/app/runs/run-0", "größe 0", "Plan: 1 to add"];
    rig.expect("$TF plan -detailed-exitcode", 2, &texts)?;
    rig.expect("echo no | $TF apply", 1, &["actions in workspace \"app\"?", "Apply discarded."])?;
    rig.expect("echo yes | $TF apply", 0, &["Apply complete! Resources: 1 added"])?;
    rig.expect("$TF apply && $TF output size", 0, &["No changes."])?;
    rig.expect("$TF destroy -auto-approve", 0, &["1 destroyed"])?;
    assert_eq!(
        statuses(rig),
        ["planned_and_finished", "discarded", "applied", "planned_and_finished", "applied"]
    );
    Ok(())
}

fn guards_hold_on_the_server(rig: &Rig) -> Result<()> {
    prepare(rig, "cloud")?;
    // The fake's worker is terrane, but a real one would not read the file.
    rig.sandbox.write(".terraformignore", "terrane.toml")?;
    rig.ok("$TF apply -auto-approve -var size=2 && $TF plan -out=early")?;
    rig.sandbox.write("terrane.toml", "[guard]\nprotect = [\"*.item\"]")?;
    let refusal = ["The plan destroys protected objects", "terraform_data.item[1]"];
    for command in ["apply early", "plan", "apply -auto-approve", "destroy -auto-approve"] {
        rig.expect(&format!("$TF {command}"), 1, &refusal)?;
    }
    assert_eq!(
        statuses(rig),
        ["applied", "planned_and_saved", "planned_and_finished", "discarded"]
    );
    rig.expect("$TF apply -auto-approve '-allow-destroy=*[1]'", 0, &["1 destroyed"])?;
    rig.expect("$TF apply -auto-approve", 0, &["No changes"])?;
    for option in ["-converge", "-minimal-refresh", "'-target=*.item'", "'-replace=*'"] {
        rig.expect(&format!("$TF apply {option}"), 1, &["not supported in a remote run"])?;
    }
    let unknown = "resource \"terraform_data\" \"n\" { input = 1 }\n\
                   resource \"terraform_data\" \"m\" { count = terraform_data.n.output }";
    rig.sandbox.write("unknown.tf", unknown)?;
    let here = "TF_FORCE_LOCAL_BACKEND=1 $TF apply -converge -auto-approve && $TF state list";
    rig.expect(here, 0, &["Round 2", "terraform_data.m[0]\n"]).map(drop)
}

fn a_run_shows_and_leaves_no_secret(rig: &Rig) -> Result<()> {
    prepare(rig, "cloud")?;
    let config = "variable \"secret\" { sensitive = true }\n\
                  resource \"terraform_data\" \"copy\" { input = var.secret }";
    rig.sandbox.write("secret.tf", config)?;
    for (has_structured_logs, value) in [(false, "CANARY-a"), (true, "CANARY-b")] {
        rig.fake.organization().has_structured_logs = has_structured_logs;
        let script = format!(
            "exec 2>&1; export TF_LOG=trace; $TF plan -var secret={value} -out=p && $TF show p && \
             $TF apply p && $TF show && $TF plan -destroy -var secret={value}"
        );
        let said = rig.expect(&script, 0, &["terraform_data.copy"])?;
        assert!(!said.contains("CANARY"), "{said}");
    }
    let search = format!("grep -rl -e CANARY -e {} . $HOME", terrane_testkit::hosted::TOKEN);
    rig.expect(&search, 1, &[]).map(drop)
}

fn structured_logs_show_the_whole_plan(rig: &Rig) -> Result<()> {
    rig.fake.organization().has_structured_logs = true;
    prepare(rig, "cloud")?;
    let module = |names: &str| {
        let text = format!(
            "resource \"terraform_data\" \"more\" {{\n triggers_replace = {{ names = {names}, key = sensitive(\"s3cret\") }}\n \
             input = [terraform_data.item[0].id, 1.5]\n}}"
        );
        rig.sandbox.write("more.tf", text)
    };
    module("[\"a\"]")?;
    let texts = [
        "+ name = \"größe 0\"",
        "+ key  = (sensitive value)",
        "Apply complete! Resources: 2 added",
        "size = 1",
    ];
    let created = rig.expect("$TF apply -auto-approve", 0, &texts)?;
    assert!(!created.contains("hunter2") && !created.contains("s3cret"), "{created}");

    module("[\"a\", \"b\"]")?;
    let changes = |output: String| {
        output[output.find("  # ").unwrap()..output.find("Plan: ").unwrap()].to_owned()
    };
    let there = rig.expect("$TF plan -var size=2", 0, &["must be replaced"])?;
    rig.expect("$TF plan -replace='terraform_data.item[0]'", 0, &["replaced, as requested"])?;
    let here = rig.ok("TF_FORCE_LOCAL_BACKEND=1 $OTHER plan -var size=2")?;
    assert_eq!(changes(there), changes(here));
    Ok(())
}

fn options_and_variables_reach_the_run(rig: &Rig) -> Result<()> {
    prepare(rig, "cloud")?;
    rig.sandbox.write(
        "more.tf",
        "variable \"text\" { default = \"\" }\noutput \"text\" { value = var.text }",
    )?;
    rig.ok("TF_VAR_text='a \"b\" ${c}\n%{d}' $TF apply -auto-approve -var size=2")?;
    assert_eq!(rig.ok("$TF output -raw text")?, "a \"b\" ${c}\n%{d}");
    let item = "'terraform_data.item[1]'";
    let plan = format!("$TF plan -var size=3 -refresh=false -target={item} -replace={item}");
    rig.expect(&plan, 0, &["1 to add, 0 to change, 1 to destroy"])?;
    rig.ok("$TF refresh -var size=2")?;
    let runs = &rig.fake.organization().runs;
    assert_eq!(
        (&runs[1].options["refresh"], &runs[2].options["refresh-only"]),
        (&false.into(), &true.into())
    );
    Ok(())
}

fn the_upload_leaves_out_what_is_ignored(rig: &Rig) -> Result<()> {
    prepare(rig, "cloud")?;
    rig.fake.organization().workspaces.entry("app".into()).or_default().working_directory =
        "live/prod".into();
    rig.sandbox.write(".terraformignore", "# notes\r\n*.log\n/top\nbuild/\n!build/keep\nbare\n")?;
    rig.ok("mkdir -p live/prod .git build bare ../outside && mv *.tf .terraform live/prod &&
            touch .git/HEAD a.log live/b.log top live/top build/keep build/drop bare/kept ../outside/file &&
            ln -s live/top inner && ln -s ../outside/file outer && cd live/prod && $TF plan")?;
    let mut files = rig.fake.organization().runs[0].files.clone();
    files.sort();
    let expected = ".terraformignore bare/kept build/keep inner live/prod/backend.tf live/prod/main.tf live/top outer";
    assert_eq!(files.join(" "), expected);
    Ok(())
}

fn lost_ignore_rules_stop_the_upload(rig: &Rig) -> Result<()> {
    prepare(rig, "cloud")?;
    rig.expect("ln -s gone .terraformignore && $TF plan", 1, &[".terraformignore", "\"gone\""])?;
    assert!(statuses(rig).is_empty());
    Ok(())
}

fn the_run_and_the_upload_have_their_own_logs(rig: &Rig) -> Result<()> {
    prepare(rig, "cloud")?;
    rig.sandbox.write(".terraformignore", "*.log\n")?;
    rig.sandbox.write("a.log", "")?;
    let records = ["remote: run \"", "remote: ignoring a.log"];
    for (setting, shown) in [("TF_LOG_CLOUD=trace", records[0]), ("TF_IGNORE=trace", records[1])] {
        let log = rig.expect(&format!("{setting} $TF plan 2>&1"), 0, &[shown])?;
        assert_eq!(records.iter().filter(|record| log.contains(**record)).count(), 1, "{log}");
    }
    Ok(())
}

fn costs_tasks_and_policies(rig: &Rig) -> Result<()> {
    prepare(rig, "cloud")?;
    rig.fake.organization().policy = Some(Policy::Passes);
    rig.expect(
        "$TF plan",
        0,
        &["1 of 2 estimated", "$10.50/mo -$2.25", "scanner", "Sentinel Result"],
    )?;
    rig.fake.organization().policy = Some(Policy::FailsHard);
    rig.expect("$TF apply -auto-approve", 1, &["hard failed"])?;
    rig.fake.organization().policy = Some(Policy::FailsSoftly);
    rig.expect("$TF plan", 1, &["soft failed"])?;
    rig.expect("echo yes | $TF apply", 1, &["Only 'override'"])?;
    let mut running = rig.start("exec $TF apply")?;
    answer(&mut running, "Only 'override'", "override")?;
    answer(&mut running, "Only 'yes'", "yes")?;
    check("apply", running.finish()?, 0, &["1 added"])?;
    rig.expect("$TF destroy -auto-approve", 0, &["1 destroyed"]).map(drop)
}

fn a_saved_plan_passes_between_programs(rig: &Rig) -> Result<()> {
    prepare(rig, "cloud")?;
    rig.ok("$OTHER plan -out=saved")?;
    rig.expect(
        "$TF show saved && $TF show -json saved",
        0,
        &["will be created", "\"resource_changes\""],
    )?;
    rig.expect("$TF apply saved", 0, &["1 added"])?;
    rig.expect("$TF apply saved", 1, &["Saved plan"]).map(drop)
}

fn a_failed_run_fails_the_command(rig: &Rig) -> Result<()> {
    rig.fake.organization().has_structured_logs = true;
    prepare(rig, "cloud")?;
    rig.expect(
        "$TF plan -var size=-1",
        1,
        &["Error: Invalid count argument", "on main.tf line 7"],
    )?;
    let failing = "resource \"terraform_data\" \"bad\" {\n provisioner \"local-exec\" { command = \"false\" }\n}";
    rig.sandbox.write("bad.tf", failing)?;
    rig.expect("$TF apply -auto-approve", 1, &["Error: local-exec provisioner error"]).map(drop)
}

fn a_waiting_run_is_cancelled(rig: &Rig) -> Result<()> {
    prepare(rig, "cloud")?;
    rig.freeze();
    let mut running = rig.start("exec $TF apply")?;
    running.wait_for_output("Waiting for the")?;
    running.signal(Signal::INT)?;
    answer(&mut running, "Do you want to cancel the remote operation?", "yes")?;
    running.finish()?;
    assert_eq!(statuses(rig), ["canceled"]);
    Ok(())
}

fn console_gets_stored_variables(rig: &Rig) -> Result<()> {
    prepare(rig, "cloud")?;
    rig.sandbox.write("more.tf", "variable \"region\" { default = \"nowhere\" }")?;
    rig.fake
        .organization()
        .workspaces
        .entry("app".into())
        .or_default()
        .variables
        .insert("region".into(), "north".into());
    rig.expect("echo var.region | $TF console -var region=south", 0, &["south"])?;
    rig.expect("echo var.region | $TF console", 0, &["north"]).map(drop)
}

fn approval_in_the_browser_ends_the_question(rig: &Rig) -> Result<()> {
    prepare(rig, "cloud")?;
    let running = rig.start("exec $TF apply")?;
    running.wait_for_output("Enter a value:")?;
    rig.fake.organization().runs[0].status = "confirmed";
    running.wait_for_output("Apply complete!")?;
    check("apply", running.finish()?, 0, &["in the browser"]).map(drop)
}

fn json_events_pass_through(rig: &Rig) -> Result<()> {
    rig.fake.organization().has_structured_logs = true;
    prepare(rig, "cloud")?;
    let output = rig.expect(
        "$TF apply -auto-approve -json",
        0,
        &["\"planned_change\"", "\"apply_complete\""],
    )?;
    output
        .lines()
        .try_for_each(|line| Ok(serde_json::from_str::<serde_json::Value>(line).map(drop)?))
}

fn local_options_are_refused(rig: &Rig) -> Result<()> {
    prepare(rig, "backend \"remote\"")?;
    for flag in
        ["-var size=2", "-out=saved", "-exclude=terraform_data.item", "-parallelism=1", "-timings"]
    {
        rig.expect(&format!("$TF plan {flag}"), 1, &["not supported in a remote run"])?;
    }
    rig.expect("$TF apply -json", 1, &["auto-approve required"])?;
    rig.expect(
        "TF_FORCE_LOCAL_BACKEND=1 $TF plan -out=saved && $TF apply saved",
        1,
        &["saved local plan"],
    )?;
    assert_eq!(statuses(rig), [""; 0]);
    Ok(())
}

fn a_lock_timeout_cancels_the_run(rig: &Rig) -> Result<()> {
    prepare(rig, "cloud")?;
    rig.freeze();
    rig.expect("$TF apply -auto-approve -lock-timeout=1ms", 1, &["Lock timeout exceeded"])?;
    assert_eq!(statuses(rig), ["canceled"]);
    Ok(())
}
