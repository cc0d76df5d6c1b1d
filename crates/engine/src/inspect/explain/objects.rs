//! Why an object has the action that it has.

use rustc_hash::FxHashSet;
use terrane_addr::{AbsResource, InstanceKey, ModuleInstance, ModulePath, ResourceInstance};
use terrane_config::Repetition;
use terrane_diag::{Diagnostics, Span};
use terrane_plan::explanation::{Cause, Explanation, Fact, Topic};
use terrane_plan::{Action, Change, Item, PlanMode, Reason, Vertex};
use terrane_value::{Path, Value};

use super::aim::{Aim, Exposure, Quest, step_of};
use super::record::{changed_paths, versions, with_echoes_marked};
use super::references::is_set;
use super::{Explainer, Linked, Links, Question, cause};
use crate::blueprint::Kind;
use crate::eval::Each;
use crate::plan::Watched;

impl<'e> Explainer<'e> {
    pub(super) fn topic(&mut self, topic: &Topic) -> Explanation {
        let plan = self.evidence.plan;
        let mut also = Links::default();
        let cause = match topic {
            Topic::Change(position) => {
                self.besides(&plan.changes[*position], &mut also);
                self.ask(Question::Object(*position))
            }
            Topic::Drift(position) => {
                let found = self.drift(&plan.drift[*position]);
                self.keep(found)
            }
            Topic::Output(name) => {
                let found = self.output(name);
                self.keep(found)
            }
        };
        Explanation { cause, also: also.ids }
    }

    /// What else there is to tell of a change than the reasons for its action.
    fn besides(&mut self, change: &Change, links: &mut Links) {
        if change.action != Action::NoOp && change.reason != Some(Reason::DeleteBecauseNoMoveTarget)
        {
            self.provenance(change, links);
        }
        if change.action == Action::Create
            && let Some(twin) = self.evidence.twin(&change.addr)
        {
            self.root(&change.addr, Fact::Twin(twin.clone()), None, links);
        }
        let Some(record) = change.action.creates().then(|| self.record(&change.addr)).flatten()
        else {
            return;
        };
        let forcing: FxHashSet<_> = record.forcing().into_iter().collect();
        let others = record.arguments().iter().filter(|path| !forcing.contains(path));
        self.attributes(&record, others.cloned(), Exposure::Open, links);
    }

    /// How the object came to its address, if a `moved` or an `import` block brought it.
    fn provenance(&mut self, change: &Change, links: &mut Links) {
        if let Some(from) = &change.moved_from {
            self.root(&change.addr, Fact::Moved(from.clone()), None, links);
        }
        if change.importing.is_some() {
            self.root(&change.addr, Fact::Imported, None, links);
        }
    }

    fn block_span(&self, addr: &ResourceInstance) -> Option<Span> {
        Some(self.evidence.blueprint.find_resource(&addr.config())?.1.block.span)
    }

    fn planned(&self, change: &Change, action: Action) -> Cause {
        let deposed = change.deposed.map(|key| format!(" (deposed object {key})"));
        let subject = format!("{}{}", change.addr, deposed.unwrap_or_default());
        let place = self.block_span(&change.addr).and_then(|span| self.place(span));
        cause(subject, Fact::Planned(action), place)
    }

    pub(super) fn object(&mut self, position: usize) -> Cause {
        let plan = self.evidence.plan;
        let change = &plan.changes[position];
        let (found, addr) = (self.planned(change, change.action), &change.addr);
        let mut links = Links::default();
        match (change.action, change.reason) {
            _ if plan.mode == PlanMode::Destroy => {
                self.root("", Fact::Destroying, None, &mut links)
            }
            _ if change.deposed.is_some() => {
                self.root(&found.subject, Fact::Deposed, None, &mut links);
            }
            (Action::NoOp, _) => self.provenance(change, &mut links),
            (Action::Create, _) => return self.creation(found, addr),
            (Action::Delete | Action::Forget, _) => self.removal(change, &mut links),
            (_, Some(Reason::ReadBecauseCheckNested)) => {
                self.root(addr, Fact::Checked, None, &mut links);
            }
            (_, Some(Reason::ReadBecauseDependencyPending)) => {
                if let Some((vertex, _)) = self.evidence.blueprint.find_resource(&addr.config()) {
                    self.link(Question::Wait(addr.module.clone(), vertex), &mut links);
                }
            }
            (action, reason) => {
                match reason {
                    Some(Reason::ReplaceBecauseTainted) => {
                        self.root(addr, Fact::Tainted, None, &mut links);
                    }
                    Some(Reason::ReplaceByRequest) => {
                        self.root(addr, Fact::Requested, None, &mut links);
                    }
                    Some(Reason::ReplaceByTriggers) => self.triggers(addr, &mut links),
                    _ => {}
                }
                let Some(record) = self.record(addr) else { return found.all_of(links) };
                let paths = match action {
                    Action::Update => record.updates(),
                    Action::Read => record.arguments().to_vec(),
                    _ => record.forcing(),
                };
                self.attributes(&record, paths, Exposure::Open, &mut links);
            }
        }
        found.all_of(links)
    }

