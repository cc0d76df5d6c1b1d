//! Which nodes and stored objects a plan covers, given its mode and `-target` or `-exclude`.

mod patterns;

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_addr::{ConfigResource, InstanceKey, Mode, Pattern, ResourceInstance};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_plan::{Action, Change, PlanMode, Selection, Vertex};

use self::patterns::may_select;
use super::group::Group;
use super::moves::Origins;
use crate::PlanOptions;
use crate::blueprint::{Blueprint, Kind};

pub struct Coverage {
    selection: Selection,
    /// The blocks, declared or stored, of which the selection may name an instance.
    named: FxHashSet<ConfigResource>,
    /// By node: whether the selection takes it in.
    selected: Vec<bool>,
    /// By node: whether its value is needed.
    evaluated: Vec<bool>,
    /// By group of stored objects.
    refreshed: Vec<bool>,
    loaded: Vec<bool>,
    /// What a partial destroy takes down whole, for depending on a target, or must leave standing.
    entangled: FxHashSet<ConfigResource>,
}

impl Coverage {
    pub fn new(
        blueprint: &Blueprint,
        options: &PlanOptions,
        groups: &[Group],
        origins: &Origins,
        diags: &mut Diagnostics,
    ) -> Result<Coverage, Reported> {
        let selection = options.selection.clone();
        let named = named_blocks(blueprint, &selection, groups);
        let selected = select(blueprint, &selection, &named, groups);
        let is_selected = |group: &Group| match (group.vertex, &selection) {
            (Some(vertex), _) => selected[vertex.index()],
            (None, _) => {
                let provider = blueprint.find_provider(&group.provider);
                provider.is_none_or(|provider| selected[provider.index()])
                    && group.objects.iter().any(|object| selection.names(&object.addr))
            }
        };
        let refreshed: Vec<_> = groups.iter().map(is_selected).collect();
        let (evaluated, loaded) = (selected.clone(), refreshed.clone());
        let entangled = FxHashSet::default();
        let mut coverage =
            Coverage { selection, named, selected, evaluated, refreshed, loaded, entangled };
        if options.mode == PlanMode::Destroy {
            coverage.narrow_to_destruction(blueprint, groups, options.skip_refresh);
        }
        for (_, group) in groups.iter().enumerate().filter(|(at, _)| coverage.loaded[*at]) {
            group.check_provider(blueprint, diags);
        }
        coverage.check_moves(origins, diags)?;
        Ok(coverage)
    }

    /// Covers just these nodes, and the objects that have moved, which only a provider can convert.
    pub fn of_nodes(selected: Vec<bool>, groups: &[Group], origins: &Origins) -> Coverage {
        let is_covered = |group: &Group| {
            group.vertex.is_some_and(|vertex| selected[vertex.index()])
                || group.objects.iter().any(|object| origins.contains_key(&object.addr))
        };
        let loaded: Vec<_> = groups.iter().map(is_covered).collect();
        Coverage {
            selection: Selection::Only(Vec::new()),
            named: FxHashSet::default(),
            evaluated: selected.clone(),
            selected,
            refreshed: loaded.clone(),
            loaded,
            entangled: FxHashSet::default(),
        }
    }

    /// Destroying needs the configuration only for providers and, in order to refresh them, for
    /// data sources and outputs.
    fn narrow_to_destruction(
        &mut self,
        blueprint: &Blueprint,
        groups: &[Group],
        skip_refresh: bool,
    ) {
        self.entangled = entangled(blueprint, &self.selection, groups);
        let doomed = |group: &Group| group.objects.iter().any(|object| self.destroys(&object.addr));
        self.loaded = groups
            .iter()
            .zip(&self.refreshed)
            .map(|(group, &read)| read || doomed(group))
            .collect();
        let loaded = groups.iter().zip(&self.loaded).filter(|(_, loaded)| **loaded);
        let providers = loaded.filter_map(|(group, _)| blueprint.find_provider(&group.provider));
        let refreshable = blueprint.graph.iter().filter(|(vertex, node)| {
            let observable = match &node.kind {
                Kind::Resource(resource) => resource.mode() == Mode::Data && !skip_refresh,
                Kind::Output(_) => node.module.0 == 0 && !skip_refresh,
                Kind::Variable(_) => node.module.0 == 0,
                _ => false,
            };
            observable && self.selected[vertex.index()]
        });
        self.evaluated =
            blueprint.graph.reach(providers.chain(refreshable.map(|(vertex, _)| vertex)));
        for (position, group) in groups.iter().enumerate() {
            self.loaded[position] |=
                group.vertex.is_some_and(|vertex| self.evaluated[vertex.index()]);
        }
    }

