//! Evaluates the items of module instances into cells. Every phase shares this, and nothing here
//! waits: the graph has seen to it that the cells which an item reads are filled.

mod checks;
mod conditions;
mod expansion;
mod frames;
mod items;
mod scope;

pub use checks::Checks;
pub use conditions::{Gravity, Rules};
pub use expansion::{Each, Expansion, Shape};
pub use frames::{Frame, Frames};
pub use scope::ModuleScope;
