//! States on a server, through the `http` backend, and the faults that a real run can meet.

use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};

use rustix::process::Signal;
use terrane_testkit::http::{Received, Reply, Server};
use terrane_testkit::{Finished, Result, Sandbox};

use crate::processes::{APPLY, CHAIN, Scenario, project, scenarios};

pub const SCENARIOS: &[(&str, Scenario)] = scenarios![
    passing_faults_are_ridden_out,
    an_expired_credential_leaves_a_copy_and_is_recovered,
    an_unusable_remote_state_is_never_overwritten,
    a_killed_run_and_its_killed_recovery_lose_nothing,
    the_timer_saves_for_a_runner_whose_disk_is_lost,
    a_broken_lock_protects_the_colleague_who_took_it,
    twenty_runs_at_once_lose_no_update,
    states_move_to_a_server_and_back,
    a_server_may_compress_the_state,
    a_full_disk_loses_nothing_that_was_reported,
    a_refusal_that_echoes_our_lock_breaks_nobody_elses,
    init_warns_of_a_journal_that_it_leaves_behind,
    a_migration_takes_along_what_a_crash_left_unsettled,
    a_server_without_a_state_gives_a_blank_one,
    init_asks_for_a_missing_argument,
    a_backend_that_refuses_init_is_not_recorded,
    a_workspace_is_empty_where_the_peers_would_write_a_state,
    the_servers_certificate_is_checked_as_the_arguments_say,
];

const PASSWORD: &str = "hunter2";
const TWO: &str = r#"resource "terraform_data" "one" { count = 2 }"#;

/// Gets each request with a function that serves it properly.
type Meddler = Box<dyn FnMut(&Received, &mut dyn FnMut() -> Reply) -> Reply + Send>;

#[derive(Default)]
struct Contents {
    state: Vec<u8>,
    lock: Option<serde_json::Value>,
}

impl Contents {
    fn serve(&mut self, request: &Received) -> Reply {
        let id = request.query("ID").or_else(|| Some(request.json()["ID"].as_str()?.to_owned()));
        match (request.method.as_str(), &self.lock) {
            _ if request.header("authorization") != Some("Basic bWU6aHVudGVyMg==") => {
                return Reply::status(401);
            }
            ("GET", _) if self.state.is_empty() => return Reply::status(404),
            ("GET", _) => return Reply::ok(self.state.clone()),
            (method, Some(lock)) if method == "LOCK" || lock["ID"].as_str() != id.as_deref() => {
                return Reply::json(423, lock);
            }
            ("LOCK", _) => self.lock = Some(request.json()),
            ("UNLOCK", _) => self.lock = None,
            _ => self.state = request.body.clone(),
        }
        Reply::status(200)
    }
}

struct Host {
    server: Server,
    contents: Arc<Mutex<Contents>>,
    meddler: Arc<Mutex<Meddler>>,
}

impl Host {
    fn start() -> Self {
        let contents = Arc::new(Mutex::new(Contents::default()));
        let meddler: Arc<Mutex<Meddler>> = Arc::new(Mutex::new(Box::new(|_, serve| serve())));
        let (served, meddling) = (contents.clone(), meddler.clone());
        let server = Server::start(move |request| {
            meddling.lock().unwrap()(request, &mut || served.lock().unwrap().serve(request))
        });
        Self { server, contents, meddler }
    }

    fn meddle(
        &self,
        meddler: impl FnMut(&Received, &mut dyn FnMut() -> Reply) -> Reply + Send + 'static,
    ) {
        *self.meddler.lock().unwrap() = Box::new(meddler);
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap()
    }

    fn objects(&self) -> usize {
        let stored = terrane_state::file::decode(self.contents().state.clone());
        stored.map_or(0, |snapshot| snapshot.state.objects().count())
    }

    fn add_to(&self, sandbox: &Sandbox) -> Result<()> {
        let url = self.server.url(&format!("/state?token={PASSWORD}"));
        let addresses = ["", "lock_", "unlock_"].map(|it| format!("{it}address = {url:?}\n"));
        sandbox.write("secret.hcl", format!("{}password = {PASSWORD:?}\n", addresses.concat()))?;
        let block = "backend \"http\" {\nusername = \"me\"\nretry_wait_min = 0\n}";
        sandbox.write("backend.tf", format!("terraform {{\n{block}\n}}\n"))
    }

