//! Each schema has the shape of official 3.1.0's. `.ci/kubernetes/schema` shows what differs, and
//! records the digests.

use sha2::{Digest, Sha256};
use terrane_sdk::protocol::{Block, ResourceKind};
use terrane_sdk::value::json::encode_type;

fn flags<const N: usize>(flags: [bool; N]) -> String {
    flags.iter().map(|&flag| if flag { '1' } else { '0' }).collect()
}

fn shape(block: &Block) -> String {
    let attributes =
        block.attributes.iter().filter(|(_, it)| it.nested.is_none()).map(|(name, it)| {
            let flags = flags([
                it.required,
                it.optional,
                it.computed,
                it.sensitive,
                it.write_only,
                it.deprecated,
            ]);
            format!("{name} {} {flags};", encode_type(&it.ty).unwrap())
        });
    let blocks = block.blocks.iter().map(|(name, it)| {
        let nesting = format!("{:?}", it.nesting).to_lowercase();
        format!("{name} {nesting} {} {} {};", it.min_items, it.max_items, shape(&it.block))
    });
    format!("{}({})", flags([block.deprecated]), attributes.chain(blocks).collect::<String>())
}

#[test]
fn shapes_are_those_recorded_from_the_official_provider() {
    let schema = terrane_provider_kubernetes::provider().schema();
    let mut lines = Vec::new();
    for (kind, word) in [(ResourceKind::Data, "data"), (ResourceKind::Managed, "resource")] {
        for name in schema.type_names(kind) {
            let it = schema.resource(kind, &name).unwrap();
            let identity = it.identity.as_ref().map_or("-".into(), |it| it.version.to_string());
            let digest = &hex::encode(Sha256::digest(shape(&it.block)))[..16];
            lines.push(format!("{word} {name} {} {identity} {digest}", it.version));
        }
    }
    let recorded: Vec<_> = include_str!("schemas.txt").lines().collect();
    assert_eq!(lines.len(), recorded.len());
    for (ours, official) in lines.iter().zip(recorded) {
        assert_eq!(ours, official);
    }
}
