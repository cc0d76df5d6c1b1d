//! What a query finds.

use terrane_addr::ResourceInstance;
use terrane_value::Value;

/// Progress of a query. Values carry their sensitive marks.
#[derive(Clone, Copy, Debug)]
pub enum QueryEvent<'a> {
    /// There is no configuration if the block has none.
    Started {
        addr: &'a ResourceInstance,
        config: Option<&'a Value>,
    },
    Finished(&'a Listing),
}

/// The results of one instance of a `list` block.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub addr: ResourceInstance,
    pub identity_version: u64,
    pub found: Vec<Found>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub display_name: String,
    pub identity: Value,
    pub object: Option<Value>,
    pub generated: Option<Adoption>,
}

/// The blocks that bring a found object under management.
#[derive(Clone, Debug, PartialEq)]
pub struct Adoption {
    pub resource: String,
    pub import: String,
}
