//! What an installation tells its caller while it works.

use terrane_addr::{Constraints, ProviderAddr, Version};

use crate::Platform;

pub trait Observer {
    fn observe(&self, event: Event<'_>);

    /// Called as a download starts. The result is dropped when it ends.
    fn transfer(&self, _label: &str) -> Transfer {
        Box::new(|_, _| {})
    }
}

/// Takes the bytes received so far, and the whole size if the server gave it.
pub type Transfer = Box<dyn Fn(u64, Option<u64>) + Send + Sync>;

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Native(&'a ProviderAddr),
    BuiltIn(&'a ProviderAddr),
    Provider(&'a ProviderAddr, News<'a>),
    /// The first module call has been met.
    ModulesBegin,
    /// The source is without its credentials.
    ModuleDownloading {
        key: &'a str,
        source: &'a str,
        version: Option<&'a Version>,
    },
    ModuleInstalled {
        key: &'a str,
        dir: &'a str,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum News<'a> {
    /// The lock file decides the version.
    Reusing,
    Finding(&'a Constraints),
    AlreadyInstalled(&'a Version),
    /// From the plugin cache or the store, on the word of the lock file.
    Cached(&'a Version),
    Installing(&'a Version),
    Installed(&'a Version, &'a Trust),
    /// For `providers lock` or `providers mirror`.
    Retrieved(&'a Version, &'a Platform, &'a Trust),
}

/// What vouches for a provider's package, apart from the lock file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    SignedByHashiCorp,
    /// By a key that the registry lists.
    Signed {
        key_id: String,
    },
    /// OpenTofu's registry gave its checksum, but has no key for its author.
    SigningSkipped,
    /// A mirror gave its checksum.
    Checksum,
    Nothing,
}
