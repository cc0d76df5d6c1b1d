//! Types, values, marks, unknowns, conversion, JSON and msgpack.
//!
//! This is the data model that providers and state files share with the language (known as cty).
//! It knows nothing of syntax, schemas or diagnostics.

mod compare;
mod container;
mod convert;
mod duration;
pub mod json;
mod marks;
pub mod msgpack;
mod number;
mod path;
mod set;
mod text;
mod types;
mod unknown;
mod value;
mod wire;

pub use container::{Fields, Seq};
pub use convert::{can_convert, convert, unify};
pub use duration::{parse_duration, parse_nanoseconds};
pub use marks::Marks;
pub use number::{ArithmeticError, MAX_BINARY_EXPONENT, Number};
pub use path::{Path, PathError, Step};
pub use set::set_key;
pub use text::{inert, normalize, safe_prefix, write_quoted};
pub use types::{ObjectType, Type};
pub use unknown::{Bound, Refinement, Unknown};
pub use value::{Data, Value};
pub use wire::MAX_DEPTH;

/// A shared, immutable string.
pub type Str = arcstr::ArcStr;