    /// The stored state would otherwise change at addresses that the user did not ask about.
    fn check_moves(&self, origins: &Origins, diags: &mut Diagnostics) -> Result<(), Reported> {
        let ends = origins.iter().flat_map(|(to, origin)| [to, &origin.addr]);
        let left_out = ends.filter(|addr| !self.selection.names(addr));
        let mut missing: Vec<_> =
            left_out.map(|addr| format!("\n  {}", addr.abs_resource())).collect();
        missing.sort();
        missing.dedup();
        if missing.is_empty() {
            return Ok(());
        }
        let detail = format!(
            "Objects have moved, and a partial plan must cover both ends of each move. Plan without \
             -target or -exclude, or let them cover:{}",
            missing.concat()
        );
        Err(diags.fail(Diagnostic::error("Moved resource instances excluded by targeting", detail)))
    }

    pub fn selects(&self, vertex: Vertex) -> bool {
        self.selected[vertex.index()]
    }

    pub fn evaluates(&self, vertex: Vertex) -> bool {
        self.evaluated[vertex.index()]
    }

    pub fn loads(&self, group: usize) -> bool {
        self.loaded[group]
    }

    pub fn refreshes(&self, group: usize) -> bool {
        self.refreshed[group]
    }

    /// For an instance of a selected resource. One that only a target depends on is covered whole.
    pub fn covers(&self, addr: &ResourceInstance) -> bool {
        match &self.selection {
            Selection::Only(_) if !self.selection.names(addr) => {
                !self.named.contains(&addr.config())
            }
            selection => selection.names(addr),
        }
    }

    /// The peers plan every instance of a resource that a target depends on, but apply only those
    /// that it names, where it names each by a literal key. This gives the others.
    pub fn spared<'c>(
        &self,
        blueprint: &Blueprint,
        changes: &'c [Change],
    ) -> FxHashSet<&'c ResourceInstance> {
        if !matches!(self.selection, Selection::Only(_)) {
            return FxHashSet::default();
        }
        let mut picked: FxHashMap<Vertex, FxHashSet<Option<&InstanceKey>>> = FxHashMap::default();
        for pick in blueprint
            .picks
            .iter()
            .filter(|pick| pick.from != pick.resource && self.evaluates(pick.from))
        {
            picked.entry(pick.resource).or_default().insert(pick.key.as_ref());
        }
        let calls = blueprint.graph.iter().filter(|(vertex, node)| {
            matches!(node.kind, Kind::CallResult(_)) && self.evaluates(*vertex)
        });
        calls
            .flat_map(|(call, _)| blueprint.graph.waits(call))
            .for_each(|inside| _ = picked.remove(inside));
        let writes = changes
            .iter()
            .filter(|change| change.action != Action::NoOp && change.action.leaves_object());
        let writes: Vec<_> = writes
            .filter_map(|change| {
                Some((blueprint.find_resource(&change.addr.config())?.0, &change.addr))
            })
            .collect();
        let changing: FxHashSet<_> =
            writes.iter().map(|(vertex, addr)| (*vertex, Some(&addr.key))).collect();
        picked.retain(|&vertex, keys| keys.iter().all(|&key| changing.contains(&(vertex, key))));
        let spared = writes.into_iter().filter(|(vertex, addr)| {
            !self.names(addr)
                && picked.get(vertex).is_some_and(|keys| !keys.contains(&Some(&addr.key)))
        });
        spared.map(|(_, addr)| addr).collect()
    }

    pub fn names(&self, addr: &ResourceInstance) -> bool {
        self.selection.names(addr)
    }

    pub fn destroys(&self, addr: &ResourceInstance) -> bool {
        match self.selection {
            Selection::All => true,
            Selection::Only(_) => self.names(addr) || self.entangled.contains(&addr.config()),
            Selection::Except(_) => self.names(addr) && !self.entangled.contains(&addr.config()),
        }
    }
}

