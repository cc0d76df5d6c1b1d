//! Compressed states.

use std::io::{ErrorKind, Write};

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use terrane_diag::input;

use crate::{Fault, MAX_STATE_BYTES};

const MAGIC: &[u8] = b"\x1f\x8b";

pub(crate) fn pack(bytes: &[u8]) -> Bytes {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("a write to memory").into()
}

/// `None` if the stream is cut short or fails its checksum. Whatever follows its end is ignored.
pub(crate) fn unpack(packed: &[u8]) -> Result<Option<Bytes>, Fault> {
    unpack_up_to(packed, MAX_STATE_BYTES as usize)
}

/// For a state that may be compressed or plain.
pub(crate) fn unpack_if_packed(bytes: Bytes) -> Result<Bytes, Fault> {
    if !bytes.starts_with(MAGIC) {
        return Ok(bytes);
    }
    unpack(&bytes)?.ok_or_else(|| Fault::Refused("The compressed state is damaged.".into()))
}

fn unpack_up_to(packed: &[u8], limit: usize) -> Result<Option<Bytes>, Fault> {
    match input::read_stream(GzDecoder::new(packed), limit) {
        Err(error) if matches!(error.kind(), ErrorKind::FileTooLarge | ErrorKind::OutOfMemory) => {
            Err(Fault::Refused(format!("The state cannot be unpacked: {error}.")))
        }
        read => Ok(read.ok().map(Bytes::from)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_past_the_limit_is_not_taken_for_damaged() {
        let (state, limit) = (vec![b' '; 1 << 20], 1 << 20);
        let packed = pack(&state);
        assert_eq!(unpack_up_to(&packed, limit).unwrap().unwrap(), state);
        assert_eq!(unpack_up_to(&packed[..packed.len() - 1], limit).unwrap(), None);
        let refusal = unpack_up_to(&pack(&[&state[..], b" "].concat()), limit).unwrap_err();
        assert!(matches!(refusal, Fault::Refused(reason) if reason.contains("limit of 1 MiB")));
    }
}
