//! Why one attribute of an object changes, or is unknown.

use std::cell::OnceCell;
use std::rc::Rc;

use terrane_addr::{Mode, ResourceInstance};
use terrane_plan::explanation::{Cause, CauseId, Fact};
use terrane_plan::{Action, Change, Vertex};
use terrane_provider::builtin;
use terrane_value::{Data, Marks, Path, Step, Value};

use super::aim::{Aim, Exposure, Quest, Sides, locate, nothing, step_of, tellable};
use super::site::Site;
use super::{Explainer, Linked, Links, MAX_LINKS, Question, cause};
use crate::blueprint::{Kind, ResourceNode};
use crate::likeness::{alike, fills, is_blank};

/// The versions of an object, each null where there is none, and its arguments.
pub struct Record<'e> {
    addr: ResourceInstance,
    change: Option<(usize, &'e Change)>,
    vertex: Vertex,
    pub node: &'e ResourceNode<'e>,
    pub site: Site,
    /// Before the refresh. For a data source, its earlier answer.
    stored: Value,
    before: Value,
    after: Value,
    config: Sides,
    arguments: OnceCell<Vec<Path>>,
}

impl Record<'_> {
    fn action(&self) -> Action {
        self.change.map_or(Action::NoOp, |(_, change)| change.action)
    }

    /// Whether the configuration leaves a part to the provider.
    fn is_left_open(&self, path: &Path) -> bool {
        let is_unset = |path: &[Step]| self.config.at(path).now.is_none_or(|it| is_blank(&it));
        let prefixes = (1..=path.0.len()).rev().map(|length| Path(path.0[..length].to_vec()));
        let mut attributes = prefixes
            .filter_map(|prefix| Some((self.node.schema.block.attribute_at(&prefix)?, prefix)));
        match attributes.next() {
            Some((attribute, prefix)) => attribute.computed && is_unset(&prefix.0),
            None => is_unset(&path.0) && !is_blank(&part(&self.after, path)),
        }
    }

    /// The arguments that change. Of an object that is new or unread, those that are unknown.
    pub fn arguments(&self) -> &[Path] {
        self.arguments.get_or_init(|| {
            if matches!(self.action(), Action::Create | Action::Read) {
                let all = self.config.now.iter().flat_map(Value::steps);
                let unknown = all.filter(|(_, value)| !value.is_wholly_known());
                return unknown.map(|(step, _)| Path(vec![step])).collect();
            }
            let mut paths = changed_paths(&self.before, &self.after, &Path::default());
            let is_noise = |path: &Path| {
                let [before, after] = [&self.before, &self.after].map(|side| part(side, path));
                self.action().is_replace() && alike(&after, &before)
            };
            paths.retain(|path| !self.is_left_open(path) && !is_noise(path));
            paths
        })
    }

    /// The parts that change, of those that the provider will not update.
    pub fn forcing(&self) -> Vec<Path> {
        let named = self.change.iter().flat_map(|(_, change)| &change.replace_paths);
        let narrowed = named.flat_map(|path| {
            let in_set = path.0.iter().position(|step| matches!(step, Step::Element(_)));
            let path = self.tellable(&path.0[..in_set.unwrap_or(path.0.len())]);
            let mut changed = changed_paths(&self.before, &self.after, &path);
            // The provider forgets what it computed only because the object is replaced.
            changed.retain(|path| !self.is_left_open(path));
            if changed.is_empty() { vec![path] } else { changed }
        });
        narrowed.collect()
    }

    fn tellable(&self, path: &[Step]) -> Path {
        let mut told = tellable(&self.after, path);
        if let Some(secret) = (0..told.0.len()).find(|&end| {
            locate(&self.before, &path[..end]).is_some_and(|it| !it.marks().is_empty())
        }) {
            told.0.truncate(secret);
        }
        told
    }
}

fn part(object: &Value, path: &Path) -> Value {
    locate(object, &path.0).unwrap_or_else(nothing)
}

