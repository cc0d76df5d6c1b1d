//! Evaluates and checks a provisioner's arguments, for validating and for applying.

use std::fmt::Display;

use terrane_diag::{Diagnostics, Reported, without_errors};
use terrane_value::Value;

use super::Site;
use crate::blueprint::BoundProvisioner;
use crate::eval::ModuleScope;

impl BoundProvisioner<'_> {
    /// The arguments, and those of the connection.
    pub(crate) fn evaluate(
        &self,
        scope: &ModuleScope,
        diags: &mut Diagnostics,
    ) -> Result<(Value, Option<Value>), Reported> {
        without_errors(diags, |diags| {
            let config = self.body.evaluate(scope, diags);
            (config, self.connection.as_ref().map(|body| body.evaluate(scope, diags)))
        })
    }

    /// Reports every fault that the values known so far show.
    pub(crate) fn check(
        &self,
        subject: &dyn Display,
        config: &Value,
        connection: Option<&Value>,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let own = Site::new(subject, Some((&self.body, self.block.span)))
            .report(self.provisioner.validate(config), diags);
        let body = self.connection.as_ref().unwrap_or(&self.body);
        Site::new(subject, Some((body, self.block.span)))
            .report(self.provisioner.validate_connection(connection), diags)
            .and(own)
    }
}
