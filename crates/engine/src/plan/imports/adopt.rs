//! The `import` command: adds one existing object to the state, without a plan to review.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use terrane_addr::{Mode, ResourceInstance};
use terrane_diag::{Diagnostic, Diagnostics, Reported, did_you_mean};
use terrane_plan::{Importing, PlanMode};
use terrane_state::{Entry, Object, State};

use super::PendingImport;
use crate::blueprint::Blueprint;
use crate::plan::{Planner, with_planner};
use crate::run::providers::Providers;
use crate::{Engine, Inputs, PlanOptions};

pub async fn adopt(
    engine: &Engine<'_>,
    state: State,
    (addr, id): (&ResourceInstance, &str),
    inputs: Inputs,
    diags: &mut Diagnostics,
) -> Result<State, Reported> {
    diags.extend(faults_outside_arguments(&engine.blueprint));
    diags.extend(check_declared(&engine.blueprint, addr));
    diags.check()?;
    let options = PlanOptions {
        mode: PlanMode::RefreshOnly,
        skip_refresh: true,
        inputs,
        ..PlanOptions::default()
    };
    let work = async |planner: Planner<'_>| {
        planner.check_vacant(addr)?;
        let import = PendingImport { target: Importing::Id(id.into()), span: None };
        planner.imports.borrow_mut().insert(addr.clone(), import);
        planner.run.supervise(planner.walk()).await?;
        planner.check_imports_landed()?;
        planner.output_changes();
        Ok(planner.refreshed.take())
    };
    let (evaluated, _) =
        with_planner(engine, Providers::default(), state.clone(), &options, diags, work).await?;
    diags.check()?;
    Ok(merge(state, evaluated, addr))
}

/// People import into an empty block, and write its arguments from what they then see.
fn faults_outside_arguments(blueprint: &Blueprint) -> Vec<Diagnostic> {
    let mut excused = Diagnostics::default();
    let malformed = blueprint.malformed.iter().filter_map(|&vertex| blueprint.resource(vertex));
    for node in malformed.filter(|node| node.mode() == Mode::Managed) {
        node.block.arguments.bind(&node.schema.block, &mut excused);
    }
    let excused: FxHashSet<_> = excused.iter().collect();
    blueprint.faults.iter().filter(|fault| !excused.contains(fault)).cloned().collect()
}

fn check_declared(blueprint: &Blueprint, addr: &ResourceInstance) -> Option<Diagnostic> {
    let (config, block) = (blueprint.project.config, addr.config());
    let Some(module) = config.find(&block.module) else {
        let detail = format!(
            "The configuration has no {}. Declare it before importing into it.",
            block.module
        );
        return Some(Diagnostic::error("Import to non-existent module", detail));
    };
    let (declared, resource) = (&config[module].module.resources, &addr.resource);
    (!declared.contains_key(resource)).then(|| {
        let detail = format!(
            "The configuration has no {block}.{} Declare it before importing; an empty block will do:\n\n  resource {:?} {:?} {{}}",
            did_you_mean(&resource.to_string(), declared.keys().map(ToString::to_string)),
            resource.type_name,
            resource.name
        );
        Diagnostic::error("Configuration for import target does not exist", detail)
    })
}

impl Planner<'_> {
    /// Filling the destination of a move would block it, and the next plan would destroy its object.
    fn check_vacant(&self, addr: &ResourceInstance) -> Result<(), Reported> {
        let mut moves = self.origins.iter();
        let detail = match moves.find(|(to, origin)| *to == addr || origin.addr == *addr) {
            Some((to, origin)) => format!(
                "The next apply moves the object at {} to {to}, so {addr} is not free. Import to another address.",
                origin.addr
            ),
            None if self.stored.object(addr, None).is_none() => return Ok(()),
            None => format!(
                "The state already has an object at {addr}. To import another in its place, first forget it with \"terrane state rm\"."
            ),
        };
        Err(self.run.fail(Diagnostic::error("Resource already managed", detail)))
    }
}

/// Takes the new object, data sources and outputs. Every other object stays as and where it is, so
/// that pending moves are still reviewed in a plan.
fn merge(mut state: State, mut evaluated: State, addr: &ResourceInstance) -> State {
    let resource = evaluated.resources.get(&addr.abs_resource());
    if let Some((resource, object)) = resource.zip(evaluated.object(addr, None)) {
        // Nothing is known of what it was made with.
        let object = Object {
            dependencies: Arc::default(),
            create_before_destroy: false,
            ..Object::clone(object)
        };
        let (provider, object) = (resource.provider.clone(), Some(object.into()));
        state.apply(Entry::Put { addr: addr.clone(), deposed: None, provider, object });
    }
    state.resources.retain(|addr, _| addr.resource.mode != Mode::Data);
    evaluated.resources.retain(|addr, _| addr.resource.mode == Mode::Data);
    state.resources.append(&mut evaluated.resources);
    state.outputs = evaluated.outputs;
    state
}
