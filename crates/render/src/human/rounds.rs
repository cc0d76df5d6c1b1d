//! The rounds of a converging apply.

use terrane_plan::{PutOff, Wait};

use crate::Style;
use crate::text::{Ink, Text};

/// A large module has dozens, most of which turn out to have no instances.
const DEPENDENTS_SHOWN: usize = 10;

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
        let most = if group[0].0 == Wait::Dependency { DEPENDENTS_SHOWN } else { usize::MAX };
        for (_, subject) in group.iter().take(most) {
            out.spaces(2).foreign(subject).push("\n");
        }
        if group.len() > most {
            out.spaces(2).push(&format!("and {} more\n", group.len() - most));
        }
    }
    out.finish()
}
