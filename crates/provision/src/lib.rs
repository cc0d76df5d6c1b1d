//! The built-in provisioners.

mod arguments;
mod connection;
mod file;
mod local_exec;
mod remote_exec;
mod ssh;
#[cfg(test)]
mod tests;
mod transcript;

use std::path::PathBuf;
use std::sync::Arc;

use terrane_provider::Provisioner;

pub fn by_name(name: &str) -> Option<Arc<dyn Provisioner>> {
    let agent_socket =
        std::env::var_os("SSH_AUTH_SOCK").filter(|path| !path.is_empty()).map(PathBuf::from);
    match name {
        "file" => Some(Arc::new(file::File { agent_socket })),
        "local-exec" => Some(Arc::new(local_exec::LocalExec)),
        "remote-exec" => Some(Arc::new(remote_exec::RemoteExec { agent_socket })),
        _ => None,
    }
}
