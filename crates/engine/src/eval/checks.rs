//! The results of conditions, as plans and states record them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use terrane_plan::{Item, Vertex};
use terrane_state::{CheckKind, CheckObject, CheckResult, CheckStatus};

use crate::blueprint::{Blueprint, Node};

/// For each node whose instances are known, the outcomes so far of each instance.
#[derive(Default)]
pub struct Checks(RefCell<FxHashMap<Vertex, BTreeMap<String, Outcomes>>>);

#[derive(Default)]
struct Outcomes {
    statuses: Vec<CheckStatus>,
    messages: Vec<String>,
}

impl Checks {
    /// Names instances of a node that has conditions. Those never checked will count as unknown.
    pub fn expect(&self, vertex: Vertex, objects: impl IntoIterator<Item = String>) {
        let mut nodes = self.0.borrow_mut();
        let expected = nodes.entry(vertex).or_default();
        objects.into_iter().for_each(|object| _ = expected.entry(object).or_default());
    }

    /// Expects the instances that a plan found.
    pub fn expect_planned(&self, blueprint: &Blueprint, planned: &[CheckResult]) {
        let vertices: FxHashMap<_, _> =
            checked_nodes(blueprint).map(|(at, _, addr)| (addr, at)).collect();
        let expanded = |result: &&CheckResult| {
            result.status != CheckStatus::Unknown || !result.objects.is_empty()
        };
        for result in planned.iter().filter(expanded) {
            if let Some(&vertex) = vertices.get(&result.config_addr) {
                self.expect(vertex, result.objects.iter().map(|object| object.addr.clone()));
            }
        }
    }

    pub fn record(
        &self,
        vertex: Vertex,
        object: &str,
        status: CheckStatus,
        message: Option<String>,
    ) {
        let mut nodes = self.0.borrow_mut();
        let outcomes = nodes.entry(vertex).or_default().entry(object.to_owned()).or_default();
        outcomes.statuses.push(status);
        outcomes.messages.extend(message);
    }

    pub fn results(&self, blueprint: &Blueprint) -> Vec<CheckResult> {
        let mut nodes = self.0.take();
        let result = |(vertex, node, config_addr): (Vertex, &Node, String)| {
            let expanded = nodes.remove(&vertex);
            let unexpanded = expanded.is_none().then_some(CheckStatus::Unknown);
            let objects: Vec<_> = (expanded.into_iter().flatten())
                .map(|(addr, Outcomes { statuses, mut messages })| {
                    messages.sort();
                    let missing =
                        (statuses.len() < node.condition_count()).then_some(CheckStatus::Unknown);
                    CheckObject {
                        addr,
                        status: worst(statuses.into_iter().chain(missing)),
                        messages,
                    }
                })
                .collect();
            let status = worst(objects.iter().map(|object| object.status).chain(unexpanded));
            let kind = match node.item {
                Item::Variable(_) => CheckKind::Variable,
                Item::Output(_) => CheckKind::Output,
                Item::Check(_) => CheckKind::Check,
                _ => CheckKind::Resource,
            };
            CheckResult { kind, config_addr, status, objects }
        };
        checked_nodes(blueprint).map(result).collect()
    }
}

fn checked_nodes<'b, 'a>(
    blueprint: &'b Blueprint<'a>,
) -> impl Iterator<Item = (Vertex, &'b Node<'a>, String)> {
    let nodes = blueprint.graph.iter().filter(|(_, node)| node.condition_count() > 0);
    nodes.map(|(vertex, node)| {
        (vertex, node, node.address(&blueprint.project.config[node.module].path))
    })
}

fn worst(statuses: impl Iterator<Item = CheckStatus>) -> CheckStatus {
    let gravity = |status: &CheckStatus| match status {
        CheckStatus::Pass => 0,
        CheckStatus::Unknown => 1,
        CheckStatus::Fail => 2,
        CheckStatus::Error => 3,
    };
    statuses.max_by_key(gravity).unwrap_or(CheckStatus::Pass)
}
