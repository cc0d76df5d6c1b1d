//! The resources and data sources whose arguments spell out one kind of object.

mod catalog;
mod credentials;
mod hidden;
mod kind;
mod merge;
pub mod progress;
pub mod quantity;
mod quirks;
mod resource;
mod shifted;
mod source;
mod tables;
mod waits;

use terrane_sdk::Builder;

pub use tables::container::variable;

use crate::Client;

pub fn register(provider: Builder<Client>) -> Builder<Client> {
    let name = |name| format!("kubernetes_{name}");
    let mut provider = provider;
    for kind in catalog::kinds().into_iter().flat_map(kind::Kind::names) {
        if let Some(table) = kind.source {
            provider = provider.data_source(name(kind.name), source::Lookup { kind, table });
        }
        provider = match kind.life {
            kind::Life::Certificate => {
                provider.resource(name(kind.name), credentials::Certificate(kind))
            }
            kind::Life::Token => provider.resource(name(kind.name), credentials::Token(kind)),
            kind::Life::Created | kind::Life::Adopted => provider.resource(name(kind.name), kind),
        };
    }
    provider
}
