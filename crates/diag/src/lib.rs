//! Sources, spans and diagnostics.

mod diagnostic;
mod source;
mod suggest;

pub use diagnostic::{
    Diagnostic, Diagnostics, Reported, Severity, Topic, ValueNote, without_errors,
};
pub use source::{FileId, Position, Secrecy, SourceFile, Sources, Span};
pub use suggest::{closest, did_you_mean};
