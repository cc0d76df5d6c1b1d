//! Modules in Git and Mercurial. The user's own programs do the work, with the user's credentials.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::{NamedTempFile, TempDir};
use terrane_net::Retry;
use terrane_net::run_program;
use tokio::process::Command;

use super::fetch::{Fetcher, Package};
use super::login::{Login, Password};
use super::source::Remote;
use crate::error::{Error, Result, refuse};
use crate::files;

/// What Git says when the network, not the request, is at fault.
const PASSING_FAULTS: [&str; 7] = [
    "Connection reset",
    "Connection timed out",
    "early EOF",
    "Empty reply from server",
    "returned error: 429",
    "returned error: 50",
    "unexpected disconnect",
];
const RETRY: Retry = Retry::times(2);
/// A Git hook that runs us sets these for the user's own repository.
const OF_ANOTHER_REPOSITORY: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

impl Fetcher<'_> {
    /// Only the one commit is fetched where the server allows that, so `depth` changes nothing.
    pub(super) async fn git(&self, remote: &Remote) -> Result<Package> {
        let reference = remote.argument("ref").unwrap_or_else(|| "HEAD".into());
        let url = remote.url_without(&["ref", "depth", "sshkey"]);
        let key = |object: &str| format!("git {url} {object}");
        if is_commit(&reference) {
            let fetch = async {
                let git = Git::start(remote, &url, self.work_folder()?).await?;
                self.check_out(&git, &reference, true).await
            };
            return self.once(&key(&reference), fetch).await;
        }
        let git = Git::start(remote, &url, self.work_folder()?).await?;
        let listing = self.contact(&git, &["ls-remote", "origin", &reference]).await?;
        match find_reference(&listing, &reference) {
            Some(object) => self.once(&key(object), self.check_out(&git, object, true)).await,
            // A short commit ID, or an expression.
            None => self.check_out(&git, &reference, false).await,
        }
    }

    async fn check_out(&self, git: &Git<'_>, revision: &str, is_object: bool) -> Result<Package> {
        let shallow = ["fetch", "--quiet", "--depth=1", "--no-tags", "origin", revision];
        if !is_object || self.contact(git, &shallow).await.is_err() {
            self.contact(git, &["fetch", "--quiet", "--tags", "origin"]).await?;
        }
        let commit = format!("{revision}^{{commit}}");
        let Ok(commit) = git.run_inside(&["rev-parse", "--verify", "--quiet", &commit]).await
        else {
            refuse!("the repository has no branch, tag or commit {revision:?}")
        };
        git.run_inside(&["checkout", "--quiet", "--detach", commit.trim()]).await?;
        if git.folder.path().join(".gitmodules").exists() {
            git.run_inside(&["submodule", "update", "--quiet", "--init", "--recursive"]).await?;
        }
        let package = self.keep_folder(git.folder.path()).await?;
        Ok(Package { commit: Some(commit.trim().to_owned()), ..package })
    }

    /// The first command to reach a host runs alone, so that a question about a password or a
    /// host key is asked once.
    async fn contact(&self, git: &Git<'_>, args: &[&str]) -> Result<String> {
        let host = git.remote.url.split('/').take(3).collect();
        let mut first = None;
        self.first_contacts.get(&host, async { first = Some(git.run_remote(args).await) }).await;
        match first {
            Some(result) => result,
            None => git.run_remote(args).await,
        }
    }

    pub(super) async fn mercurial(&self, remote: &Remote) -> Result<Package> {
        let folder = self.work_folder()?;
        let revision = remote.argument("rev").or_else(|| remote.argument("ref"));
        let mut command = Command::new("hg");
        command.args(["clone", "--quiet"]).args(revision.map(|it| format!("--updaterev={it}")));
        let mut url = remote.url_without(&["rev", "ref"]);
        if Login::of(&url).is_some() {
            // Mercurial expands variables in its paths, which keeps the login off the command line.
            command.arg("--config=paths.terrane-source=$TERRANE_HG_SOURCE");
            command.env("TERRANE_HG_SOURCE", std::mem::replace(&mut url, "terrane-source".into()));
        }
        command.arg("--").arg(url).arg(folder.path());
        run(command, remote).await?;
        self.keep_folder(folder.path()).await
    }

    /// Within the project, where Git's `includeIf "gitdir:..."` settings apply.
    fn work_folder(&self) -> Result<TempDir> {
        let folder = files::staging_for(&self.installer.project.data_dir.join("modules/checkout"))?;
        // The repository's settings hold the address, whose arguments may be secret.
        std::fs::set_permissions(&folder, terrane_os::file::private_folder_permissions())?;
        Ok(folder)
    }
}