    fn creation(&mut self, found: Cause, addr: &ResourceInstance) -> Cause {
        let evidence = self.evidence;
        let mut links = Links::default();
        if evidence.drift.get(addr).is_some_and(|drift| drift.action == Action::Delete) {
            self.root(addr, Fact::Vanished, None, &mut links);
        } else if evidence.occupied.is_empty() {
            self.root("", Fact::EmptyState, None, &mut links);
        } else if let Some((vertex, node)) = evidence.blueprint.find_resource(&addr.config()) {
            // The block is new, or it or an empty module around it has gained an instance.
            if !evidence.stored_blocks.contains(&addr.config()) {
                self.root(addr.config(), Fact::New, Some(node.block.span), &mut links);
            }
            let outwards = std::iter::successors(Some(addr.module.clone()), ModuleInstance::parent);
            for module in outwards.take_while(|module| !evidence.occupied.contains(module)) {
                self.module_repetition(&module, &mut links);
            }
            if node.block.repetition.expr().is_some() {
                let question = Question::Repetition(addr.module.clone(), vertex, addr.key.clone());
                self.link(question, &mut links);
            }
            if links.is_empty() {
                self.root(addr, Fact::New, Some(node.block.span), &mut links);
            }
        }
        found.one_of(links)
    }

    /// Links to the `count`, `for_each` or `enabled` of a module instance's call, if it has one.
    fn module_repetition(&mut self, module: &ModuleInstance, links: &mut Links) -> Option<()> {
        let (blueprint, parent, step) =
            (self.evidence.blueprint, module.parent()?, module.steps().last()?);
        let caller = blueprint.project.config.find(&parent.path())?;
        let vertex = blueprint.find(caller, &Item::Call(step.name.clone()))?;
        let node = &blueprint.graph[vertex];
        match (node.repetition()?, &step.key) {
            (Repetition::Single, InstanceKey::None) => {}
            (Repetition::Count(_), InstanceKey::Int(_))
            | (Repetition::ForEach(_), InstanceKey::String(_))
            | (Repetition::Enabled(_), InstanceKey::None) => {
                self.link(Question::Repetition(parent, vertex, step.key.clone()), links);
            }
            _ => self.root(module, Fact::Rekeyed, Some(node.span), links),
        }
        Some(())
    }

    fn removal(&mut self, change: &Change, links: &mut Links) {
        let (evidence, addr) = (self.evidence, &change.addr);
        let blueprint = evidence.blueprint;
        match (blueprint.find_resource(&addr.config()), change.reason) {
            (None, reason) => {
                if reason == Some(Reason::DeleteBecauseNoMoveTarget) {
                    self.provenance(change, links);
                }
                let path = addr.module.path();
                let inwards = (1..=path.names().len())
                    .map(|depth| ModulePath::from_names(path.names()[..depth].iter().cloned()));
                let mut missing = inwards.filter(|it| blueprint.project.config.find(it).is_none());
                match (blueprint.removal(&addr.config()), missing.next()) {
                    (Some(removal), _) => {
                        self.root(
                            addr.config(),
                            Fact::RemovedBlock,
                            Some(removal.block.span),
                            links,
                        );
                    }
                    (None, Some(module)) => self.root(module, Fact::Undeclared, None, links),
                    (None, None) => self.root(addr.config(), Fact::Undeclared, None, links),
                }
            }
            (Some(_), Some(Reason::DeleteBecauseNoModule)) => {
                let outwards =
                    std::iter::successors(Some(addr.module.clone()), ModuleInstance::parent);
                let missing = outwards.take_while(|it| evidence.now.run.frames.find(it).is_none());
                missing.last().and_then(|module| self.module_repetition(&module, links));
            }
            (Some((_, node)), Some(Reason::DeleteBecauseWrongRepetition)) => {
                self.root(addr, Fact::Rekeyed, Some(node.block.span), links);
            }
            (Some((vertex, _)), _) => {
                self.link(
                    Question::Repetition(addr.module.clone(), vertex, addr.key.clone()),
                    links,
                );
            }
        }
        if let Some(twin) = evidence.twin(addr) {
            self.root(addr, Fact::Twin(twin.clone()), None, links);
        }
    }

