//! Where an expression stands, and its values there.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use terrane_addr::{InstanceKey, ModuleInstance, ResourceInstance};
use terrane_diag::{Diagnostics, Reported, Span};
use terrane_expr::{Environment, Function, Scope, evaluate_quietly};
use terrane_plan::{Change, Vertex};
use terrane_syntax::{Expr, Free, Traversal};
use terrane_value::{Step, Str, Value};

use super::aim::{Aim, Sides};
use super::layout::Layout;
use super::{Explainer, Links};
use crate::blueprint::Kind;
use crate::eval::{Each, Expansion, Frame, ModuleScope};
use crate::inspect::replay::Replay;

#[derive(Clone)]
pub struct Site {
    pub then: Option<Rc<Frame>>,
    pub now: Rc<Frame>,
    /// The address of what the expression gives a value to.
    pub owner: Rc<str>,
    pub each: Option<Rc<Repeated>>,
    pub bound: Option<Rc<Bound>>,
}

/// One instance of a block with `count` or `for_each`.
pub struct Repeated {
    pub expr: Expr,
    then: Each,
    pub now: Each,
    /// The new and the old address of an object that had another key for this block.
    pub moved: Option<(ResourceInstance, ResourceInstance)>,
}

/// A name that a `for` or a dynamic block gives to one element of a collection.
pub struct Bound {
    name: Str,
    pub role: Role,
    sides: Sides,
    pub collection: Expr,
    /// Absent where the name stands for any element.
    pub step: Option<Step>,
    /// Where the collection stands.
    pub outside: Site,
    next: Option<Rc<Bound>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Key,
    Value,
    /// An object with both, as a dynamic block has.
    Entry,
}

/// An expression that is the same for every instance and element, in one module instance.
type Fixed = (*const Frame, usize);

#[derive(Default)]
pub struct Memos {
    is_fixed: FxHashMap<usize, bool>,
    sides: FxHashMap<Fixed, Sides>,
    pub links: FxHashMap<(Fixed, Aim), Links>,
    pub layouts: FxHashMap<(Fixed, bool), Rc<Layout>>,
}

impl Site {
    pub fn find(&self, name: &str) -> Option<&Bound> {
        let mut names = std::iter::successors(self.bound.as_deref(), |it| it.next.as_deref());
        names.find(|bound| bound.name == name)
    }

    pub fn owned_by(&self, owner: impl ToString) -> Site {
        Site { owner: owner.to_string().into(), ..self.clone() }
    }

    /// This site with names for the element at `step` of a collection that stands here.
    pub fn inside<'n>(
        &self,
        (collection, sides): (&Expr, &Sides),
        step: Option<&Step>,
        names: impl IntoIterator<Item = (&'n Str, Role)>,
    ) -> Site {
        names.into_iter().fold(self.clone(), |site, (name, role)| {
            let of = |side: &Option<Value>| element(side.as_ref()?, step?, role);
            let bound = Bound {
                name: name.clone(),
                role,
                sides: Sides { then: of(&sides.then), now: of(&sides.now) },
                collection: collection.clone(),
                step: step.cloned(),
                outside: self.clone(),
                next: site.bound.clone(),
            };
            Site { bound: Some(Rc::new(bound)), ..site }
        })
    }
}

fn element(collection: &Value, step: &Step, role: Role) -> Option<Value> {
    let value = collection.child(step)?.clone();
    let key = match step {
        Step::Attribute(name) | Step::Key(name) => Value::string(name.clone()),
        Step::Index(index) => Value::number(*index),
        Step::Element(element) => element.clone(),
    };
    let named = match role {
        Role::Key => key,
        Role::Value => value,
        Role::Entry => Value::object([("key".into(), key), ("value".into(), value)]),
    };
    Some(named.with_marks(collection.marks()))
}

pub struct SiteScope<'s> {
    module: ModuleScope<'s>,
    site: &'s Site,
    is_then: bool,
}

impl Scope for SiteScope<'_> {
    fn lookup(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported> {
        let Some(Bound { sides, .. }) = self.site.find(&traversal.root) else {
            return self.module.lookup(traversal, diags);
        };
        let side = if self.is_then { &sides.then } else { &sides.now };
        Ok((side.clone().unwrap_or_else(Value::dynamic), 0))
    }

    fn provider_function(
        &self,
        name: &str,
        span: Span,
        diags: &mut Diagnostics,
    ) -> Result<Arc<Function>, Reported> {
        self.module.provider_function(name, span, diags)
    }

    fn environment(&self) -> &Environment {
        self.module.environment()
    }
}

