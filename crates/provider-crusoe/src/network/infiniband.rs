//! InfiniBand networks and their partitions.

use terrane_sdk::prelude::*;

use crate::api::Collection;
use crate::fields::*;
use crate::lookup::{BY_NAME, Listing, listed};
use crate::plain::Plain;

pub const PARTITION: Plain = Plain::new(Collection::immediate("networking/ib-partitions"), || {
    let network = string("ib_network_id").required().replaces().doc("The InfiniBand network.");
    in_collection(table([name().replaces(), network]))
        .upgrade(0, keep_strings)
        .doc("A partition of an InfiniBand network. Only VMs in the same one can reach each other.")
});

pub const LISTING: Listing = Listing {
    collection: Collection::immediate("networking/ib-networks"),
    doc: "The InfiniBand networks that a project can use.",
    list: || {
        let capacity = table([
            string("slice_type").doc("A type of VM."),
            int("quantity").doc("How many of them there is room for."),
        ]);
        let capacities =
            sorted_objects("capacities", capacity, &["slice_type"]).doc("What is free.");
        listed("ib_networks", table([id(), name(), location(), capacities]), BY_NAME)
    },
};
