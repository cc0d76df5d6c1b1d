//! The names that a `backend` block may have.

use terrane_config::Module;
use terrane_diag::{Diagnostic, did_you_mean};
use terrane_remote::argument::text;
use terrane_remote::{Argument, KINDS, Kind};

pub const LOCAL: &str = "local";
/// The `cloud` block is recorded as a backend of this name.
pub const CLOUD: &str = "cloud";

const LOCAL_ARGUMENTS: &[Argument] = &[text("path"), text("workspace_dir")];

/// Each with the last version of Terraform that has it.
const RETIRED: [(&str, &str); 6] = [
    ("artifactory", "1.2"),
    ("atlas", "0.14"),
    ("etcd", "1.2"),
    ("etcdv3", "1.2"),
    ("manta", "1.2"),
    ("swift", "1.2"),
];

const NOT_BUILT: [&str; 3] = ["cos", "oci", "oss"];

/// `None` for the local backend.
pub fn remote(name: &str) -> Result<Option<&'static Kind>, Diagnostic> {
    match KINDS.iter().find(|kind| kind.name == name) {
        None if name != LOCAL => Err(refusal(name)),
        kind => Ok(kind),
    }
}

pub fn arguments(name: &str) -> Result<&'static [Argument], Diagnostic> {
    Ok(remote(name)?.map_or(LOCAL_ARGUMENTS, |kind| kind.arguments))
}

/// A module that has a backend which only the peers support is still valid.
pub fn validate(root: &Module) -> Option<Diagnostic> {
    let backend = root.backend.as_ref().filter(|it| !NOT_BUILT.contains(&it.kind.as_str()))?;
    let is_known = backend.kind != CLOUD && remote(&backend.kind).is_ok();
    (!is_known).then(|| refusal(&backend.kind).at(backend.span))
}

pub fn refusal(name: &str) -> Diagnostic {
    let names = || KINDS.iter().map(|kind| kind.name).filter(|name| *name != CLOUD).chain([LOCAL]);
    let offer = format!("These are supported: {}.", Vec::from_iter(names()).join(", "));
    let move_it = |tool: &str| {
        format!(
            "Save the state with \"state pull\" in {tool}, change the backend block, and run \
             \"terrane init -reconfigure\" and \"terrane state push\"."
        )
    };
    let detail = match RETIRED.iter().find(|(retired, _)| *retired == name) {
        Some((_, last)) => {
            let advice = move_it(&format!("Terraform {last}"));
            format!("The {name:?} backend has been retired. {advice} {offer}")
        }
        None if NOT_BUILT.contains(&name) => format!(
            "Terrane does not have the {name:?} backend. The s3 backend can read the same bucket \
             through its S3-compatible endpoint, but does not share the lock, so everyone must \
             change at once. Or move the state. {} {offer}",
            move_it("Terraform")
        ),
        None if name == CLOUD => "Write a cloud block in place of this backend block.".to_owned(),
        None => format!("There is no backend {name:?}.{} {offer}", did_you_mean(name, names())),
    };
    Diagnostic::error("Unsupported backend type", detail)
}
