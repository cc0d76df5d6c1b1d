//! The fuzz targets' way in to what a plugin prints and sends.

use bytes::{Bytes, BytesMut};
use prost::Message;
use terrane_provider::{Block, ProviderSchema, ResourceKind};

use crate::handshake::Handshake;
use crate::output::Tail;
use crate::schema::RawSchema;
use crate::wire::{self, Protocol};
use crate::{grpc, server, values};

pub async fn output(bytes: &[u8]) {
    let _ = Handshake::parse(&String::from_utf8_lossy(bytes), true);
    let tail = Tail::default();
    tail.follow("plugin", bytes).await;
    assert!(!tail.paragraph().contains(|it: char| it.is_control() && it != '\n' && it != '\t'));
}

pub fn messages(bytes: &[u8]) {
    let mut stream = BytesMut::from(bytes);
    let first = grpc::take_message(&mut stream).ok().flatten().filter(|_| stream.is_empty());
    assert_eq!(grpc::only_message(bytes.into()).ok(), first);

    let message = Bytes::copy_from_slice(bytes);
    values::problems(wire::Diagnostic::decode(bytes).into_iter().collect());
    values::lease(Vec::new(), wire::Timestamp::decode(bytes).ok());
    schema(RawSchema {
        protocol: Protocol::V5,
        schemas: message.clone(),
        identities: Bytes::new(),
    });
    schema(RawSchema {
        protocol: Protocol::V6,
        schemas: message.clone(),
        identities: Bytes::new(),
    });
    schema(RawSchema { protocol: Protocol::V6, schemas: Bytes::new(), identities: message });
}

fn schema(raw: RawSchema) {
    let Some(schema) = raw.check().and_then(|()| raw.index()).ok() else { return };
    use_block(&schema.config());
    for kind in [ResourceKind::Managed, ResourceKind::Data, ResourceKind::Action] {
        for name in schema.type_names(kind) {
            use_block(&schema.resource(kind, &name).expect("it was checked").block);
        }
    }
    let served = |schema: &ProviderSchema| server::schema::schemas(schema).encode_to_vec();
    let once = served(&schema);
    let again = RawSchema { protocol: Protocol::V6, schemas: once.clone().into(), ..raw };
    assert_eq!(served(&again.index().unwrap()), once);
}

fn use_block(block: &Block) {
    let empty = block.empty_value();
    block.mark_sensitive(&empty);
    values::decode(Some(values::encode(&empty, block.ty()).unwrap()), block.ty()).unwrap();
}
