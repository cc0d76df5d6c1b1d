//! The steps of an apply, and their order.

use terrane_addr::{ModuleInstance, ProviderAddr, Resource};
use terrane_value::Str;

use crate::Graph;

/// Something that a module declares, and that is evaluated once in each instance of the module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Variable(Str),
    Local(Str),
    Output(Str),
    Resource(Resource),
    Provider {
        provider: ProviderAddr,
        alias: Option<Str>,
    },
    Check(Str),
    /// The `count` or `for_each` of a module call; everything in that module waits for it.
    Call(Str),
    /// The value of a whole module call; it waits for everything in that module.
    CallResult(Str),
    /// An `import` block, by its position in the module.
    Import(usize),
}

/// Modules are indices into [`Operations::modules`], and changes into the plan's changes.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// Computes an item's value. For a resource, that gathers its finished instances.
    Evaluate { module: usize, item: Item },
    /// Evaluates a resource's `count` or `for_each`, ahead of its instances.
    Expand { module: usize, resource: Resource },
    /// Creates, updates, imports or reads an object, or checks the conditions of an unchanged one.
    Write { module: usize, change: usize },
    /// Deletes or forgets an object; for a replacement, the old one.
    Delete { change: usize },
    /// Runs an action, by its position among the plan's invocations.
    Invoke { module: usize, invocation: usize },
    /// Does nothing. It stands between two groups in place of an edge for every pair.
    Barrier,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Operations {
    /// Every module instance, parents first.
    pub modules: Vec<ModuleInstance>,
    /// Free of cycles.
    pub graph: Graph<Operation>,
}
