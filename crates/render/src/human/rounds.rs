//! The rounds of a converging apply.

use terrane_plan::{PutOff, Wait};

use crate::Style;
use crate::text::{Ink, Text};

pub fn round(number: usize, style: Style) -> String {
    let mut out = Text::new(style.color);
    out.push("\n").inked(&[Ink::Bold], format_args!("Round {number}")).push("\n");
    out.finish()
}

/// What waits for the next round, under a line for each reason.
pub fn put_off(put_off: &PutOff, style: Style) -> String {
    let mut out = Text::new(style.color);
    for group in put_off.items.chunk_by(|a, b| a.0 == b.0) {
        let reason = match group[0].0 {
            Wait::Instances => "until their instances are known",
            Wait::ProviderConfig => "until their configuration is known",
            Wait::Import => "until their objects are known",
            Wait::Provider => "by their provider",
            Wait::Dependency => "with what they depend on",
            Wait::Dependents => "until their dependents are planned, and then to be destroyed",
        };
        out.push("\n").inked(&[Ink::Bold], "Put off").push(" ").push(reason).push(":\n");
        for (_, subject) in group {
            out.spaces(2).foreign(subject).push("\n");
        }
    }
    out.finish()
}
