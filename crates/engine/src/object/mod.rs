//! The life of one object: what planning and applying both do with it.

mod data;
mod ephemeral;
mod ignore;
mod instance;
mod propose;
mod provisioner;
mod replacement;
mod site;
mod stored;

pub use ephemeral::Leases;
pub use instance::Instance;
pub use propose::{Proposal, Stage};
pub use replacement::reach;
pub use site::Site;
pub use stored::{marked_like, merged, store, stored_value, untouched_value};
