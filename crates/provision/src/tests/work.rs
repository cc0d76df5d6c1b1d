use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::servers::Policy;
use super::*;
use crate::file::File;

async fn server() -> Server {
    Server::start(Policy::default()).await
}

async fn upload(server: &Server, what: (&str, Value), destination: Value) -> Outcome {
    let config = [what, ("destination", destination)];
    run(&File { agent_socket: None }, &config, &connection(server, &[])).await
}

#[tokio::test]
async fn inline_commands_are_one_script_on_a_terminal() {
    let server = server().await;
    let script = inline(&["x=é", "false", "printf '%s\\r\\nb' $x", "echo c >&2"]);
    let outcome =
        run(&REMOTE_EXEC, &script, &connection(&server, &[("script_path", text("it's"))])).await;
    let expected = "Connecting to remote host via SSH...|  Host: 127.0.0.1|  User: root|  \
        Password: true|  Private key: false|  Certificate: false|  SSH Agent: false|  \
        Checking Host Key: false|  Target Platform: unix|Connected!|é|c|b";
    assert_eq!(outcome.lines.join("|"), expected);
    assert!(server.saw("terminal"));
    let left = server.file("it's").metadata().unwrap();
    assert_eq!((left.len(), left.permissions().mode() & 0o777), (0, 0o700));
}

#[tokio::test]
async fn scripts_run_in_order_across_a_restart_until_one_fails() {
    let server = server().await;
    let scripts =
        ["echo one; touch restart", "#!/bin/sh -e\necho two; (exit 7); echo no", "echo never"];
    let files = ["a", "b", "c"].map(|name| server.file(name));
    files.iter().zip(scripts).for_each(|(file, script)| fs::write(file, script).unwrap());
    let config = [("scripts", Value::tuple(files.iter().map(path).collect()))];
    let outcome = run(&REMOTE_EXEC, &config, &connection(&server, &[])).await;
    outcome.assert_error(".sh\": Process exited with status 7");
    assert!(outcome.lines.ends_with(&["one".into(), "two".into()]), "{outcome:?}");
    assert_eq!(server.log().iter().filter(|it| *it == "password root").count(), 2);
}

#[tokio::test]
async fn a_lost_connection_is_not_a_success() {
    let server = server().await;
    let outcome = run(&REMOTE_EXEC, &inline(&["touch vanish"]), &connection(&server, &[])).await;
    outcome.assert_error("connection was lost");
}

#[tokio::test]
async fn windows_gets_no_shebang_mode_or_terminal() {
    let server = server().await;
    let windows = [("target_platform", text("windows")), ("script_path", text("./a b.cmd"))];
    run(&REMOTE_EXEC, &inline(&["exit 3"]), &connection(&server, &windows))
        .await
        .assert_error("status 3");
    assert_eq!(server.log()[1..], ["scp -r -d -t .", "\"./a b.cmd\""]);
    assert_eq!(fs::read_to_string(server.file("a b.cmd")).unwrap(), "exit 3\n");
}

#[tokio::test]
async fn secrets_are_neither_shown_nor_left_behind() {
    let server = server().await;
    let script = [("inline", Value::tuple(vec![secret("echo classified; false")]))];
    let failed =
        run(&REMOTE_EXEC, &script, &connection(&server, &[("script_path", text("s"))])).await;
    assert_eq!(fs::read(server.file("s")).unwrap(), b"");
    for outcome in [
        failed,
        greet(
            &server,
            &[("user", secret("classified")), ("password", text("no")), ("timeout", text("1s"))],
        )
        .await,
        greet(&server, &[("script_path", secret("classified/%RAND%"))]).await,
        upload(&server, ("content", text("")), secret("classified/file")).await,
        upload(&server, ("source", secret("classified")), text("file")).await,
        run(&REMOTE_EXEC, &[("script", secret("classified"))], &connection(&server, &[])).await,
    ] {
        assert!(
            outcome.error.is_some() && !format!("{outcome:?}").contains("classified"),
            "{outcome:?}"
        );
    }
}

#[tokio::test]
async fn stopping_closes_the_connection() {
    let server = server().await;
    let config =
        REMOTE_EXEC.schema().coerce(&object(&inline(&["echo started", "exec sleep 600"]))).unwrap();
    let (connection, stop) = (connection(&server, &[]), CancellationToken::new());
    let (sender, mut lines) = unbounded_channel();
    let running = REMOTE_EXEC.run(&config, Some(&connection), sender, stop.clone());
    let (reply, ()) = tokio::join!(running, async {
        while lines.recv().await.unwrap() != "started" {}
        stop.cancel();
        server.disconnection().await;
    });
    assert_eq!(reply.problems[0].detail, "interrupted");
}

#[tokio::test]
async fn files_and_folders_land_where_they_are_sent() {
    let local = tempfile::tempdir().unwrap();
    let source = |name: &str| ("source", text(format!("{}/{name}", local.path().display())));
    let large = "größe".repeat(400_000);
    fs::create_dir_all(local.path().join("site/deep")).unwrap();
    fs::write(local.path().join("site/deep/a b"), "nested").unwrap();
    fs::write(local.path().join("large"), &large).unwrap();
    symlink("deep", local.path().join("site/link")).unwrap();
    for (what, destination, landed, content) in [
        (("content", text("")), "to/$empty", "to/$empty", ""),
        (("content", secret("x")), "~/to/x", "to/x", "x"),
        (source("large"), "renamed", "renamed", &large),
        (source("site/deep/a b"), "to/", "to/a b", "nested"),
        (source("site"), "to", "to/site/deep/a b", "nested"),
        (source("site/"), "to", "to/link/a b", "nested"),
    ] {
        let server = server().await;
        fs::create_dir(server.file("to")).unwrap();
        assert_eq!(upload(&server, what, text(destination)).await.error, None);
        assert!(fs::read_to_string(server.file(landed)).unwrap() == content, "{landed}");
    }
}

#[tokio::test]
async fn failed_uploads_say_why() {
    let server = server().await;
    fs::create_dir(server.file("odd")).unwrap();
    fs::write(server.file("odd/two\nlines"), "").unwrap();
    for (what, destination, expected) in [
        (("content", text("x")), "missing/x", "Upload failed: scp: 'missing': Not a directory"),
        (("source", path(server.file("odd/"))), "missing", "Not a directory"),
        (("content", text("x")), "odd/", "names a folder"),
        (("source", path(server.file("none"))), "x", "none: No such file"),
        (("source", path(server.file("odd/"))), ".", "has a line break"),
    ] {
        upload(&server, what, text(destination)).await.assert_error(expected);
    }
}
