//! The variables and files that credentials are looked for in.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Error, Result};

type Lookup = dyn Fn(&str) -> Option<String> + Send + Sync;

#[derive(Clone)]
pub struct Environment(Arc<Lookup>);

impl Environment {
    pub fn new(lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Self(Arc::new(lookup))
    }

    pub fn of_process() -> Self {
        Self::new(|name| std::env::var(name).ok())
    }

    /// A variable, unless it is empty.
    pub fn get(&self, name: &str) -> Option<String> {
        (self.0)(name).filter(|text| !text.is_empty())
    }

    pub fn first(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.get(name))
    }

    pub(crate) fn with(&self, name: &'static str, value: &'static str) -> Self {
        let rest = self.clone();
        Self::new(move |asked| if asked == name { Some(value.into()) } else { rest.get(asked) })
    }

    /// Expands a leading `~/`.
    pub fn path(&self, text: &str) -> PathBuf {
        terrane_net::under_home(text, self.get("HOME"))
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        std::fs::read(self.path(path))
            .map_err(|error| Error::refused(format!("cannot read {path:?}: {error}")))
    }

    /// A file's text, without a byte-order mark or the space around it.
    pub fn read_text(&self, path: &str) -> Result<String> {
        let bytes = self.read(path)?;
        Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim().to_owned())
    }

    /// For a setting that is either the name of a file or a secret itself.
    pub fn file_or_text(&self, setting: &str) -> Result<String> {
        if self.path(setting).exists() { self.read_text(setting) } else { Ok(setting.to_owned()) }
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Environment")
    }
}
