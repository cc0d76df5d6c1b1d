//! Reads a data source.

use terrane_diag::{Diagnostic, Diagnostics, Reported, Severity};
use terrane_plan::Activity;
use terrane_provider::Remote;
use terrane_state::Object;
use terrane_value::Value;

use super::{Instance, marked_like, store};

impl Instance<'_> {
    /// Nothing, where a `check` block's data source cannot be read: that is only a warning.
    pub async fn read_data(
        &self,
        config: &Value,
        diags: &mut Diagnostics,
    ) -> Result<Option<(Value, Object)>, Reported> {
        if self.node.block.check.is_none() {
            return self.read(config, diags).await.map(Some);
        }
        let mut problems = Diagnostics::default();
        let read = self.read(config, &mut problems).await;
        let softened = |problem| Diagnostic { severity: Severity::Warning, ..problem };
        diags.extend(problems.into_iter().map(softened));
        Ok(read.ok())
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
        let reply =
            provider.read_data(self.node.type_name(), config, self.node.meta.as_ref()).await;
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
