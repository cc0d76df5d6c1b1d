//! What a person sees: the program runs on a pseudo-terminal, and an emulator draws its screen.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rustix::fs::{Mode, OFlags, open};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};
use terrane_testkit::{Result, Running, Sandbox};

use crate::processes::{CHAIN, Scenario, project, scenarios};

pub const SCENARIOS: &[(&str, Scenario)] = scenarios![
    an_apply_shows_what_is_running_and_leaves_no_trace,
    progress_counts_failures_and_fits_a_small_screen,
    a_refresh_shows_how_far_it_is,
    scripts_get_no_live_progress,
    a_long_plan_ends_with_what_it_destroys,
    only_a_long_destructive_plan_on_a_terminal_has_a_recap,
    documents_are_exact_in_a_pipe_and_inert_on_a_terminal,
    a_prompt_does_not_echo_a_secret,
];

/// Ends a hung test.
const PATIENCE: Duration = Duration::from_secs(120);
const ENDED: &str = "exit status";

struct Terminal {
    keyboard: File,
    output: Receiver<Vec<u8>>,
    emulator: vt100::Parser,
    transcript: Vec<u8>,
    _device: File,
    _running: Running,
}

impl Terminal {
    fn start(sandbox: &Sandbox, (rows, columns): (u16, u16), command: &str) -> Result<Self> {
        let keyboard = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?);
        fcntl_setfd(&keyboard, FdFlags::CLOEXEC)?;
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard))?;
        let path = ptsname(&keyboard, [])?.into_string()?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let device = File::from(open(&path, flags, Mode::empty())?);
        tcsetwinsize(
            &device,
            Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 },
        )?;
        let (sender, output) = channel();
        let mut screen = keyboard.try_clone()?;
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut bytes)
                && sender.send(bytes[..count].to_vec()).is_ok()
            {}
        });
        let script = format!(
            "export TF_INPUT=1 TERM=xterm; {{ {command}; echo {ENDED} $?.; }} <{path} >{path} 2>&1"
        );
        Ok(Self {
            keyboard,
            output,
            emulator: vt100::Parser::new(rows.try_into()?, columns.try_into()?, 0),
            transcript: Vec::new(),
            _device: device,
            _running: sandbox.start(&script, &[])?,
        })
    }

    /// The screen, once it shows all of `texts`.
    fn wait_for(&mut self, texts: &[&str]) -> Result<String> {
        loop {
            let screen = self.emulator.screen().contents();
            if texts.iter().all(|text| screen.contains(text)) {
                return Ok(screen);
            }
            let bytes = self.output.recv_timeout(PATIENCE);
            let bytes = bytes.map_err(|_| format!("no {texts:?} in:\n{screen}"))?;
            self.emulator.process(&bytes);
            self.transcript.extend(bytes);
        }
    }

    /// The last screen, and all that was written.
    fn finish(mut self, status: u8) -> Result<(String, String)> {
        let screen = self.wait_for(&[&format!("{ENDED} {status}.")])?;
        Ok((screen, String::from_utf8(self.transcript)?))
    }
}

fn an_apply_shows_what_is_running_and_leaves_no_trace() -> Result<()> {
    let sandbox = project(CHAIN)?;
    let mut terminal = Terminal::start(&sandbox, (60, 120), "$TF apply -auto-approve")?;
    terminal.wait_for(&[
        "Applying  ━━━━━━━━─",
        "1 of 3 done",
        "s  creating    terraform_data.slow",
    ])?;
    sandbox.write("release", "")?;
    let (screen, _) = terminal.finish(0)?;
    assert!(!screen.contains(" done ") && !screen.contains("  creating"), "{screen}");
    for line in ["first: Creation", "slow: Provisioning", "slow: Creation", "\n\nApply complete!"] {
        assert_eq!(screen.matches(line).count(), 1, "{line}\n{screen}");
    }
    Ok(())
}

fn progress_counts_failures_and_fits_a_small_screen() -> Result<()> {
    let sandbox = project(
        r#"
        resource "terraform_data" "with_a_name_that_is_wider_than_the_screen" {
          for_each = toset(["a", "b", "c", "d", "e", "f\u001b[2J"])
          provisioner "local-exec" {
            command = each.key == "a" ? "false" : "until test -e release; do sleep 0.02; done"
          }
        }"#,
    )?;
    let command = "$TF apply -auto-approve -concise";
    let mut terminal = Terminal::start(&sandbox, (7, 50), command)?;
    let screen = terminal.wait_for(&["0 of 6 done, 1 failed", "and 2 more"])?;
    assert_eq!(screen.matches("s  creating    …").count(), 3, "{screen}");
    sandbox.write("release", "")?;
    let (screen, transcript) = terminal.finish(1)?;
    assert!(!screen.contains(" done,") && !transcript.contains("\x1b[2J"), "{screen}");
    Ok(())
}

