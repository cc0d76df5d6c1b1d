//! Reads a data source.

use terrane_diag::{Diagnostic, Diagnostics, Reported, Severity};
use terrane_plan::{Activity, Item};
use terrane_provider::{Remote, contract};
use terrane_state::{CheckStatus, Object};
use terrane_value::Value;

use super::{Instance, marked_like, store};

impl Instance<'_> {
    /// Where a `check` block's data source cannot be read, the check fails, and the run goes on.
    pub async fn read_data(
        &self,
        config: &Value,
        diags: &mut Diagnostics,
    ) -> Result<(Value, Object), Reported> {
        let Some(check) = &self.node.block.check else { return self.read(config, diags).await };
        let mut problems = Diagnostics::default();
        let read = self.read(config, &mut problems).await;
        let (blueprint, frame) = (self.run.blueprint(), self.scope.frame);
        let check = blueprint.find(frame.module, &Item::Check(check.clone())).ok_or(Reported)?;
        for problem in problems {
            let warning = Diagnostic { severity: Severity::Warning, ..problem.clone() };
            if problem.is_error() {
                let message = format!("{}: {}", problem.summary, problem.detail);
                let object = blueprint.graph[check].address(&frame.addr);
                self.run.checks.record(check, &object, CheckStatus::Fail, Some(message));
                self.run.breaches.borrow_mut().push((warning.clone(), object));
            }
            diags.push(warning);
        }
        read.or_else(|Reported| {
            let unread = self.unread(config);
            let remote = Remote::new(unread.unknown_as_null());
            Ok((unread, store(&remote, &self.node.schema, None, self.site(), diags)?))
        })
    }

    /// What is known of a data source from its configuration alone.
    pub fn unread(&self, config: &Value) -> Value {
        let planned = contract::planned_data(self.block(), &config.unmarked_deep());
        marked_like(&planned, config, self.block())
    }

    async fn read(
        &self,
        config: &Value,
        diags: &mut Diagnostics,
    ) -> Result<(Value, Object), Reported> {
        let provider = self.provider().await?;
        self.validate(&*provider, config, diags).await?;
        let site = self.site().hiding(config);
        let progress = self.run.announce(&self.addr, None, Activity::Read, None);
        let is_builtin = self.node.provider.provider.is_builtin();
        let address = is_builtin.then(|| Value::string(self.addr.to_string()));
        let meta = address.as_ref().or(self.node.meta.as_ref());
        let reply = provider.read_data(self.node.type_name(), config, meta).await;
        let read = site.accept(reply, diags).and_then(|value| {
            if value.is_null() || !value.is_wholly_known() {
                let deed = "read an object that is null or partly unknown";
                return Err(site.provider_bug("Provider produced invalid object", deed, diags));
            }
            let remote = Remote::new(marked_like(&value, config, self.block()));
            let object = store(&remote, &self.node.schema, None, site, diags)?;
            Ok((remote.value, Object { provider_key: self.provider_key()?, ..object }))
        });
        progress.end(read.as_ref().map(|(value, _)| Some(value)).map_err(|&failure| failure));
        read
    }
}
