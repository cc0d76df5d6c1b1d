//! The program, as a person and as whole tools run it.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;
use terrane_plugin::{Package, Plugin, Program};
use terrane_testkit::http::{Reply, Server};

use crate::{PROGRAM, api};

const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

/// Ends its process when it is dropped.
struct Running(Child);

impl Running {
    /// Also returns the first line that it prints.
    fn start(command: &mut Command) -> (Self, String) {
        let mut child = Self(command.stdout(Stdio::piped()).spawn().unwrap());
        let line = BufReader::new(child.0.stdout.take().unwrap()).lines().next();
        (child, line.unwrap().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

#[test]
fn a_person_is_told_what_the_program_is() {
    let output = Command::new(PROGRAM).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("example/notes 1.0.0, a plugin"));
}

#[test]
fn the_plugin_ends_and_tidies_up_when_its_host_is_gone() {
    let mut command = Command::new(PROGRAM);
    command.envs([("TF_PLUGIN_MAGIC_COOKIE", COOKIE), ("PLUGIN_PROTOCOL_VERSIONS", "5,6")]);
    command.env("LD_DEBUG", "libs").stderr(Stdio::piped());
    let (mut plugin, handshake) = Running::start(&mut command);
    let socket = handshake.strip_prefix("1|6|unix|").unwrap().strip_suffix("|grpc|").unwrap();
    let mut host = std::os::unix::net::UnixStream::connect(socket).unwrap();
    host.read_exact(&mut [0; 9]).unwrap();
    host.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").unwrap();
    drop(host);
    // Libraries' destructors would run under the threads of abandoned calls.
    let loader = std::io::read_to_string(plugin.0.stderr.take().unwrap()).unwrap();
    assert_eq!(loader.contains("calling init"), cfg!(target_env = "gnu"));
    assert!(!loader.contains("calling fini"), "{loader}");
    assert!(plugin.0.wait().unwrap().success());
    assert!(!Path::new(socket).parent().unwrap().exists());
}

#[tokio::test]
async fn only_the_host_whose_certificate_it_was_given_is_served() {
    let (folder, other) = (TempDir::new().unwrap(), Server::start_tls(|_| Reply::status(200)));
    let script = folder.path().join("plugin");
    let text =
        format!("#!/bin/sh\nPLUGIN_CLIENT_CERT='{}' exec '{PROGRAM}'\n", other.certificate());
    // A file that this process wrote could still be open in a child that another test is starting.
    let mut write = Command::new("sh");
    assert!(
        write
            .args(["-c", "printf %s \"$1\" >\"$2\"", "sh", &text])
            .arg(&script)
            .status()
            .unwrap()
            .success()
    );
    fs::set_permissions(&script, fs::Permissions::from_mode(0o700)).unwrap();
    let package =
        Package { name: "notes".into(), program: Program::Executable(script), content_hash: None };
    let error = Plugin::new(package, None).schema().await.unwrap_err();
    assert!(!error.detail.contains("before its handshake"), "{}", error.detail);
}

struct Project<'a> {
    tool: &'a str,
    folder: TempDir,
    environment: Vec<(&'a str, String)>,
}

impl<'a> Project<'a> {
    fn new(tool: &'a str, server: &Server) -> Self {
        let folder = TempDir::new().unwrap();
        let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
        write("main.tf", include_str!("../../../../examples/notes/main.tf"));
        let programs = Path::new(PROGRAM).parent().unwrap();
        let overrides = format!("dev_overrides {{\n\"example/notes\" = {programs:?}\n}}");
        write("overrides.tfrc", &format!("provider_installation {{\n{overrides}\n}}\n"));
        write("empty.tfrc", "");
        let environment = vec![
            ("NOTES_URL", server.url("")),
            ("NOTES_TOKEN", api::TOKEN.into()),
            ("CHECKPOINT_DISABLE", "1".into()),
            ("TF_CLI_ARGS", "-no-color".into()),
            ("TF_CLI_CONFIG_FILE", "overrides.tfrc".into()),
        ];
        Self { tool, folder, environment }
    }

    /// Runs a command, which must end with `status` and print `expected`.
    fn run(&self, words: &str, status: i32, expected: &str) {
        let mut command = Command::new(self.tool);
        command.args(words.split(' ')).current_dir(&self.folder).envs(self.environment.clone());
        let output = command.output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let is_right = output.status.code() == Some(status) && text.contains(expected);
        assert!(
            is_right,
            "{} {words} should end with {status} and say {expected:?}:\n{text}",
            self.tool
        );
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }
}

#[test]
#[ignore = "needs the programs that NOTES_TOOLS names, such as \"terraform tofu\""]
fn the_example_runs_under_each_tool() {
    for tool in std::env::var("NOTES_TOOLS").unwrap().split_whitespace() {
        let server = api::start();
        let mut project = Project::new(tool, &server);
        project.run("plan -out=plan", 0, "2 to add");
        project.run("apply plan", 0, "link = \"https://home.example/shopping-list\"");
        project.run("plan -detailed-exitcode", 0, "No changes");
        project.run("apply -auto-approve -var=text=Tea", 0, "0 added, 1 changed, 0 destroyed");
        let state = fs::read_to_string(project.folder.path().join("terraform.tfstate")).unwrap();
        assert!(
            state.replace(' ', "").contains("\"revision\":2") && !state.contains("secret-"),
            "{state}"
        );

        let note = server.received().into_iter().find(|it| it.method == "PATCH").unwrap().target;
        let id = note.trim_start_matches("/notes/");
        project.run("state rm notes_note.shopping notes_site.home", 0, "");
        project.run("import -var=text=Tea notes_site.home home", 0, "Import successful");
        // OpenTofu has no identities.
        let by = if tool.ends_with("tofu") {
            format!("id = {id:?}")
        } else {
            format!("identity = {{ id = {id:?} }}")
        };
        project.write("more.tf", &format!("import {{\nto = notes_note.shopping\n{by}\n}}\n"));
        project.run("apply -auto-approve -var=text=Tea", 0, "1 imported, 0 added, 0 changed");

        let site = "resource \"notes_site\" \"bad\" {\nname = \"bad\"\npage {\npath = \"/\"\nnote_id = \"no\"\n}\n}\n";
        project.write("more.tf", site);
        project.run("apply -auto-approve -var=text=Tea", 1, "5: note_id = \"no\"");
        project.write("more.tf", "");

        let mut debugged = Command::new(PROGRAM);
        let (_plugin, line) = Running::start(
            debugged
                .arg("-debug")
                .envs(project.environment.clone())
                .env("TMPDIR", project.folder.path()),
        );
        let setting = line.split('\'').nth(1).unwrap();
        project.environment.push(("TF_REATTACH_PROVIDERS", setting.into()));
        project.environment.push(("TF_CLI_CONFIG_FILE", "empty.tfrc".into()));
        project.run("plan -detailed-exitcode -var=text=Tea", 0, "No changes");
        project.run("destroy -auto-approve", 0, "2 destroyed");
        let count = |method: &str| {
            let requests = server.received().into_iter();
            requests.filter(|it| it.method == method && it.target.starts_with("/sessions")).count()
        };
        assert_eq!(count("POST"), count("DELETE"), "{tool} left a session open");
    }
}
