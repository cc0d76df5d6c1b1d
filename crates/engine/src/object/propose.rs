//! Asks the provider what a managed object would become, and chooses the action.

use std::collections::HashSet;

use terrane_addr::Mode;
use terrane_diag::{Diagnostics, Reported};
use terrane_plan::{Action, Reason};
use terrane_provider::{PlanRequest, Planned, Provider, Remote, contract};
use terrane_value::{Marks, Path, Value};

use super::{Instance, ignore, marked_like};

pub struct Proposal {
    pub action: Action,
    pub reason: Option<Reason>,
    /// With its sensitive marks.
    pub planned: Remote,
    pub replace_paths: Vec<Path>,
    /// What the provider was told that the configuration is, with its marks.
    pub config: Value,
}

impl Proposal {
    /// For an object that is left alone without asking its provider.
    pub fn unchanged(object: &Remote) -> Self {
        let (planned, config) = (object.clone(), object.value.clone());
        Proposal { action: Action::NoOp, reason: None, planned, replace_paths: Vec::new(), config }
    }
}

/// What there is to start from.
#[derive(Clone, Copy)]
pub enum Stage<'s> {
    Absent,
    Present(&'s Remote),
    /// Present, and to be replaced whatever the provider thinks.
    Condemned(&'s Remote, Reason),
}

impl Instance<'_> {
    pub async fn propose(
        &self,
        stage: Stage<'_>,
        diags: &mut Diagnostics,
    ) -> Result<Proposal, Reported> {
        let config = self.valid_config(diags).await?;
        self.propose_for(config, stage, diags).await
    }

    /// Spares [`Instance::valid_config`] its call. Any fault is left for that to find, in its usual order.
    pub async fn vet(&self) {
        let node = self.node;
        let is_plain = node.provider_key.is_none() && node.block.lifecycle.preconditions.is_empty();
        if !is_plain || node.mode() != Mode::Managed || node.provider.provider.is_builtin() {
            return;
        }
        let mut said = Diagnostics::default();
        if let Ok(config) = self.valid_config(&mut said).await
            && said.is_empty()
        {
            self.vetted.set(Some(config));
        }
    }

    pub async fn valid_config(&self, diags: &mut Diagnostics) -> Result<Value, Reported> {
        // Evaluated again even if it was vetted, so that `timestamp` and `file` are as of now.
        let config = self.config(diags)?;
        if self.vetted.take().is_some_and(|vetted| vetted.same(&config)) {
            return Ok(config);
        }
        self.validate(&*self.provider().await?, &config, diags).await.map(|()| config)
    }

    pub async fn propose_for(
        &self,
        config: Value,
        stage: Stage<'_>,
        diags: &mut Diagnostics,
    ) -> Result<Proposal, Reported> {
        let provider = &*self.provider().await?;
        let replace = Action::replace(self.run.creates_first(self.vertex));
        let (prior, forced) = match stage {
            Stage::Absent => return self.propose_new(provider, config, Vec::new(), diags).await,
            Stage::Condemned(_, reason @ Reason::ReplaceBecauseTainted) => {
                let new = self.propose_new(provider, config, Vec::new(), diags).await?;
                return Ok(Proposal { action: replace, reason: Some(reason), ..new });
            }
            Stage::Present(prior) => (prior, None),
            Stage::Condemned(prior, reason) => (prior, Some(reason)),
        };
        let update = self.propose_update(provider, prior, &config, diags).await?;
        let needed =
            (!update.replace_paths.is_empty()).then_some(Reason::ReplaceBecauseCannotUpdate);
        let Some(reason) = forced.or(needed) else { return Ok(update) };
        // The successor starts from nothing, and so nothing is ignored. Its warnings are old news.
        let mut again = Diagnostics::default();
        let new = self.propose_new(provider, config, update.planned.private, &mut again).await;
        diags.extend(again.into_iter().filter(|diagnostic| diagnostic.is_error()));
        Ok(Proposal {
            action: replace,
            reason: Some(reason),
            replace_paths: update.replace_paths,
            ..new?
        })
    }

    async fn propose_new(
        &self,
        provider: &dyn Provider,
        config: Value,
        private: Vec<u8>,
        diags: &mut Diagnostics,
    ) -> Result<Proposal, Reported> {
        let nothing = Remote { private, ..Remote::new(Value::null(self.block().ty().clone())) };
        let mut planned = self.ask(provider, &nothing, &config, diags).await?.object;
        planned.value = marked_like(&planned.value, &config, self.block());
        Ok(Proposal {
            action: Action::Create,
            reason: None,
            planned,
            replace_paths: Vec::new(),
            config,
        })
    }

    async fn propose_update(
        &self,
        provider: &dyn Provider,
        prior: &Remote,
        config: &Value,
        diags: &mut Diagnostics,
    ) -> Result<Proposal, Reported> {
        let ignored = &self.node.block.lifecycle.ignore_changes;
        let config = ignore::in_config(ignored, self.block(), &prior.value, config);
        let Planned { object: mut planned, requires_replace, legacy } =
            self.ask(provider, prior, &config, diags).await?;
        if legacy {
            planned.value = ignore::in_plan(ignored, &prior.value.unmarked_deep(), &planned.value);
        }
        planned.value = marked_like(&planned.value, &config, self.block());
        let replace_paths =
            self.forcing_paths(requires_replace, &prior.value, &planned.value, diags)?;
        let unchanged =
            planned.value.same(&prior.value) && same_sensitivity(&planned.value, &prior.value);
        let action = if unchanged { Action::NoOp } else { Action::Update };
        Ok(Proposal { action, reason: None, planned, replace_paths, config })
    }

    async fn ask(
        &self,
        provider: &dyn Provider,
        prior: &Remote,
        config: &Value,
        diags: &mut Diagnostics,
    ) -> Result<Planned, Reported> {
        let block = self.block();
        let (plain_prior, plain_config) = (prior.value.unmarked_deep(), config.unmarked_deep());
        let proposed =
            block.without_write_only(&contract::proposed_new(block, &plain_prior, &plain_config));
        let (type_name, meta) = (self.node.type_name(), self.node.meta.as_ref());
        let reply = provider
            .plan(PlanRequest { type_name, prior, proposed: &proposed, config, meta })
            .await;
        let site = self.site().hiding(config).hiding(&prior.value);
        let planned = site.accept(reply, diags)?;
        const INVALID: &str = "Provider produced invalid plan";
        if planned.object.value.is_null() || !planned.object.value.is_known() {
            return Err(site.provider_bug(INVALID, "planned no object at all", diags));
        }
        // The older SDK cannot keep the contract to the letter, and most resources are built on it.
        if !planned.legacy {
            let breaches = contract::check_plan(block, &prior.value, config, &planned.object.value);
            site.require_none(breaches, INVALID, "planned an invalid value", diags)?;
        }
        Ok(planned)
    }
}

fn same_sensitivity(one: &Value, other: &Value) -> bool {
    let paths =
        |value: &Value| value.marked_paths(Marks::SENSITIVE).into_iter().collect::<HashSet<_>>();
    paths(one) == paths(other)
}
