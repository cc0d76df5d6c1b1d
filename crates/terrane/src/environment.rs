//! The environment variables that the command line reads. An empty variable counts as unset.

use std::path::PathBuf;
use std::time::Duration;

use terrane_diag::Diagnostic;
use terrane_install::{ModuleLock, Modules};

/// Refuses a setting that is not UTF-8, which would otherwise be read as another value or path.
pub fn check_encoding() -> Result<(), Diagnostic> {
    let is_setting = |name: &str| {
        name == "HOME" || ["TF_", "TERRANE_", "XDG_"].iter().any(|start| name.starts_with(start))
    };
    let faulty = std::env::vars_os().filter(|(_, value)| value.to_str().is_none());
    let mut names = faulty.filter_map(|(name, _)| name.into_string().ok());
    names.find(|name| is_setting(name)).map_or(Ok(()), |name| {
        let detail = "Its value is not UTF-8 text. It may come from a file saved as Latin-1.";
        Err(Diagnostic::error(format!("Invalid {name} environment variable"), detail))
    })
}

pub fn text(name: &str) -> Option<String> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into_owned())
}

pub fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Where `init` keeps providers, modules and the selected workspace.
pub fn data_dir() -> PathBuf {
    path("TF_DATA_DIR").unwrap_or_else(|| ".terraform".into())
}

/// Where verified hashes and provider schemas are kept, for all projects of this user.
pub fn cache_dir() -> Option<PathBuf> {
    let caches = path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
    Some(caches.join("terrane"))
}

/// Overrides the selected workspace.
pub fn workspace() -> Option<String> {
    text("TF_WORKSPACE")
}

/// How often an apply saves the state itself, besides the journal.
pub fn save_interval() -> Option<Duration> {
    let seconds = text("TF_STATE_PERSIST_INTERVAL")?.parse().ok().filter(|&seconds| seconds > 0)?;
    Some(Duration::from_secs(seconds))
}

pub fn allows_input() -> bool {
    text("TF_INPUT").and_then(|text| crate::args::parse_bool(&text)) != Some(false)
}

/// Whether a wrapper runs us, so that advice on which command to type next would mislead.
pub fn in_automation() -> bool {
    text("TF_IN_AUTOMATION").is_some()
}

/// Whether a terminal, if there is one, is only recorded or cannot move its cursor.
pub fn is_unattended() -> bool {
    in_automation() || text("CI").is_some() || text("TERM").as_deref() == Some("dumb")
}

/// The settings that are present and that ask for traces or profiles, which we do not make.
pub fn unhonoured() -> impl Iterator<Item = &'static str> {
    let traces = Some("OTEL_TRACES_EXPORTER").filter(|name| text(name).as_deref() == Some("otlp"));
    traces.into_iter().chain(Some("TOFU_CPU_PROFILE").filter(|name| text(name).is_some()))
}

/// The installed modules, held to the project's lock file.
pub fn modules() -> Modules {
    Modules::read(&data_dir()).obeying(ModuleLock::NAME.as_ref())
}
