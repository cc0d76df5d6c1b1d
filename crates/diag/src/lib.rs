//! Sources and how they are read, spans and diagnostics.

mod diagnostic;
pub mod input;
mod source;
pub mod stray;
mod suggest;

pub use diagnostic::{
    Diagnostic, Diagnostics, Reported, Severity, Topic, ValueNote, without_errors,
};
pub use source::{FileId, Position, Secrecy, SourceFile, Sources, Span};
pub use suggest::{closest, did_you_mean};
