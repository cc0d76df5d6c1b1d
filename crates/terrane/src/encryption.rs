//! The `encryption` block.

use std::sync::Arc;

use terrane_backend::Seal;
use terrane_config::Module;
use terrane_diag::{Diagnostics, Reported};

use crate::context::Context;

pub enum Target {
    State,
}

/// How a target is encrypted, if it is.
pub fn seal(
    _: &Context,
    root: &Module,
    _: Target,
    diags: &mut Diagnostics,
) -> Result<Option<Arc<dyn Seal>>, Reported> {
    let Some(block) = &root.encryption else { return Ok(None) };
    Err(diags.fail(crate::args::unsupported("state encryption").at(block.span())))
}
