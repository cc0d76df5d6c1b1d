//! The table of backends.

use futures_util::future::BoxFuture;

use crate::{Argument, Arguments, Fault, Service};

/// What may be named in `backend "NAME"`, apart from `local`.
pub const KINDS: &[Kind] = &[
    // One to a line, in the order of their names.
    crate::azurerm::KIND,
    crate::consul::KIND,
    crate::gcs::KIND,
    crate::hosted::CLOUD,
    crate::hosted::REMOTE,
    crate::http::KIND,
    crate::kubernetes::KIND,
    crate::pg::KIND,
    crate::s3::KIND,
];

pub struct Kind {
    pub name: &'static str,
    pub arguments: &'static [Argument],
    /// Checks the arguments against each other, and finds credentials. It changes nothing on the
    /// server that every later command would not also need.
    pub connect: fn(&Arguments) -> Connecting<'_>,
}

pub type Connecting<'a> = BoxFuture<'a, Result<Box<dyn Service>, Fault>>;
