//! The lines that count a run's changes, which both views print.

use terrane_plan::Totals;
use terrane_syntax::Dialect;

/// The command whose changes have been made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completed {
    Apply,
    Destroy,
}

fn counts(totals: Totals, words: [&str; 5], invoke: &str, dialect: Dialect) -> String {
    let Totals { imported, added, changed, destroyed, forgotten, invoked } = totals;
    let counts = [
        (imported > 0).then_some(imported),
        Some(added),
        Some(changed),
        Some(destroyed),
        (forgotten > 0 && dialect == Dialect::OpenTofu).then_some(forgotten),
    ];
    let parts = counts
        .into_iter()
        .zip(words)
        .filter_map(|(count, word)| Some(format!("{} {word}", count?)));
    let actions =
        if invoked > 0 { format!(" Actions: {invoked} {invoke}.") } else { String::new() };
    parts.collect::<Vec<_>>().join(", ") + "." + &actions
}

/// What follows `Plan: `.
pub(crate) fn planned(totals: Totals, dialect: Dialect) -> String {
    counts(
        totals,
        ["to import", "to add", "to change", "to destroy", "to forget"],
        "to invoke",
        dialect,
    )
}

pub(crate) fn completed(command: Completed, totals: Totals, dialect: Dialect) -> String {
    match command {
        Completed::Destroy => {
            format!("Destroy complete! Resources: {} destroyed.", totals.destroyed)
        }
        Completed::Apply => {
            let words = ["imported", "added", "changed", "destroyed", "forgotten"];
            format!("Apply complete! Resources: {}", counts(totals, words, "invoked", dialect))
        }
    }
}
