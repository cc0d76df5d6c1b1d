//! Follows references into variables, locals, modules and resources.

use terrane_addr::{
    AbsResource, InstanceKey, Mode, ModuleInstance, PathKind, Reference, Resource,
    ResourceInstance, Subject,
};
use terrane_config::Repetition;
use terrane_diag::Diagnostics;
use terrane_plan::explanation::{Cause, Directory, Fact, Setting};
use terrane_plan::{Action, Item, Vertex};
use terrane_syntax::{Expr, Traversal};
use terrane_value::{Data, Marks, Step, Str, Value};

use super::aim::{Aim, Aspect, Exposure, Quest, Sides, locate, step_of, tellable};
use super::site::{Bound, Role, Site};
use super::{Explainer, Linked, Links, Question, cause};
use crate::blueprint::{Kind, path_of};

impl<'e> Explainer<'e> {
    pub(super) fn reference(
        &mut self,
        site: &Site,
        traversal: &Traversal,
        aim: &Aim,
        links: &mut Links,
    ) {
        let beyond = |consumed| aim.selected_by(&path_of(&traversal.steps[consumed..]).0);
        if let Some(bound) = site.find(&traversal.root) {
            return self.bound(bound, beyond(0), links);
        }
        let Ok(Reference { subject, consumed, .. }) =
            Reference::parse(traversal, &mut Diagnostics::default())
        else {
            return;
        };
        match subject {
            Subject::Variable(name) => self.named(site, Item::Variable(name), beyond(1), links),
            Subject::Local(name) => self.named(site, Item::Local(name), beyond(1), links),
            Subject::Resource(resource) => self.resource(site, resource, &beyond(consumed), links),
            Subject::ModuleCall(call) | Subject::ModuleOutput { call, .. } => {
                _ = self.module(site, call, &beyond(1), links);
            }
            Subject::CountIndex | Subject::EachKey => self.rekeying(site, aim, links),
            Subject::EachValue => {
                let Some(each) = &site.each else { return };
                self.rekeying(site, aim, links);
                let outside = Site { each: None, bound: None, ..site.clone() };
                // The value of an element of a set is its key, which an instance keeps.
                if !is_set(&self.sides(&outside, &each.expr)) {
                    let key = Vec::from_iter(step_of(&each.now.key));
                    self.trace(&outside, &each.expr, &beyond(1).behind(&key), links);
                }
            }
            Subject::Workspace if aim.is_edit() => {
                self.root("terraform.workspace", Fact::Workspace, None, links);
            }
            Subject::Path(PathKind::Cwd) => self.directory(site, Directory::Working, aim, links),
            Subject::Path(PathKind::Module) if !site.now.addr.is_root() => {
                self.directory(site, Directory::Module, aim, links);
            }
            _ => {}
        }
    }

    /// An instance's key stays the same unless the instance moves.
    fn rekeying(&mut self, site: &Site, aim: &Aim, links: &mut Links) {
        let moved = site.each.as_ref().and_then(|each| each.moved.as_ref());
        if let Some((to, from)) = moved.filter(|_| aim.is_edit()) {
            self.root(to, Fact::Moved(from.clone()), None, links);
        }
    }

    pub(super) fn directory(
        &mut self,
        site: &Site,
        which: Directory,
        aim: &Aim,
        links: &mut Links,
    ) {
        if aim.is_edit() {
            let module = (which == Directory::Module).then(|| site.now.addr.path().to_string());
            self.root(module.unwrap_or_default(), Fact::Directory(which), None, links);
        }
    }

    fn bound(&mut self, bound: &Bound, aim: Aim, links: &mut Links) {
        let (role, aim) = match (bound.role, aim.path.split_first()) {
            (Role::Entry, Some((Step::Attribute(name) | Step::Key(name), rest))) => {
                (if name == "key" { Role::Key } else { Role::Value }, aim.along(rest))
            }
            (role, _) => (role, aim),
        };
        let aim = match (&bound.step, role) {
            // Whoever gave the name has traced the collection as a whole.
            (None, _) => return,
            (Some(Step::Element(_)), _) => aim.whole(),
            (Some(Step::Index(_)), Role::Key) => return,
            (Some(step), Role::Key) => aim.presence_of(step.clone()),
            (Some(step), _) => aim.behind(std::slice::from_ref(step)),
        };
        self.trace(&bound.outside, &bound.collection, &aim, links);
    }

