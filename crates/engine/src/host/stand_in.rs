//! What a test puts in the place of providers, objects and modules.

use std::rc::Rc;
use std::sync::Arc;

use terrane_addr::{ModuleInstance, ProviderAddr, ProviderConfig, ResourceInstance};
use terrane_config::{BoundBody, ModuleId};
use terrane_diag::{Diagnostics, Span};
use terrane_expr::Scope;
use terrane_provider::Provider;
use terrane_value::{Type, Value};

use crate::blueprint::Kind;
use crate::eval::Frame;
use crate::run::Run;

pub trait StandIns {
    /// An instance that only validates and runs functions, and so may serve any number of runs.
    fn checker(&self, provider: &ProviderAddr) -> Option<Arc<dyn Provider>>;

    /// What takes the place of a `provider` block. `scope` knows `each`.
    fn provider(
        &self,
        addr: &ProviderConfig,
        scope: &dyn Scope,
        diags: &mut Diagnostics,
    ) -> Option<Supplied>;

    /// What manages an object in the place of its provider.
    fn manager(
        &self,
        provider: &ProviderConfig,
        of: &ResourceInstance,
    ) -> Option<Arc<dyn Provider>>;

    /// An object with the outputs of a module instance that is not to be evaluated.
    fn outputs(&self, module: &ModuleInstance) -> Option<Value>;
}

pub enum Supplied {
    /// Nothing is configured: each of its objects has a [`StandIns::manager`].
    Mock,
    Arguments {
        config: Value,
        body: BoundBody,
        span: Span,
    },
}

impl<'a> Run<'a> {
    pub fn stand_ins(&self) -> Option<&'a dyn StandIns> {
        self.engine.host.launcher.stand_ins()
    }

    /// Gives the overridden instances of a call their outputs, and takes them out of the run.
    pub fn override_instances(&self, caller: &Frame, child: ModuleId) {
        let (Some(stand_ins), Some(children)) = (self.stand_ins(), caller.children(child)) else {
            return;
        };
        let blueprint = self.blueprint();
        let is_overridden = |frame: &&Rc<Frame>| {
            let Some(given) = stand_ins.outputs(&frame.addr) else { return false };
            for node in blueprint.vertices(child).map(|vertex| &blueprint.graph[vertex]) {
                let Kind::Output(output) = node.kind else { continue };
                let value = given.get(&output.name).cloned().unwrap_or(Value::null(Type::Dynamic));
                frame.fill(node, value.with_marks(output.marks()));
            }
            true
        };
        self.frames.withdraw(child, children.frames.iter().filter(is_overridden));
    }
}