impl Explainer<'_> {
    pub(super) fn site(&self, module: &ModuleInstance, owner: impl ToString) -> Option<Site> {
        let [then, now] =
            [&self.evidence.then, &self.evidence.now].map(|side| side.run.frames.find(module));
        Some(Site { then, now: now?, owner: owner.to_string().into(), each: None, bound: None })
    }

    /// The site of the arguments of one instance of a resource or a module call.
    pub(super) fn instance_site(
        &self,
        outside: Site,
        (vertex, key): (Vertex, &InstanceKey),
        rekeying: Option<&Change>,
    ) -> Site {
        let each = |replay| {
            let found = self.with_expansion(replay, &outside.now.addr, vertex, |expansion| {
                Some(expansion.instances[expansion.position(key)?].clone())
            });
            found.flatten().unwrap_or_else(|| Each::keyed(key.clone()))
        };
        let repetition = self.evidence.blueprint.graph[vertex].repetition();
        let each = repetition.and_then(|it| it.expr()).map(|expr| {
            let (then, now) = (each(&self.evidence.then), each(&self.evidence.now));
            let moved = rekeying.and_then(|it| Some((it.addr.clone(), it.moved_from.clone()?)));
            Rc::new(Repeated { expr: expr.clone(), then, now, moved })
        });
        Site { each, ..outside }
    }

    pub(super) fn with_expansion<T>(
        &self,
        replay: &Replay,
        module: &ModuleInstance,
        vertex: Vertex,
        read: impl FnOnce(&Expansion) -> T,
    ) -> Option<T> {
        match self.evidence.blueprint.graph[vertex].kind {
            Kind::Call(_, child) => {
                Some(read(&replay.run.frames.find(module)?.children(child)?.expansion))
            }
            _ => replay.expansion(module, vertex).map(read),
        }
    }

    pub(super) fn cell(&self, site: &Site, vertex: Vertex) -> Sides {
        let node = &self.evidence.blueprint.graph[vertex];
        let then = site.then.as_ref().and_then(|frame| frame.get(node));
        Sides { then: then.cloned(), now: site.now.get(node).cloned() }
    }

    /// Gives the scope of each side to `evaluate`.
    pub(super) fn on_both_sides(
        &self,
        site: &Site,
        evaluate: impl Fn(&dyn Scope) -> Option<Value>,
    ) -> Sides {
        let side = |replay: &Replay, frame: &Frame, is_then| {
            let mut module = replay.run.scope(frame);
            if let Some(repeated) = &site.each {
                module = module.with_each(if is_then { &repeated.then } else { &repeated.now });
            }
            evaluate(&SiteScope { module, site, is_then })
        };
        let then = site.then.as_ref().and_then(|frame| side(&self.evidence.then, frame, true));
        Sides { then, now: side(&self.evidence.now, &site.now, false) }
    }

    pub(super) fn sides(&mut self, site: &Site, expr: &Expr) -> Sides {
        let fixed = self.fixed(site, expr);
        if let Some(known) = fixed.and_then(|fixed| self.memos.sides.get(&fixed)) {
            return known.clone();
        }
        let sides = self.on_both_sides(site, |scope| evaluate_quietly(expr, scope));
        self.memos.sides.extend(fixed.map(|fixed| (fixed, sides.clone())));
        sides
    }

    /// What to remember work on an expression by, if other instances can reuse it.
    pub(super) fn fixed(&mut self, site: &Site, expr: &Expr) -> Option<Fixed> {
        let identity = std::ptr::from_ref(expr.kind()).addr();
        let is_fixed = self.memos.is_fixed.entry(identity).or_insert_with(|| {
            let mut is_fixed = true;
            expr.visit_free(&mut |free| {
                if let Free::Traversal(Traversal { root, .. }) = free {
                    is_fixed &= root != "each" && root != "count" && site.find(root).is_none();
                }
            });
            is_fixed
        });
        is_fixed.then(|| (Rc::as_ptr(&site.now), identity))
    }
}
