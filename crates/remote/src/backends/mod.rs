//! The backends, one to a module, and their table.

mod azurerm;
mod consul;
mod gcs;
pub mod hosted;
mod http;
mod kubernetes;
pub(crate) mod pg;
mod s3;

use futures_util::future::BoxFuture;

use crate::{Argument, Arguments, Fault, Service};

/// What may be named in `backend "NAME"`, apart from `local`.
pub const KINDS: &[Kind] = &[
    // One to a line, in the order of their names.
    azurerm::KIND,
    consul::KIND,
    gcs::KIND,
    hosted::CLOUD,
    hosted::REMOTE,
    http::KIND,
    kubernetes::KIND,
    pg::KIND,
    s3::KIND,
];

pub struct Kind {
    pub name: &'static str,
    pub arguments: &'static [Argument],
    /// Checks the arguments against each other, and finds credentials. It changes nothing on the
    /// server that every later command would not also need.
    pub connect: fn(&Arguments) -> Connecting<'_>,
}

pub type Connecting<'a> = BoxFuture<'a, Result<Box<dyn Service>, Fault>>;
