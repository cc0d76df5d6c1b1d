//! `-minimal-refresh`: an object is read only once its stored values show that it would change.

use terrane_diag::{Diagnostics, Reported};
use terrane_plan::Action;
use terrane_provider::Remote;

use super::Reading;
use crate::object::{Instance, Proposal, Stage};
use crate::plan::Planner;
use crate::plan::group::{Group, Prior};

pub enum Trial {
    Unchanged(Proposal),
    /// The object as it is now, unless it is gone.
    Read(Option<Remote>),
}

impl Planner<'_> {
    /// Plans against the stored object. Any outcome but "no change" may be due to stale values,
    /// errors included, and so is thrown away.
    pub(in crate::plan) async fn try_unread(
        &self,
        instance: &Instance<'_>,
        (group, prior): (&Group, &Prior),
        stage: Stage<'_>,
        diags: &mut Diagnostics,
    ) -> Result<Trial, Reported> {
        let mut said = Diagnostics::default();
        if let Stage::Present(_) = stage
            && let Ok(proposal) = instance.propose(stage, &mut said).await
            && proposal.action == Action::NoOp
        {
            diags.extend(said);
            return Ok(Trial::Unchanged(proposal));
        }
        self.read_late(group, prior, diags).await.map(Trial::Read)
    }

    /// For a caller that holds a slot.
    pub(in crate::plan) async fn read_late(
        &self,
        group: &Group,
        prior: &Prior,
        diags: &mut Diagnostics,
    ) -> Result<Option<Remote>, Reported> {
        let Some(stored) = prior.live.get() else { return Ok(None) };
        let channel = self.channel(group, prior).await?;
        let live =
            self.read(&channel, &prior.addr, prior.deposed, stored, Reading::InSlot, diags).await?;
        self.keep(group, &channel, prior, stored, live, diags)
    }
}
