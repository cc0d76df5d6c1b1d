//! Finding a Kubernetes cluster and signing in to it. It knows no kind of object.
//!
//! An [`Access`] comes from kubeconfig files or from the pod, takes the caller's overrides, and
//! becomes a [`Cluster`].

mod access;
mod cluster;
mod exec;
#[cfg(fuzzing)]
pub mod fuzzing;
mod kubeconfig;
mod yaml;

pub use access::{Access, config_paths};
pub use cluster::Cluster;
pub use exec::Exec;
pub use kubeconfig::Selection;

pub type Result<T> = std::result::Result<T, Error>;

/// No message holds a credential.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Setup(String),
    #[error(transparent)]
    Net(#[from] terrane_net::Error),
}

fn read(path: &std::path::Path) -> Result<String> {
    std::fs::read_to_string(path)
        .map_err(|error| Error::Setup(format!("Cannot read {}: {error}.", path.display())))
}