fn named_blocks(
    blueprint: &Blueprint,
    selection: &Selection,
    groups: &[Group],
) -> FxHashSet<ConfigResource> {
    let (Selection::Only(targets) | Selection::Except(targets)) = selection else {
        return FxHashSet::default();
    };
    let declared = blueprint.resources().map(|(_, node)| node);
    let declared = declared.filter(|node| targets.iter().any(|it| may_select(blueprint, it, node)));
    let stored = groups.iter().filter(|group| {
        targets.iter().any(|target| match target {
            Pattern::Address(target) => target.may_contain(&group.addr),
            Pattern::Glob(glob) => group.objects.iter().any(|object| glob.contains(&object.addr)),
        })
    });
    declared.map(|node| &node.addr).chain(stored.map(|group| &group.addr)).cloned().collect()
}

fn select(
    blueprint: &Blueprint,
    selection: &Selection,
    named: &FxHashSet<ConfigResource>,
    groups: &[Group],
) -> Vec<bool> {
    let graph = &blueprint.graph;
    let matching = || -> Vec<Vertex> {
        let matched = blueprint.resources().filter(|(_, node)| named.contains(&node.addr));
        matched.map(|(vertex, _)| vertex).collect()
    };
    let undeclared = groups.iter().filter(|group| {
        group.vertex.is_none() && group.objects.iter().any(|object| selection.names(&object.addr))
    });
    let orphans_providers = undeclared.filter_map(|group| blueprint.find_provider(&group.provider));
    // A provider is configured only for the sake of its resources.
    let own_sake = |vertex: &Vertex| !matches!(graph[*vertex].kind, Kind::Provider(_));
    let mut wanted = match selection {
        Selection::All => {
            return graph.reach(graph.vertices().filter(own_sake).chain(orphans_providers));
        }
        Selection::Only(_) => {
            let mut wanted = matching();
            blueprint.add_trigger_needs(&mut wanted);
            wanted.extend(orphans_providers);
            wanted
        }
        Selection::Except(targets) => {
            let excluded = matching();
            let waiters = graph.reversed();
            let mut dropped =
                waiters.reach(excluded.iter().flat_map(|&vertex| waiters.waits(vertex)).copied());
            for vertex in excluded {
                // Where only some instances are excluded, the others are still planned.
                dropped[vertex.index()] |= blueprint.resource(vertex).is_some_and(|node| {
                    targets
                        .iter()
                        .any(|target| !target.has_keys() && may_select(blueprint, target, node))
                });
            }
            let is_kept = |vertex: &Vertex| !dropped[vertex.index()];
            let mut wanted =
                blueprint.resources().map(|(vertex, _)| vertex).filter(is_kept).collect();
            blueprint.add_trigger_needs(&mut wanted);
            wanted.extend(orphans_providers);
            wanted.retain(is_kept);
            wanted
        }
    };
    let reached = graph.reach(wanted.iter().copied());
    // An output is updated when all the resources behind it are.
    wanted.extend(blueprint.root_outputs().map(|(vertex, _)| vertex).filter(|&output| {
        let mut above = blueprint.ancestry().resources_above(output).peekable();
        above.peek().is_some() && above.all(|resource| reached[resource.index()])
    }));
    graph.reach(wanted)
}

/// With targets, what depends on them; with exclusions, what they depend on.
fn entangled(
    blueprint: &Blueprint,
    selection: &Selection,
    groups: &[Group],
) -> FxHashSet<ConfigResource> {
    let (Selection::Only(targets) | Selection::Except(targets)) = selection else {
        return FxHashSet::default();
    };
    let mut related: FxHashMap<ConfigResource, FxHashSet<ConfigResource>> = FxHashMap::default();
    let mut pending = Vec::new();
    for group in groups {
        // A dependency that has not been applied yet can spare an object, but never dooms one.
        let declared = group.vertex.filter(|_| matches!(selection, Selection::Except(_)));
        let configured = declared.map(|vertex| blueprint.dependencies(vertex)).unwrap_or_default();
        let stored = group.objects.iter().flat_map(|object| object.stored.dependencies.iter());
        for dependency in configured.iter().chain(stored).filter(|&other| *other != group.addr) {
            let (from, to) = match selection {
                Selection::Only(_) => (dependency, &group.addr),
                _ => (&group.addr, dependency),
            };
            related.entry(from.clone()).or_default().insert(to.clone());
        }
        if group
            .objects
            .iter()
            .any(|object| targets.iter().any(|target| target.contains(&object.addr)))
        {
            pending.push(group.addr.clone());
        }
    }
    let mut entangled = FxHashSet::default();
    while let Some(addr) = pending.pop() {
        let next = related.remove(&addr).into_iter().flatten();
        pending.extend(next.filter(|other| entangled.insert(other.clone())));
    }
    entangled
}