    fn named(&mut self, site: &Site, item: Item, aim: Aim, links: &mut Links) {
        let Some(vertex) = self.evidence.blueprint.find(site.now.module, &item) else { return };
        let sides = self.cell(site, vertex);
        if !aim.concerns(&sides) {
            return;
        }
        let path = sides.now.as_ref().map(|value| tellable(value, &aim.path).0);
        let is_secret = sides.at(&aim.path).now.is_some_and(|part| !part.marks().is_empty());
        let aim = match path.unwrap_or_default() {
            path if path.len() == aim.path.len() => aim.along(path),
            path if is_secret => aim.whole().along(path),
            _ => aim,
        };
        let exposure = if is_secret { Exposure::Hidden } else { aim.exposure };
        self.link(Question::Item(site.now.addr.clone(), vertex, Aim { exposure, ..aim }), links);
    }

    /// Answers for a variable, a local or an output.
    pub(super) fn item(&mut self, module: &ModuleInstance, vertex: Vertex, aim: &Aim) -> Cause {
        let blueprint = self.evidence.blueprint;
        let node = &blueprint.graph[vertex];
        let address = node.address(module);
        let Some(site) = self.site(module, &address) else {
            return cause(address, Fact::Holds(None), None);
        };
        let whole = self.cell(&site, vertex).now.unwrap_or_else(Value::dynamic);
        let (path, part) = (tellable(&whole, &aim.path), locate(&whole, &aim.path));
        // A plan keeps no ephemeral value, so here it would pass for an unknown one.
        let is_kept = |part: &Value| !part.marks().contains(Marks::EPHEMERAL);
        let shown = part.clone().filter(|part| aim.aspect == Aspect::Value && is_kept(part));
        let shown = shown.and_then(|part| aim.shown(part));
        let source = match node.kind {
            Kind::Local(local) => Some((site, &local.expr, local.span)),
            Kind::Output(output) => Some((site, &output.expr, output.expr.span())),
            Kind::Variable(variable) => {
                self.argument(&site, &variable.name).map(|(site, expr)| (site, expr, expr.span()))
            }
            _ => None,
        };
        let Some((site, expr, span)) = source else {
            let given = match node.kind {
                Kind::Variable(variable) if module.is_root() => {
                    self.evidence.plan.settings.get(&variable.name)
                }
                _ => None,
            };
            let place = match given {
                Some(Setting::File(place)) => Some(place.clone()),
                _ => self.place(node.span),
            };
            let setting = given.cloned().unwrap_or(Setting::Default);
            let fact = Fact::Variable(shown, setting, part.is_some());
            return Cause { path, ..cause(address, fact, place) };
        };
        let fact = if part.is_some() { Fact::Holds(shown) } else { Fact::Lacks };
        let found = Cause { path, ..cause(address, fact, self.place(span)) };
        // A variable's type constraint can give one type to all elements.
        let is_converted = aim.aspect == Aspect::Type && matches!(node.kind, Kind::Variable(_));
        self.sourced(found, &site, expr, &if is_converted { aim.whole() } else { aim.clone() })
    }

    /// Adds what an expression is made from. With nothing else to blame, that is its text.
    pub(super) fn sourced(&mut self, found: Cause, site: &Site, expr: &Expr, aim: &Aim) -> Cause {
        let mut links = Links::default();
        self.trace(site, expr, aim, &mut links);
        if !links.is_empty() {
            return if aim.is_edit() { found.one_of(links) } else { found.all_of(links) };
        }
        if aim.quest == Quest::Upstream {
            return self.sourced(
                found,
                site,
                expr,
                &Aim { quest: Quest::Edit(None), ..aim.clone() },
            );
        }
        self.written(site, expr.span(), aim, &mut links);
        found.all_of(links)
    }

    /// What the caller of a module gives for a variable, and where that stands.
    fn argument(&self, inside: &Site, name: &Str) -> Option<(Site, &'e Expr)> {
        let blueprint = self.evidence.blueprint;
        let call = blueprint.project.config.call(inside.now.module)?;
        let outside = self.site(&inside.now.addr.parent()?, &inside.owner)?;
        let vertex = blueprint.find(outside.now.module, &Item::Call(call.name.clone()))?;
        let owner = format!("{}.{name}", blueprint.graph[vertex].address(&outside.now.addr));
        let rekeying = self.evidence.rekeyed.get(&inside.now.addr).copied();
        let instance = (vertex, &inside.now.each.key);
        let site = self.instance_site(outside.owned_by(owner), instance, rekeying);
        Some((site, &call.arguments.get(name)?.expr))
    }

