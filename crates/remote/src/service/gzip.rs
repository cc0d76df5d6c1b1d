//! Compressed states.

use std::io::{Read, Write};

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;

use crate::MAX_STATE_BYTES;

pub(crate) fn is_packed(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x1f\x8b")
}

pub(crate) fn pack(bytes: &[u8]) -> Bytes {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("a write to memory").into()
}

/// `None` if the stream is cut short, fails its checksum or is past the limit. Whatever follows its
/// end is ignored.
pub(crate) fn unpack(packed: &[u8]) -> Option<Bytes> {
    let mut bytes = Vec::new();
    let size = GzDecoder::new(packed).take(MAX_STATE_BYTES + 1).read_to_end(&mut bytes).ok()?;
    (size as u64 <= MAX_STATE_BYTES).then(|| bytes.into())
}
