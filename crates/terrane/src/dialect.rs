//! Decides whose behaviour applies where Terraform and OpenTofu conflict.
//!
//! The first of these decides: `TERRANE_DIALECT`, the program's name, the project, and Terraform.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use terrane_addr::ProviderAddr;
use terrane_config::DialectSigns;
use terrane_diag::{Diagnostic, did_you_mean, input};
use terrane_state::State;
use terrane_syntax::Dialect;

use crate::{encryption, environment};

const VARIABLE: &str = "TERRANE_DIALECT";
const WINDOW: usize = 64 << 10;

pub enum Evidence {
    Stated(Dialect),
    /// The strongest first.
    Signs(Vec<Dialect>),
}

impl Evidence {
    /// Gathers what is cheap to find. `program` is the name that we were started under.
    pub fn gather(
        program: &Path,
        locked: impl IntoIterator<Item = ProviderAddr>,
        files: DialectSigns,
    ) -> Result<Self, Diagnostic> {
        if let Some(name) = environment::text(VARIABLE) {
            return stated(&name).map(Self::Stated);
        }
        let named = match program.file_stem().and_then(|name| name.to_str()) {
            Some("terraform") => Some(Dialect::Terraform),
            Some("tofu") => Some(Dialect::OpenTofu),
            _ => None,
        };
        let locked = locked.into_iter().filter_map(|provider| provider.dialect());
        let encrypted = encryption::from_environment().map(|_| Dialect::OpenTofu);
        let signs = named.into_iter().chain(locked).chain(files.dialect()).chain(encrypted);
        Ok(Self::Signs(signs.collect()))
    }

    /// The state is asked only if nothing else decides.
    pub fn dialect(&self, state: impl FnOnce() -> Option<Dialect>) -> Dialect {
        let first = match self {
            Self::Stated(dialect) => Some(*dialect),
            Self::Signs(signs) => signs.first().copied(),
        };
        first.or_else(state).unwrap_or(Dialect::Terraform)
    }

    /// Whether the signs disagree, counting the providers of the state.
    pub fn conflict(&self, in_state: impl IntoIterator<Item = ProviderAddr>) -> bool {
        let Self::Signs(signs) = self else { return false };
        let in_state = in_state.into_iter().filter_map(|provider| provider.dialect());
        let mut signs = signs.iter().copied().chain(in_state);
        signs.next().is_some_and(|first| signs.any(|sign| sign != first))
    }
}

pub fn stated(name: &str) -> Result<Dialect, Diagnostic> {
    match name.to_lowercase().as_str() {
        "terraform" => Ok(Dialect::Terraform),
        "opentofu" => Ok(Dialect::OpenTofu),
        _ => {
            let hint = did_you_mean(name, ["terraform", "opentofu"]);
            let detail = format!("It must be \"terraform\" or \"opentofu\", not {name:?}.{hint}");
            Err(Diagnostic::error(format!("Invalid {VARIABLE} environment variable"), detail))
        }
    }
}

/// A state that never names OpenTofu's registry cannot change the default, and is not decoded.
pub fn of_state_file(path: &Path) -> Option<Dialect> {
    find_in_file(path, Dialect::OpenTofu.default_host())?;
    of_state(&terrane_state::file::decode(input::read(path).ok()?).ok()?.state)
}

pub fn of_state(state: &State) -> Option<Dialect> {
    state.providers().iter().find_map(ProviderAddr::dialect)
}

/// Reads through a small window, because taking memory for a large state costs more than the search.
fn find_in_file(path: &Path, text: &str) -> Option<()> {
    let (file, mut window, mut offset) = (File::open(path).ok()?, [0; WINDOW], 0);
    // A device may never end.
    file.metadata().ok().filter(|found| found.is_file())?;
    loop {
        let length = file.read_at(&mut window, offset).ok().filter(|&it| it >= text.len())?;
        if memchr::memmem::find(&window[..length], text.as_bytes()).is_some() {
            return Some(());
        }
        offset += (length + 1 - text.len()) as u64;
    }
}

#[cfg(test)]
mod tests {
    use super::{WINDOW, find_in_file};

    #[test]
    fn text_is_found_wherever_the_window_ends() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for before in (0..3).chain(WINDOW - 8..WINDOW + 2) {
            std::fs::write(file.path(), " ".repeat(before) + "needle").unwrap();
            assert!(find_in_file(file.path(), "needle").is_some(), "after {before} bytes");
            assert!(find_in_file(file.path(), "needles").is_none(), "after {before} bytes");
        }
    }
}
