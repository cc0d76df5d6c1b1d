//! Values as JSON, in the form that state files hold.

mod decode;
mod encode;
mod reader;
mod types;

pub use decode::{decode, decode_implied};
pub use encode::{
    encode, encode_plain, safe_for_terminals, write_plain, write_safe_for_html, write_string,
};
pub use reader::{Reader, Token, position_after};
pub use types::{decode_type, encode_type};
