//! Finds the attributes that feed the planned changes, by following references backwards.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use terrane_addr::{InstanceKey, ModuleInstance, Reference, Resource, ResourceInstance, Subject};
use terrane_config::ModuleId;
use terrane_diag::Span;
use terrane_plan::{Action, Change, Item, OutputChange, PlanMode, RelevantAttribute, Vertex};
use terrane_syntax::{Dialect, StepKey, Traversal, TraversalStep};
use terrane_value::{Path, Step, Str, Type};

use crate::blueprint::{Blueprint, Kind, Referrer, path_of, visit_references};
use crate::run::Run;

/// `dropped` has the data sources that a destroy removes from the state.
pub fn find(
    run: &Run,
    mode: PlanMode,
    dropped: &[ResourceInstance],
    changes: &[Change],
    outputs: &BTreeMap<Str, OutputChange>,
) -> Vec<RelevantAttribute> {
    let blueprint = run.blueprint();
    let mut search = Search {
        blueprint,
        pending: Vec::new(),
        seen: FxHashSet::default(),
        found: BTreeSet::new(),
    };
    let mut blocks: Vec<_> = changes
        .iter()
        .filter(|change| change.action != Action::NoOp)
        .map(|change| &change.addr)
        .chain(dropped)
        .collect();
    blocks.dedup_by(|a, b| a.module == b.module && a.resource == b.resource);
    for addr in blocks {
        if let Some((vertex, node)) = blueprint.find_resource(&addr.config()) {
            let at = Context {
                module: blueprint.graph[vertex].module,
                addr: addr.module.clone(),
                resource: Some(vertex),
            };
            search.add(&at, &node.body);
        }
    }
    for frame in run.frames.all() {
        let at = Context { module: frame.module, addr: frame.addr.clone(), resource: None };
        for node in blueprint.vertices(frame.module).map(|vertex| &blueprint.graph[vertex]) {
            let Kind::Output(output) = node.kind else { continue };
            // A state has no outputs of other modules, so the peers take each of those for new.
            let changes = match frame.addr.is_root() {
                true => {
                    outputs.get(&output.name).is_some_and(|change| change.action != Action::NoOp)
                }
                false if output.ephemeral || mode == PlanMode::Destroy => false,
                false => frame.get(node).is_some_and(|value| !value.is_null()),
            };
            if changes {
                search.add(&at, &output.expr);
            }
        }
    }
    while let Some((at, reference, traversal)) = search.pending.pop() {
        search.follow(&at, reference, &traversal);
    }
    search.found.into_iter().collect()
}

/// Where a reference stands.
#[derive(Clone)]
struct Context {
    module: ModuleId,
    addr: ModuleInstance,
    resource: Option<Vertex>,
}

struct Search<'s> {
    blueprint: &'s Blueprint<'s>,
    pending: Vec<(Context, Reference, Traversal)>,
    seen: FxHashSet<(ModuleInstance, Span)>,
    found: BTreeSet<RelevantAttribute>,
}

impl Search<'_> {
    fn add(&mut self, at: &Context, referrer: &impl Referrer) {
        visit_references(referrer, |reference, traversal| {
            if self.seen.insert((at.addr.clone(), traversal.span)) {
                self.pending.push((at.clone(), reference, traversal.clone()));
            }
        });
    }

    fn follow(&mut self, at: &Context, reference: Reference, traversal: &Traversal) -> Option<()> {
        let blueprint = self.blueprint;
        let config = blueprint.project.config;
        let rest = &traversal.steps[reference.consumed..];
        let key = rest.first().and_then(|step| InstanceKey::from_step(&step.key)?.ok());
        match reference.subject {
            Subject::Local(name) => {
                self.add(
                    &Context { resource: None, ..at.clone() },
                    &config[at.module].module.locals.get(&name)?.expr,
                );
            }
            Subject::Variable(name) => {
                let (caller, call) = (config[at.module].parent?, config.call(at.module)?);
                let outside = Context { module: caller, addr: at.addr.parent()?, resource: None };
                self.add(&outside, &call.arguments.get(&name)?.expr);
            }
            Subject::ModuleOutput { call, key, output } => {
                self.outputs(at, call, key, Some(&output))?
            }
            Subject::ModuleCall(call) => {
                self.outputs(at, call, key.unwrap_or(InstanceKey::None), None)?
            }
            Subject::CountIndex | Subject::EachKey | Subject::EachValue => {
                let repetition = blueprint.resource(at.resource?)?.block.repetition.expr()?;
                self.add(at, repetition);
            }
            Subject::Resource(resource) => {
                let steps = &rest[usize::from(key.is_some())..];
                self.resource(at, resource, key.unwrap_or(InstanceKey::None), steps)?;
            }
            _ => {}
        }
        Some(())
    }

    fn outputs(
        &mut self,
        at: &Context,
        call: Str,
        key: InstanceKey,
        only: Option<&Str>,
    ) -> Option<()> {
        let config = self.blueprint.project.config;
        let module = *config[at.module].children.get(&call)?;
        let inside = Context { module, addr: at.addr.child(call, key), resource: None };
        let outputs = &config[module].module.outputs;
        match only {
            Some(name) => self.add(&inside, &outputs.get(name)?.expr),
            None => outputs.values().for_each(|output| self.add(&inside, &output.expr)),
        }
        Some(())
    }

    fn resource(
        &mut self,
        at: &Context,
        resource: Resource,
        key: InstanceKey,
        steps: &[TraversalStep],
    ) -> Option<()> {
        let vertex = self.blueprint.find(at.module, &Item::Resource(resource.clone()))?;
        let node = self.blueprint.resource(vertex)?;
        let path = within_schema(
            node.schema.block.ty(),
            path_of(steps),
            self.blueprint.project.config.dialect(),
        );
        let resource = ResourceInstance { module: at.addr.clone(), resource, key };
        self.found.insert(RelevantAttribute { resource, path });
        let inside = Context { resource: Some(vertex), ..at.clone() };
        match steps.first().map(|step| &step.key) {
            Some(StepKey::Attribute(name) | StepKey::String(name)) => {
                let set = node.body.items().iter().find(|item| item.name == *name)?;
                self.add(&inside, &set.content);
            }
            _ => self.add(&inside, &node.body),
        }
        Some(())
    }
}

/// As much of a path as the schema describes, with names as attributes or keys accordingly.
fn within_schema(mut ty: &Type, path: Path, dialect: Dialect) -> Path {
    let typed = path.0.into_iter().map_while(|step| {
        let (next, step) = match (ty, step) {
            (Type::Object(object), Step::Attribute(name) | Step::Key(name)) => {
                (object.get(&name)?, Step::Attribute(name))
            }
            (Type::Map(element), Step::Attribute(name) | Step::Key(name)) => {
                (&**element, Step::Key(name))
            }
            (Type::List(element), step @ Step::Index(_)) => (&**element, step),
            (Type::Dynamic, step) if dialect == Dialect::OpenTofu => (ty, step),
            _ => return None,
        };
        ty = next;
        Some(step)
    });
    Path(typed.collect())
}
