//! Provider configurations that a package has already accepted.
//!
//! Before it looks at a configuration, the older SDK checks every schema that the provider has, which
//! for the largest takes longer than all the rest of a plan. So a slow, clean answer is remembered,
//! for that package, those exact values and that environment. An entry is an empty file.

use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;

use crate::cache::digest;

const FOLDER: &str = "verdicts-v1";
const WORTH_REMEMBERING: Duration = Duration::from_millis(100);

pub struct Verdicts {
    /// Absent without a cache folder or a verified package.
    place: Option<(PathBuf, String)>,
    this_run: Mutex<HashSet<String>>,
}

/// A question to the provider, in the form in which its answer is looked up.
pub struct Question<'a> {
    verdicts: &'a Verdicts,
    key: String,
    /// Not even a digest of a secret goes to disk, where it would let someone test guesses.
    holds_secret: bool,
}

impl Verdicts {
    pub fn new(cache_dir: Option<&Path>, content_hash: Option<&str>) -> Self {
        let place = cache_dir.zip(content_hash).map(|(dir, hash)| (dir.join(FOLDER), hash.into()));
        Self { place, this_run: Mutex::default() }
    }

    pub fn question(&self, request: &[u8], holds_secret: bool) -> Question<'_> {
        self.question_in(request, holds_secret, env::vars_os().collect())
    }

    fn question_in(
        &self,
        request: &[u8],
        holds_secret: bool,
        mut variables: Vec<(OsString, OsString)>,
    ) -> Question<'_> {
        variables.retain(|(name, _)| !name.to_str().is_some_and(is_not_for_providers));
        variables.sort();
        let package = self.place.iter().map(|(_, hash)| hash.as_bytes());
        let variables = variables
            .iter()
            .flat_map(|(name, value)| [name.as_encoded_bytes(), value.as_encoded_bytes()]);
        let key = digest(package.chain(variables).chain([request]));
        Question { verdicts: self, key, holds_secret }
    }
}

impl Question<'_> {
    pub fn was_accepted(&self) -> bool {
        let this_run = self.verdicts.this_run.lock();
        this_run.contains(&self.key) || self.folder().is_some_and(|it| it.join(&self.key).exists())
    }

    /// Notes an answer with no error and no warning.
    pub fn accepted_after(self, wait: Duration) {
        if wait < WORTH_REMEMBERING {
            return;
        }
        if let Some(folder) = self.folder() {
            // A cache that cannot be written costs only time.
            let made = terrane_os::file::create_private_folder(folder);
            made.and_then(|()| File::create(folder.join(&self.key))).ok();
        }
        self.verdicts.this_run.lock().insert(self.key);
    }

    fn folder(&self) -> Option<&Path> {
        self.verdicts.place.as_ref().filter(|_| !self.holds_secret).map(|(folder, _)| &**folder)
    }
}

/// The shell's bookkeeping, and our own inputs, which reach a provider only through its configuration.
fn is_not_for_providers(name: &str) -> bool {
    matches!(name, "_" | "OLDPWD" | "PWD" | "SHLVL")
        || ["TF_VAR_", "TF_CLI_ARGS"].iter().any(|prefix| name.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn region(name: &str) -> Vec<(OsString, OsString)> {
        vec![("REGION".into(), name.into())]
    }

    #[test]
    fn a_verdict_is_for_one_package_configuration_and_environment() {
        let dir = tempfile::tempdir().unwrap();
        let run = |hash| Verdicts::new(Some(dir.path()), Some(hash));
        run("a").question_in(b"x", false, region("eu")).accepted_after(WORTH_REMEMBERING);
        assert!(run("a").question_in(b"x", false, region("eu")).was_accepted());
        assert!(!run("b").question_in(b"x", false, region("eu")).was_accepted());
        assert!(!run("a").question_in(b"y", false, region("eu")).was_accepted());
        assert!(!run("a").question_in(b"x", false, region("us")).was_accepted());
    }

    #[test]
    fn quick_answers_and_secrets_leave_nothing_on_disk() {
        let dir = tempfile::tempdir().unwrap();
        let verdicts = Verdicts::new(Some(dir.path()), Some("a"));
        verdicts.question(b"quick", false).accepted_after(Duration::ZERO);
        verdicts.question(b"secret", true).accepted_after(WORTH_REMEMBERING);
        assert!(!verdicts.question(b"quick", false).was_accepted());
        assert!(verdicts.question(b"secret", true).was_accepted());
        assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 0);
    }
}
