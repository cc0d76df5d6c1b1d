//! Running the blocks that one page sets in one scene, in order and in one shell, as a reader would.

use std::fmt;
use std::path::{Path, PathBuf};

use terrane_testkit::{Result, Sandbox};

use super::block::Block;
use super::{output, project};

/// Printed on both sides of the exit status that ends each step. terrane never prints it.
const SEPARATOR: char = '\x1e';

/// A script in `tests/scenes` that prepares a folder.
#[derive(PartialEq, Eq)]
pub struct Scene(String);

pub struct Step {
    pub place: String,
    pub script: String,
    pub expected: Expected,
}

pub enum Expected {
    Success,
    /// The command must fail if this shows an error, and must succeed otherwise.
    Output(String),
}

pub struct Session {
    pub scene: Scene,
    steps: Vec<Step>,
}

fn scenes() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenes")
}

impl Scene {
    pub fn named(name: &str) -> Result<Self> {
        match scenes().join(format!("{name}.sh")).is_file() {
            true => Ok(Self(name.to_owned())),
            false => Err(format!("there is no scene {name}").into()),
        }
    }

    pub fn needs_lab(&self) -> bool {
        self.0.starts_with("lab/")
    }

    fn environment(&self) -> Result<Vec<(String, String)>> {
        let mut env = Vec::new();
        if self.needs_lab() {
            // Anywhere else, the caller's variables could lead to a real account.
            std::env::var_os("LAB_DIR").ok_or("this scene is run by .ci/docs")?;
            env.extend(std::env::vars().filter(|(name, _)| name != "HOME"));
        }
        let paths = [("PROJECT", project()), ("SCENES", scenes())];
        env.extend(paths.map(|(name, path)| (name.to_owned(), path.display().to_string())));
        Ok(env)
    }
}

impl fmt::Display for Scene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Session {
    pub fn gather(blocks: Vec<Block>) -> Vec<Self> {
        let mut sessions: Vec<Self> = Vec::new();
        for Block { scene, steps } in blocks {
            match sessions.iter_mut().find(|session| session.scene == scene) {
                Some(session) => session.steps.extend(steps),
                None => sessions.push(Self { scene, steps }),
            }
        }
        sessions
    }

    pub fn run(mut self) -> Result<()> {
        let script = format!(r#"source "$SCENES/shell.sh"; source "$SCENES/{}.sh""#, self.scene);
        self.steps
            .insert(0, Step { place: "the scene".into(), script, expected: Expected::Success });
        let script = String::from_iter(self.steps.iter().map(Step::with_report));
        let sandbox = Sandbox::new(Path::new(crate::TERRANE))?;
        let finished = sandbox.start(&script, &self.scene.environment()?)?.finish()?;
        let mut reports = finished.stdout.split(SEPARATOR);
        for step in &self.steps {
            step.check(reports.next().unwrap_or_default(), reports.next() == Some("0")).map_err(
                |error| {
                    format!("{}: {}\n{error}{}", step.place, step.script.trim(), finished.stderr)
                },
            )?;
        }
        Ok(())
    }
}

impl Step {
    fn with_report(&self) -> String {
        let Self { script, .. } = self;
        let report = format!("printf '{SEPARATOR}%s{SEPARATOR}' $?");
        match self.expected {
            Expected::Success => format!("{script}\n{report}\n"),
            Expected::Output(_) => format!("set +e\n{script}\n{report}\nset -e\n"),
        }
    }

    fn check(&self, printed: &str, succeeded: bool) -> Result<()> {
        let mut should_succeed = true;
        if let Expected::Output(shown) = &self.expected {
            if !output::agrees(shown, printed) {
                return Err(
                    format!("--- is shown with:\n{shown}--- but printed:\n{printed}").into()
                );
            }
            should_succeed = !shown.lines().any(|line| line.starts_with("Error: "));
        }
        match (succeeded, should_succeed) {
            (false, true) => Err(format!("--- failed:\n{printed}").into()),
            (true, false) => Err("--- printed its error, but succeeded".into()),
            _ => Ok(()),
        }
    }
}
