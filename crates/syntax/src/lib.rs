//! HCL's native and JSON syntaxes, and the formatter.
//!
//! Both syntaxes parse into one tree. This crate knows nothing of values or of what a block means.

mod analysis;
mod ast;
mod body;
mod dialect;
mod format;
mod json;
mod lexer;
mod origin;
mod parser;
mod source;
mod token;

pub use analysis::Free;
pub use ast::{
    Accessor, BinaryOp, Call, Expr, ExprKind, For, ForHead, ObjectItem, StepKey, Traversal,
    TraversalStep, UnaryOp,
};
pub use body::{Attribute, Block, Body, Content, ItemKind, Label, Shape};
pub use dialect::Dialect;
pub use format::format;
pub use json::JsonString;
pub use lexer::is_identifier;
pub use source::{MAX_FILE_BYTES, is_utf16, read_source};

use origin::Origin;
use parser::Parser;
use terrane_diag::{Diagnostics, Secrecy, SourceFile, Sources};

pub type Str = arcstr::ArcStr;

/// How deeply blocks, brackets, conditionals and templates may nest.
pub const MAX_NESTING: usize = 1_000;

/// Parses a whole file, as JSON if its name ends in `.json`. What cannot be read is left out.
pub fn parse_file(file: &SourceFile, diags: &mut Diagnostics) -> Body {
    if file.name.ends_with(".json") {
        json::parse_file(file, diags)
    } else {
        Parser::file(&file.text, Origin::of(file), diags)
    }
}

/// Parses a text that holds one expression. Line ends are insignificant.
pub fn parse_expression(file: &SourceFile, diags: &mut Diagnostics) -> Expr {
    Parser::lone_expression(&file.text, Origin::of(file), diags)
}

/// Parses a text as the inside of a template, as `templatefile` does.
pub fn parse_template(file: &SourceFile, diags: &mut Diagnostics) -> Expr {
    Parser::lone_template(token::without_bom(&file.text), Origin::after_bom(file), diags)
}

/// Parses an address such as `module.a["k"].b[0]`. Its spans belong to no file.
pub fn parse_traversal(text: &str) -> Result<Traversal, String> {
    let nowhere = Sources::default().add("", String::new(), Secrecy::Quotable);
    Parser::lone_traversal(text, Origin::of(&nowhere))
}
