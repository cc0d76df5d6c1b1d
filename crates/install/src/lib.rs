//! Installing and finding providers and modules, in the layout that the peers use.
//!
//! This crate never starts a provider. It says where one is, and that it is the one that was locked.

mod archive;
mod cli_config;
mod entry;
mod error;
mod events;
mod files;
#[cfg(fuzzing)]
pub mod fuzzing;
mod hash;
mod installer;
mod lock_file;
mod modules;
mod netrc;
mod oci;
mod platform;
mod project;
mod providers;
mod prune;
mod store;
mod verified;

pub use cli_config::{CliConfig, Running};
pub use events::{Event, News, Observer, Transfer, Trust};
pub use installer::Installer;
pub use lock_file::{LockFile, Locked};
pub use modules::{ModuleInstaller, ModuleLock, ModuleOptions, Modules};
pub use platform::{Platform, platform};
pub use project::{Package, Project, Requirements};
pub use providers::{InitOptions, LockChange, LockOptions, LockSource};
pub use prune::{Pruned, prune};
pub use verified::Verified;