fn a_refresh_shows_how_far_it_is() -> Result<()> {
    // The provider of `terraform_data` answers at once, so a pipe holds planning up instead.
    // Validation, which comes before the count, does not know the time.
    let sandbox = project(r#"resource "terraform_data" "item" { count = 4 }"#)?;
    sandbox.run("$TF apply -auto-approve && mkfifo pipe")?;
    sandbox.write("pipe.tf", r#"locals { held = file(plantimestamp() == "" ? "" : "pipe") }"#)?;
    let mut terminal = Terminal::start(&sandbox, (24, 80), "$TF refresh")?;
    terminal.wait_for(&["Refreshing  ─", "0 of 4 done"])?;
    let _writer = sandbox.start("while true; do : >pipe; done", &[])?;
    let (screen, _) = terminal.finish(0)?;
    assert_eq!(screen.matches("Refreshing").count(), 4, "{screen}");
    Ok(())
}

fn scripts_get_no_live_progress() -> Result<()> {
    let commands = [
        "$TF apply -auto-approve -no-color",
        "$TF apply -auto-approve -json",
        "$TF apply -auto-approve | cat",
        "CI=true $TF apply -auto-approve",
        "TERM=dumb $TF apply -auto-approve",
        "TF_IN_AUTOMATION=1 $TF apply -auto-approve",
        "TF_LOG=error $TF apply -auto-approve",
    ];
    let config = r#"
        resource "terraform_data" "slow" {
          provisioner "local-exec" { command = "sleep 0.8" }
        }"#;
    let start = |command| {
        let sandbox = project(config)?;
        Result::Ok((command, Terminal::start(&sandbox, (24, 80), command)?, sandbox))
    };
    for started in commands.map(start) {
        let (command, terminal, _sandbox) = started?;
        let (_, transcript) = terminal.finish(0)?;
        assert!(transcript.contains("Apply complete!"), "{command}: {transcript}");
        assert!(!transcript.contains("of 1 done") && !transcript.contains("\x1b[J"), "{command}");
    }
    Ok(())
}

const FLEET: &str = r#"
variable "size" { default = 30 }
variable "image" { default = "old" }
resource "terraform_data" "db" { triggers_replace = var.image }
resource "terraform_data" "node" { count = var.size }
"#;

fn fleet() -> Result<Sandbox> {
    let sandbox = project(FLEET)?;
    assert_eq!(sandbox.run("$TF apply -auto-approve")?.status, Some(0));
    Ok(sandbox)
}

fn a_long_plan_ends_with_what_it_destroys() -> Result<()> {
    let sandbox = fleet()?;
    let crowded = Terminal::start(&sandbox, (24, 80), "$TF plan -var size=0 -var image=new")?;
    let (_, transcript) = crowded.finish(0)?;
    assert!(transcript.contains("(forced by triggers_replace)"), "{transcript}");

    let mut terminal =
        Terminal::start(&sandbox, (24, 80), "$TF apply -var size=29 -var image=new")?;
    let screen = terminal.wait_for(&["Enter a value:"])?;
    let recap = "\n\nThis plan destroys 1 object and replaces 1:\n  \
        - terraform_data.node[29]  (because index [29] is out of range for count)\n\
        -/+ terraform_data.db  (forced by triggers_replace)\n\nDo you want";
    assert!(screen.contains(recap), "{screen}");
    terminal.keyboard.write_all(b"yes\n")?;
    assert_eq!(terminal.finish(0)?.1.matches("This plan destroys").count(), 1);

    let mut terminal = Terminal::start(&sandbox, (24, 80), "$TF destroy")?;
    let screen = terminal.wait_for(&["Enter a value:"])?;
    assert!(screen.contains("destroys 30 objects:") && screen.contains("and 18 more"), "{screen}");
    terminal.keyboard.write_all(b"no\n")?;
    terminal.finish(1).map(drop)
}

fn only_a_long_destructive_plan_on_a_terminal_has_a_recap() -> Result<()> {
    let sandbox = fleet()?;
    for (command, has_recap) in [
        ("$TF plan -var size=20 -out=saved", true),
        ("$TF show saved", true),
        ("$TF show saved | cat", false),
        ("$TF show -summary saved", false),
        ("TF_IN_AUTOMATION=1 $TF show saved", false),
        ("$TF plan -var size=29", false),
        ("$TF plan -var size=60", false),
    ] {
        let (_, transcript) = Terminal::start(&sandbox, (24, 80), command)?.finish(0)?;
        assert_eq!(transcript.contains("This plan destroys"), has_recap, "{command}");
    }
    Ok(())
}

fn documents_are_exact_in_a_pipe_and_inert_on_a_terminal() -> Result<()> {
    let sandbox = project("output   \"o\" { value = \"a\u{9b}b\" }\n")?;
    sandbox.run("$TF apply -auto-approve")?;
    for command in ["$TF output -raw o", "$TF state pull", "$TF fmt -diff -write=false"] {
        assert!(sandbox.run(command)?.stdout.contains("a\u{9b}b"), "{command}");
        let (_, transcript) = Terminal::start(&sandbox, (60, 120), command)?.finish(0)?;
        assert!(transcript.contains(r"a\u009bb") && !transcript.contains('\u{9b}'), "{transcript}");
    }
    Ok(())
}

fn a_prompt_does_not_echo_a_secret() -> Result<()> {
    for kind in ["sensitive", "ephemeral"] {
        let config = format!("variable \"v\" {{\n{kind} = true\ndescription = \"\\u202e\"\n}}\n");
        let sandbox = project(&config)?;
        let mut terminal = Terminal::start(&sandbox, (60, 120), "$TF plan")?;
        terminal.wait_for(&["Enter a value:", r"\u202e"])?;
        terminal.keyboard.write_all(b"CANARY\n")?;
        let (_, transcript) = terminal.finish(0)?;
        assert!(!transcript.contains("CANARY"), "{transcript}");
    }
    Ok(())
}
