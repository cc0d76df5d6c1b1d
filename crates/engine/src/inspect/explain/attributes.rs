//! Why one attribute of an object changes, or is unknown.

use terrane_addr::{Mode, ResourceInstance};
use terrane_plan::Action;
use terrane_plan::explanation::{Cause, CauseId, Fact};
use terrane_value::{Marks, Path, Step, Value};

use super::aim::{Aim, Aspect, Exposure, Quest, Sides};
use super::record::{Record, changed_paths, part, versions};
use super::{Explainer, Linked, Links, Question, cause};
use crate::blueprint::Kind;
use crate::inspect::likeness::{alike, fills};

impl Explainer<'_> {
    /// Links to the parts under a path that are not as they were stored.
    pub(super) fn differences(&mut self, addr: &ResourceInstance, aim: &Aim, links: &mut Links) {
        let Some(record) = self.record(addr) else { return };
        let under = record.tellable(&aim.path);
        let mut changed = changed_paths(&record.stored, &record.after, &under);
        if aim.exposure == Exposure::Hidden && !changed.is_empty() && !under.is_empty() {
            changed = vec![under];
        }
        let is_wanted = |path: &Path| {
            aim.quest != Quest::Unknown || !part(&record.after, path).is_wholly_known()
        };
        for path in changed.into_iter().filter(is_wanted) {
            let exposure = record.exposure(&path, aim.exposure);
            self.link(Question::Attribute(addr.clone(), path, exposure), links);
        }
    }

    /// Links to parts of an object that the plan lists.
    pub(super) fn attributes(
        &mut self,
        record: &Record,
        paths: impl IntoIterator<Item = Path>,
        reader: Exposure,
        links: &mut Links,
    ) {
        for path in paths {
            if links.has_more {
                break;
            }
            let exposure = record.exposure(&path, reader);
            self.link(Question::Attribute(record.addr.clone(), path, exposure), links);
        }
    }

    pub(super) fn attribute(
        &mut self,
        addr: &ResourceInstance,
        path: Path,
        exposure: Exposure,
    ) -> Cause {
        let Some(record) = self.record(addr) else {
            return Cause { path, ..cause(addr, Fact::Holds(None), None) };
        };
        let node = record.node;
        let argument = node.body.span_near(&path).filter(|_| !record.is_left_open(&path));
        let place = self.place(argument.unwrap_or(node.block.span));
        let found = |fact| Cause { path: path.clone(), ..cause(addr, fact, place.clone()) };
        let (before, after) = versions(&record.before, &record.after, &path);
        let marks = if exposure == Exposure::Open { Marks::empty() } else { Marks::SENSITIVE };
        let (before, after) = (before.with_marks(marks), after.with_marks(marks));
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
            true => self.computed(found, &record, exposure, forces_replacement),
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
            (true, false) => self.unexplained(found, &record),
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
            // Where only the type changes, the old value tells nothing apart.
            let now = sides.at(&upstream.path).now.filter(|now| !now.is_null() && !was.is_null());
            let is_retyped = now.is_some_and(|now| now.ty() != was.ty() && alike(&now, &was));
            let quest = Quest::Edit((!is_retyped).then_some(was));
            let aspect = if is_retyped { Aspect::Type } else { Aspect::Value };
            trace(self, &Aim { quest, aspect, ..upstream.clone() }, &mut edits);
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
    fn computed(
        &mut self,
        found: Cause,
        record: &Record,
        exposure: Exposure,
        forces_replacement: bool,
    ) -> Cause {
        let mut links = Links::default();
        if let Some((position, change)) = record.change
            && change.action.is_replace()
            && !forces_replacement
        {
            self.link(Question::Object(position), &mut links);
            return found.all_of(links);
        }
        let after = part(&record.after, &found.path);
        if let Some(path) = record.original(&found.path) {
            self.attributes(record, [path], exposure, &mut links);
        } else if exposure != Exposure::Open
            || !self.provider_default(record, &found, &after, &mut links)
        {
            let arguments = record.arguments().iter().cloned();
            self.attributes(record, arguments, exposure.max(Exposure::Veiled), &mut links);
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

    /// With nothing else to blame: the text, or the provider if the text agrees with the object.
    fn unexplained(&mut self, found: Cause, record: &Record) -> Cause {
        let mut links = Links::default();
        let configured =
            record.config.at(&found.path.0).now.filter(|_| !record.is_left_open(&found.path));
        match configured.is_some_and(|it| !alike(&it, &part(&record.before, &found.path))) {
            true => links.add(self.ask(Question::Root(
                found.subject.clone(),
                found.path.clone(),
                Fact::Written,
                found.place.clone(),
            ))),
            false => links.add(self.chosen(&found, record)),
        }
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