    /// The instances that an aim at a whole block is about, each with the aim within it.
    fn instances(&self, vertex: Vertex, sides: &Sides, aim: &Aim) -> Vec<(InstanceKey, Aim)> {
        let repetition = self.evidence.blueprint.graph[vertex].repetition();
        let key = |step: &Step| match (repetition, step) {
            (Some(Repetition::Count(_)), Step::Index(index)) => Some(InstanceKey::Int(*index)),
            (Some(Repetition::Count(_)), Step::Key(text)) => {
                text.parse().ok().map(InstanceKey::Int)
            }
            (_, Step::Attribute(name) | Step::Key(name)) => Some(InstanceKey::String(name.clone())),
            (_, Step::Index(index)) => Some(InstanceKey::String(index.to_string().into())),
            (_, Step::Element(_)) => None,
        };
        if !matches!(repetition, Some(Repetition::Count(_) | Repetition::ForEach(_))) {
            return vec![(InstanceKey::None, aim.clone())];
        }
        if let Some((first, rest)) = aim.path.split_first() {
            return Vec::from_iter(key(first).map(|key| (key, aim.along(rest))));
        }
        let whole = aim.whole();
        let lost = sides.then.iter().flat_map(Value::steps).map(|(step, _)| step);
        let lost =
            lost.filter(|step| sides.now.as_ref().is_none_or(|now| now.child(step).is_none()));
        let steps = sides.now.iter().flat_map(Value::steps).map(|(step, _)| step).chain(lost);
        let concerned = steps.filter(|step| whole.along([step.clone()]).concerns(sides));
        concerned.filter_map(|step| Some((key(&step)?, whole.clone()))).collect()
    }

    fn module(&mut self, site: &Site, call: Str, aim: &Aim, links: &mut Links) -> Option<()> {
        let blueprint = self.evidence.blueprint;
        let vertex = blueprint.find(site.now.module, &Item::Call(call.clone()))?;
        let result = blueprint.find(site.now.module, &Item::CallResult(call.clone()))?;
        if aim.is_edit() && aim.path.is_empty() {
            let repetition = blueprint.graph[vertex].repetition().and_then(Repetition::expr);
            let outside = Site {
                each: None,
                bound: None,
                ..site.owned_by(blueprint.graph[vertex].address(&site.now.addr))
            };
            repetition.into_iter().for_each(|expr| self.trace(&outside, expr, &aim.whole(), links));
            if aim.aspect == Aspect::Size {
                return Some(());
            }
        }
        for (key, aim) in self.instances(vertex, &self.cell(site, result), aim) {
            if links.has_more {
                break;
            }
            let inside = self.site(&site.now.addr.child(call.clone(), key.clone()), "");
            let exists = |inside: &Site| inside.then.is_some();
            let Some(inside) =
                inside.filter(|it| exists(it) && !(aim.seeks_presence() && aim.path.is_empty()))
            else {
                self.link(Question::Repetition(site.now.addr.clone(), vertex, key), links);
                continue;
            };
            match aim.path.split_first() {
                Some((Step::Attribute(name) | Step::Key(name), rest)) => {
                    self.named(&inside, Item::Output(name.clone()), aim.along(rest), links);
                }
                _ => {
                    for name in blueprint.project.config[inside.now.module].module.outputs.keys() {
                        self.named(&inside, Item::Output(name.clone()), aim.whole(), links);
                    }
                }
            }
        }
        Some(())
    }

    fn resource(&mut self, site: &Site, resource: Resource, aim: &Aim, links: &mut Links) {
        let evidence = self.evidence;
        let vertex = evidence.blueprint.find(site.now.module, &Item::Resource(resource.clone()));
        let Some(vertex) = vertex.filter(|_| resource.mode != Mode::Ephemeral) else { return };
        let resource = AbsResource { module: site.now.addr.clone(), resource };
        for (key, aim) in self.instances(vertex, &self.cell(site, vertex), aim) {
            if links.has_more {
                break;
            }
            self.instance(&resource.instance(key), &aim, links);
        }
    }

    fn instance(&mut self, addr: &ResourceInstance, aim: &Aim, links: &mut Links) {
        let plan = self.evidence.plan;
        let change = plan.position_of(addr).map(|at| (at, plan.changes[at].action));
        let is_whole = aim.path.is_empty();
        match change {
            Some((at, Action::Create)) if is_whole => self.link(Question::Object(at), links),
            // The stored objects are what an edit is measured against.
            _ if aim.is_edit() => {}
            Some((at, action)) if !action.leaves_object() || is_whole && action != Action::NoOp => {
                self.link(Question::Object(at), links);
            }
            _ => self.differences(addr, aim, links),
        }
    }
}

pub fn is_set(sides: &Sides) -> bool {
    sides.now.as_ref().is_some_and(|value| matches!(value.data(), Data::Set(_)))
}
