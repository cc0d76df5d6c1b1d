//! `state push`.

use std::cmp::Ordering;
use std::io;

use terrane_backend::decode_file;
use terrane_diag::{Diagnostic, Diagnostics, Reported, input};
use terrane_state::Snapshot;

use crate::args::Flag;
use crate::backend::Storage;
use crate::context::{Context, OrReport};
use crate::io_error;

pub fn push(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let path = &context.args.operands[0];
    let (location, bytes) = match path.as_str() {
        "-" => ("Standard input", input::read_stream(io::stdin(), input::MAX_STREAM_BYTES)),
        path => (path, input::read(path)),
    };
    let bytes = bytes.map_err(|error| io_error("read", path, error)).or_report(diags)?;
    let storage = Storage::current(context, diags)?;
    let new = decode_file(bytes, location.into(), storage.seal.as_deref()).or_report(diags)?;
    let mut store = storage.selected(context, diags)?;
    // Pushing a backup is how an emptied state is restored.
    store.may_be_emptied = true;
    let lock = super::lock_for_edit(context, store, "state-push", diags)?;
    let old = lock.read().filter(|_| !context.args.is_on(Flag::ForcePush));
    if let Some(reason) = old.and_then(|old| objection(&old, &new)) {
        let detail = format!("{reason} Nothing was written. To overwrite the state, add -force.");
        return Err(diags.fail(Diagnostic::error("Failed to write state", detail)));
    }
    lock.replace(new, diags)
}

fn objection(old: &Snapshot, new: &Snapshot) -> Option<String> {
    let (ours, theirs) = (old.serial, new.serial);
    let is_related = old.lineage == new.lineage;
    match theirs.cmp(&ours) {
        _ if !is_related && (old.state.is_empty() || old.lineage.is_empty()) => None,
        _ if !is_related => Some(format!(
            "The file is of the lineage {:?}, and the state of the unrelated {:?}.",
            new.lineage, old.lineage
        )),
        Ordering::Less => {
            Some(format!("The file has serial {theirs}, and the state the newer {ours}."))
        }
        Ordering::Equal if old.state != new.state => {
            Some(format!("The file differs from the state, but has the same serial, {ours}."))
        }
        _ => None,
    }
}
