//! Plays many scenarios, and prints each failure as a small test.

use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;

use terrane_simulation::peer::{Agreement, Programs, compare};
use terrane_simulation::scenario::generate;
use terrane_simulation::{Tally, fuzz, shrink};

const USAGE: &str = "\
Usage: simulate FIRST..END                    plays these seeds on the fake cloud
       simulate FIRST..END TERRAFORM TERRANE  plays them with both programs, and compares";

const MAX_FAILURES: usize = 10;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let seeds = arguments.first().and_then(|seeds| {
        let (first, end) = seeds.split_once("..")?;
        Some(first.parse().ok()?..end.parse().ok()?)
    });
    let program = |path: &String| Path::new(path).canonicalize().unwrap_or_else(|_| path.into());
    match (seeds, &arguments[..]) {
        (Some(seeds), [_]) => play::<Tally>(seeds, fuzz),
        (Some(seeds), [_, terraform, terrane]) => {
            let programs = Programs { terraform: program(terraform), terrane: program(terrane) };
            let shrinks = seeds.clone().count() == 1;
            play(seeds, |seed, agreement| with_peer(seed, &programs, shrinks, agreement))
        }
        _ => {
            eprintln!("{USAGE}");
            ExitCode::from(2)
        }
    }
}

fn play<T: Default + std::fmt::Debug>(
    seeds: Range<u64>,
    mut scenario: impl FnMut(u64, &mut T) -> Result<(), String>,
) -> ExitCode {
    let mut totals = T::default();
    let failures = seeds.filter_map(|seed| Some((seed, scenario(seed, &mut totals).err()?)));
    let printed = failures.inspect(|(seed, fault)| println!("Seed {seed} failed.\n{fault}\n"));
    let failed = printed.take(MAX_FAILURES).count();
    println!("{failed} failed. {totals:?}");
    ExitCode::from(u8::from(failed > 0))
}

/// Shrinking takes hundreds of runs, so it is only done for a seed that is played alone.
fn with_peer(
    seed: u64,
    programs: &Programs,
    shrinks: bool,
    agreement: &mut Agreement,
) -> Result<(), String> {
    let steps = generate(seed);
    compare(&steps, programs, agreement).map_err(|fault| {
        let play = |steps: &[_]| compare(steps, programs, &mut Agreement::default());
        let (steps, fault) = if shrinks { shrink(steps, fault, play) } else { (steps, fault) };
        format!("{fault}\n{steps:?}")
    })
}
