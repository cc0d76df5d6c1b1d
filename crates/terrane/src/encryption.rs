//! The encryption settings: the root module's block, and `TF_ENCRYPTION` over it.

use std::sync::Arc;

use terrane_config::{Encryption, Module};
use terrane_diag::{Diagnostics, Reported, Secrecy, Span};
use terrane_encryption::Seals;
use terrane_syntax::{parse_file, read_source};

use crate::context::Context;
use crate::{backend, environment};

const VARIABLE: &str = "TF_ENCRYPTION";

pub fn from_environment() -> Option<String> {
    environment::text(VARIABLE).filter(|text| !text.trim().is_empty())
}

pub fn is_configured(root: &Module) -> bool {
    root.encryption.is_some() || from_environment().is_some()
}

/// The same of the working folder, without loading it.
pub fn is_in_sight(context: &Context) -> bool {
    context.file_signs.encryption || from_environment().is_some()
}

/// The first settings that a run meets serve all of it, so that each key is derived once.
pub fn seals(
    context: &Context,
    root: &Module,
    diags: &mut Diagnostics,
) -> Result<Arc<Seals>, Reported> {
    if let Some(seals) = context.seals.get() {
        return Ok(seals.clone());
    }
    let ambient = from_environment().map(|text| decode(context, text, diags)).transpose()?;
    let layers = root.encryption.clone().into_iter().chain(ambient);
    let Some(settings) = layers.reduce(Encryption::overridden_by) else {
        return Ok(Arc::default());
    };
    let surroundings = backend::surroundings(context);
    // The values of references, which a fault would show, may be passphrases.
    let mut found = Diagnostics::default();
    let seals = context.with_early_scope(root, |scope| {
        Seals::configure(&settings, scope, &surroundings, &mut found)
    });
    diags.extend(found.into_iter().map(|fault| fault.with_values(Vec::new())));
    let seals = seals?;
    Ok(context.seals.get_or_init(|| Arc::new(seals)).clone())
}

/// For a file that the user names. A root module that encrypts nothing is not loaded, and so may
/// be missing or broken.
pub fn seals_here(context: &Context, diags: &mut Diagnostics) -> Result<Arc<Seals>, Reported> {
    if !is_in_sight(context) {
        return Ok(Arc::default());
    }
    seals(context, &*context.load_root(diags)?, diags)
}

fn decode(
    context: &Context,
    text: String,
    diags: &mut Diagnostics,
) -> Result<Encryption, Reported> {
    let suffix = if text.trim_start().starts_with('{') { ".json" } else { "" };
    let name = format!("{VARIABLE}{suffix}");
    let file = read_source(context.sources, &name, text.into(), Secrecy::Secret, diags)?;
    let body = parse_file(&file, diags);
    let settings = Encryption::decode(&body, Span { end: 0, start: 0, ..body.span() }, diags);
    diags.check().map(|()| settings)
}
