//! Values as msgpack, in the form that providers speak.

mod decode;
mod encode;

pub use decode::decode;
pub use encode::encode;

/// The extension type of an unknown value with refinements. Its body is a map with the keys below.
const REFINED: i8 = 12;

const IS_NULL: i64 = 1;
const PREFIX: i64 = 2;
const LOWER: i64 = 3;
const UPPER: i64 = 4;
const MIN_LENGTH: i64 = 5;
const MAX_LENGTH: i64 = 6;

/// Other decoders refuse a longer body.
const MAX_REFINEMENT_BYTES: usize = 1024;
