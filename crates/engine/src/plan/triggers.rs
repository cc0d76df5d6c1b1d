//! `replace_triggered_by`: looks at the planned changes of other resources, not at their values.

use terrane_addr::{InstanceKey, Reference, ResourceInstance, Subject};
use terrane_config::AddressExpr;
use terrane_diag::{Diagnostics, Reported};
use terrane_plan::{Action, Change, Item};
use terrane_syntax::Expr;
use terrane_value::{Data, Path, Value};

use super::Planner;
use crate::blueprint::{ResourceNode, path_of};
use crate::eval::{Each, ModuleScope};
use crate::object::{Instance, reach};

/// What an element of `replace_triggered_by` names, for one instance.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Watched {
    /// Without a key, it stands for every instance.
    pub addr: ResourceInstance,
    pub path: Path,
}

fn refuse(trigger: &Expr, diags: &mut Diagnostics, detail: String) -> Reported {
    diags.error(trigger.span(), "Invalid replace_triggered_by reference", detail)
}

impl Watched {
    pub fn of(
        trigger: &Expr,
        scope: &ModuleScope,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let traversal = AddressExpr::parse(trigger).ok_or(Reported)?.evaluate(scope, diags)?;
        let Reference { subject, consumed, .. } = Reference::parse(&traversal, diags)?;
        let Subject::Resource(resource) = subject else {
            return Err(refuse(
                trigger,
                diags,
                "Only a resource can trigger a replacement.".into(),
            ));
        };
        let rest = &traversal.steps[consumed..];
        let key = rest.first().and_then(|step| InstanceKey::from_step(&step.key)).transpose();
        let key = key.map_err(|error| refuse(trigger, diags, error.to_string()))?;
        let path = path_of(&rest[usize::from(key.is_some())..]);
        Ok(Watched { addr: scope.frame.instance(&resource, &key.unwrap_or_default()), path })
    }

    pub fn names(&self, change: &Change) -> bool {
        let ResourceInstance { module, resource, key } = &self.addr;
        (&change.addr.module, &change.addr.resource) == (module, resource)
            && (key.is_none() || change.addr.key == *key)
    }

    pub fn fires(&self, change: &Change) -> bool {
        (change.action == Action::Update || change.action.is_replace())
            && match (reach(&change.before, &self.path), reach(&change.after, &self.path)) {
                _ if self.path.is_empty() => true,
                (Some(before), Some(after)) => !before.same(after),
                (before, after) => before.is_some() || after.is_some(),
            }
    }
}

impl Planner<'_> {
    pub(super) fn is_triggered(
        &self,
        instance: &Instance,
        diags: &mut Diagnostics,
    ) -> Result<bool, Reported> {
        let mut triggers = instance.node.block.lifecycle.replace_triggered_by.iter();
        triggers.try_fold(false, |fired, trigger| {
            Ok(self.fires(&instance.scope, trigger, diags)? || fired)
        })
    }

    /// For a stored object whose block is put off. Its own round reports any fault in a trigger.
    pub(super) fn would_be_triggered(&self, node: &ResourceNode, addr: &ResourceInstance) -> bool {
        node.block.lifecycle.replace_triggered_by.iter().any(|trigger| {
            let Some(frame) = self.run.frames.find(&addr.module) else { return false };
            let each = Each::keyed(addr.key.clone());
            let scope = self.run.scope(&frame).with_each(&each);
            self.fires(&scope, trigger, &mut Diagnostics::default()).unwrap_or(false)
        })
    }

    fn fires(
        &self,
        scope: &ModuleScope,
        trigger: &Expr,
        diags: &mut Diagnostics,
    ) -> Result<bool, Reported> {
        let watched = Watched::of(trigger, scope, diags)?;
        let Watched { addr, path, .. } = &watched;
        let item = Item::Resource(addr.resource.clone());
        let vertex = self.run.blueprint().find(scope.frame.module, &item);
        let (changes, changes_of) = (self.changes.borrow(), self.changes_of.borrow());
        let own = vertex.and_then(|vertex| changes_of.get(&vertex)).map_or(&[][..], Vec::as_slice);
        let from = own.partition_point(|&position| changes[position].addr < *addr);
        let named: Vec<&Change> = (own[from..].iter().map(|&position| &changes[position]))
            .take_while(|change| watched.names(change))
            .filter(|change| change.deposed.is_none())
            .map(|change| self.earlier_change(&change.addr).unwrap_or(change))
            .collect();
        if named.is_empty() && !addr.key.is_none() && self.coverage.covers(addr) {
            return Err(refuse(
                trigger,
                diags,
                format!("{addr} does not exist, so it could never trigger anything."),
            ));
        }
        let lacks_path = |change: &&&Change| {
            let sides = [&change.before, &change.after];
            sides.iter().all(|side| reach(side, path).is_none())
                && sides.iter().any(|side| lacks_attribute(side, path))
        };
        if let Some(change) = named.iter().find(lacks_path) {
            let detail =
                format!("{} has no {path}, so that could never trigger anything.", change.addr);
            return Err(refuse(trigger, diags, detail));
        }
        Ok(named.into_iter().any(|change| watched.fires(change)))
    }
}

/// A key or an element that is missing may yet appear, but an object's attributes are fixed.
fn lacks_attribute(mut value: &Value, path: &Path) -> bool {
    for step in &path.0 {
        match reach(value, &Path(vec![step.clone()])) {
            Some(inner) => value = inner,
            None => return matches!(value.data(), Data::Object(_)),
        }
    }
    false
}