/// An empty repository whose `origin` is the source.
struct Git<'a> {
    remote: &'a Remote,
    folder: TempDir,
    ssh_key: Option<NamedTempFile>,
    login: Option<Login>,
}

impl<'a> Git<'a> {
    async fn start(remote: &'a Remote, url: &str, folder: TempDir) -> Result<Self> {
        let ssh_key = remote.argument("sshkey").map(|text| key_file(&text)).transpose()?;
        let git = Self { remote, folder, ssh_key, login: Login::of(url) };
        let url = git.login.as_ref().map_or(url, |login| &login.url);
        git.run_inside(&["init", "--quiet", "--template="]).await?;
        git.run_inside(&["remote", "add", "--", "origin", url]).await?;
        Ok(git)
    }

    async fn run_inside(&self, args: &[&str]) -> Result<String> {
        self.run("-C", self.folder.path(), args).await
    }

    /// Stays in the working folder, which the paths in `GIT_SSH_COMMAND` may be relative to.
    async fn run_remote(&self, args: &[&str]) -> Result<String> {
        let records = self.folder.path().join(".git");
        let is_passing =
            |error: &Error| PASSING_FAULTS.iter().any(|it| error.to_string().contains(it));
        let mut failures = 0;
        loop {
            match self.run("--git-dir", &records, args).await {
                Err(error) if failures < RETRY.retries && is_passing(&error) => {
                    tokio::time::sleep(RETRY.backoff(failures)).await;
                    failures += 1;
                }
                result => return result,
            }
        }
    }

    /// As Git does with a user in an address, tries an empty password before it asks for one.
    async fn run(&self, option: &str, place: &Path, args: &[&str]) -> Result<String> {
        let attempt = |password| run(self.command(password, option, place, args), self.remote);
        let result = attempt(Password::Written).await;
        match (&result, self.login.as_ref().filter(|login| login.lacks_password())) {
            (Err(error), Some(login)) if error.to_string().contains("Authentication failed") => {
                let result = attempt(Password::Asked).await;
                result.map_err(|error| Error::new(login.cut_from(&error.to_string())))
            }
            _ => result,
        }
    }

    fn command(&self, password: Password, option: &str, place: &Path, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args(["-c", "maintenance.auto=false", "-c", "gc.auto=0"]);
        if let Some(login) = &self.login {
            login.offer(password, &mut command);
        }
        command.arg(option).arg(place).args(args);
        for name in OF_ANOTHER_REPOSITORY {
            command.env_remove(name);
        }
        if let Some(key) = &self.ssh_key {
            let mut ssh = std::env::var_os("GIT_SSH_COMMAND").unwrap_or(OsString::from("ssh"));
            ssh.push(" -i \"$TERRANE_SSH_KEY\"");
            command.env("GIT_SSH_COMMAND", ssh).env("TERRANE_SSH_KEY", key.path());
        }
        command
    }
}

pub(super) fn is_commit(reference: &str) -> bool {
    matches!(reference.len(), 40 | 64) && hex::decode(reference).is_ok()
}

/// The `sshkey` argument is a private key in base64.
fn key_file(text: &str) -> Result<NamedTempFile> {
    let key = BASE64_STANDARD.decode(text).map_err(|_| Error::new("its sshkey is not base64"))?;
    let mut file = NamedTempFile::new()?;
    file.write_all(&key)?;
    Ok(file)
}

/// A program's messages may quote the address, and with it a password.
async fn run(command: Command, remote: &Remote) -> Result<String> {
    let output = run_program(command, Some(b"")).await.map_err(|said| {
        let shown = remote.without_secrets().url;
        // Git leaves the user out of an address that it quotes, but not the arguments.
        let sent = remote.url_without(&["ref", "rev", "depth", "sshkey"]);
        let arguments = &sent[remote.url.len()..];
        Error::new(said.replace(arguments, "").replace(&remote.url, &shown))
    })?;
    Ok(String::from_utf8_lossy(&output).into_owned())
}

/// The object that a name stands for in `ls-remote`'s listing. As in Git, a tag beats a branch.
fn find_reference<'a>(listing: &'a str, name: &str) -> Option<&'a str> {
    ["", "refs/", "refs/tags/", "refs/heads/"].into_iter().find_map(|prefix| {
        let mut lines = listing.lines().filter_map(|line| line.split_once('\t'));
        lines.find(|(_, full)| full.strip_prefix(prefix) == Some(name)).map(|(object, _)| object)
    })
}
