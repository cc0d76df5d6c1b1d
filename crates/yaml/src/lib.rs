//! Reading and writing YAML as values. Programs disagree on what a bare scalar means, so the caller
//! says: see [`Reading`] and [`Writing`].

mod decode;
mod encode;

pub use decode::{FALSE_INDENT, Reading, Resolved, UNKNOWN_TAG, decode, decode_all, word};
pub use encode::{Writing, encode, protect_escapes};
pub use libyaml_safer::ScalarStyle;

#[derive(Debug)]
pub struct Error {
    /// Never quotes the input, which may be secret.
    pub rule: &'static str,
    pub particulars: Option<String>,
}

impl Error {
    fn new(rule: &'static str) -> Self {
        Self { rule, particulars: None }
    }

    fn with(self, particulars: String) -> Self {
        Self { particulars: Some(particulars), ..self }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.rule)?;
        self.particulars.iter().try_for_each(|particulars| write!(f, " ({particulars})"))
    }
}

type Outcome<T = terrane_value::Value> = Result<T, Error>;
