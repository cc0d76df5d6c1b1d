//! Installing from folders, and from fakes on loopback.

mod damage;
mod home;
mod mirrors;
mod module_lock;
mod module_sources;
mod modules;
mod oci;
mod registries;
mod store;
