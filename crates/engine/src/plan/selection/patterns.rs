//! Which blocks a pattern can select, and whether the addresses in the options match anything.

use rustc_hash::FxHashSet;
use terrane_addr::{
    ConfigResource, InstanceKey, Mode, ModulePath, Pattern, ResourceInstance, Target,
};
use terrane_config::Repetition;
use terrane_diag::{Diagnostic, Reported};
use terrane_plan::{PlanMode, Selection, Vertex};

use crate::blueprint::{Blueprint, ResourceNode};
use crate::eval::Shape;
use crate::plan::Planner;

pub fn may_select(blueprint: &Blueprint, pattern: &Pattern, node: &ResourceNode) -> bool {
    let (config, calls) = (blueprint.project.config, node.addr.module.names());
    pattern.may_contain(&node.addr, |depth| {
        let repetition = match calls.get(..=depth) {
            Some(names) => config
                .find(&ModulePath::from_names(names.iter().cloned()))
                .and_then(|module| Some(&config.call(module)?.repetition)),
            None => Some(&node.block.repetition),
        };
        matches!(repetition, Some(Repetition::Count(_) | Repetition::ForEach(_)))
    })
}

impl Planner<'_> {
    /// Before the walk, a key may match any instance that a block could have. After it, those are known.
    pub(in crate::plan) fn check_patterns(&self, is_walked: bool) -> Result<(), Reported> {
        let (flag, patterns) = self.selecting();
        let is_due = |pattern: &&Pattern| {
            pattern.glob().is_some()
                && self.is_unproven(pattern)
                && (!is_walked || pattern.has_keys())
        };
        let unproven = patterns.iter().filter(is_due);
        let unproven: Vec<_> =
            unproven.filter(|it| !self.stored().any(|addr| it.contains(addr))).collect();
        self.put_off.borrow_mut().unproven = unproven.iter().copied().cloned().collect();
        let selecting = unproven.into_iter().filter(|it| !self.is_declared(it, is_walked));
        let replacing = self.options.replace_matching.iter().filter(is_due).filter(|pattern| {
            !self.stored().any(|addr| addr.resource.mode == Mode::Managed && pattern.contains(addr))
        });
        let selecting = selecting.map(|it| unmatched(flag, it, "the configuration or the state"));
        let replacing = replacing.map(|it| unmatched("-replace", it, "the state"));
        self.run.report(selecting.chain(replacing).collect())
    }

    /// A mistyped exclusion spares nothing, so it is refused where that could cost an object.
    pub(in crate::plan) fn check_exclusions(&self) -> Result<(), Reported> {
        let Selection::Except(patterns) = &self.options.selection else { return Ok(()) };
        let changes = self.changes.borrow();
        let managed = changes.iter().filter(|it| it.addr.resource.mode == Mode::Managed);
        let doomed: FxHashSet<_> =
            managed.filter(|it| it.action.deletes()).map(|it| it.addr.config()).collect();
        if doomed.is_empty() {
            return Ok(());
        }
        let refusals = patterns.iter().filter_map(|address| {
            let fault = if self.names_no_block(address) {
                "is in neither the configuration nor the state, and this plan would destroy or replace objects"
            } else if self.misses_by_key(address, &doomed) {
                "matches no object, and this plan would destroy or replace some with other keys"
            } else {
                return None;
            };
            let detail = format!("{address} {fault}. Correct the address, or leave it out.");
            Some(Diagnostic::error("Nothing matches -exclude", detail))
        });
        self.run.report(refusals.collect())
    }

    fn misses_by_key(&self, pattern: &Pattern, doomed: &FxHashSet<ConfigResource>) -> bool {
        let Pattern::Address(target) = pattern else { return false };
        pattern.has_keys()
            && doomed.iter().any(|block| target.may_contain(block))
            && !self.stored().any(|addr| pattern.contains(addr))
            && !self.is_declared(pattern, true)
    }

    fn names_no_block(&self, pattern: &Pattern) -> bool {
        let Pattern::Address(target) = pattern else { return false };
        let config = self.run.blueprint().project.config;
        let is_declared = match target {
            Target::Module(module) => config.find(&module.path()).is_some(),
            _ => self.is_declared(pattern, false),
        };
        !is_declared && !self.groups.iter().any(|group| target.may_contain(&group.addr))
    }

    fn selecting(&self) -> (&'static str, &[Pattern]) {
        match &self.options.selection {
            Selection::All => ("", &[]),
            Selection::Only(patterns) => ("-target", patterns),
            Selection::Except(patterns) => ("-exclude", patterns),
        }
    }

    fn stored(&self) -> impl Iterator<Item = &ResourceInstance> {
        self.groups.iter().flat_map(|group| &group.objects).map(|it| &it.addr)
    }

    fn is_declared(&self, pattern: &Pattern, checks_keys: bool) -> bool {
        let blueprint = self.run.blueprint();
        let mut blocks = blueprint.resources().filter(|it| may_select(blueprint, pattern, it.1));
        blocks.any(|block| !checks_keys || self.may_have_instance(pattern, block))
    }

    /// The peers accept a plain address that matches nothing, so it is at least named.
    fn targeting_warning(&self, is_walked: bool) -> Diagnostic {
        let (flag, patterns) = self.selecting();
        let changes = self.changes.borrow();
        let is_idle = |pattern: &&Pattern| {
            let mut known = self.stored().chain(changes.iter().map(|change| &change.addr));
            pattern.glob().is_none()
                && !known.any(|addr| pattern.contains(addr))
                && !self.is_declared(pattern, is_walked && pattern.has_keys())
        };
        let mut detail = "This plan covers only part of the configuration. Plan again without \
                          -target or -exclude to see what it leaves out."
            .to_owned();
        let idle = patterns.iter().filter(is_idle).map(|it| format!("\n  {flag}={it}"));
        if let Some(list) = Some(String::from_iter(idle)).filter(|it| !it.is_empty()) {
            detail += &format!("\n\nThese match nothing. Check their spelling:{list}");
        }
        Diagnostic::warning("Resource targeting is in effect", detail)
    }

    pub(in crate::plan) fn warn_of_unused_options(&self, is_walked: bool) {
        if self.options.selection != Selection::All {
            self.run.warn(self.targeting_warning(is_walked));
        }
        // The object may be among those that are put off.
        if !self.put_off.borrow().obstacles.is_empty() {
            return;
        }
        let changes = self.changes.borrow();
        for addr in self.options.replace.iter().filter(|addr| addr.resource.mode == Mode::Managed) {
            if !changes.iter().any(|change| change.addr == *addr) {
                let sibling =
                    changes.iter().find(|change| change.addr.abs_resource() == addr.abs_resource());
                let hint =
                    sibling.map(|change| format!(" Name one instance, such as {}.", change.addr));
                let detail =
                    format!("{addr} is not an object of this plan.{}", hint.unwrap_or_default());
                self.run.warn(Diagnostic::warning("Nothing matches -replace", detail));
            }
        }
    }

    fn may_have_instance(
        &self,
        pattern: &Pattern,
        (vertex, node): (Vertex, &ResourceNode),
    ) -> bool {
        if !self.coverage.evaluates(vertex) || self.is_put_off(vertex) {
            return self.options.mode != PlanMode::Destroy;
        }
        self.run.frames.of(self.run.blueprint().graph[vertex].module).iter().any(|frame| {
            let is_matched =
                |key: &InstanceKey| pattern.contains(&frame.instance(&node.addr.resource, key));
            self.run.expand_resource(frame, node).is_ok_and(|expansion| {
                expansion.shape == Shape::Unknown
                    || expansion.instances.iter().any(|each| is_matched(&each.key))
            })
        })
    }
}

fn unmatched(flag: &str, pattern: &Pattern, place: &str) -> Diagnostic {
    let detail = format!(
        "{pattern} matches nothing in {place}. A pattern must match from the start of an address, \
         so begin it with *. to look inside modules."
    );
    Diagnostic::error(format!("Nothing matches {flag}"), detail)
}
