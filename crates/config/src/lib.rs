//! The module tree: which files load, what their blocks declare, and every check that needs
//! neither a provider's schema nor a plan. [`Arguments::bind`] later matches the rest of a block
//! with its schema.
//!
//! This crate never starts a provider, downloads a module or reads a state.

mod address;
mod body;
mod content;
mod decode;
mod early;
mod files;
pub mod inputs;
mod loader;
mod model;
mod schemas;
pub mod suite;
mod tree;
mod wiring;

pub use address::AddressExpr;
pub use body::{Arguments, Blocks, BoundBlock, BoundBody, Dynamic, Item, ItemContent, Memo};
pub use decode::encryption::{Encryption, KeyProvider, Protected, Protection};
pub use early::EarlyValues;
pub use files::{
    DialectSigns, Disk, Files, Snapshot, clean as clean_path, dialect_signs, is_companion_file,
};
pub use loader::{LoadOptions, Loader, ModuleLocator, Purpose};
pub use model::*;
pub use schemas::{Schemas, kind_of};
pub use tree::{Config, ModuleId, ModuleNode};

use terrane_diag::without_errors;
