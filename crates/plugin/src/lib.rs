//! The client for plugin protocols 5 and 6, and the schema cache.

mod cache;
mod client;
mod error;
mod grpc;
mod handshake;
mod logs;
mod os;
mod output;
mod plugin;
mod process;
mod schema;
mod socket_dir;
#[cfg(test)]
mod tests;
mod tls;
mod values;
mod verdicts;
mod wire;

pub use error::PluginError;
pub use logs::LOG_TARGET;
pub use plugin::{Package, Plugin, Program};
