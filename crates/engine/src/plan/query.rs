//! `query`: asks providers which objects exist. It evaluates only what the `list` blocks need.

use terrane_addr::{Mode, Resource};
use terrane_config::List;
use terrane_diag::{Diagnostics, Reported};
use terrane_plan::{Adoption, Found, Listing, PlanMode, QueryEvent, Vertex};
use terrane_provider::{ListRequest, Listed, Provider, ResourceSchema};
use terrane_state::State;
use terrane_syntax::Expr;
use terrane_value::{Type, Value, convert};

use super::imports::hcl::Subject;
use super::{Planner, validated, with_planner};
use crate::blueprint::{Kind, ResourceNode};
use crate::eval::{ModuleScope, Shape};
use crate::object::{Instance, marked_like};
use crate::run::Run;
use crate::run::schedule::for_all;
use crate::{Engine, Inputs, PlanOptions};

const DEFAULT_LIMIT: usize = 100;
const UNKNOWN: &str =
    "This list reads objects that do not exist yet. Apply the configuration first.";

pub struct Query<'q> {
    pub inputs: Inputs,
    /// Whether to write the blocks that would import each object.
    pub generate: bool,
    pub observe: &'q dyn Fn(QueryEvent),
}

pub async fn query(
    engine: &Engine<'_>,
    state: State,
    query: &Query<'_>,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    let providers = validated(engine, diags).await?;
    let graph = &engine.blueprint.graph;
    let options = PlanOptions {
        mode: PlanMode::RefreshOnly,
        inputs: query.inputs.clone(),
        ..PlanOptions::default()
    };
    let work = async |mut planner: Planner<'_>| {
        planner
            .focus(graph.vertices().filter(|&vertex| matches!(graph[vertex].kind, Kind::List(..))));
        let walk = planner.perform_tasks(async |vertex| match &graph[vertex].kind {
            Kind::List(node, list) => query.list(planner.run, vertex, node, list).await,
            _ => planner.evaluate(vertex).await,
        });
        planner.run.supervise(walk).await
    };
    with_planner(engine, providers, state, &options, diags, work).await.map(drop)
}

/// The arguments of a `list` block that are not the provider's.
pub struct Bounds {
    limit: usize,
    include_resource: bool,
}

impl Bounds {
    pub fn evaluate(
        list: &List,
        scope: &ModuleScope,
        diags: &mut Diagnostics,
    ) -> Result<Bounds, Reported> {
        let limit = setting(
            &list.limit,
            (Type::Number, "a whole number that is not negative"),
            scope,
            diags,
            |value| value.as_number()?.to_usize(),
        );
        let include = setting(
            &list.include_resource,
            (Type::Bool, "true or false"),
            scope,
            diags,
            Value::as_bool,
        );
        Ok(Bounds {
            limit: limit?.unwrap_or(DEFAULT_LIMIT),
            include_resource: include?.unwrap_or(false),
        })
    }
}

fn setting<T>(
    expr: &Option<Expr>,
    (ty, expected): (Type, &str),
    scope: &ModuleScope,
    diags: &mut Diagnostics,
    read: impl FnOnce(&Value) -> Option<T>,
) -> Result<Option<T>, Reported> {
    let Some(expr) = expr else { return Ok(None) };
    let value = scope.evaluate(expr, diags)?;
    match convert(&value, &ty).ok() {
        Some(value) if value.is_null() || (!value.is_known() && scope.run.is_validating()) => {
            Ok(None)
        }
        value => value.as_ref().and_then(read).map(Some).ok_or_else(|| {
            diags.error(
                expr.span(),
                "Invalid list argument",
                format!("This must be known, and {expected}."),
            )
        }),
    }
}