/// The innermost parts under a path that differ, but none within a secret or a set.
pub fn changed_paths(before: &Value, after: &Value, under: &Path) -> Vec<Path> {
    fn collect(before: &Value, after: &Value, here: &mut Path, found: &mut Vec<Path>) {
        let is_open = before.marks().is_empty() && after.marks().is_empty();
        let descends = match (before.data(), after.data()) {
            _ if before == after && after.is_wholly_known() => return,
            _ if is_blank(before) && is_blank(after) && before.is_null() == after.is_null() => {
                return;
            }
            (Data::Object(_) | Data::Map(_), Data::Object(_) | Data::Map(_)) => is_open,
            (Data::List(old) | Data::Tuple(old), Data::List(new) | Data::Tuple(new)) => {
                is_open && old.len() == new.len()
            }
            _ => false,
        };
        let count = found.len();
        let lost = before.steps().map(|(step, _)| step).filter(|step| after.child(step).is_none());
        for step in after.steps().map(|(step, _)| step).chain(lost).take_while(|_| descends) {
            let [old, new] =
                [before, after].map(|it| it.child(&step).cloned().unwrap_or_else(nothing));
            here.0.push(step);
            collect(&old, &new, here, found);
            here.0.pop();
        }
        if !descends || found.len() == count && !before.same(after) && !here.is_empty() {
            found.push(here.clone());
        }
    }
    let mut found = Vec::new();
    collect(&part(before, under), &part(after, under), &mut under.clone(), &mut found);
    found
}

/// `terraform_data` copies its input to its output without the marks.
pub fn with_echoes_marked<const N: usize>(addr: &ResourceInstance, all: [Value; N]) -> [Value; N] {
    let has_secret =
        |object: &Value| object.get("input").is_some_and(|it| !it.deep_marks().is_empty());
    if addr.resource.type_name != builtin::TYPE_NAME || !all.iter().any(has_secret) {
        return all;
    }
    let output = [Path(vec![Step::Attribute("output".into())])];
    all.map(|object| object.with_marked_paths(&output, Marks::SENSITIVE))
}

/// A part's two values. If one is a secret, the other may be the same one.
pub fn versions(before: &Value, after: &Value, path: &Path) -> (Value, Value) {
    let (before, after) = (part(before, path), part(after, path));
    let marks = before.deep_marks() | after.deep_marks();
    (before.with_marks(marks), after.with_marks(marks))
}

