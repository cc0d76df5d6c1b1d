//! What one round of a converging apply leaves for the next.

use terrane_addr::{Pattern, ResourceInstance};
use terrane_diag::Diagnostic;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PutOff {
    /// Addresses of blocks, or of single objects. The causes come first.
    pub items: Vec<(Wait, String)>,
    /// The errors that an ordinary plan would have stopped at.
    pub obstacles: Vec<Diagnostic>,
    /// The objects among them whose `replace_triggered_by` has fired. No state records that.
    pub triggered: Vec<ResourceInstance>,
    /// The patterns that match no stored object, so that a later round may find them idle.
    pub unproven: Vec<Pattern>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// `count`, `for_each` or `enabled` is unknown.
    Instances,
    ProviderConfig,
    /// An `import` block does not know its object.
    Import,
    /// The provider has deferred it.
    Provider,
    Dependency,
    /// A delete, which must follow whatever happens to the objects that depend on it.
    Dependents,
}

impl PutOff {
    pub fn is_empty(&self) -> bool {
        self.obstacles.is_empty()
    }
}
