//! The versions of one object, and the parts in which they differ.

use std::cell::OnceCell;
use std::rc::Rc;

use terrane_addr::{Mode, ResourceInstance};
use terrane_config::IgnoreChanges;
use terrane_plan::{Action, Change, Vertex};
use terrane_provider::{Member, echoed_argument};
use terrane_value::{Data, Marks, Path, Step, Value};

use super::Explainer;
use super::aim::{Exposure, Sides, locate, nothing, step_of, tellable};
use super::site::Site;
use crate::blueprint::ResourceNode;
use crate::inspect::likeness::{alike, is_blank};

/// The versions of an object, each null where there is none, and its arguments.
pub struct Record<'e> {
    pub addr: ResourceInstance,
    pub change: Option<(usize, &'e Change)>,
    pub vertex: Vertex,
    pub node: &'e ResourceNode<'e>,
    pub site: Site,
    /// Before the refresh. For a data source, its earlier answer.
    pub stored: Value,
    pub before: Value,
    pub after: Value,
    pub config: Sides,
    arguments: OnceCell<Vec<Path>>,
}

impl Record<'_> {
    pub fn action(&self) -> Action {
        self.change.map_or(Action::NoOp, |(_, change)| change.action)
    }

    /// Whether the configuration leaves a part to the provider.
    pub fn is_left_open(&self, path: &Path) -> bool {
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
                let paths = unknown.map(|(step, _)| Path(vec![step]));
                return paths.filter(|path| !part(&self.after, path).is_wholly_known()).collect();
            }
            let mut paths = changed_paths(&self.before, &self.after, &Path::default());
            let is_noise = |path: &Path| {
                let [before, after] = [&self.before, &self.after].map(|side| part(side, path));
                self.action().is_replace() && (alike(&after, &before) || self.ignores(path))
            };
            paths.retain(|path| !self.is_left_open(path) && !is_noise(path));
            paths
        })
    }

    fn ignores(&self, path: &Path) -> bool {
        match &self.node.block.lifecycle.ignore_changes {
            IgnoreChanges::All => true,
            IgnoreChanges::Paths(ignored) => ignored.iter().any(|it| path.starts_with(&it.path)),
        }
    }

    /// The argument that a part is a copy of, as `tags_all["a"]` is of `tags["a"]`.
    pub fn original(&self, copy: &Path) -> Option<Path> {
        let (_, within) = copy.0.split_first().filter(|(_, within)| !within.is_empty())?;
        let items = self.node.body.items().iter();
        let mut paths =
            items.map(|item| Path([&[Step::Attribute(item.name.clone())], within].concat()));
        paths.find(|path| {
            let [before, after] = [&self.before, &self.after].map(|side| part(side, path));
            path != copy && !before.same(&after) && alike(&after, &part(&self.after, copy))
        })
    }

    /// What an update changes, less what the provider merely copies or works out again.
    pub fn updates(&self) -> Vec<Path> {
        let changed = changed_paths(&self.before, &self.after, &Path::default());
        let is_news = |path: &&Path| {
            !self.is_left_open(path)
                || part(&self.after, path).is_wholly_known() && self.original(path).is_none()
        };
        let news: Vec<_> = changed.iter().filter(is_news).cloned().collect();
        if news.is_empty() { changed } else { news }
    }

    /// How much may be told of a part, for a reader that has this exposure.
    pub fn exposure(&self, path: &Path, reader: Exposure) -> Exposure {
        let member = match path.0.first() {
            Some(Step::Attribute(name)) => self.node.schema.block.member(name),
            _ => None,
        };
        let is_write_only = member.is_some_and(|member| match member {
            Member::Attribute(attribute) if attribute.write_only => true,
            _ => member.inside().is_some_and(|(_, block)| block.has_write_only()),
        });
        let has_secret = [&self.stored, &self.before, &self.after]
            .iter()
            .any(|side| !part(side, path).deep_marks().is_empty());
        match reader {
            _ if is_write_only || has_secret => Exposure::Hidden,
            // A plan shows a changed object, but not a data source that it has read.
            Exposure::Veiled | Exposure::Hashed if self.action() != Action::NoOp => Exposure::Open,
            reader => reader,
        }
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

    pub fn tellable(&self, path: &[Step]) -> Path {
        let mut told = tellable(&self.after, path);
        if let Some(secret) = (0..told.0.len()).find(|&end| {
            locate(&self.before, &path[..end]).is_some_and(|it| !it.marks().is_empty())
        }) {
            told.0.truncate(secret);
        }
        told
    }
}

pub fn part(object: &Value, path: &Path) -> Value {
    locate(object, &path.0).unwrap_or_else(nothing)
}

/// The innermost parts under a path that differ, but none within a secret or a set.
pub fn changed_paths(before: &Value, after: &Value, under: &Path) -> Vec<Path> {
    fn collect(before: &Value, after: &Value, here: &mut Path, found: &mut Vec<Path>) {
        let is_open = before.marks().is_empty() && after.marks().is_empty();
        let descends = match (before.data(), after.data()) {
            _ if before == after && after.is_wholly_known() => return,
            _ if before.is_null() && after.is_null() => return,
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

/// Some types copy an argument without its marks.
pub fn with_echoes_marked<const N: usize>(addr: &ResourceInstance, all: [Value; N]) -> [Value; N] {
    let Some((source, copy)) = echoed_argument(&addr.resource.type_name) else { return all };
    if !all.iter().filter_map(|object| object.get(source)).any(|it| !it.deep_marks().is_empty()) {
        return all;
    }
    let copy = [Path(vec![Step::Attribute(copy.into())])];
    all.map(|object| object.with_marked_paths(&copy, Marks::SENSITIVE))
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
        let rekeying = change.map(|(_, change)| change);
        let rekeying = rekeying.filter(|it| it.moved_from.iter().any(|from| from.key != addr.key));
        let site = self.instance_site(outside, (vertex, &addr.key), rekeying);
        let (addr, arguments) = (addr.clone(), OnceCell::new());
        Some(Record { addr, change, vertex, node, site, stored, before, after, config, arguments })
    }
}
