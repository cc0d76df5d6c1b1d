//! The subset of YAML 1.1 that the peers read and write.

mod decode;
mod encode;
mod scalar;

pub(super) use decode::decode;
pub(super) use encode::encode;
