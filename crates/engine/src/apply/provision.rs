//! Runs an object's provisioners in order.

use terrane_addr::ResourceInstance;
use terrane_config::{OnFailure, When};
use terrane_diag::{Diagnostics, Reported};
use terrane_plan::{Activity, Stage};
use terrane_value::Value;
use tokio::sync::mpsc;

use super::Applier;
use crate::blueprint::BoundProvisioner;
use crate::eval::ModuleScope;
use crate::object::Site;

impl Applier<'_> {
    pub(super) async fn provision(
        &self,
        provisioners: &[BoundProvisioner<'_>],
        when: When,
        addr: &ResourceInstance,
        scope: &ModuleScope<'_>,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        for bound in provisioners.iter().filter(|bound| bound.block.when == when) {
            let (config, connection) = bound.evaluate(scope, diags)?;
            let mut problems = Diagnostics::default();
            let outcome =
                self.run_one(bound, addr, &config, connection.as_ref(), &mut problems).await;
            let tolerated = bound.block.on_failure == OnFailure::Continue
                && !self.run.engine.host.stop.is_cancelled();
            diags.extend(problems.into_iter().filter(|problem| !(tolerated && problem.is_error())));
            if !tolerated {
                outcome?;
            }
        }
        Ok(())
    }

    async fn run_one(
        &self,
        bound: &BoundProvisioner<'_>,
        addr: &ResourceInstance,
        config: &Value,
        connection: Option<&Value>,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        bound.check(addr, config, connection, diags)?;
        let progress = self.run.announce(
            addr,
            None,
            Activity::Provision { provisioner: &bound.block.kind },
            None,
        );
        let (sender, mut lines) = mpsc::unbounded_channel::<String>();
        let relay = async {
            while let Some(line) = lines.recv().await {
                progress.tell(Stage::Output(&self.run.echoed.censor(&line)), None);
            }
        };
        let running =
            bound.provisioner.run(config, connection, sender, self.run.engine.host.stop.clone());
        let (mut reply, ()) = tokio::join!(running, relay);
        for problem in &mut reply.problems {
            problem.detail = self.run.echoed.censor(&problem.detail);
        }
        let site = Site::new(addr, Some((&bound.body, bound.block.span))).hiding(config);
        let outcome = connection.into_iter().fold(site, Site::hiding).accept(reply, diags);
        progress.end(outcome.map(|()| None));
        outcome
    }
}
