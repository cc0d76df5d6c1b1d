//! The calls for actions, lists and generated configuration.

use std::ops::ControlFlow;

use terrane_provider::{
    ActionProgress, ListRequest, Listed, Problem, Reply, ResourceKind, ResourceSchema,
};
use terrane_value::Value;

use super::{Client, answer, object};
use crate::values::{decode, decode_identity, invalid_reply, problems};
use crate::wire;

type Outcome<T> = Result<Reply<T>, Problem>;

impl Client {
    pub(super) async fn describe(&self, type_name: &str, state: &Value) -> Outcome<Value> {
        let schema = self.managed(type_name)?;
        let config = object(state, &schema)?;
        let request =
            wire::ConfigRequest { type_name: type_name.into(), config, capabilities: None };
        let it: wire::GenerateConfigResponse =
            self.process.call(wire::GENERATE_CONFIG, &request).await?;
        answer(it.diagnostics, None, || decode(it.config, schema.block.ty()))
    }

    fn action_request(
        &self,
        type_name: &str,
        config: &Value,
    ) -> Result<wire::ConfigRequest, Problem> {
        let config = object(config, &*self.resource(ResourceKind::Action, type_name)?)?;
        Ok(wire::ConfigRequest {
            type_name: type_name.into(),
            config,
            capabilities: self.capabilities(),
        })
    }

    pub(super) async fn rehearse(&self, type_name: &str, config: &Value) -> Outcome<()> {
        let request = self.action_request(type_name, config)?;
        let it: wire::PlanActionResponse = self.process.call(wire::PLAN_ACTION, &request).await?;
        answer(it.diagnostics, it.deferred, || Ok(()))
    }

    pub(super) async fn invoke(
        &self,
        type_name: &str,
        config: &Value,
        progress: ActionProgress,
    ) -> Outcome<()> {
        let request = self.action_request(type_name, config)?;
        let mut completed = None;
        let receive = |event: wire::ActionEvent| {
            if let Some(it) = event.progress {
                // The action goes on even if nobody listens.
                progress.send(String::from_utf8_lossy(&it.message).into_owned()).ok();
            }
            completed = completed.take().or(event.completed);
            ControlFlow::Continue(())
        };
        self.process.stream(wire::INVOKE_ACTION, &request, receive).await?;
        let unfinished = || invalid_reply("The action ended without saying whether it worked.");
        Ok(Reply::from_problems(problems(completed.ok_or_else(unfinished)?.diagnostics)))
    }

    pub(super) async fn search(&self, request: ListRequest<'_>) -> Outcome<Vec<Listed>> {
        let ListRequest { type_name, config, include_objects, limit } = request;
        let schema = self.identified(type_name)?;
        let request = wire::ListRequest {
            type_name: type_name.into(),
            config: object(config, &*self.resource(ResourceKind::List, type_name)?)?,
            include_objects,
            limit: limit as u64,
        };
        let (mut events, mut diagnostics) = (Vec::new(), Vec::new());
        let receive = |mut event: wire::ListEvent| {
            let failed = event.diagnostics.iter().any(|it| it.severity != wire::SEVERITY_WARNING);
            let only_warns = event.identity.is_none() && !event.diagnostics.is_empty();
            diagnostics.append(&mut event.diagnostics);
            if !only_warns && events.len() < limit {
                events.push(event);
            }
            if failed || events.len() == limit {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        self.process.stream(wire::LIST, &request, receive).await?;
        answer(diagnostics, None, || events.into_iter().map(|it| listed(it, &schema)).collect())
    }
}

fn listed(event: wire::ListEvent, schema: &ResourceSchema) -> Result<Listed, Problem> {
    let nameless = || invalid_reply("The provider listed an object without its identity.");
    Ok(Listed {
        display_name: String::from_utf8_lossy(&event.display_name).into_owned(),
        identity: decode_identity(event.identity, schema)?.ok_or_else(nameless)?,
        object: Some(decode(event.object, schema.block.ty())?).filter(|it| !it.is_null()),
    })
}