    pub(super) fn repetition(
        &mut self,
        module: &ModuleInstance,
        vertex: Vertex,
        key: InstanceKey,
    ) -> Cause {
        let evidence = self.evidence;
        let node = &evidence.blueprint.graph[vertex];
        let address = node.address(module);
        let [was_included, included] = [&evidence.then, &evidence.now].map(|side| {
            self.with_expansion(side, module, vertex, |it| it.position(&key).is_some())
                == Some(true)
        });
        let stored = match &node.kind {
            Kind::Resource(it) => evidence.stored_count(&AbsResource {
                module: module.clone(),
                resource: it.addr.resource.clone(),
            }),
            Kind::Call(call, _) => {
                let instances = evidence.occupied_of_call.get(&(module.clone(), call.name.clone()));
                instances.copied().unwrap_or_default()
            }
            _ => 0,
        };
        let (argument, expr, was) = match node.repetition() {
            Some(Repetition::Count(expr)) => ("count", expr, Some(Value::number(stored))),
            Some(Repetition::ForEach(expr)) => ("for_each", expr, None),
            Some(Repetition::Enabled(expr)) => ("enabled", expr, Some(Value::bool(!included))),
            _ => return cause(address, Fact::Holds(None), self.place(node.span)),
        };
        let step = step_of(&key).filter(|_| was.is_none());
        let fact = Fact::Repeats { argument, key, included };
        let found = cause(&address, fact, self.place(expr.span()));
        let Some(site) = self.site(module, format_args!("{address}.{argument}")) else {
            return found;
        };
        let quest = if was_included == included { Quest::Edit(was) } else { Quest::Upstream };
        let aim = Aim::new(&Path::default(), quest, Exposure::Veiled);
        let aim = match step.filter(|_| !is_set(&self.sides(&site, expr))) {
            Some(step) => aim.presence_of(step),
            None => aim,
        };
        self.sourced(found, &site, expr, &aim)
    }

    fn triggers(&mut self, addr: &ResourceInstance, links: &mut Links) {
        let Some(record) = self.record(addr) else { return };
        let each = Each::keyed(addr.key.clone());
        let scope = self.evidence.now.run.scope(&record.site.now).with_each(&each);
        for trigger in &record.node.block.lifecycle.replace_triggered_by {
            let Ok(watched) = Watched::of(trigger, &scope, &mut Diagnostics::default()) else {
                continue;
            };
            let question = Question::Trigger(watched.clone(), trigger.span());
            if self.asked.contains_key(&question) || self.firing(&watched).next().is_some() {
                self.link(question, links);
            }
        }
    }

    pub(super) fn trigger(&mut self, watched: &Watched, span: Span) -> Cause {
        let mut links = Links::default();
        let aim = Aim::new(&watched.path, Quest::Upstream, Exposure::Open);
        for (position, change) in self.firing(watched).collect::<Vec<_>>() {
            match watched.path.is_empty() {
                true => self.link(Question::Object(position), &mut links),
                false => self.differences(&change.addr, &aim, &mut links),
            }
        }
        cause("", Fact::Triggered, self.place(span)).all_of(links)
    }

    pub(super) fn wait(&mut self, module: &ModuleInstance, data: Vertex) -> Cause {
        let evidence = self.evidence;
        let (blueprint, changes) = (evidence.blueprint, &evidence.plan.changes);
        let mut links = Links::default();
        for blocker in blueprint.read_blockers(data) {
            let acting = blueprint.resource(blocker).and_then(|it| evidence.acting.get(&it.addr));
            let mut acting = acting.map_or(&[][..], Vec::as_slice);
            if blueprint.graph[blocker].module == blueprint.graph[data].module {
                acting = &acting[acting.partition_point(|&at| changes[at].addr.module < *module)..];
                acting =
                    &acting[..acting.partition_point(|&at| changes[at].addr.module == *module)];
            }
            for &position in acting {
                if links.has_more {
                    break;
                }
                self.link(Question::Object(position), &mut links);
            }
        }
        let node = &blueprint.graph[data];
        cause(node.address(module), Fact::Waits, self.place(node.span)).all_of(links)
    }

    fn drift(&mut self, change: &Change) -> Cause {
        let (addr, mut links) = (&change.addr, Links::default());
        self.provenance(change, &mut links);
        let [stored, live] =
            with_echoes_marked(addr, [change.before.clone(), change.after.clone()]);
        if change.action == Action::Delete {
            self.root(addr, Fact::Vanished, None, &mut links);
        } else {
            for path in changed_paths(&stored, &live, &Path::default()) {
                let (before, after) = versions(&stored, &live, &path);
                let fact = Fact::Drifted { before, after };
                self.link(Question::Root(addr.to_string(), path, fact, None), &mut links);
            }
        }
        Cause { fact: Fact::Refreshed, ..self.planned(change, change.action) }.all_of(links)
    }

    /// The changes that fire a trigger, with their positions.
    fn firing<'w>(
        &self,
        watched: &'w Watched,
    ) -> impl Iterator<Item = (usize, &'e Change)> + use<'e, 'w> {
        let changes = &self.evidence.plan.changes;
        let first = changes.partition_point(|change| change.addr < watched.addr);
        let named = (first..).zip(&changes[first..]).take_while(|(_, it)| watched.names(it));
        named.filter(|(_, change)| change.deposed.is_none() && watched.fires(change))
    }
}
