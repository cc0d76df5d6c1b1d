//! Disks and object storage.

pub mod bucket;
pub mod disk;
pub mod key;
