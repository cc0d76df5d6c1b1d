//! The client for plugin protocols 5 and 6, the schema cache, and a server for protocol 6.

mod cache;
mod client;
mod error;
#[cfg(fuzzing)]
pub mod fuzzing;
mod grpc;
mod handshake;
mod logs;
mod output;
mod oversight;
mod plugin;
mod process;
mod schema;
mod server;
mod socket_dir;
#[cfg(test)]
mod tests;
mod tls;
mod values;
mod verdicts;
mod wire;

pub use error::PluginError;
pub use logs::LOG_TARGET;
pub use oversight::Oversight;
pub use plugin::{Package, Plugin, Program};
pub use server::Server;
