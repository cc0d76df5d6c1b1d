//! The `main` of a provider's program.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use terrane_plugin::Server;

use crate::Provider;

/// Serves the provider to the terrane, Terraform or OpenTofu that started this program. Run by
/// hand, it takes `-debug` or `-reference`.
pub fn serve(provider: Provider) -> ExitCode {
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