impl<'e> Explainer<'e> {
    pub(super) fn record(&mut self, addr: &ResourceInstance) -> Option<Rc<Record<'e>>> {
        if let Some(known) = self.records.get(addr) {
            return known.clone();
        }
        let record = self.gather(addr).map(Rc::new);
        self.records.insert(addr.clone(), record.clone());
        record
    }

    fn gather(&self, addr: &ResourceInstance) -> Option<Record<'e>> {
        let evidence = self.evidence;
        let (vertex, node) = evidence.blueprint.find_resource(&addr.config())?;
        let outside = self.site(&addr.module, addr.abs_resource())?;
        let cell = self.cell(&outside, vertex).at(&Vec::from_iter(step_of(&addr.key)));
        let stored = cell.then.filter(Value::is_known).unwrap_or_else(nothing);
        let after = cell.now.unwrap_or_else(nothing);
        let change = evidence.plan.position_of(addr).map(|at| (at, &evidence.plan.changes[at]));
        let before = match (node.mode(), change) {
            (Mode::Managed, Some((_, change))) => change.before.clone(),
            (Mode::Managed, None) => after.clone(),
            _ => stored.clone(),
        };
        let [stored, before, after] = with_echoes_marked(addr, [stored, before, after]);
        let config = Sides {
            then: evidence.then.config(addr, vertex),
            now: evidence.now.config(addr, vertex),
        };
        let site = self.instance_site(outside, vertex, &addr.key);
        let (addr, arguments) = (addr.clone(), OnceCell::new());
        Some(Record { addr, change, vertex, node, site, stored, before, after, config, arguments })
    }

    /// Links to the parts under a path that are not as they were stored.
    pub(super) fn differences(
        &mut self,
        addr: &ResourceInstance,
        path: &[Step],
        only_unknown: bool,
        links: &mut Links,
    ) {
        let Some(record) = self.record(addr) else { return };
        let under = record.tellable(path);
        let changed = changed_paths(&record.stored, &record.after, &under);
        let is_wanted = |path: &Path| !only_unknown || !part(&record.after, path).is_wholly_known();
        for path in changed.into_iter().filter(is_wanted) {
            self.link(Question::Attribute(addr.clone(), path), links);
        }
    }

    pub(super) fn attribute(&mut self, addr: &ResourceInstance, path: Path) -> Cause {
        let Some(record) = self.record(addr) else {
            return Cause { path, ..cause(addr, Fact::Holds(None), None) };
        };
        let node = record.node;
        let argument = node.body.span_near(&path).filter(|_| !record.is_left_open(&path));
        let place = self.place(argument.unwrap_or(node.block.span));
        let found = |fact| Cause { path: path.clone(), ..cause(addr, fact, place.clone()) };
        let (before, after) = versions(&record.before, &record.after, &path);
        let exposure = if after.marks().is_empty() { Exposure::Open } else { Exposure::Hidden };
        let mut links = Links::default();
        if record.before.is_null() || record.action() == Action::Read {
            self.arrival(&record, &Aim::new(&path, Quest::Unknown, exposure), &mut links);
            return found(Fact::Holds(Some(after))).all_of(links);
        }
        let (stored, live) = versions(&record.stored, &record.before, &path);
        let has_drifted = !record.stored.is_null() && !stored.same(&live);
        let drift = Fact::Drifted {
            before: stored.with_marks(after.marks()),
            after: live.with_marks(after.marks()),
        };
        let forces_replacement = record.change.is_some_and(|(_, change)| {
            change.replace_paths.iter().any(|it| path.starts_with(it) || it.starts_with(&path))
        });
        if before.same(&after) && !forces_replacement {
            return found(if has_drifted { drift } else { Fact::Sensitivity });
        }
        let is_restored = has_drifted && alike(&after, &stored);
        let found = found(Fact::Changes { before, after, forces_replacement });
        if has_drifted {
            self.link(Question::Root(addr.to_string(), path.clone(), drift, None), &mut links);
        }
        if is_restored {
            return found.all_of(links);
        }
        let found = match record.is_left_open(&path) {
            true => self.computed(found, &record, forces_replacement),
            false => {
                let aim = Aim::new(&path, Quest::Upstream, exposure);
                let was = if record.stored.is_null() { live } else { stored };
                self.derive(found, (&record.config, was), &aim, |this, aim, links| {
                    this.body(&record.site, (&node.body, node.block.span), aim, links);
                })
            }
        };
        match (found.because.is_empty(), has_drifted) {
            (true, true) => found.all_of(links),
            (true, false) => self.left_to_provider(found, &record),
            (false, true) => self.after_drift(found, links),
            (false, false) => found,
        }
    }

    /// Drift is a cause for sure, whatever the doubt among the others.
    fn after_drift(&mut self, found: Cause, mut drift: Links) -> Cause {
        if found.one_of {
            drift.add(self.keep(Cause { fact: Fact::Holds(None), ..found.clone() }));
        } else {
            drift.extend(&Links { ids: found.because.clone(), has_more: found.has_more });
        }
        Cause { one_of: false, ..found.all_of(drift) }
    }

    /// Links to what makes an expression give another value than `was`: other objects, or an edit.
    pub(super) fn derive(
        &mut self,
        found: Cause,
        (sides, was): (&Sides, Value),
        upstream: &Aim,
        trace: impl Fn(&mut Self, &Aim, &mut Links),
    ) -> Cause {
        let (mut links, mut edits) = (Links::default(), Links::default());
        if upstream.concerns(sides) {
            trace(self, upstream, &mut links);
        }
        let then = sides.at(&upstream.path).then.filter(Value::is_wholly_known);
        if links.is_empty() || then.is_some_and(|then| !fills(&then, &was)) {
            trace(self, &Aim { quest: Quest::Edit(Some(was)), ..upstream.clone() }, &mut edits);
        }
        if links.is_empty() {
            return found.one_of(edits);
        }
        if !edits.is_empty() {
            let besides = Cause { fact: Fact::Besides, place: None, ..found.clone() };
            links.add(self.keep(besides.one_of(edits)));
        }
        found.all_of(links)
    }

    /// For a part of an object that is yet to be created or read.
    fn arrival(&mut self, record: &Record, aim: &Aim, links: &mut Links) {
        let node = record.node;
        let is_unknown_argument = aim.concerns(&record.config);
        if is_unknown_argument {
            self.body(&record.site, (&node.body, node.block.span), aim, links);
        }
        match record.change {
            _ if is_unknown_argument && !aim.path.is_empty() => {}
            Some((position, _)) => self.link(Question::Object(position), links),
            None if node.mode() == Mode::Data => {
                let fact = Fact::Answer { is_first: true };
                self.root(&record.addr, fact, Some(node.block.span), links);
            }
            None => self.root(&record.addr, Fact::New, Some(node.block.span), links),
        }
    }

    /// For a part that the provider fills in, and has changed along with something else.
    fn computed(&mut self, found: Cause, record: &Record, forces_replacement: bool) -> Cause {
        let mut links = Links::default();
        if let Some((position, change)) = record.change
            && change.action.is_replace()
            && !forces_replacement
        {
            self.link(Question::Object(position), &mut links);
            return found.all_of(links);
        }
        let after = part(&record.after, &found.path);
        let ask = |path: &Path| Question::Attribute(record.addr.clone(), path.clone());
        // As `tags_all["a"]` copies `tags["a"]`.
        let copied = record.arguments().iter().find(|path| {
            found.path.0.len() > 1
                && path.0.get(1..) == found.path.0.get(1..)
                && alike(&part(&record.after, path), &after)
        });
        if let Some(path) = copied {
            self.link(ask(path), &mut links);
        } else if !self.provider_default(record, &found, &after, &mut links) {
            let arguments = record.arguments().iter();
            arguments.take(MAX_LINKS + 1).for_each(|path| self.link(ask(path), &mut links));
            if !links.is_empty() && after.is_known() && record.node.mode() == Mode::Managed {
                links.add(self.chosen(&found, record));
            }
        }
        found.one_of(links)
    }

    /// Traces a map entry that the provider's own block has too, as with default tags.
    fn provider_default(
        &mut self,
        record: &Record,
        found: &Cause,
        value: &Value,
        links: &mut Links,
    ) -> bool {
        let (blueprint, provider) = (self.evidence.blueprint, &record.node.provider);
        let (Some(key @ Step::Key(_)), Some(vertex)) =
            (found.path.0.last(), blueprint.find_provider(provider))
        else {
            return false;
        };
        let Kind::Provider(node) = &blueprint.graph[vertex].kind else { return false };
        let site = self.site(&provider.module.unkeyed(), provider.provider.short());
        let Some((site, body)) = site.zip(node.body.as_ref()) else { return false };
        let sides =
            self.on_both_sides(&site, |scope| Some(body.evaluate(scope, &mut Default::default())));
        let mut path = Path::default();
        if !sides.now.as_ref().is_some_and(|config| find_entry(config, key, value, &mut path)) {
            return false;
        }
        let aim = Aim::new(&path, Quest::Upstream, Exposure::Open);
        let was = part(&record.stored, &found.path);
        let traced = self.derive(found.clone(), (&sides, was), &aim, |this, aim, links| {
            this.body(&site, (body, node.span), aim, links);
        });
        traced.because.into_iter().for_each(|id| links.add(id));
        !links.is_empty()
    }

    fn left_to_provider(&mut self, found: Cause, record: &Record) -> Cause {
        let mut links = Links::default();
        links.add(self.chosen(&found, record));
        found.all_of(links)
    }

    fn chosen(&mut self, found: &Cause, record: &Record) -> CauseId {
        let place = self.place(self.evidence.blueprint.graph[record.vertex].span);
        let (fact, path) = match record.node.mode() {
            Mode::Data => (Fact::Answer { is_first: false }, Path::default()),
            _ => (Fact::Provider, found.path.clone()),
        };
        self.ask(Question::Root(found.subject.clone(), path, fact, place))
    }
}

/// Whether a value holds this entry anywhere outside a secret. If so, `path` is left leading to it.
fn find_entry(within: &Value, key: &Step, value: &Value, path: &mut Path) -> bool {
    within.marks().is_empty()
        && value.marks().is_empty()
        && within.steps().any(|(step, child)| {
            path.0.push(step);
            let is_found =
                path.0.last() == Some(key) && child == value || find_entry(child, key, value, path);
            if !is_found {
                path.0.pop();
            }
            is_found
        })
}
