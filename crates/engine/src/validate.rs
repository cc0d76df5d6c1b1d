//! Checks every block once, unexpanded, with variables and resources unknown.

use std::rc::Rc;

use futures_util::future::join_all;
use terrane_addr::{Mode, Target};
use terrane_config::{Repetition, kind_of};
use terrane_diag::{Diagnostics, Reported};
use terrane_expr::Phase;
use terrane_plan::Vertex;
use terrane_value::{Marks, Value};

use crate::blueprint::{Kind, Removal, ResourceNode};
use crate::eval::{Each, Expansion, Frame};
use crate::object::{Instance, Site};
use crate::plan::Bounds;
use crate::run::Run;
use crate::run::providers::Providers;
use crate::{Engine, Inputs};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sequel {
    None,
    /// Each provider in use is about to check its block with the real values, which is the stricter test.
    Plan,
}

/// Also returns the providers that it started, none of them configured, for a plan to use.
pub async fn validate(engine: &Engine<'_>, sequel: Sequel) -> (Diagnostics, Providers) {
    let run = Run::new(engine, Phase::Validate, Inputs::new()).tolerating_unknowns();
    let _ = run.report(engine.blueprint.faults.clone());
    run.supervise(async {
        // An error leaves a cell unknown and holds nothing back, so that one run finds them all.
        let vertices = engine.blueprint.graph.order().into_iter();
        let vertices =
            vertices.filter(|vertex| !engine.blueprint.idle_providers.contains_key(vertex));
        let configs: Vec<_> =
            vertices.filter_map(|vertex| Some((vertex, evaluate(&run, vertex).ok()??))).collect();
        let used = engine.blueprint.resources().filter(|_| sequel == Sequel::Plan);
        let mut skipped = engine.blueprint.malformed.clone();
        skipped.extend(used.filter_map(|(_, node)| engine.blueprint.find_provider(&node.provider)));
        engine.blueprint.removals.iter().for_each(|removal| check_removal(&run, removal));
        let sound = configs.iter().filter(|(vertex, _)| !skipped.contains(vertex));
        join_all(sound.map(|(vertex, config)| ask_provider(&run, *vertex, config))).await;
    })
    .await;
    (run.take_diagnostics(), run.providers)
}

/// Returns a configuration that is left for a provider to check.
fn evaluate(run: &Run, vertex: Vertex) -> Result<Option<Value>, Reported> {
    let node = &run.blueprint().graph[vertex];
    let frame = run.frames.of(node.module).pop().ok_or(Reported)?;
    match &node.kind {
        Kind::Resource(resource) => {
            frame.fill(node, placeholder(resource));
            let _ = run.expand_resource(&frame, resource);
            evaluate_resource(run, &frame, vertex, resource).map(Some)
        }
        Kind::Action(operation) | Kind::List(operation, _) => {
            let _ = run.expand_resource(&frame, operation);
            if let Kind::List(_, list) = node.kind {
                let _ = run.attempt(|diags| Bounds::evaluate(list, &run.scope(&frame), diags));
            }
            evaluate_resource(run, &frame, vertex, operation).map(Some)
        }
        Kind::Provider(provider) => run.attempt(|diags| {
            Ok(provider.body.as_ref().map(|body| body.evaluate(&run.scope(&frame), diags)))
        }),
        _ => run.evaluate_item(&frame, vertex).map(|()| None),
    }
}

fn placeholder(node: &ResourceNode) -> Value {
    let value = match node.block.repetition {
        Repetition::Count(_) | Repetition::ForEach(_) => Value::dynamic(),
        Repetition::Single | Repetition::Enabled(_) => {
            Value::unknown(node.schema.block.ty().clone())
        }
    };
    if node.mode() == Mode::Ephemeral { value.with_marks(Marks::EPHEMERAL) } else { value }
}

fn evaluate_resource(
    run: &Run,
    frame: &Rc<Frame>,
    vertex: Vertex,
    node: &ResourceNode,
) -> Result<Value, Reported> {
    let sample = Expansion::sample();
    let instance = Instance::new(run, frame, (vertex, node), (&sample, &sample.instances[0]));
    let object = Value::unknown(node.schema.block.ty().clone());
    let _ = run.attempt(|diags| {
        let all = placeholder(node);
        let scope = instance.scope.with_self(&node.addr.resource, &object);
        let scope = scope.with_siblings(&node.addr.resource, &all);
        for provisioner in &node.provisioners {
            if let Ok((config, connection)) = provisioner.evaluate(&scope, diags)
                && !run.blueprint().malformed.contains(&vertex)
            {
                let _ = provisioner.check(&node.addr, &config, connection.as_ref(), diags);
            }
        }
        let before = instance.check_preconditions(diags);
        instance.check_postconditions(&object, diags).and(before)
    });
    let config = run.attempt(|diags| instance.evaluate(diags))?;
    let _ = run.attempt(|diags| instance.check_storable(&config, diags));
    Ok(config)
}

fn check_removal(run: &Run, removal: &Removal) {
    let Target::Resource(addr) = &removal.block.from else { return };
    let Some(frame) = run.frames.of(removal.module).pop() else { return };
    let (each, object) = (Each::single(), Value::dynamic());
    let scope = run.scope(&frame).with_each(&each).with_self(&addr.resource, &object);
    for provisioner in &removal.provisioners {
        let _ = run.attempt(|diags| {
            let (config, connection) = provisioner.evaluate(&scope, diags)?;
            provisioner.check(addr, &config, connection.as_ref(), diags)
        });
    }
}

async fn ask_provider(run: &Run<'_>, vertex: Vertex, config: &Value) -> Result<(), Reported> {
    let node = &run.blueprint().graph[vertex];
    match &node.kind {
        Kind::Resource(resource) | Kind::Action(resource) | Kind::List(resource, _) => {
            let provider = run.unconfigured_provider(&resource.provider.provider).await?;
            let site = Site::new(&resource.addr, Some((&resource.body, node.span))).hiding(config);
            run.in_slot(&resource.provider.provider, async |diags| {
                let kind = kind_of(resource.mode());
                site.accept(
                    provider.validate_resource(kind, resource.type_name(), config).await,
                    diags,
                )
            })
            .await
        }
        Kind::Provider(block) => {
            let provider = run.unconfigured_provider(&block.addr.provider).await?;
            let site = Site::new(&block.addr, block.body.as_ref().map(|body| (body, node.span)));
            let reply = provider.validate_config(config).await;
            run.attempt(|diags| site.hiding(config).accept(reply, diags))
        }
        _ => Ok(()),
    }
}
