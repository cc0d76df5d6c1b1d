//! A gzip writer that makes the same choices as the peers', and so the same bytes.
//!
//! Any valid stream would inflate, but `base64gzip` feeds attributes such as `user_data`, where
//! one different byte replaces a machine. No library's deflate makes these choices.

mod block;
mod huffman;
mod matcher;

use block::BitWriter;
use matcher::Matcher;

/// No name or time, and an unknown operating system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

#[derive(Clone, Copy)]
enum Token {
    Literal(u8),
    Copy { length: u16, distance: u16 },
}

pub(super) fn gzip(input: &[u8]) -> Vec<u8> {
    let mut out = BitWriter::new(HEADER.to_vec());
    Matcher::new(input).for_each_block(|tokens, plain| block::write(&mut out, tokens, plain));
    // The peers flush and then close, and each of those adds an empty block.
    block::write_stored(&mut out, &[], false);
    block::write_stored(&mut out, &[], true);

    let mut checksum = flate2::Crc::new();
    checksum.update(input);
    let mut bytes = out.into_bytes();
    bytes.extend(checksum.sum().to_le_bytes());
    bytes.extend(checksum.amount().to_le_bytes());
    bytes
}
