//! The built-in provisioners.

mod local_exec;
mod transcript;

use std::sync::Arc;

use terrane_provider::Provisioner;

pub fn by_name(name: &str) -> Option<Arc<dyn Provisioner>> {
    match name {
        "local-exec" => Some(Arc::new(local_exec::LocalExec)),
        _ => None,
    }
}
