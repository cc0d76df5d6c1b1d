//! Values as JSON, in the form that state files hold.

mod decode;
mod encode;
mod reader;
mod types;

pub use decode::{decode, decode_implied};
pub use encode::{encode, encode_plain, write_plain, write_string};
pub use types::{decode_type, encode_type};
