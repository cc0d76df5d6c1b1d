//! Encryption of states and plans, in OpenTofu's format. It knows nothing of where bytes are kept.
//!
//! [`Seals::configure`] checks the settings and derives nothing. A key is made when something is
//! first sealed, and recovered when something is first opened, and neither happens twice in a run.

mod binary;
mod configure;
mod envelope;
mod external;
#[cfg(fuzzing)]
pub mod fuzzing;
mod keys;
mod method;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use envelope::Sealed;
use terrane_backend::Seal;
use terrane_config::Protected;

/// The seal of each target of an `encryption` block.
#[derive(Default)]
pub struct Seals(BTreeMap<Protected, Arc<dyn Seal>>);

impl Seals {
    pub fn state(&self) -> Option<Arc<dyn Seal>> {
        self.0.get(&Protected::State).cloned()
    }

    pub fn plan(&self) -> Option<Arc<dyn Seal>> {
        self.0.get(&Protected::Plan).cloned()
    }

    /// For the data source at an address. The settings call
    /// `module.a.data.terraform_remote_state.b[0]` just `a.b[0]`.
    pub fn remote_state(&self, address: &str) -> Option<Arc<dyn Seal>> {
        let name = address.replacen("data.terraform_remote_state.", "", 1);
        let name = name.strip_prefix("module.").unwrap_or(&name);
        let mut names = [Some(name.into()), None].into_iter();
        names.find_map(|name| self.0.get(&Protected::RemoteState(name))).cloned()
    }
}
