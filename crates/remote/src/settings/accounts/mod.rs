//! The arguments that say who we are to a cloud. Its backend and its key provider share them.

pub mod aws;
pub mod azure;
pub mod google;

use terrane_cloud_auth::{Environment, Error};
use terrane_net::Secret;

use crate::{Arguments, Fault};

impl From<Error> for Fault {
    fn from(Error { message: reason, is_transient, pause }: Error) -> Self {
        if is_transient { Self::Transient { reason, pause } } else { Self::Refused(reason) }
    }
}

impl Arguments {
    pub fn environment(&self) -> Environment {
        let surroundings = self.surroundings.clone();
        Environment::new(move |name| surroundings.variable(name))
    }

    pub fn owned(&self, name: &str) -> Option<String> {
        self.text(name).map(str::to_owned)
    }

    pub fn secret(&self, name: &str) -> Option<Secret> {
        self.text(name).map(Secret::new)
    }

    pub(crate) fn is_set(&self, name: &str) -> bool {
        !self.value(name).is_null()
    }

    /// Fails if both are set.
    pub(crate) fn exclusive(&self, one: &str, other: &str) -> Result<(), Error> {
        match self.is_set(one) && self.is_set(other) {
            true => Err(Error::refused(format!("only one of {one} and {other} may be set"))),
            false => Ok(()),
        }
    }
}
