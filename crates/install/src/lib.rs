//! Installing and finding providers and modules, in the layout that the peers use.
//!
//! This crate never starts a provider. It says where one is, and that it is the one that was locked.

mod archive;
mod cli_config;
mod files;
mod hash;
mod init;
mod lock_file;
mod mirror;
mod modules;
mod project;

pub use cli_config::CliConfig;
pub use init::{InitOptions, LockChange};
pub use lock_file::{LockFile, Locked};
pub use mirror::platform;
pub use modules::{ModuleInstaller, Modules};
pub use project::{Package, Project, Requirements};