impl Query<'_> {
    async fn list(
        &self,
        run: &Run<'_>,
        vertex: Vertex,
        node: &ResourceNode<'_>,
        list: &List,
    ) -> Result<(), Reported> {
        let frame = run.frames.root();
        let expansion = run.expand_resource(&frame, node)?;
        let unknown = list.block.repetition.expr().filter(|_| expansion.shape == Shape::Unknown);
        if let Some(expr) = unknown {
            return run.attempt(|diags| {
                Err(diags.error(expr.span(), "Unknown list configuration", UNKNOWN))
            });
        }
        let values = for_all(
            expansion.instances.iter().enumerate(),
            run.width(),
            async |(position, each)| {
                let instance = Instance::new(run, &frame, (vertex, node), (&expansion, each));
                let name = &list.block.addr.name;
                let stem = if each.key.is_none() {
                    name.to_string()
                } else {
                    format!("{name}_{position}")
                };
                run.in_slot(&node.provider.provider, async |diags| {
                    self.search(&instance, list, &stem, diags).await
                })
                .await
            },
        );
        frame.fill(&run.blueprint().graph[vertex], expansion.gather(values.await?));
        Ok(())
    }

    /// Returns the value that the instance has for other blocks. Generated names begin with `stem`.
    async fn search(
        &self,
        instance: &Instance<'_>,
        list: &List,
        stem: &str,
        diags: &mut Diagnostics,
    ) -> Result<Value, Reported> {
        let (node, addr) = (instance.node, &instance.addr);
        let config = instance.block().mark_sensitive(&instance.config(diags)?);
        let site = instance.site().hiding(&config);
        if !config.is_wholly_known() {
            return Err(site.error("Unknown list configuration", UNKNOWN.into(), diags));
        }
        let Bounds { limit, include_resource } = Bounds::evaluate(list, &instance.scope, diags)?;
        let managed = Resource { mode: Mode::Managed, ..addr.resource.clone() };
        let schema =
            instance.run.engine.project.schemas.resource(&node.provider.provider, &managed);
        let schema = schema.ok_or_else(|| {
            site.provider_bug("Invalid list resource", "has no such managed type", diags)
        })?;
        let provider = instance.provider().await?;
        instance.validate(&*provider, &config, diags).await?;

        (self.observe)(QueryEvent::Started {
            addr,
            config: (!list.block.arguments.is_empty()).then_some(&config),
        });
        let include_objects = include_resource || self.generate;
        let request =
            ListRequest { type_name: node.type_name(), config: &config, include_objects, limit };
        let mut found = Vec::new();
        for (index, listed) in
            site.accept(provider.list(request).await, diags)?.into_iter().enumerate()
        {
            let resource = Resource { name: format!("{stem}_{index}").into(), ..managed.clone() };
            found.push(
                self.describe(instance, (&*provider, &schema), &resource, listed, diags).await?,
            );
        }
        let value = results(&found, include_resource);
        let identity_version = schema.identity.as_ref().map_or(0, |identity| identity.version);
        (self.observe)(QueryEvent::Finished(&Listing {
            addr: addr.clone(),
            identity_version,
            found,
        }));
        Ok(value)
    }

    async fn describe(
        &self,
        instance: &Instance<'_>,
        (provider, schema): (&dyn Provider, &ResourceSchema),
        resource: &Resource,
        Listed { display_name, identity, object }: Listed,
        diags: &mut Diagnostics,
    ) -> Result<Found, Reported> {
        let object = object.map(|object| marked_like(&object, &object, &schema.block));
        let mut generated = None;
        if self.generate {
            let subject = Subject {
                resource,
                provider: Some(&instance.node.block.provider),
                schema: &schema.block,
            };
            let known = object.clone().unwrap_or_else(|| schema.block.empty_value());
            generated = Some(Adoption {
                resource: subject.resource_block(provider, &known, instance.site(), diags).await?,
                import: subject.import_block(&identity, instance.site(), diags)?,
            });
        }
        Ok(Found { display_name, identity, object, generated })
    }
}

fn results(found: &[Found], include_resource: bool) -> Value {
    let result = |found: &Found| {
        let state = found.object.clone().filter(|_| include_resource);
        let fields = [
            ("display_name".into(), Value::string(found.display_name.as_str())),
            ("identity".into(), found.identity.clone()),
        ];
        Value::object(fields.into_iter().chain(state.map(|state| ("state".into(), state))))
    };
    Value::object([("data".into(), Value::tuple(found.iter().map(result).collect()))])
}
