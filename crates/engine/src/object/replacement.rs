//! Which of the paths that a provider names really force a replacement.

use crc::{CRC_64_GO_ISO, Crc};
use terrane_diag::{Diagnostics, Reported};
use terrane_value::{Path, Step, Value};

use super::Instance;

impl Instance<'_> {
    /// Those that changed, may change, or are write-only, so that no change could be seen.
    pub(super) fn forcing_paths(
        &self,
        named: Vec<Path>,
        prior: &Value,
        planned: &Value,
        diags: &mut Diagnostics,
    ) -> Result<Vec<Path>, Reported> {
        let mut forcing = Vec::new();
        for path in named {
            let changed = match (reach(prior, &path), reach(planned, &path)) {
                (Some(before), Some(after)) => !before.same(after),
                (Some(only), None) | (None, Some(only)) => !only.is_null(),
                (None, None) => {
                    let deed =
                        format!("asked for replacement because of {path}, which does not exist");
                    return Err(self.site().provider_bug(
                        "Provider produced invalid plan",
                        &deed,
                        diags,
                    ));
                }
            };
            if changed || self.is_write_only(&path) {
                forcing.push(path);
            }
        }
        let mut seen = std::collections::HashSet::new();
        forcing.retain(|path| seen.insert(path.clone()));
        forcing.sort_by_cached_key(listing_order);
        Ok(forcing)
    }
}

/// What a path leads to, or the unknown value that it leads into.
pub fn reach<'v>(value: &'v Value, path: &Path) -> Option<&'v Value> {
    path.0.iter().try_fold(value, |value, step| match step {
        _ if !value.is_known() => Some(value),
        Step::Attribute(name) | Step::Key(name) => value.get(name),
        _ => value.child(step),
    })
}

/// `replace_paths` in the JSON of the peers is ordered by this checksum.
fn listing_order(path: &Path) -> i64 {
    const CHECKSUM: Crc<u64> = Crc::<u64>::new(&CRC_64_GO_ISO);
    let names = path.0.iter().map(|step| match step {
        Step::Attribute(name) => name.as_str(),
        _ => "#",
    });
    CHECKSUM.checksum(names.collect::<String>().as_bytes()).cast_signed()
}