    fn checkout(&self, config: &str) -> Result<Sandbox> {
        let sandbox = project(config)?;
        self.add_to(&sandbox)?;
        run(&sandbox, "$TF init -backend-config=secret.hcl", 0)?;
        Ok(sandbox)
    }
}

/// All that it printed, on one line, which must never hold the password.
fn check(finished: Finished, status: i32) -> String {
    let text = finished.stdout + &finished.stderr;
    assert_eq!(finished.status, Some(status), "{text}");
    assert!(!text.contains(PASSWORD), "{text}");
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn run(sandbox: &Sandbox, script: &str, status: i32) -> Result<String> {
    Ok(check(sandbox.run(script)?, status))
}

fn is_private(sandbox: &Sandbox, name: &str) -> Result<bool> {
    Ok(sandbox.folder().join(name).metadata()?.permissions().mode() & 0o777 == 0o600)
}

fn passing_faults_are_ridden_out() -> Result<()> {
    type Fault = fn(&mut dyn FnMut() -> Reply) -> Reply;
    let faults: [Fault; 5] = [
        |_| Reply::status(429),
        |_| Reply::status(503),
        |_| Reply::hang_up(),
        |serve| Reply::status(serve().status.max(502)),
        |serve| Reply::ok([serve().body, b"  ".into()].concat()).cut_short(),
    ];
    for fault in faults {
        let host = Host::start();
        let sandbox = host.checkout(TWO)?;
        let mut seen = Vec::new();
        host.meddle(move |request, serve| match seen.contains(&request.method) {
            true => serve(),
            false => {
                seen.push(request.method.clone());
                fault(serve)
            }
        });
        assert!(!run(&sandbox, APPLY, 0)?.contains("Warning"));
        assert_eq!((host.objects(), host.contents().lock.take()), (2, None));
    }
    Ok(())
}

fn an_expired_credential_leaves_a_copy_and_is_recovered() -> Result<()> {
    let host = Host::start();
    let sandbox = host.checkout(TWO)?;
    let mut has_expired = false;
    host.meddle(move |request, serve| {
        has_expired |= request.method == "POST";
        if has_expired { Reply::new(401, PASSWORD) } else { serve() }
    });
    let failure = run(&sandbox, &format!("TF_LOG=trace {APPLY}"), 1)?;
    assert!(failure.contains("errored.tfstate") && failure.contains("may still be held"));
    assert!(is_private(&sandbox, "errored.tfstate")?);
    assert!(is_private(&sandbox, ".terraform/terraform.tfstate")?);

    host.meddle(|_, serve| serve());
    run(&sandbox, "$TF plan -detailed-exitcode && $TF state push errored.tfstate", 0)?;
    assert_eq!((host.objects(), host.contents().lock.take()), (2, None));
    Ok(())
}

fn an_unusable_remote_state_is_never_overwritten() -> Result<()> {
    let host = Host::start();
    let sandbox = host.checkout(TWO)?;
    let states = [
        r#"{"version": 4, "resources": ["#,
        "\n",
        "<html>",
        "{}",
        r#"{"version": 5, "serial": 1}"#,
    ];
    for state in states {
        host.contents().state = state.into();
        assert!(run(&sandbox, APPLY, 1)?.contains("left as it is"));
        assert_eq!(host.contents().state, state.as_bytes());
        assert_eq!(host.contents().lock, None);
    }
    Ok(())
}

fn a_killed_run_and_its_killed_recovery_lose_nothing() -> Result<()> {
    for write_arrives in [false, true] {
        let host = Host::start();
        let sandbox = host.checkout(CHAIN)?;
        crash(&sandbox)?;
        assert!(run(&sandbox, "$TF state list", 0)?.contains("terraform_data.first"));
        assert_eq!(host.objects(), 0);

        let ((writing, is_writing), (killed, is_killed)) = (mpsc::channel(), mpsc::channel());
        host.meddle(move |request, serve| match request.method.as_str() {
            "POST" if writing.send(()).is_ok() && is_killed.recv().is_ok() && !write_arrives => {
                Reply::hang_up()
            }
            _ => serve(),
        });
        let recovery = sandbox.start("exec $TF plan", &[])?;
        is_writing.recv_timeout(std::time::Duration::from_secs(120))?;
        recovery.signal(Signal::KILL)?;
        recovery.finish()?;
        killed.send(())?;
        host.meddle(|_, serve| serve());

        let events = run(&sandbox, "$TF apply -auto-approve -json", 0)?;
        assert!(events.contains(r#""summary":"Released the lock of an interrupted run""#));
        assert!(!events.contains("first: Creating") && !events.contains("moved on"), "{events}");
        assert_eq!((host.objects(), host.contents().lock.take()), (3, None));
        run(&sandbox, "! ls -A . .terraform | grep -e recovery -e claim", 0)?;
    }
    Ok(())
}

fn the_timer_saves_for_a_runner_whose_disk_is_lost() -> Result<()> {
    let host = Host::start();
    let runner = host.checkout(CHAIN)?;
    let saved = runner.folder().join("saved");
    host.meddle(move |request, serve| {
        if request.text().contains(r#""first""#) {
            std::fs::write(&saved, "").unwrap();
        }
        serve()
    });
    let apply = runner.start(&format!("TF_STATE_PERSIST_INTERVAL=1 {APPLY}"), &[])?;
    runner.wait_for_file("saved")?;
    drop(apply);
    host.meddle(|_, serve| serve());
    drop(runner);

    let next = host.checkout(CHAIN)?;
    next.write("release", "")?;
    let id = host.contents().lock.clone().ok_or("no lock")?["ID"].clone();
    assert!(run(&next, APPLY, 1)?.contains(id.as_str().ok_or("no ID")?));
    assert!(run(&next, "$TF force-unlock -force another", 1)?.contains("another ID"));
    run(&next, &format!("echo no | $TF force-unlock {id}"), 1)?;
    run(&next, &format!("echo yes | $TF force-unlock {id}"), 0)?;
    assert!(!run(&next, APPLY, 0)?.contains("first: Creating"));
    Ok(())
}

fn a_broken_lock_protects_the_colleague_who_took_it() -> Result<()> {
    let host = Host::start();
    let (ours, theirs) = (host.checkout(CHAIN)?, host.checkout(TWO)?);
    let apply = ours.start(&format!("TF_STATE_PERSIST_INTERVAL=999 {APPLY}"), &[])?;
    ours.wait_for_file("started")?;
    host.contents().lock = None;
    run(&theirs, APPLY, 0)?;
    ours.write("release", "")?;
    assert!(check(apply.finish()?, 1).contains("not overwritten"));
    run(&theirs, "$TF plan -detailed-exitcode", 0)?;
    assert!(run(&ours, "$TF plan -json", 0)?.contains("to = terraform_data.last"));
    Ok(())
}

fn twenty_runs_at_once_lose_no_update() -> Result<()> {
    let config = r#"resource "terraform_data" "one" { count = 20 }"#;
    let host = Host::start();
    for sandbox in [project(config)?, host.checkout(config)?] {
        let apply =
            |index| format!("{APPLY} -lock-timeout=100s -target='terraform_data.one[{index}]'");
        let runs = (0..20).map(|index| sandbox.start(&apply(index), &[]));
        for running in runs.collect::<Result<Vec<_>>>()? {
            assert!(!check(running.finish()?, 0).contains("interrupted run"));
        }
        run(&sandbox, "$TF plan -detailed-exitcode", 0)?;
    }
    Ok(())
}

fn states_move_to_a_server_and_back() -> Result<()> {
    let (host, sandbox) = (Host::start(), project(TWO)?);
    run(
        &sandbox,
        "$TF apply -auto-approve && $TF workspace new blue && $TF apply -auto-approve",
        0,
    )?;
    let (blue, list) = (run(&sandbox, "$TF state pull", 0)?, "$TF workspace list");
    host.add_to(&sandbox)?;
    let init = "TF_INPUT=1 $TF init -backend-config=secret.hcl";
    run(&sandbox, &format!("echo yes y | tr ' ' '\\n' | {init}"), 1)?;
    assert_eq!(host.objects(), 0);
    assert!(
        run(&sandbox, &format!("yes yes | {init}"), 0)?.contains("only your current workspace")
    );
    assert_eq!(run(&sandbox, "$TF state pull", 0)?, blue);
    run(&sandbox, "test -s terraform.tfstate && $TF plan -out=p && ! $TF workspace new red", 0)?;
    assert!(is_private(&sandbox, "p")?);
    assert!(run(&sandbox, "$TF destroy -auto-approve -state=other", 1)?.contains("only for local"));
    run(&sandbox, "$TF state mv -state-out=half 'terraform_data.one[1]' terraform_data.moved", 0)?;
    assert!(run(&sandbox, "$TF apply p", 1)?.contains("stale"));

    let reader = project(&format!(
        "data \"terraform_remote_state\" \"it\" {{\nbackend = \"http\"\n\
         config = {{ address = {:?}, username = \"me\" }}\n}}",
        host.server.url("/state")
    ))?;
    run(&reader, &format!("! $TF plan && TF_HTTP_PASSWORD={PASSWORD} $TF plan"), 0)?;

    run(&sandbox, "rm backend.tf && ! $TF init && $TF init -force-copy", 0)?;
    assert_eq!(
        run(&sandbox, &format!("$TF state list; {list}"), 0)?,
        "terraform_data.one[0] * default blue"
    );
    Ok(())
}

fn a_server_may_compress_the_state() -> Result<()> {
    let host = Host::start();
    let sandbox = host.checkout(TWO)?;
    run(&sandbox, APPLY, 0)?;
    sandbox.write("state", &host.contents().state)?;
    run(&sandbox, "gzip state", 0)?;
    let packed = std::fs::read(sandbox.folder().join("state.gz"))?;
    host.meddle(move |request, serve| match request.header("accept-encoding") {
        Some("gzip") => Reply::ok(packed.clone()).header("content-encoding", "gzip"),
        _ if request.method == "GET" => Reply::status(406),
        _ => serve(),
    });
    run(&sandbox, "$TF plan -detailed-exitcode", 0).map(drop)
}

fn a_full_disk_loses_nothing_that_was_reported() -> Result<()> {
    let config = r#"resource "terraform_data" "one" { count = 60 }"#;
    for kilobytes in [1, 4, 12] {
        let sandbox = project(config)?;
        let limited = format!(
            "set -o pipefail; (trap '' XFSZ; ulimit -f {kilobytes}; TMPDIR=$PWD {APPLY}) 2>&1 | cat"
        );
        let output = run(&sandbox, &limited, 1)?;
        let reported = output.matches("Creation complete").count();
        let listed = sandbox.run("$TF state list")?.stdout.lines().count();
        assert!(listed >= reported, "{listed} of {reported}: {output}");
        assert!(run(&sandbox, APPLY, 0)?.contains(&format!(" {} added", 60 - listed)));
    }
    Ok(())
}

fn a_refusal_that_echoes_our_lock_breaks_nobody_elses() -> Result<()> {
    let host = Host::start();
    let sandbox = host.checkout(TWO)?;
    host.meddle(|request, _| Reply::new(423, request.body.clone()));
    assert!(run(&sandbox, APPLY, 1)?.contains("Error acquiring the state lock"));
    assert!(host.server.received().iter().all(|request| request.method != "UNLOCK"));
    Ok(())
}

/// Kills an apply of [`CHAIN`] whose results are only in its journal.
fn crash(sandbox: &Sandbox) -> Result<()> {
    let apply = sandbox.start(&format!("TF_STATE_PERSIST_INTERVAL=999 {APPLY}"), &[])?;
    sandbox.wait_for_file("started")?;
    apply.signal(Signal::KILL)?;
    apply.finish()?;
    sandbox.write("release", "")
}

const STRANDED: &str = "has not been recovered";

fn init_warns_of_a_journal_that_it_leaves_behind() -> Result<()> {
    let (host, local) = (Host::start(), project(CHAIN)?);
    local.write("backend.tf", "terraform {\nbackend \"local\" {}\n}\n")?;
    run(&local, "$TF init -backend-config=path=states/old", 0)?;
    let moved = format!("secret.hcl -backend-config=address={}", host.server.url("/other"));
    for (sandbox, old, new) in [
        (host.checkout(CHAIN)?, "secret.hcl", moved.as_str()),
        (local, "path=states/old", "path=states/new"),
    ] {
        crash(&sandbox)?;
        let init =
            |flag| run(&sandbox, &format!("$TF init -reconfigure -backend-config={flag}"), 0);
        assert!(init(new)?.contains(STRANDED));
        let back = init(old)?;
        assert!(back.contains("Recovered the results") && !back.contains(STRANDED), "{back}");
        run(&sandbox, APPLY, 0)?;
        assert!(!init(new)?.contains(STRANDED));
    }
    Ok(())
}

fn a_migration_takes_along_what_a_crash_left_unsettled() -> Result<()> {
    let (host, sandbox) = (Host::start(), project(CHAIN)?);
    crash(&sandbox)?;
    // A colleague who cannot see the journal makes the first object again.
    let apply = "$TF apply -auto-approve -target=terraform_data.first";
    let folder = ".terraform.tfstate.recovery";
    run(&sandbox, &format!("mv {folder} hidden && {apply} && mv hidden {folder}"), 0)?;
    host.add_to(&sandbox)?;
    let init = run(&sandbox, "$TF init -force-copy -backend-config=secret.hcl", 0)?;
    assert!(!init.contains(STRANDED), "{init}");
    assert!(run(&sandbox, "$TF plan", 0)?.contains("to = terraform_data.first"));
    assert_eq!(host.objects(), 1);
    Ok(())
}

fn a_server_without_a_state_gives_a_blank_one() -> Result<()> {
    let host = Host::start();
    let sandbox = host.checkout(TWO)?;
    assert!(run(&sandbox, "$TF state pull", 0)?.contains(r#""serial": 0, "lineage": "","#));
    run(&sandbox, "$TF state list", 1).map(drop)
}

fn without_consul_path() -> Result<(Server, Sandbox)> {
    let (server, sandbox) = (Server::start(|_| Reply::status(404)), project(TWO)?);
    let block = format!("backend \"consul\" {{ address = {:?} }}", server.host());
    sandbox.write("backend.tf", format!("terraform {{\n{block}\n}}\n"))?;
    Ok((server, sandbox))
}

fn init_asks_for_a_missing_argument() -> Result<()> {
    let (server, sandbox) = without_consul_path()?;
    assert!(run(&sandbox, "$TF init -input=false", 1)?.contains("needs \"path\""));
    run(&sandbox, "echo chosen | TF_INPUT=1 $TF init && $TF init -input=false", 0)?;
    assert!(server.received().iter().any(|request| request.path() == "/v1/kv/chosen"));
    Ok(())
}

fn a_backend_that_refuses_init_is_not_recorded() -> Result<()> {
    let (_server, sandbox) = without_consul_path()?;
    let refusing = Server::start(|_| Reply::status(403));
    let init = "$TF init -backend-config=path=p";
    let mistaken = format!("{init} -backend-config=address={}", refusing.host());
    assert!(!run(&sandbox, &mistaken, 1)?.contains("Successfully"));
    run(&sandbox, init, 0)?;
    run(&sandbox, &format!("! {mistaken} -reconfigure && $TF workspace list"), 0).map(drop)
}

fn a_workspace_is_empty_where_the_peers_would_write_a_state() -> Result<()> {
    let (server, sandbox) = without_consul_path()?;
    run(&sandbox, "$TF init -backend-config=path=p", 0)?;
    let reader = project(&format!(
        "data \"terraform_remote_state\" \"it\" {{\nbackend = \"consul\"\n\
         workspace = terraform.workspace\nconfig = {{ address = {:?}, path = \"p\" }}\n}}",
        server.host()
    ))?;
    for (folder, command) in [(&sandbox, "state list"), (&reader, "plan")] {
        run(folder, &format!("! $TF {command} && TF_WORKSPACE=blue $TF {command}"), 0)?;
    }
    Ok(())
}

fn the_servers_certificate_is_checked_as_the_arguments_say() -> Result<()> {
    let [server, stranger] = [(); 2].map(|()| Server::start_tls(|_| Reply::status(404)));
    let sandbox = project(TWO)?;
    let trusting = |it: &Server| format!("client_ca_certificate_pem = {:?}", it.certificate());
    for (arguments, status) in [
        (String::new(), 1),
        (trusting(&stranger), 1),
        (trusting(&server), 0),
        ("skip_cert_verification = true".into(), 0),
        (format!("{}\nclient_private_key_pem = {PASSWORD:?}", trusting(&server)), 1),
    ] {
        let block = format!("address = {:?}\nretry_max = 0\n{arguments}", server.url("/state"));
        sandbox
            .write("backend.tf", format!("terraform {{\nbackend \"http\" {{\n{block}\n}}\n}}"))?;
        run(&sandbox, "$TF init -reconfigure", status)?;
    }
    Ok(())
}
