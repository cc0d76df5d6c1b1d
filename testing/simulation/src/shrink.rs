//! Turns a failing scenario into a small test.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::scenario::{Step, generate};
use crate::{Tally, check};

/// Plays the scenario of a seed. An error holds the smallest failing part, as a test.
pub fn fuzz(seed: u64, tally: &mut Tally) -> Result<(), String> {
    let mut play = |steps: &[Step]| {
        let outcome = catch_unwind(AssertUnwindSafe(|| check(steps, tally)));
        outcome.unwrap_or_else(|_| Err("the run panicked".into()))
    };
    let steps = generate(seed);
    let Err(fault) = play(&steps) else { return Ok(()) };
    let (steps, fault) = shrink(steps, fault, play);
    Err(format!("{fault}\n\n#[test]\nfn seed_{seed}() {{\n    play(&{steps:?});\n}}"))
}

/// Drops steps for as long as the rest still fails.
pub fn shrink(
    mut steps: Vec<Step>,
    mut fault: String,
    mut play: impl FnMut(&[Step]) -> Result<(), String>,
) -> (Vec<Step>, String) {
    loop {
        let length = steps.len();
        for position in (0..length).rev() {
            let fewer = [&steps[..position], &steps[position + 1..]].concat();
            if let Err(smaller) = play(&fewer) {
                (steps, fault) = (fewer, smaller);
            }
        }
        if steps.len() == length {
            return (steps, fault);
        }
    }
}
