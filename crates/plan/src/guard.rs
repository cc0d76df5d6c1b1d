//! Limits on what a plan may destroy. They judge addresses alone, so they outlast a block.

use std::collections::BTreeMap;

use terrane_addr::{DeposedKey, Mode, Pattern, ResourceInstance};
use terrane_diag::{Diagnostic, Span};

use crate::{Change, Operation, Plan};

/// How many objects an error names.
const LISTED: usize = 20;

#[derive(Default)]
pub struct Guard {
    pub protect: Vec<(Pattern, Span)>,
    pub max_destroy: Option<(usize, Span)>,
}

/// What a guard needs to know of a plan, wherever that was made.
#[derive(Default)]
pub struct Stakes {
    pub losses: Vec<Loss>,
    /// The stored address of each object that moves, by its new one.
    pub moves: BTreeMap<ResourceInstance, ResourceInstance>,
    /// How many objects the earlier rounds of this run have destroyed without `-allow-destroy`.
    pub spent: usize,
}

/// An object that is destroyed, with or without a successor.
pub struct Loss {
    pub addr: ResourceInstance,
    pub deposed: Option<DeposedKey>,
    pub is_replaced: bool,
}

impl Loss {
    fn of(change: &Change) -> Option<Loss> {
        let Change { addr, deposed, action, .. } = change;
        let loss = || Loss { addr: addr.clone(), deposed: *deposed, is_replaced: action.creates() };
        action.deletes().then(loss)
    }
}

impl Stakes {
    pub fn of(plan: &Plan) -> Stakes {
        let losses = plan.changes.iter().filter_map(Loss::of).collect();
        Stakes { losses, moves: plan.moves.clone(), spent: 0 }
    }

    /// Without the deletes that the plan shows but leaves for later.
    pub fn of_operations(plan: &Plan) -> Stakes {
        let losses = plan.operations.graph.iter().filter_map(|(_, operation)| match operation {
            Operation::Delete { change } => Loss::of(&plan.changes[*change]),
            _ => None,
        });
        Stakes { losses: losses.collect(), moves: plan.moves.clone(), spent: 0 }
    }

    /// An object answers to its stored address too.
    fn matches(&self, pattern: &Pattern, addr: &ResourceInstance) -> bool {
        pattern.contains(addr) || self.moves.get(addr).is_some_and(|old| pattern.contains(old))
    }

    fn is_allowed(&self, addr: &ResourceInstance, allowed: &[Pattern]) -> bool {
        allowed.iter().any(|pattern| self.matches(pattern, addr))
    }

    pub fn unallowed(&self, allowed: &[Pattern]) -> Vec<&Loss> {
        self.losses.iter().filter(|loss| !self.is_allowed(&loss.addr, allowed)).collect()
    }

    fn describe(&self, loss: &Loss) -> String {
        let fate = match (loss.deposed, loss.is_replaced) {
            (Some(key), _) => format!(" (deposed object {key})"),
            (None, true) => " (replaced)".to_owned(),
            (None, false) => String::new(),
        };
        let origin = self.moves.get(&loss.addr).map(|old| format!(", moved from {old}"));
        format!("{}{fate}{}", loss.addr, origin.unwrap_or_default())
    }
}

impl Guard {
    pub fn is_empty(&self) -> bool {
        self.protect.is_empty() && self.max_destroy.is_none()
    }

    /// An error for each rule that the plan breaks. Objects that `allowed` matches break none.
    pub fn breaches(&self, stakes: &Stakes, allowed: &[Pattern]) -> Vec<Diagnostic> {
        let losses = stakes.unallowed(allowed);
        let protected = self.protect.iter().flat_map(|(pattern, span)| {
            let errors =
                [destroyed(pattern, stakes, &losses), self.exposed(pattern, stakes, allowed)];
            errors.into_iter().flatten().map(|error| error.at(*span))
        });
        protected.chain(self.excess(stakes, &losses)).collect()
    }

    /// After such a move, the next plan could destroy the object unopposed.
    fn exposed(
        &self,
        pattern: &Pattern,
        stakes: &Stakes,
        allowed: &[Pattern],
    ) -> Option<Diagnostic> {
        let escapes = stakes.moves.iter().filter(|(new, old)| {
            old.resource.mode == Mode::Managed
                && pattern.contains(old)
                && !self.protect.iter().any(|(other, _)| other.contains(new))
                && !stakes.is_allowed(new, allowed)
        });
        let detail = format!(
            "This plan moves objects from {pattern} to addresses that nothing protects:{}\n\n\
             Add the new addresses to protect. To give up the protection instead, add {}.",
            listed(escapes.map(|(new, old)| format!("{old} to {new}")))?,
            flag(pattern),
        );
        Some(Diagnostic::error("The plan moves objects out of their protection", detail))
    }

    fn excess(&self, stakes: &Stakes, losses: &[&Loss]) -> Option<Diagnostic> {
        let total = stakes.spent + losses.len();
        let (most, span) = self.max_destroy.filter(|(most, _)| total > *most)?;
        let earlier = match stakes.spent {
            0 => String::new(),
            spent => format!(", {spent} of them in earlier rounds"),
        };
        let detail = format!(
            "The limit is {most}, but this run would destroy {total}{earlier}:{}\n\nThose that \
             -allow-destroy=PATTERN matches are not counted, and -allow-destroy='*' matches all.",
            listed(losses.iter().map(|loss| stakes.describe(loss)))?,
        );
        Some(Diagnostic::error("The plan destroys too many objects", detail).at(span))
    }
}

fn destroyed(pattern: &Pattern, stakes: &Stakes, losses: &[&Loss]) -> Option<Diagnostic> {
    let hit: Vec<_> = losses.iter().filter(|loss| stakes.matches(pattern, &loss.addr)).collect();
    let narrowest = if let [only] = hit[..] { flag(&only.addr) } else { flag(pattern) };
    let detail = format!(
        "{pattern} is protected, but this plan would destroy:{}\n\nIf you mean that, add {narrowest}.",
        listed(hit.iter().map(|loss| stakes.describe(loss)))?,
    );
    Some(Diagnostic::error("The plan destroys protected objects", detail))
}

/// Ready to be pasted into a shell.
fn flag(pattern: &impl ToString) -> String {
    format!("-allow-destroy='{}'", pattern.to_string().replace('\'', r"'\''"))
}

/// One item a line, or nothing if there are none.
fn listed(mut items: impl Iterator<Item = String>) -> Option<String> {
    let lines: String = items.by_ref().take(LISTED).map(|item| format!("\n  {item}")).collect();
    match items.count() {
        0 => Some(lines).filter(|lines| !lines.is_empty()),
        more => Some(format!("{lines}\n  and {more} more")),
    }
}
