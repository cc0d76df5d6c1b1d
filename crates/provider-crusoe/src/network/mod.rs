//! Networking.

pub mod firewall;
pub mod infiniband;
pub mod load_balancer;
pub mod vpc;

use terrane_sdk::prelude::*;

use crate::fields::table;

/// The two addresses of an interface or a load balancer.
pub fn addresses() -> [Field; 2] {
    let address = || string("address").computed().doc("The address.");
    let public = table([
        string("id").computed().doc("The ID of the address."),
        address(),
        string("type").computed().doc("`dynamic` or `static`."),
    ]);
    [
        object("public_ipv4", public).computed().doc("The public address."),
        object("private_ipv4", [address()]).computed().doc("The private address."),
    ]
}

/// A data source has no more of a public address than the address.
pub fn only_address(public: Field) -> Field {
    public.map_table(|table| table.without(["id", "type"]))
}
