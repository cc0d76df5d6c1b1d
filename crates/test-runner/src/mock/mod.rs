//! A provider that manages an object without touching anything.

mod values;

use std::sync::Arc;

use async_trait::async_trait;
use terrane_provider::{
    ActionProgress, Applied, ApplyRequest, Block, FunctionError, ImportTarget, Imported, Lease,
    MoveRequest, Opened, PlanRequest, Planned, Problem, Provider, Remote, Reply, ResourceKind,
    Stored,
};
use terrane_syntax::Dialect;
use terrane_value::{Value, json};

use self::values::Filling;
pub use self::values::Seed;
use crate::plugins::Checker;

pub struct Mock {
    pub checker: Arc<Checker>,
    pub dialect: Dialect,
    pub seed: Seed,
    pub given: Option<Arc<Given>>,
    /// The object was made by the real provider, so pretending to delete it would lose it.
    pub guards_real_object: bool,
}

/// The values of an override, or the defaults for a type.
pub struct Given {
    pub values: Value,
    pub is_known_in_plan: bool,
    /// `FILE:LINE` of the block.
    pub place: String,
}

impl Mock {
    /// A provider for validating and calling functions alone.
    pub fn checking(checker: Arc<Checker>, dialect: Dialect) -> Self {
        Self { checker, dialect, seed: Seed::default(), given: None, guards_real_object: false }
    }

    fn block(&self, kind: ResourceKind, type_name: &str) -> Result<Arc<Block>, Problem> {
        let schema = self.checker.schema.resource(kind, type_name).map(|it| it.block.clone());
        schema.ok_or_else(|| {
            Problem::error(format!("Unsupported {kind}"), format!("There is no {type_name:?}."))
        })
    }

    fn fill(
        &self,
        kind: ResourceKind,
        type_name: &str,
        object: &Value,
        filling: Filling,
    ) -> Result<Value, Problem> {
        let block = self.block(kind, type_name)?;
        let object = block.without_write_only(&object.unmarked_deep());
        let given = self.given.as_deref();
        filling.object(&block, &object, given.map(|it| &it.values), self.seed).map_err(|error| {
            let place = given.map_or("", |given| &given.place);
            Problem::error(
                "Failed to compute attribute",
                format!("A value from {place} does not suit its attribute: {error}."),
            )
        })
    }

    fn planned(&self, request: PlanRequest) -> Result<Value, Problem> {
        let PlanRequest { type_name, prior, proposed, config, .. } = request;
        let fill = |object, filling| self.fill(ResourceKind::Managed, type_name, object, filling);
        match self.dialect {
            _ if proposed.is_null() => Ok(proposed.clone()),
            Dialect::OpenTofu => fill(config, Filling::Nulls),
            Dialect::Terraform if !prior.value.is_null() => Ok(proposed.clone()),
            Dialect::Terraform => match self.given.as_ref().is_some_and(|it| it.is_known_in_plan) {
                true => fill(proposed, Filling::Nulls),
                false => fill(proposed, Filling::NullsWithUnknowns),
            },
        }
    }
}

fn unsupported<T>(deed: &str) -> Reply<T> {
    Reply::failed(Problem::error(
        "Not possible with a mock",
        format!("A mocked or overridden object cannot {deed}."),
    ))
}

#[async_trait]
impl Provider for Mock {
    async fn validate_config(&self, config: &Value) -> Reply<()> {
        self.checker.process.validate_config(config).await
    }

    async fn configure(&self, _: &Value, _: &str) -> Reply<()> {
        Reply::ok(())
    }

    async fn validate_resource(
        &self,
        kind: ResourceKind,
        type_name: &str,
        config: &Value,
    ) -> Reply<()> {
        self.checker.validate(kind, type_name, config).await
    }

    /// Every state of a test was written by the installed version.
    async fn upgrade_state(&self, type_name: &str, _: u64, stored: Stored<'_>) -> Reply<Value> {
        let Stored::Json(text) = stored else { return unsupported("come from a flat state") };
        let decode = |block: Arc<Block>| {
            json::decode(text, block.ty())
                .map_err(|error| Problem::error("Invalid stored object", format!("{error}.")))
        };
        self.block(ResourceKind::Managed, type_name).and_then(decode).into()
    }

    async fn upgrade_identity(&self, _: &str, _: u64, _: &str) -> Reply<Value> {
        unsupported("have its identity upgraded")
    }

    async fn read(&self, _: &str, current: &Remote, _: Option<&Value>) -> Reply<Remote> {
        Reply::ok(Remote { value: current.value.unmarked_deep(), ..current.clone() })
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Reply<Planned> {
        let planned = |value| Planned {
            object: Remote { value, ..request.prior.clone() },
            requires_replace: Vec::new(),
            // Given values need not keep the contract.
            legacy: true,
        };
        self.planned(request).map(planned).into()
    }

    async fn apply(&self, request: ApplyRequest<'_>) -> Reply<Applied> {
        let ApplyRequest { type_name, planned, .. } = request;
        let filled = match planned.value.is_null() && self.guards_real_object {
            true => Err(Problem::error(
                "A mock cannot destroy a real object",
                "An earlier run made this object with the real provider. Give the runs that mock it a \
                 state of their own, with state_key or in another file.",
            )),
            false => self.fill(ResourceKind::Managed, type_name, &planned.value, Filling::Unknowns),
        };
        // An answer beside the error says that nothing has changed.
        let value = filled.clone().unwrap_or_else(|_| request.prior.unmarked_deep());
        let applied = Applied { object: Remote { value, ..planned.clone() }, legacy: true };
        Reply { value: Some(applied), problems: filled.err().into_iter().collect() }
    }

    async fn import(&self, type_name: &str, _: ImportTarget<'_>) -> Reply<Vec<Imported>> {
        if self.given.is_none() {
            return unsupported("be imported unless an override_resource block gives its values");
        }
        let empty = self.block(ResourceKind::Managed, type_name).map(|block| block.empty_value());
        let value =
            empty.and_then(|it| self.fill(ResourceKind::Managed, type_name, &it, Filling::Nulls));
        value
            .map(|it| vec![Imported { type_name: type_name.into(), object: Remote::new(it) }])
            .into()
    }

    async fn move_state(&self, _: MoveRequest<'_>) -> Reply<Remote> {
        unsupported("move to another resource type")
    }

    async fn read_data(&self, type_name: &str, config: &Value, _: Option<&Value>) -> Reply<Value> {
        self.fill(ResourceKind::Data, type_name, config, Filling::Nulls).into()
    }

    async fn open_ephemeral(&self, type_name: &str, config: &Value) -> Reply<Opened> {
        let value = self.fill(ResourceKind::Ephemeral, type_name, config, Filling::Nulls);
        value.map(|value| Opened { value, lease: Lease::default() }).into()
    }

    async fn renew_ephemeral(&self, _: &str, _: &[u8]) -> Reply<Lease> {
        Reply::ok(Lease::default())
    }

    async fn close_ephemeral(&self, _: &str, _: &[u8]) -> Reply<()> {
        Reply::ok(())
    }

    async fn plan_action(&self, _: &str, _: &Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn invoke_action(&self, _: &str, _: &Value, _: ActionProgress) -> Reply<()> {
        Reply::ok(())
    }

    fn call_function(&self, name: &str, arguments: &[Value]) -> Result<Value, FunctionError> {
        self.checker.process.call_function(name, arguments)
    }

    async fn stop(&self) {}
}
