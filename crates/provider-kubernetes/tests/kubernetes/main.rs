//! The provider in process, against scripted servers. `.ci/kubernetes` has the tests on a real one.

mod api;
mod connecting;
mod functions;
mod manifest;
mod parts;
mod session;
mod typed;

#[test]
fn the_reference_is_that_of_this_code() {
    let page = include_str!("../../../../docs/providers/kubernetes-reference.md");
    let is_current = terrane_provider_kubernetes::provider().reference() == page;
    assert!(is_current, "write it again with terraform-provider-kubernetes -reference");
}

/// `GetMetadata` answers from these lists.
#[test]
fn every_type_is_listed() {
    use terrane_sdk::protocol::ResourceKind::{Data, Managed};
    let schema = terrane_provider_kubernetes::provider().schema();
    let resources = schema.type_names(Managed);
    assert_eq!((resources.len(), schema.type_names(Data).len()), (79, 26));
    assert!(resources.contains(&"kubernetes_manifest".into()));
}
