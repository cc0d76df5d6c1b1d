//! A sealed folder and environment to run shell commands in.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::{NamedTempFile, TempDir};

use crate::Result;

/// Ends a hung test. No test depends on being faster than this.
const PATIENCE: Duration = Duration::from_secs(120);

/// An empty working folder and home folder, where no provider can be found or downloaded.
pub struct Sandbox {
    root: PathBuf,
    tool: PathBuf,
    _folder: TempDir,
}

pub struct Finished {
    /// `None` if a signal ended the process.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A command that has started. Dropping it ends the command's process group.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Sandbox {
    /// `tool` is what commands find in `$TF`.
    pub fn new(tool: &Path) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let root = folder.path().canonicalize()?;
        for name in ["work", "home", "mirror"] {
            fs::create_dir(root.join(name))?;
        }
        let mirror = root.join("mirror");
        let settings =
            format!("provider_installation {{\n  filesystem_mirror {{ path = {mirror:?} }}\n}}\n");
        fs::write(root.join("cli.tfrc"), settings)?;
        Ok(Self { root, tool: tool.to_owned(), _folder: folder })
    }

    pub fn folder(&self) -> PathBuf {
        self.root.join("work")
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.folder().join(name);
        fs::create_dir_all(path.parent().ok_or("a file needs a name")?)?;
        Ok(fs::write(path, content)?)
    }

    /// Starts a bash command, with a pipe for its standard input.
    pub fn start(&self, script: &str, env: &[(String, String)]) -> Result<Running> {
        let stdout = NamedTempFile::new_in(&self.root)?;
        let stderr = NamedTempFile::new_in(&self.root)?;
        let append = |file: &NamedTempFile| File::options().append(true).open(file.path());
        let child = Command::new("bash")
            .args(["-c", script])
            .current_dir(self.folder())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.root.join("home"))
            .env("TF_CLI_CONFIG_FILE", self.root.join("cli.tfrc"))
            .env("TF", &self.tool)
            .envs([("TF_INPUT", "0"), ("CHECKPOINT_DISABLE", "1"), ("LC_ALL", "C")])
            .envs(env.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(append(&stdout)?)
            .stderr(append(&stderr)?)
            .process_group(0)
            .spawn()?;
        Ok(Running { child, stdout, stderr })
    }

    pub fn run(&self, script: &str) -> Result<Finished> {
        self.start(script, &[])?.finish()
    }

    pub fn wait_for_file(&self, name: &str) -> Result<()> {
        let path = self.folder().join(name);
        wait(name, || Ok(path.exists().then_some(())))
    }
}

impl Running {
    pub fn stdin(&mut self) -> Option<&mut ChildStdin> {
        self.child.stdin.as_mut()
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    pub fn wait_for_output(&self, text: &str) -> Result<()> {
        let printed = || Result::Ok(read(&self.stdout)? + &read(&self.stderr)?);
        wait(text, || Ok(printed()?.contains(text).then_some(())))
    }

    /// Closes standard input and waits for the end.
    pub fn finish(mut self) -> Result<Finished> {
        drop(self.child.stdin.take());
        let status = wait("the command to end", || Ok(self.child.try_wait()?))?.code();
        Ok(Finished { status, stdout: read(&self.stdout)?, stderr: read(&self.stderr)? })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

fn read(file: &NamedTempFile) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(file.path())?).into_owned())
}

fn wait<T>(what: &str, mut probe: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        if let Some(found) = probe()? {
            return Ok(found);
        }
        std::thread::sleep(Duration::from_millis(1) + started.elapsed() / 20);
    }
    Err(format!("gave up waiting for {what}").into())
}
