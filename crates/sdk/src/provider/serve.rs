//! The `main` of a provider's program.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use terrane_plugin::Server;

use crate::{Identities, Provider};

/// Serves the provider to the terrane, Terraform or OpenTofu that started this program, and then
/// ends the process. Run by hand, it takes `-debug` or `-reference`. Under a file name that ends in
/// an older version, such as `_v2.33.0`, it has [no identities](Identities).
pub fn serve(provider: Provider) -> ExitCode {
    let program = std::env::args_os().next().unwrap_or_default();
    let is_named = |version: &&str| program.to_string_lossy().ends_with(&format!("_v{version}"));
    let provider = match provider.versions().into_iter().find(is_named) {
        Some(version) if version != provider.version => {
            provider.for_older_versions(Identities::Never)
        }
        _ => provider,
    };
    let (schema, served) = (Arc::new(provider.schema()), provider.clone());
    let server = Server { schema, start: Box::new(move || served.start()) };
    let flag = std::env::args_os().nth(1).map(|word| word.to_string_lossy().into_owned());
    match flag.as_deref().map(|flag| flag.trim_start_matches('-')) {
        None if Server::is_wanted() => server.serve(),
        Some("debug") => server.debug(provider.addresses()),
        Some("reference") => match std::io::stdout().write_all(provider.reference().as_bytes()) {
            Ok(()) => ExitCode::SUCCESS,
            Err(_) => ExitCode::FAILURE,
        },
        _ => {
            eprintln!(
                "This is the provider {} {}, a plugin that terrane, Terraform and OpenTofu start \
                 by themselves.\n\n  \
                 -debug      Keep running, and print the setting that makes them use this process\n  \
                 -reference  Print the reference of its types, in Markdown",
                provider.source, provider.version
            );
            ExitCode::FAILURE
        }
    }
}
