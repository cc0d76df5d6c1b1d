//! `cache prune`.

use std::time::{Duration, SystemTime};

use terrane_diag::{Diagnostics, Reported};
use terrane_install::Pruned;

use crate::context::OrReport;
use crate::ui::terminal;
use crate::{environment, io_error};

const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

pub fn prune(diags: &mut Diagnostics) -> Result<(), Reported> {
    let prune = |folder| {
        let pruned = terrane_install::prune(folder, SystemTime::now() - KEPT_FOR);
        pruned.map_err(|error| io_error("prune", folder, error))
    };
    let pruned = environment::cache_dir().as_deref().map(prune).transpose().or_report(diags)?;
    let Pruned { entries, bytes } = pruned.unwrap_or_default();
    terminal::print_line(format!("Entries removed: {entries} ({} MiB).", bytes >> 20));
    Ok(())
}
