mod faults;
mod memory;
mod objects;
mod pg;

use terrane_diag::Diagnostics;
use terrane_remote::{Arguments, Fault, KINDS, Service, Surroundings};
use terrane_syntax::Dialect;

/// The arguments are JSON, and the environment is empty.
async fn connect(kind: &str, arguments: &str) -> Result<Box<dyn Service>, Fault> {
    let written = terrane_value::json::decode_implied(arguments).unwrap();
    let kind = KINDS.iter().find(|it| it.name == kind).unwrap();
    let (surroundings, mut diags) =
        (Surroundings::new(Dialect::OpenTofu, |_| None), Diagnostics::default());
    let arguments = Arguments::resolve(kind.arguments, &written, &surroundings, &mut diags);
    (kind.connect)(&arguments.unwrap()).await
}
